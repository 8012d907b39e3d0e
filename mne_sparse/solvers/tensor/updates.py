"""The updates of PARAFAC's factors, given the product of the tensor with the other side.

A state is one vector: each mode's factor with rows of unit length, and then the weights w. For mode
n, with M the tensor contracted with all other factors and G the product of their Gram matrices,
``A = w u_n`` minimises ``tr(A'GA) / 2 - tr(A'M)``.

The penalty is ``sum w_f lam_nfi |u_nfi|``, with ``lam`` laid out like the state. For mode n that is
a weighted l1 norm of A, plus the other modes' terms times ``|A_f|``, which a quadratic bounds.
"""

import numpy as np

from ..arrays import Array, Indices
from ..kernels import inlined, kernel

# A pull towards the last value, which keeps a singular G solvable and moves no minimum.
_RIDGE = 1e-13
# A component that would vanish keeps this share of itself, so that another mode can revive it.
_TRACE = 1e-12


@inlined
def factor(state: Array, sizes: Indices, n: int) -> Array:
    """Return a view of one mode's factor."""
    F, start = len(state) // (sizes.sum() + 1), sizes[:n].sum()
    return state[F * start : F * (start + sizes[n])].reshape(F, sizes[n])


@inlined
def weights(state: Array, sizes: Indices) -> Array:
    """Return a view of the weights."""
    return state[len(state) - len(state) // (sizes.sum() + 1) :]


@inlined
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inlined
def _add(out: Array, share: float, a: Array) -> None:
    for i in range(len(a)):
        out[i] += share * a[i]


@kernel
def outer_rows(state: Array, sizes: Indices, first: int, stop: int) -> Array:
    """Return the Khatri-Rao product of a run of modes; ones if it is empty."""
    out = np.ones((len(weights(state, sizes)), 1))
    for n in range(first, stop):
        U, before, size = factor(state, sizes, n), out, sizes[n]
        out = np.zeros((len(U), before.shape[1] * size))
        for f in range(len(U)):
            for b in range(before.shape[1]):
                _add(out[f, b * size : (b + 1) * size], before[f, b], U[f])
    return out


@kernel
def contracted(P: Array, state: Array, sizes: Indices, first: int, stop: int, n: int) -> Array:
    """Return M of mode n, from the product P that is left for the modes from first to stop."""
    before, after = outer_rows(state, sizes, first, n), outer_rows(state, sizes, n + 1, stop)
    M, length = np.zeros((len(P), sizes[n])), sizes[n] * after.shape[1]
    for f in range(len(P)):
        summed = np.zeros(length)
        for b in range(before.shape[1]):
            _add(summed, before[f, b], P[f, b * length : (b + 1) * length])
        rows = summed.reshape(sizes[n], after.shape[1])
        for i in range(sizes[n]):
            M[f, i] = _dot(rows[i], after[f])
    return M


@kernel
def normalise(state: Array, sizes: Indices) -> None:
    """Move the lengths of the rows into the weights."""
    w = weights(state, sizes)
    for n in range(len(sizes)):
        U = factor(state, sizes, n)
        for f in range(len(U)):
            length = np.sqrt(_dot(U[f], U[f]))
            w[f] *= max(length, _TRACE)
            for i in range(sizes[n]):
                U[f, i] = U[f, i] / length if length > 0 else sizes[n] ** -0.5


@kernel
def penalty_terms(state: Array, sizes: Indices, lam: Array, skipped: int) -> Array:
    """Return each component's penalty for a unit weight, without that of one mode."""
    terms = np.zeros(len(weights(state, sizes)))
    for n in range(len(sizes)):
        U, L = factor(state, sizes, n), factor(lam, sizes, n)
        for f in range(len(U) if n != skipped else 0):
            total = 0.0
            for i in range(sizes[n]):
                total += L[f, i] * abs(U[f, i])
            terms[f] += total
    return terms


@kernel
def sweep_rows(A: Array, M: Array, G: Array, lam: Array, ridge: Array, positive: bool) -> None:
    """Minimise over each row of A in turn (HALS), with an l1 and a quadratic penalty."""
    row = np.empty(A.shape[1])
    for f in range(len(A)):
        a, m, cut, curvature = A[f], M[f], lam[f], G[f, f] + ridge[f]
        for i in range(len(row)):
            row[i] = m[i]
        for g in range(len(A)):
            if g != f:
                _add(row, -G[f, g], A[g])
        for i in range(len(row)):
            below = 0.0 if positive else min(row[i] + cut[i], 0.0)
            row[i] = max(row[i] - cut[i], 0.0) + below
        is_alive = curvature > 0 and _dot(row, row) > 0
        for i in range(len(row)):
            a[i] = row[i] / curvature if is_alive else _TRACE * a[i]


@kernel
def newton_step(A: Array, M: Array, G: Array, ridge: float) -> None:
    """Add the Newton step to A, by Gauss-Jordan elimination."""
    H, step = G.copy(), M.copy()
    for f in range(len(A)):
        H[f, f] += ridge
        for g in range(len(A)):
            _add(step[f], -G[f, g], A[g])
    for f in range(len(A)):
        H[f, f] = max(H[f, f], ridge)
        for g in range(len(A)):
            if g != f:
                share = -H[g, f] / H[f, f]
                _add(H[g, f + 1 :], share, H[f, f + 1 :])
                _add(step[g], share, step[f])
    for f in range(len(A)):
        _add(A[f], 1 / H[f, f], step[f])


@kernel
def gram(U: Array, out: Array) -> None:
    """Write ``U @ U.T`` to ``out``."""
    for f in range(len(U)):
        for g in range(f + 1):
            out[f, g] = out[g, f] = _dot(U[f], U[g])


@kernel
def update_side(
    P: Array,
    state: Array,
    sizes: Indices,
    first: int,
    stop: int,
    lam: Array,
    is_penalised: bool,
    positive: bool,
    repeats: int,
) -> float:
    """Update the modes from first to stop. Return ``|X - model|^2 - |X|^2`` plus the penalty."""
    w = weights(state, sizes)
    F, loss = len(w), 0.0
    grams, G, ridge = np.empty((len(sizes), F, F)), np.empty((F, F)), np.zeros(F)
    for n in range(len(sizes)):
        gram(factor(state, sizes, n), grams[n])
    is_direct = not (positive or is_penalised)
    for _ in range(1 if is_direct and stop - first == 1 else repeats):
        for n in range(first, stop):
            M, U = contracted(P, state, sizes, first, stop, n), factor(state, sizes, n)
            A = np.zeros(U.shape)
            if is_penalised:
                ridge = penalty_terms(state, sizes, lam, n)
            for f in range(F):
                _add(A[f], w[f], U[f])
                ridge[f] /= max(w[f], 1e-300)
                for g in range(F):
                    G[f, g] = 1.0
                    for m in range(len(sizes)):
                        G[f, g] *= grams[m, f, g] if m != n else 1.0
            if is_direct:
                newton_step(A, M, G, _RIDGE)
            else:
                sweep_rows(A, M, G, factor(lam, sizes, n), ridge, positive)
            for f in range(F):
                w[f] = np.sqrt(_dot(A[f], A[f]))
                for i in range(sizes[n] if w[f] > 1e-140 else 0):
                    U[f, i] = A[f, i] / w[f]
                w[f] = max(w[f], 1e-140)
            gram(U, grams[n])
            loss = 0.0
            for f in range(F):
                loss -= 2 * _dot(A[f], M[f])
                for g in range(F):
                    loss += w[f] * w[g] * G[f, g] * grams[n, f, g]
    return loss + (2 * _dot(w, penalty_terms(state, sizes, lam, -1)) if is_penalised else 0.0)
