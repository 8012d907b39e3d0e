"""Maps, sources and graphs in Nilearn's viewers. Other options go to the viewer that is called."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import mne
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from nibabel.affines import apply_affine
from nilearn import plotting
from nilearn.datasets import load_fsaverage_data
from nilearn.image import get_data, new_img_like
from nilearn.surface import SurfaceImage
from scipy.ndimage import map_coordinates

from ..hosts.anatomy import Anatomy
from ..hosts.messages import warn
from ..hosts.source_space import SourcePoints
from ..solvers.arrays import Array
from .contents import Atlas, CorticalSources, Network, Quantity, Sources, SurfaceMap, VolumeMap
from .cortex import as_image, read_cortex, template, widened
from .figures import finish
from .graphs import connectome_options, node_colours, places_of, strongest_edges
from .images import cuts_through
from .limits import scale_of

Folder = str | Path | None

_VIEWS = [("left", "lateral"), ("left", "medial"), ("both", "dorsal")]
_VIEWS += [("right", "lateral"), ("right", "medial"), ("both", "ventral")]
_MOST_MARKERS = 200
# From a little outside the pial surface, at 0, to a little under the white one, at 1.
_DEPTHS = np.linspace(-0.5, 1.5, 9)


def stat_map(content: VolumeMap, *, show: bool = True, **options: Any) -> Figure:
    """Cut through the peak by :func:`nilearn.plotting.plot_stat_map`, by default over MNI152."""
    values = np.nan_to_num(get_data(content.image))
    peak = np.unravel_index(abs(values).argmax(), values.shape)
    defaults = scale_of(values) | cuts_through(content.image, peak)
    defaults |= {"resampling_interpolation": "nearest", "draw_cross": False}
    return _shown(plotting.plot_stat_map(content.image, **defaults | options), show)


def glass_brain(content: VolumeMap, *, show: bool = True, **options: Any) -> Figure:
    """Project a map in MNI space by :func:`nilearn.plotting.plot_glass_brain`."""
    defaults = scale_of(get_data(content.image)) | {"plot_abs": False, "display_mode": "lyrz"}
    defaults |= {"resampling_interpolation": "nearest"}
    return _shown(plotting.plot_glass_brain(content.image, **defaults | options), show)


def atlas(content: Atlas, *, show: bool = True, **options: Any) -> Figure:
    """Draw each map above a third of its peak, by :func:`nilearn.plotting.plot_prob_atlas`."""
    sizes = abs(np.nan_to_num(get_data(content.image)))
    sizes = sizes / np.maximum(sizes.max(axis=(0, 1, 2)), np.finfo(np.float32).tiny)
    # The cuts go through the voxel whose three planes meet the most maps.
    x, y, z = (np.sum(sizes.max(axis=axes) > 0.5, axis=-1) for axes in ((1, 2), (0, 2), (0, 1)))
    defaults = cuts_through(content.image, (x.argmax(), y.argmax(), z.argmax()))
    defaults |= {"threshold": 1 / 3, "view_type": "filled_contours", "draw_cross": False}
    image = new_img_like(content.image, sizes)
    return _shown(plotting.plot_prob_atlas(image, **defaults | options), show)


def connectome(
    network: Network, *, atlas: Any = None, coords: Any = None, show: bool = True, **options: Any
) -> Figure:
    """Draw the strongest edges by :func:`nilearn.plotting.plot_connectome`."""
    graph, places = network.graph, _placed(network, atlas, coords)
    defaults = connectome_options(graph, node_colours(network.labels)) | {"display_mode": "lyrz"}
    display = plotting.plot_connectome(strongest_edges(graph), places, **defaults | options)
    return _shown(display, show)


def surface(
    content: Any,
    *,
    subject: str | None = None,
    subjects_dir: Folder = None,
    forward: mne.Forward | None = None,
    time: float | None = None,
    show: bool = True,
    **options: Any,
) -> Figure:
    """Draw six views of the cortex by :func:`nilearn.plotting.plot_surf`, with no 3D stack.

    Sources are widened to about 7 mm, and shown at ``time`` in s or else each at its own peak. A
    volume must be in MNI space, and is drawn on fsaverage5.
    """
    image, depth, scale = _on_cortex(content, subject, subjects_dir, forward, time)
    scale |= {name: options.pop(name) for name in list(options) if name in scale}
    figure = plt.figure(figsize=(10, 5.6))
    views = [v for v in _VIEWS if v[0] in image.mesh.parts or len(image.mesh.parts) == 2]
    for place, (hemi, view) in enumerate(views):
        axes = figure.add_axes((0.3 * (place % 3), 0.5 - place // 3 / 2, 0.3, 0.5), projection="3d")
        # Under the mean, a triangle with one active corner would fall below the threshold.
        own = {"bg_map": depth, "avg_method": _largest, "colorbar": False} | scale | options
        plotting.plot_surf(surf_map=image, hemi=hemi, view=view, axes=axes, **own)
        axes.set_title(view if hemi == "both" else f"{hemi} {view}", fontsize="small", y=0.03)
    shown = content.quantity if isinstance(content, Sources) else Quantity()
    figure.colorbar(
        ScalarMappable(Normalize(scale["vmin"], scale["vmax"]), scale["cmap"]),
        figure.add_axes((0.91, 0.2, 0.015, 0.6)),
        label=shown.label,
        format=FuncFormatter(lambda value, _: f"{shown.factor * value:g}"),
    )
    return finish(figure, show)


def interactive(
    content: Any,
    *,
    subject: str | None = None,
    subjects_dir: Folder = None,
    forward: mne.Forward | None = None,
    time: float | None = None,
    atlas: Any = None,
    coords: Any = None,
    show: bool = True,
    **options: Any,
) -> Any:
    """Return one of Nilearn's pages, which shows in a notebook and has ``save_as_html``.

    That is ``view_img`` for a volume, ``view_surf`` for the cortex, ``view_markers`` for other
    sources, and ``view_connectome`` for a graph. ``open_in_browser`` shows it elsewhere.
    """
    if isinstance(content, Network):
        places, colours = _placed(content, atlas, coords), node_colours(content.labels)
        names = list(map(to_hex, np.broadcast_to(to_rgba_array(colours), (len(places), 4))))
        defaults: dict[str, Any] = {"node_color": names, "node_size": 8.0}
        return plotting.view_connectome(
            strongest_edges(content.graph), places, **defaults | options
        )
    if isinstance(content, VolumeMap):
        values = np.nan_to_num(get_data(content.image))
        peak = np.unravel_index(abs(values).argmax(), values.shape)
        defaults = scale_of(values) | {"resampling_interpolation": "nearest", "draw_cross": False}
        defaults["cut_coords"] = apply_affine(content.image.affine, peak)
        defaults["symmetric_cmap"] = defaults["vmin"] < 0
        return plotting.view_img(content.image, **defaults | options)
    if isinstance(content, CorticalSources | SurfaceMap):
        image, depth, defaults = _on_cortex(content, subject, subjects_dir, forward, time)
        sides = sorted(parts := image.data.parts, key=lambda side: -np.nanmax(abs(parts[side])))
        defaults["view"] = sides[0]
        defaults |= {"hemi": "both" if len(sides) == 2 else sides[0], "bg_map": depth}
        defaults["symmetric_cmap"] = defaults["vmin"] < 0
        return plotting.view_surf(surf_map=image, **defaults | options)
    return _markers(
        content, content.anatomy(subject, subjects_dir, forward), forward, time, options
    )


def _markers(sources: Sources, anatomy: Anatomy, forward: Any, time: Any, options: Any) -> Any:
    points = sources.points if forward is None else SourcePoints.of(forward)
    if points is None:
        raise ValueError(f"A {type(sources.stc).__name__} does not hold positions. Pass forward=.")
    sizes, indices = abs(sources.at(time)), points.index(sources.stc.vertices)
    if not sizes.any():
        raise ValueError("There is no active source, so there are no markers to draw.")
    rows = np.argsort(-sizes)[: min(np.count_nonzero(sizes), _MOST_MARKERS)]
    places, frame = anatomy.to_best_frame(points.mri_positions[indices[rows]])
    if frame != "MNI":
        raise ValueError("Markers need MNI positions. Pass the subjects_dir with talairach.xfm.")
    defaults = {"marker_color": "#ff5000", "marker_size": 6 + 10 * sizes[rows] / sizes.max()}
    return plotting.view_markers(places, **defaults | options)


def _on_cortex(
    content: Any, subject: Any, subjects_dir: Folder, forward: Any, time: Any
) -> tuple[SurfaceImage, SurfaceImage | None, dict[str, Any]]:
    """Return the map, the depth of the sulci, and the colour scale."""
    if isinstance(content, SurfaceMap):
        parts = content.image.data.parts
        scale = scale_of(np.concatenate(list(parts.values())))
        return content.image, _template_depth(content.image), scale
    if isinstance(content, VolumeMap):
        cortex, values = read_cortex(Anatomy("fsaverage5", None)), get_data(content.image)
        parts = _projected(content.image)
    else:
        cortex, values = (
            read_cortex(content.anatomy(subject, subjects_dir, forward)),
            content.at(time),
        )
        parts = widened(cortex, content.stc.vertices, values)
    return as_image(cortex, parts), as_image(cortex, [h.depth for h in cortex]), scale_of(values)


def _template_depth(image: SurfaceImage) -> SurfaceImage | None:
    """Return the sulci of an image on any surface of fsaverage5."""
    meshes, theirs = image.mesh.parts, template()["pial"].parts
    if not all(np.array_equal(mesh.faces, theirs[side].faces) for side, mesh in meshes.items()):
        return None
    depths = load_fsaverage_data("fsaverage5").data.parts
    return SurfaceImage(image.mesh, {side: depths[side] for side in meshes})


def _projected(image: Any) -> list[Array]:
    """Return the strongest value through the depth of the cortex, which a mean would dilute."""
    values, to_voxels, parts = np.nan_to_num(get_data(image)), np.linalg.inv(image.affine), []
    for side in "left", "right":
        pial, white = (template()[n].parts[side].coordinates for n in ("pial", "white_matter"))
        voxels = apply_affine(to_voxels, pial + _DEPTHS[:, None, None] * (white - pial))
        layers = map_coordinates(values.astype(float), voxels.T, order=0, mode="grid-constant")
        parts.append(layers[np.arange(len(pial)), abs(layers).argmax(axis=1)])
    if max(abs(part).max() for part in parts) < abs(values).max() / 2:
        warn(
            'The map\'s peak is not on the cortex of MNI space, so it is not shown. Use "stat_map".'
        )
    return parts


def _largest(values: Array) -> float:
    return values[abs(values).argmax()]


def _placed(network: Network, atlas: Any, coords: Any) -> Array:
    if (places := places_of(network.graph, atlas, coords)) is None:
        raise ValueError("The regions have no place. Pass atlas=, or coords=.")
    return places


def _shown(display: Any, show: bool) -> Figure:
    return finish(display.frame_axes.figure, show)
