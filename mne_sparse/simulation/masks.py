"""The masks that images are simulated in."""

from typing import Any

import nibabel as nib
import numpy as np
from nilearn.datasets import load_mni152_brain_mask
from nilearn.image import load_img

_PLANE, _BRAIN_VOXEL_MM = (32, 64, 1), 4


def mask_image(mask: Any) -> nib.Nifti1Image:
    """Return the mask that is named "plane" or "brain", or the one given."""
    if not (isinstance(mask, str) and mask in ("plane", "brain")):
        return load_img(mask)
    if mask == "plane":
        return nib.Nifti1Image(np.ones(_PLANE, np.uint8), np.eye(4))
    return load_mni152_brain_mask(_BRAIN_VOXEL_MM)
