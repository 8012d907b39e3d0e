"""TF-MxNE: min |M - G Z Phi'|^2 / 2 + lam (rho |Z|_1 + (1 - rho) |Z|_21).

Phi is a tight Gabor frame. As for the l21 norm, each round adds the sources of the highest
scores, the dual norms of G_j'R Phi, and solves on those. A score needs a transform, so a round
scores only the likely sources, and all of them only once those are in order.
"""

from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from .arrays import Array, Indices
from .checks import warn_not_converged
from .duality import objective_and_gap
from .gabor import Gabor
from .gabor_scores import GaborScores
from .penalties import L21
from .reweighting import ReweightingSteps, concave_weights
from .screening import Gain, highest
from .shape_descent import ShapeDescent
from .solution import Solution
from .sparse_group import L21L1, moduli, ratio, source_norms
from .stopping import stop_if_abandoned
from .time_axes import principal_time_axes

_MIN_NEWCOMERS, _MIN_LIKELY = 12, 128
# The time axes that rank the sources.
_RANKING_AXES = 32
# While many sources wait outside, a smaller gap than this on the others would be wasted.
_ROUGH_TOL = 1e-2
# Single precision cannot tell whether a score under this multiple of lam is above it.
_NEARLY = 1 + 1e-5
# The gap of the convex problems on the way to the last one of a reweighting.
_PASSING_TOL = 1e-4


@dataclass(frozen=True)
class TimeFrequencySolution(Solution):
    """A solution with its coefficients, of shape (atoms, parts, active sources)."""

    Z: Array = field(repr=False)


