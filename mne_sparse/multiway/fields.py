"""Whether a component is a field that sources can produce, and the trials that it stands for."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from ..hosts.labelled import SIGNAL
from ..hosts.messages import name_list


def check_linear(labels: xr.DataArray, lowest: float) -> None:
    """Raise unless the array, whose lowest value is given, is the signal by channel and time."""
    measure = labels.attrs.get("measure")
    # Arithmetic keeps the attributes, so a squared signal shows only in its values.
    if measure is not None and (measure != SIGNAL or lowest >= 0):
        raise ValueError(
            f"A topography of {'rectified data' if measure == SIGNAL else measure} is not linear "
            "in the sources, so it cannot be localised. Fit the signal itself, from "
            "multiway.as_array(epochs), and convert that component."
        )
    if measure is None or not {"channel", "time"} <= set(labels.dims):
        raise ValueError(
            "An Evoked needs the data's channels and times. Fit Epochs, Evoked objects, or their "
            "array from multiway.as_array."
        )


def selected(labels: xr.DataArray, selection: Mapping[str, Any]) -> dict[Any, np.ndarray]:
    """Return a mask for each mode but channel and time."""
    masks = {
        mode: np.ones(n, bool)
        for mode, n in labels.sizes.items()
        if mode not in ("channel", "time")
    }
    known = [
        str(name) for name, own in labels.coords.items() if own.ndim == 1 and own.dims[0] in masks
    ]
    for name, wanted in selection.items():
        if name not in known:
            raise ValueError(
                f"Cannot select by {name}, only by {name_list(known) or 'other modes'}."
            )
        values = labels[name].values
        if not np.isin(wanted, values).all():
            raise ValueError(
                f"{name}={wanted!r} is not among {name_list(list(map(str, np.unique(values))))}."
            )
        masks[labels[name].dims[0]] &= np.isin(values, wanted)
    if not all(mask.any() for mask in masks.values()):
        raise ValueError(f"Nothing matches all of {dict(selection)}.")
    return masks


def effective_trials(labels: xr.DataArray, masks: dict[Any, np.ndarray]) -> int:
    """Return the number of trials whose mean is as noisy as that of the selected cells."""
    cells = labels.isel(masks).isel(channel=0, time=0)
    counts = cells["nave"].broadcast_like(cells) if "nave" in cells.coords else None
    shares = 1 / labels.attrs.get("nave", 1) if counts is None else float((1 / counts).mean())
    return max(round(cells.size / shares), 1)
