"""How well estimated sources match the truth."""

from collections.abc import Iterator
from typing import NamedTuple

import mne
import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..hosts.source_space import Estimate, SourcePoints
from ..solvers.arrays import Array
from .evoked import Simulation

# The points this near to a peak, in mm, share its time course.
_NEIGHBOURHOOD = 20.0


def detection_f1(found: ArrayLike, truth: ArrayLike, *, radius: float = 15.0) -> float:
    """Score estimated positions against true ones, matched one to one.

    A second estimate near the same true source counts as a false detection.

    Parameters
    ----------
    found, truth : array-like, shape (n_sources, 3)
        Positions in the same frame and unit.
    radius : float
        The largest distance of a match, in that unit.

    Returns
    -------
    f1 : float
        The harmonic mean of precision and recall; 1 if both sets are empty.
    """
    near = cdist(np.reshape(found, (-1, 3)), np.reshape(truth, (-1, 3))) <= radius
    n_matches = near[linear_sum_assignment(near, maximize=True)].sum()
    return float(2 * n_matches / sum(near.shape)) if any(near.shape) else 1.0


def localisation_error(
    stc: Estimate, simulation: Simulation, *, forward: mne.Forward | None = None
) -> Array:
    """Return the distance in mm from each true source to the peak of its estimate.

    Each point of the estimate belongs to the nearest true source. The peak is the one of these
    with the most power over time.

    Parameters
    ----------
    stc : source estimate
        Any of MNE's estimates, sparse or not, on some or all of the simulation's samples.
    simulation : Simulation
        The truth.
    forward : mne.Forward | None
        The forward model of the estimate, if it is not the simulation's.

    Returns
    -------
    errors : ndarray, shape (n_sources,)
        NaN for a source to which no active point belongs.
    """
    regions = _regions(stc, simulation, forward)
    return np.array([r.distances[r.power.argmax()] if len(r.power) else np.nan for r in regions])


def spatial_spread(
    stc: Estimate, simulation: Simulation, *, forward: mne.Forward | None = None
) -> Array:
    """Return the root mean square distance in mm of the estimate from each true source.

    Each point counts by its power. The parameters, the points that belong to a source, and the
    result are those of :func:`localisation_error`.
    """
    squares = [
        np.average(region.distances**2, weights=region.power) if len(region.power) else np.nan
        for region in _regions(stc, simulation, forward)
    ]
    return np.sqrt(squares)


def time_course_error(
    stc: Estimate,
    simulation: Simulation,
    *,
    forward: mne.Forward | None = None,
    rescale: bool = True,
) -> Array:
    """Return the norm of the error of each source's time course, over that of the true one.

    The estimate of a source is the sum of its points within 20 mm of their peak, as in
    :func:`localisation_error`. Its sign and orientation are free. An estimate that holds
    magnitudes is compared with the magnitude of the truth.

    Parameters
    ----------
    stc, simulation, forward
        As in :func:`localisation_error`.
    rescale : bool
        Whether to scale the estimate to fit first, so that only its shape counts. Without that,
        the error includes the amplitude's, and the estimate must be in Am.

    Returns
    -------
    errors : ndarray, shape (n_sources,)
        0 is exact, and 1 is no better than silence. NaN if the truth is silent throughout.
    """
    regions = list(_regions(stc, simulation, forward))
    lags = (stc.times - simulation.stc.tmin) / simulation.stc.tstep
    samples = np.rint(lags).astype(int)
    if abs(lags - samples).max() > 0.01 or not 0 <= samples[0] <= samples[-1] < len(
        simulation.stc.times
    ):
        raise ValueError("The estimate has samples that the simulation lacks. Do not resample it.")
    truths, errors = simulation.time_courses[:, samples], []
    if stc.data.ndim == 2 and stc.data.min(initial=0.0) >= 0:
        truths = abs(truths)
    for region, truth in zip(regions, truths, strict=True):
        course = region.course() / (np.linalg.norm(truth) or np.nan)
        power, match = (
            np.sum(course**2),
            np.linalg.norm(course @ truth) / (np.linalg.norm(truth) or 1.0),
        )
        errors.append(1 - match**2 / (power or 1.0) if rescale else 1 - 2 * match + power)
    return np.sqrt(np.maximum(errors, 0.0))


def patch_overlap(
    stc: Estimate,
    simulation: Simulation,
    *,
    forward: mne.Forward | None = None,
    threshold: float = 0.25,
) -> float:
    """Return the Dice coefficient of the estimate's strong points and the truly active ones.

    Parameters
    ----------
    stc, simulation, forward
        As in :func:`localisation_error`. On another grid, a point is truly active if the nearest
        point of the simulation's grid is.
    threshold : float
        A point is strong if its norm over time is above this share of the largest.

    Returns
    -------
    overlap : float
        From 0 to 1; 1 if both sets are empty.
    """
    points = _points(stc, simulation, forward)
    sizes = np.zeros(len(points.mri_positions))
    sizes[points.index(stc.vertices)] = np.linalg.norm(
        stc.data, axis=1 if stc.data.ndim == 2 else (1, 2)
    )
    nearest = KDTree(SourcePoints.of(simulation.forward).mri_positions).query(points.mri_positions)[
        1
    ]
    found, true = sizes > threshold * sizes.max(), simulation.stc.data.any(axis=1)[nearest]
    total = found.sum() + true.sum()
    return float(2 * np.sum(found & true) / total) if total else 1.0


class _Region(NamedTuple):
    """The active points that belong to one true source."""

    positions: Array
    distances: Array
    data: Array  # (points, components, times)
    power: Array

    def course(self) -> Array:
        """Sum the points around the peak, as (components, times)."""
        if not len(self.power):
            return self.data.sum(axis=0)
        peak = self.power.argmax()
        near = np.linalg.norm(self.positions - self.positions[peak], axis=1) <= _NEIGHBOURHOOD
        if self.data.shape[1] > 1:
            return self.data[near].sum(axis=0)
        # One current has opposite signs on the two banks of a fold.
        return np.sign(self.data[peak] @ self.data[near, 0].T) @ self.data[near, 0]


def _points(stc: Estimate, simulation: Simulation, forward: mne.Forward | None) -> SourcePoints:
    if not hasattr(stc, "vertices"):
        raise TypeError(
            f"Scores need a source estimate, such as fit.stc, got {type(stc).__name__}."
        )
    return SourcePoints.of(simulation.forward if forward is None else forward)


def _regions(
    stc: Estimate, simulation: Simulation, forward: mne.Forward | None
) -> Iterator[_Region]:
    points = _points(stc, simulation, forward)
    positions = 1e3 * points.mri_positions[points.index(stc.vertices)]
    data = stc.data if stc.data.ndim == 3 else stc.data[:, None]
    power = np.einsum("jxt,jxt->j", data, data)
    distances = cdist(positions, simulation.truth[["x", "y", "z"]])
    for own in distances.T:
        kept = (own == distances.min(axis=1)) & (power > 0)
        yield _Region(positions[kept], own[kept], data[kept], power[kept])
