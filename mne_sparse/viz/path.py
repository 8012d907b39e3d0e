"""Each source's strength along a path of alphas."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from ..inverse import SourcePath
from .figures import finish
from .marks import tick_counts, tick_ratios


def plot_path(path: SourcePath, *, show: bool = True) -> Figure:
    """Draw each source's peak moment, and the number of sources, against alpha.

    Parameters
    ----------
    path : SourcePath
        The fits.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The figure.
    """
    fits = sorted(path, key=lambda fit: -fit.alpha)
    alphas = [fit.alpha for fit in fits]
    ever_active = np.unique(np.concatenate([fit.sources.indices for fit in fits]))
    peaks = np.zeros((len(fits), len(ever_active)))
    for row, fit in zip(peaks, fits, strict=True):
        columns = np.searchsorted(ever_active, fit.sources.indices)
        row[columns] = 1e9 * abs(fit.sources.amplitudes).max(axis=1)

    figure, (top, bottom) = plt.subplots(
        2, figsize=(7, 5), sharex=True, height_ratios=(2, 1), layout="constrained"
    )
    if len(ever_active):
        top.plot(alphas, peaks, marker=".", linewidth=1)
    top.set(ylabel="Peak moment (nAm)", title=f"{fits[0].method} path: a line for each source")
    bottom.plot(alphas, [fit.n_sources for fit in fits], marker=".", color="black")
    bottom.set(xlabel="alpha (% of its maximum)", ylabel="Sources")
    tick_ratios(bottom.xaxis)
    tick_counts(bottom.yaxis, 4)
    bottom.invert_xaxis()
    return finish(figure, show)
