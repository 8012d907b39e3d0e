"""Recordings by subject and condition, with the channels and times that they share."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import mne
import numpy as np

from ..solvers.arrays import Array, Indices
from .channels import positions
from .epochs import trial_data
from .layouts import is_collection, listed
from .messages import name_list, warn
from .recordings import data_channels

Conditions = str | Sequence[str] | None


@dataclass(frozen=True)
class Cell:
    """One subject's data in one condition. ``rows`` are its trials, if it is part of an Epochs."""

    recording: Any
    rows: Indices | None = None
    name: str = ""

    def trials(self, names: list[str]) -> Array:
        """Return a checked copy of the trials, as (trials, channels, times)."""
        with self._naming():
            return trial_data(self.recording, names, self.rows)

    def values(self, names: list[str]) -> Array:
        """Return the average of Epochs, or what an Evoked or a TFR holds."""
        if isinstance(self.recording, mne.BaseEpochs):
            return self.trials(names).mean(axis=0)
        axis = int(isinstance(self.recording, mne.time_frequency.EpochsTFR))
        return self.recording.data.take(positions(names, self.recording.ch_names), axis)

    @property
    def count(self) -> int:
        """The number of trials."""
        return getattr(self.recording, "nave", 1) if self.rows is None else len(self.rows)

    @contextmanager
    def _naming(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"In {self.name}: {error}") if self.name else error from None


