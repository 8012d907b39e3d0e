"""The principal components of data in time."""

import numpy as np

from .arrays import Array


def principal_time_axes(M: Array) -> tuple[Array, Array]:
    """Return MQ and Q: orthonormal axes that span M's rows, strongest first.

    The l21 problem is the same on MQ, which has no more columns than sensors.
    """
    if M.shape[1] > M.shape[0]:
        span, triangle = np.linalg.qr(M.T)
        rotated, axes = principal_time_axes(triangle.T)
        return rotated, span @ axes
    axes = np.ascontiguousarray(np.linalg.eigh(M.T @ M)[1][:, ::-1])
    return M @ axes, axes
