"""Newton's method for a small l21 problem, on one variable for each source.

Since |x| = min_{g >= 0} (|x|^2 / g + g) / 2, the problem

    min_X |M - GX|^2 / 2 + sum_j |X_j|

equals, with C = I + sum_j g_j G_j G_j', the smooth convex problem

    min_{g >= 0} F = (tr M'C^-1 M + sum_j g_j) / 2.

With V_j = G_j'C^-1 M and K = G'C^-1 G,

    X_j = g_j V_j,    dF/dg_j = (1 - |V_j|^2) / 2,    H_ij = sum(K_ij * V_i V_j').

At the optimum |V_j| <= 1, and g_j = |X_j| is zero unless |V_j| = 1. Newton's method is
blind to the near collinearity of neighbouring sources, which makes first-order methods
crawl. Other penalty weights are folded into the columns of G.
"""

import numpy as np

from .arrays import Array
from .least_squares import nonnegative_quadratic, sum_blocks
from .marginal import backtrack, evaluator
from .penalties import block_norms, block_rows
from .threads import one_blas_thread

_MAX_STEPS = 100


@one_blas_thread()
def solve_small(G: Array, M: Array, weights: Array, start: Array, tol: float) -> Array:
    """Return the X that minimises ``|M - GX|^2 / 2 + sum_j weights_j |X_j|``.

    ``start`` is a guess at each ``|X_j|``. The relative duality gap is at most ``tol``
    unless rounding prevents it, so callers compute the gap themselves.
    """
    n_orient = G.shape[1] // len(weights)
    row_weights = np.repeat(weights, n_orient)
    evaluate = evaluator(G / row_weights, M, len(weights))
    g = start * weights
    point = evaluate(g)
    for _ in range(_MAX_STEPS):
        v = block_norms(point.V, n_orient)[:, 0]
        if np.where(g > 0, abs(v - 1), v - 1).max() <= tol / 4:
            break
        free = np.flatnonzero((g > 0) | (v > 1))
        rows, v = block_rows(free, n_orient), v[free]
        V, gradient = point.V[rows], (1 - v**2) / 2
        # F is like 1 / g, so plain steps fall short where v > 1. This scaling makes
        # the step exact for a lone source, and fades out at the optimum.
        boost = np.sqrt(np.minimum((1 + v) / np.maximum(2 * v**2, 1), 1))
        H = sum_blocks(point.K(rows) * (V @ V.T), n_orient) * boost * boost[:, None]
        step = np.zeros_like(g)
        step[free] = nonnegative_quadratic(H, gradient, g[free]) - g[free]
        slope = float(gradient @ step[free])
        moved = backtrack(evaluate, lambda p, g: (p.misfit + g.sum()) / 2, point, g, step, slope)
        if moved is None:
            break
        g, point = moved
    return point.V * (np.repeat(g, n_orient) / row_weights)[:, None]
