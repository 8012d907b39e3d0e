"""Whether runs differ in their means in a way that only hides the signal."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..solvers.arrays import Array, Indices, Matrix

# Offsets matter from this share of the variance; centring needs that share of the target's in runs.
_LEAST_OFFSETS, _LEAST_WITHIN = 0.1, 0.5
_ENOUGH_FEATURES = 2000


def offsets_hide_signal(
    data: Matrix, runs: Indices, targets: Array, kept: NDArray[np.bool_]
) -> bool:
    """Tell whether runs have offsets, and the targets of the kept samples vary mostly in runs."""
    n_runs = runs.max() + 1
    if n_runs in (1, len(runs)) or _share_within(targets.T, runs[kept]).min() < _LEAST_WITHIN:
        return False
    some = data[:, :: 1 + data.shape[1] // _ENOUGH_FEATURES]
    some = some[:, np.isfinite(some).all(axis=0) & (some != some[0]).any(axis=0)]
    by_chance = (len(runs) - n_runs) / (len(runs) - 1)
    return bool(some.size and _share_within(some, runs).mean() < (1 - _LEAST_OFFSETS) * by_chance)


def _share_within(columns: Matrix, runs: Indices) -> Array:
    table = pd.DataFrame(columns, dtype=float)
    return ((table - table.groupby(runs).transform("mean")).var() / table.var()).to_numpy()
