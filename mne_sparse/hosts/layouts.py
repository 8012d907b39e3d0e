"""Each kind of input to a decomposition, as rows of samples, and rows back in that kind."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from ..solvers.arrays import Matrix
from .cleaning import Cleaning
from .features import ArraySpace, feature_space
from .images import Images, holds_images, timing, with_timing
from .subjects import column_order, lists_sessions


@dataclass(frozen=True)
class Rows:
    """The samples of all recordings, one after the other."""

    X: Matrix
    #: The number of samples in each recording.
    lengths: list[int]
    #: The samples that do not follow on from the one before, within a recording.
    breaks: Any = ()
    #: The samples that are marked as bad.
    bad: NDArray[np.bool_] | None = None
    #: Whether the breaks separate trials.
    in_epochs: bool = False


class Layout:
    """Arrays and tables of (samples, features); a list of them is several runs."""

    masker: Any = None
    adjacency: Any = None
    cleaning = Cleaning()
    #: Each feature's channel type, if features have different units.
    types: NDArray[np.str_] | None = None
    #: Samples per second, if it is known.
    sfreq: float | None = None
    #: The time of the first sample.
    start = 0.0

    def __init__(self) -> None:
        self._holder = BaseEstimator()
        self._names: list[str] | None = None

    def read(self, data: Any, owner: BaseEstimator | None = None, reset: bool = False) -> Rows:
        """Return the samples. ``owner`` is told the features at a fit, and checks them later."""
        owner = self._holder if owner is None else owner
        parts: list[Matrix] = []
        if isinstance(data, Rows):
            return replace(data, X=ArraySpace(None).read(owner, data.X, reset=reset))
        for part in listed(data) if lists_sessions(data) else [data]:
            if getattr(part, "ndim", 2) > 2:
                raise ValueError(
                    f"Need samples by features, got the shape {part.shape}. Pass the Epochs or the "
                    "images themselves, a list of runs, or a reshaped array."
                )
            is_first = reset and not parts
            if isinstance(part, pd.DataFrame) and is_first:
                self._names = list(map(str, part.columns))
            elif isinstance(part, pd.DataFrame) and self._names is not None:
                order = column_order(list(map(str, part.columns)), self._names, "the table")
                part = part.iloc[:, order]
            parts.append(ArraySpace(None).read(owner, part, reset=is_first))
        return Rows(joined(parts), [len(part) for part in parts])

    def wrap(self, maps: Matrix) -> Any:
        """Return one map, or several as rows, in the form of the input."""
        if self._names is None:
            return maps
        return (
            pd.Series(maps, self._names)
            if maps.ndim == 1
            else pd.DataFrame(maps, columns=self._names)
        )

    def restore(self, data: Any, X: Matrix, keep_rest: bool) -> Any:
        """Return the data with these samples. What is not a feature is kept, or else left out."""
        parts = listed(data) if lists_sessions(data) else [data]
        ends = np.cumsum([len(part) for part in parts])[:-1]
        return like(
            data,
            list(map(self._table, parts, np.split(X, ends), strict=True)),
            lists_sessions(data),
        )

    def courses(self, data: Any, values: Matrix, names: list[str]) -> Any:
        """Return a time course for each name, from (samples, names)."""
        return pd.DataFrame(values, columns=names)

    def movie(self, frames: Matrix) -> Any:
        """Return maps that are one sample apart."""
        return self.wrap(frames)

    def label(self, feature: int) -> int | str:
        """Return a feature's name, or else its number."""
        return feature if self._names is None else self._names[feature]

    def name(self, feature: int) -> str:
        """Return what a message calls a feature."""
        label = self.label(feature)
        return label if isinstance(label, str) else f"feature {label}"

    def _table(self, part: Any, X: Matrix) -> Any:
        if not isinstance(part, pd.DataFrame):
            return X
        table = pd.DataFrame(X, part.index, self._names)
        if self._names is not None:
            table = table[list(map(str, part.columns))]
        return table.set_axis(part.columns, axis=1)


class ImageLayout(Layout):
    """Volumes or surfaces, through a masker. Each 4D image of a list is a run."""

    def __init__(self, data: Any, mask: Any) -> None:
        super().__init__()
        self._space = space = feature_space(listed(data), mask, None)
        self._timing = timing(listed(data)[0])
        self.masker, self.adjacency, self.cleaning = space.masker, space.adjacency, space.cleaning

    def read(self, data: Any, owner: BaseEstimator | None = None, reset: bool = False) -> Rows:
        """Return the masked volumes. An array is taken as masked already."""
        if not holds_images(listed(data)):
            self._holder.n_features_in_ = self.masker.n_elements_
            return super().read(data)
        X = self._space.read(SimpleNamespace(), listed(data))
        return Rows(X, Images(listed(data)).lengths)

    def wrap(self, maps: Matrix) -> Any:
        """Return an image, with a volume for each map if there are several."""
        return self._space.wrap(maps)

    def movie(self, frames: Matrix) -> Any:
        """Return an image with the repetition time of the data."""
        return with_timing(self.wrap(frames), self._timing)

    def label(self, feature: int) -> int | str:
        """Return a region's name if the masker has one, or else the number."""
        return getattr(self.masker, "region_names_", {}).get(feature, feature)

    def restore(self, data: Any, X: Matrix, keep_rest: bool) -> Any:
        """Return an image for each that was given, zero outside the mask."""
        if not holds_images(listed(data)):
            return super().restore(data, X, keep_rest)
        parts = np.split(X, np.cumsum(Images(listed(data)).lengths)[:-1])
        images = [self.wrap(part[0] if len(part) == 1 else part) for part in parts]
        images = list(map(with_timing, images, map(timing, listed(data)), strict=True))
        return like(data, images, is_collection(data))


def is_collection(data: Any) -> bool:
    """Tell whether these are several recordings or images."""
    holds_objects = isinstance(data, np.ndarray) and data.dtype.kind in "OU" and data.ndim == 1
    return holds_objects or isinstance(data, list | tuple | Mapping | pd.Series)


def listed(data: Any) -> list[Any]:
    """Return the items of a collection, or the one item."""
    if not is_collection(data):
        return [data]
    return list(data.values() if isinstance(data, Mapping) else data)


def like(data: Any, items: list[Any], is_several: bool) -> Any:
    """Return the items as a dict, a list or one item, as the data came."""
    if isinstance(data, Mapping):
        return dict(zip(data, items, strict=True))
    return items if is_several else items[0]


def joined(parts: list[Matrix]) -> Matrix:
    """Stack the parts, with no copy of a single one."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
