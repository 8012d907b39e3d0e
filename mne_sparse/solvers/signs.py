"""The sign that a component is given where its model leaves that free."""

import numpy as np

from .arrays import Array


def peak_signs(rows: Array) -> Array:
    """Return the sign of each row's largest magnitude."""
    return np.where(rows.max(axis=1) >= -rows.min(axis=1), 1.0, -1.0)
