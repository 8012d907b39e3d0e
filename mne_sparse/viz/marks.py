"""Stems, matrices and ticks that stay legible and quick however many values there are."""

from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from ..solvers.arrays import Array, Matrix

# Small axes are about this many pixels wide.
_MOST_CELLS = 300
_MOST_NAMES = 30


def draw_stems(axes: Any, values: Array, colour: Any) -> None:
    """Draw a stem for each value, as one line, which Matplotlib thins to the pixels."""
    heights = np.zeros(3 * len(values))
    heights[1::3] = values
    axes.plot(np.arange(len(values)).repeat(3), heights, color=colour, solid_joinstyle="bevel")
    tick_counts(axes.xaxis)


def draw_matrix(axes: Any, values: Matrix, first_row: int = 0, **options: Any) -> Any:
    """Draw a matrix. Entries that share a cell show their largest, so that none fades away."""
    shape, steps = np.array(values.shape), -(-np.array(values.shape) // _MOST_CELLS)
    for axis, step in enumerate(steps):
        starts = np.arange(0, shape[axis], step)
        high, low = (pick.reduceat(values, starts, axis) for pick in (np.maximum, np.minimum))
        values = np.where(high >= -low, high, low)
    (height, width), top = steps * values.shape, first_row - 0.5
    extent = -0.5, width - 0.5, top + height, top
    image = axes.imshow(values, extent=extent, interpolation="nearest", **options)
    axes.set(xlim=(-0.5, shape[1] - 0.5), ylim=(top + shape[0], top))
    return image


def tick_counts(axis: Any, most: int = 8) -> None:
    """Tick whole numbers alone, even if only one is in view."""
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


def tick_names(axis: Any, names: Any, most: int = _MOST_NAMES, **style: Any) -> None:
    """Name the places 0, 1, 2 and so on; of many, every few."""
    places = range(0, len(names), -(-len(names) // most))
    axis.set_ticks(places, [str(names[k]) for k in places], parse_math=False, **style)


def tick_ratios(axis: Any) -> None:
    """Give an axis that has its data a log scale, with plain numbers that do not collide."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    decades = np.ptp(np.log10(axis.get_data_interval()))
    if decades < 0.8:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(
            LogLocator(numticks=6) if decades > 2 else LogLocator(subs=(1, 2, 5))
        )
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
