"""Proximal gradient ascent on the dual, with spectral steps.

The gradient of D is inv(W), so a step is one inverse for each subject. Each iterate is feasible
and positive definite, and the number of steps hardly grows as the graph fills.
"""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..stopping import stop_if_abandoned
from .definite import diagonals
from .problem import Precisions, Problem

# D may fall, but not below its lowest of this many steps.
_MEMORY = 10
_STEPS_PER_CHECK = 4
_BACKTRACK, _MAX_BACKTRACKS = 1 / 3, 60


def ascend(problem: Problem, Y: Array, tol: float, max_iter: int) -> Precisions:
    """Climb from a Y with a finite D until the gap is under ``tol``."""
    gradient, new_gradient = np.empty_like(Y), np.empty_like(Y)
    values = deque([problem.dual(Y, gradient)], _MEMORY)
    step = float(problem.w.min() / abs(gradient).sum(axis=-1).max() ** 2)
    for n_iter in range(1, max_iter + 1):
        stop_if_abandoned()
        for _ in range(_MAX_BACKTRACKS):
            new = step * gradient
            new += Y
            problem.penalty.dual_prox(new, step)
            if (value := problem.dual(new, new_gradient)) >= min(values):
                break
            step *= _BACKTRACK
        else:
            break
        gradient -= new_gradient
        step = _spectral_step(new - Y, gradient, step, long=bool(n_iter % 2))
        Y, gradient, new_gradient = new, new_gradient, gradient
        values.append(value)
        if n_iter % _STEPS_PER_CHECK == 1:
            K = _on_edges(gradient, problem.penalty.support(gradient, Y))
            if (gap := problem.gap(K, value)) <= tol:
                return Precisions(K, Y, gap, n_iter)
    edges = 1.0 * problem.penalty.support(gradient, Y)
    K = _on_edges(gradient, edges)
    # Far from the optimum, the zeros can cost K its definiteness. Weaker edges restore it.
    while (gap := problem.gap(K, values[-1])) == np.inf and edges.any():
        edges = edges / 2
        K = _on_edges(gradient, edges)
    return Precisions(K, Y, gap, n_iter)


def _spectral_step(move: Array, change: Array, step: float, long: bool) -> float:
    """Return one of Barzilai and Borwein's two steps, measured on the entries that moved."""
    curvature = float(np.vdot(move, change))
    if curvature <= 0:
        return step
    if long:
        return float(np.vdot(move, move)) / curvature
    change *= move != 0
    return curvature / float(np.vdot(change, change))


def _on_edges(inverses: Array, edges: NDArray[Any]) -> Array:
    K = np.where(edges, inverses * edges, 0.0)
    diagonals(K)[:] = diagonals(inverses)
    return K
