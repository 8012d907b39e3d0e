"""PCA with Fisher's discriminant, as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d

from ..hosts.estimator import MaskedEstimator
from ..hosts.messages import log_level
from ..hosts.reader import Reader
from ..resampling.units import Split, Units
from ..solvers.arrays import Array, Indices
from ..solvers.checks import check_order, is_auto
from ..solvers.factors.discriminant import (
    canonical_variates,
    class_posteriors,
    for_new_samples,
    highest_order,
)
from ..solvers.factors.likelihood import allowed_orders
from ..solvers.factors.spectrum import Spectrum
from .split_half import best_point, variate_agreements

_N_SPLITS, _N_FOLDS = 20, 10
# Each half needs a variance within the classes.
_LEAST_CLASS, _LEAST_MEAN_CLASS = 2, 4


class CanonicalVariates(ClassifierMixin, TransformerMixin, MaskedEstimator):
    """Fisher's discriminants of the first principal components: the built-in model of NPAIRS.

    Parameters
    ----------
    n_components : int | "auto"
        The number of principal components. ``"auto"`` takes the best point of NPAIRS, which weighs
        the map's reproducibility as much as the prediction.
    mask : Nilearn masker | image | path-like | None
        What takes features from images.
    random_state : int | None
        The seed of the splits and folds.
    verbose : bool | str | int | None
        MNE's log level.

    Attributes
    ----------
    components_ : ndarray, shape (n_variates, n_features)
        The weights of each canonical variate, which has about unit variance within the classes in
        new samples. There is at most one fewer than classes. With two, it rises towards
        ``classes_[1]``.
    maps_ : image | Evoked | source estimate | ndarray
        The same in the form of the data.
    centres_ : ndarray, shape (n_classes, n_variates)
        The mean of each class in new samples, as folds of the training samples tell it.
    classes_, priors_ : ndarray
        The classes, and their shares of the training samples.
    n_components_ : int
        The number of principal components.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        mask: Any = None,
        random_state: int | None = 0,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.n_components, self.mask = n_components, mask
        self.random_state, self.verbose = random_state, verbose

    def fit(self, X: Any, y: ArrayLike, *, groups: ArrayLike | None = None) -> Self:
        """Find the variates.

        Parameters
        ----------
        X : array-like | images | Epochs | list of Evoked or source estimates
            The samples.
        y : array-like, shape (n_samples,)
            Their classes.
        groups : array-like | None
            Their runs or subjects, which splits keep whole and a masker cleans one by one.

        Returns
        -------
        self : CanonicalVariates
            The fitted estimator.
        """
        self._forget()
        check_order(self.n_components)
        classes, labels = class_numbers(y)
        with log_level(self.verbose):
            self._reader = Reader(X, self.mask, labels)
            samples = self._reader.learn(X, groups, self, labels)
            labels, spectrum = labels[samples.rows], Spectrum(samples.X)
            if len(np.unique(labels)) < len(classes):
                raise ValueError("A class lies only in spans that are marked as bad. Leave it out.")
            units = Units.of(samples.X, samples.groups, samples.epochs, labels.astype(str))
            rng = np.random.default_rng(self.random_state)
            order = self._order(spectrum, units, labels, rng)
        orders = allowed_orders(np.array([order]), highest_order(spectrum, len(classes)))
        found = canonical_variates(spectrum, labels, orders)
        directions, centres = found.directions[0, :order], found.centres[0, :, :order]
        if _can_split(labels):
            folds = _folds(units, labels, rng)
            directions, centres = for_new_samples(
                spectrum.scores(), labels, directions, centres, folds
            )
        self._mean, self._weights = spectrum.mean, directions @ spectrum.axes(order)
        self.components_, self.centres_ = self._reader.full(self._weights), centres
        self.classes_, self.priors_, self.n_components_ = classes, np.exp(found.log_priors), order
        return self

    def transform(self, X: Any, *, groups: ArrayLike | None = None) -> Array:
        """Return the variates. If runs are cleaned, X must hold whole ones, with ``groups``."""
        check_is_fitted(self)
        samples = self._reader.read(X, groups, self, is_selection=True)
        return (samples.X - self._mean) @ self._weights.T

    def predict_log_proba(self, X: Any, *, groups: ArrayLike | None = None) -> Array:
        """Return the log of each class's posterior probability."""
        variates = self.transform(X, groups=groups)
        return class_posteriors(np.asarray(variates), self.centres_, np.log(self.priors_))

    def predict_proba(self, X: Any, *, groups: ArrayLike | None = None) -> Array:
        """Return each class's posterior probability."""
        return np.exp(self.predict_log_proba(X, groups=groups))

    def predict(self, X: Any, *, groups: ArrayLike | None = None) -> NDArray[Any]:
        """Return the most probable class."""
        chosen = self.predict_log_proba(X, groups=groups).argmax(axis=1)
        return self.classes_[chosen]

    def score(self, X: Any, y: ArrayLike, *, groups: ArrayLike | None = None) -> float:
        """Return the accuracy."""
        return float(accuracy_score(y, self.predict(X, groups=groups)))

    @property
    def maps_(self) -> Any:
        """The weights in the form of the data."""
        check_is_fitted(self)
        return self._reader.wrap(self._weights[0] if len(self._weights) == 1 else self._weights)

    def _order(
        self, spectrum: Spectrum, units: Units, labels: Indices, rng: np.random.Generator
    ) -> int:
        if not is_auto(self.n_components):
            return int(self.n_components)
        if not _can_split(labels):
            return 1
        splits = units.halves(_N_SPLITS, rng, labels)
        orders, found = variate_agreements(spectrum, labels, None, splits, None)
        scores = np.transpose(
            [(one.prediction, one.correlations[:, 0]) for one in found], (1, 2, 0)
        )
        return int(orders[best_point(scores[0], scores[1], labels)])


def _can_split(labels: Indices) -> bool:
    counts = np.bincount(labels)
    return bool(counts.min() >= _LEAST_CLASS and counts.mean() >= _LEAST_MEAN_CLASS)


def _folds(units: Units, labels: Indices, rng: np.random.Generator) -> list[Split]:
    try:
        return units.folds(_N_FOLDS, rng, labels)
    except ValueError:
        # A class lies in one unit. Single samples still show most of the inflation.
        return Units(np.arange(len(labels)), "samples").folds(_N_FOLDS, rng, labels)


def class_numbers(y: Any) -> tuple[NDArray[Any], Indices]:
    """Return the classes, and each sample's place among them."""
    if y is None:
        raise ValueError("CanonicalVariates requires y to be passed, but the target y is None.")
    assert_all_finite(y := column_or_1d(y, warn=True), input_name="y")
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y holds only {classes.tolist()}, and one class leaves nothing to tell apart."
        )
    return classes, labels
