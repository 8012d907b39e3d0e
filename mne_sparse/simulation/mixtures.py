"""Independent sources, mixed at once or with delays, and how well a mixing is recovered."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..solvers.arrays import Array
from ..solvers.independent.lags import convolved
from .slow_noise import remembering

_LAWS = {
    "laplace": lambda rng, size: rng.laplace(0, np.sqrt(0.5), size),
    "gaussian": lambda rng, size: rng.standard_normal(size),
    "uniform": lambda rng, size: rng.uniform(-np.sqrt(3), np.sqrt(3), size),
    "binary": lambda rng, size: rng.choice([-1.0, 1.0], size),
    "exponential": lambda rng, size: rng.exponential(1, size),
}
# The delayed filters sum to this share of the first's least gain, so the inverse is stable.
_DELAYED_SHARE, _LEAST_GAIN = 0.9, 0.5


@dataclass(frozen=True, repr=False)
class MixtureSimulation:
    """Samples, and the sources and filters that made them.

    Attributes
    ----------
    X : ndarray, shape (n_samples, n_channels)
        The data.
    sources : ndarray, shape (n_samples, n_sources)
        Each of unit variance.
    filters : ndarray, shape (n_lags + 1, n_sources, n_channels)
        What a source of one adds at each lag.
    """

    X: Array
    sources: Array
    filters: Array

    def contribution(self, source: int) -> Array:
        """Return what one source adds to the samples."""
        return convolved(
            self.sources[:, [source]], self.filters[:, [source]], np.arange(len(self.X))
        )

    def __repr__(self) -> str:
        (n, d), (lags, k, _) = self.X.shape, self.filters.shape
        return f"<MixtureSimulation | {n} samples, {d} channels, {k} sources, {lags - 1} lags>"


def simulate_mixture(
    n_samples: int = 2000,
    n_channels: int = 10,
    sources: ArrayLike = ("laplace",) * 3,
    *,
    noise: float = 0.3,
    autocorrelations: ArrayLike = 0.0,
    n_lags: int = 0,
    positive: bool = False,
    rng: int | np.random.Generator | None = 0,
) -> MixtureSimulation:
    """Simulate independent sources under a random mixing that is not orthogonal.

    Parameters
    ----------
    n_samples, n_channels : int
        The size of the data.
    sources : sequence of str
        The law of each: ``"laplace"``, ``"gaussian"``, ``"uniform"``, ``"binary"`` or
        ``"exponential"``.
    noise : float
        The standard deviation of white noise. A source adds about 1 to a channel.
    autocorrelations : float | array-like
        That of each source between neighbouring samples. The law is then its innovations'.
    n_lags : int
        The longest delay. The filters have a stable inverse.
    positive : bool
        Whether the mixing is non-negative.
    rng : int | numpy.random.Generator | None
        The seed.

    Returns
    -------
    simulation : MixtureSimulation
        The data and the truth.
    """
    laws, generator = np.atleast_1d(sources), np.random.default_rng(rng)
    if not set(laws) <= set(_LAWS):
        raise ValueError(f"Each source must be one of {', '.join(_LAWS)}, got {sources!r}.")
    pairs = zip(laws, np.broadcast_to(autocorrelations, len(laws)), strict=True)
    series = np.transpose(
        [remembering(_LAWS[law](generator, n_samples), rho) for law, rho in pairs]
    )
    filters = generator.standard_normal((n_lags + 1, len(laws), n_channels))
    U, gains, V = np.linalg.svd(filters[0], full_matrices=False)
    gains = np.maximum(gains, _LEAST_GAIN * gains.mean())
    filters[0] = U * gains @ V
    for delayed in filters[1:]:
        delayed *= _DELAYED_SHARE * gains.min() / n_lags / np.linalg.norm(delayed, 2)
    filters = filters**2 if positive else filters
    X = convolved(series, filters, np.arange(n_samples))
    return MixtureSimulation(X + noise * generator.standard_normal(X.shape), series, filters)


def amari_index(found: ArrayLike, true: ArrayLike) -> float:
    """Return how far one mixing is from another, apart from order and scale: from 0 to 1.

    Parameters
    ----------
    found, true : array-like, shape (n_sources, n_channels)
        Such as ``components_`` and ``filters[0]``, with no more sources than channels.

    Returns
    -------
    index : float
        0 if each found map is a multiple of its own true one.
    """
    a, b = (np.asarray(m) / np.linalg.norm(m, axis=1, keepdims=True) for m in (found, true))
    P = abs(b @ np.linalg.pinv(a))
    excess = sum(np.sum(P.sum(axis) / P.max(axis) - 1) for axis in (0, 1))
    return float(excess / max(2 * len(P) * (len(P) - 1), 1))
