"""What a solver returns."""

from dataclasses import dataclass, field

import numpy as np

from .penalties import Array, Indices, block_rows


@dataclass(frozen=True)
class Solution:
    """A sparse solution with its certificate.

    Attributes
    ----------
    active : ndarray of int, shape (n_active,)
        The sources that are not zero, in increasing order.
    X : ndarray, shape (n_active * n_orient, n_times)
        Their coefficients.
    n_orient : int
        The number of rows for each source.
    objective : float
        The value of the convex objective.
    gap : float
        The duality gap, divided by the objective.
    converged : bool
        Whether the gap reached the tolerance.
    history : list of tuple
        Seconds since the start and the gap, at each check.
    """

    active: Indices
    X: Array = field(repr=False)
    n_orient: int
    objective: float
    gap: float
    converged: bool
    history: list[tuple[float, float]] = field(repr=False)

    @property
    def rows(self) -> Indices:
        """The columns of the gain that ``X`` multiplies."""
        return block_rows(self.active, self.n_orient)

    def to_dense(self, n_sources: int) -> Array:
        """Return the coefficients of all sources, zero where inactive."""
        dense = np.zeros((n_sources * self.n_orient, self.X.shape[1]))
        dense[self.rows] = self.X
        return dense
