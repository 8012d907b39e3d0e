"""When can a principal component be learnt? The theory of Hoyle and Rattray.

Samples have the covariance I + S uu', and gamma = D / N. Above S^2 = gamma, the first eigenvalue
tends to l = (1 + S)(1 + gamma / S), and its axis has the squared overlap
R^2 = (S^2 - gamma) / (S (S + gamma)) with u. Below, the axis is noise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Array
from .leave_out import HeldOut

# The 99th percentile of the Tracy-Widom law, which the largest eigenvalue of noise follows.
_TRACY_WIDOM = 2.02
_STANDARD_ERRORS, _NOISE_STEPS = 3.0, 200


class Spikes(NamedTuple):
    """What the spectrum says of each component. One that is not learnable has an S of 0."""

    learnable: NDArray[np.bool_]
    snr: Array
    overlap: Array
    critical_samples: Array


def expected_overlap(snr: ArrayLike, n_samples: ArrayLike, n_features: ArrayLike) -> Array:
    """Return the squared cosine between a learnt principal axis and the true one.

    Parameters
    ----------
    snr : array-like
        The variance of the signal along its axis, over that of the white noise in one feature.
    n_samples, n_features : array-like
        The size of the data. The result is exact as both grow.

    Returns
    -------
    overlap : ndarray
        From 0, at and under the critical sample size, to 1.
    """
    S, gamma = _positive("snr", snr), _positive("n_features", n_features)
    gamma = gamma / _positive("n_samples", n_samples)
    return np.maximum(S**2 - gamma, 0) / (S * (S + gamma))


def critical_sample_size(snr: ArrayLike, n_features: ArrayLike) -> Array:
    """Return the number of samples under which PCA learns nothing of a component.

    Parameters
    ----------
    snr, n_features : array-like
        As in :func:`expected_overlap`.

    Returns
    -------
    n_samples : ndarray
        ``n_features / snr**2``.
    """
    return _positive("n_features", n_features) / _positive("snr", snr) ** 2


def diagnose(variances: Array, n_samples: int, dimension: int, held_out: HeldOut | None) -> Spikes:
    """Invert the theory for each eigenvalue, given all that are not zero.

    Dependent samples count for fewer, which ``held_out``, the variance v of the first axes in
    other runs over their noise, reveals: ``v l = (1 + S)^2``, whatever gamma is. Samples on a line
    have no noise, so their axis is exact.
    """
    if dimension == 1:
        return Spikes(np.array([True]), np.array([np.inf]), np.ones(1), np.zeros(1))
    n = n_samples - 1
    gamma, roots = np.full(len(variances), dimension / n), np.sqrt([n - 0.5, dimension - 0.5])
    edge = (roots.sum() ** 2 + _TRACY_WIDOM * roots.sum() * np.sum(1 / roots) ** (1 / 3)) / n
    noise = variances.sum() / dimension
    for _ in range(_NOISE_STEPS):
        is_spike = variances > edge * noise
        is_spike[-1] = False
        S = _invert(variances / noise, gamma) * is_spike
        # The trace is noise * (D + sum S). This form of it settles in a few steps.
        excess = variances / noise - S
        previous, noise = (
            noise,
            variances[~is_spike].sum() / max(dimension - excess[is_spike].sum(), 1),
        )
        if abs(noise - previous) <= 1e-9 * noise:
            break
    if held_out is not None:
        count = len(held_out.variances)
        seen = variances[:count] / held_out.noise
        kept = np.clip(held_out.contrasts, 1.0, np.maximum(seen, 1.0))
        own = np.maximum(np.sqrt(seen * kept) - 1, 0)
        gamma = np.maximum(gamma[:count], own * (np.sqrt(seen / kept) - 1))
        error = np.sqrt(2 * gamma / dimension)
        is_spike = is_spike[:count] & (kept > 1 + _STANDARD_ERRORS * error)
        S = _invert(seen, gamma) * is_spike
    safe = np.where(is_spike, S, 1.0)
    overlap = expected_overlap(safe, 1.0, gamma) * is_spike
    critical = np.where(is_spike, n_samples * critical_sample_size(safe, gamma), np.inf)
    return Spikes(is_spike, S, overlap, critical)


def _invert(eigenvalues: Array, gamma: Array) -> Array:
    half = (eigenvalues - 1 - gamma) / 2
    return np.maximum(half + np.sqrt(np.maximum(half**2 - gamma, 0)), np.sqrt(gamma))


def _positive(name: str, value: ArrayLike) -> Array:
    values = np.asarray(value, float)
    if not np.all(values > 0):
        raise ValueError(f"{name} must be above 0, got {value!r}.")
    return values
