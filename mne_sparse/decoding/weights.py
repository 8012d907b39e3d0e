"""From the lassos' mean weights to weights that predict."""

import numpy as np

from ..hosts.messages import warn
from ..solvers.arrays import Array
from ..solvers.clustered_lasso import Single
from ..solvers.sparse_group import ratio

# Bolasso refits the features that are in this share of its supports.
_BOLASSO_SHARE = 0.9


def refitted(X: Single, targets: Array, scores: Array) -> Array:
    """Return the least-squares weights on the features that Bolasso keeps."""
    weights = np.zeros_like(scores)
    for row, y, kept in zip(weights, targets, scores >= _BOLASSO_SHARE, strict=True):
        row[kept] = np.linalg.lstsq(X[kept].T.astype(float), y - y.mean())[0]
    if not weights.any(axis=1).all():
        warn("No feature has a score of 0.9, so Bolasso predicts a constant. Try another method.")
    return weights


def unshrunk(X: Single, targets: Array, weights: Array) -> Array:
    """Scale each map to fit its target best, which undoes the shrinkage of the lassos."""
    fits = (weights.astype(X.dtype) @ X).astype(float)
    powers = np.sum(fits**2, axis=1, keepdims=True)
    matches = np.sum(fits * (targets - targets.mean(axis=1, keepdims=True)), axis=1, keepdims=True)
    return weights * ratio(matches, powers)
