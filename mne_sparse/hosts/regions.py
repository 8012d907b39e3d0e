"""Arrays, tables and images to the time series of regions, session by session."""

from collections.abc import Iterator, Mapping
from copy import copy, deepcopy
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from nilearn.image import index_img
from nilearn.signal import clean
from numpy.typing import NDArray
from sklearn.utils.validation import check_array

from .atlases import region_masker, region_names
from .cleaning import confounds_table
from .images import Images, holds_images, whole_image
from .messages import name_list

Matrix = NDArray[np.float64]

MAX_REGIONS, _MIN_VOLUMES = 5000, 3
# What varies by less than this share of a region's size is rounding.
_ROUNDING = 1e-10
_MIN_RAMP = 8


class Session(NamedTuple):
    """One recording as it was given, with what is to be removed from it."""

    data: Any
    confounds: Any = None
    sample_mask: Any = None


class Subject(NamedTuple):
    """The series of each session, as (volumes, regions). ``are_whole`` if they were declared."""

    sessions: list[Matrix]
    are_whole: bool
    who: str


class RegionSpace:
    """The regions of a model: how many, their names, and the masker that reads them."""

    def __init__(self, mask: Any) -> None:
        self.masker: Any = None if mask is None else region_masker(mask)
        self.names: list[str] | None = None
        self.n_regions: int | None = None

    def copy(self) -> "RegionSpace":
        """Return a space that new data can go through. Maskers change as they read."""
        space = copy(self)
        space.masker = deepcopy(self.masker)
        return space

    def read_group(
        self, subjects: Any, sessions: Any = None, confounds: Any = None, sample_mask: Any = None
    ) -> dict[Any, Subject]:
        """Read each of a sequence or a mapping of subjects."""
        given = named_subjects(subjects)
        options = {"sessions": sessions, "confounds": confounds, "sample_mask": sample_mask}
        columns = [for_each(list(given), name, value, "subject") for name, value in options.items()]
        return {
            key: self.read(data, labels, own, kept, f"subject {key!r}")
            for (key, data), labels, own, kept in zip(given.items(), *columns, strict=True)
        }

    def read(
        self,
        data: Any,
        sessions: Any = None,
        confounds: Any = None,
        sample_mask: Any = None,
        who: str = "the data",
    ) -> Subject:
        """Read one subject: a recording, or a list of sessions."""
        try:
            parts = split_sessions(data, sessions, confounds, sample_mask)
        except (ValueError, TypeError) as error:
            error.add_note(f"This was in reading {who}.")
            raise
        series = list(map(self._series, parts, _places(who, len(parts))))
        are_whole = sessions is not None or _lists_sessions(data) or holds_images(data)
        return Subject(series, are_whole, who)

    def varying(self, subject: Subject) -> Subject:
        """Return the subject, but raise unless each region varies in each session."""
        places = _places(subject.who, len(subject.sessions))
        for series, place in zip(subject.sessions, places, strict=True):
            if len(series) < _MIN_VOLUMES:
                raise ValueError(
                    f"There are {len(series)} sample(s) in {place}, and a session needs at least "
                    f"{_MIN_VOLUMES} volumes. Series are (volumes, regions), and images 4D."
                )
            is_flat = np.ptp(series, axis=0) <= _ROUNDING * abs(series).max(axis=0)
            self._refuse(is_flat, place, "constant, as outside the field of view")
        return subject

    def _series(self, session: Session, who: str) -> Matrix:
        try:
            values, names = (self._mask if holds_images(session.data) else _table)(session, who)
        except Exception as error:
            error.add_note(f"This was in reading {who}.")
            raise
        values = self._align(values, names, who)
        self._refuse(~np.isfinite(values).all(axis=0), who, "NaN or infinite in some volumes")
        if holds_images(session.data):
            return values
        if len(values) >= _MIN_RAMP:
            steps = np.diff(values, axis=0)
            is_ramp = np.ptp(steps, axis=0) < _ROUNDING * abs(steps[0])
            self._refuse(is_ramp, who, "a count of the rows or the time")
        if session.sample_mask is not None:
            values = values[session.sample_mask]
        if session.confounds is None:
            return values
        centred = values - values.mean(axis=0)
        confounds = confounds_table(session.confounds, len(session.data))
        kept = confounds if session.sample_mask is None else confounds[session.sample_mask]
        cleaned = clean(centred, confounds=kept, detrend=False, standardize=None)
        return cleaned * (cleaned.std(axis=0) > _ROUNDING * centred.std(axis=0))

    def _mask(self, session: Session, who: str) -> tuple[Matrix, list[str] | None]:
        if self.masker is None:
            raise ValueError("Images need regions. Pass mask: a Nilearn region masker or an atlas.")
        image, confounds = whole_image(session.data, who), session.confounds
        if not (confounds is None or isinstance(confounds, str | PathLike)):
            confounds = confounds_table(confounds, image.shape[-1])
        if not self.masker.__sklearn_is_fitted__():
            self.masker.fit(image)
        values = self.masker.transform(image, confounds=confounds, sample_mask=session.sample_mask)
        return np.atleast_2d(np.asarray(values, float)), region_names(self.masker)

    def _align(self, values: Matrix, names: list[str] | None, who: str) -> Matrix:
        count = values.shape[1]
        if count > MAX_REGIONS:
            raise ValueError(
                f"There are {count} regions in {who}, and the limit is {MAX_REGIONS}. Series are "
                "(volumes, regions), and voxels need an atlas."
            )
        if names is not None and self.names is not None and names != self.names:
            return values[:, _order(names, self.names, who)]
        if self.n_regions not in (None, count):
            raise ValueError(
                f"There are {count} regions in {who}, but {self.n_regions} in the first data. "
                "Series are (volumes, regions), with the same regions for all."
            )
        self.n_regions, self.names = count, self.names or names
        return values

    def _refuse(self, faulty: Any, who: str, fault: str) -> None:
        if faulty.any():
            names = [repr(self.names[k]) if self.names else str(k) for k in np.flatnonzero(faulty)]
            raise ValueError(
                f"In {who}, region {name_list(names)} is {fault}. Leave the region out for all "
                "subjects, or leave out those data."
            )


