"""The score maps of a decoder, through Nilearn's viewers."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from nilearn.surface import SurfaceImage
from sklearn.utils.validation import check_is_fitted

from ..decoding import StabilitySelection
from ..solvers.arrays import Array
from .figures import finish
from .images import Row, add_row, draw_surface, draw_volume
from .marks import draw_stems

_COLOURS = "YlOrRd"
# Without a level, scores under this share of the highest are not drawn.
_FAINT = 0.1


def plot_scores(
    model: StabilitySelection, *, level: float | None = None, bg_img: Any = None, show: bool = True
) -> Figure:
    """Draw each score map: cuts through its peak, the surface, or a line for each feature.

    Parameters
    ----------
    model : StabilitySelection
        The fitted estimator.
    level : float | None
        Draw only what is significant at this family-wise error, as by its ``threshold``.
    bg_img : image | None
        The anatomy behind the scores. For a volume, by default the mask.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The figure, with a row for each map.
    """
    check_is_fitted(model)
    top = float(model.scores_.max())
    shown = model.scores_ >= _FAINT * top if level is None else model.get_support(level)
    maps = np.atleast_2d(model.scores_ * shown)
    figure = plt.figure(figsize=(9, 3 * len(maps)))
    for k, scores in enumerate(maps):
        title = "Selection frequency" + (f" for {model.classes_[k]}" if len(maps) > 1 else "")
        if level is not None:
            title += f", family-wise error {level:g}{'' if scores.any() else ': nothing'}"
        row = add_row(figure, k, len(maps), title)
        if model.masker_ is None:
            _draw_features(row, scores, top)
            continue
        image = model.masker_.inverse_transform(scores)
        if isinstance(image, SurfaceImage):
            draw_surface(row, image, bg_img, cmap=_COLOURS, vmin=0, vmax=top)
        else:
            whole = model.masker_.inverse_transform(1 + np.atleast_2d(model.scores_)[k])
            peak = np.unravel_index(whole.get_fdata().argmax(), whole.shape)
            draw_volume(row, image, whole, peak, bg_img, cmap=_COLOURS, vmin=0, vmax=top)
        scale = ScalarMappable(Normalize(0, top), _COLOURS)
        figure.colorbar(scale, row((0.92, 0.15, 0.015, 0.65)))
    return finish(figure, show)


def _draw_features(row: Row, scores: Array, top: float) -> None:
    axes = row((0.08, 0.2, 0.88, 0.65))
    draw_stems(axes, scores, plt.get_cmap(_COLOURS)(1.0))
    axes.set(xlabel="Feature", xlim=(-1, len(scores)), ylim=(0, 1.05 * top))
