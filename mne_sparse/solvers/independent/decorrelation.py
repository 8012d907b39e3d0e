"""Sources with different autocorrelations: Molgedey-Schuster, at one or more lags.

For white z, the eigenvectors of the symmetric part of E[z(t) z(t - lag)'] unmix, if the eigenvalues
differ. Several lags are made diagonal together. For the likelihood each source is a normal
autoregression, and all the remaining directions share one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, Indices
from ..kernels import kernel
from .lags import ages, autoregression, filtered, history_products, lagged_products
from .linear import Linear
from .problem import Mixture

_LONGEST_LAG, _LONGEST_SHARE, _JUDGES, _MEMORY = 50, 0.25, 16, 4
_MAX_SWEEPS, _SMALLEST_ANGLE = 1000, 1e-7


@dataclass
class Decorrelation(Linear):
    """``autocorrelations`` are (lags, sources). The last of ``filters`` is the noise's."""

    lags: Indices
    autocorrelations: Array
    filters: Array
    variances: Array

    @classmethod
    def fit(cls, mixture: Mixture, count: int, lags: Indices | None) -> Decorrelation:
        """Unmix at these lags, or else at the one that does most for the others."""
        white, age = np.ascontiguousarray(mixture.white(count)), ages(mixture.stretches)
        longest = int(np.clip(_LONGEST_SHARE * (age.max() + 1), 1, _LONGEST_LAG))
        tried = np.arange(1, longest + 1) if lags is None else lags
        if tried.max() > age.max():
            raise ValueError(
                f"A lag of {tried.max()} needs longer runs or epochs than {age.max() + 1} samples. "
                "Check groups, or use InfomaxICA if the samples are not a series."
            )
        products = np.array([lagged_products(white, lag, age) for lag in tried])
        products = (products + products.mT) / 2
        if lags is None:
            best = [_best_lag(products)]
            tried, products = tried[best], products[best]
        W = np.linalg.eigh(products.mean(axis=0))[1].T.copy()
        products = W @ products @ W.T
        n_sweeps = _diagonalise(products, W) if len(tried) > 1 else 1

        own = history_products(white @ W.T, _MEMORY, age)
        rest = history_products(mixture.white(mixture.spectrum.rank)[:, count:], _MEMORY, age)
        n_rest, sizes = mixture.law.dimension - count, mixture.law.variances
        noise = np.tensordot(sizes[count:], rest, 1) / n_rest if n_rest else np.eye(_MEMORY + 1)
        filters, variances = autoregression(np.concatenate([own, noise[None]]))
        terms = np.log(2 * np.pi * np.e * variances) @ np.r_[np.ones(count), n_rest]
        likelihood = -(terms + np.log(sizes[:count]).sum()) / 2
        n_parameters = mixture.law.n_parameters(count) + count * (count - 1) / 2
        n_parameters += _MEMORY * (count + bool(n_rest))
        shared = likelihood, float(n_parameters), n_sweeps, n_sweeps < _MAX_SWEEPS
        own_terms = tried, products.diagonal(axis1=1, axis2=2), filters, variances
        return cls(mixture.principal(count), W, *shared, *own_terms)

    def log_likelihoods(self, X: Any, stretches: Indices) -> Array:
        """Return each sample's log-likelihood, given those before it."""
        age, sources = ages(stretches), self.sources(X, stretches)
        own, noise = self.variances[:-1], self.variances[-1]
        terms = filtered(sources, self.filters[:-1], age) ** 2 @ (1 / own)
        terms += np.log(2 * np.pi * own * self.principal.sizes**2).sum()
        if n_rest := self.principal.law.dimension - len(own):
            rest = filtered(X - self.mean - sources @ self.mixing, self.filters[-1], age)
            terms += np.sum(rest**2, axis=1) / noise + n_rest * np.log(2 * np.pi * noise)
        return -terms / 2


def _best_lag(products: Array) -> int:
    """Return the lag whose sources leave the least correlation between them at the strongest lags.

    The smallest gap between eigenvalues would be that of two noises, which says nothing.
    """
    strongest = products[np.argsort(-np.linalg.norm(products, axis=(1, 2)))[:_JUDGES]]
    own = [np.sum(np.sum(strongest @ V * V, axis=1) ** 2) for V in np.linalg.eigh(products)[1]]
    return int(np.argmax(own))


@kernel
def _diagonalise(C: Array, W: Array) -> int:
    """Turn pairs of rows of W, and of all C, by the angle that most lowers C's off-diagonal."""
    for sweep in range(_MAX_SWEEPS):
        largest = 0.0
        for i in range(len(W)):
            for j in range(i):
                on = off = 0.0
                for one in C:
                    difference, both = one[i, i] - one[j, j], 2 * one[i, j]
                    on += difference**2 - both**2
                    off += 2 * difference * both
                angle = np.arctan2(off, on) / 4
                largest, c, s = max(largest, abs(angle)), np.cos(angle), np.sin(angle)
                for n in range(len(W)):
                    W[i, n], W[j, n] = c * W[i, n] + s * W[j, n], c * W[j, n] - s * W[i, n]
                for one in C:
                    for n in range(len(W)):
                        one[i, n], one[j, n] = (
                            c * one[i, n] + s * one[j, n],
                            c * one[j, n] - s * one[i, n],
                        )
                    for n in range(len(W)):
                        one[n, i], one[n, j] = (
                            c * one[n, i] + s * one[n, j],
                            c * one[n, j] - s * one[n, i],
                        )
        if largest < _SMALLEST_ANGLE:
            return sweep + 1
    return _MAX_SWEEPS
