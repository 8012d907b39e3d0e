"""The scores |G_j'R| of all sources, which are the cost floor of a sparse solver.

They are computed in single precision, and without the columns of R that are too small
to matter. Each source that, within the error bound, could be the largest violator is then
scored again in full, so that the duality gap is as true as in double precision.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Array, Indices
from .penalties import GroupNorm, block_norms, block_rows

_EPS = float(np.finfo(np.float32).eps)
# Dropped columns of R may add this share of the squared threshold to a squared score.
_TAIL_SHARE = 0.1


class Gain:
    """A gain matrix, prepared for many products.

    Parameters
    ----------
    G : ndarray, shape (n_sensors, n_sources * n_orient)
        The gain. Fortran order avoids a copy.
    n_orient : int
        The number of consecutive columns that make one source.
    """

    def __init__(self, G: Array, n_orient: int) -> None:
        self.matrix = np.asfortranarray(G, dtype=float)
        self.n_orient = n_orient
        self.n_sources = G.shape[1] // n_orient
        self.norms = block_norms(self.matrix.T, n_orient)
        # Near unit size, single precision neither overflows nor underflows.
        self.scale = float(self.norms.max()) or 1.0
        self.single = np.empty(G.shape[::-1], np.float32)
        np.multiply(self.matrix.T, 1 / self.scale, out=self.single, casting="same_kind")

    def rough_product(self, R: Array) -> NDArray[np.float32]:
        """Return ``G'R / scale`` in single precision, for R of about unit size."""
        return self.single @ R.astype(np.float32)

    def rough_scores(self, R: Array, penalty: GroupNorm) -> Array:
        """Return the group norms of G'R, in single precision."""
        size = np.abs(R).max() or 1.0
        return penalty.norms(self.rough_product(R / size)) * (size * self.scale)

    def top_scores(self, R: Array, penalty: GroupNorm) -> Array:
        """Return the group norms of G'R, good enough to rank them; the largest is exact."""
        # Any source's score is a lower bound on the largest, and a good one saves work.
        likely_best = self.rough_scores(R[:, :1], penalty).argmax(axis=0)
        return self.scores(R, penalty, penalty.dual_norm(self.columns(likely_best).T @ R))

    def scores(self, R: Array, penalty: GroupNorm, threshold: float) -> Array:
        """Return the group norms of G'R, good enough to rank them.

        In each column, the larger of the maximum and the threshold is exact.
        """
        power = np.einsum("it,it->t", R, R)
        if penalty.per_sample:
            head, tail, size = R, 0.0, np.sqrt(power)
        else:
            tails = np.append(np.cumsum(power[::-1])[::-1], 0.0)
            n_kept = max(1, np.sum(tails * self.scale**2 > _TAIL_SHARE * threshold**2))
            head, tail, size = R[:, :n_kept], tails[n_kept], np.sqrt(tails[0])
        scores = self.rough_scores(head, penalty)
        rounding = (len(R) + self.n_orient * R.shape[1]) * _EPS * self.norms * size
        upper = np.sqrt((scores + rounding) ** 2 + tail * self.norms**2)
        bar = np.maximum((scores - rounding).max(axis=0), threshold)
        unsure = np.flatnonzero((upper >= bar).any(axis=1))
        scores[unsure] = penalty.norms(self.columns(unsure).T @ R)
        return scores

    def columns(self, sources: Indices) -> Array:
        """Return the gain of the given sources."""
        return self.matrix.T[block_rows(sources, self.n_orient)].T

    def by_orientation(self, sources: Indices, *, single: bool = False) -> NDArray[Any]:
        """Return their gain as (orientations, sources, sensors); in single precision, scaled."""
        rows = self.n_orient * sources + np.arange(self.n_orient)[:, None]
        return (self.single if single else self.matrix.T)[rows]


def highest(scores: Array, count: int) -> Indices:
    """Return, in increasing order, the sources of the highest scores."""
    count = min(count, len(scores))
    return np.sort(np.argpartition(scores, -count)[-count:])
