"""Arrays, tables and images to the time series of regions, session by session."""

from copy import copy, deepcopy
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from nilearn.image import high_variance_confounds
from nilearn.signal import clean
from numpy.typing import NDArray
from sklearn.utils.validation import check_array

from ..solvers.arrays import Array
from .atlases import region_masker, region_names
from .cleaning import Cleaning, confounds_table
from .images import Images, holds_images, whole_image
from .messages import name_list
from .subjects import (
    Session,
    column_order,
    for_each,
    lists_sessions,
    named_subjects,
    split_sessions,
)

MAX_REGIONS, _MIN_VOLUMES = 5000, 3
# What varies by less than this share of a region's size is rounding.
_ROUNDING = 1e-10
_MIN_RAMP = 8


class Subject(NamedTuple):
    """The series of each session, as (volumes, regions).

    Sessions ``are_whole`` if they were declared as such, and ``are_clean`` if cleaning has
    changed their mean.
    """

    sessions: list[Array]
    are_whole: bool
    are_clean: bool
    who: str


class RegionSpace:
    """The regions of a model: how many, their names, and the masker that reads them."""

    def __init__(self, mask: Any) -> None:
        self.masker: Any = None if mask is None else region_masker(mask)
        self.cleaning = Cleaning() if mask is None else Cleaning.take_from(self.masker, [])
        self.names: list[str] | None = None
        self.n_regions: int | None = None

    def copy(self) -> RegionSpace:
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
        series = list(map(self._series, parts, _places(who, len(parts)), strict=True))
        is_run = holds_images(data) and len(series[0]) > 1
        are_whole = is_run or sessions is not None or lists_sessions(data)
        return Subject(series, are_whole, any(map(self._cleans, parts)), who)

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

    def _series(self, session: Session, who: str) -> Array:
        try:
            is_image = holds_images(session.data)
            values, names, more = (
                self._mask(session, who) if is_image else (*_table(session.data), [])
            )
            values, kept = self._align(values, names, who), session.kept(len(values))
            self._refuse(~np.isfinite(values[kept]).all(axis=0), who, "NaN or infinite somewhere")
            if not is_image and kept.sum() >= _MIN_RAMP:
                slopes = np.diff(values[kept], axis=0) / np.diff(np.flatnonzero(kept))[:, None]
                is_ramp = np.ptp(slopes, axis=0) < _ROUNDING * abs(slopes[0])
                self._refuse(is_ramp, who, "a count of the rows or the time")
            if not self._cleans(session):
                return values[kept]
            # A filter would turn a constant into rounding errors, which look like a signal.
            self.varying(Subject([values[kept]], True, False, who))
            return self._clean(values, kept, _confounds(session.confounds, kept) + more)
        except Exception as error:
            if who not in str(error):
                error.add_note(f"This was in reading {who}.")
            raise

    def _cleans(self, session: Session) -> bool:
        has_steps = bool(self.cleaning.options) or self.cleaning.high_variance
        return has_steps or session.confounds is not None

    def _clean(self, values: Array, kept: NDArray[np.bool_], confounds: list[Any]) -> Array:
        centred = np.where(kept[:, None], values - values[kept].mean(axis=0), 0.0)
        options = {"detrend": False, "standardize": None} | self.cleaning.options
        sample_mask = None if kept.all() else np.flatnonzero(kept)
        cleaned = clean(centred, confounds=confounds or None, sample_mask=sample_mask, **options)
        if (is_lost := cleaned.std(axis=0) <= _ROUNDING * centred.std(axis=0)).any():
            raise ValueError(
                f"Cleaning leaves nothing of {is_lost.sum()} regions in {len(cleaned)} volumes. "
                "Use fewer confounds, and none that is a region."
            )
        return cleaned

    def _mask(self, session: Session, who: str) -> tuple[Array, list[str] | None, list[Any]]:
        """Return the series, their names, and any confounds that the masker takes from voxels."""
        if self.masker is None:
            raise ValueError(
                "Images need regions: pass mask, a Nilearn region masker or an atlas. If this is "
                "the path of a table, read it first with pandas."
            )
        image = whole_image(session.data, session.kept(sum(Images(session.data).lengths)), who)
        if not self.masker.__sklearn_is_fitted__():
            self.masker.fit(image)
        values = np.atleast_2d(np.asarray(self.masker.transform(image), float))
        more = [high_variance_confounds(image)] if self.cleaning.high_variance else []
        return values, region_names(self.masker), more

    def _align(self, values: Array, names: list[str] | None, who: str) -> Array:
        count = values.shape[1]
        if count > MAX_REGIONS:
            raise ValueError(
                f"There are {count} regions in {who}, and the limit is {MAX_REGIONS}. Series are "
                "(volumes, regions), and voxels need an atlas."
            )
        if names is not None and self.names is not None and names != self.names:
            return values[:, column_order(names, self.names, who)]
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


def _places(who: str, n_sessions: int) -> list[str]:
    return [f"{who}, session {k}" for k in range(n_sessions)] if n_sessions > 1 else [who]


def _confounds(given: Any, kept: NDArray[np.bool_]) -> list[Any]:
    """Return a list of tables, and of paths for Nilearn to read."""
    is_path = (str, PathLike)
    is_several = isinstance(given, list | tuple) and len(given) != len(kept)
    tables = [] if given is None else given if is_several else [given]
    return [t if isinstance(t, is_path) else confounds_table(t, len(kept), kept) for t in tables]


def _table(data: Any) -> tuple[Array, list[str] | None]:
    names = None
    if isinstance(data, pd.DataFrame):
        if len(text := data.columns.difference(data.select_dtypes(["number", "bool"]).columns)):
            raise ValueError(f"The column {text[0]!r} is not numeric. Keep only the regions.")
        names = [str(name) for name in data.columns]
        data = data.to_numpy(float, na_value=np.nan)
    return check_array(data, dtype=float, ensure_all_finite=False, ensure_min_features=2), names
