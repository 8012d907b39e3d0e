"""Convolutive ICA: its start, and its numbers of sources and of lags.

The lags of a source are predictable from the past, so the errors of a vector autoregression span
only A_0. Instantaneous ICA of those errors starts the fit, and counts the sources.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Indices
from ..factors.likelihood import PrincipalModel, allowed_orders, bic_penalty
from ..factors.spectrum import Spectrum
from ..threads import one_blas_thread
from .convolutive_descent import fit_filters
from .infomax import Unmixing, log_cosh, unmix
from .lags import ages, autoregression, delayed, history_products
from .problem import Mixture
from .recursion import Filters, Series

#: The most that are tried where the data decide.
MOST_SOURCES, MOST_LAGS, MOST_SOURCE_LAGS = 8, 10, 16
_DIMENSIONS, _DIMENSIONS_PER_SOURCE = 16, 3
_SAMPLES_PER_WEIGHT, _SAMPLES_PER_LAG, _SCREENING = 5, 4, 10
_START_TOL, _START_ITER = 1e-3, 200
# Refitting can make up for a dropped lag that costs this many times its penalty.
_RECOVERABLE = 20
# A delayed map's errors hold the noise of two samples, and are never this far above the next.
_CLEAR_FALL = 10.0


class Options(NamedTuple):
    """None leaves a number to BIC."""

    n_lags: int | None
    n_source_lags: int | None
    tol: float
    max_iter: int


@dataclass
class Convolutive:
    """Filters on the first principal components, which are divided by ``unit``."""

    principal: PrincipalModel
    unit: float
    A: Array
    h: Array
    noise: float
    #: The standard deviation of each source of the recursion.
    spreads: Array
    log_likelihood: float
    n_parameters: float
    n_iter: int
    converged: bool

    def __post_init__(self) -> None:
        self.mean = self.principal.mean
        #: (lags, sources, channels), for sources of unit variance.
        self.filters = self.unit * self.spreads[:, None] * self.A @ self.principal.axes
        self.mixing = self.filters[0]

    def sources(self, X: Any, stretches: Indices) -> Array:
        """Return (samples, sources)."""
        point = self._at((X - self.mean) @ self.principal.axes.T / self.unit, stretches)
        return point.s.T[point.series.places] / self.spreads

    def log_likelihoods(self, X: Any, stretches: Indices) -> Array:
        """Return each sample's log-likelihood, given those before it."""
        centred, dimension = (X - self.mean) / self.unit, self.principal.law.dimension
        inside = centred @ self.principal.axes.T
        point = self._at(inside, stretches)
        rows, n_noise = point.series.places, dimension - len(self.h)
        losses = (
            log_cosh(point.z.T[rows]).sum(axis=1) + point.volume + dimension * np.log(self.unit)
        )
        if n_noise:
            squares = np.sum(point.residual[0] ** 2, axis=0, dtype=float)[rows]
            if dimension > inside.shape[1]:
                squares += np.sum(centred**2, axis=1) - np.sum(inside**2, axis=1)
            losses += (squares / self.noise + n_noise * np.log(2 * np.pi * self.noise)) / 2
        return -losses

    def _at(self, X: Array, stretches: Indices) -> Filters:
        return Filters(Series.of(X, stretches, max(len(self.A), self.h.shape[1])), self.A, self.h)


