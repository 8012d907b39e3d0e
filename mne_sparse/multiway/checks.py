"""What a multiway model requires of an array's values."""

from typing import Any

import numpy as np
import xarray as xr

from ..hosts.labelled import SIGNAL
from ..solvers.checks import is_auto
from ..solvers.tensor.unfolded import Unfolded


def check_values(array: xr.DataArray, tensor: Unfolded) -> None:
    """Raise on infinities, and where nothing is observed."""
    if np.isinf(tensor.energy):
        place = np.unravel_index(np.nanargmax(abs(array.values)), array.shape)
        raise ValueError(
            f"The array holds {array.values[place]} at {tuple(map(int, place))}. Set such entries "
            "to NaN, which marks them as missing."
        )
    if not tensor.energy:
        raise ValueError("The array is all zeros or NaN. Check how it was made.")
    if tensor.is_missing is None:
        return
    for n, mode in enumerate(tensor.ours(array.dims)):
        others = tuple(m for m in range(array.ndim) if m != n)
        if (empty := tensor.is_missing.reshape(tensor.shape).all(axis=others)).any():
            raise ValueError(
                f"Nothing is observed at {mode} {array[mode].values[empty.argmax()]}, so its "
                f'loadings are unknown. Leave it out, as with array.dropna("{mode}", how="all").'
            )


def check_switch(name: str, value: Any) -> None:
    """Raise unless an option is on, off, or left to the data."""
    if not (is_auto(value) or isinstance(value, bool | np.bool_)):
        raise ValueError(f'{name} must be "auto", True or False, got {value!r}.')


def is_positive(asked: Any, measure: str | None, lowest: float) -> bool:
    """Tell whether the model is to be non-negative, given the lowest value."""
    check_switch("non_negative", asked)
    if is_auto(asked):
        return measure not in (None, SIGNAL) and lowest >= 0
    if asked and lowest < 0:
        raise ValueError(
            f"Negative values in data, down to {lowest:.3g}, but the model is non-negative. "
            'Pass non_negative=False and loss="squared", or clip them at zero if they are noise.'
        )
    return bool(asked)
