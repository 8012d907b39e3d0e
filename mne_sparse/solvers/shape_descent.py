"""The time-frequency problem on a few sources: min |M - G Z Phi'|^2 / 2 + phi(Z).

Write Z_j = s_j D_j, a strength times a shape of unit norm. Each step does two things.

Shapes take a proximal gradient step, of length s_j / L_j with L_j = sum_i s_i |G_j'G_i|.
That length is safe by Gershgorin's theorem, and turns a weak source as fast as a strong one:

    D_j <- soft(D_j + G_j'R Phi / L_j, a_j / L_j), normalised.

Strengths are then solved for exactly. phi is linear in them, so this is non-negative least
squares, and it stands in for the second step of the proximal operator.

Neighbouring sources are nearly collinear, which makes proximal gradient crawl, but only along
the strengths. What is left has a condition number of about L_j / b_j, which is near
lam_max / lam, and momentum takes its square root.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array
from .duality import objective_and_gap
from .gabor import Gabor
from .least_squares import nonnegative_quadratic
from .sparse_group import L21L1, moduli, ratio, resized, source_norms
from .threads import one_blas_thread

_MAX_STEPS = 3000
_STEPS_PER_CHECK = 4
# L_j is at least this share of a source's penalty, so that it is never zero.
_MIN_CURVATURE = 1e-3


class _Shapes(NamedTuple):
    coefficients: Array  # (atoms, parts, sources)
    courses: Array  # (times, orientations, sources)
    costs: Array  # the penalty of each at unit strength


class ShapeDescent:
    """The solver on a gain of shape (orientations, sources, sensors)."""

    def __init__(self, G: Array, M: Array, frame: Gabor) -> None:
        self.frame, self.M = frame, M
        self.shape = n_orient, n_sources = G.shape[:2]
        self.G = G.reshape(-1, len(M))
        self.A, self.B = self.G @ self.G.T, M.T @ self.G.T
        blocks = self.A.reshape(n_orient, n_sources, n_orient, n_sources)
        self.coupling = np.sqrt(np.einsum("ojpi,ojpi->ji", blocks, blocks))

    @one_blas_thread()
    def solve(self, penalty: L21L1, Z: Array, tol: float) -> Array:
        """Descend from Z until the relative gap is ``tol``, or rounding or patience ends it."""
        s = source_norms(moduli(Z))
        D = ratio(Z, s)
        shapes = previous = _Shapes(D, self.frame.synthesise(D), penalty.values(D))
        scale = penalty.l21 + penalty.l1.max(axis=0)
        age, last = 0, np.inf
        for step in range(1, _MAX_STEPS + 1):
            L = self.coupling @ s + _MIN_CURVATURE * scale
            root = np.sqrt(penalty.l21 / (L + penalty.l21))
            momentum = np.minimum(age / (age + 3), (1 - root) / (1 + root))
            ahead = _Shapes(
                *(a + momentum * (a - b) for a, b in zip(shapes, previous, strict=True))
            )
            X = ahead.courses * (self._strengths(ahead, s)[0] if age else s)
            previous = shapes
            shapes = self._shrink(
                ahead.coefficients + self.frame.analyse(self._correlations(X) / L), penalty, L
            )
            s, value = self._strengths(shapes, s)
            age, last = (0 if value > last else age + 1), value
            if step % _STEPS_PER_CHECK == 0:
                X = shapes.courses * s
                terms = self.residual(X), float(s @ shapes.costs), self.excess(X, penalty)
                if objective_and_gap(self.M, *terms)[1] <= tol:
                    break
        return shapes.coefficients * s

    def residual(self, X: Array) -> Array:
        """Return M - GX for time courses of shape (times, orientations, sources)."""
        return self.M - (X.reshape(len(X), -1) @ self.G).T

    def excess(self, X: Array, penalty: L21L1) -> float:
        """Return the dual norm of G'R Phi on these sources."""
        return float(penalty.dual_norms(self.frame.analyse(self._correlations(X))).max())

    def _correlations(self, X: Array) -> Array:
        return (self.B - X.reshape(len(X), -1) @ self.A).reshape(X.shape)

    def _shrink(self, Y: Array, penalty: L21L1, L: Array) -> _Shapes:
        sizes = moduli(Y)
        kept = penalty.shrink_atoms(sizes, 1 / L)
        kept = ratio(kept, source_norms(kept))
        D = resized(Y, sizes, kept)
        return _Shapes(D, self.frame.synthesise(D), penalty.of_moduli(kept))

    def _strengths(self, shapes: _Shapes, start: Array) -> tuple[Array, float]:
        """Return the best strengths, and the objective less |M|^2 / 2."""
        X = shapes.courses.reshape(len(self.B), -1)
        H = (self.A * (X.T @ X)).reshape(*self.shape, *self.shape).sum(axis=(0, 2))
        pull = np.einsum("ti,ti->i", X, self.B).reshape(self.shape).sum(axis=0) - shapes.costs
        s, alive = np.zeros_like(start), np.flatnonzero((H.diagonal() > 0) & (shapes.costs > 0))
        if len(alive):
            H_alive, start = H[np.ix_(alive, alive)], start[alive]
            s[alive] = nonnegative_quadratic(H_alive, H_alive @ start - pull[alive], start)
        return s, float(s @ (H @ s / 2 - pull))
