"""Arrays and images to a matrix of samples by features, and maps of features back."""

from copy import deepcopy
from typing import Any

import numpy as np
from nibabel.affines import apply_affine
from nilearn import maskers
from nilearn.surface import SurfaceImage
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.utils.validation import validate_data

from ..solvers.arrays import Matrix
from ..solvers.memory import require_memory
from .cleaning import Cleaning
from .images import Images, Slab, holds_images
from .meshes import triangle_sides

# A feature is missing where more than this share of it is taken from missing voxels.
_MISSING_SHARE = 1e-3
# So many features stay in the cache while they are transposed.
_TRANSPOSED = 256
_PICKERS = maskers.NiftiMasker, maskers.MultiNiftiMasker, maskers.SurfaceMasker


class ArraySpace:
    """Features that are the columns of an array."""

    masker = None
    #: The columns of the first table, if later ones are to be matched to them.
    names: list[str] | None = None

    def __init__(self, adjacency: Any) -> None:
        self.adjacency, self.cleaning = adjacency, Cleaning()

    def read(self, estimator: BaseEstimator, data: Any, *, reset: bool = False) -> Matrix:
        """Return the data as (samples, features)."""
        if holds_images(data):
            raise TypeError("The model was fitted on an array, so it cannot read images.")
        options = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}
        return validate_data(estimator, data, reset=reset, **options)

    def wrap(self, maps: Matrix) -> Any:
        """Return maps in the form of the input."""
        return maps

    def locate(self, features: NDArray[np.intp]) -> dict[str, Any]:
        """Return the columns of a table that tell where these features are."""
        return {"feature": features}


class ImageSpace(ArraySpace):
    """Features that a masker takes from images.

    The masker keeps only its spatial steps, so that a sample does not depend on the others that
    are read with it. Its temporal steps are in ``cleaning``.
    """

    def __init__(self, images: Images, mask: Any) -> None:
        first = next(images.slabs())
        self.masker: Any = _own_masker(mask, images.on_surface)
        self.cleaning = Cleaning.take_from(self.masker, images.lengths)
        if not self.masker.__sklearn_is_fitted__():
            self.masker.fit(first.to_image(first.values) if self.masker.mask_img is None else None)
        self._background = ~np.isfinite(first.values[..., :1])
        self.adjacency, self._places = _layout(self.masker)
        self._own_grid = first.space if _only_picks(self.masker, first) else None
        if self._own_grid is not None:
            self._inside = next(Images(self.masker.mask_img_).slabs()).values[..., 0] != 0

    def read(self, estimator: BaseEstimator, data: Any, *, reset: bool = False) -> Matrix:
        """Return the data as (samples, features), with NaN where voxels are missing."""
        if not holds_images(data):
            return super().read(estimator, data)
        images, matrix, start = Images(data), np.empty((0, 0), np.float32), 0
        for slab in images.slabs():
            masked = None if slab.space == self._own_grid else self._mask(slab)
            if not start:
                width = np.count_nonzero(self._inside) if masked is None else masked.shape[-1]
                shape = sum(images.lengths), int(width)
                job = "Reading {:,} volumes of {:,} features".format(*shape)
                require_memory(8 * shape[0] * shape[1], job, "Use a smaller or coarser mask.")
                matrix = np.empty(shape, np.float32)
            part = matrix[start : start + slab.values.shape[-1]]
            start += len(part)
            if masked is None:
                self._pick(slab.values, part)
            else:
                part[:] = masked
        if reset:
            estimator.n_features_in_ = matrix.shape[1]
        return matrix

    def wrap(self, maps: Matrix) -> Any:
        """Return an image, with a volume for each map if there are several."""
        return self.masker.inverse_transform(maps)

    def locate(self, features: NDArray[np.intp]) -> dict[str, Any]:
        """Return the columns of a table that tell where these features are."""
        return super().locate(features) | {k: v[features] for k, v in self._places.items()}

    def _pick(self, values: Matrix, part: Matrix) -> None:
        """Fill the part as :meth:`_mask` would if the masker only picks, without its copies."""
        if values.flags.f_contiguous:
            places = np.ravel_multi_index(self._inside.nonzero(), self._inside.shape, order="F")
            # In its default mode, take writes to a buffer first.
            values.T.reshape(len(part), -1).take(places, axis=1, out=part, mode="clip")
        else:
            series, places = values.reshape(-1, len(part)), np.flatnonzero(self._inside)
            for first in range(0, len(places), _TRANSPOSED):
                block = slice(first, first + _TRANSPOSED)
                part[:, block] = series[places[block]].T
        missing, background = ~np.isfinite(part), self._background[self._inside].T
        if missing.any() or background.any():
            part[missing] = 0
            part[missing ^ background] = np.nan

    def _mask(self, slab: Slab) -> Matrix:
        values, missing = slab.values, ~np.isfinite(slab.values)
        part = self._transform(slab, np.where(missing, 0, values) if missing.any() else values)
        # What all images lack is background, which smoothing may blend in as zeros.
        if missing.shape[:-1] == self._background.shape[:-1]:
            missing ^= self._background
        if missing.any():
            part[abs(self._transform(slab, missing.astype(np.float32))) > _MISSING_SHARE] = np.nan
        return part

    def _transform(self, slab: Slab, values: Matrix) -> Matrix:
        try:
            return self.masker.transform(slab.to_image(values)).reshape(values.shape[-1], -1)
        except ValueError as error:
            error.add_note("Check that the mask lies on the images, in the same space.")
            raise


