"""One signed map of any kind of data, in a row of a figure."""

from typing import Any

import matplotlib.pyplot as plt
import mne
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from nilearn.surface import SurfaceImage

from ..hosts.layouts import Layout
from ..hosts.recordings import SensorLayout
from ..solvers.arrays import Array
from .images import Row, draw_surface, draw_volume
from .marks import draw_stems

_COLOURS = "RdBu_r"


def part_of(row: Row, left: float, width: float) -> Row:
    """Return a stretch of a row as a row."""
    return lambda box, **options: row(
        (left + width * box[0], box[1], width * box[2], box[3]), **options
    )


def draw_map(row: Row, layout: Layout, values: Array, bg_img: Any = None, top: float = 0) -> None:
    """Draw cuts, a surface, topographies, or else the value of each feature."""
    top = top or float(abs(values).max()) or 1.0
    scale = {"cmap": _COLOURS, "vmin": -top, "vmax": top}
    if (times := getattr(layout, "times", None)) is not None:
        axes, rows = row((0.13, 0.22, 0.74, 0.6)), values.reshape(-1, len(times))
        axes.pcolormesh(times, np.arange(len(rows)), rows, **scale)
        axes.set(xlabel="Time (s)", ylabel="Source" if layout.types is None else "Channel")
    elif layout.masker is not None:
        image = layout.wrap(values)
        if isinstance(image, SurfaceImage):
            draw_surface(row, image, bg_img, **scale)
        else:
            sizes = layout.wrap(top + abs(values))
            peak = np.unravel_index(sizes.get_fdata().argmax(), sizes.shape)
            draw_volume(row, image, sizes, peak, bg_img, **scale)
    elif isinstance(layout, SensorLayout) and are_placed(layout.info):
        draw_topographies(row, layout.info, values, top)
        return
    else:
        axes = row((0.13, 0.25, 0.82, 0.55))
        draw_stems(axes, values, plt.get_cmap(_COLOURS)(0.1))
        axes.set(xlabel="Feature", ylim=(-1.05 * top, 1.05 * top))
        return
    bar = row((0.9, 0.2, 0.015, 0.55))
    bar.figure.colorbar(ScalarMappable(Normalize(-top, top), _COLOURS), bar)
    bar.tick_params(labelsize="x-small")


def are_placed(info: mne.Info) -> bool:
    """Tell whether MNE can draw topographies of these sensors."""
    places = np.array([channel["loc"][:3] for channel in info["chs"]])
    types, counts = np.unique(info.get_channel_types(), return_counts=True)
    is_scalp = set(types) <= {"mag", "grad", "eeg", "csd"} and counts.min() > 3
    return bool(is_scalp and np.isfinite(places).all() and places.any(axis=1).all())


def draw_topographies(
    row: Row,
    info: mne.Info,
    values: Array,
    top: float,
    is_positive: bool = False,
    marked: Any = None,
) -> None:
    """Draw each channel type side by side, with a dot on the marked channels."""
    types = np.array(info.get_channel_types())
    kinds = list(dict.fromkeys(types))
    for column, kind in enumerate(kinds):
        axes, is_own = row((column / len(kinds), 0.02, 1 / len(kinds), 0.8)), types == kind
        own = mne.pick_info(info, np.flatnonzero(is_own))
        # MNE shows a pair of gradiometers by its norm.
        limits, colours = (
            ((0, top), "Reds") if is_positive or kind == "grad" else ((-top, top), _COLOURS)
        )
        options = {"vlim": limits, "cmap": colours, "sensors": False, "contours": 0}
        if marked is not None:
            options["mask"] = marked[is_own]
        mne.viz.plot_topomap(values[is_own], own, axes=axes, show=False, **options)
        axes.set_title(kind if len(kinds) > 1 else "", fontsize="small", y=0, va="top")
