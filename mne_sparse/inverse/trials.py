"""The fits of single trials, made when they are asked for."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import mne
import numpy as np

from ..hosts.source_space import Estimate
from ..solvers.arrays import Array, Indices
from .results import SourceFit


class LazySequence[Item](Sequence[Item]):
    """A sequence that makes each item when it is read, and keeps none."""

    def __init__(self, make: Callable[[int], Item], indices: Indices) -> None:
        self._make, self._indices = make, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._indices[index]
        if not np.ndim(chosen):
            return self._make(int(chosen))
        part = copy(self)
        part._indices = chosen
        return part

    def __repr__(self) -> str:
        return f"<Sequence of {len(self)} trials, each made when it is read>"


class TrialFits(LazySequence[SourceFit]):
    """A sequence with a :class:`SourceFit` for each trial, all on the same sources.

    A trial's fit is made when it is read and is not kept, so a loop over the trials holds one
    whole-brain estimate at a time. A slice, a list, a mask or an event's name selects trials.

    Attributes
    ----------
    average : SourceFit
        The fit of the average of all trials, also in a selection, with the alpha and the gap.
    event_id : dict
        The code of each event's name.
    """

    def __init__(
        self,
        average: SourceFit,
        events: Indices,
        event_id: dict[str, int],
        make: Callable[[int], SourceFit],
    ) -> None:
        super().__init__(make, np.arange(len(events)))
        self.average, self.event_id, self._events = average, event_id, events
        self._courses = _Courses(average, LazySequence(make, self._indices))

    def __getitem__(self, index: Any) -> Any:
        names = [index] if isinstance(index, str) else index
        if isinstance(names, list) and names and isinstance(names[0], str):
            matches = mne.event.match_event_names(self.event_id, names)
            index = np.isin(self.events[:, 2], [self.event_id[name] for name in matches])
        return super().__getitem__(index)

    @property
    def events(self) -> Indices:
        """The events of the trials, as in :class:`mne.Epochs`."""
        return self._events[self._indices]

    @property
    def times(self) -> Array:
        """The times of the samples in s."""
        return self.average.times

    @property
    def stcs(self) -> Sequence[Estimate]:
        """A sequence of each trial's estimate on the whole source space, made when it is read."""
        return LazySequence(partial(_estimate, self._make), self._indices)

    @property
    def time_courses(self) -> Array:
        """The signed moments in Am, of shape (trials, sources, times).

        As :attr:`SourceFit.time_courses`, but a source has one axis for all trials and selections.
        """
        return self._courses.values[self._indices]

    def __repr__(self) -> str:
        return f"<TrialFits | {len(self)} trials, {self.average.summary()}>"

    def _repr_html_(self) -> str:
        return f"<p>{len(self)} trials</p>{self.average._repr_html_()}"


@dataclass
class _Courses:
    """The time courses of all trials, computed once for all selections."""

    average: SourceFit
    fits: Sequence[SourceFit]

    @cached_property
    def values(self) -> Array:
        scatter = np.sum([fit.sources.scatter for fit in self.fits], axis=0)
        axes = self.average.sources.main_axes(scatter)
        return np.array([fit.sources.along(axes) for fit in self.fits])


def _estimate(make: Callable[[int], SourceFit], index: int) -> Estimate:
    return make(index).stc