class TimeFrequencySolver:
    """The solver on one set of data. Each solve starts from the one before."""

    def __init__(self, gain: Gain, M: Array, frame: Gabor, l1_ratio: float) -> None:
        self._start = perf_counter()
        self.gain, self.M, self.frame = gain, M, frame
        self.scores = GaborScores(gain, frame, l1_ratio)
        self.lam_max = self.largest(M)
        self._axes = principal_time_axes(M)[1][:, :_RANKING_AXES]
        self._active = np.empty(0, np.intp)
        self._Z = np.zeros((len(self.frame.l1_weights), 2 * self.gain.n_orient, 0))
        self._R = M
        # Each source's last score over its l2 score. A source never scored gets its turn.
        self._focus = np.full(gain.n_sources, np.inf)

    def largest(self, R: Array) -> float:
        """Return the highest score in R."""
        return self.scores.largest(R)

    def score(self, R: Array, source: int) -> float:
        """Return one source's score in R."""
        return float(self.scores.of(R, np.array([source]))[0])

    def solve_reweighted(
        self, lam: float, n_reweightings: int | None, *, tol: float, maxit: int
    ) -> TimeFrequencySolution:
        """Solve the convex problem, then reweight on its support (None: until settled)."""
        convex = self.solve(lam, tol=tol, maxit=maxit)
        if n_reweightings == 0 or not len(convex.active):
            return convex
        active, Z, plain = convex.active, convex.Z, self.scores.penalty
        # What the convex penalty takes from the best-seen source, and from each of its atoms.
        x0, z0 = lam / self.gain.scale**2, lam * plain.l1 / self.gain.scale**2
        X, steps = self.frame.synthesise(Z), ReweightingSteps(n_reweightings)
        for _ in steps:
            alive = np.flatnonzero(Z.any(axis=(0, 1)))
            active, Z, previous = active[alive], Z.take(alive, axis=2), X[:, :, alive]
            sizes = moduli(Z)
            penalty = L21L1(
                concave_weights(lam * plain.l1, sizes, z0),
                concave_weights(lam * plain.l21, source_norms(sizes), x0),
            )
            small = self._small(active)
            Z = small.solve(penalty, Z, max(tol, _PASSING_TOL))
            X = self.frame.synthesise(Z)
            steps.report(*(np.linalg.norm(part, axis=(0, 1)) for part in (X - previous, X)))
        Z = small.solve(penalty, Z, tol)
        X = self.frame.synthesise(Z)
        objective, gap = objective_and_gap(
            self.M, small.residual(X), penalty.values(Z).sum(), small.excess(X, penalty)
        )
        if gap > tol:
            warn_not_converged(gap, tol, maxit)
        converged = convex.converged and steps.converged and gap <= tol
        return self._solution(active, Z, objective, gap, converged, convex.history)

    def solve(self, lam: float, *, tol: float, maxit: int) -> TimeFrequencySolution:
        """Solve the convex problem, in at most ``maxit`` rounds."""
        history, previous, precise = [], np.inf, True
        for round_ in range(maxit + 1):
            stop_if_abandoned()
            l2 = self.gain.rough_scores(self._R @ self._axes, L21(self.gain.n_orient))[:, 0]
            scores = self._likely_scores(l2)
            in_order = precise and np.delete(scores, self._active).max(initial=0) < lam * _NEARLY
            if in_order or round_ == maxit:
                scores = self.scores.everywhere(self._R, lam)
                self._focus = ratio(scores, l2)
                size = self.scores.penalty.values(self._Z).sum()
                objective, gap = objective_and_gap(self.M, self._R, lam * size, scores.max() / lam)
                history.append((perf_counter() - self._start, gap))
                if gap <= tol or round_ == maxit or objective >= previous:
                    break
                previous = objective
            scores[self._active] = 0.0
            n_waiting = int(np.sum(scores > lam))
            precise = n_waiting <= _MIN_NEWCOMERS
            newcomers = highest(scores, max(_MIN_NEWCOMERS, min(len(self._active), 2 * n_waiting)))
            self._advance(newcomers, lam, tol / 2 if precise else max(tol, _ROUGH_TOL))
        if gap > tol:
            warn_not_converged(gap, tol, maxit)
        return self._solution(self._active, self._Z, objective, gap, gap <= tol, history)

    def _likely_scores(self, l2: Array) -> Array:
        """Score the active sources and those that their l2 scores suggest; give 0 to the rest."""
        known = np.isfinite(self._focus)
        guesses = l2 * np.where(known, self._focus, self._focus[known].max(initial=0.0) or 1.0)
        likely = np.union1d(highest(guesses, max(_MIN_LIKELY, 4 * len(self._active))), self._active)
        scores = np.zeros_like(l2)
        scores[likely] = self.scores.of(self._R, likely, rough=True)
        self._focus[likely] = ratio(scores, l2)[likely]
        return scores

    def _advance(self, newcomers: Indices, lam: float, tol: float) -> None:
        """Solve on the active sources and the newcomers."""
        sources = np.union1d(self._active, newcomers)
        Z = np.zeros((*self._Z.shape[:2], len(sources)))
        Z[:, :, np.searchsorted(sources, self._active)] = self._Z
        plain, small = self.scores.penalty, self._small(sources)
        Z = small.solve(L21L1(lam * plain.l1, lam * plain.l21), Z, tol)
        self._R = small.residual(self.frame.synthesise(Z))
        alive = np.flatnonzero(Z.any(axis=(0, 1)))
        self._active, self._Z = sources[alive], Z.take(alive, axis=2)

    def _small(self, sources: Indices) -> ShapeDescent:
        return ShapeDescent(self.gain.by_orientation(sources), self.M, self.frame)

    def _solution(
        self,
        sources: Indices,
        Z: Array,
        objective: float,
        gap: float,
        converged: bool,
        history: list[tuple[float, float]],
    ) -> TimeFrequencySolution:
        alive = np.flatnonzero(Z.any(axis=(0, 1)))
        Z = Z.take(alive, axis=2)
        X = self.frame.synthesise(Z).T.reshape(-1, self.M.shape[1])
        return TimeFrequencySolution(
            sources[alive], X, self.gain.n_orient, objective, gap, converged, history, Z
        )
