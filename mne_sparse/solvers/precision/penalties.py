"""Penalties on the edges of precisions K, of shape (subjects, regions, regions).

With k_ij the vector of an edge's entries over the subjects, and both triangles counted,

    norm(K) = sum_ij lam_ij |k_ij|          ridge(K) = sum_ij |k_ij|^2 / (2 v_ij).

The diagonal is free. An edge with an infinite lam, or with v = 0, is forbidden.
The dual variable Y has a zero diagonal, and for the norm |y_ij| <= lam_ij.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from .definite import diagonals

_ROUNDING = 1e-12


def edge_norms(K: Array) -> Array:
    """Return |k_ij|, with zeros on the diagonal."""
    norms = np.sqrt(np.einsum("sij,sij->ij", K, K))
    diagonals(norms)[:] = 0.0
    return norms


@dataclass(frozen=True)
class EdgeNorm:
    """The l21 norm over subjects; for one subject, the l1 norm."""

    lam: Array

    def value(self, K: Array) -> float:
        """Return the penalty."""
        norms = edge_norms(K)
        return float(np.sum(np.where(norms > 0, self.lam, 0.0) * norms))

    def conjugate(self, Y: Array) -> float:
        """Return the conjugate at a Y that has been through :meth:`dual_prox`."""
        return 0.0

    def dual_prox(self, Y: Array, step: float) -> None:
        """Apply the conjugate's proximal operator in place."""
        norms = edge_norms(Y)
        factors = np.divide(self.lam, norms, out=np.ones_like(norms), where=norms > self.lam)
        diagonals(factors)[:] = 0.0
        Y *= factors

    def support(self, K: Array, Y: Array) -> NDArray[np.bool_]:
        """Tell on which edges Y allows K: where it is at its bound, and on the side of K."""
        at_bound = edge_norms(Y) >= (1 - _ROUNDING) * self.lam
        return at_bound & (np.einsum("sij,sij->ij", K, Y) >= 0)


@dataclass(frozen=True)
class EdgeRidge:
    """A Gaussian prior with its own variance v on each edge."""

    v: Array

    def value(self, K: Array) -> float:
        """Return the penalty of a K that has no forbidden edge."""
        allowed = self.v > 0
        return float(np.sum(edge_norms(K)[allowed] ** 2 / self.v[allowed])) / 2

    def conjugate(self, Y: Array) -> float:
        """Return the conjugate."""
        return float(np.einsum("ij,sij,sij->", self.v, Y, Y)) / 2

    def dual_prox(self, Y: Array, step: float) -> None:
        """Apply the conjugate's proximal operator in place."""
        Y /= 1 + step * self.v
        diagonals(Y)[:] = 0.0

    def support(self, K: Array, Y: Array) -> NDArray[np.bool_]:
        """Tell on which edges K may be non-zero."""
        return self.v > 0