class Cells:
    """The cells that have data, by their place in ``labels``.

    ``labels`` has the subjects if the data are a list or a dict, and the conditions if there are
    several. A subject is one recording, or a list or dict with one for each condition.
    """

    def __init__(self, data: Any, kinds: tuple[type, ...], conditions: Conditions = "auto") -> None:
        subjects = {
            name: _by_condition(item, kinds, conditions) for name, item in _named(data).items()
        }
        names = list(dict.fromkeys(name for cells in subjects.values() for name in cells))
        _check_design(subjects, names, conditions)
        self.labels: dict[str, list[Any]] = {}
        if is_collection(data):
            self.labels["subject"] = list(subjects)
        if len(names) > 1:
            self.labels["condition"] = names
        self.cells: dict[tuple[int, ...], Cell] = {}
        for subject, cells in subjects.items():
            for condition, cell in cells.items():
                own = {"subject": subject, "condition": condition}
                place = tuple(labels.index(own[mode]) for mode, labels in self.labels.items())
                name = ", ".join(f"{mode} {own[mode]}" for mode in self.labels)
                self.cells[place] = Cell(cell.recording, cell.rows, name)
        self.first = next(iter(self.cells.values())).recording
        self.times: Array = self.first.times.copy()
        self._check_axes()
        self.info = self._shared_channels()

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of subjects and of conditions, where those are modes."""
        return tuple(map(len, self.labels.values()))

    def _check_axes(self) -> None:
        for cell in self.cells.values():
            for axis, remedy in ("times", "Crop and resample"), ("freqs", "Compute"):
                ours, theirs = (
                    getattr(one, axis, np.zeros(1)) for one in (cell.recording, self.first)
                )
                if ours.shape != theirs.shape or not np.allclose(ours, theirs, 1e-6, 1e-7):
                    raise ValueError(
                        f"{cell.name.capitalize()} has {len(ours)} {axis} from {ours[0]:g} to "
                        f"{ours[-1]:g}, but the first has {len(theirs)} from {theirs[0]:g} to "
                        f"{theirs[-1]:g}. {remedy} them alike."
                    )

    def _shared_channels(self) -> mne.Info:
        infos = [cell.recording.info for cell in self.cells.values()]
        goods = [set(info.ch_names).difference(info["bads"]) for info in infos]
        unshared = set.union(*goods) - set.intersection(*goods)
        info = data_channels(self.first.info, unshared.union(self.first.info["bads"]))
        kinds = set(info.get_channel_types())
        lost = {
            name
            for own in (infos if unshared else ())
            for name, kind in zip(own.ch_names, own.get_channel_types(), strict=True)
            if name in unshared and kind in kinds
        }
        if lost:
            warn(
                f"Leaving out {name_list(sorted(lost))}: bad or missing in some recordings. To "
                "keep them, call interpolate_bads on those first."
            )
        return info


def holds(data: Any, kinds: tuple[type, ...]) -> bool:
    """Tell whether the data are such recordings, alone or in lists and dicts."""
    while is_collection(data) and len(data):
        data = listed(data)[0]
    return isinstance(data, kinds)


def _named(data: Any) -> dict[Any, Any]:
    if is_collection(data) and not len(data):
        raise ValueError("There is an empty list or dict among the data. Leave it out.")
    return dict(data) if isinstance(data, Mapping) else dict(enumerate(listed(data)))


def _by_condition(item: Any, kinds: tuple[type, ...], conditions: Conditions) -> dict[Any, Cell]:
    parts = _named(item)
    for part in parts.values():
        if not isinstance(part, kinds):
            raise TypeError(
                f"Need {' or '.join(kind.__name__.removeprefix('Base') for kind in kinds)}: one, a "
                "list or dict of subjects, or for each subject a list or dict of conditions. Got "
                f"{type(part).__name__}. Read files with MNE first, such as mne.read_epochs_eeglab."
            )
    if not is_collection(item):
        return _split(_whole(item), conditions)
    comments = [getattr(part, "comment", None) for part in parts.values()]
    if not isinstance(item, Mapping) and all(comments) and len(set(comments)) == len(parts):
        parts = dict(zip(comments, parts.values(), strict=True))
    wanted = (
        parts if conditions is None or conditions == "auto" else np.atleast_1d(conditions).tolist()
    )
    if conditions is None and len(parts) > 1:
        raise ValueError("Only the events of one Epochs can be pooled. Use mne.concatenate_epochs.")
    return {name: _whole(parts[name]) for name in wanted if name in parts}


def _whole(recording: Any) -> Cell:
    if not isinstance(recording, mne.BaseEpochs):
        return Cell(recording)
    # Rejection drops trials in place. The data stay on disk.
    epochs = recording if recording.preload else recording.copy().drop_bad()
    if not len(epochs):
        raise ValueError("Some Epochs hold no trial. See epochs.drop_log, and leave them out.")
    return Cell(epochs, np.arange(len(epochs)))


def _split(whole: Cell, conditions: Conditions) -> dict[Any, Cell]:
    epochs = whole.recording
    if conditions is None or whole.rows is None:
        return {None: whole}
    if isinstance(conditions, str) and conditions == "auto":
        masks = {name: epochs.events[:, 2] == code for name, code in epochs.event_id.items()}
    else:
        masks = {name: _selected(epochs, name) for name in np.atleast_1d(conditions).tolist()}
    return {name: Cell(epochs, np.flatnonzero(mask)) for name, mask in masks.items() if mask.any()}


def _selected(epochs: mne.BaseEpochs, name: str) -> np.ndarray:
    try:
        return np.isin(epochs.selection, epochs[str(name)].selection)
    except KeyError:
        return np.zeros(len(epochs), bool)


def _check_design(
    subjects: dict[Any, dict[Any, Cell]], names: list[Any], asked: Conditions
) -> None:
    wanted = [] if asked is None or asked == "auto" else np.atleast_1d(asked).tolist()
    if unknown := [str(name) for name in wanted if name not in names]:
        raise ValueError(f"No trial belongs to {name_list(unknown)}. See epochs.event_id.")
    if len(subjects) > 1 and len(names) == sum(map(len, subjects.values())) > 1:
        raise ValueError(
            f"No two subjects share a condition ({name_list(list(map(str, names)))}). If these are "
            "one subject's conditions, put them in a list: [data]. Else name the events alike, or "
            "pool them with conditions=None."
        )
    gaps = [
        f"{name} of {one}" for one, cells in subjects.items() for name in names if name not in cells
    ]
    if gaps:
        warn(f"There is no trial for {name_list(gaps)}. Those entries are missing (NaN).")
