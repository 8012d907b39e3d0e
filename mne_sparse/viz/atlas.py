"""An atlas and its parcellation, through Nilearn's viewers."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from nilearn.surface import SurfaceImage
from sklearn.utils.validation import check_is_fitted

from ..decomposition import MultiSubjectDictionary
from ..hosts.atlases import strongest
from ..solvers.arrays import Array
from .figures import distinct_colours, finish
from .images import add_row, draw_surface, draw_volume
from .marks import draw_matrix, tick_counts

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
    count = len(model.components_)
    rows = {"The group's maps": model._cores(_CORE)}
    if subject is None:
        rows["Parcellation"] = 1.0 * (model.labels_ == np.arange(1, count + 1)[:, None])
    else:
        rows[f"The maps of subject {subject}"] = model._cores(_CORE, subject)
    colours = ListedColormap(distinct_colours(count))
    figure, scale = plt.figure(figsize=(9, 6)), {"cmap": colours, "vmin": 0.5, "vmax": count + 0.5}
    voxel = None
    for k, (title, maps) in enumerate(rows.items()):
        row = add_row(figure, k, len(rows), title)
        if model.masker_ is None:
            axes = row((0.08, 0.2, 0.88, 0.65))
            draw_matrix(axes, maps, 1, cmap="Reds", vmin=0, aspect="auto")
            axes.set(xlabel="Feature", ylabel="Map")
            tick_counts(axes.yaxis)
            continue
        labels = strongest(model.masker_.inverse_transform(maps))
        if isinstance(labels, SurfaceImage):
            draw_surface(row, labels, bg_img, avg_method="median", **scale)
        else:
            mask = model.masker_.inverse_transform(np.ones(maps.shape[1]))
            voxel = voxel or _across_most_maps(labels.get_fdata(), mask.get_fdata())
            draw_volume(row, labels, mask, voxel, bg_img, **scale)
    if model.masker_ is not None:
        key = ScalarMappable(Normalize(0.5, count + 0.5), colours)
        bar = figure.colorbar(key, figure.add_axes((0.915, 0.1, 0.015, 0.8)), label="Map")
        tick_counts(bar.ax.yaxis, 20)
    return finish(figure, show)


def _across_most_maps(labels: Array, mask: Array) -> list[int]:
    """Return the slice along each axis that has the most maps, and then the most of them."""
    voxel = []
    for axis in range(3):
        cuts = zip(np.moveaxis(labels, axis, 0), np.moveaxis(mask, axis, 0), strict=True)
        merits = [(len(np.unique(cut[cut > 0])), np.sum(cut > 0), own.sum()) for cut, own in cuts]
        voxel.append(merits.index(max(merits)))
    return voxel
