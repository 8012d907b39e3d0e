"""Non-negative least squares, and the debiasing that rests on it."""

import numpy as np
from scipy import linalg, optimize

from .arrays import Array, Indices
from .threads import one_blas_thread

_RIDGE = 1e-11


@one_blas_thread()
def nonnegative_quadratic(H: Array, gradient: Array, x: Array) -> Array:
    """Minimise ``gradient'd + d'Hd / 2`` over ``x + d >= 0``, and return ``x + d``.

    H is positive semi-definite. A tiny ridge, centred on x so that it leaves a minimiser
    where it is, handles collinear columns.
    """
    scale = np.sqrt(np.maximum(H.diagonal(), np.finfo(float).tiny))
    unit = H / scale / scale[:, None]
    np.fill_diagonal(unit, 1.0 + _RIDGE * len(H))
    U = linalg.cholesky(unit, check_finite=False)
    pull = linalg.solve_triangular(U, gradient / scale, trans="T", check_finite=False)
    return optimize.nnls(U, U @ (x * scale) - pull, maxiter=30 * len(H))[0] / scale


def sum_blocks(A: Array, n_orient: int) -> Array:
    """Sum each ``n_orient`` by ``n_orient`` block of a square matrix."""
    rows = sum(A[first::n_orient] for first in range(n_orient))
    return np.asarray(sum(np.asarray(rows)[:, first::n_orient] for first in range(n_orient)))


def debias(G: Array, M: Array, X: Array, n_orient: int) -> Array:
    """Scale each source by the factor, at least 1, that best fits the data.

    Parameters
    ----------
    G : ndarray, shape (n_sensors, n_rows)
        The gain of the active sources.
    M : ndarray, shape (n_sensors, n_times)
        The data.
    X : ndarray, shape (n_rows, n_times)
        The shrunken coefficients.
    n_orient : int
        The number of rows for each source.

    Returns
    -------
    X : ndarray, shape (n_rows, n_times)
        The scaled coefficients.
    """
    return X * np.repeat(debiasing_factors(G, M, X, n_orient), n_orient)[:, None]


def debiasing_factors(
    G: Array, M: Array, X: Array, n_orient: int, groups: Indices | None = None
) -> Array:
    """Return the factor of each source. Those with one number in ``groups`` share theirs."""
    if not len(X):
        return np.ones(0)
    gradient = np.einsum("it,it->i", G.T @ (G @ X - M), X).reshape(-1, n_orient).sum(axis=1)
    if groups is None:
        H, groups = sum_blocks((G.T @ G) * (X @ X.T), n_orient), np.arange(len(gradient))
    else:
        members = np.repeat(groups, n_orient) == np.arange(groups.max() + 1)[:, None]
        fields = np.array([(G[:, rows] @ X[rows]).ravel() for rows in members])
        H, gradient = fields @ fields.T, np.bincount(groups, gradient)
    return 1 + nonnegative_quadratic(H, gradient, np.zeros(len(H)))[groups]
