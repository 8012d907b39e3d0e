"""A source space's points, and MNE's source estimates on them."""

from dataclasses import dataclass
from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
# MNE has no public base class for its six kinds of estimate.
Estimate = Any

_CLASS_PREFIXES = {"surface": "", "volume": "Vol", "discrete": "Vol", "mixed": "Mixed"}


@dataclass(frozen=True)
class SourcePoints:
    """The points in use in a source space, numbered through all its parts."""

    kind: str
    subject: str | None
    vertices: list[Indices]
    mri_positions: Array

    @classmethod
    def from_src(cls, src: mne.SourceSpaces, mri_head_t: mne.Transform | None) -> "SourcePoints":
        """Read a source space; one in head coordinates needs ``mri_head_t``."""
        points = np.concatenate([space["rr"][space["vertno"]] for space in src]).astype(float)
        if src[0]["coord_frame"] == mne.io.constants.FIFF.FIFFV_COORD_HEAD:
            if mri_head_t is None:
                raise ValueError("This source space is in head coordinates. Pass the Forward.")
            points = mne.transforms.apply_trans(mne.transforms.invert_transform(mri_head_t), points)
        vertices = [np.array(space["vertno"], np.intp) for space in src]
        return cls(src.kind, src[0].get("subject_his_id"), vertices, points)

    def locate(self, sources: Indices) -> tuple[Indices, Indices]:
        """Return the part of the source space, and the vertex, of each source."""
        ends = np.cumsum([len(vertices) for vertices in self.vertices])
        return np.searchsorted(ends, sources, "right"), np.concatenate(self.vertices)[sources]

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
