"""Space, time and frequency in one figure."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..inverse import TimeFrequencyFit
from ..solvers.arrays import Array
from .figures import finish
from .sheet import share_time
from .sources import fit_sheet, shown_sources

_N_FREQUENCIES = 100
# The frequency axis ends above the last coefficient with this share of the largest modulus.
_VISIBLE = 0.05


def plot_time_frequency(
    fit: TimeFrequencyFit,
    *,
    n_sources: int = 4,
    subjects_dir: str | Path | None = None,
    truth: ArrayLike | None = None,
    show: bool = True,
) -> Figure:
    """Draw the sources, their signed time courses, and the coefficients of the strongest.

    ``n_sources``, at most 8, is the number of sources whose coefficients are drawn: their modulus
    over orientations and windows, as a share of the largest. The other parameters are those of
    :func:`~mne_sparse.viz.sources.plot_fit`.
    """
    order, shown = fit.sources.ranking, shown_sources(fit, n_sources)
    indices, courses = fit.sources.indices[order], fit.time_courses[order]
    sheet = fit_sheet(fit, fit.summary(), [1.9] + [1.1] * len(shown), subjects_dir, truth)
    sheet.draw_sources(indices, abs(courses).max(axis=1))
    panels = [sheet.draw_courses(fit.times, indices, courses)]
    moduli = [np.linalg.norm(grid[shown], axis=1) for grid in fit.coefficients]
    freqs = np.linspace(0, _highest_frequency(fit.frame.freqs, moduli), _N_FREQUENCIES)
    power = np.zeros((len(shown), len(freqs), len(fit.times)))
    for sizes, own_freqs, own_times in zip(moduli, fit.frame.freqs, fit.frame.times, strict=True):
        for image, grid in zip(power, sizes**2, strict=True):
            image += _resampled(_resampled(grid.T, own_freqs, freqs).T, own_times, fit.times)
    # Coefficients grow with the sampling rate, so their own unit would mislead.
    power /= power.max(initial=0.0) or 1.0
    for rank, (name, image) in enumerate(
        zip(sheet.names(indices[: len(shown)]), np.sqrt(power), strict=True)
    ):
        panels.append(
            sheet.draw_image(fit.times, freqs, image, rank, name, "of largest", ylabel="Hz")
        )
    share_time(panels)
    return finish(sheet.figure, show)


def _highest_frequency(freqs: list[Array], moduli: list[Array]) -> float:
    largest = max(sizes.max(initial=0.0) for sizes in moduli)
    tops = [
        own[(sizes > _VISIBLE * largest).any(axis=(0, 2))].max(initial=0.0) + own[1]
        for own, sizes in zip(freqs, moduli, strict=True)
    ]
    return float(min(max(tops), freqs[0][-1]))


def _resampled(rows: Array, old: Array, new: Array) -> Array:
    """Interpolate each row linearly, and hold its values past the ends."""
    return np.array([np.interp(new, old, row) for row in rows])
