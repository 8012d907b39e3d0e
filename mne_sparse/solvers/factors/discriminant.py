"""Canonical variates: Fisher's discriminants of the first k principal components, for many k.

In whitened components the total scatter is I, and the between-class scatter is M'M, where M has a
row sqrt(n_c) mean_c for each class. So B v = e W v is the SVD of M's first k columns, and each
order costs a decomposition the size of the classes.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from ..arrays import Array, Indices
from ..threads import one_blas_thread
from .leave_out import fold_spectra
from .spectrum import Spectrum

_TINY = 1e-12
# Centres keep this share of their distance, so that a variate that failed still ranks the samples.
_LEAST_SLOPE = 1e-3


class Variates(NamedTuple):
    """The discriminants at each order. Those that an order does not have are zero."""

    #: (orders, variates, components), with unit variance within the classes.
    directions: Array
    #: (orders, classes, variates).
    centres: Array
    log_priors: Array

    def log_posteriors(self, scores: Array) -> Array:
        """Return (orders, samples, classes) for samples with these principal coordinates."""
        y = scores[:, : self.directions.shape[2]] @ self.directions.mT
        return class_posteriors(y, self.centres, self.log_priors)


def class_posteriors(y: Array, centres: Array, log_priors: Array) -> Array:
    """Return the log posterior of each class, for samples at these variates."""
    offsets = log_priors - np.sum(centres**2, axis=-1) / 2
    return log_softmax(y @ centres.mT + offsets[..., None, :], axis=-1)


def highest_order(spectrum: Spectrum, n_classes: int) -> int:
    """Return the most components that leave a variance within the classes."""
    return min(spectrum.rank, spectrum.n_samples - n_classes)


def canonical_variates(spectrum: Spectrum, labels: Indices, orders: Indices) -> Variates:
    """Fit each order. ``labels`` number the classes from 0, and each class has a sample."""
    counts, top = np.bincount(labels), int(orders.max())
    sizes = np.sqrt(spectrum.powers[:top])
    means = (labels == np.arange(len(counts))[:, None]) @ spectrum.scores(top) / counts[:, None]
    is_used = np.arange(top) < orders[:, None, None]
    M = np.sqrt(counts)[:, None] * means / sizes * is_used
    between, vectors = np.linalg.eigh(M @ M.mT)
    between, vectors = between[:, :0:-1], vectors[:, :, :0:-1]
    within = np.maximum(1 - between, _TINY) / (len(labels) - len(counts))
    lengths = (between > _TINY) / np.sqrt(np.maximum(between, _TINY) * within)
    directions = (vectors.mT @ M) * lengths[..., None] / sizes
    centres = means @ directions.mT
    # Two classes give a map of the second against the first; with more, the farthest is positive.
    leading = (
        abs(centres).argmax(axis=1, keepdims=True) if len(counts) > 2 else np.ones((1, 1, 1), int)
    )
    signs = np.where(np.take_along_axis(centres, leading, axis=1) < 0, -1.0, 1.0)
    return Variates(directions * signs.mT, centres * signs, np.log(counts / len(labels)))


@one_blas_thread()
def for_new_samples(
    Q: Array,
    labels: Indices,
    directions: Array,
    centres: Array,
    folds: list[tuple[Indices, Indices]],
) -> tuple[Array, Array]:
    """Return one order's directions and centres, rescaled by where held-out samples fall.

    New samples lie nearer the mean than training samples do, which puts the boundaries of a small
    class too far out. A variate is the regression of scores of the classes on the components, so
    each fold regresses the same scores, and its variates need no matching.
    """
    order, own = directions.shape[1], centres[labels]
    between = np.maximum(np.sum(own**2, axis=0), _TINY)
    targets = own * np.sum((Q[:, :order] @ directions.T) ** 2, axis=0) / between
    new, largest = np.zeros(own.shape), Q[:, 0] @ Q[:, 0]
    for (train, test), (mean, powers, axes) in zip(
        folds, fold_spectra(Q, folds, order), strict=True
    ):
        is_real = powers > _TINY * largest
        products = axes[:, is_real].T @ ((Q[train] - mean).T @ targets[train])
        new[test] = Q[test] @ (axes[:, is_real] / powers[is_real] @ products)
    slopes = np.clip(np.sum(new * own, axis=0) / between, _LEAST_SLOPE, 1.0)
    spreads = np.maximum(np.std(new - slopes * own, axis=0), np.sqrt(_TINY))
    return directions / spreads[:, None], centres * slopes / spreads
