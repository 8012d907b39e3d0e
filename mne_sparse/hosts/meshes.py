"""Neighbours on a triangle mesh."""

import numpy as np
from numpy.typing import NDArray


def triangle_sides(triangles: NDArray[np.intp], numbers: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the numbers at both ends of each side; a vertex numbered -1 is not in use."""
    pairs = numbers[triangles][:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    return pairs[(pairs >= 0).all(axis=1)]
