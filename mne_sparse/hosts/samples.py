"""Samples with their runs, and their stretches of unbroken time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..solvers.arrays import Indices, Matrix
from .layouts import Layout, Rows
from .messages import logger

_SHORTEST_RUN = 10


@dataclass(frozen=True)
class Samples:
    """Clean samples of the usable features, in time order.

    ``groups`` numbers their runs or subjects, and is all zeros for one. ``stretches`` rises by one
    wherever a sample does not follow on from the one before. ``rows`` are their first places.
    """

    X: Matrix
    groups: Indices
    stretches: Indices
    rows: Indices
    in_epochs: bool = False

    @property
    def epochs(self) -> Indices | None:
        """Each sample's epoch, if the stretches are such."""
        return self.stretches if self.in_epochs else None

    def take(self, which: NDArray[Any]) -> Samples:
        """Return these samples. Each gap between them starts a new stretch."""
        rows, stretches = self.rows[which], self.stretches[which]
        starts = (np.diff(rows) != 1) | (np.diff(stretches) != 0)
        groups, stretches = pd.factorize(self.groups[which])[0], np.r_[0, np.cumsum(starts)]
        return Samples(self.X[which], groups, stretches[: len(rows)], rows, self.in_epochs)

    def as_rows(self) -> Rows:
        """Return an input for a decomposition, which keeps the stretches apart."""
        breaks = np.flatnonzero(np.diff(self.stretches, prepend=-1))
        return Rows(self.X, [len(self.X)], breaks, None, self.in_epochs)


def numbered(rows: Rows, groups: ArrayLike | None) -> Samples:
    """Give each sample its group and its stretch. Without groups, each recording is one."""
    count, lengths = len(rows.X), np.array(rows.lengths)
    recordings = np.repeat(np.arange(len(lengths)), lengths) * (lengths.max() > 1)
    starts = np.zeros(count, bool)
    starts[np.asarray(rows.breaks, np.intp)] = True
    numbers = recordings
    if groups is not None:
        numbers = _spread_groups(np.asarray(groups), lengths, starts if rows.in_epochs else None)
    starts[1:] |= (np.diff(recordings) != 0) | (np.diff(numbers) != 0)
    starts[0] = False
    return Samples(rows.X, numbers, np.cumsum(starts), np.arange(count), rows.in_epochs)


def _spread_groups(names: NDArray[Any], lengths: Indices, epochs: Any) -> Indices:
    """Return each sample's group, from one for each sample, recording or epoch."""
    count = int(lengths.sum())
    sizes = [np.ones(count, np.intp), lengths]
    if epochs is not None:
        sizes.append(np.diff(np.flatnonzero(epochs), append=count))
    for size in sizes:
        if names.shape == size.shape:
            if pd.isna(names).any():
                raise ValueError(f"Entry {pd.isna(names).argmax()} of groups is missing. Fill it.")
            return np.repeat(pd.factorize(names)[0], size)
    others = f", {len(sizes[-1])} epochs or {len(lengths)} recordings" if len(sizes) > 2 else ""
    raise ValueError(
        f"groups needs one entry for each of the {count} samples{others}, got shape {names.shape}."
    )


def without_bad(samples: Samples, rows: Rows) -> Samples:
    """Return the samples that are not marked as bad."""
    if rows.bad is None or not rows.bad.any():
        return samples
    if rows.bad.all():
        raise ValueError("Annotations mark the whole recording as bad. Check raw.annotations.")
    logger.info(f"Leaving out {rows.bad.sum()} samples that annotations mark as bad.")
    return samples.take(~rows.bad)


def are_runs(layout: Layout, samples: Samples, rows: Rows, y: Any) -> bool:
    """Tell whether these are runs: several 4D images or arrays, or long groups of an image."""
    runs = runs_of(samples, rows.lengths)
    if layout.sfreq is not None or not runs.any():
        return False
    if len(rows.lengths) > 1:
        # If the target differs only between the runs, their means are the signal.
        varies = y is None or pd.DataFrame(y).groupby(runs).nunique().max(axis=None) > 1
        return bool(varies and min(rows.lengths) > 1)
    is_long = np.bincount(samples.stretches).min() >= _SHORTEST_RUN
    return bool(y is None and layout.masker is not None and is_long)


def runs_of(samples: Samples, lengths: list[int]) -> Indices:
    """Return what is cleaned together: each group of one recording; of several, only long ones."""
    if len(lengths) == 1 or min(lengths) == 1:
        return samples.groups
    if np.bincount(samples.stretches).min() >= _SHORTEST_RUN:
        return samples.stretches
    return np.repeat(np.arange(len(lengths)), lengths)
