"""Rows of a figure that each show a volume or a surface."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from nibabel.affines import apply_affine
from nilearn import plotting
from nilearn.image import new_img_like
from nilearn.surface import SurfaceImage

#: Adds axes at a box within one row.
Row = Callable[..., Any]


def add_row(figure: Figure, row: int, n_rows: int, title: str) -> Row:
    """Give a row its title. Nilearn does not draw on subfigures."""
    figure.text(0.5, 1 - (row + 0.08) / n_rows, title, ha="center", parse_math=False)

    def add_axes(box: tuple[float, float, float, float], **options: Any) -> Any:
        left, bottom, width, height = box
        place = left, (n_rows - 1 - row + bottom) / n_rows, width, height / n_rows
        return figure.add_axes(place, **options)

    return add_axes


def cuts_through(image: Any, voxel: Any) -> dict[str, Any]:
    """Return Nilearn's options for cuts through a voxel. A single slice is shown face on."""
    cuts = apply_affine(image.affine, voxel)
    flat = [abs(image.affine[:3, axis]).argmax() for axis in range(3) if image.shape[axis] == 1]
    if flat:
        return {"cut_coords": [cuts[flat[0]]], "display_mode": "xyz"[flat[0]]}
    return {"cut_coords": cuts, "display_mode": "ortho"}


def draw_volume(row: Row, image: Any, mask: Any, voxel: Any, bg_img: Any, **scale: Any) -> None:
    """Cut through a voxel, over the anatomy or else over where ``mask`` is not zero."""
    background = {"anat_img": bg_img}
    if bg_img is None:
        inside = new_img_like(mask, 1.0 * (mask.get_fdata() != 0))
        background = {"anat_img": inside, "cmap": "Greys", "vmin": 0, "vmax": 3, "threshold": 0.5}
    display = plotting.plot_anat(
        axes=row((0.01, 0.03, 0.88, 0.85)),
        black_bg=False,
        draw_cross=False,
        colorbar=False,
        **background | cuts_through(mask, voxel),
    )
    if np.any(image.dataobj):
        display.add_overlay(image, threshold=1e-9, interpolation="nearest", **scale)


def draw_surface(row: Row, image: SurfaceImage, bg_img: Any, **scale: Any) -> None:
    """Show each hemisphere from both sides."""
    views = [(hemi, view) for hemi in image.mesh.parts for view in ("lateral", "medial")]
    for column, (hemi, view) in enumerate(views):
        axes = row((0.9 * column / len(views), 0, 0.9 / len(views), 0.9), projection="3d")
        plotting.plot_surf(
            surf_map=image,
            bg_map=bg_img,
            hemi=hemi,
            view=view,
            axes=axes,
            threshold=1e-9,
            colorbar=False,
            **scale,
        )
        axes.set_title(f"{hemi} {view}", fontsize="small", y=0.05)
