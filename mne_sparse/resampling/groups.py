"""Subsets of the samples that keep each group, such as a run or a subject, whole."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..solvers.arrays import Indices

N_FOLDS = 5


def group_numbers(groups: ArrayLike | None, n_samples: int) -> Indices:
    """Give each sample its group's number, in the order of first appearance; None is one group."""
    if groups is None:
        return np.zeros(n_samples, np.intp)
    names = np.asarray(groups)
    if names.shape != (n_samples,):
        raise ValueError(
            f"groups needs one entry for each of the {n_samples} samples, got shape {names.shape}."
        )
    numbers = pd.factorize(names)[0]
    if numbers.min() < 0:
        raise ValueError(f"The group of sample {numbers.argmin()} is missing. Give each a group.")
    return numbers


def is_constant_in(groups: Indices, y: NDArray[Any]) -> bool:
    """Tell whether the target has one value in each group."""
    return np.array_equal(y, y[np.unique(groups, return_index=True)[1]][groups])


def subsample(groups: Indices, share: float | None, rng: np.random.Generator) -> Indices:
    """Draw this share of the groups, or of the samples if there is one group.

    None draws as many as there are, with replacement.
    """
    units = _units(groups)
    count = units.max() + 1
    size = count if share is None else np.clip(round(share * count), 1, count - 1)
    times = np.bincount(rng.choice(count, size, replace=share is None), minlength=count)
    return np.repeat(np.arange(len(units)), times[units])


def held_out(groups: Indices) -> list[Indices]:
    """Split into up to five folds of whole groups or, with one group, of consecutive samples."""
    units = _units(groups)
    count = units.max() + 1
    folds = units % N_FOLDS if groups.any() else units * N_FOLDS // count
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]


def _units(groups: Indices) -> Indices:
    return groups if groups.any() else np.arange(len(groups))
