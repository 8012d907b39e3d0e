"""Wavelet measures, and the tests and rejections made of them."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from ..hosts.labelled import sensors_of, type_scales
from ..multiway import Anova, Artifacts, CoherenceTrack
from .figures import finish
from .images import Row, add_row
from .marks import draw_matrix, draw_stems, tick_counts, tick_names
from .modes import draw_mode, label_axis
from .signed_maps import are_placed, draw_topographies, part_of

_PLANE = "frequency", "time"


def plot_array(array: xr.DataArray, *, show: bool = True) -> Figure:
    """Draw the mean over channels, and the topography at its peak. Other modes are averaged.

    A signal with no frequencies is shown by its root mean square.
    """
    if "channel" not in array.dims or not set(_PLANE) & set(array.dims):
        raise ValueError(
            f"Need channels, and times or frequencies, got {array.dims}. Use array.plot()."
        )
    mean, scales = (
        array.mean([m for m in array.dims if m not in ("channel", *_PLANE)]),
        type_scales(array),
    )
    mean = (
        mean if scales is None else (mean / scales).assign_attrs(mean.attrs, units="scaled by type")
    )
    plane = mean.mean("channel") if "frequency" in array.dims else (mean**2).mean("channel") ** 0.5
    figure = plt.figure(figsize=(9, 3.4))
    name, units = array.attrs.get("measure", array.name or ""), mean.attrs.get("units")
    _draw_peak(add_row(figure, 0, 1, f"{name} ({units})" if units else str(name)), mean, plane)
    return finish(figure, show)


def plot_anova(result: Anova, *, show: bool = True) -> Figure:
    """Draw each effect's highest F over the channels, outlined if significant, and map its peak."""
    figure = plt.figure(figsize=(9, 3.2 * len(result.f)))
    for place, (name, F) in enumerate(result.f.items()):
        limit = result.thresholds[name]
        row = add_row(figure, place, len(result.f), f"F of {name}, significant above {limit:.3g}")
        F = F.expand_dims("channel") if F.ndim == 1 and "channel" not in F.dims else F
        F = F.transpose("channel", ...) if "channel" in F.dims else F
        if F.ndim == 1:
            draw_mode(row, F)
        else:
            F = F.max(F.dims[3:]) if F.ndim > 3 else F
            _draw_peak(row, F, F.max(F.dims[:1]), limit)
    return finish(figure, show)


def plot_coherence(
    track: CoherenceTrack, *, frequency: float | None = None, times: Any = None, show: bool = True
) -> Figure:
    """Draw the number of links, and their maps through time.

    Parameters
    ----------
    track : CoherenceTrack
        The result.
    frequency : float | None
        That of the maps. By default, where the statistic peaks.
    times : list of float | None
        Those of the maps, in s. By default seven, around the links.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The maps show the tested statistic, with a dot on each linked channel.
    """
    figure, counts = plt.figure(figsize=(9, 5.4)), track.significant.sum("channel")
    _draw_plane(
        add_row(figure, 0, 2, f"Channels linked to {track.reference}")((0.08, 0.2, 0.9, 0.68)),
        counts,
    )
    if frequency is None:
        frequency = float(track.statistic.max(("channel", "time")).idxmax("frequency"))
    values, links = (
        one.sel(frequency=frequency, method="nearest")
        for one in (track.statistic, track.significant)
    )
    if times is None:
        linked = values.time[links.any("channel")] if links.any() else values.time
        margin = 0.25 * np.ptp(linked.values) + 0.02
        times = np.linspace(linked.values[0] - margin, linked.values[-1] + margin, 7)
    shown = np.unique(values.time.sel(time=np.atleast_1d(times), method="nearest"))
    row, info = add_row(figure, 1, 2, f"At {float(values.frequency):.3g} Hz"), sensors_of(values)
    if info is None or not are_placed(info):
        _draw_plane(row((0.08, 0.2, 0.9, 0.68)), values)
        return finish(figure, show)
    for column, time in enumerate(shown):
        panel, first = part_of(row, column / len(shown), 1 / len(shown)), len(figure.axes)
        now, linked = (one.sel(time=time).values for one in (values, links))
        draw_topographies(panel, info, now, float(values.max()) or 1.0, True, linked)
        figure.axes[first].set_title(f"{time:.2f} s", fontsize="small")
    return finish(figure, show)


