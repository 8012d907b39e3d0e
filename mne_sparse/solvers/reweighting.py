"""Iterative reweighting: a concave penalty, as a sequence of convex problems.

    min_X |M - GX|^2 / 2 + lam sum_j 2 x0 sqrt(1 + |X_j| / x0)

is majorised at the current X by the l21 problem with weights

    w_j = lam / sqrt(1 + |X_j| / x0).

This is the l2,0.5 penalty, shifted so that its slope at zero is the convex one. Strong
sources lose their shrinkage, and with it the neighbours that made up for it, while a
weak source faces the same threshold as before. x0 = lam / max |G_j|^2 is the amount by
which the convex penalty shrinks the best-seen source, so no unit of M or G enters.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .arrays import Array, Indices
from .checks import warn_not_settled
from .newton import solve_small
from .penalties import block_norms, block_rows
from .screening import Gain

# A source on its way out can fade by little more than _SETTLED a step, for hundreds of steps.
_MAX_REWEIGHTINGS = 5000
_SETTLED = 1e-3


def concave_weights(weight: float | Array, sizes: Array, x0: float | Array) -> Array:
    """Return the slope of the concave penalty at these sizes, given its slope at zero."""
    return weight / np.sqrt(1 + sizes / np.where(np.greater(x0, 0), x0, np.inf))


class ReweightingSteps:
    """Counts at most ``n_steps`` steps (None: until settled), and warns if they never settle."""

    def __init__(self, n_steps: int | None) -> None:
        self._n_steps, self._settled = n_steps, False

    def __iter__(self) -> Iterator[int]:
        """Go on until :meth:`report` has seen the sources settle."""
        for step in range(self._n_steps or _MAX_REWEIGHTINGS):
            yield step
            if self._settled:
                return
        if not self.converged:
            warn_not_settled(_MAX_REWEIGHTINGS)

    def report(self, changes: Array, sizes: Array) -> None:
        """Take note of how much each source has changed in this step."""
        self._settled = bool(np.all(changes <= _SETTLED * sizes))

    @property
    def converged(self) -> bool:
        """Whether the steps settled, or were as many as were asked for."""
        return self._settled or self._n_steps is not None


class Reweighted(NamedTuple):
    """The solution of the last convex problem, and what its duality gap needs."""

    X: Array
    R: Array
    penalty_term: float
    excess: float
    settled: bool


def reweight_support(
    gain: Gain, active: Indices, M: Array, X: Array, lam: float, n_steps: int | None, tol: float
) -> Reweighted:
    """Reweight from X, at most ``n_steps`` times (None: until the weights settle).

    A source that reaches zero stays there.
    """
    if not len(X):
        return Reweighted(X, M, 0.0, 0.0, True)
    G = gain.columns(active)
    n_orient, x0 = gain.n_orient, lam / gain.scale**2
    sizes = block_norms(X, n_orient)[:, 0]
    steps = ReweightingSteps(n_steps)
    for _ in steps:
        weights = concave_weights(lam, sizes, x0)
        alive = np.flatnonzero(sizes)
        rows = block_rows(alive, n_orient)
        X = np.zeros_like(X)
        X[rows] = solve_small(G[:, rows], M, weights[alive], sizes[alive], tol)
        previous, sizes = sizes, block_norms(X, n_orient)[:, 0]
        steps.report(abs(sizes - previous), sizes)
    R = M - G @ X
    scores = block_norms(G[:, rows].T @ R, n_orient)[:, 0]
    excess = float((scores / weights[alive]).max())
    return Reweighted(X, R, float(weights @ sizes), excess, steps.converged)
