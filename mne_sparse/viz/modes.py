"""The values along one mode of a labelled array, drawn as suits that mode."""

from typing import Any

import numpy as np
import xarray as xr

from ..hosts.labelled import sensors_of
from .images import Row
from .marks import tick_names, tick_ratios
from .signed_maps import are_placed, draw_topographies

#: Where axes with labels go, in their part of a row.
BOX = 0.2, 0.27, 0.76, 0.55
_MOST_BARS, _MOST_NAMES, _MOST_LETTERS = 60, 20, 12


def draw_mode(row: Row, values: xr.DataArray, others: Any = ()) -> None:
    """Draw a topography, a line or bars. ``others`` are drawn faintly behind a line."""
    mode, info = values.dims[0], sensors_of(values)
    if info is not None and are_placed(info):
        draw_topographies(
            row, info, values.values, float(abs(values).max()) or 1.0, bool(values.min() >= 0)
        )
        return
    axes, places = row(BOX), values[mode].values
    is_named = places.dtype.kind not in "iuf"
    if mode in ("time", "frequency") or len(places) > _MOST_BARS:
        places = np.arange(len(places)) if is_named else places
        for other in others:
            axes.plot(places, other, color="0.75", linewidth=0.6)
        axes.plot(places, values)
        axes.axhline(0, color="0.5", linewidth=0.5)
        axes.margins(x=0)
    else:
        axes.bar(np.arange(len(places)), values)
        most = _MOST_NAMES if is_named else 6
        names = [str(name)[-_MOST_LETTERS:] for name in places]
        is_long = min(len(names), most) * np.mean([len(name) for name in names]) > 20
        options: Any = {"rotation": 90, "fontsize": "xx-small"} if is_long else {}
        tick_names(axes.xaxis, names, most, **options)
        if is_long:
            axes.set_title(str(mode).capitalize(), fontsize="small", pad=2, parse_math=False)
            axes.tick_params("y", labelsize="x-small")
            return
    axes.tick_params(labelsize="x-small")
    label_axis(axes.xaxis, values[mode])


def label_axis(axis: Any, labels: xr.DataArray) -> None:
    """Name an axis with its units. Frequencies in equal ratios get a log scale."""
    units = labels.attrs.get("units")
    name = str(labels.name).capitalize() + (f" ({units})" if units else "")
    axis.set_label_text(name, fontsize="small", parse_math=False)
    if (
        labels.name == "frequency"
        and len(labels) > 2
        and labels.dtype.kind == "f"
        and labels.min() > 0
    ):
        steps = np.diff(np.log(labels.values))
        if np.allclose(steps, steps[0]):
            tick_ratios(axis)
