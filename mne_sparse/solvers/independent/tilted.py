"""The mean m, variance v and normaliser Z of p(s) exp(g s - l s^2 / 2), for many g at once."""

import math

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.special import erfcx

from ..arrays import Array
from ..kernels import inlined, kernel

# The normal density over its integral, tabled as cubics where no series serves.
_LOWEST, _HIGHEST, _STEPS = -12.0, 9.0, 256
_KNOTS = np.linspace(_LOWEST, _HIGHEST, int(_STEPS * (_HIGHEST - _LOWEST)) + 1)
_VALUES = np.sqrt(2 / np.pi) / erfcx(-_KNOTS / np.sqrt(2))
_SLOPES = -_VALUES * (_KNOTS + _VALUES) / _STEPS
_CUBICS = CubicHermiteSpline(np.arange(len(_KNOTS)), _VALUES, _SLOPES).c.T.copy()
# Above this, that ratio has too few digits for its logarithm.
_FAINT = 3.0


@kernel
def one_sided(g: Array, width: float, m: Array, v: Array) -> None:
    """Set m and v under the exponential prior of rate 1. ``width`` is 1 / sqrt(l)."""
    for n in range(len(g)):
        _, mean, variance = _cut_normal((g[n] - 1) * width)
        m[n], v[n] = mean * width, variance * width**2


@kernel
def two_sided(g: Array, width: float, m: Array, v: Array) -> None:
    """Set m and v under the Laplace prior of unit variance: two exponentials, weighted by Z."""
    for n in range(len(g)):
        b_up, up, up_variance = _cut_normal((g[n] - math.sqrt(2)) * width)
        b_down, down, down_variance = _cut_normal((-g[n] - math.sqrt(2)) * width)
        share = b_down / (b_up + b_down)
        variance = share * up_variance + (1 - share) * (down_variance + share * (up + down) ** 2)
        m[n], v[n] = (share * up - (1 - share) * down) * width, variance * width**2


@kernel
def tailed_normalisers(
    g: Array, width: float, is_two_sided: bool, logs: Array, factors: Array
) -> None:
    """Multiply Z into ``exp(logs) * factors``, under either of those priors."""
    rate = math.sqrt(2) if is_two_sided else 1.0
    for n in range(len(g)):
        a = ((abs(g[n]) if is_two_sided else g[n]) - rate) * width
        b, size = _cut_normal(a)[0], rate * width
        if is_two_sided:
            size *= (1 + b / _cut_normal((-abs(g[n]) - rate) * width)[0]) / 2
        if a < _FAINT:
            factors[n] *= size / b
        else:
            integral = 1.0 if a >= _HIGHEST else 1 - math.erfc(a / math.sqrt(2)) / 2
            factors[n] *= size * math.sqrt(2 * math.pi) * integral
            logs[n] += a * a / 2


@kernel
def weigh_gaussians(g: Array, precision: float, shape: Array, work: Array) -> None:
    """Leave in ``work`` each Gaussian's posterior weight and mean, and Z as a log and a factor.

    ``shape`` is their weights, means and variances. The rows of ``work`` are pairs, Z's the last.
    """
    n_parts, top, total = shape.shape[1], work[-2], work[-1]
    top[: len(g)], total[: len(g)] = -np.inf, 0
    for q in range(n_parts):
        shrink, weights, means = 1 / (1 + precision * shape[2, q]), work[2 * q], work[2 * q + 1]
        pull, variance = shape[1, q] * shrink, shape[2, q] * shrink
        base = math.log(shape[0, q] * math.sqrt(shrink)) - precision * shape[1, q] * pull / 2
        for n in range(len(g)):
            weights[n], means[n] = (
                base + g[n] * (pull + g[n] * variance / 2),
                pull + g[n] * variance,
            )
        for n in range(len(g)):
            top[n] = weights[n] if weights[n] > top[n] else top[n]
    for q in range(n_parts):
        weights = work[2 * q]
        for n in range(len(g)):
            weights[n] = _decay(weights[n] - top[n])
            total[n] += weights[n]
    for q in range(n_parts):
        weights = work[2 * q]
        for n in range(len(g)):
            weights[n] /= total[n]


@kernel
def mixed(g: Array, precision: float, shape: Array, work: Array, m: Array, v: Array) -> None:
    """Set m and v under a mixture of Gaussians."""
    weigh_gaussians(g, precision, shape, work)
    m[: len(g)], v[: len(g)] = 0, 0
    for q in range(shape.shape[1]):
        weights, means = work[2 * q], work[2 * q + 1]
        for n in range(len(g)):
            m[n] += weights[n] * means[n]
    for q in range(shape.shape[1]):
        weights, means = work[2 * q], work[2 * q + 1]
        variance = shape[2, q] / (1 + precision * shape[2, q])
        for n in range(len(g)):
            v[n] += weights[n] * ((means[n] - m[n]) ** 2 + variance)


@kernel
def binary(g: Array, precision: float, rate: float, m: Array, v: Array) -> None:
    """Set m and v of a source that is 1 at this rate, and else 0."""
    shift = math.log(rate / (1 - rate)) - precision / 2
    for n in range(len(g)):
        rarer = _decay(-abs(g[n] + shift))
        likelier = 1 / (1 + rarer)
        m[n], v[n] = likelier if g[n] + shift > 0 else rarer * likelier, rarer * likelier**2


@inlined
def _decay(x: float) -> float:
    """Return exp(x) for x <= 0, to 1e-12, in arithmetic that vector instructions can do."""
    x = (x if x > -40 else -40.0) / 256
    y = 1 / 5040 + x * (1 / 40320 + x / 362880)
    y = 1 + x * (
        1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720 + x * y)))))
    )
    for _ in range(8):
        y *= y
    return y


@inlined
def _cut_normal(a: float) -> tuple[float, float, float]:
    """Return the density over the integral at a, and the moments of N(a, 1) above zero."""
    if a > _LOWEST:
        place = ((a if a < _HIGHEST else _HIGHEST - 1e-9) - _LOWEST) * _STEPS
        n = np.uint64(np.int64(place))
        x = place - np.int64(n)
        b = ((_CUBICS[n, 0] * x + _CUBICS[n, 1]) * x + _CUBICS[n, 2]) * x + _CUBICS[n, 3]
        b = b if a < _HIGHEST else 0.0
        return b, a + b, 1 - b * (a + b)
    # The continued fraction 2 / (x + 3 / (x + ...)), to six terms.
    x2 = a * a
    second = -2 * (x2 * x2 + 15 * x2 + 24) / (a * (x2 * x2 + 18 * x2 + 57))
    mean = 1 / (second - a)
    return mean - a, mean, mean * (second - mean)
