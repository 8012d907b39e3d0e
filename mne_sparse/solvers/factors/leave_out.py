"""The variance that each principal axis will have in new samples, from the one decomposition.

Q = U diag(s) holds the samples' coordinates q_j, and c = N / (N - 1). Sample j less the mean of the
others is c q_j, and the others' scatter is diag(s^2) - c q_j q_j'. So only Q is needed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.optimize import isotonic_regression

from ..arrays import Array, Indices
from ..kernels import kernel
from ..threads import one_blas_thread

# A leverage this near 1 says that the other samples do not span this one.
_ALONE, _TINY = 1e-6, 1e-12
_MAX_STEPS, _STEP_TOLERANCE = 200, 1e-9
# With many samples for each axis the correction is slight, and some of them give it.
_SAMPLES_PER_AXIS, _ENOUGH_SAMPLES = 10, 2000
# The error of an axis is made up for by the next few.
_FURTHER_AXES = 5


def on_span(Q: Array, powers: Array, count: int) -> Array:
    """Project each sample on the span of the others, and measure along the axes of all.

    If the others lack a direction, it is h_j = q_j / s^2, and the projection is
    ``c q_j - h_j / |h_j|^2``.
    """
    c, H = len(Q) / (len(Q) - 1), Q / powers
    is_alone = c * np.einsum("ij,ij->i", Q, H) > 1 - _ALONE
    lost = np.zeros(len(Q))
    lost[is_alone] = 1 / np.einsum("ij,ij->i", H, H)[is_alone]
    return np.sum((c * Q[:, :count] - H[:, :count] * lost[:, None]) ** 2, axis=0) / (len(Q) - 1)


def on_own_axes(Q: Array, powers: Array, count: int) -> Array:
    """Project each sample on the axes of the others.

    Their eigenvalues e solve ``1 = c sum q_i^2 / (s_i^2 - e)``, one between each two of the s^2,
    and the squared projection is ``1 / sum (q_i / (s_i^2 - e))^2``.
    """
    some = Q[:: max(len(Q) // max(_SAMPLES_PER_AXIS * len(powers), _ENOUGH_SAMPLES), 1)]
    c, unit = len(Q) / (len(Q) - 1), powers[0]
    # A floor keeps each root off its pole, where its projection is as good as zero.
    weights = np.maximum(c * some**2 / unit, 1e-60, order="C")
    squares = c * unit * _summed_projections(weights, powers / unit, count)
    return squares * powers[:count] / np.sum(some[:, :count] ** 2, axis=0) / (len(Q) - 1)


def pooled_on_own_axes(Q: Array, powers: Array, count: int) -> Array:
    """Return :func:`on_own_axes`, made to fall along each run of eigenvalues that chance orders.

    Leaving a sample out turns two close axes so that the second takes its projection from the
    first. Their sum is right, but the first can be a hundred times too low.
    """
    variances = on_own_axes(Q, powers, min(count + _FURTHER_AXES, len(powers)))
    ratios = powers[1 : len(variances)] / powers[: len(variances) - 1]
    runs = np.split(variances, np.flatnonzero(ratios < 1 - np.sqrt(2 / len(Q))) + 1)
    return np.concatenate([isotonic_regression(run, increasing=False).x for run in runs])[:count]


class HeldOut(NamedTuple):
    """The mean squares of new samples along the first axes, and along any other.

    ``contrasts`` is their ratio, or that of the new samples' own spread if it is less: the error of
    the mean of slow noise lies along the axes, and is no signal.
    """

    variances: Array
    noise: float
    contrasts: Array


def fold_spectra(
    Q: Array, folds: list[tuple[Indices, Indices]], count: int
) -> Iterator[tuple[Array, Array, Array]]:
    """Yield each training set's mean, its first powers, and their axes as columns."""
    scatter, rank = np.diag(np.einsum("ij,ij->j", Q, Q)), Q.shape[1]
    for train, _ in folds:
        out = np.delete(Q, train, axis=0)
        mean = -out.sum(axis=0) / len(train)
        own = scatter - out.T @ out - len(train) * np.outer(mean, mean)
        powers, axes = linalg.eigh(
            own, subset_by_index=(rank - count, rank - 1), check_finite=False
        )
        yield mean, powers[::-1], axes[:, ::-1]


