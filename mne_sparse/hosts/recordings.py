"""Raw, Epochs, Evoked and source estimates as rows of samples, and rows back as such objects."""

from math import prod
from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from ..solvers.arrays import Matrix
from ..solvers.memory import require_memory
from .channels import positions
from .epochs import loaded
from .layouts import Layout, Rows, is_collection, joined, like, listed
from .messages import name_list

SENSORS = mne.io.BaseRaw, mne.BaseEpochs, mne.Evoked
SOURCES = (
    mne.SourceEstimate,
    mne.VolSourceEstimate,
    mne.MixedSourceEstimate,
    mne.VectorSourceEstimate,
    mne.VolVectorSourceEstimate,
    mne.MixedVectorSourceEstimate,
)
# How MNE and EEGLAB mark where recordings were joined or cut.
_JOINS = "edge", "bad", "boundary"
# The values as read and a working copy; a fit holds one more.
_COPIES = 2


class TimeLayout(Layout):
    """Recordings whose samples are time points or, with ``as_trials``, whole trials."""

    kinds: tuple[type, ...]
    sfreq: float

    def __init__(self, first: Any, as_trials: bool) -> None:
        super().__init__()
        self.times: NDArray[np.float64] | None = first.times.copy() if as_trials else None
        self.start = first.times[0]

    def read(self, data: Any, owner: BaseEstimator | None = None, reset: bool = False) -> Rows:
        """Return the samples of each recording in turn."""
        parts, breaks, bad, start = [], [], [], 0
        items = self._items(data)
        count, width = sum(map(prod, _extents(items))), self._n_series()
        job = f"Reading {count:,} time points of {width:,} channels or sources"
        require_memory(8 * (_COPIES + reset) * count * width, job, "Crop or resample the data.")
        for item in items:
            trials = self._trials(item)
            if np.iscomplexobj(trials):
                raise ValueError("The data are complex. Decompose their real part or magnitude.")
            if self.times is None:
                parts.append(trials.transpose(0, 2, 1).reshape(-1, trials.shape[1]))
                breaks.append(start + trials.shape[2] * np.arange(len(trials)))
            elif item.times.shape == self.times.shape and np.allclose(item.times, self.times):
                parts.append(trials.reshape(len(trials), -1))
            else:
                raise ValueError("The trials cover different times. Crop and resample them alike.")
            bad.append(np.zeros(len(parts[-1]), bool))
            if isinstance(item, mne.io.BaseRaw):
                breaks.append(start + _mark_annotated(item, bad[-1]))
            start += len(parts[-1])
        in_epochs = self.times is None and isinstance(listed(data)[0], mne.BaseEpochs)
        edges = np.concatenate(breaks) if breaks else ()
        return Rows(joined(parts), list(map(len, parts)), edges, np.concatenate(bad), in_epochs)

    def wrap(self, maps: Matrix) -> Any:
        """Return one object whose times count the maps; for trials, an object for each map."""
        if self.times is None:
            return self._make(np.atleast_2d(maps).T, 0.0, 1.0)
        shape, tmin = (-1, len(self.times)), self.times[0]
        made = [self._make(one.reshape(shape), tmin, self.sfreq) for one in np.atleast_2d(maps)]
        return made if maps.ndim == 2 else made[0]

    def movie(self, frames: Matrix) -> Any:
        """Return one object whose times are the lags."""
        return self._make(frames.T, 0.0, self.sfreq) if self.times is None else self.wrap(frames)

    def restore(self, data: Any, X: Matrix, keep_rest: bool) -> Any:
        """Return copies that hold these samples."""
        pairs = self._split(data, X)
        return like(data, [self._with(*pair, keep_rest) for pair in pairs], is_collection(data))

    def courses(self, data: Any, values: Matrix, names: list[str]) -> Any:
        """Return Raw, Epochs or Evoked with a ``misc`` channel for each name."""
        made = [_as_channels(item, trials, names) for item, trials in self._split(data, values)]
        return like(data, made, is_collection(data))

    def _items(self, data: Any) -> list[Any]:
        for item in (items := listed(data)):
            if not isinstance(item, self.kinds):
                raise TypeError(
                    f"Need {', '.join(kind.__name__ for kind in self.kinds[:3])} or a list of "
                    f"such, as in the first data, got {type(item).__name__}."
                )
        return [loaded(item) if isinstance(item, mne.BaseEpochs) else item for item in items]

    def _split(self, data: Any, X: Matrix) -> list[tuple[Any, Matrix]]:
        """Pair each recording with its rows, as (trials, columns, times)."""
        items = self._items(data)
        shapes = _extents(items)
        parts = np.split(X, np.cumsum(np.prod(shapes, axis=1))[:-1])
        return [
            (item, part.reshape(*shape, -1).transpose(0, 2, 1))
            for item, shape, part in zip(items, shapes, parts, strict=True)
        ]

    def _n_series(self) -> int:
        raise NotImplementedError

    def _trials(self, item: Any) -> Matrix:
        """Return the values as (trials, features, times)."""
        raise NotImplementedError

    def _make(self, values: Matrix, tmin: float, sfreq: float) -> Any:
        raise NotImplementedError

    def _with(self, item: Any, trials: Matrix, keep_rest: bool) -> Any:
        raise NotImplementedError


