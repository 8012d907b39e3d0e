"""Inputs that only the survey uses, so that nothing is tuned to them."""

from functools import cached_property
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import mne
import nibabel as nib
import numpy as np
import pandas as pd
from nilearn import datasets
from nilearn.image import resample_img
from nilearn.masking import apply_mask, unmask
from nilearn.surface import SurfaceImage
from scipy import ndimage

from mne_sparse import multiway, simulation
from tests.results import Inputs

_SCRATCH = TemporaryDirectory()
FOLDER = Path(_SCRATCH.name)
SOURCES = (
    simulation.Source((-40, -20, 55), amplitude=2e-7),
    simulation.Source((45, -70, 5), 0.2, 2e-7),
)


def make_recording(scale):
    """CTF's 275 gradiometers over a volume grid."""
    info = mne.channels.read_meg_canonical_info("ctf275")
    info = mne.pick_info(info, mne.pick_types(info, meg=True, ref_meg=False))
    info["dev_head_t"] = mne.Transform(
        "meg", "head", nib.affines.from_matvec(np.eye(3), (0, 0, 0.04))
    )
    sphere, rng = mne.make_sphere_model((0, 0, 0.04), None), np.random.default_rng(0)
    grid = mne.setup_volume_source_space(
        pos=9 / scale ** (1 / 3), sphere=(0, 0, 0.04, 0.08), exclude=10
    )
    forward = mne.make_forward_solution(info, None, grid, sphere)
    G, places = forward["sol"]["data"], forward["source_rr"]
    sources = [
        np.linalg.norm(places - at, axis=1).argmin() for at in ((0.05, 0, 0.06), (-0.05, 0, 0.06))
    ]
    courses = np.exp(-(((np.arange(100) - np.array([[40], [60]])) / 10) ** 2))
    signal = G[:, 3 * np.array(sources) + 1] @ courses * 2e-8
    cov = mne.make_ad_hoc_cov(info, std={"mag": float(abs(signal).max())})
    noise = abs(signal).max() * rng.standard_normal((40, *signal.shape))
    return mne.EpochsArray(signal + noise, info), forward, cov


def make_cortex(n_samples):
    """Noise on fsaverage5, and six classes that each raise a patch."""
    mesh, rng = datasets.load_fsaverage()["pial"], np.random.default_rng(0)
    y, parts = np.tile(np.arange(6), n_samples // 6), {}
    for side, part in mesh.parts.items():
        values = rng.standard_normal((len(part.coordinates), len(y)), np.float32)
        for k in range(6):
            near = np.linalg.norm(part.coordinates - part.coordinates[100 * k], axis=1) < 8
            values[np.ix_(near, y == k)] += 1
        parts[side] = values
    return SurfaceImage(mesh, parts), y.astype(str)


def make_volumes(scale, seed=0):
    """Noise in the template's brain, and six classes of ten samples that each raise a ball."""
    mask, rng, y = make_mask(scale), np.random.default_rng(seed), np.tile(np.arange(6), 10)
    places = nib.affines.apply_affine(mask.affine, np.argwhere(mask.get_fdata()))
    values = rng.standard_normal((len(y), len(places)), np.float32)
    for k, centre in enumerate(product((-40, 40), (-60, -25, 10), [20])):
        values[np.ix_(y == k, np.linalg.norm(places - centre, axis=1) < 10)] += 1
    return unmask(values, mask), y.astype(str)


def make_tables(count, n_regions=80):
    made = simulation.simulate_population(
        n_subjects=count, n_regions=n_regions, n_volumes=300, bandwidth=0.6, rng=7
    )
    return [pd.DataFrame(series.astype(np.float32)).add_prefix("r") for series in made.series]


def make_raw(n_samples):
    laws, memories = ["laplace"] * 8, np.linspace(0, 0.8, 8)
    X = simulation.simulate_mixture(n_samples, 128, laws, autocorrelations=memories, rng=7).X
    info = mne.create_info(mne.channels.make_standard_montage("biosemi128").ch_names, 250, "eeg")
    return mne.io.RawArray(1e-5 * X.T, info.set_montage("biosemi128"))


def make_study(count):
    """Each subject has 102 magnetometers, and a burst that is stronger in one condition."""
    info = mne.channels.read_meg_canonical_info("neuromag")
    info, rng = mne.pick_info(info, mne.pick_types(info, meg="mag")), np.random.default_rng(0)
    wave = np.outer(rng.standard_normal(102), np.hanning(300) * np.sin(np.arange(300) / 4))
    events = np.c_[np.arange(30), np.zeros(30, int), np.arange(30) % 2 + 1]
    noise = (
        ndimage.gaussian_filter1d(rng.standard_normal((30, 102, 300)), 1) for _ in range(count)
    )
    return [
        mne.EpochsArray(1e-13 * (0.2 * events[:, 2:, None] * wave + one), info, events)
        for one in noise
    ]


def _make_eeg_info():
    info = simulation.make_info()
    return mne.pick_info(info, mne.pick_types(info, eeg=True))


def make_template_scene(scale):
    """EEG alone over the template's cortex, of 2,052 points or of all 20,484."""
    info = _make_eeg_info()
    forward = simulation.make_forward(info, FOLDER, src="oct5" if scale == 1 else "all")
    return info, forward, simulation.simulate_evoked(info, forward, SOURCES)


def make_mask(scale):
    """Return the template's brain, in 15,000 voxels for each unit of scale."""
    affine = np.eye(3) * 5 / scale ** (1 / 3)
    return resample_img(datasets.load_mni152_brain_mask(2), affine, interpolation="nearest")


class ScaledInputs(Inputs):
    """Inputs for a result of every kind, at a usual size or at ten times it."""

    def __init__(self, scale):
        super().__init__(FOLDER)
        self.scale, self.info, self.mask = scale, _make_eeg_info(), make_mask(scale)
        self.spacing = "oct5" if scale == 1 else "all"
        self.grid_mm, self.n_trials = 10 / scale ** (1 / 3), 40 * scale
        self.y = make_volumes(1)[1]

    @cached_property
    def subjects(self):
        return {"s0": self.trials.epochs}

    @cached_property
    def array(self):
        return multiway.wavelet_measure(make_study(4 * self.scale))

    def image(self, seed=0):
        return make_volumes(self.scale, seed)[0]

    @cached_property
    def on_surface(self):
        image = make_cortex(len(self.y))[0]
        inside = {
            side: part.coordinates[:, 1] <= np.quantile(part.coordinates[:, 1], self.scale / 10)
            for side, part in image.mesh.parts.items()
        }
        return image, SurfaceImage(image.mesh, inside)

    @cached_property
    def population(self):
        return simulation.simulate_population(n_subjects=4, n_regions=round(80 * self.scale**0.5))

    @cached_property
    def table(self):
        return pd.DataFrame(simulation.simulate_mixture(3000 * self.scale, 8).X).add_prefix("c")

    @cached_property
    def X(self):
        return apply_mask(self.image(), self.mask)
