"""Sparse sources on Nilearn's glass brain, above their time courses."""

from pathlib import Path

import mne
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ..hosts.anatomy import Anatomy
from ..hosts.source_space import Estimate, SourcePoints, magnitudes
from ..inverse import PatchFit, SourceFit
from ..solvers.arrays import Array, Indices
from .figures import finish
from .sheet import COLOURS, MAX_DRAWN, Sheet

_COURSES_HEIGHT = 2.34
# A point of a patch is a local maximum if no stronger point is this near, in m.
_APART = 0.025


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
    sheet = fit_sheet(fit, fit.summary(), [_COURSES_HEIGHT], subjects_dir, truth)
    _draw(sheet, fit.sources.indices, fit.times, fit.sources.amplitudes)
    return finish(sheet.figure, show)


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
    title = f"{len(indices)} active source{'' if len(indices) == 1 else 's'}"
    sheet = Sheet(title, points, anatomy, [_COURSES_HEIGHT], truth)
    _draw(sheet, indices, stc.times, amplitudes if active.all() else amplitudes[active])
    return finish(sheet.figure, show)


def fit_sheet(
    fit: SourceFit,
    title: str,
    heights: list[float],
    subjects_dir: str | Path | None,
    truth: ArrayLike | None,
) -> Sheet:
    """Start a figure on the anatomy of a fit."""
    points = fit.sources.points
    return Sheet(title, points, Anatomy.find(points.subject, subjects_dir), heights, truth)


def peak_sources(fit: SourceFit) -> Indices:
    """Return the sources, strongest first; of patches, only the local maxima."""
    order = fit.sources.ranking
    if not isinstance(fit, PatchFit):
        return order
    places = fit.sources.head_positions[order]
    # Points in one such cube are all near each other, so only its strongest can be a maximum.
    firsts = np.sort(np.unique(places // (_APART / np.sqrt(3)), axis=0, return_index=True)[1])
    near = KDTree(places).query_ball_point(places[firsts], _APART)
    return order[[first for first, own in zip(firsts, near, strict=True) if min(own) == first]]


def shown_sources(fit: SourceFit, count: int) -> Indices:
    """Return the strongest sources, which get a panel each."""
    if count not in range(len(COLOURS) + 1):
        raise ValueError(f"n_sources must be from 0 to {len(COLOURS)}, got {count!r}.")
    return peak_sources(fit)[:count]


def _draw(sheet: Sheet, indices: Indices, times: Array, amplitudes: Array) -> None:
    peaks = np.maximum(amplitudes.max(axis=1), -amplitudes.min(axis=1))
    order = np.argsort(-peaks, kind="stable")[:MAX_DRAWN]
    sheet.draw_sources(indices[order], peaks[order])
    sheet.draw_courses(times, indices[order], amplitudes[order])
