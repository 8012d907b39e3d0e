"""How many components? The bias-variance curve of any estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv

from ..hosts.messages import log_level, warn
from ..resampling.groups import N_FOLDS
from ..resampling.units import Split
from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_count
from . import criteria
from .dataset import Dataset
from .measures import has_likelihood
from .results import Tabled

_CRITERIA = "likelihood", "entries", "prediction", "bic", "stability"
_N_HALVES = 10
# A subspace is stable while its weakest direction keeps this share of the best order's cosine.
_STABLE = 2 / 3


@dataclass(frozen=True, repr=False)
class OrderSelection(Tabled):
    """The loss of each order. Lower is better.

    Attributes
    ----------
    best : int
        The order that was chosen.
    estimator : estimator
        An unfitted copy of the estimator, with that order.
    orders : ndarray, shape (n_orders,)
        The orders that were tried.
    held_out, training : ndarray, shape (n_splits, n_orders)
        The loss of a sample in each split. For BIC they are one row, the loss with and without the
        penalty. For stability they are one less the cosine, and NaN.
    criterion, loss : str
        The criterion, and what its loss is.
    units : str
        What was kept whole: ``"groups"``, ``"epochs"``, ``"blocks"`` or ``"samples"``; or ``"cv"``.
        For a multiway model, ``"entries"`` and the modes along which they were hidden together.
    """

    best: int
    estimator: Any
    orders: Indices
    held_out: Array
    training: Array
    criterion: str
    loss: str
    units: str

    def to_data_frame(self) -> pd.DataFrame:
        """Return the mean ``training`` and ``held_out`` loss of each order.

        ``error`` is the standard error of its difference from the best order, over the splits.
        """
        differences = self.held_out - self.held_out[:, self.orders == self.best]
        columns = {"training": self.training.mean(axis=0), "held_out": self.held_out.mean(axis=0)}
        columns["error"] = pd.DataFrame(differences).sem().to_numpy()
        return pd.DataFrame(columns, pd.Index(self.orders, name="order"))

    def _summary(self) -> str:
        return f"{self.best} of {self.orders[0]} to {self.orders[-1]}, by {self.criterion}"


def select_order(
    estimator: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    orders: ArrayLike | None = None,
    criterion: str = "auto",
    groups: ArrayLike | None = None,
    cv: Any = None,
    parameter: str | None = None,
    mask: Any = None,
    n_jobs: int | None = None,
    rng: int | np.random.Generator | None = 0,
    verbose: bool | str | int | None = None,
) -> OrderSelection:
    """Choose the number of components by how the model generalises.

    Parameters
    ----------
    estimator : estimator
        Any of ours or of scikit-learn's. It is not changed.
    X : array-like | images | Raw | Epochs | Evoked | source estimate | list
        The data. A list of recordings is several runs or subjects. Or a multiway array.
    y : array-like | None
        The target of a supervised model, such as PLS.
    orders : array-like of int | None
        What to try. By default, every order for PCA, and 1 to 20 for other models.
    criterion : "auto" | "likelihood" | "entries" | "prediction" | "bic" | "stability"
        ``"auto"`` is the held-out prediction of ``y`` if there is one; else the held-out
        likelihood if the model has one; else the error on held-out entries.
    groups : array-like | None
        The run or subject of each sample, epoch or recording. A group is never split. Without
        them, autocorrelated samples are split into blocks with gaps between.
    cv : int | splitter | iterable | None
        The number of folds, or of halvings for stability. By default there are 5 folds, or 10 if
        the gaps between blocks take a tenth of the samples; and 10 halvings. Or splits as in
        scikit-learn, which are used as they are; they may number epochs or groups.
    parameter : str | None
        What the order is called, if not ``n_components`` or ``n_clusters``.
    mask : Nilearn masker | image | path-like | None
        What takes features from images. By default, the estimator's.
    n_jobs : int | None
        The number of fits at once, as in joblib. It does not change the result.
    rng : int | numpy.random.Generator | None
        The seed of the splits.
    verbose : bool | str | int | None
        MNE's log level.

    Returns
    -------
    selection : OrderSelection
        The curve, and its best order.
    """
    if criterion not in ("auto", *_CRITERIA):
        raise ValueError(
            f"criterion must be auto or one of {', '.join(_CRITERIA)}, got {criterion!r}."
        )
    if hasattr(estimator, "_select_order"):
        unused = {"y": y, "groups": groups, "parameter": parameter, "mask": mask}
        n_folds = _folds_of_entries(criterion, cv, unused)
        with log_level(verbose):
            return estimator._select_order(X, _checked(orders), n_folds, rng, n_jobs)
    with log_level(verbose):
        data, generator = Dataset(estimator, X, y, groups, mask), np.random.default_rng(rng)
        criterion, name = _resolved(criterion, data), data.own_name(parameter)
        splits = [] if criterion == "bic" else _splits(data, cv, criterion, generator)
        search = criteria.Search(data, name, _checked(orders), splits, generator, n_jobs)
        curve: criteria.Curve = getattr(search, criterion)()
    means = curve.held_out.mean(axis=0)
    place = means.argmin()
    if criterion == "stability":
        place = np.flatnonzero(1 - means >= _STABLE * (1 - means[place]))[-1]
    best = int(curve.orders[place])
    if (
        orders is None
        and best == criteria.HIGHEST_ORDER == curve.orders[-1] < data.samples.X.shape[1] - 1
    ):
        warn(f"The best order is the highest that was tried, {best}. Pass higher orders.")
    chosen = clone(estimator).set_params(**{"estimator__" * data.is_wrapped + name: best})
    units = data.units.kind if cv is None or as_count(cv) > 0 else "cv"
    return OrderSelection(best, chosen, *curve[:3], criterion, curve.loss, units)


def _folds_of_entries(criterion: str, cv: Any, unused: dict[str, Any]) -> int:
    given = [name for name, value in unused.items() if value is not None]
    if given or criterion not in ("auto", "entries") or not (cv is None or as_count(cv) >= 3):
        raise ValueError(
            "A multiway model is judged on held-out entries, and cv is their number of folds, from "
            f"3. Leave out {' and '.join(given) or 'criterion and cv'}; for stability, see "
            "split_half."
        )
    return cv or N_FOLDS


def _resolved(criterion: str, data: Dataset) -> str:
    name, has_law = type(data.estimator).__name__, has_likelihood(data.estimator)
    if criterion == "auto":
        return "prediction" if data.y is not None else "likelihood" if has_law else "entries"
    if criterion in ("likelihood", "bic") and not has_law:
        raise ValueError(f'{name} has no likelihood. Use criterion="entries" or "stability".')
    if criterion == "prediction" and data.y is None:
        raise ValueError("There is nothing to predict. Pass y and a supervised model.")
    if criterion == "entries" and (data.takes_subjects or data.y is not None):
        raise ValueError(f'{name} does not predict entries. Leave criterion="auto".')
    return criterion


def _checked(orders: ArrayLike | None) -> Indices | None:
    if orders is None:
        return None
    given = np.asarray(orders)
    if given.ndim != 1 or not len(given) or given.dtype.kind not in "iu" or given.min() < 0:
        raise ValueError(f"orders must be whole numbers, such as range(1, 21), got {orders!r}.")
    return np.unique(given).astype(np.intp)


def _splits(data: Dataset, cv: Any, criterion: str, rng: np.random.Generator) -> list[Split]:
    if cv is None or not np.isnan(as_count(cv)):
        if cv is not None and cv < 2:
            raise ValueError(f"cv must be at least 2, got {cv}.")
        if criterion == "stability":
            return data.units.halves(cv or _N_HALVES, rng, data.classes)
        return data.units.folds(cv or data.units.n_folds, rng, data.classes)
    samples, splitter = data.samples, check_cv(cv, data.y, classifier=is_classifier(data.estimator))
    # Epochs are not cut.
    items = np.arange(len(samples.X)) if samples.epochs is None else samples.epochs
    firsts = np.unique(items, return_index=True)[1]
    y, groups = None if data.y is None else data.y[firsts], samples.groups[firsts]
    splits = list(splitter.split(firsts, y, groups if groups.any() else None))
    highest = max(np.max(side) for split in splits for side in split)
    if highest == samples.groups.max() and np.asarray(splits[0][0]).dtype != bool:
        items = samples.groups
    places = np.arange(items.max() + 1)
    if highest >= len(places):
        raise ValueError(
            f"cv counts up to {highest}, but there are {len(places)} samples or epochs."
        )
    return [
        (np.flatnonzero(np.isin(items, places[a])), np.flatnonzero(np.isin(items, places[b])))
        for a, b in splits
    ]
