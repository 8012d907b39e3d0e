"""mu, the variance of the noise over that of the subjects' deviations from the group's maps.

With R = Y - U V' and G = U'U in each half h of a run, P_h = U_h'R_h = G_h (V_s - V)' + noise. Only
the deviation repeats in both halves, so for each feature

    E <P_1, P_2> = zeta^2 <G_1, G_2>,        E |P_h|^2 = zeta^2 |G_h|^2 + sigma^2 tr G_h.

Noise counts with its power at the frequencies of U, and need not be white in time or in space.
"""

import numpy as np

from ..arrays import Array
from .reduction import Single
from .subjects import gram

_MU_RANGE = 1e-3, 30.0


def split_half_moments(Y: Single, V: Single) -> Array:
    """Return one subject's terms of the two equations, to be summed over subjects."""
    U = Y @ V @ np.linalg.pinv(gram(V), hermitian=True).astype(np.float32)
    halves = slice(len(Y) // 2), slice(len(Y) // 2, None)
    G = np.array([U[half].T @ U[half] for half in halves])
    P = [U[half].T @ Y[half] - own @ V.T for half, own in zip(halves, G, strict=True)]
    power = sum(np.vdot(own, own) for own in P)
    return np.array([np.vdot(*P), np.vdot(*G), power, np.vdot(G, G), np.vdot(U, U), U.size], float)


def variance_ratio(moments: Array, n_volumes: float) -> float:
    """Return mu = sigma^2 / zeta^2, for series of unit norm over this many volumes."""
    repeated, overlap, power, size, trace, count = moments
    if repeated <= 0:
        return _MU_RANGE[1]
    deviation = repeated / overlap
    noise = (power - deviation * size) / trace
    # The penalty has shrunk V, and U is larger by as much.
    return float(np.clip(noise / (n_volumes * deviation * trace / count), *_MU_RANGE))
