"""Labelled arrays of M/EEG, and the way from any input to one."""

from collections.abc import Mapping
from typing import Any

import mne
import numpy as np
import pandas as pd
import xarray as xr
from mne.time_frequency import AverageTFR, EpochsTFR
from sklearn.utils.validation import check_array

from ..solvers.arrays import Array
from .cells import Cells, holds
from .channels import positions, scales_by_type
from .messages import log_level
from .recordings import evoked_of

RECORDINGS = mne.BaseEpochs, mne.Evoked, AverageTFR, EpochsTFR
#: The one measure that is linear in the sources.
SIGNAL = "signal"

_UNITS = {"mag": "T", "grad": "T/m", "csd": "V/m²"} | dict.fromkeys(
    ("eeg", "seeg", "ecog", "dbs"), "V"
)
_AXIS_UNITS = {"time": "s", "frequency": "Hz"}


def as_array(data: Any, *, conditions: Any = "auto", verbose: Any = None) -> xr.DataArray:
    """Arrange MNE's objects as a labelled array.

    Parameters
    ----------
    data : Epochs | Evoked | AverageTFR | EpochsTFR | list | dict
        One recording, a list or dict of subjects, or for each subject a list or dict of conditions.
        One Epochs keeps its trials. The Epochs of several subjects are averaged by condition.
    conditions : "auto" | list of str | None
        The conditions of each subject: all events, these selections, or None to pool them.
    verbose : bool | str | int | None
        MNE's log level.

    Returns
    -------
    array : xarray.DataArray
        Its modes are channel, frequency, time, and trial or subject and condition, where the data
        have them. Bad channels are left out.
    """
    has_trials = isinstance(data, mne.BaseEpochs | EpochsTFR)
    with log_level(verbose):
        cells = Cells(
            data, RECORDINGS if has_trials else RECORDINGS[:3], None if has_trials else conditions
        )
        first, names = cells.first, cells.info.ch_names
        axes = {"frequency": first.freqs} if hasattr(first, "freqs") else {}
        axes["time"] = cells.times
        if has_trials:
            if conditions is not None and conditions != "auto":
                return as_array(first[conditions])
            cell, labels = cells.cells[()], {"trial": first.selection}
            values = cell.values(names) if "frequency" in axes else cell.trials(names)
        else:
            labels, shape = cells.labels, (len(names), *map(len, axes.values()))
            values = np.full(
                (*cells.shape, *shape), np.nan, first.data.dtype if len(axes) > 1 else float
            )
            for place, cell in cells.cells.items():
                values[place] = cell.values(names)
    # A TFR does not say what it holds, nor whether a baseline took its units away.
    measure, units = ("TFR", "a.u.") if "frequency" in axes else (SIGNAL, units_of(cells.info, 1))
    nave = 1 if has_trials else round(np.mean([cell.count for cell in cells.cells.values()]))
    array = labelled(values, cells.info, labels, axes, measure=measure, units=units, nave=nave)
    if not has_trials:
        counts = np.full(cells.shape, nave)
        for place, cell in cells.cells.items():
            counts[place] = cell.count
        return array.assign_coords(nave=(list(labels), counts))
    events = {code: name for name, code in first.event_id.items()}
    return array.assign_coords(condition=("trial", [events[code] for code in first.events[:, 2]]))


def labelled(
    values: Array, info: mne.Info, outer: Mapping[str, Any], axes: Mapping[str, Any], **attrs: Any
) -> xr.DataArray:
    """Label values of (``outer``, channel, ``axes``), and show the outer modes last."""
    coords: dict[str, Any] = {"channel": info.ch_names, **outer}
    coords["channel_type"] = "channel", info.get_channel_types()
    coords |= {
        name: (name, np.array(axis), {"units": _AXIS_UNITS[name]}) for name, axis in axes.items()
    }
    dims = [*outer, "channel", *axes]
    array = xr.DataArray(values, coords, dims, attrs["measure"], attrs | {"info": info})
    return array.transpose("channel", *axes, *outer)


def units_of(info: mne.Info, power: int) -> str:
    """Return the units of the data to this power, for each channel type in turn."""
    units = [_UNITS.get(kind, "a.u.") for kind in info.get_channel_types()]
    shown = [unit if power == 1 else f"({unit})²" if "/" in unit else f"{unit}²" for unit in units]
    return ", ".join(dict.fromkeys(shown)) if power else ""


def as_tensor(data: Any, owner: Any) -> xr.DataArray:
    """Return any input as a labelled array of real numbers, with no copy of an array."""
    if holds(data, RECORDINGS):
        data = as_array(data)
    elif isinstance(data, mne.io.BaseRaw | xr.Dataset | str) or hasattr(data, "affine"):
        raise TypeError(
            "Need an array, a DataArray, or Epochs, Evoked or TFR objects, got "
            f"{type(data).__name__}. See multiway.as_array and multiway.wavelet_measure."
        )
    if isinstance(data, np.ma.MaskedArray):
        data = np.where(np.ma.getmaskarray(data), np.nan, data.data)
    values = data.values if isinstance(data, xr.DataArray) else data
    if getattr(values, "dtype", None) in (np.complex64, np.complex128):
        raise ValueError("Complex data not supported. Decompose their magnitude or power.")
    # The check takes a tenth as long as a small fit.
    if not (
        type(values) is np.ndarray and values.dtype == float and values.size and values.ndim > 1
    ):
        values = check_array(values, allow_nd=True, ensure_all_finite=False, estimator=owner)
    if isinstance(data, xr.DataArray):
        return data.copy(deep=False, data=values)
    if isinstance(data, pd.DataFrame):
        return xr.DataArray(data).copy(deep=False, data=values)
    return xr.DataArray(values, dims=[f"mode_{n}" for n in range(values.ndim)])


def type_scales(array: xr.DataArray) -> xr.DataArray | None:
    """Return the root mean square of each channel's type, if the types differ in their units."""
    types = array.coords.get("channel_type")
    if (
        types is None
        or types.ndim != 1
        or len(set(types.values)) < 2
        or array.attrs.get("units") == ""
    ):
        return None
    rows = np.moveaxis(array.values, array.get_axis_num(types.dims[0]), 0)
    squares = np.array([np.nansum(np.square(row, dtype=float)) for row in rows])
    return xr.DataArray(scales_by_type(squares / rows[0].size, types.values), dims=types.dims)


def sensors_of(array: xr.DataArray) -> mne.Info | None:
    """Return the Info of the array's channels, in its order, if it is known."""
    info = array.attrs.get("info")
    if not isinstance(info, mne.Info) or "channel" not in array.indexes:
        return None
    names = array.indexes["channel"].tolist()
    if not set(names) <= set(info.ch_names):
        return None
    return mne.pick_info(info, positions(names, info.ch_names), verbose="error")


def as_evoked(array: xr.DataArray, nave: int, comment: str) -> mne.Evoked:
    """Return an array of channel and time as an Evoked."""
    if (info := sensors_of(array)) is None:
        raise ValueError('The array has lost its sensors. Set array.attrs["info"] before the fit.')
    times = array["time"].values
    step = np.ptp(times) / (len(times) - 1) if len(times) > 1 else 1 / info["sfreq"]
    if not np.allclose(np.diff(times), step):
        raise ValueError("An Evoked needs evenly spaced times. Select them with a slice.")
    evoked = evoked_of(array.transpose("channel", "time").values, info, times[0], 1 / step)
    evoked.nave, evoked.comment = nave, comment
    # MNE rounds the first time to a whole number of steps.
    return evoked.shift_time(times[0], relative=False)
