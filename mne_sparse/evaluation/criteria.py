"""The loss of each order, by each criterion."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import PCA, FactorAnalysis

from ..resampling.dependence import serial_dependence
from ..resampling.parallel import parallel_map, progress
from ..resampling.units import Split
from ..solvers.arrays import Array, Indices
from ..solvers.factors.likelihood import PrincipalLaw, allowed_orders, bic_penalty, order_curve
from ..solvers.factors.spectrum import Spectrum, compact
from .dataset import Dataset
from .entries import entry_error, feature_parts
from .measures import MEASURES, generative_log_loss, natural_measure
from .model_maps import span_of

HIGHEST_ORDER = 20
_LOG_LOSS = "Negative log-likelihood of a sample"


class Curve(NamedTuple):
    """The losses as (splits, orders), and what they are."""

    orders: Indices
    held_out: Array
    training: Array
    loss: str


@dataclass(frozen=True)
class Search:
    """Each public method is a criterion. Those of PCA need one decomposition for all orders."""

    data: Dataset
    name: str
    orders: Indices | None
    splits: list[Split]
    rng: np.random.Generator
    n_jobs: int | None

    def likelihood(self) -> Curve:
        """Score the held-out samples under the model's law."""
        if not self._is_pca:
            return self._in_folds(
                lambda m, rows: generative_log_loss(m, self.data.part(rows)[0]), _LOG_LOSS
            )
        X = self.data.samples.X
        orders, training, held_out = order_curve(compact(X), X.shape[1], self.splits, self.orders)
        return Curve(orders, -held_out, -training, _LOG_LOSS)

    def prediction(self) -> Curve:
        """Predict the target of the held-out samples."""
        name = natural_measure([self.data.estimator])

        def loss(model: Any, rows: Indices) -> float:
            return MEASURES[name](model, *self.data.part(rows))

        return self._in_folds(loss, name.replace("_", " ").capitalize())

    def entries(self) -> Curve:
        """Predict some features of the held-out samples from the others."""
        X = self.data.samples.X
        parts = feature_parts(X.shape[1], self.rng)
        return self._in_folds(
            lambda m, rows: entry_error(m, X[rows], parts), "Squared error of an entry"
        )

    def bic(self) -> Curve:
        """Penalise the likelihood of all samples, of which autocorrelated ones count for fewer."""
        X, rows = self.data.samples.X, np.arange(len(self.data.samples.X))
        n = len(X) / serial_dependence(X).inflation
        if self._is_pca:
            spectrum = Spectrum(X)
            law, orders = PrincipalLaw.of(spectrum), self._principal_orders([spectrum])
            losses = -law.training_likelihood(orders)
            penalties = bic_penalty(law.n_parameters(orders), n)
        else:

            def terms(model: Any) -> tuple[float, float]:
                if hasattr(model, "bic_"):
                    return -model.log_likelihood_, model._penalty
                loss = generative_log_loss(model, self.data.part(rows)[0])
                return loss, bic_penalty(_n_parameters(model, X), n)

            orders = self._orders
            losses, penalties = self._curve(rows, orders, terms).T
        return Curve(orders, (losses + penalties)[None], losses[None], _LOG_LOSS)

    def stability(self) -> Curve:
        """Measure the widest angle between the components' spans in two halves."""
        X = self.data.samples.X
        if self._is_pca:
            Q = compact(X)
            pairs = [[Spectrum(Q[half], X.shape[1]) for half in split] for split in self.splits]
            orders = self._principal_orders([half for pair in pairs for half in pair])
            # The whole space is the same in any two halves.
            orders = (
                orders
                if self.orders is not None
                else orders[: min(2 * HIGHEST_ORDER, len(orders) - 1) or 1]
            )
            products = [a.axes(orders[-1]) @ b.axes(orders[-1]).T for a, b in pairs]
            cosines = [[_least_cosine(P[:k, :k]) for k in orders] for P in products]
        else:

            def cosine(task: tuple[Split, int]) -> float:
                models = (self.data.fit(half, **{self.name: task[1]}) for half in task[0])
                a, b = (span_of(model, X.shape[1]) for model in models)
                return _least_cosine(a @ b.T)

            orders = self._orders
            cosines = self._map(cosine, list(product(self.splits, orders.tolist())))
        losses = 1 - np.reshape(cosines, (-1, len(orders)))
        return Curve(orders, losses, np.full_like(losses, np.nan), "1 - cosine between halves")

    @property
    def _is_pca(self) -> bool:
        model = self.data.estimator
        return self.name == "n_components" and (isinstance(model, PCA) or hasattr(model, "_is_pca"))

    @property
    def _orders(self) -> Indices:
        if self.orders is not None:
            return self.orders
        X = self.data.samples.X
        fewest = min((len(rows) for rows, _ in self.splits), default=len(X))
        rank = Spectrum(X).rank if X.shape[1] <= 20 * HIGHEST_ORDER else X.shape[1]
        # There can be more clusters than dimensions.
        highest = HIGHEST_ORDER if hasattr(self.data.estimator, "fit_predict") else rank - 1
        return np.arange(1, max(min(HIGHEST_ORDER, highest, fewest // 2), 1) + 1)

    def _principal_orders(self, spectra: list[Spectrum]) -> Indices:
        if self.orders is None:
            return min((spectrum.sound_orders for spectrum in spectra), key=len)
        return allowed_orders(self.orders, min(spectrum.most_components for spectrum in spectra))

    def _in_folds(self, loss: Callable[[Any, Indices], float], name: str) -> Curve:
        def curve(task: tuple[Split, Indices]) -> Array:
            (train, test), some = task
            return self._curve(train, some, lambda model: (loss(model, test), loss(model, train)))

        orders = self._orders
        batches = [orders] if self.data.sweeps(self.name) else list(orders[:, None])
        losses = np.concatenate(self._map(curve, list(product(self.splits, batches))))
        held_out, training = losses.T.reshape(2, len(self.splits), len(orders))
        return Curve(orders, held_out, training, name)

    def _curve(self, rows: Indices, orders: Indices, measure: Callable[[Any], Any]) -> Array:
        models = progress(
            "Orders", self.data.each_order(rows, self.name, orders, not self.splits), len(orders)
        )
        found = {order: measure(model) for order, model in models}
        return np.array([found[order] for order in orders])

    def _map(self, function: Callable[[Any], Any], tasks: list[Any]) -> list[Any]:
        return parallel_map(function, tasks, n_jobs=self.n_jobs, description="Fits")


def _least_cosine(products: Array) -> float:
    return float(np.linalg.svdvals(products)[-1]) if products.size else 0.0


def _n_parameters(model: Any, X: Array) -> float:
    own = getattr(model, "estimator_", model)
    if isinstance(own, FactorAnalysis):
        k, D = own.components_.shape
        return D * (k + 2) - k * (k - 1) / 2
    if hasattr(own, "n_parameters_"):
        return own.n_parameters_
    if not hasattr(own, "bic"):
        raise ValueError(f'{type(own).__name__} does not count its parameters. Use "likelihood".')
    some = X[:3] / model.unit_
    return (own.bic(some) + 2 * len(some) * own.score(some)) / np.log(len(some))
