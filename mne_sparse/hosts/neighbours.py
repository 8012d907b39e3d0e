"""Which sources are neighbours, and how their currents compare."""

from dataclasses import dataclass
from typing import Any

import mne
import numpy as np
from scipy.spatial import KDTree

from ..solvers.arrays import Array, Indices
from .gain import WeightedGain
from .meshes import triangle_sides

# As many as a point has on a triangulated sheet, and on a cubic grid.
_N_NEIGHBOURS = 6


@dataclass(frozen=True)
class SourceGraph:
    """The neighbours among the sources of a weighted gain.

    Two neighbours have the same current if their coefficients, times their ``factors``, have the
    same components. ``lift[j]`` takes a source's components to its coefficients. They are the
    current along the normal, where the prior favours that, and the rest along the head's axes:
    so a patch that follows the folds of the cortex is flat. ``spacing`` is the median length of
    an edge in m.
    """

    edges: Indices
    factors: Array
    lift: Array
    spacing: float

    @classmethod
    def of(cls, forward: mne.Forward, gain: WeightedGain) -> SourceGraph:
        """Link the sources that the gain has kept."""
        pairs = source_edges(forward["src"])
        pairs = pairs[np.isin(pairs, gain.sources).all(axis=1)]
        if not len(pairs):
            raise ValueError(
                "No two sources of the forward model are neighbours, so there is no patch to "
                "find. Use mixed_norm, or a denser source space."
            )
        edges, ends = np.searchsorted(gain.sources, pairs), forward["source_rr"][pairs.T]
        factors = gain.scales[edges] / gain.scales[edges].mean(axis=1, keepdims=True)
        # Otherwise a point that has lost neighbours, as next to the skull, would be the cheapest.
        degrees = np.bincount(edges.ravel())[edges]
        factors *= np.maximum(np.median(degrees) / degrees.min(axis=1, keepdims=True), 1)
        lift = np.ones((len(gain.sources), 1, 1))
        if gain.n_orient > 1:
            normals = gain.favoured[:, :, None]
            lift = np.eye(3) - normals * gain.favoured[:, None]
            lift = np.concatenate([normals, lift], axis=2) if normals.any() else lift
            lift = forward["source_nn"].reshape(-1, 3, 3)[gain.sources] @ lift
        return cls(
            edges, factors, lift, float(np.median(np.linalg.norm(ends[0] - ends[1], axis=1)))
        )


def source_edges(src: mne.SourceSpaces) -> Indices:
    """Return each pair of neighbours once, numbered through all parts, which never touch.

    Neighbours share a triangle. Where there are no triangles, they are nearest points.
    """
    starts = np.cumsum([0] + [space["nuse"] for space in src])
    pairs = np.concatenate(
        [start + _edges(space) for start, space in zip(starts, src, strict=False)]
    )
    first, second = np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1).T
    return np.column_stack(np.divmod(np.unique(first * starts[-1] + second), starts[-1]))


def _edges(space: dict[str, Any]) -> Indices:
    if space["nuse"] < 2:
        return np.empty((0, 2), np.intp)
    for name in ("use_tris", "tris") if space["type"] == "surf" else ():
        if space.get(name) is not None and np.size(space[name]):
            number = np.full(space["np"], -1, np.intp)
            number[space["vertno"]] = np.arange(space["nuse"])
            pairs = triangle_sides(space[name], number)
            # The triangles of the full mesh do not join a sample of its points.
            if len(pairs) >= 2 * space["nuse"]:
                return pairs
    points = space["rr"][space["vertno"]]
    count = min(_N_NEIGHBOURS, len(points) - 1)
    distances, nearest = KDTree(points).query(points, range(2, count + 2))
    reach = distances[:, 0].min() if space["type"] == "vol" else np.median(distances[:, -1])
    own, rank = np.nonzero(distances <= 1.01 * reach)
    return np.column_stack([own, nearest[own, rank]])
