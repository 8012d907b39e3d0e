"""Learning curves: a measure against the number of training samples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import learning_curve

from ..hosts.messages import log_level
from ..resampling.groups import N_FOLDS
from ..resampling.parallel import parallel_map
from ..resampling.units import Split
from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_count, is_auto
from ..solvers.stopping import stop_if_abandoned
from .dataset import ORDER_NAMES, Dataset
from .measures import get_scorer, is_loss, natural_measure
from .results import Tabled

_N_SIZES, _SMALLEST_SHARE, _FEWEST = 8, 0.1, 10


@dataclass(frozen=True, repr=False)
class LearningCurves(Tabled):
    """A measure at each training size, for each model.

    Attributes
    ----------
    sizes : ndarray, shape (n_sizes,)
        The numbers of training samples.
    held_out, training : dict of ndarray, each of shape (n_splits, n_sizes)
        The measure on samples of other units, and on the training samples. A loss is not negated.
    measure : str
        Its name.
    """

    sizes: Indices
    held_out: dict[Any, Array]
    training: dict[Any, Array]
    measure: str

    def to_data_frame(self) -> pd.DataFrame:
        """Return the mean held-out measure, with a column for each model."""
        means = {name: values.mean(axis=0) for name, values in self.held_out.items()}
        return pd.DataFrame(means, pd.Index(self.sizes, name="size"))

    def _summary(self) -> str:
        names = ", ".join(map(str, self.held_out))
        return f"{self.measure} of {names}, {self.sizes[0]} to {self.sizes[-1]} samples"


def learning_curves(
    estimators: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    sizes: ArrayLike | None = None,
    measure: str = "auto",
    groups: ArrayLike | None = None,
    n_splits: int = 20,
    mask: Any = None,
    n_jobs: int | None = None,
    rng: int | np.random.Generator | None = 0,
    verbose: bool | str | int | None = None,
) -> LearningCurves:
    """Measure how models generalise as their training set grows, on the same draws.

    Parameters
    ----------
    estimators : estimator | dict
        One model, or several by name.
    X, y, groups, mask
        As in :func:`npairs`.
    sizes : array-like | None
        Numbers of training samples, or shares of the most, which is four fifths of the data.
    measure : str
        As in :func:`get_scorer`. ``"auto"`` is the generative log loss without ``y``; with it, the
        predictive log loss if all models give probabilities, and else the squared error.
    n_splits : int
        The number of draws. Each tests on a fifth of the units, and adds the others to the training
        set in a random order, with the classes in proportion.
    n_jobs, rng, verbose
        As in :func:`npairs`.

    Returns
    -------
    curves : LearningCurves
        The measure of each draw.
    """
    named = (
        estimators if isinstance(estimators, Mapping) else {type(estimators).__name__: estimators}
    )
    if not (named and as_count(n_splits) >= 1):
        raise ValueError(
            f"Need an estimator, and n_splits as a whole number from 1, got {n_splits!r}."
        )
    if sizes is not None and not (np.size(sizes) and np.isfinite(np.asarray(sizes, float)).all()):
        raise ValueError(f"sizes must be numbers of training samples, or shares, got {sizes!r}.")
    measure = natural_measure(list(named.values())) if is_auto(measure) else measure
    scorer, sign = get_scorer(measure), -1 if is_loss(measure) else 1
    held_out, training, splits = {}, {}, None
    with log_level(verbose):
        for name, estimator in named.items():
            data = Dataset(estimator, X, y, groups, mask)
            if data.takes_subjects or data.takes_images:
                raise TypeError(
                    f"{name} takes no single samples. Use scikit-learn's learning_curve."
                )
            splits = splits or _growing_splits(data, n_splits, np.random.default_rng(rng))
            sizes = _default_sizes(data, named, len(splits[0][0])) if sizes is None else sizes
            curve = _curve_of_a_split(data, sizes, scorer)
            found = parallel_map(curve, splits, n_jobs=n_jobs, description="Splits")
            used, own, other = map(np.array, zip(*found, strict=True))
            training[name], held_out[name] = sign * own[..., 0], sign * other[..., 0]
    return LearningCurves(used[0], held_out, training, measure)


def _curve_of_a_split(data: Dataset, sizes: ArrayLike, scorer: Any) -> Callable[[Split], Any]:
    def score(*arguments: Any) -> float:
        stop_if_abandoned()
        return scorer(*arguments)

    rows = np.arange(len(data.samples.X))
    X = data.samples.X if data.y is None else data.part(rows)[0]
    options = {"train_sizes": sizes, "scoring": score, "params": data.fit_options(rows)}
    return lambda split: learning_curve(
        data.model(), X, data.y, cv=[split], n_jobs=1, error_score="raise", **options
    )


def _default_sizes(data: Dataset, named: Mapping[Any, Any], most: int) -> Indices:
    given = [item for model in named.values() for item in model.get_params().items()]
    orders = [value for name, value in given if name.endswith(ORDER_NAMES) and as_count(value) > 0]
    fewest = max(_FEWEST, _SMALLEST_SHARE * most, *(2 * order for order in orders))
    if data.classes is not None:
        fewest = max(fewest, 2 * len(data.classes) / np.bincount(data.classes).min())
    return np.unique(np.geomspace(min(fewest, most), most, _N_SIZES).round().astype(np.intp))


def _growing_splits(data: Dataset, count: int, rng: np.random.Generator) -> list[Split]:
    """Return splits whose training samples are in the order in which they are to be added."""
    splits: list[Split] = []
    while len(splits) < count:
        for train, test in data.units.folds(N_FOLDS, rng, data.classes):
            turns = rng.permutation(data.units.count)[data.units.labels[train]]
            train = train[np.argsort(turns, kind="stable")]
            if data.classes is not None:
                by_class = pd.Series(train).groupby(data.classes[train])
                shares = by_class.cumcount() / by_class.transform("size")
                train = train[np.argsort(shares.to_numpy(), kind="stable")]
            splits.append((train, test))
    most = min(len(train) for train, _ in splits)
    return [(train[:most], test) for train, test in splits[:count]]
