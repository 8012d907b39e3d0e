"""ISTA and FISTA for min |M - GX|^2 / 2 + lam phi(X).

Each step is

    X <- prox_{lam phi / L}(Z + G'(M - GZ) / L)

It lowers the objective if |G(X - Z)|^2 <= L |X - Z|^2. The square of G's largest singular value
always passes, but sparse moves meet far less curvature, so L is lowered while they allow it.

ISTA takes Z = X. FISTA extrapolates Z from the last two iterates, and starts its momentum anew
when a step turns against it. It would otherwise circle the minimum, for many times the steps.
"""

from time import perf_counter

import numpy as np

from .arrays import Array
from .checks import check_problem, warn_not_converged
from .duality import duality_gap
from .penalties import GroupNorm, block_rows
from .solution import Solution

_STEPS_PER_CHECK = 10
_EASING, _LOWEST_SHARE = 0.9, 1e-6


def ista(
    G: Array, M: Array, lam: float, penalty: GroupNorm, *, tol: float = 1e-8, maxit: int = 10_000
) -> Solution:
    """Solve by proximal gradient steps. The arguments are those of :func:`fista`."""
    return _descend(G, M, lam, penalty, tol, maxit, accelerate=False)


def fista(
    G: Array, M: Array, lam: float, penalty: GroupNorm, *, tol: float = 1e-8, maxit: int = 10_000
) -> Solution:
    """Solve by proximal gradient steps with Nesterov's momentum, restarted when it overshoots.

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
        The largest number of steps. Reaching it gives a warning.

    Returns
    -------
    solution : Solution
        The last iterate and its gap.
    """
    return _descend(G, M, lam, penalty, tol, maxit, accelerate=True)


def _descend(
    G: Array, M: Array, lam: float, penalty: GroupNorm, tol: float, maxit: int, accelerate: bool
) -> Solution:
    check_problem(G, M, lam, penalty, maxit)
    G, M, lam, start = np.asarray(G, float), np.asarray(M, float), float(lam), perf_counter()
    L = highest = np.linalg.eigvalsh(G @ G.T if G.shape[0] < G.shape[1] else G.T @ G)[-1] or 1.0
    X = Z = np.zeros((G.shape[1], M.shape[1]))
    GX = GZ = np.zeros(M.shape)
    t = 1.0
    history = []
    for step in range(1, maxit + 1):
        previous, G_previous, slope = X, GX, G.T @ (M - GZ)
        L = max(_EASING * L, _LOWEST_SHARE * highest)
        while True:
            X = penalty.prox(Z + slope / L, lam / L)
            move, GX = X - Z, G @ X
            if L == highest or np.sum((GX - GZ) ** 2) <= L * np.vdot(move, move):
                break
            L = min(2 * L, highest)
        Z, GZ = X, GX
        if accelerate:
            stride = X - previous
            t = 1.0 if np.vdot(move, stride) < 0 else t
            t_previous, t = t, (1 + np.sqrt(1 + 4 * t**2)) / 2
            momentum = (t_previous - 1) / t
            Z, GZ = X + momentum * stride, GX + momentum * (GX - G_previous)
        if step % _STEPS_PER_CHECK == 0 or step == maxit:
            gap = duality_gap(G, M, X, lam, penalty)
            history.append((perf_counter() - start, gap))
            if gap <= tol:
                break
    else:
        warn_not_converged(gap, tol, maxit)
    active = np.flatnonzero(penalty.norms(X).any(axis=1))
    objective = 0.5 * np.sum((M - G @ X) ** 2) + lam * penalty.value(X)
    X = X[block_rows(active, penalty.n_orient)]
    return Solution(active, X, penalty.n_orient, objective, gap, gap <= tol, history)
