"""MNE's sample recording, for the benchmarks and the tests."""

import os
from pathlib import Path

import mne
import numpy as np

ROOT = Path(__file__).parents[1]
FOLDER = Path(os.environ.get("MNE_SPARSE_DATA", ROOT.parent / "shared" / "data")) / "meg_sample"
SUBJECTS_DIR = FOLDER / "subjects"
# The first response of each condition, in s.
WINDOWS = {
    "Left Auditory": (0.07, 0.13),
    "Right Auditory": (0.07, 0.13),
    "Left visual": (0.07, 0.14),
    "Right visual": (0.07, 0.12),
}


def read_recorded():
    """Return the four averages as they were saved, by name."""
    return {
        evoked.comment: evoked for evoked in mne.read_evokeds(FOLDER / "sample_audvis-ave.fif.gz")
    }


def read_conditions():
    """Return the averages low-passed at 40 Hz and baseline-corrected."""
    return {
        name: evoked.filter(None, 40).apply_baseline((None, 0))
        for name, evoked in read_recorded().items()
    }


def oversampled(evoked, factor):
    long = evoked.copy().resample(factor * evoked.info["sfreq"])
    # Resampling adds no information, so fresh noise gives the new samples full rank.
    noise = np.random.default_rng(0).standard_normal(long.data.shape)
    long.data += 0.1 * long.data.std(axis=1, keepdims=True) * noise
    return long


def read_cov(name="sample_audvis"):
    return mne.read_cov(FOLDER / f"{name}-cov.fif")


def read_forward(spacing="oct6"):
    """Return the forward model, computed once and then read from the cache."""
    path = ROOT / ".cache" / f"sample-{spacing}-fwd.fif"
    if not path.exists():
        src = mne.setup_source_space("sample", spacing, subjects_dir=SUBJECTS_DIR, add_dist=False)
        surfaces = mne.read_bem_surfaces(SUBJECTS_DIR / "sample/bem/sample-1280-1280-1280-bem.fif")
        info = read_recorded()["Left Auditory"].info
        bem = mne.make_bem_solution(surfaces)
        forward = mne.make_forward_solution(info, FOLDER / "sample-trans.fif", src, bem, mindist=5)
        path.parent.mkdir(exist_ok=True)
        draft = path.with_name(f"draft-{path.name}")
        forward.save(draft, overwrite=True)
        draft.replace(path)
    return mne.read_forward_solution(path)
