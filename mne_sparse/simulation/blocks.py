"""Runs of a block design: a few active blobs among networks that are unrelated to the task."""

from dataclasses import dataclass
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn.glm.first_level import compute_regressor
from nilearn.masking import unmask
from numpy.typing import NDArray

from ..solvers.arrays import Array
from .masks import mask_image
from .slow_noise import remembering, scanner_noise

_T_R, _BLOCK, _DELAY, _BASELINE = 2.5, 8, 2, 100.0
_N_ACTIVE, _N_NETWORKS, _NETWORK_MEMORY = 3, 6, 0.6
# Widths of the blobs, as shares of the side of a cube with the mask's volume.
_ACTIVE_WIDTH, _NETWORK_WIDTH = 0.05, 0.12
_ACTIVE_SHARE = 0.25


@dataclass(frozen=True, repr=False)
class BlockSimulation:
    """Simulated runs, their design, and the truth.

    Attributes
    ----------
    imgs : list of nibabel.Nifti1Image
        The 4D image of each run.
    y, runs : ndarray, shape (n_volumes,)
        ``"rest"`` or ``"task"`` for each volume, allowing for the delay of the response; its run.
    events : pandas.DataFrame
        The blocks of one run, as Nilearn's GLM takes them.
    t_r : float
        The seconds between volumes.
    response : ndarray
        The time course of the activation in one run, with a peak of one.
    active_img, mask_img : nibabel.Nifti1Image
        The activation, with a peak of one and zero outside its blobs; the mask.
    """

    imgs: list[nib.Nifti1Image]
    y: NDArray[np.str_]
    runs: NDArray[np.intp]
    events: pd.DataFrame
    t_r: float
    response: Array
    active_img: nib.Nifti1Image
    mask_img: nib.Nifti1Image

    def __repr__(self) -> str:
        return f"<BlockSimulation | {len(self.imgs)} runs of {len(self.response)} volumes>"


def simulate_blocks(
    mask: Any = "plane",
    *,
    n_runs: int = 8,
    n_volumes: int = 64,
    contrast: float = 1.0,
    rng: int | np.random.Generator | None = 0,
) -> BlockSimulation:
    """Simulate blocks of 20 s of rest and of a task, in smooth noise and six spontaneous networks.

    Parameters
    ----------
    mask : "plane" | "brain" | image | path-like
        As in :func:`simulate_patches`.
    n_runs, n_volumes : int
        The number of runs, each with its own offset in every voxel, and their length.
    contrast : float
        The peak of the response, over the standard deviation of the noise.
    rng : int | numpy.random.Generator | None
        The seed.

    Returns
    -------
    simulation : BlockSimulation
        The data and the truth.
    """
    if n_runs < 1 or n_volumes < 2 * _BLOCK:
        raise ValueError(f"Need at least one run of {2 * _BLOCK} volumes.")
    generator, mask_img = np.random.default_rng(rng), mask_image(mask)
    inside, volumes = np.asarray(mask_img.dataobj) != 0, np.arange(n_volumes)
    active = _blobs(inside, _N_ACTIVE, _ACTIVE_WIDTH, generator).max(axis=0)
    active *= active > _ACTIVE_SHARE
    networks = _blobs(inside, _N_NETWORKS, _NETWORK_WIDTH, generator)
    onsets = _T_R * volumes[_BLOCK :: 2 * _BLOCK]
    events = pd.DataFrame({"onset": onsets, "duration": _T_R * _BLOCK, "trial_type": "task"})
    condition = np.array([onsets, events.duration, np.ones(len(onsets))])
    response = compute_regressor(condition, "glover", _T_R * volumes)[0][:, 0]
    response /= response.max()
    imgs = []
    for _ in range(n_runs):
        own = remembering(generator.standard_normal((n_volumes, _N_NETWORKS)), _NETWORK_MEMORY)
        data = contrast * np.outer(response, active) + own @ networks
        data += generator.normal(_BASELINE, 1.0, len(active))
        data += scanner_noise(inside, n_volumes, generator)
        imgs.append(unmask(data.astype(np.float32), mask_img))
    y = np.where(np.maximum(volumes - _DELAY, 0) // _BLOCK % 2, "task", "rest")
    design = np.tile(y, n_runs), np.repeat(np.arange(n_runs), n_volumes), events, _T_R, response
    return BlockSimulation(imgs, *design, unmask(active, mask_img), mask_img)


def _blobs(inside: NDArray[np.bool_], count: int, share: float, rng: np.random.Generator) -> Array:
    voxels = np.argwhere(inside)
    width = share * len(voxels) ** (1 / np.count_nonzero(np.ptp(voxels, axis=0)))
    squares = np.sum((voxels - rng.choice(voxels, count)[:, None]) ** 2, axis=2)
    return np.exp(-squares / (2 * width**2))
