"""What all models of independent sources share: the modes, the number, the signs and the order."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..hosts.messages import logger, warn
from ..hosts.samples import Samples
from ..resampling.dependence import serial_dependence
from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_count, as_number, check_order, is_auto, warn_unfinished
from ..solvers.factors.likelihood import allowed_orders
from ..solvers.factors.spectrum import Spectrum
from ..solvers.independent.problem import Mixture
from ..solvers.signs import peak_signs
from .base import FactorModel

_MODES = "auto", "temporal", "spatial"
# The search for the number of sources ends where none of these steps helps.
_NEIGHBOURS = 1, -1, 2, -2
_UNITS_APART = 1000


class IndependentComponents(FactorModel):
    """The base of the ICA family. See :class:`FactorModel` for the inputs and the other outputs.

    Sources have unit variance, the strongest comes first, and each map has a positive peak, unless
    the model itself settles the sign or the scale. In spatial mode the maps are the sources, and
    the time courses their least-squares weights.

    Attributes
    ----------
    mode_ : str
        ``"temporal"`` or ``"spatial"``.
    log_likelihood_, bic_, n_parameters_
        The mean log-likelihood of a training sample; BIC, of which lower is better; what it counts.
        In spatial mode they are those of probabilistic PCA, since volumes are normal there.
    variance_ratio_, kurtosis_ : ndarray, shape (n_components,)
        Each component's share of the variance, and the excess kurtosis of its source.
    n_iter_, converged_
        The steps of the solver, and whether it finished. The likelihood has local maxima.
    """

    n_components: Any
    random_state: Any
    #: Whether the likelihood is that of a series, whose samples then need not count for fewer.
    _models_time = False
    _is_signed = False
    _reduces = True

    def to_data_frame(self) -> pd.DataFrame:
        """Return each component's ``variance_ratio`` and ``kurtosis``."""
        check_is_fitted(self)
        columns = {"variance_ratio": self.variance_ratio_, "kurtosis": self.kurtosis_}
        return pd.DataFrame(columns).rename_axis("component")

    def _separate(self, mixture: Mixture, count: int, near: Any) -> Any:
        """Fit this many sources. ``near`` is a fit of another number, in a search."""
        raise NotImplementedError

    def _describe(self) -> None:
        """Set the model's own attributes."""

    def _highest(self, mixture: Mixture) -> int:
        return mixture.spectrum.most_components

    def _highest_tried(self, mixture: Mixture) -> int:
        return self._highest(mixture)

    def _read_first(self, X: Any, y: Any, groups: ArrayLike | None) -> tuple[Samples, Any]:
        samples, target = super()._read_first(X, y, groups)
        reader = self._reader
        is_temporal = self._resolved_mode(reader.layout) == "temporal"
        if self._reduces and is_temporal and reader.layout.masker is None:
            deviations = samples.X.std(axis=0)
            # The principal components would hide the small features.
            if deviations.max() > _UNITS_APART * deviations.min():
                logger.info("The features' sizes are far apart, so each is divided by its own.")
                reader.scale = reader.scale * deviations
                samples = replace(samples, X=samples.X / deviations)
        return samples, target

    def _learn(self, samples: Samples, y: None) -> Array:
        volumes, mixture = self._prepare(samples)
        if not is_auto(self.n_components):
            fit = self._separate(
                mixture, self._allowed(volumes, mixture, [self.n_components])[0], None
            )
        elif self.mode_ == "spatial":
            fit = self._separate(mixture, min(volumes.normal_order(), self._highest(mixture)), None)
        else:
            fit = self._search(mixture)
        return self._adopt(volumes, mixture, fit)

    def _sweep(
        self, X: Any, orders: Indices, for_bic: bool, groups: ArrayLike | None = None
    ) -> Iterator[tuple[int, Self]]:
        """Become the fit of each order in turn, from the highest, each started from the last."""
        samples, fit = self._read_first(X, None, groups)[0], None
        volumes, mixture = self._prepare(samples)
        for count in self._allowed(volumes, mixture, orders)[::-1]:
            fit = self._separate(mixture, count, fit)
            if for_bic:
                self._rate(volumes, fit)
            else:
                self._keep(samples, self._adopt(volumes, mixture, fit))
            yield count, self

    def _prepare(self, samples: Samples) -> tuple[Mixture, Mixture]:
        """Return the samples, and what is separated: the same, or in spatial mode features."""
        check_order(self.n_components)
        if (mode := getattr(self, "mode", "temporal")) not in _MODES:
            raise ValueError(f"mode must be one of {', '.join(_MODES)}, got {mode!r}.")
        tol, max_iter = getattr(self, "tol", 1), getattr(self, "max_iter", 1)
        if not (as_number(tol) > 0 and as_count(max_iter) >= 1):
            raise ValueError(
                f"Need tol > 0 and a whole max_iter from 1, got {tol=} and {max_iter=}."
            )
        self.mode_ = self._resolved_mode(self._reader.layout)
        X, is_spatial = samples.X, self.mode_ == "spatial"
        count = max(len(X) / serial_dependence(X).inflation, 2)
        volumes = Mixture(
            Spectrum(X), samples.stretches, count, self._models_time and not is_spatial
        )
        if not is_spatial:
            return volumes, volumes
        if X.shape[1] < 3:
            raise ValueError(f"{X.shape[1]} feature(s) are too few for spatial mode.")
        features = Spectrum((X - volumes.spectrum.mean).T)
        return volumes, Mixture(features, np.zeros(X.shape[1], np.intp), X.shape[1])

    def _resolved_mode(self, layout: Any) -> str:
        mode = getattr(self, "mode", "temporal")
        return mode if mode != "auto" else "temporal" if layout.adjacency is None else "spatial"

    def _allowed(self, volumes: Mixture, mixture: Mixture, orders: Any) -> list[int]:
        check_order(min(orders))
        highest = self._highest(mixture)
        if self.mode_ == "spatial":
            highest = min(highest, volumes.spectrum.most_components)
        return allowed_orders(np.array(orders), highest).tolist()

    def _search(self, mixture: Mixture) -> Any:
        """Climb BIC, in steps that double while they help, from the order of normal sources."""
        start = min(mixture.normal_order(), highest := self._highest_tried(mixture))
        fits = {start: self._separate(mixture, allowed_orders(np.array([start]), highest)[0], None)}

        def loss(count: int) -> float:
            fit = fits[count]
            return mixture.penalty(fit.n_parameters) - fit.log_likelihood

        def is_better(count: int, best: int) -> bool:
            if count not in fits:
                fits[count] = self._separate(mixture, count, fits[best])
            return loss(count) < loss(best)

        best, steps = start, list(_NEIGHBOURS)
        while steps:
            count = int(np.clip(best + steps.pop(0), 1, highest))
            if is_better(count, best):
                best, steps = count, [2 * (count - best), *_NEIGHBOURS]
        if best == highest < mixture.spectrum.most_components:
            warn(f"The data hold at least {best} sources, the most tried. Set n_components.")
        # Passing the number back as n_components must give the same fit.
        return fits[start] if best == start else self._separate(mixture, best, None)

    def _rate(self, volumes: Mixture, fit: Any) -> None:
        """Set the likelihood and BIC, and report a solver that did not finish."""
        count, likelihood, n_parameters = len(fit.mixing), fit.log_likelihood, fit.n_parameters
        if self.mode_ == "spatial":
            likelihood = volumes.law.training_likelihood(np.array([count]))[0]
            n_parameters = volumes.law.n_parameters(count)
        self.log_likelihood_, self.n_parameters_ = float(likelihood), int(n_parameters)
        self._penalty = volumes.penalty(n_parameters)
        self.bic_ = 2 * volumes.n_counted * (self._penalty - self.log_likelihood_)
        self.n_iter_, self.converged_ = max(fit.n_iter, 1), bool(fit.converged)
        if not fit.converged:
            warn_unfinished(f"{type(self).__name__} with {count} sources", fit.n_iter)

    def _adopt(self, volumes: Mixture, mixture: Mixture, fit: Any) -> Array:
        """Put the sources in their order, and return the scores."""
        self._rate(volumes, fit)
        self._fit, count = fit, len(fit.mixing)
        sources = self._training_sources(mixture)
        self._mean, maps, scores = fit.mean, fit.mixing, sources
        if self.mode_ == "spatial":
            self._normal, maps = volumes.principal(count), sources.T
            self._mean = self._normal.mean
            self._filters: Any = np.linalg.pinv(maps)
            scores = mixture.spectrum.X.T @ self._filters
        powers = self._powers(maps, scores)
        self._order = self._ranking(powers)
        self._signs = np.ones(count) if self._is_signed else peak_signs(maps)[self._order]
        self._patterns = self._arranged(maps.T).T
        self.variance_ratio_ = powers[self._order] / volumes.law.variances.sum()
        self.kurtosis_ = _kurtosis(sources)[self._order]
        self._describe()
        return self._arranged(scores)

    def _training_sources(self, mixture: Mixture) -> Array:
        return self._fit.sources(mixture.spectrum.X, mixture.stretches)

    def _powers(self, maps: Array, scores: Array) -> Array:
        variances = np.einsum("ij,ij->j", scores, scores) / len(scores) - scores.mean(axis=0) ** 2
        return np.sum(maps**2, axis=1) * variances

    def _ranking(self, powers: Array) -> Indices:
        return np.argsort(-powers, kind="stable")

    def _arranged(self, values: Array) -> Array:
        """Give values with the sources on their last axis the order and signs of the components."""
        return values[..., self._order] * self._signs

    def _scores(self, samples: Samples) -> Array:
        if self.mode_ == "spatial":
            return self._arranged((samples.X - self._mean) @ self._filters)
        return self._arranged(self._fit.sources(samples.X, samples.stretches))

    def _log_likelihoods(self, samples: Samples) -> Array:
        if self.mode_ == "spatial":
            return self._normal.log_likelihoods(samples.X)
        return self._fit.log_likelihoods(samples.X, samples.stretches)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.random_state)


def _kurtosis(sources: Array) -> Array:
    squares = np.square(sources - sources.mean(axis=0))
    fourth = np.einsum("ij,ij->j", squares, squares) / len(squares)
    return fourth / np.maximum(squares.mean(axis=0) ** 2, np.finfo(float).tiny) - 3