@one_blas_thread()
def fit_convolutive(
    mixture: Mixture, count: int | None, options: Options, rng: np.random.Generator
) -> Convolutive:
    """Fit ``count`` sources, or as many as BIC finds."""
    spectrum, law, age = mixture.spectrum, mixture.law, ages(mixture.stretches)
    room = int(age.max() + 1) // _SAMPLES_PER_LAG
    n_lags = min(MOST_LAGS, room) if options.n_lags is None else options.n_lags
    n_taps = min(MOST_SOURCE_LAGS, room) if options.n_source_lags is None else options.n_source_lags
    if max(n_lags, n_taps) > age.max():
        raise ValueError(
            f"{max(n_lags, n_taps)} lags need longer runs or epochs than {age.max() + 1} samples."
        )
    width = max(min(_DIMENSIONS, 2 * mixture.normal_order()), _DIMENSIONS_PER_SOURCE * (count or 0))
    width = min(width, spectrum.most_components)
    unit = float(np.sqrt(law.variances[:width].mean()))
    X = mixture.white(width) * (np.sqrt(law.variances[:width]) / unit)
    rest = law.variances[width:].sum() / unit**2, law.dimension - width
    settling = max(n_lags, min(MOST_LAGS, room))
    series = Series.of(X, mixture.stretches, max(n_lags, n_taps) + 1, settling, rest)

    first = _first_filter(_prediction_errors(X, age, n_lags)[age >= settling], count, rng)
    start = Filters(series, first[None], np.ones((len(first), 1)))
    start = _coloured(start, age, n_taps, is_free=options.n_source_lags is None)

    def n_parameters(point: Filters) -> float:
        return point.A.size + point.h[:, 1:].size + (width + 1) * (law.dimension - width) + width

    def bic(fit: tuple[Filters, int]) -> float:
        return fit[0].loss + bic_penalty(n_parameters(fit[0]), len(X))

    def refit(point: Filters, looseness: float = 1) -> tuple[Filters, int]:
        return fit_filters(point, looseness * options.tol, options.max_iter)

    def padded(lags: int) -> Filters:
        return Filters(series, np.pad(start.A, ((0, lags), (0, 0), (0, 0))), start.h)

    # Each length starts afresh: too short a filter turns A_0 towards the delayed maps, and too long
    # a one drifts along with the source's own.
    if options.n_lags is None:
        tried = (refit(padded(lags), _SCREENING) for lags in range(n_lags + 1))
        best = refit(min(tried, key=bic)[0])
    else:
        best = refit(padded(n_lags))
    # The first sources held their delays as colour.
    while options.n_source_lags is None and (taps := best[0].h.shape[1] - 1):
        shorter = _coloured(best[0], age, taps - 1, is_free=True)
        if bic((shorter, 0)) - bic(best) > _RECOVERABLE * bic_penalty(len(first), len(X)):
            break
        if bic(refitted := refit(shorter)) >= bic(best):
            break
        best = refitted
    point, n_iter = best
    return Convolutive(
        mixture.principal(width),
        unit,
        point.A,
        point.h,
        point.noise,
        point.s.T[series.inside > 0].std(axis=0),
        -point.loss - law.dimension * np.log(unit),
        n_parameters(point),
        n_iter,
        n_iter < options.max_iter,
    )


def _prediction_errors(X: Array, age: Indices, n_lags: int) -> Array:
    """Return what a vector autoregression leaves, of as high an order as the samples allow."""
    order = min(n_lags, len(X) // (_SAMPLES_PER_WEIGHT * X.shape[1]))
    if not order:
        return X
    stride = max(len(X) // (100 * order * X.shape[1]), 1)
    rows = np.flatnonzero(age >= order)[::stride]
    past = np.hstack([X[rows - lag] for lag in range(1, order + 1)])
    weights = np.linalg.lstsq(past.T @ past, past.T @ X[rows], rcond=1e-10)[0]
    return X - sum(
        delayed(X, lag + 1, age) @ one for lag, one in enumerate(np.split(weights, order))
    )


def _first_filter(errors: Array, count: int | None, rng: np.random.Generator) -> Array:
    """Return A_0. Sources have errors that stand far above the rest, or by BIC are not normal."""
    spectrum = Spectrum(errors)
    sizes = np.sqrt(spectrum.powers / len(errors))
    white = spectrum.scores() / sizes
    allowed_orders(None if count is None else np.array([count]), spectrum.rank)

    def bic(found: Unmixing) -> float:
        return bic_penalty(len(found.W) * (len(found.W) + 1) / 2, len(errors)) - found.gain

    falls = np.r_[spectrum.powers[:-1] / spectrum.powers[1:], _CLEAR_FALL]
    fewest = min(falls.argmax() + 1 if falls.max() > _CLEAR_FALL else 1, MOST_SOURCES)
    counts = range(fewest, min(MOST_SOURCES, spectrum.rank) + 1) if count is None else [count]
    W = min((unmix(white[:, :k], rng, False, _START_TOL, _START_ITER) for k in counts), key=bic).W
    return np.linalg.solve(W.T, sizes[: len(W), None] * spectrum.axes(len(W))).astype(float)


def _coloured(point: Filters, age: Indices, n_taps: int, is_free: bool) -> Filters:
    """Whiten each source, with ``n_taps`` lags or as many of them as BIC keeps, to a fit size."""
    products = history_products(point.s.T[point.series.inside > 0], n_taps, age)
    orders = range(n_taps + 1) if is_free else [n_taps]
    h, _ = min(
        (autoregression(products[:, : m + 1, : m + 1]) for m in orders),
        key=lambda fit: np.log(fit[1]).sum() / 2 + bic_penalty(fit[0].size, len(age)),
    )
    # Under the density, the mean magnitude is about 1.17.
    sizes = abs(Filters(point.series, point.A, h).z).sum(axis=1) / len(point.series.places) / 1.17
    return Filters(point.series, point.A * sizes[:, None], h)
