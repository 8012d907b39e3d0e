"""Sources that are linear in the first principal components; the rest is normal noise."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Array, Indices
from ..factors.likelihood import PrincipalModel
from .infomax import Unmixing, unmix
from .problem import Mixture


@dataclass
class Linear:
    """The rows of ``W``, of unit norm, take white components to sources of unit variance."""

    principal: PrincipalModel
    W: Array
    log_likelihood: float
    n_parameters: float
    n_iter: int
    converged: bool
    mean: Array = field(init=False)
    mixing: Any = field(init=False)

    def __post_init__(self) -> None:
        self.mean = self.principal.mean
        self.mixing = np.linalg.solve(self.W.T, self.principal.sizes[:, None] * self.principal.axes)

    @property
    def unmixing(self) -> Array:
        """The filters, as (sources, channels)."""
        return self.W / self.principal.sizes @ self.principal.axes

    def sources(self, X: Any, stretches: Indices) -> Array:
        """Return (samples, sources)."""
        return X @ self.unmixing.T - self.mean @ self.unmixing.T


@dataclass
class Infomax(Linear):
    """Sources with the densities of Infomax."""

    found: Unmixing

    @classmethod
    def fit(
        cls, mixture: Mixture, count: int, start: Any, extended: bool, tol: float, max_iter: int
    ) -> Infomax:
        """Fit from a generator, or from an :class:`Unmixing` of this size."""
        found = unmix(mixture.white(count), start, extended, tol, max_iter)
        return cls.of(mixture, found, found.n_iter < max_iter)

    @classmethod
    def of(cls, mixture: Mixture, found: Unmixing, converged: bool) -> Infomax:
        """Return the model with this unmixing of the white components."""
        count, W = len(found.W), found.W / np.linalg.norm(found.W, axis=1, keepdims=True)
        likelihood = mixture.law.training_likelihood(np.array([count]))[0] + found.gain
        n_parameters = float(mixture.law.n_parameters(count)) + count * (count - 1) / 2
        return cls(
            mixture.principal(count), W, likelihood, n_parameters, found.n_iter, converged, found
        )

    def log_likelihoods(self, X: Any, stretches: Indices) -> Array:
        """Put the sources' densities in place of the normal law of the components."""
        white = self.principal.white(X)
        normal = -np.sum(white**2 + np.log(2 * np.pi), axis=1) / 2
        return self.principal.log_likelihoods(X) - normal + self.found.log_likelihoods(white)
