"""The lasso path, exactly: min |y - X'w|^2 / 2 + lam |w|_1, with a feature in each row of X.

With the set A of active features and their signs s fixed, the minimum solves

    X_A X_A' w = X_A y - lam s.

Each step moves towards it and drops a feature that reaches zero on the way, or else adds the
features that most exceed |x'r| <= lam. A Cholesky factor follows the set. Unlike coordinate
descent, this does not slow down on correlated features, and it ends with the exact support.
Features are drawn from a short list of candidates, which a pass over all of them renews.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Array, Indices
from .kernels import kernel

Features = NDArray[Any]

#: The relative duality gap under which a solution counts as converged.
TOL = 1e-6
# A score must exceed lam by this factor, or rounding would add and drop features without end.
_EXCESS = 1 + 1e-7
# A feature in the span of the active ones gets this share of its norm as its pivot. The step is
# then so long that it trades places with one of them.
_PIVOT = 1e-6
# A large set takes several features in a step, while this share of each one's squares is new.
_ACTIVE_PER_NEWCOMER, _APART = 32, 1e-3
_MIN_CANDIDATES, _MAX_ROUNDS, _STEPS_PER_CANDIDATE = 64, 200, 20


class LassoPath(NamedTuple):
    """The non-zero weights of all penalties in turn, with the relative duality gap of each.

    ``cosines`` are the absolute ones between those features and y.
    """

    penalties: Indices
    features: Indices
    weights: Array
    cosines: Array
    gaps: Array


def lasso_path(X: Features, y: Array, shares: Array) -> LassoPath:
    """Solve at falling shares of the smallest penalty that gives no feature."""
    features, weights, gaps = _path(X, y, shares)
    kept = np.nonzero(weights)
    return LassoPath(kept[0], features[kept], weights[kept], _cosines(X, y, features[kept]), gaps)


@kernel
def _cosines(X: Features, y: Array, features: Indices) -> Array:
    cosines, square = np.empty(len(features)), _dot(y, y)
    for i, j in enumerate(features):
        cosines[i] = abs(_dot(X[j], y)) / np.sqrt(_dot(X[j], X[j]) * square)
    return cosines


@kernel
def _path(X: Features, y: Array, shares: Array) -> tuple[Indices, Array, Array]:
    capacity = min(X.shape[0], X.shape[1]) + 1
    features, weights = (
        np.zeros((len(shares), capacity), np.intp),
        np.zeros((len(shares), capacity)),
    )
    active, w, L = np.zeros(capacity, np.intp), np.zeros(capacity), np.zeros((capacity, capacity))
    gaps, r, k = np.zeros(len(shares)), y.copy(), 0
    norms = np.empty(len(X))
    for j in range(len(X)):
        norms[j] = np.sqrt(_dot(X[j], X[j]))
    scores = _scores(X, norms, r, 0.0)
    lam_max = scores.max()
    for index in range(len(shares) if lam_max > 0 else 0):
        lam = shares[index] * lam_max
        for _ in range(_MAX_ROUNDS):
            k = _descend(X, y, lam, _highest(scores, _MIN_CANDIDATES + 2 * k), active, w, L, k, r)
            scores = _scores(X, norms, r, lam)
            if scores.max() <= lam * _EXCESS:
                break
        shrink, squares = min(lam / scores.max(), 1.0), _dot(r, r)
        primal = squares / 2 + lam * np.abs(w[:k]).sum()
        gaps[index] = max(1 - (shrink * _dot(r, y) - shrink**2 * squares / 2) / primal, 0.0)
        for i in range(k):
            features[index, i], weights[index, i] = active[i], w[i]
    return features, weights, gaps


@kernel
def _scores(X: Features, norms: Array, r: Array, lam: float) -> Array:
    """Return |Xr| in X's precision, and in double wherever it could reach lam."""
    rough, scores = r.astype(X.dtype), np.empty(len(X))
    rounding = (len(r) + 2) * np.finfo(X.dtype).eps * np.sqrt(_dot(r, r))
    for j in range(len(X)):
        total = X.dtype.type(0)
        for i in range(len(r)):
            total += X[j, i] * rough[i]
        scores[j] = abs(total) if abs(total) + rounding * norms[j] < lam else abs(_dot(X[j], r))
    return scores


@kernel
def _highest(scores: Array, count: int) -> Indices:
    """Return at least this many of the highest scores, and few more."""
    if count >= len(scores):
        return np.arange(len(scores))
    counts, unit, bin_ = np.zeros(1025, np.intp), 1024 / scores.max(), 1025
    for score in scores:
        counts[int(score * unit)] += 1
    while count > 0:
        bin_ -= 1
        count -= counts[bin_]
    return np.flatnonzero(scores * unit >= bin_)


