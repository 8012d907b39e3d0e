"""The maps of a factor model, beside their time courses."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..decomposition import FactorModel, GeneralizablePCA
from ..evaluation import CanonicalVariates
from .figures import finish
from .images import Row, add_row
from .marks import tick_counts
from .signed_maps import draw_map, part_of

_N_SHOWN, _MOST_SAMPLES, _MOST_BREAKS = 5, 3000, 40


def plot_components(
    model: FactorModel,
    *,
    components: ArrayLike | None = None,
    bg_img: Any = None,
    show: bool = True,
) -> Figure:
    """Draw each map beside the start of its time course, and for PCA the variances.

    Parameters
    ----------
    model : FactorModel
        The fitted estimator.
    components : array-like of int | None
        Which to draw. By default the first five.
    bg_img : image | None
        The anatomy behind maps of images. For a volume, by default the mask.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The figure, with a row for each component.
    """
    check_is_fitted(model)
    count = min(model.n_components_, _N_SHOWN)
    chosen = model._chosen(np.arange(count) if components is None else components)
    is_pca, layout = isinstance(model, GeneralizablePCA), model._reader.layout
    n_rows = len(chosen) + is_pca
    figure = plt.figure(figsize=(9, 1.8 * n_rows))
    for place, k in enumerate(chosen):
        row = add_row(figure, place, n_rows, f"Component {k}{_verdict(model, k)}")
        draw_map(part_of(row, 0, 0.5), layout, model.components_[k], bg_img)
        _draw_course(row((0.58, 0.25, 0.4, 0.55)), model, k)
    if isinstance(model, GeneralizablePCA):
        _draw_variances(add_row(figure, n_rows - 1, n_rows, "Variance of each component"), model)
    return finish(figure, show)


def plot_variates(model: CanonicalVariates, *, bg_img: Any = None, show: bool = True) -> Figure:
    """Draw the weights of the first five canonical variates."""
    check_is_fitted(model)
    maps = model.components_[:_N_SHOWN]
    figure = plt.figure(figsize=(7, 3 * len(maps)))
    for k, values in enumerate(maps):
        draw_map(
            add_row(figure, k, len(maps), f"Variate {k}"), model._reader.layout, values, bg_img
        )
    return finish(figure, show)


def _verdict(model: FactorModel, k: int) -> str:
    if not isinstance(model, GeneralizablePCA):
        return ""
    return f": overlap {model.overlap_[k]:.2f}" if model.learnable_[k] else ": not learnable"


def _draw_course(axes: Any, model: FactorModel, k: int) -> None:
    layout, course = model._reader.layout, model.time_courses_[:_MOST_SAMPLES, k]
    rate = layout.sfreq if getattr(layout, "times", None) is None else None
    rows, stretches = (values[: len(course)] for values in model._places)
    times = layout.start + rows / rate if rate else rows
    starts = np.flatnonzero(np.diff(stretches)) + 1
    gaps = np.flatnonzero(np.diff(rows) > 1) + 1
    axes.plot(np.insert(1.0 * times, gaps, np.nan), np.insert(course, gaps, np.nan), linewidth=0.7)
    for place in starts if len(starts) <= _MOST_BREAKS else ():
        axes.axvline(times[place], color="0.8", linewidth=0.7, zorder=0)
    axes.set(xlabel="Time (s)" if rate else "Sample", xlim=times[[0, -1]])


def _draw_variances(row: Row, model: GeneralizablePCA) -> None:
    axes = row((0.13, 0.25, 0.62, 0.57))
    axes.semilogy(model.training_variance_, "o-", markersize=3, label="Training samples")
    axes.semilogy(model.explained_variance_, "o-", markersize=3, label="New samples")
    if model.noise_variance_:
        axes.axhline(model.noise_variance_, color="0.5", linestyle=":", label="Noise")
    axes.set(xlabel="Component")
    tick_counts(axes.xaxis)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
