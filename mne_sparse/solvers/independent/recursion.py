"""The likelihood of a convolutive mixture, x(t) = sum_l s(t - l) A_l, with its gradient.

With P the pseudo-inverse of A_0, and zeros before each stretch:

    r(t) = x(t) - sum_(l >= 1) s(t - l) A_l,    s(t) = r(t) P,    e(t) = r(t) - s(t) A_0
    z_i(t) = sum_m h_im s_i(t - m),    h_i0 = 1

The innovations z have the density 1 / (pi cosh z), and e, which lies in the directions that A_0
does not reach, is white noise. The gradient runs the same recursion backward in time.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array, Indices
from .lag_kernels import lag_products, own_filter, own_products, pull_back, recur, subtract_mixed
from .lags import ages

# e is in single precision, whose rounding lies under this share of the data's variance.
_NOISE_FLOOR = 1e-10


@dataclass(frozen=True)
class Series:
    """Samples as columns, with zeros around each stretch so that lags need no bounds.

    ``inside`` marks the samples, and ``counted`` those that are in the loss. ``rest`` is a
    sample's mean power in ``n_rest`` further directions, which are only noise.
    """

    X: Array
    inside: Array
    counted: Array
    rest: float
    n_rest: int

    @classmethod
    def of(
        cls,
        X: Array,
        stretches: Indices,
        margin: int,
        settling: int = 0,
        rest: tuple[float, int] = (0, 0),
    ) -> Series:
        """Lay out (samples, channels). The first samples of a stretch lack their past."""
        places = np.arange(len(X)) + margin * (stretches - stretches[0] + 1)
        rows = np.zeros((X.shape[1] + 2, places[-1] + margin + 1))
        rows[:-2, places], rows[-2, places], rows[-1, places] = X.T, 1, ages(stretches) >= settling
        return cls(rows[:-2], rows[-2], rows[-1], *rest)

    @cached_property
    def places(self) -> Indices:
        """The columns that are counted."""
        return np.flatnonzero(self.counted)

    @cached_property
    def single(self) -> Any:
        """X in single precision."""
        return self.X.astype(np.float32)


class Filters:
    """The loss of A, as (lags, sources, channels), and of h, as (sources, lags)."""

    def __init__(self, series: Series, A: Array, h: Array) -> None:
        self.series, self.A, self.h = series, np.ascontiguousarray(A), np.ascontiguousarray(h)
        self.n_noise = A.shape[2] - A.shape[1] + series.n_rest
        self.gram_inverse = np.linalg.pinv(A[0] @ A[0].T, hermitian=True)
        self.P = A[0].T @ self.gram_inverse
        #: The recursion in the sources is s(t) = x(t) P - sum s(t - l) B_l.
        self.B = A[1:] @ self.P

    @cached_property
    def s(self) -> Array:
        """The sources, as rows with the margins."""
        weights = np.ascontiguousarray(self.B[::-1].transpose(2, 0, 1))
        return recur(self.P.T @ self.series.X, self.series.inside, weights, False)

    @cached_property
    def z(self) -> Array:
        """The innovations."""
        return own_filter(self.s, self.series.counted, self.h, False)

    @cached_property
    def residual(self) -> tuple[Any, float]:
        """What the sources leave, e, and the sum of its squares."""
        e, (_, count, width) = self.series.single.copy(), self.A.shape
        if width == count:
            return 0 * e, 0.0
        filters = self.A.reshape(-1, width).T.astype(np.float32, order="C")
        return e, subtract_mixed(e, self.s.astype(np.float32), self.series.counted, filters)

    @cached_property
    def noise(self) -> float:
        """The variance of e in one direction."""
        if not self.n_noise:
            return 1.0
        power = self.residual[1] / len(self.series.places) + self.series.rest
        return max(power / self.n_noise, _NOISE_FLOOR)

    @cached_property
    def tanh(self) -> Array:
        """The score of the innovations."""
        return np.tanh(self.z)

    @cached_property
    def loss(self) -> float:
        """The negative log-likelihood of a sample."""
        tails = (abs(self.z).sum() - np.log(1 + abs(self.tanh)).sum()) / len(self.series.places)
        return float(tails + self.volume + self.n_noise * np.log(2 * np.pi * np.e * self.noise) / 2)

    @property
    def volume(self) -> float:
        """The normalisers of the sources."""
        return float(
            len(self.h) * np.log(np.pi) + np.linalg.slogdet(self.A[0] @ self.A[0].T)[1] / 2
        )

    @cached_property
    def gradient(self) -> Array:
        """That of the loss, as (sources, lags of A by channels and then lags of h from 1)."""
        inside, (n_lags, count, width) = self.series.inside, self.A.shape
        # g is the derivative in s; that in r is e / noise + g P'.
        g, s = own_filter(self.tanh, inside, self.h, True), self.s.astype(np.float32)
        has_noise = width > count and self.noise > _NOISE_FLOOR
        weight, e = has_noise / self.noise, self.residual[0]
        if has_noise and n_lags > 1:
            pull_back(g, e, (weight * self.A[1:].reshape(-1, width)).astype(np.float32))
        g = recur(g, inside, np.ascontiguousarray(self.B.transpose(1, 0, 2)), True)
        products, turns = lag_products(
            s, e, g.astype(np.float32), self.P.astype(np.float32, order="C"), weight, n_lags
        )
        dA = -products.reshape(self.A.shape) / len(self.series.places)
        dA[0] += self.P.T + self.gram_inverse @ turns / len(self.series.places)
        dh = own_products(self.s, self.tanh, self.h.shape[1])[:, 1:] / len(self.series.places)
        return np.hstack([dA.transpose(1, 0, 2).reshape(count, -1), dh])

    def moved(self, step: Array) -> Filters:
        """Return the filters after a step in the layout of the gradient."""
        n_lags, count, width = self.A.shape
        dA, dh = np.split(step, [n_lags * width], axis=1)
        A = self.A + dA.reshape(count, n_lags, width).transpose(1, 0, 2)
        return Filters(self.series, A, self.h + np.insert(dh, 0, 0.0, axis=1))
