"""ICA of sources that reach the channels with delays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, check_is_fitted

from ..hosts.messages import warn
from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_count, is_auto
from ..solvers.independent.bandwidth import passband
from ..solvers.independent.convolutive import (
    MOST_LAGS,
    MOST_SOURCES,
    Convolutive,
    Options,
    fit_convolutive,
)
from ..solvers.independent.lags import ages, convolved, lagged_products
from ..solvers.independent.problem import Mixture
from .independent import IndependentComponents


class ConvolutiveICA(IndependentComponents):
    """Sources that each add a short movie to the data, found through a stable inverse filter.

    No lag crosses the end of an epoch, a run, a group or a span that is marked as bad.

    Parameters
    ----------
    n_components : int | "auto"
        The number of sources. ``"auto"`` counts, up to 8, those whose unpredictable part stands
        far above the noise or, by BIC, has heavy tails.
    n_lags : int | "auto"
        The longest delay, in samples. ``"auto"`` has the best BIC, up to 10.
    n_source_lags : int | "auto"
        The order of each source's own autoregression, which keeps its colour from passing for
        delays. ``"auto"`` has the best BIC, up to 16.
    mask, random_state, verbose
        As in :class:`InfomaxICA`.
    tol, max_iter
        The gain of a step in the log-likelihood of a sample, for each source, at which to stop,
        and the most steps.

    Attributes
    ----------
    filters_ : ndarray, shape (n_lags + 1, n_components, n_features)
        What a source of one adds at each lag. ``components_`` and ``maps_`` are the first, and
        :meth:`movie` is all. See :class:`IndependentComponents` for the rest.
    source_filters_ : ndarray, shape (n_components, n_source_lags + 1)
        The filter that whitens each source.
    n_lags_, n_source_lags_ : int
        What was used.
    """

    _models_time = True

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_lags: int | str = "auto",
        n_source_lags: int | str = "auto",
        mask: Any = None,
        tol: float = 1e-5,
        max_iter: int = 1000,
        random_state: int | None = 0,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.n_components, self.n_lags, self.n_source_lags = n_components, n_lags, n_source_lags
        self.mask, self.tol, self.max_iter = mask, tol, max_iter
        self.random_state, self.verbose = random_state, verbose

    def movie(self, component: int) -> Any:
        """Return what a source of one adds at each lag, in the data's units.

        It is an Evoked or a source estimate whose times are the lags, a 4D image with a volume for
        each, or an array of (lags, features).
        """
        check_is_fitted(self)
        if np.ndim(component):
            raise ValueError(f"A movie is of one component, got {component!r}.")
        (chosen,) = self._chosen(component)
        frames = self._reader.full(self._delayed[:, chosen] * self._reader.scale)
        return self._reader.layout.movie(frames)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Return the samples that one unbroken stretch of sources stands for."""
        check_is_fitted(self)
        sources = check_array(X)
        mixed = convolved(sources, self._delayed, np.arange(len(sources)))
        return self._reader.full((mixed + self._mean) * self._reader.scale)

    def _separate(self, mixture: Mixture, count: int | None, near: Any) -> Convolutive:
        lags: Any = [
            None if is_auto(value) else value for value in (self.n_lags, self.n_source_lags)
        ]
        if not all(value is None or as_count(value) >= 0 for value in lags):
            raise ValueError(
                f'n_lags and n_source_lags must be "auto" or whole samples, got {lags}.'
            )
        self._refuse_low_passed(mixture)
        options = Options(lags[0], lags[1], self.tol, self.max_iter)
        return fit_convolutive(mixture, count, options, self._rng())

    def _refuse_low_passed(self, mixture: Mixture) -> None:
        share = passband(mixture.white(1), mixture.stretches)
        if share < 1:
            rate = self._reader.layout.sfreq
            slower = f"{share * rate:.0f} Hz" if rate else f"{share:.0%} of their rate"
            raise ValueError(
                f"The data are low-passed at about {share:.0%} of their band. That makes the "
                f"sources' innovations normal, and delays cannot be found. Resample to {slower}, "
                "or use the data without the low-pass."
            )

    def _search(self, mixture: Mixture) -> Convolutive:
        fit = self._separate(mixture, None, None)
        if len(fit.mixing) == MOST_SOURCES < mixture.spectrum.rank:
            warn(
                f"The data hold at least {MOST_SOURCES} sources, the most tried. Set n_components."
            )
        return fit

    def _training_sources(self, mixture: Mixture) -> Array:
        self._age = ages(mixture.stretches)
        return super()._training_sources(mixture)

    def _powers(self, maps: Array, scores: Array) -> Array:
        filters, lags = self._fit.filters, np.arange(len(self._fit.filters))
        own = np.array(
            [lagged_products(scores, lag, self._age).diagonal() for lag in lags.tolist()]
        )
        return np.einsum("akd,bkd,abk->k", filters, filters, own[abs(lags - lags[:, None])])

    def _describe(self) -> None:
        self._delayed = self._arranged(self._fit.filters.mT).mT
        self.filters_, self.source_filters_ = (
            self._reader.full(self._delayed),
            self._fit.h[self._order],
        )
        self.n_lags_, self.n_source_lags_ = len(self.filters_) - 1, self._fit.h.shape[1] - 1
        if is_auto(self.n_lags) and self.n_lags_ == MOST_LAGS:
            warn(f"The best filters are the longest tried, of {MOST_LAGS} lags. Set n_lags.")

    def _mix(self, scores: Array, chosen: Indices, stretches: Indices, out: Array) -> Array:
        return convolved(scores, self._delayed[:, chosen], ages(stretches), out)
