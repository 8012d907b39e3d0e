"""Gamma-MAP: sparse Bayesian learning, or automatic relevance determination.

Source j is Gaussian with the variance g_j, and the noise with the variance lam^2. With M divided
by lam sqrt(T), T being the number of samples, and C = I + sum_j g_j G_j G_j', the most
likely variances solve

    min_{g >= 0} F = tr M'C^-1 M + logdet C.

With V_j = G_j'C^-1 M and K = G'C^-1 G, the posterior mean and the derivatives are

    X_j = g_j V_j,    dF/dg_j = tr K_jj - |V_j|^2,    H_ij = sum(K_ij * (2 V_i V_j' - K_ij)).

F is not convex. Its stationary points are those at which X solves the l21 problem with the
weights w_j = sqrt(tr K_jj), so that problem's duality gap, over all sources, certifies one.
Each round adds the sources of the highest scores |V_j| / w_j, and runs Newton's method.
"""

from time import perf_counter

import numpy as np

from .arrays import Array, Indices
from .checks import warn_not_converged
from .duality import objective_and_gap
from .least_squares import nonnegative_quadratic, sum_blocks
from .marginal import backtrack, evaluator
from .penalties import L21, block_norms, block_rows
from .screening import Gain, highest
from .solution import Solution
from .sparse_group import ratio
from .stopping import stop_if_abandoned
from .threads import one_blas_thread
from .time_axes import principal_time_axes

_EPS = float(np.finfo(np.float32).eps)
_MIN_NEWCOMERS = 40
_MAX_STEPS = 200
# How much of logdet's concavity a step may use: the most that leaves H positive definite.
_CONCAVITIES = (1.0, 0.9, 0.7, 0.4)
# A round needs no more than this precision while the best outsider scores above that.
_ROUGH_TOL, _ROUGH_ABOVE = 5e-3, 1.025


class RelevanceSolver:
    """The solver on one set of data, which stand for ``n_times`` samples."""

    def __init__(self, gain: Gain, M: Array, n_times: int) -> None:
        self.gain, self.n_times = gain, n_times
        self._unit = gain.norms[:, 0] * np.sqrt(n_times)
        self.M, self._time_axes = principal_time_axes(M)
        self.lam_max = self.largest(self.M)

    def largest(self, R: Array) -> float:
        """Return the lowest noise amplitude at which R needs no source."""
        rough = self.gain.rough_scores(R, L21(self.gain.n_orient))[:, 0]
        return max(self.score(R, j) for j in highest(ratio(rough, self._unit), _MIN_NEWCOMERS))

    def score(self, R: Array, source: int) -> float:
        """Return the noise amplitude that one source sees in R."""
        size = np.linalg.norm(self.gain.columns(np.array([source])).T @ R)
        return float(size / self._unit[source]) if size else 0.0

    def solve(self, lam: float, *, tol: float, maxit: int) -> Solution:
        """Descend from no source to a stationary point, in at most ``maxit`` rounds."""
        gain, unit, start = self.gain, lam * np.sqrt(self.n_times), perf_counter()
        M, active, g = self.M / unit, np.empty(0, np.intp), np.empty(0)
        X, history, objective, best = M[:0], [], float(np.vdot(M, M)), (np.inf, np.inf)
        for round_ in range(maxit + 1):
            stop_if_abandoned()
            R, weights, scores = _residual_and_scores(gain, M, active, g)
            size = float(weights @ block_norms(X, gain.n_orient)[:, 0])
            gap = objective_and_gap(M, R, size, scores.max())[1]
            history.append((perf_counter() - start, gap))
            # At no source the gap is of second order in the scores, so they are checked too.
            settled = gap <= tol and scores.max() <= 1 + max(tol, 1e-6)
            if settled or round_ == maxit or (objective >= best[0] and gap >= best[1]):
                break
            best = min(best[0], objective), min(best[1], gap)
            scores[active] = 0.0
            sources = np.union1d(active, highest(scores, max(_MIN_NEWCOMERS, len(active))))
            guess = np.zeros(len(sources))
            guess[np.searchsorted(sources, active)] = g
            precision = max(tol, _ROUGH_TOL) if scores.max() > _ROUGH_ABOVE else tol / 4
            g, X, objective = _newton(gain.columns(sources), M, guess, precision)
            alive = np.flatnonzero(g)
            active, g, X = sources[alive], g[alive], X[block_rows(alive, gain.n_orient)]
        if gap > tol:
            warn_not_converged(gap, tol, maxit)
        X = unit * X @ self._time_axes.T
        return Solution(active, X, gain.n_orient, objective, gap, gap <= tol, history)