class SensorLayout(TimeLayout):
    """The data channels that are good in every recording, matched by name."""

    kinds = SENSORS

    def __init__(self, data: Any, as_trials: bool) -> None:
        first = listed(data)[0]
        super().__init__(first, as_trials)
        bads = {name for item in self._items(data) for name in item.info["bads"]}
        self.info, self.sfreq = data_channels(first.info, bads), first.info["sfreq"]
        self.types = np.repeat(self.info.get_channel_types(), len(first.times) if as_trials else 1)
        #: The channels that a model uses, which must be good in later data.
        self.needed: list[str] = []

    def label(self, feature: int) -> str:
        """Return the channel's name."""
        return self.info.ch_names[feature // (1 if self.times is None else len(self.times))]

    def _n_series(self) -> int:
        return self.info["nchan"]

    def _trials(self, item: Any) -> Matrix:
        lost = set(self.info.ch_names).difference(item.ch_names)
        if lost := lost | set(self.needed).intersection(item.info["bads"]):
            raise ValueError(
                f"{name_list(sorted(lost))} is missing or bad here, but good in the first data. "
                "Interpolate it, or mark it as bad in those too."
            )
        values = item.get_data(positions(self.info.ch_names, item.ch_names))
        return values.reshape(-1, *values.shape[-2:])

    def _make(self, values: Matrix, tmin: float, sfreq: float) -> mne.Evoked:
        return evoked_of(values, self.info, tmin, sfreq)

    def _with(self, item: Any, trials: Matrix, keep_rest: bool) -> Any:
        copy = item.copy() if isinstance(item, mne.Evoked) else item.copy().load_data()
        copy = copy if keep_rest else copy.pick(self.info.ch_names)
        picks = positions(self.info.ch_names, copy.ch_names)
        if isinstance(item, mne.io.BaseRaw):
            copy[picks, :] = trials[0]
            return copy
        values = trials if isinstance(item, mne.BaseEpochs) else trials[0]
        return copy.apply_function(lambda _: values, picks, channel_wise=False)


class SourceLayout(TimeLayout):
    """The sources of one source space; each axis of a vector is a feature."""

    kinds = SOURCES

    def __init__(self, data: Any, as_trials: bool) -> None:
        first = listed(data)[0]
        super().__init__(first, as_trials)
        self.sfreq, self._kind, self._shape = first.sfreq, _kind_of(first), first.data.shape[:-1]
        self._vertices, self._subject = [part.copy() for part in first.vertices], first.subject

    def _n_series(self) -> int:
        return int(np.prod(self._shape))

    def _trials(self, item: Any) -> Matrix:
        is_alike = _kind_of(item) == self._kind and len(item.vertices) == len(self._vertices)
        if not (is_alike and all(map(np.array_equal, item.vertices, self._vertices, strict=True))):
            raise ValueError(
                "The source estimates differ in their vertices or their kind. Morph them to one "
                "source space, and use the same pick_ori."
            )
        return item.data.reshape(1, -1, len(item.times))

    def _make(self, values: Matrix, tmin: float, sfreq: float) -> Any:
        vertices = [part.copy() for part in self._vertices]
        values = values.reshape(*self._shape, -1)
        return getattr(mne, self._kind)(values, vertices, tmin, 1 / sfreq, subject=self._subject)

    def _with(self, item: Any, trials: Matrix, keep_rest: bool) -> Any:
        return self._make(trials[0], item.tmin, item.sfreq)


def evoked_of(values: Matrix, info: mne.Info, tmin: float, sfreq: float) -> mne.Evoked:
    """Return an Evoked of these channels, at any sampling rate."""
    if not np.isclose(sfreq, info["sfreq"], rtol=1e-9):
        # Only resampling changes the rate of an Info.
        blank = np.zeros((len(values), 2 * int(np.ceil(info["sfreq"] / sfreq))))
        info = mne.EvokedArray(blank, info, verbose="error").resample(sfreq, npad=0).info
    return mne.EvokedArray(values, info, tmin, verbose="error")


def _extents(items: list[Any]) -> list[tuple[int, int]]:
    """Return each recording's numbers of trials and of times."""
    return [(len(i) if isinstance(i, mne.BaseEpochs) else 1, len(i.times)) for i in items]


def data_channels(info: mne.Info, bads: set[str]) -> mne.Info:
    """Return the good data channels, or all good ones but triggers if none is a data channel."""
    blank = mne.EvokedArray(np.zeros((info["nchan"], 1)), info, verbose="error")
    types = np.array(blank.get_channel_types())
    kinds = dict.fromkeys(("meg", "eeg", "csd", "seeg", "ecog", "dbs", "fnirs"), True)
    picks = mne.pick_types(info, ref_meg=False, exclude=[], **kinds)
    picks = picks if len(picks) else np.flatnonzero(types != "stim")
    if not (good := [pick for pick in picks if info.ch_names[pick] not in bads]):
        raise ValueError("There is no good data channel. Check info['bads'] and the types.")
    return blank.pick(good).info


def _kind_of(stc: Any) -> str:
    return next(kind.__name__ for kind in SOURCES if isinstance(stc, kind))


def _mark_annotated(raw: mne.io.BaseRaw, bad: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Mark the samples in ``BAD`` annotations, and return where the signal is interrupted."""
    notes = raw.annotations
    names = np.array([str(name).lower() for name in notes.description], str)
    starts = raw.time_as_index(notes.onset - raw.first_time, use_rounding=True)
    stops = raw.time_as_index(notes.onset + notes.duration - raw.first_time, use_rounding=True)
    for name, start, stop in zip(names, starts, stops, strict=True):
        if name.startswith("bad"):
            bad[max(start, 0) : stop] = True
    is_join = np.array([name.startswith(_JOINS) for name in names], bool)
    joins = np.r_[starts[is_join], np.flatnonzero(np.diff(bad)) + 1]
    return joins[(joins >= 0) & (joins < len(bad))]


def _as_channels(item: Any, trials: Matrix, names: list[str]) -> Any:
    info = mne.create_info(names, item.sfreq if isinstance(item, SOURCES) else item.info["sfreq"])
    if isinstance(item, mne.io.BaseRaw):
        raw = mne.io.RawArray(trials[0], info, item.first_samp, verbose="error")
        notes = item.annotations.copy()
        if notes.orig_time is None:
            # Such onsets are given from the first sample, but kept from the start of acquisition.
            notes.onset -= item.first_time
        return raw.set_meas_date(item.info["meas_date"]).set_annotations(notes)
    if isinstance(item, mne.BaseEpochs):
        return mne.EpochsArray(
            trials,
            info,
            item.events,
            item.tmin,
            item.event_id,
            metadata=item.metadata,
            on_missing="ignore",
            verbose="error",
        )
    labels = {"nave": item.nave, "comment": item.comment} if isinstance(item, mne.Evoked) else {}
    return mne.EvokedArray(trials[0], info, item.times[0], verbose="error", **labels)
