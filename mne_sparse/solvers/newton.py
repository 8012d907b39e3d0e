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

from functools import cached_property, partial

import numpy as np
from scipy import linalg

from .least_squares import nonnegative_quadratic, sum_blocks
from .penalties import Array, Indices, block_norms, block_rows
from .threads import one_blas_thread

_MAX_STEPS = 100
_MAX_HALVINGS = 30
_ARMIJO = 1e-4
_ROUNDING = 1e-13


@one_blas_thread()
def solve_small(G: Array, M: Array, weights: Array, start: Array, tol: float) -> Array:
    """Return the X that minimises ``|M - GX|^2 / 2 + sum_j weights_j |X_j|``.

    ``start`` is a guess at each ``|X_j|``. The relative duality gap is at most ``tol``
    unless rounding prevents it, so callers compute the gap themselves.
    """
    n_orient = G.shape[1] // len(weights)
    row_weights = np.repeat(weights, n_orient)
    G, energy = G / row_weights, float(np.vdot(M, M))
    evaluate: partial[_InSourceSpace] | partial[_InSensorSpace]
    if G.shape[1] < 2 * len(G):
        evaluate = partial(_InSourceSpace, G.T @ G, G.T @ M, energy)
    else:
        evaluate = partial(_InSensorSpace, G, M)

    g = start * weights
    point = evaluate(np.repeat(g, n_orient))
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
        for _ in range(_MAX_HALVINGS):
            trial = evaluate(np.repeat(g + step, n_orient))
            change = (trial.misfit - point.misfit + step.sum()) / 2
            if change <= _ARMIJO * (gradient @ step[free]) + _ROUNDING * energy:
                break
            step /= 2
        else:
            break
        g, point = g + step, trial
    return point.V * (np.repeat(g, n_orient) / row_weights)[:, None]


class _InSensorSpace:
    """The misfit tr M'C^-1 M, V and K, given a variance for each column of G."""

    def __init__(self, G: Array, M: Array, variances: Array) -> None:
        active = np.flatnonzero(variances)
        root = G[:, active] * np.sqrt(variances[active])
        self.G, self.whiten = G, _inverse_root(np.eye(len(G)) + root @ root.T)
        self.M_white = self.whiten @ M
        self.misfit = np.vdot(self.M_white, self.M_white)

    @cached_property
    def V(self) -> Array:
        return self.G.T @ (self.whiten.T @ self.M_white)

    def K(self, rows: Indices) -> Array:
        G_white = self.whiten @ self.G[:, rows]
        return G_white.T @ G_white


class _InSourceSpace:
    """The same from A = G'G and B = G'M, by Woodbury's identity at the active set's size."""

    def __init__(self, A: Array, B: Array, energy: float, variances: Array) -> None:
        self.A, self.B, self.active = A, B, np.flatnonzero(variances)
        self.A_active, self.variances = A[self.active], variances[self.active]
        self.whiten = _inverse_root(self.A_active[:, self.active] + np.diag(1 / self.variances))
        self.B_white = self.whiten @ B[self.active]
        self.misfit = energy - np.vdot(self.B_white, self.B_white)

    @cached_property
    def V(self) -> Array:
        X = self.whiten.T @ self.B_white
        V = self.B - self.A_active.T @ X
        # For a strong source that difference cancels, but X / g does not.
        V[self.active] = X / self.variances[:, None]
        return V

    def K(self, rows: Indices) -> Array:
        A_white = self.whiten @ self.A_active[:, rows]
        return self.A[rows][:, rows] - A_white.T @ A_white


def _inverse_root(A: Array) -> Array:
    """Return W with W'W = A^-1. Products with it are faster than triangular solves."""
    if not len(A):
        return A
    return linalg.lapack.dtrtri(np.linalg.cholesky(A), lower=True)[0]
