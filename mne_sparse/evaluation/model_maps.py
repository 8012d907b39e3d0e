"""The maps of any fitted estimator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from mne.decoding import Scaler, Vectorizer
from sklearn.base import OneToOneFeatureMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline

from ..solvers.arrays import Array
from .adapted import Adapted, is_non_negative

MapGetter = str | Callable[[Any], Any] | None

_NAMES = "coef_", "feature_importances_", "components_"


def maps_of(model: Any, get_map: MapGetter, n_features: int) -> Array:
    """Return (maps, features): the weights of a supervised model, or else the components."""
    if get_map is not None:
        own = model.estimator_ if isinstance(model, Adapted) else model
        maps = getattr(own, get_map) if isinstance(get_map, str) else get_map(own)
    elif isinstance(model, Adapted):
        maps = _beyond_the_mean(model)
    else:
        maps = _own_maps(model)
    maps = np.array(maps, float, ndmin=2)
    if maps.shape[1:] != (n_features,):
        raise ValueError(f"Need maps of {n_features} features, got {maps.shape}. Pass get_map.")
    return maps


def span_of(model: Any, n_features: int) -> Array:
    """Return orthonormal rows that span the components, or the differences between centres."""
    maps = model.components_ if isinstance(model, Adapted) else maps_of(model, None, n_features)
    maps = maps[1:] - maps[0] if getattr(model, "is_clusters", False) else maps
    return np.linalg.qr(maps.T)[0].T


def _beyond_the_mean(model: Adapted) -> Array:
    """Centres and non-negative parts hold the data's mean, on which any two halves would agree."""
    maps, mean = model.components_, model.data_mean_
    if model.is_clusters:
        return maps - mean
    return (
        maps - np.outer(maps @ mean, mean / (mean @ mean))
        if is_non_negative(model.estimator)
        else maps
    )


def _own_maps(model: Any) -> Any:
    model = getattr(model, "best_estimator_", model)
    if isinstance(model, Pipeline):
        maps = np.atleast_2d(_own_maps(model[-1]))
        for _, step in reversed(model.steps[:-1]):
            maps = _before(step, maps)
        return maps
    for name in _NAMES:
        if hasattr(model, name):
            return getattr(model, name)
    raise TypeError(f"{type(model).__name__} has none of {', '.join(_NAMES)}. Pass get_map.")


def _before(step: Any, weights: Array) -> Array:
    """Return weights of a step's output as weights of its input, apart from any scaling."""
    if isinstance(step, SelectorMixin):
        return step.inverse_transform(weights)
    if step in (None, "passthrough") or isinstance(
        step, OneToOneFeatureMixin | Scaler | Vectorizer
    ):
        return weights
    if not hasattr(step, "components_"):
        raise TypeError(f"A map cannot be traced back through {type(step).__name__}. Pass get_map.")
    is_whitened = getattr(step, "whiten", False) is True
    return weights / (np.sqrt(step.explained_variance_) if is_whitened else 1) @ step.components_
