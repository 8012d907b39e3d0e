"""Sparse sources on Nilearn's glass brain, above their time courses."""

from pathlib import Path

import matplotlib.pyplot as plt
import mne
import numpy as np
from matplotlib.figure import Figure
from nilearn.plotting import plot_glass_brain
from numpy.typing import ArrayLike

from ..hosts.anatomy import Anatomy
from ..hosts.source_space import Array, Estimate, Indices, SourcePoints, magnitudes
from ..inverse import SourceFit
from .figures import finish

_COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C564B", "#000000")
_WEAK_COLOUR = "0.6"
_MAX_DRAWN = 200
_RING_SIZE = 330


def plot_fit(
    fit: SourceFit,
    *,
    subjects_dir: str | Path | None = None,
    truth: ArrayLike | None = None,
    show: bool = True,
) -> Figure:
    """Draw the sources of a fit and their time courses.

    Parameters
    ----------
    fit : SourceFit
        The result to draw.
    subjects_dir : path-like | None
        The FreeSurfer subjects folder, which places the sources on the MNI glass brain.
        Without the anatomy they are drawn over the points of the source space.
    truth : array-like, shape (n, 3) | None
        Positions in mm to ring, in the frame of ``fit.to_data_frame(subjects_dir)``.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The figure.
    """
    sources = fit.sources
    anatomy = Anatomy.find(sources.points.subject, subjects_dir)
    figure = _draw(sources.points, anatomy, sources.indices, fit.times, sources.amplitudes, truth)
    figure.suptitle(fit.summary(), parse_math=False)
    return finish(figure, show)


def plot_estimate(
    stc: Estimate,
    *,
    subject: str | None = None,
    subjects_dir: str | Path | None = None,
    forward: mne.Forward | None = None,
    truth: ArrayLike | None = None,
    show: bool = True,
) -> Figure:
    """Draw the non-zero sources of any MNE source estimate, as :func:`plot_fit` does.

    An estimate holds vertices, not positions. They come from ``forward``, or for a surface
    estimate from the subject's cortex in ``subjects_dir``. An estimate read from a file
    does not know its subject, so name it in ``subject``.
    """
    points = None if forward is None else SourcePoints.of(forward)
    anatomy = Anatomy.find(
        subject or stc.subject or (points.subject if points else None), subjects_dir
    )
    if points is None:
        if not isinstance(stc, mne.SourceEstimate | mne.VectorSourceEstimate):
            raise ValueError(f"A {type(stc).__name__} does not hold positions. Pass forward=.")
        points = anatomy.cortex(stc.vertices)
    amplitudes = stc.data if stc.data.ndim == 2 else magnitudes(stc)
    active = amplitudes.any(axis=1)
    indices = points.index(stc.vertices)[active]
    figure = _draw(points, anatomy, indices, stc.times, amplitudes[active], truth)
    figure.suptitle(f"{len(indices)} active source{'' if len(indices) == 1 else 's'}")
    return finish(figure, show)


def _draw(
    points: SourcePoints,
    anatomy: Anatomy,
    indices: Indices,
    times: Array,
    amplitudes: Array,
    truth: ArrayLike | None,
) -> Figure:
    peaks = abs(amplitudes).max(axis=1)
    order = np.argsort(-peaks, kind="stable")[:_MAX_DRAWN]
    colours = [*_COLOURS, *[_WEAK_COLOUR] * len(order)][: len(order)]
    everywhere, frame = anatomy.to_best_frame(points.mri_positions)
    places = everywhere[indices[order]]
    rings = np.reshape([] if truth is None else truth, (-1, 3))

    figure = plt.figure(figsize=(9, 6))
    # Weakest first, so that the strongest end up on top.
    markers = places[::-1], colours[::-1], 20 + 130 * peaks[order[::-1]] / peaks.max(initial=0)
    if frame == "MNI":
        _draw_glass_brain(figure, *markers, rings)
    else:
        _draw_cloud(figure, everywhere, *markers, rings)

    axes = figure.add_axes((0.08, 0.09, 0.58, 0.39))
    axes.set(xlabel="Time (ms)", ylabel="Moment (nAm)")
    axes.spines[["top", "right"]].set_visible(False)
    labels = anatomy.labels(points, indices[order])
    for rank, (j, (x, y, z)) in enumerate(zip(order, places, strict=True)):
        axes.plot(
            1e3 * times,
            1e9 * amplitudes[j],
            color=colours[rank],
            marker="o" if len(times) == 1 else "",
            zorder=2 + len(order) - rank,
            label=f"({x:.0f}, {y:.0f}, {z:.0f}) {labels[rank]}" if rank < len(_COLOURS) else None,
        )
    if len(rings):
        axes.scatter([], [], s=80, c="none", edgecolors="black", label="true source")
    if len(order):
        axes.legend(title=f"{frame}, mm", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    else:
        axes.plot(1e3 * times, np.zeros(len(times)), color=_WEAK_COLOUR)
        axes.set_yticks([0])
        axes.text(0.5, 0.65, "No active source", ha="center", transform=axes.transAxes)
    return figure


def _draw_glass_brain(
    figure: Figure, places: Array, colours: list[str], sizes: Array, rings: Array
) -> None:
    axes = figure.add_axes((0.01, 0.53, 0.98, 0.39))
    display = plot_glass_brain(None, display_mode="lyrz", axes=axes, colorbar=False)
    if len(places):
        display.add_markers(places, marker_color=np.array(colours), marker_size=sizes)
    if len(rings):
        display.add_markers(rings, marker_color="none", marker_size=_RING_SIZE, edgecolors="black")


def _draw_cloud(
    figure: Figure, cloud: Array, places: Array, colours: list[str], sizes: Array, rings: Array
) -> None:
    views = {"From the right": (1, 2), "From behind": (0, 2), "From above": (0, 1)}
    panels = figure.subplots(1, 3, gridspec_kw={"bottom": 0.52, "top": 0.87})
    for axes, (title, pair) in zip(panels, views.items(), strict=True):
        axes.scatter(*cloud[:, pair].T, s=2, color="0.85", rasterized=True)
        axes.scatter(*places[:, pair].T, s=sizes, color=colours)
        axes.scatter(*rings[:, pair].T, s=_RING_SIZE, c="none", edgecolors="black")
        axes.set(title=title, aspect="equal")
        axes.set_axis_off()
