"""Smooth images whose target depends on a few patches of voxels, and how well maps find them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
from nilearn.masking import apply_mask, unmask
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, ndimage
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.metrics import average_precision_score, precision_recall_curve
from sklearn.preprocessing import scale

from ..hosts.images import holds_images
from ..solvers.arrays import Array
from .masks import mask_image

_WEIGHTS = 0.2, 1.2


class PrecisionRecall(NamedTuple):
    """The precision and the recall of a map at each threshold, and the area under that curve."""

    precision: Array
    recall: Array
    average_precision: float


@dataclass(frozen=True, repr=False)
class PatchSimulation:
    """Simulated images, their target, and the truth behind it.

    Attributes
    ----------
    X : ndarray, shape (n_samples, n_voxels)
        The images inside the mask.
    y : ndarray, shape (n_samples,)
        The target.
    weights : ndarray, shape (n_voxels,)
        The true weights, zero outside the patches.
    mask_img : nibabel.Nifti1Image
        The mask.
    """

    X: NDArray[np.float32]
    y: Array
    weights: Array
    mask_img: nib.Nifti1Image

    @cached_property
    def imgs(self) -> nib.Nifti1Image:
        """The samples as a 4D image."""
        return unmask(self.X, self.mask_img)

    @property
    def weights_img(self) -> nib.Nifti1Image:
        """The true weights as an image."""
        return unmask(self.weights, self.mask_img)

    @property
    def adjacency(self) -> Any:
        """Which columns of ``X`` are neighbours."""
        inside = np.asarray(self.mask_img.dataobj) != 0
        return grid_to_graph(*inside.shape, mask=inside)

    def precision_recall(self, scores: Any) -> PrecisionRecall:
        """Judge a map, an array or an image, by how its magnitudes rank the active voxels."""
        values = apply_mask(scores, self.mask_img) if holds_images(scores) else scores
        pair = self.weights != 0, abs(np.ravel(values))
        precision, recall, _ = precision_recall_curve(*pair)
        return PrecisionRecall(precision, recall, float(average_precision_score(*pair)))

    def __repr__(self) -> str:
        shape, n_active = self.X.shape, np.count_nonzero(self.weights)
        return f"<PatchSimulation | {shape[0]} samples, {shape[1]} voxels, {n_active} active>"


def simulate_patches(
    mask: Any = "plane",
    *,
    n_samples: int = 256,
    n_patches: int = 4,
    side: int = 4,
    smoothing: float = 2.0,
    explained: float = 0.8,
    rng: int | np.random.Generator | None = 0,
) -> PatchSimulation:
    """Simulate smoothed white noise, and a target that is linear in a few patches of it.

    Parameters
    ----------
    mask : "plane" | "brain" | image | path-like
        A grid of 32 by 64 pixels, the MNI152 brain in voxels of 4 mm, or your own mask.
    n_samples : int
        The number of images.
    n_patches, side : int
        The number of squares or cubes, which do not touch, and their side in voxels. Each of
        their voxels has a weight between 0.2 and 1.2.
    smoothing : float
        The standard deviation of the Gaussian in voxels.
    explained : float
        The share of the target's variance that the images explain. At 0 it is pure noise.
    rng : int | numpy.random.Generator | None
        The seed.

    Returns
    -------
    simulation : PatchSimulation
        The data and the truth.
    """
    if not (
        n_samples > 1 and n_patches >= 1 and side >= 1 and smoothing >= 0 and 0 <= explained <= 1
    ):
        raise ValueError(
            "Need n_samples > 1, n_patches >= 1, side >= 1, smoothing >= 0 and 0 <= explained <= 1."
        )
    mask_img, generator = mask_image(mask), np.random.default_rng(rng)
    inside = np.asarray(mask_img.dataobj) != 0
    active = _place(inside, n_patches, side, generator)[inside]
    weights = active * generator.uniform(*_WEIGHTS, len(active))
    X = np.empty((n_samples, len(weights)), np.float32)
    for row in X:
        white = generator.standard_normal(inside.shape, np.float32)
        row[:] = ndimage.gaussian_filter(white, smoothing, mode="wrap")[inside]
    X /= np.linalg.norm(X) / np.sqrt(X.size)
    signal = X[:, active] @ weights[active]
    noise = generator.standard_normal(n_samples)
    y = np.sqrt(explained) * signal / signal.std() + np.sqrt(1 - explained) * noise
    return PatchSimulation(X, y, weights, mask_img)


def mutual_incoherence(X: ArrayLike, support: ArrayLike) -> float:
    """Return the largest l1 norm of the regression of an inactive feature on the active ones.

    Under 1, the lasso can recover the support whatever the signs of the weights. Smooth images
    are far above that.

    Parameters
    ----------
    X : array-like, shape (n_samples, n_features)
        The data, which are standardised first.
    support : array-like, shape (n_features,)
        Non-zero for the active features, such as the true weights.

    Returns
    -------
    incoherence : float
        Infinite if the active features are linearly dependent.
    """
    data, active = scale(np.asarray(X, float)), np.asarray(support) != 0
    if active.shape != data.shape[1:]:
        raise ValueError(f"support needs one value for each of the {data.shape[1]} features.")
    # lstsq is slow with so many targets.
    inverse, rank = linalg.pinv(data[:, active], return_rank=True)
    weights = inverse @ data[:, ~active]
    return float(abs(weights).sum(axis=0).max(initial=0.0)) if rank == active.sum() else np.inf


def _place(
    inside: NDArray[np.bool_], n_patches: int, side: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Place patches inside the mask, each at least its side away from the others."""
    sides, active = np.minimum(side, inside.shape), np.zeros_like(inside)
    for _ in range(n_patches):
        free = inside & ~ndimage.maximum_filter(active, 2 * side + 1)
        corners = np.argwhere(ndimage.minimum_filter(free, sides, mode="constant")) - sides // 2
        if not len(corners):
            raise ValueError(f"{n_patches} patches with a side of {side} do not fit in the mask.")
        corner = rng.choice(corners)
        active[tuple(map(slice, corner, corner + sides, strict=True))] = True
    return active
