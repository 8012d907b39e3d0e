"""A source space's points, and MNE's source estimates on them."""

from dataclasses import dataclass
from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray

from ..solvers.arrays import Array, Indices

# MNE has no public base class for its six kinds of estimate.
Estimate = Any

_CLASS_PREFIXES = {"surface": "", "volume": "Vol", "discrete": "Vol", "mixed": "Mixed"}


def magnitudes(stc: Estimate) -> Array:
    """Return the size of a scalar or vector estimate at each source and time."""
    return np.linalg.norm(stc.data, axis=1) if stc.data.ndim == 3 else abs(stc.data)


@dataclass(frozen=True)
class SourcePoints:
    """The points in use in a source space, numbered through all its parts."""

    kind: str
    subject: str | None
    vertices: list[Indices]
    mri_positions: Array
    head_to_mri: mne.Transform | None = None

    @classmethod
    def of(cls, forward: mne.Forward) -> SourcePoints:
        """Read the source space of a forward model."""
        src, head_to_mri = forward["src"], mne.transforms.invert_transform(forward["mri_head_t"])
        points = mne.transforms.apply_trans(head_to_mri, forward["source_rr"])
        vertices = [np.array(space["vertno"], np.intp) for space in src]
        return cls(src.kind, src[0].get("subject_his_id"), vertices, points, head_to_mri)

    def locate(self, sources: Indices) -> tuple[Indices, Indices]:
        """Return the part of the source space, and the vertex, of each source."""
        ends = np.cumsum([len(vertices) for vertices in self.vertices])
        return np.searchsorted(ends, sources, "right"), np.concatenate(self.vertices)[sources]

    def index(self, vertices: list[Indices]) -> Indices:
        """Return the numbers of the sources at these vertices of each part."""
        pairs = list(zip(self.vertices, vertices, strict=False))
        if len(vertices) != len(self.vertices) or not all(
            np.isin(v, own).all() for own, v in pairs
        ):
            raise ValueError(
                "The estimate has vertices that the source space lacks. "
                "Pass the forward model that it was computed with."
            )
        starts = np.cumsum([0] + [len(own) for own in self.vertices])
        return np.concatenate(
            [start + np.searchsorted(*pair) for start, pair in zip(starts, pairs, strict=False)]
        )

    def part_names(self) -> NDArray[np.str_]:
        """Return ``"lh"``, ``"rh"`` or ``"vol"`` for each part."""
        cortex = ["lh", "rh"] if self.kind in ("surface", "mixed") else []
        return np.array(cortex + ["vol"] * (len(self.vertices) - len(cortex)))

    def sparse_estimate(self, sources: Indices, data: Array, tmin: float, tstep: float) -> Estimate:
        """Make an estimate on the given, sorted, sources; 3D data makes a vector estimate."""
        parts, vertices = self.locate(sources)
        name = _CLASS_PREFIXES[self.kind] + ("Vector" if data.ndim == 3 else "") + "SourceEstimate"
        by_part = [vertices[parts == part] for part in range(len(self.vertices))]
        return getattr(mne, name)(data, by_part, tmin, tstep, subject=self.subject)

    def full_estimate(self, sources: Indices, data: Array, tmin: float, tstep: float) -> Estimate:
        """Make an estimate on every source, zero but for the given ones."""
        full = np.zeros((len(self.mri_positions), *data.shape[1:]))
        full[sources] = data
        return self.sparse_estimate(np.arange(len(full)), full, tmin, tstep)
