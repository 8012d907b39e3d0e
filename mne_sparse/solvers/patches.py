"""Extended sources: min |M - GX|^2 / 2 + lam phi(X), phi being total variation plus l21.

The alternating direction method of multipliers runs on a growing set of sources. Its
least-squares step is exact, at the size of the sensors, and its proximal step is a few sweeps
over the edges. The same flows, continued over the whole graph, bound the dual norm of G'R for
the duality gap, and what they cannot drain marks the sources to add.

A source's ``lift`` L_j, with L_j L_j' = I, gives its coefficients L_j x_j from the
components x_j that are compared with its neighbours'.
"""

from time import perf_counter

import numpy as np

from .arrays import Array, Indices
from .checks import warn_not_converged
from .detection import regress_out
from .duality import objective_and_gap
from .graph_norm import Flows, GraphNorm
from .screening import Gain, highest
from .solution import Solution
from .stopping import stop_if_abandoned
from .threads import one_blas_thread
from .time_axes import principal_time_axes

_EPS = float(np.finfo(float).eps)
_MIN_NEWCOMERS = 150
_MAX_STEPS, _STEPS_PER_CHECK = 1000, 20
_SWEEPS_PER_STEP, _SWEEPS_PER_CHECK, _SWEEPS_PER_ROUND = 5, 20, 100
_MAX_SWEEPS_PER_STEP = 80
# Above the penalty's own curvature, so that the flows keep up with the steps.
_STIFFNESS = 2.0
# A round aims to divide the gap by this: more would be wasted while sources wait outside.
_GAIN_PER_ROUND = 30
# Above this gap, the flows only point to the next sources, and a share of the sweeps will do.
_FAR_GAP, _SWEEPS_WHEN_FAR = 0.3, 25
# The dual norm's bounds close only as 1 / sweeps, but their middle settles early.
_BOUND_TOL, _SCORE_TOL = 1e-2, 5e-2
# Down to this gap, the steps may read the gain in single precision. The checks never do.
_SINGLE_GAP = 1e-5
# The share of the gap that the iterations may use, and the relative sizes to try pruning at.
_BEFORE_PRUNING, _CUTS = 0.9, np.geomspace(1e-2, 1e-12, 11)


