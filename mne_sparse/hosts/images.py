"""Volume and surface images, read a few samples at a time."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
import pandas as pd
from nibabel.spatialimages import SpatialImage
from nilearn.surface import SurfaceImage
from numpy.typing import NDArray

from .messages import warn

_IMAGE = str, PathLike, SpatialImage, SurfaceImage
# Maskers copy what they are given several times, and each call has a cost of its own.
_SLAB_VALUES = 2**24


class Slab(NamedTuple):
    """Samples along the last axis, what makes an image of such values, and a key to their grid."""

    values: NDArray[Any]
    to_image: Callable[[NDArray[Any]], Any]
    space: Hashable


def holds_images(data: object) -> bool:
    """Tell whether the data are an image, a path, or a collection of such."""
    if isinstance(data, Iterator):
        raise TypeError("The data are an iterator, which can be read only once. Pass list(...).")
    if isinstance(data, list | tuple | pd.Series | np.ndarray) and getattr(data, "ndim", 1) == 1:
        data = next(iter(data), None)
    return isinstance(data, _IMAGE)


class Images:
    """The samples of an image, a path or a collection of such, in order."""

    def __init__(self, data: Any) -> None:
        is_one = isinstance(data, _IMAGE)
        self._items = [data] if is_one else list(data)
        self.on_surface = isinstance(self._items[0], SurfaceImage)
        #: The number of samples in each image.
        self.lengths = [self._length(item) for item in self._items]

    def slabs(self) -> Iterator[Slab]:
        """Yield the samples, joining small images that share a grid and splitting large ones."""
        waiting: list[Slab] = []
        size = 0
        for item in self._items:
            for slab in _surface_slabs(item) if self.on_surface else _volume_slabs(item):
                is_full = size + slab.values.size > _SLAB_VALUES
                if waiting and (slab.space != waiting[0].space or is_full):
                    yield _joined(waiting)
                    waiting, size = [], 0
                waiting.append(slab)
                size += slab.values.size
        yield _joined(waiting)

    def _length(self, item: Any) -> int:
        if isinstance(item, SurfaceImage) != self.on_surface or not holds_images(item):
            raise TypeError(
                "The images must be all volumes (Nifti images or paths) or all SurfaceImage, "
                f"but one is a {type(item).__name__}."
            )
        if isinstance(image := _opened(item), nib.GiftiImage):
            raise TypeError(f"{item} has no mesh. Read it as a nilearn.surface.SurfaceImage.")
        shape, n_spatial = image.shape, 1 if self.on_surface else 3
        if len(shape) - n_spatial not in (0, 1):
            raise ValueError(f"An image has the shape {shape}. Volumes must be 3D or 4D.")
        return int(np.prod(shape[n_spatial:]))


def whole_image(data: Any, kept: NDArray[np.bool_] | slice, who: str) -> Any:
    """Return all samples as one image, with zeros in voxels that any ``kept`` sample lacks.

    Maskers would put zeros in just the missing samples, which then look like a signal.
    """
    slabs = list(Images(data).slabs())
    if len({slab.space for slab in slabs}) > 1:
        raise ValueError("The volumes lie on different grids. Resample them to one.")
    values, to_image, _ = _joined(slabs)
    missing = ~np.isfinite(values)
    if missing.any():
        ever = missing[..., kept].any(axis=-1)
        if n_lost := np.sum(ever & ~missing[..., kept].all(axis=-1)):
            warn(f"Leaving out {n_lost} voxels of {who}, which are NaN in some volumes.")
        values = np.where(ever[..., None] | missing, 0, values)
    return to_image(values)


def timing(source: Any) -> tuple[float, tuple[str, str]] | None:
    """Return the repetition time and the units of a 4D volume."""
    if isinstance(image := _opened(source), nib.Nifti1Pair) and image.ndim == 4:
        return image.header.get_zooms()[3], image.header.get_xyzt_units()
    return None


def with_timing(image: Any, found: tuple[float, tuple[str, str]] | None) -> Any:
    """Give a new 4D volume the :func:`timing` of the one that it was made from."""
    if found is not None and image.ndim == 4:
        image.header.set_zooms((*image.header.get_zooms()[:3], found[0]))
        image.header.set_xyzt_units(*found[1])
    return image


def _opened(item: Any, **options: Any) -> Any:
    return nib.load(item, **options) if isinstance(item, str | PathLike) else item


def _volume_slabs(item: Any) -> Iterator[Slab]:
    # A compressed file that stays open is not unpacked from its start for each slab.
    image = _opened(item, keep_file_open=True)
    grid = image.shape[:3]
    space, to_image = (grid, image.affine.tobytes()), partial(nib.Nifti1Image, affine=image.affine)
    step = max(_SLAB_VALUES // int(np.prod(grid)), 1)
    starts = range(0, image.shape[3], step) if image.ndim == 4 else [None]
    for start in starts:
        try:
            values = image.dataobj[..., None if start is None else slice(start, start + step)]
        except (EOFError, OSError, ValueError) as error:
            error.add_note(f"Check that {image.get_filename()} is whole.")
            raise
        yield Slab(np.asarray(values, np.float32), to_image, space)


def _surface_slabs(image: SurfaceImage) -> Iterator[Slab]:
    sizes = {name: len(part) for name, part in image.data.parts.items()}

    def to_image(values: NDArray[Any]) -> SurfaceImage:
        parts = np.split(values, np.cumsum(list(sizes.values()))[:-1])
        return SurfaceImage(image.mesh, dict(zip(sizes, parts, strict=True)))

    values = np.concatenate(list(image.data.parts.values()), dtype=np.float32)
    yield Slab(values.reshape(len(values), -1), to_image, tuple(sizes.items()))


def _joined(slabs: list[Slab]) -> Slab:
    if len(slabs) == 1:
        return slabs[0]
    # Transposed, each sample is one block of memory.
    return slabs[0]._replace(values=np.concatenate([slab.values.T for slab in slabs]).T)
