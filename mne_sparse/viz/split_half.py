"""The prediction-reproducibility curve of NPAIRS, and its Z map."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from ..evaluation import Npairs
from .figures import finish
from .images import add_row
from .marks import tick_counts
from .signed_maps import draw_map

# Labels are at least this share of the axes apart.
_APART = 0.07


def plot_npairs(
    result: Npairs, *, component: int = 0, bg_img: Any = None, show: bool = True
) -> Figure:
    """Draw prediction against reproducibility, or each component's reproducibility, over a Z map.

    Parameters
    ----------
    result : Npairs
        The result to draw. Points are medians over the splits, and bars their quartiles.
    component : int
        The Z map to draw.
    bg_img : image | None
        The anatomy behind a map of images.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The figure.
    """
    if component not in range(len(result.z_scores)):
        raise ValueError(
            f"component must be from 0 to {len(result.z_scores) - 1}, got {component!r}."
        )
    figure = plt.figure(figsize=(7, 7))
    axes = add_row(figure, 0, 2, result._summary())((0.12, 0.13, 0.83, 0.74))
    if np.isnan(result.prediction).all():
        r = result.component_reproducibility
        axes.errorbar(range(r.shape[1]), np.median(r, axis=0), _quartiles(r), fmt="o")
        axes.set(xlabel="Component", ylabel="Reproducibility")
        tick_counts(axes.xaxis)
        axes.set_ylim(min(r.min(), 0) - 0.05, 1.05)
    else:
        _draw_curve(axes, result)
    title = "Reproducible Z" + f" of map {component}" * (len(result.z_scores) > 1)
    draw_map(
        add_row(figure, 1, 2, title), result._reader.layout, result.z_scores[component], bg_img
    )
    return finish(figure, show)


def _draw_curve(axes: Any, result: Npairs) -> None:
    points = result.to_data_frame().to_numpy()
    errors = _quartiles(result.reproducibility), _quartiles(result.prediction)
    axes.errorbar(*points.T, *errors, fmt="o-", markersize=4, ecolor="0.8", elinewidth=1)
    best = result.values.index(result.best)
    axes.plot(*points[best], "o", color="C3", markersize=8, zorder=3)
    axes.plot(1, 1, "k+", markersize=10)
    axes.set(xlabel="Prediction", ylabel="Reproducibility")
    places = points / np.ptp(np.vstack([points, [1, 1]]), axis=0).clip(1e-9)
    labelled: list[int] = []
    for k in [best, *range(len(points))] if result.parameter else []:
        if all(np.linalg.norm(places[k] - places[other]) > _APART for other in labelled):
            text = (
                f"{result.values[k]:.3g}"
                if isinstance(result.values[k], float)
                else result.values[k]
            )
            axes.annotate(text, points[k], (5, 5), textcoords="offset points", parse_math=False)
            labelled.append(k)


def _quartiles(values: Any) -> Any:
    return abs(np.quantile(values, [0.25, 0.75], axis=0) - np.median(values, axis=0))
