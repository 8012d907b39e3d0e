"""The working-set solver for min |M - GX|^2 / 2 + lam phi(X), phi being l21 or l1.

A source is zero at the optimum if |G_j'R| < lam, R being the residual. Each round scores
all sources, adds the highest to the active ones, and solves that small problem by
Newton's method. The l1 problem is one l21 problem for each time sample; they share the
product G'R.
"""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from .arrays import Array, Indices
from .checks import check_problem, warn_not_converged
from .duality import objective_and_gap
from .newton import solve_small
from .penalties import GroupNorm, block_norms, block_rows
from .reweighting import reweight_support
from .screening import Gain, highest
from .solution import Solution
from .stopping import stop_if_abandoned
from .time_axes import principal_time_axes

_MIN_NEWCOMERS = 10


def working_set(
    G: Array, M: Array, lam: float, penalty: GroupNorm, *, tol: float = 1e-8, maxit: int = 100
) -> Solution:
    """Solve by Newton's method on a growing set of sources.

    Parameters
    ----------
    G : ndarray, shape (n_sensors, n_rows)
        The gain.
    M : ndarray, shape (n_sensors, n_times)
        The data.
    lam : float
        The weight of the penalty in ``|M - GX|^2 / 2 + lam * penalty(X)``.
    penalty : L1 | L21
        The norm.
    tol : float
        The relative duality gap at which to stop.
    maxit : int
        The largest number of rounds. Reaching it gives a warning.

    Returns
    -------
    solution : Solution
        The solution and its gap.
    """
    check_problem(G, M, lam, penalty, maxit)
    solver = WorkingSet(Gain(G, penalty.n_orient), np.asarray(M, float), penalty)
    return solver.solve(lam, tol=tol, maxit=maxit)


@dataclass(frozen=True)
class _Part:
    """The iterate of one l21 problem: all the samples, or one of them."""

    times: slice
    active: Indices
    X: Array


class WorkingSet:
    """The solver on one set of data. Each solve starts from the one before."""

    def __init__(self, gain: Gain, M: Array, penalty: GroupNorm) -> None:
        self._start = perf_counter()
        self.gain, self.penalty = gain, penalty
        self._time_axes: Array | None
        self.M, self._time_axes = (M, None) if penalty.per_sample else principal_time_axes(M)
        spans = (
            [slice(t, t + 1) for t in range(M.shape[1])] if penalty.per_sample else [slice(None)]
        )
        self._parts = [_Part(span, np.empty(0, np.intp), self.M[:0, span]) for span in spans]
        self._R = self.M.copy()
        self._scores = gain.top_scores(self.M, penalty)
        self.lam_max = float(self._scores.max())

    def largest(self, R: Array) -> float:
        """Return the highest score in R."""
        return float(self.gain.top_scores(R, self.penalty).max())

    def score(self, R: Array, source: int) -> float:
        """Return one source's score in R."""
        return self.penalty.dual_norm(self.gain.columns(np.array([source])).T @ R)

    def solve(self, lam: float, *, tol: float, maxit: int) -> Solution:
        """Solve the convex problem, in at most ``maxit`` rounds."""
        history, best = [], (np.inf, np.inf)
        pending = np.arange(len(self._parts))
        for _ in range(maxit):
            stop_if_abandoned()
            rough = np.zeros(len(self._parts), bool)
            rough[pending] = [self._advance(index, lam, tol) for index in pending.tolist()]
            times = pending if self.penalty.per_sample else slice(None)
            self._scores[:, pending] = self.gain.scores(self._R[:, times], self.penalty, lam)
            excess = self._scores.max(axis=0) / lam
            size = sum(self.penalty.value(part.X) for part in self._parts)
            objective, gap = objective_and_gap(self.M, self._R, lam * size, excess)
            history.append((perf_counter() - self._start, gap))
            pending = np.flatnonzero(rough | (excess > 1 + tol / 4))
            stalled = objective >= best[0] and gap >= best[1]
            best = min(best[0], objective), min(best[1], gap)
            if gap <= tol or stalled or not len(pending):
                break
        if gap > tol:
            warn_not_converged(gap, tol, maxit)
        active, X = self._gather(self._parts)
        return Solution(active, X, self.gain.n_orient, objective, gap, gap <= tol, history)

    def solve_reweighted(
        self, lam: float, n_reweightings: int | None, *, tol: float, maxit: int
    ) -> Solution:
        """Solve the convex problem, then reweight on its support (None: until settled)."""
        convex = self.solve(lam, tol=tol, maxit=maxit)
        if n_reweightings == 0 or not len(convex.active):
            return convex
        parts, R, excess, penalty_term, settled = [], np.empty_like(self.M), [], 0.0, True
        for part in self._parts:
            M = self.M[:, part.times]
            last = reweight_support(self.gain, part.active, M, part.X, lam, n_reweightings, tol)
            parts.append(self._prune(part.times, part.active, last.X))
            R[:, part.times] = last.R
            excess.append(last.excess)
            penalty_term += last.penalty_term
            settled &= last.settled
        objective, gap = objective_and_gap(self.M, R, penalty_term, np.array(excess))
        if gap > tol:
            warn_not_converged(gap, tol, maxit)
        converged = convex.converged and settled and gap <= tol
        active, X = self._gather(parts)
        return Solution(active, X, self.gain.n_orient, objective, gap, converged, convex.history)

    def _advance(self, index: int, lam: float, tol: float) -> bool:
        """Solve one part on its active sources and the best others; tell if only roughly."""
        part, scores = self._parts[index], self._scores[:, index].copy()
        scores[part.active] = 0.0
        # While many sources wait outside, precision on this set would be wasted.
        rough = bool(np.count_nonzero(scores > lam) > _MIN_NEWCOMERS)
        tol = max(tol, scores.max() / lam - 1) if rough else tol
        scores[part.active] = np.inf
        sources = highest(scores, len(part.active) + max(_MIN_NEWCOMERS, 2 * len(part.active)))
        start = np.zeros(len(sources))
        start[np.searchsorted(sources, part.active)] = block_norms(part.X, self.gain.n_orient)[:, 0]
        G, M = self.gain.columns(sources), self.M[:, part.times]
        X = solve_small(G, M, np.full(len(sources), lam), start, tol)
        self._parts[index] = self._prune(part.times, sources, X)
        self._R[:, part.times] = M - G @ X
        return rough

    def _prune(self, times: slice, sources: Indices, X: Array) -> _Part:
        kept = np.flatnonzero(block_norms(X, self.gain.n_orient))
        return _Part(times, sources[kept], X[block_rows(kept, self.gain.n_orient)])

    def _gather(self, parts: list[_Part]) -> tuple[Indices, Array]:
        """Join the parts on their common support, in the original time samples."""
        n_orient = self.gain.n_orient
        active = np.unique(np.concatenate([part.active for part in parts]))
        X = np.zeros((n_orient * len(active), self.M.shape[1]))
        for part in parts:
            X[block_rows(np.searchsorted(active, part.active), n_orient), part.times] = part.X
        return active, X if self._time_axes is None else X @ self._time_axes.T