def feature_space(data: Any, mask: Any, adjacency: Any) -> ArraySpace:
    """Return the adapter for these data."""
    if not holds_images(data):
        if mask is not None:
            raise ValueError(
                "A mask needs images, but the data are an array. Pass the images, or give "
                "adjacency in place of the mask."
            )
        return ArraySpace(adjacency)
    space = ImageSpace(Images(data), mask)
    space.adjacency = space.adjacency if adjacency is None else adjacency
    return space


def _own_masker(mask: Any, on_surface: bool) -> Any:
    if hasattr(mask, "inverse_transform"):
        return deepcopy(mask)
    if not (mask is None or holds_images(mask)):
        raise TypeError(
            f"mask must be a Nilearn masker, an image or a path, got {type(mask).__name__}."
        )
    if mask is not None and Images(mask).on_surface != on_surface:
        raise TypeError("The mask and the images must both be volumes, or both SurfaceImage.")
    return (maskers.SurfaceMasker if on_surface else maskers.NiftiMasker)(mask, reports=False)


def _only_picks(masker: Any, slab: Slab) -> bool:
    """Tell whether the masker neither smooths nor resamples this slab, and has no steps added."""
    if type(masker) not in _PICKERS or masker.smoothing_fwhm:
        return False
    mask = masker.mask_img_
    if isinstance(mask, SurfaceImage):
        return next(Images(mask).slabs()).space == slab.space
    image = slab.to_image(slab.values)
    return mask.shape == image.shape[:3] and np.allclose(mask.affine, image.affine)


def _layout(masker: Any) -> tuple[Any, dict[str, Any]]:
    """Return the adjacency and the position of each feature. Regions have neither."""
    if isinstance(masker, maskers.NiftiMasker):
        inside = np.asarray(masker.mask_img_.dataobj) != 0
        positions = apply_affine(masker.mask_img_.affine, np.argwhere(inside))
        return grid_to_graph(*inside.shape, mask=inside), dict(zip("xyz", positions.T, strict=True))
    if not isinstance(masker, maskers.SurfaceMasker):
        return None, {}
    count = masker.n_elements_
    numbers: SurfaceImage = masker.inverse_transform(np.arange(1.0, count + 1))
    places = {"hemisphere": np.empty(count, object), "vertex": np.empty(count, int)}
    positions, pairs = np.empty((count, 3)), []
    for name, mesh in numbers.mesh.parts.items():
        number = numbers.data.parts[name].ravel().astype(np.intp) - 1
        vertices = np.flatnonzero(number >= 0)
        own = number[vertices]
        places["hemisphere"][own], places["vertex"][own] = name, vertices
        positions[own] = mesh.coordinates[vertices]
        pairs.append(triangle_sides(mesh.faces, number))
    first, second = np.concatenate(pairs).T
    adjacency = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    return adjacency, places | dict(zip("xyz", positions.T, strict=True))
