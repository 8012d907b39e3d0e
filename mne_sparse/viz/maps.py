"""Results with a value at many points: patches, and selection frequencies."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..inverse import PatchFit, SourceStability
from .figures import finish
from .sheet import COLOURS
from .sources import fit_sheet, peak_sources

_MAX_BARS = 8


def plot_patches(
    fit: PatchFit,
    *,
    subjects_dir: str | Path | None = None,
    truth: ArrayLike | None = None,
    show: bool = True,
) -> Figure:
    """Draw each point's peak moment, and the time courses of the local maxima.

    The parameters are those of :func:`~mne_sparse.viz.sources.plot_fit`.
    """
    sources = fit.sources
    peaks = 1e9 * abs(sources.amplitudes).max(axis=1)
    sheet = fit_sheet(fit, fit.summary(), [2.6], subjects_dir, truth)
    sheet.draw_map(sources.indices, peaks, peaks.max(initial=0.0) or 1.0, "Peak moment (nAm)")
    maxima = peak_sources(fit)[: len(COLOURS)]
    sheet.draw_courses(
        fit.times, sources.indices[maxima], fit.time_courses[maxima], legend_top=0.85
    )
    return finish(sheet.figure, show)


def plot_stability(
    stability: SourceStability,
    *,
    subjects_dir: str | Path | None = None,
    truth: ArrayLike | None = None,
    show: bool = True,
) -> Figure:
    """Draw each point's selection frequency, and how often and how far off each dipole is found.

    The parameters are those of :func:`~mne_sparse.viz.sources.plot_fit`.
    """
    fit, selected = stability.fit, np.flatnonzero(stability.frequency)
    order = peak_sources(fit)[:_MAX_BARS]
    title = stability.summary().replace("; ", "\n", 1)
    sheet = fit_sheet(fit, title, [0.6 + 0.35 * max(len(order), 1)], subjects_dir, truth)
    sheet.draw_map(selected, stability.frequency[selected], 1.0, "Selection frequency")
    axes = sheet.panel(xlabel="Share of resamples with a source near the dipole")
    rows = np.arange(len(order))
    axes.barh(rows, stability.found[order], height=0.25, color=COLOURS[1])
    for row, name, spread in zip(
        rows, sheet.names(fit.sources.indices[order]), stability.spread[order], strict=True
    ):
        detail = "never found" if np.isnan(spread) else f"spread {spread:.1f} mm"
        axes.text(0.005, row - 0.16, f"{name.strip()}: {detail}", va="bottom", fontsize="small")
    if not len(order):
        axes.text(0.5, 0.5, "No active source", ha="center", transform=axes.transAxes)
    axes.set(xlim=(0, 1), ylim=(max(len(order), 1) - 0.6, -0.7), yticks=[])
    return finish(sheet.figure, show)