def named_subjects(subjects: Any) -> dict[Any, Any]:
    """Return the subjects by their keys, or by their places in a sequence."""
    is_collection = isinstance(subjects, Mapping | list | tuple | pd.Series | Iterator)
    if not (is_collection or (isinstance(subjects, np.ndarray) and subjects.ndim != 2)):
        raise TypeError(
            f"Need a list or a dict with the data of each subject, got {type(subjects).__name__}. "
            "For one subject, pass [data]."
        )
    named = dict(subjects.items() if hasattr(subjects, "items") else enumerate(subjects))
    if not named:
        raise ValueError("There are no subjects. Pass the data of at least one.")
    return named


def for_each(keys: list[Any], option: str, value: Any, unit: str) -> list[Any]:
    """Return an option's value for each subject or session."""
    if value is None:
        return [None] * len(keys)
    if isinstance(value, Mapping):
        if set(value) == set(keys):
            return [value[key] for key in keys]
    elif not isinstance(value, str | PathLike | pd.DataFrame) and len(value) == len(keys):
        return list(value)
    raise ValueError(f"{option} needs an entry for each {unit}, and there are {len(keys)}.")


def split_sessions(data: Any, sessions: Any, confounds: Any, sample_mask: Any) -> list[Session]:
    """Return the sessions of a list, or of a recording whose volumes ``sessions`` labels."""
    if _lists_sessions(data):
        if sessions is not None:
            raise ValueError("Each item of a list is a session already. Leave out sessions.")
        keys = list(range(len(data)))
        own_confounds = for_each(keys, "confounds", confounds, "session")
        own_masks = for_each(keys, "sample_mask", sample_mask, "session")
        return list(map(Session, data, own_confounds, own_masks))
    if sessions is None:
        return [Session(data, confounds, sample_mask)]
    is_image = holds_images(data)
    whole = whole_image(data, "the data") if is_image else pd.DataFrame(data)
    count = whole.shape[-1] if is_image else len(whole)
    if np.shape(sessions) != (count,) or pd.isna(np.asarray(sessions)).any():
        raise ValueError(f"sessions needs a label for each of the {count} volumes.")
    numbers = pd.factorize(np.asarray(sessions))[0]
    table = None if confounds is None else confounds_table(confounds, count)
    kept = np.isin(np.arange(count), np.arange(count)[... if sample_mask is None else sample_mask])
    return [
        Session(
            index_img(whole, own) if is_image else whole.iloc[own],
            None if table is None else table[own],
            None if sample_mask is None else np.flatnonzero(kept[own]),
        )
        for own in (np.flatnonzero(numbers == k) for k in np.unique(numbers))
    ]


def _places(who: str, n_sessions: int) -> list[str]:
    return [f"{who}, session {k}" for k in range(n_sessions)] if n_sessions > 1 else [who]


def _lists_sessions(data: Any) -> bool:
    if holds_images(data):
        is_several = isinstance(data, list | tuple | pd.Series | np.ndarray)
        return is_several and max(Images(data).lengths) > 1
    return isinstance(data, list | tuple) and bool(data) and np.ndim(data[0]) == 2


def _table(session: Session, who: str) -> tuple[Matrix, list[str] | None]:
    data, names = session.data, None
    if isinstance(data, pd.DataFrame):
        if len(text := data.columns.difference(data.select_dtypes(["number", "bool"]).columns)):
            raise ValueError(f"The column {text[0]!r} is not numeric. Keep only the regions.")
        if not data.columns.equals(pd.RangeIndex(data.shape[1])):
            names = [str(name) for name in data.columns]
        data = data.to_numpy(float, na_value=np.nan)
    return check_array(data, dtype=float, ensure_all_finite=False, ensure_min_features=2), names


def _order(names: list[str], wanted: list[str], who: str) -> NDArray[np.intp]:
    index = pd.Index(names)
    for fault, which in (
        ("is missing", pd.Index(wanted).difference(index)),
        ("is not in the first data", index.difference(wanted)),
        ("is named twice", index[index.duplicated()]),
        ("is named twice in the first data", pd.Index(wanted)[pd.Index(wanted).duplicated()]),
    ):
        if len(which):
            raise ValueError(
                f"In {who}, region {name_list([repr(name) for name in which])} {fault}. Keep the "
                "regions that all subjects have, each with one name."
            )
    return index.get_indexer(wanted)
