"""The scores of the time-frequency prior: the dual norms of G_j'R Phi.

As for the l21 norm, all sources are scored in single precision, and each that could be above
the threshold within the error bound is scored again in full.
"""

import numpy as np

from .arrays import Array, Indices
from .gabor import Gabor, Real
from .penalties import L21
from .screening import Gain, highest
from .sparse_group import L21L1, moduli
from .threads import one_blas_thread

_EPS = float(np.finfo(np.float32).eps)
_N_LIKELY = 128
# Values in a batch of correlations, and of coefficients: the latter stay in the cache.
_PRODUCT_SIZE, _TRANSFORM_SIZE = 2**21, 2**18


class GaborScores:
    """The dual norms of G_j'R Phi."""

    def __init__(self, gain: Gain, frame: Gabor, l1_ratio: float) -> None:
        self.gain, self.frame = gain, frame
        self.penalty = L21L1(l1_ratio * frame.l1_weights[:, None], 1 - l1_ratio)
        self._batch = max(8, _TRANSFORM_SIZE // (2 * gain.n_orient * len(frame.l1_weights)))

    @one_blas_thread()
    def of(self, R: Array, sources: Indices, *, rough: bool = False) -> Array:
        """Return the scores of these sources; rough ones are in single precision."""
        size = np.abs(R).max() or 1.0
        U = self._correlations(R / size, sources, rough)
        scores = np.empty(len(sources))
        for start in range(0, len(sources), self._batch):
            batch = slice(start, start + self._batch)
            scores[batch] = self.penalty.dual_norms(self.frame.analyse(U[:, :, batch]))
        return scores * (size * self.gain.scale)

    def everywhere(self, R: Array, threshold: float) -> Array:
        """Score all sources: exactly above the threshold, and well enough to rank below it."""
        gain, size = self.gain, np.abs(R).max() or 1.0
        unit = size * gain.scale
        longest = max(lattice.wsize for lattice in self.frame.lattices)
        rounding = (len(R) + longest**1.5) * _EPS * gain.norms[:, 0] * np.linalg.norm(R)
        bar = threshold * (1 - len(self.penalty.l1) * _EPS) - rounding
        bar = np.maximum(bar / unit, 0).astype(np.float32)
        scores, R_single = np.zeros(gain.n_sources, np.float32), (R / size).astype(np.float32)
        n_at_once = max(64, _PRODUCT_SIZE // (gain.n_orient * R.shape[1]))
        for start in range(0, gain.n_sources, n_at_once):
            sources = np.arange(start, min(start + n_at_once, gain.n_sources))
            U = self._correlations(R_single, sources, rough=True)
            # The frame is tight and phi is at least the l2 norm, so a score is at most |G_j'R|.
            open_ = np.flatnonzero(np.sqrt(np.einsum("toj,toj->j", U, U)) >= bar[sources])
            for first in range(0, len(open_), self._batch):
                batch = open_[first : first + self._batch]
                sizes = moduli(self.frame.analyse(U.take(batch, axis=2)))
                scores[start + batch] = self.penalty.towards_dual_norms(sizes, bar[start + batch])
        unsure, result = np.flatnonzero(scores >= bar), scores.astype(float) * unit
        for part in np.array_split(unsure, 1 + len(unsure) // n_at_once):
            result[part] = self.of(R, part)
        return result

    def largest(self, R: Array) -> float:
        """Return the dual norm of G'R Phi."""
        likely = highest(self.gain.rough_scores(R, L21(self.gain.n_orient))[:, 0], _N_LIKELY)
        return float(self.everywhere(R, self.of(R, likely, rough=True).max() * (1 - 1e-3)).max())

    def _correlations(self, R: Real, sources: Indices, rough: bool) -> Real:
        """Return R'G / scale as (times, orientations, sources)."""
        G = self.gain.by_orientation(sources, single=rough)
        U = R.T.astype(G.dtype, copy=False) @ G.reshape(-1, len(R)).T
        return (U if rough else U / self.gain.scale).reshape(len(U), *G.shape[:2])
