"""The duality gap of a norm-penalised least-squares problem.

    P(X) = |M - GX|^2 / 2 + lam phi(X)
    D(Y) = <Y, M> - |Y|^2 / 2,    subject to phi*(G'Y) <= lam

Every feasible Y has D(Y) <= min P. The residual R = M - GX, divided by
s = max(1, phi*(G'R) / lam), is one, so P(X) - D(R / s) bounds the error of X.
"""

import numpy as np

from .arrays import Array
from .penalties import GroupNorm


def objective_and_gap(
    M: Array, R: Array, penalty_term: float, excess: float | Array
) -> tuple[float, float]:
    """Return P and (P - D) / P, given ``lam phi(X)`` and ``excess = phi*(G'R) / lam``.

    Where the columns are separate problems, ``excess`` can have a value for each.
    """
    Y = R / np.maximum(excess, 1.0)
    primal = 0.5 * np.vdot(R, R) + penalty_term
    dual = np.vdot(Y, M) - 0.5 * np.vdot(Y, Y)
    # Below the rounding of P and D, their difference means nothing.
    return float(primal), float(max(1 - dual / primal, np.finfo(float).eps)) if primal else 0.0


def duality_gap(G: Array, M: Array, X: Array, lam: float, penalty: GroupNorm) -> float:
    """Bound the relative error of the objective at X.

    Parameters
    ----------
    G : ndarray, shape (n_sensors, n_rows)
        The gain.
    M : ndarray, shape (n_sensors, n_times)
        The data.
    X : ndarray, shape (n_rows, n_times)
        Any candidate solution.
    lam : float
        The weight of the penalty in ``P(X) = |M - GX|^2 / 2 + lam * penalty(X)``.
    penalty : L1 | L21
        The norm.

    Returns
    -------
    gap : float
        An upper bound on ``(P(X) - min P) / P(X)``.
    """
    R = M - G @ X
    excess = penalty.norms(G.T @ R).max(axis=0) / lam
    return objective_and_gap(M, R, lam * penalty.value(X), excess)[1]
