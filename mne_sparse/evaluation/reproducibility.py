"""NPAIRS: how well a model predicts, and its maps reproduce, between halves of the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from ..hosts.messages import log_level, logger
from ..hosts.reader import Reader
from ..resampling.parallel import parallel_map
from ..resampling.units import Split
from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_count, is_auto
from ..solvers.factors.spectrum import Spectrum
from .canonical_variates import CanonicalVariates, class_numbers
from .dataset import Dataset
from .measures import true_class_posterior
from .model_maps import MapGetter, maps_of
from .results import Tabled
from .split_half import Agreement, MapSpace, best_point, variate_agreements


@dataclass(frozen=True, repr=False)
class Npairs(Tabled):
    """Prediction and reproducibility at each value of a parameter, and the maps of the best.

    Attributes
    ----------
    parameter : str | None
        What was varied.
    values : list
        Its values; ``[None]`` if nothing was varied.
    best : object
        The value whose medians are nearest to a prediction and a reproducibility of 1, of those
        that predict at least half as far above chance as the highest. For components, that with
        the largest sum of their reproducibilities over one half.
    prediction : ndarray, shape (n_splits, n_values)
        The mean probability of the true class in the other half. Without probabilities it is the
        estimator's ``score``, and for components NaN.
    reproducibility : ndarray, shape (n_splits, n_values)
        The correlation between the halves' maps: their mean, or of the first canonical variate.
    component_reproducibility : ndarray, shape (n_splits, n_maps)
        That of each map at the best value, in the order of the fit to all data.
    z_scores : ndarray, shape (n_maps, n_features)
        The reproducible Z maps at the best value, averaged over the splits.
    units : str
        What was kept whole: ``"groups"``, ``"epochs"``, ``"blocks"`` or ``"samples"``.
    """

    parameter: str | None
    values: list[Any]
    best: Any
    prediction: Array
    reproducibility: Array
    component_reproducibility: Array
    z_scores: Array
    units: str
    _reader: Reader

    @property
    def z_map(self) -> Any:
        """``z_scores`` in the form of the data: an image, Evoked, source estimate or array."""
        return self._reader.layout.wrap(
            self.z_scores[0] if len(self.z_scores) == 1 else self.z_scores
        )

    def to_data_frame(self) -> pd.DataFrame:
        """Return the median ``prediction`` and ``reproducibility`` of each value."""
        medians = {
            n: np.median(getattr(self, n), axis=0) for n in ("prediction", "reproducibility")
        }
        return pd.DataFrame(
            medians, pd.Index(self.values, name=self.parameter, tupleize_cols=False)
        )

    def _summary(self) -> str:
        medians = self.to_data_frame().iloc[self.values.index(self.best)].dropna()
        setting = [f"{self.parameter}={self.best}"] if self.parameter else []
        scores = [f"{name} {value:.2f}" for name, value in medians.items()]
        if len(each := np.median(self.component_reproducibility, axis=0)) > 1 == len(scores):
            scores = [f"reproducibility {each.max():.2f} to {each.min():.2f}"]
        return ", ".join([*setting, *scores, f"{len(self.prediction)} splits"])


def npairs(
    estimator: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    values: Sequence[Any] | None = None,
    parameter: str | None = None,
    n_splits: int = 50,
    get_map: MapGetter = None,
    mask: Any = None,
    n_jobs: int | None = None,
    rng: int | np.random.Generator | None = 0,
    verbose: bool | str | int | None = None,
) -> Npairs:
    """Fit a model on halves of the data, predict each from the other, and compare their maps.

    Parameters
    ----------
    estimator : estimator
        :class:`CanonicalVariates`, or any other with a map. It is not changed.
    X : array-like | images | Epochs | Raw | Evoked | source estimate | list
        The data. If ``y`` has an entry for each epoch, Evoked or estimate, those are the samples.
    y : array-like | None
        The target. Without one, each component gets a reproducibility.
    groups : array-like | None
        The run or subject of each sample, epoch or recording: what is independent. Without them,
        autocorrelated samples are split into blocks with gaps between.
    values : sequence | None
        The values of the parameter. By default the estimator is taken as it is, and
        ``CanonicalVariates()`` gets up to 20 orders.
    parameter : str | None
        What is to vary, if not ``n_components`` or ``n_clusters``.
    n_splits : int
        The number of halvings; fewer if the groups allow no more.
    get_map : str | callable | None
        The attribute that holds the maps, or a function of the fitted estimator. By default
        ``coef_``, ``feature_importances_`` or the components, traced back through a pipeline.
    mask : Nilearn masker | image | path-like | None
        What takes features from images. By default, the estimator's.
    n_jobs : int | None
        The number of splits at once, as in joblib. It does not change the result.
    rng : int | numpy.random.Generator | None
        The seed of the splits.
    verbose : bool | str | int | None
        MNE's log level.

    Returns
    -------
    result : Npairs
        The curve, its best point, and the Z maps there.
    """
    if not as_count(n_splits) >= 1:
        raise ValueError(f"n_splits must be a whole number from 1, got {n_splits!r}.")
    if (values is None and parameter is not None) or (values is not None and not np.size(values)):
        raise ValueError("Pass the values that the parameter is to take, as a list.")
    with log_level(verbose):
        data = Dataset(estimator, X, y, groups, mask)
        is_built_in = type(data.estimator) is CanonicalVariates and get_map is None
        labels = class_numbers(data.y)[1] if is_built_in else data.classes
        splits = data.units.halves(n_splits, np.random.default_rng(rng), labels)
        if len(splits) < n_splits:
            logger.info(f"The {data.units.count} {data.units.kind} give {len(splits)} halvings.")
        name = data.own_name(parameter) if values is not None or is_built_in else None
        settings = [None] if values is None else np.asarray(values, object).tolist()
        if is_built_in and labels is not None and name == "n_components":
            whole, orders = Spectrum(data.samples.X), _orders(values, data.estimator.n_components)
            orders, found = variate_agreements(whole, labels, orders, splits, n_jobs)
            settings, r = orders.tolist(), [one.correlations[:, 0] for one in found]
        else:
            whole, options = None, [{name: value} if name else {} for value in settings]
            found = [_agreement(data, own, splits, get_map, n_jobs) for own in options]
            r = [one.correlations.mean(axis=1) for one in found]
    P, R = np.transpose([one.prediction for one in found]), np.transpose(r)
    if data.y is None:
        best = int(np.argmax([np.sum(np.median(one.correlations, axis=0) - 0.5) for one in found]))
    else:
        best = best_point(P, R, labels if is_classifier(data.estimator) else None)
    z = data.reader.full(found[best].z if whole is None else whole.to_features(found[best].z))
    each, units = found[best].correlations, data.units.kind
    return Npairs(name, settings, settings[best], P, R, each, z, units, data.reader)


def _orders(values: Any, own: Any) -> Indices | None:
    if values is None and is_auto(own):
        return None
    orders = np.atleast_1d(own if values is None else values)
    if orders.dtype.kind not in "iu" or orders.min() < 1:
        raise ValueError(f"The orders must be whole numbers from 1, got {orders.tolist()}.")
    return orders.astype(np.intp)


def _agreement(
    data: Dataset,
    options: dict[str, Any],
    splits: list[Split],
    get_map: MapGetter,
    n_jobs: int | None,
) -> Agreement:
    n_samples, count = data.samples.X.shape
    space, reference = MapSpace.of_features(count), None
    predicts = data.y is not None
    if not predicts or isinstance(data.estimator, CanonicalVariates):
        model = data.fit(np.arange(n_samples), **options)
        reference = maps_of(model, get_map, count)
        if is_auto(options.get("n_components", getattr(model, "n_components", None))):
            # Halves that chose their own orders would have components that cannot be paired.
            options = options | {"n_components": model.n_components_}

    def judge(split: Split) -> tuple[float, Array, Array]:
        models = [data.fit(half, **options) for half in split]
        others = (data.part(half) for half in split[::-1])
        prediction = (
            np.mean(list(map(_prediction, models, others, strict=True))) if predicts else np.nan
        )
        a, b = (maps_of(model, get_map, count) for model in models)
        return float(prediction), *space.compare(a, b, reference)

    judged = parallel_map(judge, splits, n_jobs=n_jobs, description="Splits")
    prediction, r, z = zip(*judged, strict=True)
    return Agreement(np.array(prediction), np.array(r), np.mean(z, axis=0))


def _prediction(model: Any, other: tuple[Any, Any]) -> float:
    if hasattr(model, "predict_proba"):
        return float(true_class_posterior(model, *other).mean())
    if is_classifier(model):
        return float(np.mean(model.predict(other[0]) == other[1]))
    return float(model.score(*other))