def _residual_and_scores(
    gain: Gain, M: Array, active: Indices, g: Array
) -> tuple[Array, Array, Array]:
    """Return C^-1 M, the weights of the active sources, and all scores: exact from 1 up."""
    n_orient, squares = gain.n_orient, gain.norms[:, 0] ** 2
    root = gain.columns(active) * np.sqrt(np.repeat(g, n_orient))
    axes, strengths, _ = np.linalg.svd(root, full_matrices=False)
    shrinkage = 1 / (1 + strengths**2)
    R = M - axes @ ((1 - shrinkage)[:, None] * (axes.T @ M))
    sizes, power = gain.rough_scores(R, L21(n_orient))[:, 0], squares
    if len(active):
        power = squares - gain.rough_scores(axes * np.sqrt(1 - shrinkage), L21(n_orient))[:, 0] ** 2
    rounding = (len(M) + n_orient * max(axes.shape[1], M.shape[1])) * _EPS
    upper = sizes + rounding * gain.norms[:, 0] * np.linalg.norm(R)
    unsure = np.union1d(active, np.flatnonzero(upper**2 > power - 4 * rounding * squares))
    scores = ratio(sizes, np.sqrt(np.maximum(power, rounding * squares)))

    G = gain.columns(unsure).T
    along = G @ axes
    # As a sum of squares, tr K does not cancel where a source is nearly explained.
    whitened = G - (along * (1 - np.sqrt(shrinkage))) @ axes.T
    weights = block_norms(whitened, n_orient)[:, 0]
    scores[unsure] = ratio(block_norms(G @ R, n_orient)[:, 0], weights)
    return R, weights[np.searchsorted(unsure, active)], scores


@one_blas_thread()
def _newton(G: Array, M: Array, g: Array, tol: float) -> tuple[Array, Array, float]:
    """Return g, X and F at a stationary point on these sources."""
    n_orient, evaluate = G.shape[1] // len(g), evaluator(G, M, len(g))
    point = evaluate(g)
    for _ in range(_MAX_STEPS):
        K = point.K(np.arange(G.shape[1]))
        squares = block_norms(point.V, n_orient)[:, 0] ** 2
        traces = K.diagonal().reshape(-1, n_orient).sum(axis=1)
        v = np.sqrt(ratio(squares, np.maximum(traces, 0.0)))
        if np.where(g > 0, abs(v - 1), v - 1).max() <= tol:
            break
        free = np.flatnonzero((g > 0) | (v > 1))
        rows, gradient = block_rows(free, n_orient), (traces - squares)[free]
        K, V = K[np.ix_(rows, rows)], point.V[rows]
        # As for the l21 norm, this scaling lengthens the step of a source far from its variance.
        boost = np.maximum(2 * v[free] ** 2 - 1, 1) ** -0.5
        convex, concave = (
            sum_blocks(K * part, n_orient) * boost * boost[:, None] for part in (2 * V @ V.T, K)
        )
        step = np.zeros_like(g)
        step[free] = _newton_target(convex, concave, gradient, g[free]) - g[free]
        slope = float(gradient @ step[free])
        moved = backtrack(evaluate, lambda p, _: p.misfit + p.logdet, point, g, step, slope)
        if moved is None:
            break
        g, point = moved
    return g, point.V * np.repeat(g, n_orient)[:, None], point.misfit + point.logdet


def _newton_target(convex: Array, concave: Array, gradient: Array, g: Array) -> Array:
    for share in _CONCAVITIES:
        H = convex - share * concave
        if H.diagonal().min() > 0:
            try:
                return nonnegative_quadratic(H, gradient, g)
            except np.linalg.LinAlgError:
                continue
    return nonnegative_quadratic(convex, gradient, g)