def plot_artifacts(artifacts: Artifacts, *, show: bool = True) -> Figure:
    """Draw each trial's highest score, over its score in each channel."""
    scores = artifacts.scores.max("frequency").transpose("channel", "trial")
    figure, (top, image) = plt.subplots(
        2, figsize=(8, 6), sharex=True, height_ratios=(1, 3), layout="constrained"
    )
    highest = scores.max("channel").values
    rejected = np.flatnonzero(highest > artifacts.threshold)
    draw_stems(top, highest, "0.6")
    top.vlines(rejected, 0, highest[rejected], color="C3", zorder=3)
    top.axhline(artifacts.threshold, color="C3", linewidth=0.8)
    top.set(ylabel="Highest z", title=artifacts._summary())
    options: Any = {"vmin": 0, "vmax": artifacts.threshold, "cmap": "Reds", "aspect": "auto"}
    figure.colorbar(draw_matrix(image, scores.values.clip(0), **options), label="z", extend="max")
    tick_names(image.yaxis, scores.channel.values, fontsize="x-small")
    margin = 0.5 + len(highest) / 100
    image.set(xlabel="Trial", xlim=(-margin, len(highest) - 1 + margin))
    return finish(figure, show)


def _draw_peak(
    row: Row, array: xr.DataArray, plane: xr.DataArray, limit: float | None = None
) -> None:
    """Draw a summary over the channels, and the channels at its peak."""
    peak = dict(
        zip(plane.dims, np.unravel_index(np.nanargmax(abs(plane.values)), plane.shape), strict=True)
    )
    axes, values = row((0.08, 0.18, 0.58, 0.68)), array.isel(peak)
    if plane.ndim == 2:
        _draw_plane(axes, plane, limit)
    else:
        axes.plot(plane[plane.dims[0]], plane)
        label_axis(axes.xaxis, plane[plane.dims[0]])
        if limit is not None:
            axes.axhline(limit, color="C3", linewidth=0.8)
    where = [(values.coords.get(mode), place) for mode, place in peak.items()]
    names = [
        f"{float(at):.3g} {at.attrs.get('units', '')}"
        if at is not None and at.dtype.kind == "f"
        else str(place)
        for at, place in where
    ]
    first = len(axes.figure.axes)
    draw_mode(part_of(row, 0.68, 0.31), values)
    axes.figure.axes[first].set_title(f"At {', '.join(names)}", fontsize="small", parse_math=False)


def _draw_plane(axes: Any, plane: xr.DataArray, limit: float | None = None) -> None:
    plane = plane.transpose(..., "time") if "time" in plane.dims else plane
    y, x = (
        plane[m].values if plane[m].dtype.kind in "iuf" else np.arange(plane.sizes[m])
        for m in plane.dims
    )
    low, top = float(plane.min()), float(abs(plane).max()) or 1.0
    colours, low = ("RdBu_r", -top) if low < 0 else ("Reds", low if low < top else 0.0)
    mesh = axes.pcolormesh(x, y, plane.values, cmap=colours, vmin=low, vmax=top)
    bar = axes.figure.colorbar(mesh, ax=axes, pad=0.02, fraction=0.08)
    if plane.dtype.kind == "i":
        tick_counts(bar.ax.yaxis)
    if limit is not None and plane.min() < limit < top and min(plane.shape) > 1:
        axes.contour(x, y, plane.values, [limit], colors="k", linewidths=1)
    label_axis(axes.yaxis, plane[plane.dims[0]])
    label_axis(axes.xaxis, plane[plane.dims[1]])
