"""Each source's time course in every trial."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..inverse import TrialFits
from .figures import finish
from .sheet import share_time
from .sources import fit_sheet, peak_sources, shown_sources


def plot_trials(
    fits: TrialFits,
    *,
    n_sources: int = 4,
    subjects_dir: str | Path | None = None,
    truth: ArrayLike | None = None,
    show: bool = True,
) -> Figure:
    """Draw the sources, their mean time courses, and an image of the trials of the strongest.

    ``n_sources``, at most 8, is the number of images. The other parameters are those of
    :func:`~mne_sparse.viz.sources.plot_fit`.
    """
    fit = fits.average
    order, shown = peak_sources(fit), shown_sources(fit, n_sources)
    indices, courses = fit.sources.indices[order], fits.time_courses[:, order]
    title = f"{len(fits)} trials; {fit.summary()}"
    sheet = fit_sheet(fit, title, [1.9] + [1.3] * len(shown), subjects_dir, truth)
    sheet.draw_sources(indices, abs(courses.mean(axis=0)).max(axis=1))
    panels, trials = (
        [sheet.draw_courses(fit.times, indices, courses.mean(axis=0))],
        np.arange(len(fits), dtype=float),
    )
    for rank, name in enumerate(sheet.names(indices[: len(shown)])):
        panels.append(
            sheet.draw_image(
                fit.times, trials, 1e9 * courses[:, rank], rank, name, "nAm", ylabel="Trial"
            )
        )
    share_time(panels)
    return finish(sheet.figure, show)
