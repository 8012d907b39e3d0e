"""How well estimated sources match the truth."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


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
