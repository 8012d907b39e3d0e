"""ICA whose sources are linear in the data: by their densities, or by their autocorrelations."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..solvers.arrays import Array
from ..solvers.checks import is_auto
from ..solvers.independent.decorrelation import Decorrelation
from ..solvers.independent.linear import Infomax
from ..solvers.independent.problem import Mixture
from .independent import IndependentComponents

# A fit that only BIC will see stops at this share of the sampling error of its gradient.
_SHARE_OF_ERROR = 0.5


class LinearSources(IndependentComponents):
    """Sources that are a filter of the first principal components."""

    def _training_sources(self, mixture: Mixture) -> Array:
        sources = mixture.white(len(self._fit.W)) @ self._fit.W.T
        # A map keeps its mean, so that its background is zero and its time course is exact.
        return sources + self._fit.unmixing @ self._fit.mean if self.mode_ == "spatial" else sources

    def _describe(self) -> None:
        filters = self._filters if self.mode_ == "spatial" else self._fit.unmixing.T
        self.unmixing_ = self._reader.full(self._arranged(filters).T)


class InfomaxICA(LinearSources):
    """Maximum-likelihood ICA, for sub- and super-Gaussian sources, by Picard's algorithm.

    Parameters
    ----------
    n_components : int | "auto"
        The number of sources. ``"auto"`` has the best BIC.
    mode : "auto" | "temporal" | "spatial"
        Whether the time courses or the maps are independent. ``"auto"`` is spatial for voxels and
        vertices of images.
    extended : bool | "auto"
        Whether a source may be sub-Gaussian, as a block design or line noise is. ``"auto"`` is
        false in spatial mode: maps are sparse, and the plain density has the heavier tails.
    mask : Nilearn masker | image | path-like | None
        What takes features from images.
    tol, max_iter
        The largest entry of the relative gradient at which to stop, and the most steps.
    random_state : int | None
        The seed of the start.
    verbose : bool | str | int | None
        MNE's log level.

    Attributes
    ----------
    unmixing_ : ndarray, shape (n_components, n_features)
        The filters that give the scores. See :class:`IndependentComponents` for the rest.
    sub_gaussian_ : ndarray of bool, shape (n_components,)
        Which sources have the flat density.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        mode: str = "auto",
        extended: bool | str = "auto",
        mask: Any = None,
        tol: float = 1e-4,
        max_iter: int = 2000,
        random_state: int | None = 0,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.n_components, self.mode, self.extended, self.mask = n_components, mode, extended, mask
        self.tol, self.max_iter, self.random_state, self.verbose = (
            tol,
            max_iter,
            random_state,
            verbose,
        )

    def _separate(self, mixture: Mixture, count: int, near: Any) -> Infomax:
        start, tol = self._rng(), self.tol
        if near is not None:
            start = near.found.resized(count)
            tol = max(tol, _SHARE_OF_ERROR / np.sqrt(len(mixture.stretches)))
        if self.extended not in ("auto", True, False):
            raise ValueError(f'extended must be "auto", True or False, got {self.extended!r}.')
        extended = self.mode_ == "temporal" if is_auto(self.extended) else bool(self.extended)
        return Infomax.fit(mixture, count, start, extended, tol, self.max_iter)

    def _describe(self) -> None:
        super()._describe()
        self.sub_gaussian_ = self._fit.found.signs[self._order] < 0


class MolgedeySchusterICA(LinearSources):
    """ICA by temporal decorrelation, for sources whose autocorrelations differ, even normal ones.

    No lag crosses the end of an epoch, a run, a group or a span that is marked as bad.

    Parameters
    ----------
    n_components : int | "auto"
        The number of sources. ``"auto"`` has the best BIC, with each source an autoregression.
    lags : "auto" | int | array-like of int
        In samples. ``"auto"`` is the one, up to 50, whose sources are least correlated at the
        other lags. Several are used together, which is safer with many sources.
    mode : "temporal" | "spatial"
        In spatial mode, lags run along the order of the features.
    mask : Nilearn masker | image | path-like | None
        What takes features from images.
    verbose : bool | str | int | None
        MNE's log level.

    Attributes
    ----------
    unmixing_ : ndarray, shape (n_components, n_features)
        The filters that give the scores. See :class:`IndependentComponents` for the rest.
    lags_ : ndarray, shape (n_lags,)
        The lags that were used.
    autocorrelations_ : ndarray, shape (n_components, n_lags)
        Each source's at those lags. Sources with about the same ones are not separated.
    """

    _models_time = True

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        lags: str | ArrayLike = "auto",
        mode: str = "temporal",
        mask: Any = None,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.n_components, self.lags, self.mode = n_components, lags, mode
        self.mask, self.verbose = mask, verbose

    def _separate(self, mixture: Mixture, count: int, near: Any) -> Decorrelation:
        if is_auto(self.lags):
            return Decorrelation.fit(mixture, count, None)
        lags = np.unique(self.lags)
        if lags.dtype.kind not in "iu" or not len(lags) or lags[0] < 1:
            raise ValueError(f'lags must be "auto" or whole samples from 1, got {self.lags!r}.')
        return Decorrelation.fit(mixture, count, lags)

    def _describe(self) -> None:
        super()._describe()
        self.lags_, self.autocorrelations_ = (
            self._fit.lags,
            self._fit.autocorrelations.T[self._order],
        )