@one_blas_thread()
def in_folds(Q: Array, folds: list[tuple[Indices, Indices]], count: int, dimension: int) -> HeldOut:
    """Project the test samples of each fold on the axes of its training samples."""
    sums = np.zeros((2, count + 1))
    for (train, test), (mean, _, axes) in zip(folds, fold_spectra(Q, folds, count), strict=True):
        # Axes past the rank of the training samples are not theirs; the last one stands in.
        axes = axes[:, np.minimum(np.arange(count), max(len(train) - 2, 0))]
        new = Q[test] - mean
        y = new @ axes
        sums[0] += np.r_[np.einsum("ij,ij->j", y, y), np.vdot(new, new)]
        sums[1] += len(test) * np.r_[y.var(axis=0), new.var(axis=0).sum()]
    sums /= sum(len(test) for _, test in folds)
    # The last axis stands for the noise if no other direction is left.
    first = min(count, dimension - 1)
    noise = (sums[:, -1] - sums[:, :first].sum(axis=1)) / (dimension - first)
    noise = np.maximum(noise, _TINY * sums[0, -1])
    ratios = (sums[:, :-1] / noise[:, None])[: 1 + bool(sums[1, -1])]
    return HeldOut(sums[0, :-1], noise[0], ratios.min(axis=0))


@kernel
def _summed_projections(weights: Array, poles: Array, count: int) -> Array:
    sums, from_upper, from_lower = np.zeros(count), np.empty_like(poles), np.empty_like(poles)
    for i in range(count):
        lower = poles[i + 1] if i + 1 < len(poles) else 0.0
        gap = poles[i] - lower
        if gap <= 1e-15 * poles[i]:
            continue
        for m in range(len(poles)):
            from_upper[m], from_lower[m] = poles[m] - poles[i], poles[m] - lower
        for w in weights:
            sums[i] += 1 / _slope_at_root(w, from_upper, from_lower, i, gap)
    return sums


@kernel
def _slope_at_root(w: Array, from_upper: Array, from_lower: Array, i: int, gap: float) -> float:
    """Solve ``sum w / (poles - e) = 1`` under pole i, and return the derivative there.

    Each step fits one pole on each side, and e is measured from the nearer, to keep its digits.
    """
    poles, upper, lower, t = from_lower, gap, 0.0, gap / 2
    low, high, is_done = 0.0, gap, False
    for step in range(_MAX_STEPS):
        above, above_slope = _sum_and_slope(w[: i + 1], poles[: i + 1], t)
        below, below_slope = _sum_and_slope(w[i + 1 :], poles[i + 1 :], t)
        excess = above + below - 1
        if is_done or excess == 0:
            break
        if step == 0 and excess < 0:
            poles, upper, lower, t, low, high = from_upper, 0.0, -gap, -gap / 2, -gap, 0.0
        low, high = (t, high) if excess < 0 else (low, t)
        A, B = above_slope * (upper - t) ** 2, below_slope * (lower - t) ** 2
        C = excess - above_slope * (upper - t) - below_slope * (lower - t)
        a, b = C * (upper + lower) + A + B, A * lower + B * upper
        root = np.sqrt(abs(a * a - 4 * b * C))
        new = (a - root) / (2 * C) if a <= 0 else 2 * b / (a + root)
        is_done = abs(new - t) <= _STEP_TOLERANCE * abs(t)
        t = new if is_done or low < new < high else (low + high) / 2
    return above_slope + below_slope


@kernel
def _sum_and_slope(w: Array, poles: Array, t: float) -> tuple[float, float]:
    total = slope = 0.0
    for m in range(len(w)):
        inverse = 1 / (poles[m] - t)
        total += w[m] * inverse
        slope += w[m] * inverse * inverse
    return total, slope