class PatchSolver:
    """The solver on the first ``n_axes`` principal time axes of one set of data."""

    def __init__(self, gain: Gain, M: Array, norm: GraphNorm, lift: Array, n_axes: int) -> None:
        self.gain, self.norm, self.lift = gain, norm, lift
        self.M, self._time_axes = (part[:, :n_axes].copy() for part in principal_time_axes(M))
        self.lam_max = norm.dual_bounds(self._correlations(self.M), _BOUND_TOL)[1]

    def largest(self, R: Array) -> float:
        """Return the dual norm of G'R, to within 2.5%."""
        return float(np.mean(self.norm.dual_bounds(self._correlations(R), _SCORE_TOL)))

    def score(self, R: Array, source: int) -> float:
        """Return the score of the best patch in the part of R that one source can produce."""
        return self.largest(R - regress_out(self.gain, np.array([source]), R))

    def solve(self, lam: float, *, tol: float, maxit: int) -> Solution:
        """Solve the convex problem, in at most ``maxit`` rounds."""
        M, norm, start = self.M, self.norm, perf_counter()
        X = np.zeros((len(self.lift), self.lift.shape[2] * M.shape[1]))
        flows, sources, R, history = Flows.none(norm, X.shape), np.empty(0, np.intp), M, []
        level, gap = lam * (1 + tol / 2), 0.0
        for round_ in range(maxit + 1):
            n_sweeps = _SWEEPS_WHEN_FAR if gap > _FAR_GAP else _SWEEPS_PER_ROUND
            left = flows.prox(self._correlations(R), level, n_sweeps)
            bound = min(flows.bound(left, level), np.inf if X.any() else self.lam_max)
            objective, gap = objective_and_gap(M, R, lam * norm.value(X), bound / lam)
            history.append((perf_counter() - start, gap))
            if gap <= _BEFORE_PRUNING * tol or round_ == maxit:
                break
            pressure = np.linalg.norm(left, axis=1)
            pressure[sources] = 0.0
            new = highest(pressure, max(_MIN_NEWCOMERS, len(sources) // 2))
            sources = np.union1d(sources, new[pressure[new] > 0])
            small, edges = norm.restricted(sources)
            part = Flows(small, flows.U[edges], flows.V[sources])
            aim = max(tol / 2, gap / _GAIN_PER_ROUND)
            X[sources], R = _split(self._gain(sources), M, lam, part, X[sources], aim)
            flows.U[edges], flows.V[sources] = part.U, part.V
        X, objective, gap = self._pruned(X, lam, objective, gap, max(gap, tol))
        if gap > tol:
            warn_not_converged(gap, tol, maxit)
        active = np.flatnonzero(X.any(axis=1))
        components = X[active].reshape(len(active), self.lift.shape[2], M.shape[1])
        X = (self.lift[active] @ components).reshape(-1, M.shape[1]) @ self._time_axes.T
        return Solution(active, X, self.gain.n_orient, objective, gap, gap <= tol, history)

    def _pruned(
        self, X: Array, lam: float, objective: float, gap: float, tol: float
    ) -> tuple[Array, float, float]:
        """Drop as many of the weakest sources as a gap of ``tol`` allows.

        The method leaves traces on inactive sources, which debiasing would blow up.
        """
        sizes, dual = np.linalg.norm(X, axis=1), objective * (1 - gap)
        for cut in _CUTS * sizes.max() if sizes.any() else ():
            kept = np.flatnonzero(sizes > cut)
            pruned = X * (sizes > cut)[:, None]
            R = self.M - self._gain(kept).T @ X[kept].reshape(-1, self.M.shape[1])
            value = float(np.vdot(R, R) / 2 + lam * self.norm.value(pruned))
            if value - dual <= tol * value:
                return pruned, value, max(1 - dual / value, _EPS)
        return X, objective, gap

    def _correlations(self, R: Array) -> Array:
        """Return G'R as (sources, components * times)."""
        blocks = (self.gain.matrix.T @ R).reshape(self.gain.n_sources, self.gain.n_orient, -1)
        return (self.lift.transpose(0, 2, 1) @ blocks).reshape(len(blocks), -1)

    def _gain(self, sources: Indices) -> Array:
        """Return the transposed gain of these sources' components."""
        blocks = self.gain.by_orientation(sources).transpose(1, 0, 2)
        return (self.lift[sources].transpose(0, 2, 1) @ blocks).reshape(-1, len(self.M))


@one_blas_thread()
def _split(
    G_t: Array, M: Array, lam: float, flows: Flows, X: Array, tol: float
) -> tuple[Array, Array]:
    """Return X and its residual, from a start at X and at flows that carry about G'R."""
    powers, axes = np.linalg.eigh(G_t.T @ G_t)
    shape, columns, level = X.shape, (-1, M.shape[1]), lam * (1 + tol / 2)
    A = (G_t @ (M - G_t.T @ X.reshape(columns))).reshape(shape)
    subgradient = A - flows.prox(A, lam, 1)
    sigma, n_sweeps, gap = powers[-1] or 1.0, _SWEEPS_PER_STEP, np.inf
    quick = G_t.astype(np.float32) if tol > _SINGLE_GAP else G_t
    for _ in range(_MAX_STEPS // _STEPS_PER_CHECK):
        stop_if_abandoned()
        if X.any():
            sigma = _STIFFNESS * lam * flows.norm.value(X) / np.vdot(X, X)
        for _ in range(_STEPS_PER_CHECK):
            misfit = M - quick.T @ (X - subgradient / sigma).reshape(columns).astype(quick.dtype)
            R = axes @ (axes.T @ misfit * (sigma / (powers + sigma))[:, None])
            A = sigma * X + (quick @ R.astype(quick.dtype)).reshape(shape)
            left = flows.prox(A, lam, n_sweeps)
            X, subgradient = left / sigma, A - left
        R = M - G_t.T @ X.reshape(columns)
        trial = Flows(flows.norm, flows.U.copy(), flows.V.copy())
        bound = trial.bound(trial.prox((G_t @ R).reshape(shape), level, _SWEEPS_PER_CHECK), level)
        previous, gap = gap, objective_and_gap(M, R, lam * flows.norm.value(X), bound / lam)[1]
        if gap <= tol:
            break
        if gap > previous:
            # With exact proximal steps the method converges, so a setback calls for better ones.
            n_sweeps = min(2 * n_sweeps, _MAX_SWEEPS_PER_STEP)
    return X, R
