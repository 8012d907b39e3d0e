"""What a solver offers, and what it returns."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from .arrays import Array, Indices
from .penalties import block_rows
from .screening import Gain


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


class Solver(Protocol):
    """A sparse prior on one set of data. A source is inactive while it scores under lam."""

    gain: Gain
    M: Array
    lam_max: float

    def largest(self, R: Array) -> float:
        """Return the highest score in R, which has the columns of ``M``."""

    def score(self, R: Array, source: int) -> float:
        """Return one source's score in R."""

    def solve(self, lam: float, *, tol: float, maxit: int) -> Solution:
        """Solve in at most ``maxit`` rounds."""
