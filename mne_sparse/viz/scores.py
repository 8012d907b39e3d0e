"""The score maps of a decoder, through Nilearn's viewers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from nibabel.affines import apply_affine
from nilearn import plotting
from nilearn.image import new_img_like
from nilearn.surface import SurfaceImage
from sklearn.utils.validation import check_is_fitted

from ..decoding import StabilitySelection
from ..solvers.penalties import Array
from .figures import finish

Row = Callable[..., Any]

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
        row = partial(_add_axes, figure, k, len(maps))
        title = "Selection frequency" + (f" for {model.classes_[k]}" if len(maps) > 1 else "")
        if level is not None:
            title += f", family-wise error {level:g}{'' if scores.any() else ': nothing'}"
        figure.text(0.5, 1 - (k + 0.08) / len(maps), title, ha="center", parse_math=False)
        if model.masker_ is None:
            _draw_features(row, scores, top)
            continue
        image = model.masker_.inverse_transform(scores)
        if isinstance(image, SurfaceImage):
            _draw_surface(row, image, top, bg_img)
        else:
            whole = model.masker_.inverse_transform(1 + np.atleast_2d(model.scores_)[k])
            _draw_volume(row, image, top, whole, bg_img)
        scale = ScalarMappable(Normalize(0, top), _COLOURS)
        figure.colorbar(scale, row((0.92, 0.15, 0.015, 0.65)))
    return finish(figure, show)


def _add_axes(figure: Figure, row: int, n_rows: int, box: tuple[float, ...], **options: Any) -> Any:
    """Add axes at a box within one row. Nilearn does not draw on subfigures."""
    left, bottom, width, height = box
    place = left, (n_rows - 1 - row + bottom) / n_rows, width, height / n_rows
    return figure.add_axes(place, **options)


def _draw_features(row: Row, scores: Array, top: float) -> None:
    axes = row((0.08, 0.2, 0.88, 0.65))
    axes.vlines(np.flatnonzero(scores), 0, scores[scores > 0], color=plt.get_cmap(_COLOURS)(1.0))
    axes.set(xlabel="Feature", xlim=(-1, len(scores)), ylim=(0, 1.05 * top))


def _draw_volume(row: Row, image: Any, top: float, whole: Any, bg_img: Any) -> None:
    """Cut at the peak of ``whole``, which is non-zero throughout the mask."""
    values = whole.get_fdata()
    cuts = apply_affine(whole.affine, np.unravel_index(values.argmax(), values.shape))
    background = {"anat_img": bg_img}
    if bg_img is None:
        mask = new_img_like(whole, 1.0 * (values != 0))
        background = {"anat_img": mask, "cmap": "Greys", "vmin": 0, "vmax": 3, "threshold": 0.5}
    # A single slice is shown face on.
    flat = [abs(image.affine[:3, axis]).argmax() for axis in range(3) if image.shape[axis] == 1]
    display = plotting.plot_anat(
        cut_coords=[cuts[flat[0]]] if flat else cuts,
        display_mode="xyz"[flat[0]] if flat else "ortho",
        axes=row((0.01, 0.03, 0.88, 0.85)),
        black_bg=False,
        draw_cross=False,
        colorbar=False,
        **background,
    )
    if image.get_fdata().any():
        display.add_overlay(image, cmap=_COLOURS, vmin=0, vmax=top, interpolation="nearest")


def _draw_surface(row: Row, image: SurfaceImage, top: float, bg_img: Any) -> None:
    views = [(hemi, view) for hemi in image.mesh.parts for view in ("lateral", "medial")]
    for column, (hemi, view) in enumerate(views):
        axes = row((0.9 * column / len(views), 0, 0.9 / len(views), 0.9), projection="3d")
        plotting.plot_surf(
            surf_map=image,
            bg_map=bg_img,
            hemi=hemi,
            view=view,
            axes=axes,
            cmap=_COLOURS,
            vmin=0,
            vmax=top,
            threshold=1e-9,
            colorbar=False,
        )
        axes.set_title(f"{hemi} {view}", fontsize="small", y=0.05)
