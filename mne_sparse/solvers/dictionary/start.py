"""The first group maps, from group ICA, and the level of their noise."""

import warnings
from collections.abc import Sequence

import numpy as np
from picard import picard
from scipy import linalg, stats

from ..arrays import Array
from .reduction import Reduced, Single, summed_products

_OVERSAMPLING, _POWER_STEPS = 10, 5
# Sparse maps are neither centred nor orthogonal.
_INFOMAX = {"ortho": False, "extended": False, "centering": False, "tol": 1e-3, "max_iter": 200}
_FEATURES_PER_MAP = 500
_PEAK_QUANTILE, _SHARE_OF_PEAK = 0.995, 0.1
_ROUNDING = 1e-6


def group_ica(data: Sequence[Reduced], n_maps: int, rng: np.random.Generator) -> Single:
    """Return independent maps in the principal subspace of all subjects, skewed to the positive."""
    basis = _principal_maps(data, n_maps, rng)
    if n_maps > 1:
        some = rng.permutation(basis[basis.any(axis=1)])[: _FEATURES_PER_MAP * n_maps]
        with warnings.catch_warnings():
            # Maps of noise have no best rotation, and a start need not be exact.
            warnings.filterwarnings("ignore", "Picard did not converge")
            whitener, unmixing, _ = picard(some.T, random_state=rng.integers(2**31), **_INFOMAX)
        basis = basis @ (unmixing @ whitener).T
    return np.ascontiguousarray(basis * np.where(np.sum(basis**3, axis=0) < 0, -1, 1), np.float32)


def background_level(V: Single) -> float:
    """Return the typical deviation of the maps' background, which their peaks do not move."""
    spreads = stats.median_abs_deviation(V[V.any(axis=1)], scale="normal")
    return float(max(np.median(spreads), _ROUNDING * abs(V).max()))


def noise_level(V: Single) -> float:
    """Return the maps' background, but at most a share of their peaks: broad maps have none."""
    peaks = np.quantile(V[V.any(axis=1)], _PEAK_QUANTILE, axis=0)
    return min(background_level(V), _SHARE_OF_PEAK * float(np.median(abs(peaks))))


def _principal_maps(data: Sequence[Reduced], n_maps: int, rng: np.random.Generator) -> Array:
    """Find the leading right singular vectors of the stacked subjects, one subject at a time."""
    shape = data[0].codes.shape[1], n_maps + _OVERSAMPLING
    image = rng.standard_normal(shape, np.float32)
    for _ in range(_POWER_STEPS):
        basis = linalg.qr(image, mode="economic")[0]
        image = summed_products(data, (subject.times(basis) for subject in data))
    maps, sizes, _ = linalg.svd(image.astype(float), full_matrices=False)
    if (rank := np.sum(sizes > _ROUNDING * sizes[0])) < n_maps:
        raise ValueError(f"The data have a rank of {rank}. Ask for no more than that many maps.")
    return maps[:, :n_maps] * image.any(axis=1, keepdims=True)
