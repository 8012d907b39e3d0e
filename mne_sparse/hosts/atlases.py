"""What a Nilearn region masker knows of its regions: names, places, and images of them."""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from nilearn import maskers
from nilearn.datasets import load_mni152_brain_mask
from nilearn.image import load_img, new_img_like
from nilearn.surface import SurfaceImage
from numpy.typing import NDArray

from .images import Images, holds_images


def region_masker(mask: Any) -> Any:
    """Return a copy of a region masker, or the masker of an atlas of labels or of maps."""
    if isinstance(mask, maskers.NiftiMasker | maskers.SurfaceMasker):
        raise TypeError(
            f"A {type(mask).__name__} reads voxels, not regions. Pass a masker of labels, maps or "
            "spheres, or an atlas."
        )
    if hasattr(mask, "transform"):
        return deepcopy(mask)
    if not holds_images(mask):
        raise TypeError(
            f"mask must be a Nilearn region masker or an atlas image, got {type(mask).__name__}."
        )
    atlas = Images(mask)
    kind = ("Surface" if atlas.on_surface else "Nifti") + (
        "Maps" if sum(atlas.lengths) > 1 else "Labels"
    )
    return getattr(maskers, f"{kind}Masker")(mask, standardize=None, reports=False)


def region_names(masker: Any) -> list[str] | None:
    """Return the names of the regions last read, which only labels have."""
    names = getattr(masker, "region_names_", None)
    return None if names is None else [str(name) for name in names.values()]


def region_positions(masker: Any) -> NDArray[np.float64]:
    """Return a point in each region of a fitted masker, in mm."""
    if isinstance(masker, maskers.NiftiSpheresMasker):
        return np.asarray(masker.seeds_, float)
    count = masker.n_elements_
    if isinstance(masker, maskers.NiftiLabelsMasker):
        return _centres(label_image(masker, np.arange(count) + 1))
    maps = masker.inverse_transform(np.eye(count))
    if not isinstance(maps, SurfaceImage):
        from nilearn.plotting import find_probabilistic_atlas_cut_coords

        return find_probabilistic_atlas_cut_coords(maps)
    weights = np.concatenate([maps.data.parts[name] for name in maps.mesh.parts]) ** 2
    points = np.concatenate([mesh.coordinates for mesh in maps.mesh.parts.values()])
    return weights.T @ points / weights.sum(axis=0)[:, None]


def label_image(masker: Any, labels: NDArray[np.intp]) -> Any:
    """Return an image with each region's label. Where maps overlap, the strongest label wins."""
    if isinstance(masker, maskers.NiftiLabelsMasker):
        atlas = load_img(masker.labels_img_)
        present, places = np.unique(np.asarray(atlas.dataobj), return_inverse=True)
        label_of = {masker.region_ids_[k]: label for k, label in enumerate(labels)}
        values = np.array([label_of.get(key, 0) for key in present], np.int32)
        return new_img_like(atlas, values[places].reshape(atlas.shape))
    if isinstance(masker, maskers.NiftiSpheresMasker) and masker.mask_img_ is None:
        masker = deepcopy(masker).set_params(mask_img=load_mni152_brain_mask(2)).fit()
    members = labels == np.arange(1, labels.max(initial=2) + 1)[:, None]
    return strongest(masker.inverse_transform(members.astype(float)))


def strongest(maps: Any) -> Any:
    """Give each place the number, from 1, of its highest map, or 0 if none is positive.

    The maps are an image, or the last axis of an array.
    """
    if isinstance(maps, np.ndarray):
        return ((maps.argmax(axis=-1) + 1) * (maps.max(axis=-1) > 0)).astype(np.int32)
    if isinstance(maps, SurfaceImage):
        parts = {k: strongest(part.reshape(len(part), -1)) for k, part in maps.data.parts.items()}
        return SurfaceImage(maps.mesh, parts)
    return new_img_like(maps, strongest(np.asarray(maps.dataobj).reshape(*maps.shape[:3], -1)))


def _centres(atlas: Any) -> NDArray[np.float64]:
    """Return the centre of each label in its larger hemisphere, so that none lies between two."""
    labels = np.asarray(atlas.dataobj).reshape(atlas.shape[:3])
    points, own = apply_affine(atlas.affine, np.argwhere(labels)), labels[labels != 0]
    is_left = points[:, 0] < 0
    kept = is_left == (2 * np.bincount(own, is_left) >= np.bincount(own))[own]
    return pd.DataFrame(points[kept]).groupby(own[kept]).mean().to_numpy()
