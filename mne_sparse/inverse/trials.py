"""The fits of single trials, made when they are asked for."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from ..hosts.source_space import Array, Estimate, Indices
from .results import SourceFit

Item = TypeVar("Item")


class LazySequence(Sequence[Item]):
    """A sequence that makes each item when it is read, and keeps none."""

    def __init__(self, make: Callable[[int], Item], indices: range) -> None:
        self._make, self._indices = make, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._indices[index]
        return LazySequence(self._make, chosen) if isinstance(chosen, range) else self._make(chosen)

    def __repr__(self) -> str:
        return f"<Sequence of {len(self)} trials, each made when it is read>"


class TrialFits(LazySequence[SourceFit]):
    """A sequence with a :class:`SourceFit` for each trial, all on the same sources.

    A trial's fit is made when it is read and is not kept, so a loop over the trials holds one
    whole-brain estimate at a time.

    Attributes
    ----------
    average : SourceFit
        The fit of the average, with the alpha and the gap. Its moments are the trials' mean.
    events : ndarray, shape (n_trials, 3)
        The events of the trials.
    """

    def __init__(
        self, average: SourceFit, events: Indices, make: Callable[[int], SourceFit]
    ) -> None:
        super().__init__(make, range(len(events)))
        self.average, self.events = average, events

    @property
    def stcs(self) -> Sequence[Estimate]:
        """A sequence of each trial's estimate on the whole source space, made when it is read."""
        return LazySequence(partial(_estimate, self._make), self._indices)

    @cached_property
    def time_courses(self) -> Array:
        """The signed moments in Am, of shape (trials, sources, times).

        As :attr:`SourceFit.time_courses`, but a source has one axis for all trials.
        """
        scatter = np.sum([fit.sources.scatter for fit in self], axis=0)
        axes = self.average.sources.main_axes(scatter)
        return np.array([fit.sources.along(axes) for fit in self])

    def __repr__(self) -> str:
        return f"<TrialFits | {len(self)} trials, {self.average.summary()}>"

    def _repr_html_(self) -> str:
        return f"<p>{len(self)} trials</p>{self.average._repr_html_()}"


def _estimate(make: Callable[[int], SourceFit], index: int) -> Estimate:
    return make(index).stc
