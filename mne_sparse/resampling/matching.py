"""Pairing the components of two decompositions, whose order and signs are arbitrary."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment


class Matching(NamedTuple):
    """The rows that are paired, and the correlation of each pair, with its sign."""

    first: NDArray[np.intp]
    second: NDArray[np.intp]
    correlations: NDArray[np.float64]

    @property
    def similarity(self) -> float:
        """The mean magnitude of the correlations."""
        return float(abs(self.correlations).mean())


def match_components(first: ArrayLike, second: ArrayLike) -> Matching:
    """Pair components one to one, for the highest total magnitude of their correlations.

    Parameters
    ----------
    first, second : array-like, shape (n_components, n_features)
        The two sets. If one has more, its rest stays unpaired. A constant correlates with nothing.

    Returns
    -------
    matching : Matching
        The pairs, in the order of ``first``.
    """
    a, b = unit_rows(first), unit_rows(second)
    if a.shape[1] != b.shape[1]:
        raise ValueError(f"The components have {a.shape[1]} and {b.shape[1]} features.")
    return pair_up(a @ b.T)


def pair_up(correlations: NDArray[np.float64]) -> Matching:
    """Pair the rows with the columns of a matrix of correlations."""
    rows, columns = linear_sum_assignment(abs(correlations), maximize=True)
    return Matching(rows, columns, correlations[rows, columns])


def unit_rows(components: ArrayLike) -> NDArray[np.float64]:
    """Return rows whose products are correlations."""
    rows = np.array(components, float, ndmin=2)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.finfo(float).tiny)
