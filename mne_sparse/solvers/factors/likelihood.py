"""Normal laws with a covariance of low rank plus a diagonal, never formed as a matrix.

Probabilistic PCA of order k has the variances l_1..l_k of the training samples along their axes,
and along all D - k others the mean s2 of the remaining ones, zeros included. With y the first k
coordinates of a centred sample x:

    -2 log p = D log 2 pi + sum log l_i + (D - k) log s2 + sum y_i^2 / l_i + (|x|^2 - |y|^2) / s2
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Indices
from .spectrum import Spectrum, eigenpairs, moments

# Sums are held for each fold, and for each way in which folds overlap.
_FEW_FOLDS = 10


@dataclass(frozen=True)
class PrincipalLaw:
    """The variances along all axes of the training samples, in a space of this dimension."""

    variances: Array
    dimension: int

    @classmethod
    def of(cls, spectrum: Spectrum) -> PrincipalLaw:
        """Return the law of highest likelihood."""
        return cls(spectrum.powers / spectrum.n_samples, spectrum.dimension)

    def noise(self, orders: Indices | int) -> Array:
        """Return s2 at each order; 0 if no direction is left."""
        rests = np.r_[np.cumsum(self.variances[::-1])[::-1], 0.0]
        return rests[orders] / np.maximum(self.dimension - orders, 1)

    def log_likelihood(self, squares: Array, totals: Array, orders: Indices) -> Array:
        """Return log p at each order, from rows of squared coordinates and their |x|^2."""
        variances = self.variances[: squares.shape[-1]]
        terms = _running_sums(np.log(variances) + squares / variances)[..., orders]
        rests = np.maximum(totals[..., None] - _running_sums(squares)[..., orders], 0)
        is_left = orders < self.dimension
        noise = np.where(is_left, self.noise(orders), 1.0)
        terms += (self.dimension - orders) * np.log(noise) + is_left * rests / noise
        return -(self.dimension * np.log(2 * np.pi) + terms) / 2

    def training_likelihood(self, orders: Indices) -> Array:
        """Return the mean log p of the training samples at each order."""
        return self.log_likelihood(self.variances, np.asarray(self.variances.sum()), orders)

    def n_parameters(self, orders: Indices | int) -> Array:
        """Count the mean, the axes with their variances, and s2."""
        orders = np.minimum(orders, self.dimension - 1)
        return self.dimension * (orders + 1) - orders * (orders - 1) / 2 + 1


@dataclass(frozen=True)
class PrincipalModel:
    """Probabilistic PCA of one order. ``span`` is a subspace that all samples keep to, if any."""

    mean: Array
    axes: Array
    law: PrincipalLaw
    span: Array | None

    @classmethod
    def of(cls, spectrum: Spectrum, count: int) -> PrincipalModel:
        """Return the model of highest likelihood."""
        is_confined = spectrum.dimension == spectrum.rank < spectrum.n_features
        span = spectrum.axes() if is_confined else None
        return cls(spectrum.mean, spectrum.axes(count), PrincipalLaw.of(spectrum), span)

    @property
    def sizes(self) -> Array:
        """The standard deviation along each axis."""
        return np.sqrt(self.law.variances[: len(self.axes)])

    def white(self, X: Array) -> Array:
        """Return the samples' coordinates, each over its standard deviation."""
        return (X - self.mean) @ (self.axes.T / self.sizes)

    def log_likelihoods(self, X: Array) -> Array:
        """Return each sample's log p."""
        centred = X - self.mean
        inside = centred if self.span is None else centred @ self.span.T
        squares, totals = (centred @ self.axes.T) ** 2, np.einsum("ij,ij->i", inside, inside)
        return self.law.log_likelihood(squares, totals, np.array([len(self.axes)]))[:, 0]


def bic_penalty(n_parameters: Any, n_samples: float) -> Any:
    """Return what BIC adds to the negative log-likelihood of a sample."""
    return n_parameters * np.log(n_samples) / (2 * n_samples)


