"""Resting-state images of a population whose networks are shifted and reshaped in each subject."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.affines import voxel_sizes
from nilearn.masking import unmask
from numpy.typing import NDArray

from ..solvers.arrays import Array
from .masks import mask_image
from .population import Population, simulate_population
from .slow_noise import remembering, scanner_noise

Maps = NDArray[np.float32]

_BLOBS, _CANDIDATES, _NETWORKS_PER_COMMUNITY = 2, 10, 5
# In units of the distance between blobs: their width, and the length over which a warp is smooth.
_WIDTH, _WARP_LENGTH, _WARP_WAVES = 0.33, 1.0, 30
_RESHAPING = 0.25
# The networks of a community then correlate at about 0.3 to 0.5.
_DOMINANCE = 1.3
_SIGNAL_MEMORY = 0.6
_BASELINE = 100.0


@dataclass(frozen=True, repr=False)
class NetworkSimulation:
    """Simulated subjects, and the truth behind them. Images are made when asked for.

    Attributes
    ----------
    subject_maps : ndarray, shape (n_subjects, n_networks, n_voxels)
        Each subject's networks, with peaks near one.
    population : Population
        The networks' graph and its communities.
    series : list of ndarray, each of shape (n_volumes, n_networks)
        Each subject's time series.
    mask_img : nibabel.Nifti1Image
        The mask.
    """

    subject_maps: Maps
    population: Population
    series: list[Array]
    mask_img: nib.Nifti1Image
    _noise: float
    _seed: int

    @cached_property
    def maps(self) -> Maps:
        """The group's networks: the mean of the subjects'."""
        return self.subject_maps.mean(axis=0)

    @cached_property
    def imgs(self) -> list[nib.Nifti1Image]:
        """The 4D image of every subject."""
        return [self.image(subject) for subject in range(len(self.series))]

    def image(self, subject: int) -> nib.Nifti1Image:
        """Make one subject's 4D image, which is the same each time."""
        inside, series = np.asarray(self.mask_img.dataobj) != 0, self.series[subject]
        rng = np.random.default_rng([self._seed, subject])
        noise = scanner_noise(inside, len(series), rng)
        data = _BASELINE + series @ self.subject_maps[subject] + self._noise * noise
        return unmask(data.astype(np.float32), self.mask_img)

    def __repr__(self) -> str:
        n_subjects, n_networks, n_voxels = self.subject_maps.shape
        return (
            f"<NetworkSimulation | {n_subjects} subjects, {n_networks} networks, {n_voxels} voxels>"
        )


def simulate_networks(
    mask: Any = "brain",
    *,
    n_subjects: int = 12,
    n_volumes: int = 150,
    n_networks: int = 20,
    noise: float = 1.0,
    shift: float = 0.15,
    rng: int | np.random.Generator | None = 0,
) -> NetworkSimulation:
    """Simulate networks of two blobs each, warped in each subject, in smooth and slow noise.

    Parameters
    ----------
    mask : "brain" | "plane" | image | path-like
        As in :func:`simulate_patches`.
    n_subjects, n_volumes, n_networks : int
        The sizes. Blobs are as large as lets them fill the mask.
    noise : float
        The standard deviation of the noise, against a signal of about one at a blob's peak.
    shift : float
        The standard deviation of the warp along each axis, over the distance between blobs.
    rng : int | numpy.random.Generator | None
        The seed.

    Returns
    -------
    simulation : NetworkSimulation
        The data and the truth.
    """
    if not (noise >= 0 and shift >= 0 and n_networks >= 2):
        raise ValueError("Need noise >= 0, shift >= 0 and n_networks >= 2.")
    generator, mask_img = np.random.default_rng(rng), mask_image(mask)
    population = simulate_population(
        n_subjects=n_subjects,
        n_volumes=n_volumes,
        n_regions=n_networks,
        n_communities=max(n_networks // _NETWORKS_PER_COMMUNITY, 1),
        dominance=_DOMINANCE,
        rng=generator,
    )
    voxels = np.argwhere(np.asarray(mask_img.dataobj))
    spread = np.ptp(voxels, axis=0) > 0
    distance = (len(voxels) / (_BLOBS * n_networks)) ** (1 / spread.sum())
    sizes = voxel_sizes(mask_img.affine)[spread]
    points = voxels[:, spread] * (sizes / np.exp(np.log(sizes).mean()) / distance)
    centres = generator.permutation(_spread_out(points, _BLOBS * n_networks, generator))
    maps = np.empty((n_subjects, n_networks, len(points)), np.float32)
    for own in maps:
        warped = points + shift * _smooth_field(points, generator)
        widths = _WIDTH * generator.lognormal(0, _RESHAPING, centres.shape)
        blobs = [
            np.exp(-np.sum(((warped - centre) / width) ** 2, axis=1) / 2)
            for centre, width in zip(centres, widths, strict=True)
        ]
        own[:] = np.reshape(blobs, (n_networks, _BLOBS, -1)).sum(axis=1)
    series = [remembering(own, _SIGNAL_MEMORY) for own in population.series]
    seed = int(generator.integers(2**31))
    return NetworkSimulation(maps, population, series, mask_img, noise, seed)


def _spread_out(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Draw points, each the farthest of a few candidates from those before."""
    chosen = rng.choice(points, 1)
    while len(chosen) < count:
        candidates = rng.choice(points, _CANDIDATES)
        distances = np.linalg.norm(candidates[:, None] - chosen, axis=2).min(axis=1)
        chosen = np.vstack([chosen, candidates[distances.argmax()]])
    return chosen


def _smooth_field(points: Array, rng: np.random.Generator) -> Array:
    """Return a vector at each point, of unit variance along each axis, as a sum of plane waves."""
    frequencies = rng.normal(0, 1 / _WARP_LENGTH, (points.shape[1], _WARP_WAVES))
    waves = np.cos(points @ frequencies + rng.uniform(0, 2 * np.pi, _WARP_WAVES))
    return waves @ rng.normal(0, np.sqrt(2 / _WARP_WAVES), frequencies.shape[::-1])
