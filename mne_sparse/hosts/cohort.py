"""The voxel series of many subjects, read and standardised one subject at a time."""

from dataclasses import replace
from itertools import chain
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_array

from .cleaning import Cleaning, standardise
from .features import ArraySpace, feature_space
from .images import Images, holds_images
from .subjects import (
    Session,
    column_order,
    for_each,
    lists_sessions,
    named_subjects,
    split_sessions,
)

_MIN_VOLUMES = 3
# Up to this many values are kept, in 16 bits, from a first reading for the second.
_KEPT_VALUES = 2**26


class Cohort:
    """The runs of each subject, and the adapter that reads them. Files are opened, not loaded."""

    def __init__(self, subjects: Any, confounds: Any, is_read_twice: bool = False) -> None:
        self._is_read_twice = is_read_twice
        self._kept: dict[int, NDArray[np.int16]] = {}
        if _is_one_recording(subjects):
            is_listed = isinstance(confounds, list | tuple) and len(confounds) == 1
            subjects, confounds = [subjects], confounds if is_listed else [confounds]
        named = named_subjects(subjects)
        self.keys = list(named)
        self._runs = [
            split_sessions(data, None, own, None)
            for data, own in zip(
                named.values(), for_each(self.keys, "confounds", confounds, "subject"), strict=True
            )
        ]
        #: The number of volumes of each subject.
        self.lengths = [
            sum(_length(run.data, key) for run in runs)
            for key, runs in zip(self.keys, self._runs, strict=True)
        ]

    def space(self, mask: Any, adjacency: Any) -> ArraySpace:
        """Return the adapter. It removes linear drifts, unless ``mask`` has filters of its own."""
        first = self._runs[0][0].data
        if mask is None and holds_images(first) and not Images(first).on_surface:
            mask = _common_mask([runs[0].data for runs in self._runs])
        space = feature_space(first, mask, adjacency)
        space.names = list(map(str, first.columns)) if isinstance(first, pd.DataFrame) else None
        if not space.cleaning.options:
            space.cleaning = replace(space.cleaning, options={"detrend": True})
        return space

    def n_features(self, space: ArraySpace) -> int:
        """Return the number of features."""
        if space.masker is not None:
            return int(space.masker.n_elements_)
        return int(np.shape(self._runs[0][0].data)[-1])

    def read(self, space: ArraySpace, subject: int, n_features: int) -> NDArray[np.float32]:
        """Return (volumes, features), each run standardised, with zeros for unusable features."""
        # No standardised value exceeds the root of the number of volumes.
        step = np.float32(np.sqrt(self.lengths[subject]) / np.iinfo(np.int16).max)
        if subject in self._kept:
            return self._kept.pop(subject) * step
        try:
            runs = [_read_run(space, run, n_features) for run in self._runs[subject]]
        except Exception as error:
            error.add_note(f"This was in reading subject {self.keys[subject]!r}.")
            raise
        Y = runs[0] if len(runs) == 1 else np.concatenate(runs)
        if not self._is_read_twice or n_features * sum(self.lengths) > _KEPT_VALUES:
            return Y
        self._kept[subject] = np.rint(Y / step).astype(np.int16)
        # Another process has kept nothing, and its second reading must round alike.
        return self._kept[subject] * step


def _is_one_recording(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return holds_images(data) and all(map(holds_images, data)) and _are_volumes(data)
    if holds_images(data):
        return not lists_sessions(data)
    n_axes = getattr(data, "ndim", None)
    return n_axes == 2 or (n_axes == 1 and data.dtype != object)


def _are_volumes(images: Any) -> bool:
    return not any(isinstance(one, list | tuple) for one in images) and not lists_sessions(images)


def _common_mask(recordings: list[Any]) -> Any:
    """Return the voxels that vary early in any recording, as fields of view differ."""
    slabs = (next(Images(recording).slabs()) for recording in recordings)
    first = next(slabs)
    varies = np.zeros(first.values.shape[:3], bool)
    for values, _, space in chain([first], slabs):
        if space == first.space:
            varies |= np.fmax.reduce(values, axis=-1) > np.fmin.reduce(values, axis=-1)
    return first.to_image(varies.astype(np.uint8))


def _length(run: Any, key: Any) -> int:
    count = sum(Images(run).lengths) if holds_images(run) else len(run)
    if count < _MIN_VOLUMES:
        raise ValueError(
            f"Subject {key!r} has a run of {count} sample(s), and a run needs at least "
            f"{_MIN_VOLUMES} volumes. Pass 4D images, or arrays of (volumes, features)."
        )
    return count


def _read_run(space: ArraySpace, run: Session, n_features: int) -> NDArray[np.float32]:
    if holds_images(run.data):
        raw = space.read(SimpleNamespace(), run.data)
    else:
        raw = check_array(run.data, dtype=[np.float64, np.float32], ensure_all_finite=False)
    if isinstance(run.data, pd.DataFrame) and space.names is not None:
        raw = raw[:, column_order(list(map(str, run.data.columns)), space.names, "the table")]
    if raw.shape[1] != n_features:
        raise ValueError(
            f"There are {raw.shape[1]} features, but {n_features} in the first data. Arrays are "
            "(volumes, features), with the same features for all."
        )
    cleaning: Cleaning = replace(space.cleaning, lengths=(len(raw),))
    volumes = np.arange(len(raw))
    data = standardise(raw, cleaning, run.confounds, 0 * volumes, volumes)
    if len(data.usable) == raw.shape[1]:
        return data.X.T
    whole = np.zeros(raw.shape[::-1], np.float32)
    whole[data.usable] = data.X
    return whole.T
