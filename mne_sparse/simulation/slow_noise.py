"""Noise that is correlated in time, and between neighbouring voxels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from ..solvers.arrays import Array

_MEMORY, _SMOOTHING = 0.3, 1.0


def remembering(white: NDArray[Any], memory: float) -> Array:
    """Give series this correlation between neighbouring samples, and keep their variance."""
    gain = np.sqrt(1 - memory**2)
    return signal.lfilter([gain], [1, -memory], white, axis=0, zi=(1 - gain) * white[:1])[0]


def scanner_noise(inside: NDArray[np.bool_], n_volumes: int, rng: np.random.Generator) -> Array:
    """Return (volumes, voxels) of smooth and slow noise, with unit variance."""
    noise = np.empty((n_volumes, inside.sum()), np.float32)
    for row in noise:
        white = rng.standard_normal(inside.shape, np.float32)
        row[:] = ndimage.gaussian_filter(white, _SMOOTHING, mode="wrap")[inside]
    return remembering(noise / noise.std(), _MEMORY)
