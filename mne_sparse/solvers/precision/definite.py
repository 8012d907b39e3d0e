"""Determinants and inverses of stacks of symmetric matrices, which need not be definite."""

import numpy as np
from scipy.linalg import lapack

from ..arrays import Array

# With a unit diagonal, a smaller pivot of the Cholesky factor is rounding.
_SMALLEST_PIVOT = 1e-6


def log_determinants(matrices: Array, inverses: Array | None = None) -> Array:
    """Return each log-determinant, or all -inf unless each matrix is positive definite.

    ``inverses`` is filled if given.
    """
    values = np.empty(len(matrices))
    for s, matrix in enumerate(matrices):
        # The transpose is in LAPACK's order.
        factor, failed = lapack.dpotrf(matrix.T, lower=True)
        pivots = factor.diagonal()
        if failed or not pivots.min() > _SMALLEST_PIVOT:
            return np.full(len(matrices), -np.inf)
        values[s] = 2 * np.log(pivots).sum()
        if inverses is not None:
            half = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
            np.add(half, half.T, out=inverses[s])
            diagonals(inverses[s])[:] /= 2
    return values


def inverse(matrices: Array) -> Array:
    """Return the inverses, or NaN unless each matrix is positive definite."""
    inverses = np.empty_like(matrices)
    if log_determinants(matrices, inverses)[0] == -np.inf:
        inverses[:] = np.nan
    return inverses


def diagonals(matrices: Array) -> Array:
    """Return a view of the diagonals that can be written to."""
    return np.einsum("...ii->...i", matrices)
