"""The data's covariance C = I + sum_j g_j G_j G_j', given a variance for each source.

Newton's method on the variances needs the misfit tr M'C^-1 M, V = G'C^-1 M and K = G'C^-1 G.
They are computed among the sensors or among the sources, whichever are fewer.
"""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from scipy import linalg

from .arrays import Array, Indices

_MAX_HALVINGS = 30
_ARMIJO = 1e-4
_ROUNDING = 1e-13

type Point = InSensorSpace | InSourceSpace


def evaluator(G: Array, M: Array, n_sources: int) -> Callable[[Array], Point]:
    """Return the function that gives the terms of C at g."""
    terms: Callable[[Array], Point]
    if G.shape[1] < 2 * len(G):
        terms = partial(InSourceSpace, G.T @ G, G.T @ M, float(np.vdot(M, M)))
    else:
        terms = partial(InSensorSpace, G, M)
    return lambda g: terms(np.repeat(g, G.shape[1] // n_sources))


def backtrack(
    evaluate: Callable[[Array], Point],
    value: Callable[[Point, Array], float],
    point: Point,
    g: Array,
    step: Array,
    slope: float,
) -> tuple[Array, Point] | None:
    """Halve a step from g until the value falls enough; None if it never does."""
    start = value(point, g) + _ROUNDING * point.energy
    for length in 0.5 ** np.arange(_MAX_HALVINGS):
        moved = g + length * step
        trial = evaluate(moved)
        if value(trial, moved) <= start + _ARMIJO * length * slope:
            return moved, trial
    return None


class InSensorSpace:
    """The terms of C, from its Cholesky factor."""

    def __init__(self, G: Array, M: Array, variances: Array) -> None:
        active = np.flatnonzero(variances)
        root = G[:, active] * np.sqrt(variances[active])
        self.G, self.whiten = G, _inverse_root(np.eye(len(G)) + root @ root.T)
        self.M_white = self.whiten @ M
        self.energy, self.misfit = float(np.vdot(M, M)), float(np.vdot(self.M_white, self.M_white))

    @property
    def logdet(self) -> float:
        """The logarithm of C's determinant."""
        return float(-2 * np.log(self.whiten.diagonal()).sum())

    @cached_property
    def V(self) -> Array:
        """G'C^-1 M."""
        return self.G.T @ (self.whiten.T @ self.M_white)

    def K(self, rows: Indices) -> Array:
        """Return G'C^-1 G for these columns of G."""
        G_white = self.whiten @ self.G[:, rows]
        return G_white.T @ G_white


class InSourceSpace:
    """The same from A = G'G and B = G'M, by Woodbury's identity at the active set's size."""

    def __init__(self, A: Array, B: Array, energy: float, variances: Array) -> None:
        self.A, self.B, self.active = A, B, np.flatnonzero(variances)
        self.A_active, self.variances = A[self.active], variances[self.active]
        self.whiten = _inverse_root(self.A_active[:, self.active] + np.diag(1 / self.variances))
        self.B_white = self.whiten @ B[self.active]
        self.energy, self.misfit = energy, float(energy - np.vdot(self.B_white, self.B_white))

    @property
    def logdet(self) -> float:
        """The logarithm of C's determinant."""
        return float(np.log(self.variances / self.whiten.diagonal() ** 2).sum())

    @cached_property
    def V(self) -> Array:
        """G'C^-1 M."""
        X = self.whiten.T @ self.B_white
        V = self.B - self.A_active.T @ X
        # For a strong source that difference cancels, but X / g does not.
        V[self.active] = X / self.variances[:, None]
        return V

    def K(self, rows: Indices) -> Array:
        """Return G'C^-1 G for these columns of G."""
        A_white = self.whiten @ self.A_active[:, rows]
        return self.A[rows][:, rows] - A_white.T @ A_white


def _inverse_root(A: Array) -> Array:
    """Return W with W'W = A^-1. Products with it are faster than triangular solves."""
    if not len(A):
        return A
    return linalg.lapack.dtrtri(np.linalg.cholesky(A), lower=True)[0]
