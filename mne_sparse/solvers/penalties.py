"""The l1 and l21 norms, their dual norms and their proximal operators.

X has one row per source orientation and one column per time sample. With X_j the
``n_orient`` rows of source j, and x_jt their column at time t,

    l21(X) = sum_j |X_j|          l1(X) = sum_jt |x_jt|

Both take the Euclidean norm over orientations, so neither depends on the axes.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from .arrays import Array, Indices


def block_norms(X: NDArray[np.floating], n_orient: int, *, per_sample: bool = False) -> Array:
    """Return each source's norm, in one column or in one for each sample."""
    if per_sample:
        blocks = X.reshape(-1, n_orient, X.shape[1])
        return np.sqrt(np.einsum("jot,jot->jt", blocks, blocks), dtype=float)
    flat = X.reshape(-1, n_orient * X.shape[1])
    return np.sqrt(np.einsum("ji,ji->j", flat, flat), dtype=float)[:, None]


def block_rows(sources: Indices, n_orient: int) -> Indices:
    """Return the rows of X that belong to the given sources."""
    return (n_orient * sources[:, None] + np.arange(n_orient)).ravel()


@dataclass(frozen=True)
class GroupNorm:
    """A sum of Euclidean norms over groups of coefficients."""

    n_orient: int = 1
    per_sample: ClassVar[bool]

    def norms(self, X: NDArray[np.floating]) -> Array:
        """Return the norm of each group, with a row for each source."""
        return block_norms(X, self.n_orient, per_sample=self.per_sample)

    def value(self, X: Array) -> float:
        """Return the penalty."""
        return float(self.norms(X).sum())

    def dual_norm(self, Z: Array) -> float:
        """Return the dual norm, which is the largest group norm."""
        return float(self.norms(Z).max(initial=0.0))

    def prox(self, Y: Array, threshold: float) -> Array:
        """Return the X that minimises ``|X - Y|^2 / 2 + threshold * value(X)``."""
        norms = self.norms(Y)
        kept = np.maximum(norms - threshold, 0.0)
        return Y * np.repeat(kept / np.where(kept > 0, norms, 1.0), self.n_orient, axis=0)


class L21(GroupNorm):
    """The l21 norm: a source is active at all times or at none.

    Parameters
    ----------
    n_orient : int
        The number of consecutive rows that make one source.
    """

    per_sample = False


class L1(GroupNorm):
    """The l1 norm: each time sample has its own active sources.

    Parameters
    ----------
    n_orient : int
        The number of consecutive rows that make one source.
    """

    per_sample = True
