"""The penalised Gaussian likelihood, its dual, and the gap between them.

For correlations C_s of p regions, with weights w_s that sum to one,

    P(K) = sum_s w_s [tr(K_s C_s) - logdet K_s] + penalty(K)
    D(Y) = sum_s w_s [logdet W_s + p] - conjugate(Y),    W_s = C_s + Y_s / w_s.

P(K) >= D(Y) whenever all K_s and W_s are positive definite, and W_s = inv(K_s) at the optimum.
P has no natural zero, so the gap is taken per region: (P - D) / p.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .definite import log_determinants
from .penalties import EdgeNorm, EdgeRidge


class Precisions(NamedTuple):
    """A positive definite K with exact zeros, and the Y that certifies its gap per region."""

    K: Array
    Y: Array
    gap: float
    n_iter: int

    @classmethod
    def joined(cls, fits: Sequence[Precisions]) -> Precisions:
        """Stack separate fits, with the worst of their gaps."""
        K, Y, gaps, n_iters = zip(*fits, strict=True)
        return cls(np.concatenate(K), np.concatenate(Y), max(gaps), max(n_iters))


@dataclass(frozen=True)
class Problem:
    """C has the shape (subjects, regions, regions), and ones on its diagonals."""

    C: Array
    w: Array
    penalty: EdgeNorm | EdgeRidge

    def covariances(self, Y: Array) -> Array:
        """Return W."""
        W = Y / self.w[:, None, None]
        W += self.C
        return W

    def feasible(self, W: Array) -> Array:
        """Return a Y within the dual's bounds whose covariances are near W."""
        Y = W - self.C
        Y *= self.w[:, None, None]
        self.penalty.dual_prox(Y, 0.0)
        return Y

    def primal(self, K: Array) -> float:
        """Return P(K), which is infinite unless K is positive definite."""
        fit = np.einsum("sij,sij->s", K, self.C) - log_determinants(K)
        return float(self.w @ fit) + self.penalty.value(K)

    def dual(self, Y: Array, inverses: Array | None = None) -> float:
        """Return D(Y), which is -inf unless W is positive definite, and fill in inv(W) if asked."""
        volumes = log_determinants(self.covariances(Y), inverses)
        return float(self.w @ volumes) + self.C.shape[1] - self.penalty.conjugate(Y)

    def gap(self, K: Array, dual: float) -> float:
        """Return the gap per region."""
        gap = (self.primal(K) - dual) / self.C.shape[1]
        return np.inf if np.isnan(gap) else max(gap, 0.0)
