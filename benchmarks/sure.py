"""MNE's reweighted SURE estimate, cached because one fit takes up to a minute."""

from pathlib import Path

import joblib
import mne
import numpy as np

from mne_sparse import InverseProblem

# MNE needs many minutes for each alpha at which noise fills the source space.
MAX_CONVEX_SOURCES = 150

_memory = joblib.Memory(Path(__file__).parents[1] / ".cache" / "sure", verbose=0)


def affordable_alphas(evoked, forward, noise_cov):
    """Cut MNE's default grid where the estimate is dense, which can only spare it errors."""
    problem = InverseProblem(evoked.info, forward, noise_cov)
    alphas = np.geomspace(100, 10, 15)
    for index, alpha in enumerate(alphas):
        if problem.mixed_norm(evoked, alpha=alpha).n_sources > MAX_CONVEX_SOURCES:
            return alphas[:index]
    return alphas


def sure_sources(evoked, forward, noise_cov):
    """Return the positions, in mm in the MRI frame, that MNE finds."""
    # Rounded, so that the last bits of another BLAS do not miss the cache.
    norms = map(np.linalg.norm, (evoked.data, forward["sol"]["data"], noise_cov.data))
    key = mne.__version__, *(f"{norm:.6g}" for norm in norms)
    return _fit(key, evoked, forward, noise_cov)


@_memory.cache(ignore=["evoked", "forward", "noise_cov"])
def _fit(key, evoked, forward, noise_cov):
    scaled = noise_cov.copy()
    scaled["data"] /= evoked.nave  # SURE assumes unit noise after whitening
    dipoles = mne.inverse_sparse.mixed_norm(
        evoked,
        forward,
        scaled,
        n_mxne_iter=10,
        sure_alpha_grid=affordable_alphas(evoked, forward, noise_cov),
        active_set_size=100,  # the same estimate as with the default, sooner
        return_as_dipoles=True,
        rng=0,
        verbose="error",
    )
    head_to_mri = mne.transforms.invert_transform(forward["mri_head_t"])
    positions = np.reshape([dipole.pos[0] for dipole in dipoles], (-1, 3))
    return 1e3 * mne.transforms.apply_trans(head_to_mri, positions)
