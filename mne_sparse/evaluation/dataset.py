"""Data that are read once, and an estimator that is fitted to parts of them."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from ..hosts.estimator import MaskedEstimator
from ..hosts.messages import logger
from ..hosts.samples import Indices, Reader
from ..resampling.units import Units
from ..solvers.ward import as_graph
from .adapted import Adapted, is_non_negative, seeded, spread

_ORDER_NAMES = "n_components", "n_clusters"
_UNIT_NAMES = {
    "groups": "whole groups",
    "epochs": "runs of whole epochs",
    "blocks": "blocks of samples with gaps between, as the samples are autocorrelated",
    "samples": "single samples, which look independent",
}


class Dataset:
    """The samples as a matrix, and the estimator as it takes rows of that."""

    def __init__(
        self, estimator: Any, X: Any, y: ArrayLike | None, groups: ArrayLike | None, mask: Any
    ) -> None:
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            raise TypeError(
                "The first argument is an estimator, such as GeneralizablePCA() or "
                f"CanonicalVariates(), and the data follow. Got {type(estimator).__name__}."
            )
        mask = getattr(estimator, "mask", None) if mask is None else mask
        # The wrapper adds only the reading, which is done here.
        self.is_wrapped = getattr(estimator, "_is_wrapper", False)
        self.estimator = seeded(estimator.estimator if self.is_wrapped else estimator)
        self.is_ours = isinstance(self.estimator, MaskedEstimator)
        self.y = None if y is None else checked_target(y)
        self.reader = Reader(X, mask, self.y, centre_runs=not is_non_negative(self.estimator))
        self.samples = self.reader.learn(X, groups, y=self.y)
        if self.reader.layout.sfreq is not None:
            # Penalties and tolerances expect numbers near one, not volts.
            self.samples = replace(self.samples, X=self.samples.X / spread(self.samples.X))
        self.y = None if self.y is None else self.y[self.samples.rows]
        self.takes_subjects = getattr(self.estimator, "_takes_subjects", False)
        self.takes_images = not self.is_ours and hasattr(self.estimator, "mask")
        self._prepare_estimator()

    @cached_property
    def classes(self) -> Indices | None:
        """Each sample's class, from 0, if the target has classes."""
        if self.y is None or self.y.ndim > 1:
            return None
        numbers, names = pd.factorize(self.y, sort=True)
        are_labels = self.y.dtype.kind not in "iuf" or len(names) == 2
        return numbers if are_labels or is_classifier(self.estimator) else None

    @cached_property
    def units(self) -> Units:
        """What is kept whole in a split."""
        target = self.y if self.classes is None else self.classes.astype(str)
        units = Units.of(self.samples.X, self.samples.groups, self.samples.epochs, target)
        logger.info(f"Splitting into {_UNIT_NAMES[units.kind]}.")
        return units

    def order_name(self) -> str:
        """Return the name of the parameter that counts the components."""
        names = [n for n in self.estimator.get_params() if n.split("__")[-1] in _ORDER_NAMES]
        if len(names) != 1:
            raise ValueError(
                f"{type(self.estimator).__name__} has {' and '.join(names) or 'no n_components'}. "
                "Name what is to vary in parameter=."
            )
        return names[0]

    def own_name(self, parameter: str | None) -> str:
        """Return a parameter's name in the estimator that is fitted; None is the order."""
        if parameter is None:
            return self.order_name()
        return parameter.removeprefix("estimator__") if self.is_wrapped else parameter

    def model(self, **parameters: Any) -> Any:
        """Return an estimator to fit."""
        model = clone(self.estimator).set_params(**parameters)
        return Adapted(model) if self.is_wrapped or (self.y is None and not self.is_ours) else model

    def fit(self, rows: Indices, **parameters: Any) -> Any:
        """Return the estimator with these parameters, fitted to these samples."""
        model, groups = self.model(**parameters), self.samples.groups[rows]
        takes_groups = self.is_ours and has_fit_parameter(model, "groups") and np.ptp(groups)
        model.fit(*self.part(rows), **({"groups": groups} if takes_groups else {}))
        return model

    def part(self, rows: Indices) -> tuple[Any, Any]:
        """Return these samples as the estimator takes them, and their target."""
        part, y = self.samples.take(rows), None if self.y is None else self.y[rows]
        if self.takes_subjects:
            return [part.X[part.groups == group] for group in np.unique(part.groups)], y
        if self.takes_images:
            return self.reader.wrap(part.X), y
        return part.as_rows() if getattr(self.estimator, "_takes_rows", False) else part.X, y

    def _prepare_estimator(self) -> None:
        layout, usable, model = self.reader.layout, self.reader.usable, self.estimator
        if self.takes_images:
            if not hasattr(layout.masker, "mask_img_"):
                raise TypeError(f"{type(model).__name__} needs images, not arrays.")
            model.set_params(mask=self.reader.wrap(np.ones(len(usable))))
        elif self.is_ours:
            model.set_params(mask=None)
        if self.is_ours and hasattr(model, "adjacency"):
            graph = layout.adjacency if model.adjacency is None else model.adjacency
            if graph is not None:
                model.set_params(
                    adjacency=as_graph(graph, self.reader.n_features)[usable][:, usable]
                )


def checked_target(y: ArrayLike) -> np.ndarray:
    """Return the target as an array, with a single column as a vector."""
    table = pd.DataFrame(np.asarray(y)).infer_objects()
    if (missing := table.isna().any(axis=1)).any():
        raise ValueError(f"y is NaN or empty for sample {missing.argmax()}. Leave that sample out.")
    return table.to_numpy()[:, 0] if table.shape[1] == 1 else table.to_numpy()
