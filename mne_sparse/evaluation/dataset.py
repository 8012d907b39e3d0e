"""Data that are read once, and an estimator that is fitted to parts of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ..hosts.estimator import MaskedEstimator
from ..hosts.messages import logger
from ..hosts.reader import Reader
from ..resampling.units import Units
from ..solvers.arrays import Indices
from ..solvers.ward import as_graph
from .adapted import Adapted, is_non_negative, is_supervised, seeded, spread

ORDER_NAMES = "n_components", "n_clusters"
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
        if hasattr(estimator, "_select_order"):
            raise TypeError(
                f"{type(estimator).__name__} has no samples to split. Use select_order, or its "
                "own split_half."
            )
        # The wrapper adds only the reading, which is done here.
        self.is_wrapped = getattr(estimator, "_is_wrapper", False)
        self.estimator = seeded(estimator.estimator if self.is_wrapped else estimator)
        self._first = first = _first_step(self.estimator)
        if hasattr(first, "mask_img") and first is not self.estimator:
            own_mask = _first_step(estimator)
            self.estimator.steps[0] = self.estimator.steps[0][0], "passthrough"
        else:
            own_mask = getattr(_first_step(estimator), "mask", None)
        target = None if y is None else checked_target(y)
        is_signed = not is_non_negative(self.estimator)
        self.reader = Reader(X, own_mask if mask is None else mask, target, is_signed)
        target = target if is_supervised(self.estimator) else None
        self.samples = self.reader.learn(X, groups, y=target)
        self.y = None if target is None else target[self.samples.rows]
        self.takes_subjects = getattr(first, "_takes_subjects", False)
        self.takes_images = hasattr(first, "mask") and not isinstance(first, MaskedEstimator)
        self._takes_trials = type(first).__module__.startswith("mne.")
        is_decoded = self.y is not None and self.reader.layout.masker is not None
        if is_decoded or (self.reader.layout.sfreq is not None and not self._takes_trials):
            # Penalties and tolerances expect numbers near one, not volts or a scanner's units.
            self.samples = replace(self.samples, X=self.samples.X / spread(self.samples.X))
        self._prepare_first_step()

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
        names = [n for n in self.estimator.get_params() if n.split("__")[-1] in ORDER_NAMES]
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
        is_ready = is_supervised(model) or isinstance(model, MaskedEstimator)
        return model if is_ready else Adapted(model)

    def fit(self, rows: Indices, **parameters: Any) -> Any:
        """Return the estimator with these parameters, fitted to these samples."""
        model = self.model(**parameters)
        model.fit(*self.part(rows), **self.fit_options(rows))
        return model

    def sweeps(self, name: str) -> bool:
        """Tell whether the fit at one value of this parameter starts the next."""
        return name == "n_components" and hasattr(self.estimator, "_sweep")

    def each_order(
        self, rows: Indices, name: str, orders: Indices, for_bic: bool
    ) -> Iterator[tuple[int, Any]]:
        """Yield each order with its fitted model, which may be changed into the next."""
        if self.sweeps(name):
            return self.model()._sweep(
                self.part(rows)[0], orders, for_bic, **self.fit_options(rows)
            )
        return ((order, self.fit(rows, **{name: order})) for order in orders.tolist())

    def fit_options(self, rows: Indices) -> dict[str, Indices]:
        """Return the groups of these samples, for each of our estimators that takes them."""
        groups, model = self.samples.groups[rows], self.estimator
        steps = (
            {f"{n}__": s for n, s in model.steps} if isinstance(model, Pipeline) else {"": model}
        )
        return {
            f"{prefix}groups": groups
            for prefix, step in steps.items()
            if isinstance(step, MaskedEstimator)
            and has_fit_parameter(step, "groups")
            and np.ptp(groups)
        }

    def part(self, rows: Indices) -> tuple[Any, Any]:
        """Return these samples as the estimator takes them, and their target."""
        part, y = self.samples.take(rows), None if self.y is None else self.y[rows]
        if self.takes_subjects:
            return [part.X[part.groups == group] for group in np.unique(part.groups)], y
        if self.takes_images:
            return self.reader.wrap(part.X), y
        if self._takes_trials and (times := getattr(self.reader.layout, "times", None)) is not None:
            return self.reader.full(part.X * self.reader.scale).reshape(
                len(rows), -1, len(times)
            ), y
        return part.as_rows() if getattr(self.estimator, "_takes_rows", False) else part.X, y

    def _prepare_first_step(self) -> None:
        layout, usable, step = self.reader.layout, self.reader.usable, self._first
        if self.takes_images:
            if not hasattr(layout.masker, "mask_img_"):
                raise TypeError(f"{type(step).__name__} needs images, not arrays.")
            step.set_params(mask=self.reader.wrap(np.ones(len(usable))))
        elif isinstance(step, MaskedEstimator):
            step.set_params(mask=None)
            if getattr(step, "mode", None) == "auto":
                step.set_params(mode=step._resolved_mode(layout))
            if hasattr(step, "adjacency"):
                graph = layout.adjacency if step.adjacency is None else step.adjacency
                if graph is not None:
                    graph = as_graph(graph, self.reader.n_features)
                    step.set_params(adjacency=graph[usable][:, usable])


def _first_step(estimator: Any) -> Any:
    return estimator[0] if isinstance(estimator, Pipeline) else estimator


def checked_target(y: ArrayLike) -> np.ndarray:
    """Return the target as an array, with a single column as a vector."""
    table = pd.DataFrame(np.asarray(y)).infer_objects()
    if (missing := table.isna().any(axis=1)).any():
        raise ValueError(f"y is NaN or empty for sample {missing.argmax()}. Leave that sample out.")
    return table.to_numpy()[:, 0] if table.shape[1] == 1 else table.to_numpy()
