"""Family-wise p-values, from the highest weighted score under permutation.

Plain frequencies would not do. Penalties are relative to each target's own, so the best voxel of an
unrelated target is selected about as often as that of a true one. Each selection therefore counts
by the correlation of its cluster with the target.
"""

import numpy as np
from scipy import fft, ndimage

from ..hosts.messages import logger
from ..resampling.permutations import INEXACT_SCHEMES, permutations
from ..solvers.arrays import Array, Indices
from ..solvers.clustered_lasso import Single
from .ensemble import Ensemble
from .targets import Target

# A permutation that correlates with the target this much finds what the target finds.
_NEAR_COPY = 0.95
_SPECTRUM_FEATURES, _SPECTRUM_BAND = 5000, 7


class PermutationTest:
    """The test of one fit. It keeps the scores of its permutations for further levels."""

    def __init__(self, ensemble: Ensemble, target: Target, groups: Indices, seed: int) -> None:
        self.ensemble, self.target, self.groups, self.seed = ensemble, target, groups, seed
        self._highest = np.empty(0)

    def null_scores(self, level: float, count: int, n_jobs: int | None) -> Array:
        """Return the highest weighted score of each permutation, if they can reach the level."""
        rng = np.random.default_rng(self.seed)
        orders, scheme = permutations(self.target.values, self.groups, count, rng)
        true = self.target.rows()
        targets = np.reshape([self.target.rows(order) for order in orders], (-1, *true.shape))
        n_copies = sum(_likeness(true, rows) > _NEAR_COPY for rows in targets)
        if 1 + n_copies > level * (1 + len(orders)) * (1 + 1e-9):
            raise ValueError(
                f"Permuting {scheme} gives {len(orders)} other targets, {n_copies} of them near "
                f"copies of y: too few for level={level}. If the samples are independent, such as "
                "subjects, fit with groups=range(len(y)). Otherwise pass each volume's run as "
                "groups, add runs, or raise n_permutations or the level."
            )
        if len(targets) > len(self._highest):
            logger.info(f"Permuting {scheme}, {len(orders)} times.")
            new = self.ensemble.highest_evidence(targets[len(self._highest) :], n_jobs)
            self._highest = np.r_[self._highest, new]
        if scheme not in INEXACT_SCHEMES:
            return self._highest[: len(targets)]
        levels = _noise_levels(self.ensemble.lasso.X, np.r_[true[None], targets], self.groups)
        return self._highest[: len(targets)] * np.maximum(levels[0] / levels[1:], 1.0)


def p_values(scores: Array, null_scores: Array) -> Array:
    """Return the family-wise p-value of each score. The true target counts as a permutation."""
    n_higher = len(null_scores) - np.searchsorted(np.sort(null_scores), scores)
    return (1 + n_higher) / (1 + len(null_scores))


def _noise_levels(X: Single, targets: Array, groups: Indices) -> Array:
    """Return how well noise with the data's spectrum matches each of (targets, maps, samples).

    Reordered blocks are slower than the true ones, so after a high-pass they meet less noise. Split
    blocks follow a run's drift less than whole ones do. Their scores must be raised by as much.
    """
    some, squares = X[:: 1 + len(X) // _SPECTRUM_FEATURES], np.zeros(len(targets))
    for run in np.flatnonzero(np.bincount(groups) > 1):
        noise, own = (
            fft.dct(rows[..., groups == run], norm="ortho")[..., 1:] ** 2
            for rows in (some, targets)
        )
        # The median leaves out the peak of a true response.
        power = ndimage.median_filter(noise.mean(axis=0), _SPECTRUM_BAND, mode="nearest")
        squares += np.sum(own @ power, axis=1)
    return np.sqrt(squares)


def _likeness(true: Array, permuted: Array) -> float:
    """Return how well the permuted rows match the true ones, in any order and sign."""
    correlations = np.corrcoef(true, permuted)[: len(true), len(true) :]
    return float(abs(correlations).max(axis=1).min())
