"""The likelihood of a new volume y under maps V: normal, with the covariance V C V' + diag(t).

t is what the maps leave of each feature's unit variance in the training volumes. One t for all
would not do: standardising leaves less noise where there is more signal, and needless maps would
gain by describing that. C is the training volumes' covariance within the maps' span. The maps'
strong values are first freed of the penalty's shrinkage, which needless maps would gain by undoing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ..arrays import Array
from .reduction import Reduced, Single, summed_products
from .start import background_level

_ROUNDING, _LEAST_NOISE = 1e-5, 1e-3


@dataclass(frozen=True)
class MapModel:
    """Each feature's 1 / t, and ``filters`` that give the maps' principal axes after whitening.

    A feature that varies in no subject has a weight of zero, and is not counted.
    """

    weights: Array
    filters: Single
    variances: Array

    @classmethod
    def of(cls, V: Single, data: Sequence[Reduced], U: Array) -> MapModel:
        """Match the moments of subjects whose features have a mean sum of squares of one."""
        basis = np.ascontiguousarray(linalg.orth(_unshrunk(V, data, U), _ROUNDING))
        cross = summed_products(data, (subject.times(basis) / len(data) for subject in data))
        varies = np.any([subject.codes.any(axis=0) for subject in data], axis=0)
        explained = np.sum((2 * cross - basis @ (basis.T @ cross)) * basis, axis=1, dtype=float)
        weights = varies / np.maximum(1 - explained, _LEAST_NOISE)
        roots = np.sqrt(weights, dtype=np.float32)[:, None]
        filters = np.ascontiguousarray(roots * linalg.orth(roots * basis, _ROUNDING))
        inside = np.concatenate([subject.times(filters) for subject in data], dtype=float)
        variances, rotation = np.linalg.eigh(inside.T @ inside / len(data))
        return cls(weights, filters @ rotation.astype(np.float32), np.maximum(variances, 1.0))

    def log_likelihood(self, Y: Single) -> float:
        """Return the sum over the volumes."""
        inside = np.square(Y @ self.filters, dtype=float).sum(axis=0)
        distance = np.einsum("tj,tj->j", Y, Y, dtype=float) @ self.weights
        distance -= inside @ (1 - 1 / self.variances)
        noise = 1 / self.weights[self.weights > 0]
        volume = np.log(self.variances).sum() + np.log(2 * np.pi * noise).sum()
        return float(-(len(Y) * volume + distance) / 2)


def _unshrunk(V: Single, data: Sequence[Reduced], U: Array) -> Single:
    """Move V to its least-squares value wherever it is large beside the typical difference."""
    inverse = np.linalg.pinv(np.sum(U.mT @ U, axis=0), hermitian=True)
    move = summed_products(data, U @ inverse) - V
    level = np.float32(background_level(move))
    return V + move * V**2 / (V**2 + level**2)
