"""A population whose subjects share one graph of regions, each with weights of its own."""

from dataclasses import dataclass
from functools import cached_property

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine
from nilearn.datasets import load_mni152_brain_mask
from numpy.typing import ArrayLike, NDArray
from scipy import fft
from scipy.spatial import KDTree
from sklearn.metrics import roc_auc_score

from ..solvers.arrays import Array, Indices

_VOXEL_MM, _SPREADING_STEPS = 6, 5
# The mean numbers of a region's edges inside and outside its community.
_INSIDE, _OUTSIDE = 5.0, 1.0
_WEIGHTS, _NEGATIVE_SHARE = (0.5, 1.0), 0.1


@dataclass(frozen=True, repr=False)
class Population:
    """Simulated series of regions, and the truth behind them.

    Attributes
    ----------
    series : list of ndarray, each of shape (n_volumes, n_regions)
        The recording of each subject.
    precisions : ndarray, shape (n_subjects, n_regions, n_regions)
        The true precisions, of series with unit variance.
    adjacency : ndarray of bool, shape (n_regions, n_regions)
        The shared graph.
    communities : ndarray, shape (n_regions,)
        The planted community of each region.
    """

    series: list[Array]
    precisions: Array
    adjacency: NDArray[np.bool_]
    communities: Indices

    @cached_property
    def atlas(self) -> nib.Nifti1Image:
        """The regions as labels in the MNI152 brain, with each community a bilateral wedge."""
        mask = load_mni152_brain_mask(_VOXEL_MM)
        inside = np.asarray(mask.dataobj) != 0
        points = apply_affine(mask.affine, np.argwhere(inside))
        centres = np.random.default_rng(0).choice(points, len(self.communities), replace=False)
        for _ in range(_SPREADING_STEPS):
            nearest = KDTree(centres).query(points)[1]
            centres = np.array([points[nearest == k].mean(axis=0) for k in range(len(centres))])
        _, y, z = (centres - points.mean(axis=0)).T
        labels = np.zeros(inside.shape, np.int32)
        labels[inside] = np.argsort(np.argsort(np.arctan2(y, z)))[nearest] + 1
        return nib.Nifti1Image(labels, mask.affine)

    @cached_property
    def imgs(self) -> list[nib.Nifti1Image]:
        """Each subject's 4D image, in which a voxel has the series of its region."""
        labels = np.asarray(self.atlas.dataobj)
        rows = (np.pad(series.T, ((1, 0), (0, 0))).astype(np.float32) for series in self.series)
        return [nib.Nifti1Image(own[labels], self.atlas.affine) for own in rows]

    def edge_auc(self, strengths: ArrayLike) -> float:
        """Judge a matrix, such as of partial correlations, by how its magnitudes rank the edges."""
        pairs = np.triu_indices(len(self.adjacency), 1)
        return float(roc_auc_score(self.adjacency[pairs], abs(np.asarray(strengths))[pairs]))

    def __repr__(self) -> str:
        n_volumes, n_regions = self.series[0].shape
        return (
            f"<Population | {len(self.series)} subjects, {n_volumes} volumes, {n_regions} regions, "
            f"{self.adjacency.sum() // 2} edges>"
        )


def simulate_population(
    *,
    n_subjects: int = 10,
    n_volumes: int = 150,
    n_regions: int = 60,
    n_communities: int = 5,
    variability: float = 0.5,
    bandwidth: float = 1.0,
    dominance: float = 1.05,
    rng: int | np.random.Generator | None = 0,
) -> Population:
    """Simulate Gaussian series whose precisions share a sparse graph with communities.

    Parameters
    ----------
    n_subjects, n_volumes, n_regions, n_communities : int
        The sizes. A region has about five edges in its community and one outside.
    variability : float
        The standard deviation, over subjects, of the logarithm of an edge's weight.
    bandwidth : float
        The share of the frequencies that is kept, from the lowest. A low-pass at 0.1 Hz keeps 0.4
        at a repetition time of 2 s, and leaves that share of the degrees of freedom.
    dominance : float
        A precision's diagonal over the sum of the edges' weights. The nearer to 1, the more
        the regions correlate.
    rng : int | numpy.random.Generator | None
        The seed.

    Returns
    -------
    population : Population
        The data and the truth.
    """
    sizes_fit = n_subjects >= 1 and n_volumes >= 2 and 1 <= n_communities <= n_regions / 2
    if not (sizes_fit and variability >= 0 and dominance > 1 and 2 / n_volumes <= bandwidth <= 1):
        raise ValueError(
            "Need a subject, two volumes, two regions for each community, variability >= 0, "
            "dominance > 1 and 2 / n_volumes <= bandwidth <= 1."
        )
    generator, shape = np.random.default_rng(rng), (n_regions, n_regions)
    communities = np.arange(n_regions) * n_communities // n_regions
    size = n_regions / n_communities
    chances = np.where(
        communities[:, None] == communities,
        _INSIDE / (size - 1),
        _OUTSIDE / max(n_regions - size, 1),
    )
    edges = np.triu(generator.random(shape) < chances, 1)
    signs = np.where(generator.random(shape) < _NEGATIVE_SHARE, -1, 1)
    typical = edges * signs * generator.uniform(*_WEIGHTS, shape)
    precisions, series = np.empty((n_subjects, *shape)), []
    for precision in precisions:
        weights = typical * generator.lognormal(0, variability, shape)
        weights += weights.T
        K = np.diag(dominance * np.maximum(abs(weights).sum(axis=1), _WEIGHTS[0])) - weights
        covariance = np.linalg.inv(K)
        deviations = np.sqrt(covariance.diagonal())
        precision[:] = K * np.outer(deviations, deviations)
        white = generator.standard_normal((round(bandwidth * n_volumes), n_regions))
        filtered = fft.idct(white, n=n_volumes, axis=0, norm="ortho") / np.sqrt(bandwidth)
        series.append(filtered @ np.linalg.cholesky(covariance).T / deviations)
    return Population(series, precisions, edges | edges.T, communities)
