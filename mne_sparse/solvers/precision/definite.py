"""Determinants and inverses of stacks of symmetric matrices, which need not be definite."""

import ctypes
from collections.abc import Callable

import numpy as np
from numba.extending import get_cython_function_address

from ..arrays import Array

# With a unit diagonal, a smaller pivot of the Cholesky factor is rounding.
_SMALLEST_PIVOT = 1e-6


def _in_place(name: str) -> Callable[[Array], bool]:
    """Return a LAPACK routine on the upper triangles of a C-ordered stack. It tells success.

    SciPy's Python wrappers hold the interpreter's lock, so threads would take turns in them.
    """
    signature = ctypes.CFUNCTYPE(None, ctypes.c_char_p, *[ctypes.c_void_p] * 4)
    routine = signature(get_cython_function_address("scipy.linalg.cython_lapack", name))

    def call(matrices: Array) -> bool:
        size, failed = ctypes.byref(ctypes.c_int(matrices.shape[1])), ctypes.c_int(0)
        first, step = matrices.ctypes.data, matrices[0].nbytes
        for address in range(first, first + matrices.nbytes, step):
            routine(b"L", size, address, size, ctypes.byref(failed))
            if failed:
                return False
        return True

    return call


_factorise, _invert = _in_place("dpotrf"), _in_place("dpotri")


def log_determinants(matrices: Array, inverses: Array | None = None) -> Array:
    """Return each log-determinant, or all -inf unless each matrix is positive definite.

    ``inverses`` is filled if given.
    """
    factors = np.array(matrices, float, order="C")
    if not (_factorise(factors) and (pivots := diagonals(factors)).min() > _SMALLEST_PIVOT):
        return np.full(len(matrices), -np.inf)
    values = 2 * np.log(pivots).sum(axis=1)
    if inverses is not None:
        _invert(factors)
        inverses[:] = factors
        np.copyto(inverses, factors.mT, where=np.tri(factors.shape[1], dtype=bool))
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
