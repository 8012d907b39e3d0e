"""The layout that source plots share: views of the brain, above panels of one width."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from nilearn.plotting import plot_glass_brain
from numpy.typing import ArrayLike

from ..hosts.anatomy import Anatomy
from ..hosts.source_space import SourcePoints
from ..solvers.arrays import Array, Indices

COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C564B", "#000000")
WEAK_COLOUR = "0.6"
MAX_DRAWN = 200
_RING_SIZE = 330
# In Am, far above any brain's current. An estimate past it holds scores, such as dSPM's.
_LARGEST_MOMENT = 1e-3
# In inches: the title, its next line, the brain, the space above each panel, that under the last.
_WIDTH, _TITLE, _LINE, _BRAIN, _GAP, _FOOT = 9.0, 0.48, 0.2, 2.34, 0.3, 0.54
_LEFT, _PANEL_WIDTH = 0.08, 0.58


class Sheet:
    """A figure with panels of the given heights in inches. ``truth`` holds positions to ring."""

    def __init__(
        self,
        title: str,
        points: SourcePoints,
        anatomy: Anatomy,
        heights: list[float],
        truth: ArrayLike | None,
    ) -> None:
        self.points, self.anatomy = points, anatomy
        self.positions, self.frame = anatomy.to_best_frame(points.mri_positions)
        self._rings = np.reshape([] if truth is None else truth, (-1, 3))
        self._title = _TITLE + _LINE * title.count("\n")
        self._heights, self._top = iter(heights), self._title + _BRAIN
        self._height = self._top + sum(heights) + _GAP * len(heights) + _FOOT
        self.figure = plt.figure(figsize=(_WIDTH, self._height))
        self.figure.suptitle(title, parse_math=False, y=1 - 0.12 / self._height)

    def names(self, indices: Indices) -> list[str]:
        """Return the position and the label of each point."""
        pairs = zip(self.positions[indices], self.anatomy.labels(self.points, indices), strict=True)
        return [f"({x:.0f}, {y:.0f}, {z:.0f}) {label}" for (x, y, z), label in pairs]

    def draw_sources(self, indices: Indices, strengths: Array) -> None:
        """Mark points, given strongest first, each in its own colour."""
        indices, strengths = indices[:MAX_DRAWN], strengths[:MAX_DRAWN]
        sizes = 20 + 130 * strengths / (strengths.max(initial=0) or 1.0)
        self._draw_brain(indices, np.array(_colours(len(indices))), sizes)

    def draw_map(self, indices: Indices, values: Array, largest: float, label: str) -> None:
        """Mark points in the colours of their values, from 0 to ``largest``."""
        order, scale = np.argsort(-values), ScalarMappable(Normalize(0, largest), "YlOrRd")
        sizes = 8 + 72 * values[order] / largest
        self._draw_brain(indices[order], scale.to_rgba(values[order]), sizes)
        bar = self._axes(0.72, self._top + 0.05, 0.22, 0.1)
        self.figure.colorbar(scale, bar, orientation="horizontal", label=label)

    def panel(self, **labels: str) -> Axes:
        """Add the next panel."""
        height = next(self._heights)
        axes = self._axes(_LEFT, self._top + _GAP, _PANEL_WIDTH, height)
        self._top += _GAP + height
        axes.set(**labels)
        axes.spines[["top", "right"]].set_visible(False)
        return axes

    def draw_courses(
        self, times: Array, indices: Indices, courses: Array, *, legend_top: float = 1.0
    ) -> Axes:
        """Add a panel with the moments of points, or their scores, given strongest first."""
        is_score = abs(courses).max(initial=0) > _LARGEST_MOMENT
        label, factor = ("Value", 1.0) if is_score else ("Moment (nAm)", 1e9)
        axes = self.panel(xlabel="Time (ms)", ylabel=label)
        names, colours = self.names(indices[: len(COLOURS)]), _colours(len(indices))
        for rank, course in enumerate(courses[:MAX_DRAWN]):
            axes.plot(
                1e3 * times,
                factor * course,
                color=colours[rank],
                marker="o" if len(times) == 1 else "",
                zorder=2 + len(indices) - rank,
                label=names[rank] if rank < len(names) else None,
            )
        if len(self._rings):
            axes.scatter([], [], s=80, c="none", edgecolors="black", label="true source")
        if len(indices):
            corner = 1, legend_top
            axes.legend(
                title=f"{self.frame}, mm", loc="upper left", bbox_to_anchor=corner, frameon=False
            )
        else:
            axes.plot(1e3 * times, np.zeros(len(times)), color=WEAK_COLOUR)
            axes.set_yticks([0])
            axes.text(0.5, 0.65, "No active source", ha="center", transform=axes.transAxes)
        return axes

    def draw_image(
        self,
        times: Array,
        rows: Array,
        values: Array,
        rank: int,
        name: str,
        unit: str,
        **labels: str,
    ) -> Axes:
        """Add a panel with one source's values, signed or not, over rows and times."""
        axes, limit = self.panel(**labels), abs(values).max() or 1.0
        lowest, colours = (-limit, "RdBu_r") if values.min() < 0 else (0.0, "cubehelix_r")
        mesh = axes.pcolormesh(
            1e3 * times, rows, values, cmap=colours, vmin=lowest, vmax=limit, rasterized=True
        )
        self.figure.colorbar(mesh, axes.inset_axes((1.02, 0, 0.02, 1)), label=unit)
        axes.set_title(name, loc="left", color=COLOURS[rank], fontsize="medium", pad=3)
        return axes

    def _axes(self, left: float, top: float, width: float, height: float) -> Axes:
        bottom = 1 - (top + height) / self._height
        return self.figure.add_axes((left, bottom, width, height / self._height))

    def _draw_brain(self, indices: Indices, colours: Array, sizes: Array) -> None:
        # Weakest first, so that the strongest end up on top.
        places, colours, sizes = self.positions[indices[::-1]], colours[::-1], sizes[::-1]
        if self.frame == "MNI":
            self._draw_glass_brain(places, colours, sizes)
        else:
            self._draw_cloud(places, colours, sizes)

    def _draw_glass_brain(self, places: Array, colours: Array, sizes: Array) -> None:
        axes = self._axes(0.01, self._title, 0.98, _BRAIN)
        display = plot_glass_brain(None, display_mode="lyrz", axes=axes, colorbar=False)
        if len(places):
            display.add_markers(places, marker_color=colours, marker_size=sizes)
        if len(self._rings):
            display.add_markers(self._rings, "none", _RING_SIZE, edgecolors="black")

    def _draw_cloud(self, places: Array, colours: Array, sizes: Array) -> None:
        views = {"From the right": (1, 2), "From behind": (0, 2), "From above": (0, 1)}
        cloud, rings = self.positions, self._rings
        for column, (title, (x, y)) in enumerate(views.items()):
            axes = self._axes(0.06 + 0.3 * column, self._title + _GAP, 0.28, _BRAIN - _GAP)
            axes.scatter(cloud[:, x], cloud[:, y], s=2, color="0.85", rasterized=True)
            axes.scatter(places[:, x], places[:, y], s=sizes, color=colours.tolist())
            axes.scatter(rings[:, x], rings[:, y], s=_RING_SIZE, c="none", edgecolors="black")
            axes.set(title=title, aspect="equal")
            axes.set_axis_off()


def share_time(panels: list[Axes]) -> None:
    """Give panels the first one's time axis, labelled under the last alone."""
    limits = panels[0].get_xlim()
    for axes in panels:
        axes.set(xlim=limits, xlabel="Time (ms)" if axes is panels[-1] else "")
        axes.tick_params(labelbottom=axes is panels[-1])


def _colours(count: int) -> list[str]:
    return [*COLOURS, *[WEAK_COLOUR] * count][:count]
