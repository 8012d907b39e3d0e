"""The user's target, as numbers to regress on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d

from ..hosts.messages import warn
from ..solvers.arrays import Array

TASKS = ("auto", "regression", "classification")
_MIN_CLASS_SIZE, _FEW_CLASSES = 3, 10


@dataclass(frozen=True)
class Target:
    """``values`` are the numbers, or each sample's place among the ``classes``."""

    values: NDArray[Any]
    classes: NDArray[Any] | None

    @classmethod
    def of(cls, y: ArrayLike, task: str, n_samples: int) -> Target:
        """Check the target, and tell classes from numbers if the task does not."""
        if task not in TASKS:
            raise ValueError(f"task must be one of {', '.join(TASKS)}, got {task!r}.")
        if y is None:
            raise ValueError(
                "StabilitySelection requires y to be passed, but the target y is None."
            )
        labels = pd.Series(column_or_1d(y, warn=True)).infer_objects()
        if len(labels) != n_samples:
            raise ValueError(f"y has {len(labels)} values, but the data hold {n_samples} samples.")
        if (missing := labels.isna() | labels.isin([np.inf, -np.inf])).any():
            raise ValueError(
                f"y is NaN, infinite or empty for sample {missing.argmax()}. Leave that sample out."
            )
        values, classes = pd.factorize(labels, sort=True)
        if len(classes) < 2:
            raise ValueError(
                f"y is {classes[0]!r} throughout, in {n_samples} sample(s). "
                "One class or value leaves nothing to decode."
            )
        kind = labels.dtype.kind
        if task == "auto":
            are_labels = kind not in "iuf" or len(classes) == 2
            if not are_labels and kind != "f" and _look_like_labels(np.bincount(values)):
                are_labels = True
                warn(
                    f"Taking the {len(classes)} integers in y for classes. Say so with "
                    'task="classification", or for ratings and counts use task="regression".'
                )
            task = "classification" if are_labels else "regression"
        if task == "regression":
            if kind not in "iufb":
                raise ValueError(f"Regression needs numbers, but y holds {classes[0]!r}.")
            return cls(labels.to_numpy(float), None)
        if kind == "f" and len(classes) > 2 and (classes % 1).any():
            raise ValueError('y is continuous, so it has no classes. Use task="regression".')
        if len(classes) > max(n_samples / 2, 10):
            raise ValueError(
                f"y has {len(classes)} classes in {n_samples} samples, such as {classes[0]!r}. "
                "If these are numbers that were read as text, convert them."
            )
        return cls(values, np.asarray(classes))

    def rows(self, order: NDArray[np.intp] | slice = slice(None)) -> Array:
        """Return a row for each map: the numbers, or 1 for a class and -1 for the others."""
        values = self.values[order]
        if self.classes is None:
            return values[None]
        mapped = [1] if len(self.classes) == 2 else range(len(self.classes))
        return np.where(np.equal.outer(mapped, values), 1.0, -1.0)


def _look_like_labels(counts: NDArray[np.intp]) -> bool:
    """Tell whether integers repeat as labels do. Among a few, one may be rare, as in a fold."""
    return bool((counts.mean() if len(counts) <= _FEW_CLASSES else counts.min()) >= _MIN_CLASS_SIZE)
