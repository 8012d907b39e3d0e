"""Iterative reweighting: a concave penalty, as a sequence of convex problems.

    min_X |M - GX|^2 / 2 + lam sum_j 2 x0 sqrt(1 + |X_j| / x0)

is majorised at the current X by the l21 problem with weights

    w_j = lam / sqrt(1 + |X_j| / x0).

This is the l2,0.5 penalty, shifted so that its slope at zero is the convex one. Strong
sources lose their shrinkage, and with it the neighbours that made up for it, while a
weak source faces the same threshold as before. x0 = lam / max |G_j|^2 is the amount by
which the convex penalty shrinks the best-seen source, so no unit of M or G enters.
"""

from typing import NamedTuple

import numpy as np

from .checks import warn_not_settled
from .newton import solve_small
from .penalties import Array, Indices, block_norms, block_rows
from .screening import Gain

_MAX_REWEIGHTINGS = 500
_SETTLED = 1e-3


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
    for _ in range(n_steps or _MAX_REWEIGHTINGS):
        weights = lam / np.sqrt(1 + sizes / x0)
        alive = np.flatnonzero(sizes)
        rows = block_rows(alive, n_orient)
        X = np.zeros_like(X)
        X[rows] = solve_small(G[:, rows], M, weights[alive], sizes[alive], tol)
        previous, sizes = sizes, block_norms(X, n_orient)[:, 0]
        settled = bool(np.all(abs(sizes - previous) <= _SETTLED * sizes))
        if settled:
            break
    if not settled and n_steps is None:
        warn_not_settled(_MAX_REWEIGHTINGS)
    R = M - G @ X
    scores = block_norms(G[:, rows].T @ R, n_orient)[:, 0]
    excess = float((scores / weights[alive]).max())
    return Reweighted(X, R, float(weights @ sizes), excess, settled or n_steps is not None)
