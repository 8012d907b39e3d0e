"""Products of a large matrix with a few vectors.

BLAS first copies the large matrix into its own layout, which here costs more than the product.
These kernels read it once, four rows against two vectors at a time, and sum in double precision.
"""

import numpy as np

from ..arrays import Array
from ..kernels import inlined, kernel

# So many columns of the vectors stay in the cache.
_COLUMNS = 2048


@inlined
def _four(X: Array, i: int, start: int, stop: int) -> tuple[Array, Array, Array, Array]:
    last = len(X) - 1
    return (
        X[i, start:stop],
        X[min(i + 1, last), start:stop],
        X[min(i + 2, last), start:stop],
        X[min(i + 3, last), start:stop],
    )


@kernel
def row_products(X: Array, B: Array) -> Array:
    """Return ``B @ X.T``."""
    out = np.zeros((len(B) + 1, len(X) + 3))
    for start in range(0, X.shape[1], _COLUMNS):
        stop = start + _COLUMNS
        for i in range(0, len(X), 4):
            x0, x1, x2, x3 = _four(X, i, start, stop)
            for f in range(0, len(B), 2):
                u, v = B[f, start:stop], B[min(f + 1, len(B) - 1), start:stop]
                u0 = u1 = u2 = u3 = v0 = v1 = v2 = v3 = 0.0
                for j in range(len(u)):
                    u0 += u[j] * x0[j]
                    u1 += u[j] * x1[j]
                    u2 += u[j] * x2[j]
                    u3 += u[j] * x3[j]
                    v0 += v[j] * x0[j]
                    v1 += v[j] * x1[j]
                    v2 += v[j] * x2[j]
                    v3 += v[j] * x3[j]
                for k, (a, b) in enumerate(((u0, v0), (u1, v1), (u2, v2), (u3, v3))):
                    out[f, i + k] += a
                    out[f + 1, i + k] += b
    return out[: len(B), : len(X)].copy()


@kernel
def add_rows(X: Array, A: Array, out: Array) -> None:
    """Add ``A.T @ X`` to ``out``."""
    w = np.zeros((A.shape[1], 4))
    for start in range(0, X.shape[1], _COLUMNS):
        stop = start + _COLUMNS
        for i in range(0, len(X), 4):
            x0, x1, x2, x3 = _four(X, i, start, stop)
            for k in range(4):
                for f in range(len(w)):
                    w[f, k] = A[i + k, f] if i + k < len(X) else 0.0
            for f in range(len(w)):
                u, a, b, c, d = out[f, start:stop], w[f, 0], w[f, 1], w[f, 2], w[f, 3]
                for j in range(len(u)):
                    u[j] += a * x0[j] + b * x1[j] + c * x2[j] + d * x3[j]


@kernel
def middle_products(X: Array, A: Array) -> Array:
    """Return ``A.T @ X[b]`` for each b."""
    out = np.zeros((len(X), A.shape[1], X.shape[2]))
    for b in range(len(X)):
        add_rows(X[b], A, out[b])
    return out


@kernel
def fill(X: Array, is_missing: np.ndarray, model: Array) -> float:
    """Write the observed entries over the model, and return the sum of squares of its rest."""
    total = 0.0
    for j in range(len(X)):
        x, m = X[j], model[j]
        model[j] = m if is_missing[j] else x
        total += m * m if is_missing[j] else 0.0
    return total
