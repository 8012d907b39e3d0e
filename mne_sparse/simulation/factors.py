"""Samples with a few planted components in noise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..solvers.arrays import Array
from .slow_noise import remembering

_KINDS = "gaussian", "clusters", "parts"


@dataclass(frozen=True, repr=False)
class FactorSimulation:
    """Samples that are ``scores @ components`` plus noise.

    Attributes
    ----------
    X : ndarray, shape (n_samples, n_features)
        The data.
    components : ndarray, shape (n_components, n_features)
        The true maps, of unit norm.
    scores : ndarray, shape (n_samples, n_components)
        Their true weights in each sample.
    """

    X: Array
    components: Array
    scores: Array

    def __repr__(self) -> str:
        (n, d), k = self.X.shape, len(self.components)
        return f"<FactorSimulation | {n} samples, {d} features, {k} components>"


def simulate_factors(
    n_samples: int = 200,
    n_features: int = 100,
    snr: ArrayLike = (25, 16, 9),
    *,
    kind: str = "gaussian",
    autocorrelation: float = 0.0,
    rng: int | np.random.Generator | None = 0,
) -> FactorSimulation:
    """Simulate orthonormal components in white noise of unit variance.

    Parameters
    ----------
    n_samples, n_features : int
        The size of the data.
    snr : array-like
        The mean square of each component's scores. Empty gives pure noise.
    kind : "gaussian" | "clusters" | "parts"
        Normal scores; each sample in one cluster, whose centre is a component; or non-negative
        scores of maps on separate features, for which the noise is cut off to keep X non-negative.
    autocorrelation : float
        The correlation between neighbouring samples of the noise, and of normal scores.
    rng : int | numpy.random.Generator | None
        The seed.

    Returns
    -------
    simulation : FactorSimulation
        The data and the truth.
    """
    powers, generator = np.atleast_1d(np.asarray(snr, float)), np.random.default_rng(rng)
    if kind not in _KINDS or not abs(autocorrelation) < 1 or len(powers) > n_features:
        raise ValueError(
            f"Need a kind in {_KINDS}, |autocorrelation| < 1, and a feature for each snr."
        )
    count, shape = len(powers), (n_samples, len(powers))
    maps = np.linalg.qr(generator.standard_normal((n_features, count)))[0].T
    scores = remembering(generator.standard_normal(shape), autocorrelation)
    if kind == "clusters":
        scores = np.sqrt(count) * np.eye(count)[generator.integers(count, size=n_samples)]
    elif kind == "parts":
        maps = (1 + abs(maps)) * (np.arange(n_features) % count == np.arange(count)[:, None])
        maps /= np.linalg.norm(maps, axis=1, keepdims=True)
        scores = generator.exponential(np.sqrt(0.5), shape)
    scores *= np.sqrt(powers)
    noise = remembering(generator.standard_normal((n_samples, n_features)), autocorrelation)
    X = scores @ maps + noise
    return FactorSimulation(np.maximum(X, 0) if kind == "parts" else X, maps, scores)
