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

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .least_squares import nonnegative_quadratic, sum_blocks
from .penalties import Array, block_norms

_MAX_STEPS = 100
_MAX_HALVINGS = 30
_FAR_FROM_ENTRY = 0.5
_ARMIJO = 1e-4
_ROUNDING = 1e-13


class _Point(NamedTuple):
    """F at some g, and the way to V and K, which a rejected step does not need."""

    F: float
    derive: Callable[[], tuple[Array, Array]]


def solve_small(G: Array, M: Array, weights: Array, start: Array, tol: float) -> Array:
    """Return the X that minimises ``|M - GX|^2 / 2 + sum_j weights_j |X_j|``.

    ``start`` is a guess at each ``|X_j|``. The relative duality gap is at most ``tol``
    unless rounding prevents it, so callers compute the gap themselves.
    """
    n_orient = G.shape[1] // len(weights)
    row_weights = np.repeat(weights, n_orient)
    G = G / row_weights
    evaluate = _in_source_space(G, M) if G.shape[1] < 2 * len(G) else _in_sensor_space(G, M)

    g = start * weights
    point = evaluate(g, n_orient)
    for n_steps in range(_MAX_STEPS + 1):
        V, K = point.derive()
        v = block_norms(V, n_orient)[:, 0]
        if np.where(g > 0, abs(v - 1), v - 1).max() <= tol / 4 or n_steps == _MAX_STEPS:
            break
        gradient = (1 - v**2) / 2
        # F is like 1 / g, so plain steps fall short where v > 1. This scaling makes
        # the step exact for a lone source, and fades out at the optimum.
        boost = np.sqrt(np.minimum((1 + v) / np.maximum(2 * v**2, 1), 1))
        H = sum_blocks(K * (V @ V.T), n_orient) * boost * boost[:, None]
        # A silent source has no curvature, and is in no danger of entering.
        free = np.flatnonzero((g > 0) | (v > _FAR_FROM_ENTRY))
        step = np.zeros_like(g)
        step[free] = nonnegative_quadratic(H[np.ix_(free, free)], gradient[free], g[free]) - g[free]
        for _ in range(_MAX_HALVINGS):
            trial = evaluate(g + step, n_orient)
            if trial.F <= point.F * (1 + _ROUNDING) + _ARMIJO * (gradient @ step):
                break
            step /= 2
        else:
            break
        g, point = g + step, trial
    return V * (np.repeat(g, n_orient) / row_weights)[:, None]


def _in_source_space(G: Array, M: Array) -> Callable[[Array, int], _Point]:
    """Invert C through Woodbury's identity, at the size of the active set."""
    A, B, energy = G.T @ G, G.T @ M, np.vdot(M, M)

    def evaluate(g: Array, n_orient: int) -> _Point:
        variances = np.repeat(g, n_orient)
        rows = np.flatnonzero(variances)
        A_active = A[rows]
        whiten = _inverse_root(A_active[:, rows] + np.diag(1 / variances[rows]))
        B_white = whiten @ B[rows]

        def derive() -> tuple[Array, Array]:
            A_white = whiten @ A_active
            return B - A_white.T @ B_white, A - A_white.T @ A_white

        return _Point((energy - np.vdot(B_white, B_white) + g.sum()) / 2, derive)

    return evaluate


def _in_sensor_space(G: Array, M: Array) -> Callable[[Array, int], _Point]:
    def evaluate(g: Array, n_orient: int) -> _Point:
        variances = np.repeat(g, n_orient)
        rows = np.flatnonzero(variances)
        root = G[:, rows] * np.sqrt(variances[rows])
        whiten = _inverse_root(np.eye(len(G)) + root @ root.T)
        M_white = whiten @ M

        def derive() -> tuple[Array, Array]:
            G_white = whiten @ G
            return G_white.T @ M_white, G_white.T @ G_white

        return _Point((np.vdot(M_white, M_white) + g.sum()) / 2, derive)

    return evaluate


def _inverse_root(A: Array) -> Array:
    """Return W with W'W = A^-1. Products with it are faster than triangular solves."""
    if not len(A):
        return A
    return linalg.lapack.dtrtri(np.linalg.cholesky(A), lower=True)[0]
