"""Where the solvers start, and which of them runs.

Sweeps over the columns are quickest for sparse graphs. Gradient ascent takes over when they grow
slow, and cannot leave the positive definite matrices, so no fit fails.
"""

import numpy as np

from ..arrays import Array
from ..threads import one_blas_thread
from .ascent import ascend
from .columns import sweep_columns
from .penalties import EdgeNorm, EdgeRidge, edge_norms
from .problem import Precisions, Problem

# Unpenalised edges are approached through these penalties.
_FLOORS = 0.1 ** np.arange(1, 6)
_ROUGH_TOL, _ROUGH_STEPS = 1e-4, 500


def graphical_lasso(
    C: Array, w: Array, lam: Array, tol: float, max_iter: int, start: Precisions | None = None
) -> Precisions:
    """Minimise the l21 problem, from the solution of a similar one if given."""
    problem = Problem(C, w, EdgeNorm(lam))
    with one_blas_thread():
        Y = None if start is None else _warm_start(problem, start.Y)
        Y = _cold_start(problem, lam) if Y is None else Y
        K = np.broadcast_to(np.eye(len(lam)), C.shape) if start is None else start.K
        swept = sweep_columns(problem, lam, Precisions(K, Y, np.inf, 0), tol, max_iter)
        if swept.gap <= tol:
            return swept
        found = ascend(problem, swept.Y, tol, max(max_iter - swept.n_iter, 1))
    return found._replace(n_iter=swept.n_iter + found.n_iter)


def graphical_ridge(C: Array, w: Array, v: Array, tol: float, max_iter: int) -> Precisions:
    """Minimise the ridge problem, whose graph is where ``v`` is not zero."""
    problem = Problem(C, w, EdgeRidge(v))
    with one_blas_thread():
        return ascend(problem, problem.feasible((C + np.eye(len(v))) / 2), tol, max_iter)


def _warm_start(problem: Problem, Y: Array) -> Array | None:
    Y = Y.astype(float)
    problem.penalty.dual_prox(Y, 0.0)
    return Y if problem.dual(Y) > -np.inf else None


def _cold_start(problem: Problem, lam: Array) -> Array:
    """Start from (1 - t) C + t I with the largest feasible t, which is definite if t > 0."""
    C, w = problem.C, problem.w
    pulls = edge_norms(C * w[:, None, None])
    share = np.min(lam[pulls > lam] / pulls[pulls > lam], initial=1.0)
    Y = problem.feasible((1 - share) * C + share * np.eye(len(lam)))
    if problem.dual(Y) > -np.inf:
        return Y
    for floor in _FLOORS[lam.min() < _FLOORS] if lam.any() else ():
        rough = graphical_lasso(C, w, np.maximum(lam, floor), _ROUGH_TOL, _ROUGH_STEPS)
        if (start := _warm_start(problem, rough.Y)) is not None:
            return start
    raise ValueError(
        "The covariance is singular, as with filtered or short series, and too many edges have no "
        "penalty for a precision to exist. Raise alpha, or the weights that are zero."
    )