def held_out_likelihood(spectrum: Spectrum, X: Array, orders: Indices) -> Array:
    """Return the mean log p of new samples at each order."""
    centred = X - spectrum.mean
    squares = np.mean(spectrum.project(centred) ** 2, axis=0)
    # What lies outside a space that all training samples keep to is rounding.
    is_closed = spectrum.dimension == spectrum.rank
    total = squares.sum() if is_closed else np.vdot(centred, centred) / len(X)
    return PrincipalLaw.of(spectrum).log_likelihood(squares, np.asarray(total), orders)


def order_curve(
    X: Array, n_features: int, folds: Sequence[tuple[Indices, Indices]], orders: Indices | None
) -> tuple[Indices, Array, Array]:
    """Return the orders, by default all, and each fold's training and held-out mean log p."""
    fewest = min(len(train) for train, _ in folds)
    is_tall = len(folds) <= _FEW_FOLDS and fewest > n_features == X.shape[1]
    curves = _tall_curves(X, folds) if is_tall else [_fold_curve(X, n_features, *f) for f in folds]
    orders = allowed_orders(orders, min(len(fitted) for fitted, _ in curves) - 1)
    training, held_out = (np.array([pair[k][orders] for pair in curves]) for k in (0, 1))
    return orders, training, held_out


def _fold_curve(X: Array, n_features: int, train: Indices, test: Indices) -> tuple[Array, Array]:
    spectrum = Spectrum(X[train], n_features)
    orders = np.arange(spectrum.most_components + 1)
    fitted = PrincipalLaw.of(spectrum).training_likelihood(orders)
    return fitted, held_out_likelihood(spectrum, X[test], orders)


def _tall_curves(X: Array, folds: Sequence[tuple[Indices, Indices]]) -> list[tuple[Array, Array]]:
    """Sum each set of samples that the folds treat alike just once."""
    sides = np.zeros((len(X), 2 * len(folds)), bool)
    for column, rows in enumerate(side for fold in folds for side in fold):
        sides[rows, column] = True
    kinds = np.zeros(len(X), np.intp)
    for byte in np.packbits(sides, axis=1).T:
        kinds = pd.factorize(256 * kinds + byte)[0]
    origin = X[:: 1 + len(X) // 1000].mean(axis=0, dtype=float)
    sums = np.zeros((2 * len(folds), X.shape[1] + 1, X.shape[1] + 1))
    for kind in range(kinds.max() + 1):
        rows = np.flatnonzero(kinds == kind)
        sums[sides[rows[0]]] += moments(X, rows, origin)
    curves = []
    for train, test in zip(sums[::2], sums[1::2], strict=True):
        n = train[-1, -1]
        centring = np.column_stack([np.eye(X.shape[1]), -train[-1, :-1] / n])
        powers, axes = eigenpairs(centring @ train @ centring.T, (int(n), X.shape[1]))
        law, orders = PrincipalLaw(powers / n, len(powers)), np.arange(len(powers) + 1)
        filters = axes.T @ centring
        squares = np.sum(filters @ test * filters, axis=1) / test[-1, -1]
        curves.append(
            (law.training_likelihood(orders), law.log_likelihood(squares, squares.sum(), orders))
        )
    return curves


def allowed_orders(orders: Indices | None, highest: int) -> Indices:
    """Return the orders, by default all from 1, or raise if the samples are too few for them."""
    if (needed := 1 if orders is None else orders.max()) > highest:
        raise ValueError(
            f"The training samples allow at most {highest} components, by their number and their "
            f"rank, so not {needed}. Ask for fewer, or use more samples."
        )
    return np.arange(1, highest + 1) if orders is None else orders


def factor_likelihood(centred: Array, loadings: Array, noise: Array) -> Array:
    """Return each sample's log p under the covariance ``loadings' loadings + diag(noise)``."""
    spread = np.sqrt(noise)
    white = centred / spread
    _, sizes, axes = np.linalg.svd(loadings / spread, full_matrices=False)
    explained = (white @ axes.T) ** 2 @ (sizes**2 / (1 + sizes**2))
    volume = np.log(2 * np.pi * noise).sum() + np.log1p(sizes**2).sum()
    return -(volume + np.einsum("ij,ij->i", white, white) - explained) / 2


def _running_sums(terms: Array) -> Array:
    return np.cumsum(np.insert(terms, 0, 0.0, axis=-1), axis=-1)