@kernel
def _descend(
    X: Features,
    y: Array,
    lam: float,
    candidates: Indices,
    active: Indices,
    w: Array,
    L: Array,
    k: int,
    r: Array,
) -> int:
    """Solve on the k active features and the candidates, in place; return the new k."""
    pulls, signs, step = np.empty(len(w)), np.sign(w), np.empty(len(w))
    queue, values, n_queued = np.empty_like(candidates), np.empty(len(candidates)), 0
    # pulls is X_A r - lam s, which a full step takes to zero.
    for i in range(k):
        pulls[i] = _dot(X[active[i]], r) - lam * signs[i]
    for _ in range(_STEPS_PER_CANDIDATE * len(candidates)):
        _solve(L, pulls, step, k)
        length, leaving = 1.0, -1
        for i in range(k):
            if signs[i] * (w[i] + length * step[i]) < 0:
                length, leaving = -w[i] / step[i], i
        for i in range(k):
            w[i] += length * step[i]
            pulls[i] *= 1 - length
        if leaving >= 0:
            k -= 1
            for i in range(leaving, k):
                active[i], w[i], signs[i], pulls[i] = (
                    active[i + 1],
                    w[i + 1],
                    signs[i + 1],
                    pulls[i + 1],
                )
            _drop(L, leaving, k)
            continue
        for t in range(len(r)):
            r[t] = y[t]
        for i in range(k):
            x, weight = X[active[i]], w[i]
            for t in range(len(r)):
                r[t] -= weight * x[t]
        n_queued = _exceeding(X, r, lam, queue[:n_queued], queue, values)
        n_queued, before = n_queued or _exceeding(X, r, lam, candidates, queue, values), k
        for _ in range(min(1 + k // _ACTIVE_PER_NEWCOMER, n_queued, len(w) - k)):
            best = 0
            for c in range(n_queued):
                best = c if abs(values[c]) > abs(values[best]) else best
            active[k], w[k], signs[k] = queue[best], 0.0, np.sign(values[best])
            pulls[k], values[best] = values[best] - lam * signs[k], 0.0
            if _append(L, X, active, k) < _APART and k > before:
                break
            k += 1
        if k == before:
            break
    return k


@kernel
def _exceeding(
    X: Features, r: Array, lam: float, among: Indices, found: Indices, values: Array
) -> int:
    """Write the features with |x'r| above lam, and their x'r. Return how many there are."""
    count = 0
    for j in among:
        value = _dot(X[j], r)
        if abs(value) > lam * _EXCESS:
            found[count], values[count] = j, value
            count += 1
    return count


@kernel
def _dot(a: Features, b: Features) -> float:
    total = 0.0
    for i in range(len(a)):
        total += np.float64(a[i]) * b[i]
    return total


@kernel
def _solve(L: Array, b: Array, x: Array, k: int) -> None:
    """Solve LL'x = b at size k."""
    for i in range(k):
        x[i] = (b[i] - _dot(L[i, :i], x)) / L[i, i]
    for i in range(k - 1, -1, -1):
        x[i] /= L[i, i]
        row, value = L[i], x[i]
        for j in range(i):
            x[j] -= row[j] * value


@kernel
def _append(L: Array, X: Features, active: Indices, k: int) -> float:
    """Give the factor a row for feature ``active[k]``. Return the share of it that is new."""
    x, row = X[active[k]], L[k]
    for i in range(k):
        row[i] = (_dot(X[active[i]], x) - _dot(L[i, :i], row)) / L[i, i]
    square = _dot(x, x)
    row[k] = np.sqrt(max(square - _dot(row[:k], row), _PIVOT**2 * square))
    return row[k] ** 2 / square


@kernel
def _drop(L: Array, leaving: int, k: int) -> None:
    """Take a row out of the factor, and rotate the k that remain back into a triangle."""
    cosines, sines = np.empty(k), np.empty(k)
    for i in range(leaving, k):
        row, old = L[i], L[i + 1]
        for j in range(leaving):
            row[j] = old[j]
        carried = old[leaving]
        for j in range(leaving, i):
            row[j] = cosines[j] * carried + sines[j] * old[j + 1]
            carried = cosines[j] * old[j + 1] - sines[j] * carried
        row[i] = np.hypot(carried, old[i + 1])
        cosines[i], sines[i] = carried / row[i], old[i + 1] / row[i]
