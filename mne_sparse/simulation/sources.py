"""Simulated sources: their time courses, and their place on the cortex."""

from collections.abc import Sequence
from dataclasses import dataclass

import mne
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..hosts.neighbours import source_edges
from ..hosts.source_space import SourcePoints
from ..solvers.arrays import Array


@dataclass(frozen=True)
class Source:
    """A dipole or a patch normal to the cortex, with a deflection or a burst as its time course.

    Parameters
    ----------
    position : tuple of float
        MRI coordinates in mm (MNI, for the template). The nearest source point is used.
    peak : float
        The latency in s.
    amplitude : float
        The peak moment in Am. A patch shares it evenly among its points.
    width : float
        The standard deviation of the envelope in s.
    onset : float | None
        The time in s until which the source is exactly zero. The envelope is then a gamma
        curve, as wide at its peak, which rises faster than it falls. None is a Gaussian one.
    frequency : float | None
        The frequency in Hz under the envelope. None gives one deflection with side lobes.
    radius : float
        The radius of the patch in mm, along the edges of the source space.
    """

    position: tuple[float, float, float]
    peak: float = 0.1
    amplitude: float = 40e-9
    width: float = 0.02
    onset: float | None = None
    frequency: float | None = None
    radius: float = 0.0

    def __post_init__(self) -> None:
        if not (self.width > 0 and self.radius >= 0):
            raise ValueError(f"A source needs width > 0 and radius >= 0, got {self}.")
        if self.onset is not None and not self.onset < self.peak:
            raise ValueError(f"A source's onset must come before its peak, got {self}.")

    def time_course(self, times: Array) -> Array:
        """Return the moment in Am at the given times."""
        lag = (times - self.peak) / self.width
        envelope = np.exp(-0.5 * lag**2)
        if self.onset is not None:
            rise = np.maximum(times - self.onset, 0.0) / (self.peak - self.onset)
            envelope = (rise * np.exp(1 - rise)) ** (((self.peak - self.onset) / self.width) ** 2)
        phase = lag if self.frequency is None else 2 * np.pi * self.frequency * (times - self.peak)
        return self.amplitude * envelope * np.cos(phase)


def place(forward: mne.Forward, sources: Sequence[Source]) -> tuple[Array, Array]:
    """Return each point's share of each source (points, sources), and the centres in mm."""
    points = 1e3 * SourcePoints.of(forward).mri_positions
    _, centres = KDTree(points).query(np.reshape([source.position for source in sources], (-1, 3)))
    first, second = source_edges(forward["src"]).T
    lengths = np.linalg.norm(points[first] - points[second], axis=1)
    graph = sparse.csr_array((lengths, (first, second)), shape=(len(points), len(points)))
    distances = sparse.csgraph.dijkstra(graph, directed=False, indices=centres)
    inside = distances.T <= [source.radius for source in sources]
    return inside / inside.sum(axis=0), points[centres]
