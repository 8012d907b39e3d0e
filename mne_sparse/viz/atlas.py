"""An atlas and its parcellation, through Nilearn's viewers."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from nilearn.surface import SurfaceImage
from sklearn.utils.validation import check_is_fitted

from ..decomposition import MultiSubjectDictionary
from ..hosts.atlases import strongest
from .figures import finish
from .images import add_row, draw_surface, draw_volume

_COLOURS = "nipy_spectral"
# The core of a map is above this share of its peak.
_CORE = 0.35


def plot_atlas(
    model: MultiSubjectDictionary, *, subject: Any = None, bg_img: Any = None, show: bool = True
) -> Figure:
    """Draw the core of each map, and the hard parcellation or one subject's version of the maps.

    Parameters
    ----------
    model : MultiSubjectDictionary
        The fitted estimator. Without images, its maps are drawn as the rows of a matrix.
    subject : key | int | None
        The training subject to draw under the group, in place of the parcellation.
    bg_img : image | None
        The anatomy behind the maps. For a volume, by default the mask.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The figure. A map has the same colour in both rows.
    """
    check_is_fitted(model)
    group, count = model.components_, len(model.components_)
    rows = [("The group's maps", _cores(group)), ("Parcellation", group * (group == group.max(0)))]
    if subject is not None:
        own = model.subject_components_[model._place(subject)]
        rows[1] = f"The maps of subject {subject}", _cores(own)
    figure, scale = plt.figure(figsize=(9, 6)), {"cmap": _COLOURS, "vmin": 0, "vmax": 1.06 * count}
    for k, (title, maps) in enumerate(rows):
        row = add_row(figure, k, len(rows), title)
        if model.masker_ is None:
            axes = row((0.08, 0.2, 0.88, 0.65))
            axes.imshow(maps, "Reds", aspect="auto", vmin=0)
            axes.set(xlabel="Feature", ylabel="Map")
            continue
        labels = strongest(model.masker_.inverse_transform(maps))
        if isinstance(labels, SurfaceImage):
            draw_surface(row, labels, bg_img, avg_method="median", **scale)
        else:
            mask = model.masker_.inverse_transform(np.ones(maps.shape[1]))
            centre = np.median(np.argwhere(mask.get_fdata()), axis=0).round()
            draw_volume(row, labels, mask, centre, bg_img, **scale)
    return finish(figure, show)


def _cores(maps: Any) -> Any:
    return np.where(maps >= _CORE * maps.max(axis=1, keepdims=True), maps, 0)
