"""The error on held-out entries, for models that have no likelihood.

The model is fitted on whole training samples, by its own solver. Each held-out sample then gets its
scores from some of its features, and the others are predicted. A component that fits only noise
adds to that error, although it lowers the error of a reconstruction.
"""

from typing import Any

import numpy as np
from scipy import optimize
from scipy.spatial.distance import cdist

from ..solvers.arrays import Array, Indices
from .adapted import is_non_negative

_N_PARTS, _ENOUGH_SAMPLES = 4, 1000


def feature_parts(n_features: int, rng: np.random.Generator) -> list[Indices]:
    """Return the sets of features that are hidden in turn."""
    if n_features < 2:
        raise ValueError("Held-out entries need at least two features.")
    return np.array_split(rng.permutation(n_features), min(_N_PARTS, n_features))


def entry_error(model: Any, X: Array, parts: list[Indices]) -> float:
    """Return the mean squared error of each entry, predicted from the rest of its sample."""
    maps, error = model.components_, 0.0
    centred = X[:: max(len(X) // _ENOUGH_SAMPLES, 1)] - model.mean_
    for hidden in parts:
        scores = _scores(model, np.delete(maps, hidden, axis=1), np.delete(centred, hidden, axis=1))
        error += np.sum((centred[:, hidden] - scores @ maps[:, hidden]) ** 2)
    return error / centred.size


def _scores(model: Any, maps: Array, X: Array) -> Array:
    if getattr(model, "is_clusters", False):
        return np.eye(len(maps))[cdist(X, maps, "sqeuclidean").argmin(axis=1)]
    unit = abs(maps).max() or 1.0
    Q, R = np.linalg.qr(maps.T / unit)
    targets = X @ Q / unit
    if is_non_negative(getattr(model, "estimator", model)):
        return np.array([optimize.nnls(R, row, maxiter=30 * len(maps))[0] for row in targets])
    return np.linalg.lstsq(R, targets.T)[0].T
