"""From masked samples and the user's target to what the lassos learn from."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..hosts.cleaning import (
    Cleaning,
    Standardised,
    check_target_survives,
    of_samples,
    standardise,
)
from ..hosts.training_runs import run_means
from ..resampling.groups import group_numbers, is_constant_in
from ..solvers.arrays import Array, Indices, Matrix
from .targets import Target

_MIN_SAMPLES = 4
# Offsets matter from this share of the variance; centring needs that share of the target's in runs.
_LEAST_OFFSETS, _LEAST_WITHIN = 0.1, 0.5
_ENOUGH_FEATURES = 2000


class Training(NamedTuple):
    """The kept samples. ``scored`` is ``data`` itself, unless that has offsets that it lacks."""

    data: Standardised
    scored: Standardised
    target: Target
    groups: Indices


def prepare(
    raw: Matrix,
    cleaning: Cleaning,
    kept: NDArray[np.bool_],
    y: Any,
    task: str,
    groups: ArrayLike | None,
    confounds: Any,
) -> Training:
    """Check the target, clean the whole runs, and then choose the kept samples."""
    if y is not None and not kept.all():
        if len(y) != len(raw):
            raise ValueError(f"y needs a value for each of {len(raw)} samples, chosen or not.")
        y = np.asarray(y)[kept]
    count = int(kept.sum())
    target, numbers = Target.of(y, task, count), group_numbers(groups, len(raw))
    if count < _MIN_SAMPLES:
        raise ValueError(f"{count} samples are too few to resample.")
    # Filled from its own group, the target varies only where it did.
    gaps = pd.Series(target.values, np.flatnonzero(kept)).reindex(range(len(raw)))
    values = gaps.groupby(numbers).ffill().groupby(numbers).bfill().fillna(0).to_numpy()
    # Such groups are subjects, not runs.
    runs = 0 * numbers if is_constant_in(numbers, values) else numbers
    if kept.all():
        check_target_survives(cleaning, runs, target.rows().T)
    scored = data = of_samples(standardise(raw, cleaning, confounds, runs, values), kept)
    if not data.runs and offsets_hide_signal(raw, cleaning.runs_of(runs), target.rows(), kept):
        scored = of_samples(standardise(raw, cleaning, confounds, runs, values, centre=True), kept)
    return Training(data, scored, target, group_numbers(numbers[kept], count))


def offsets_hide_signal(
    data: Matrix, runs: Indices, targets: Array, kept: NDArray[np.bool_]
) -> bool:
    """Tell whether runs have offsets, and the targets of the kept samples vary mostly in runs."""
    n_runs, own = runs.max() + 1, group_numbers(runs[kept], int(kept.sum()))
    if n_runs in (1, len(runs)) or _share_within(targets.T, own).min() < _LEAST_WITHIN:
        return False
    some = data[:, :: 1 + data.shape[1] // _ENOUGH_FEATURES]
    some = some[:, np.isfinite(some).all(axis=0) & (some != some[0]).any(axis=0)].astype(float)
    by_chance = (len(runs) - n_runs) / (len(runs) - 1)
    return bool(some.size and _share_within(some, runs).mean() < (1 - _LEAST_OFFSETS) * by_chance)


def _share_within(columns: Array, runs: Indices) -> Array:
    return (columns - run_means(columns, runs)).var(axis=0) / columns.var(axis=0)
