"""How much of the spectrum a low-pass filter has left."""

import numpy as np
from scipy import signal

from ..arrays import Array, Indices

_LONGEST, _SHORTEST = 256, 32
# No source loses 40 dB within an octave. Any recording does in the last fifth, against aliasing.
_FALL, _TOP = 1e-4, 0.8


def passband(X: Array, stretches: Indices) -> float:
    """Return the share of the band, up to Nyquist's frequency, that lies under a cliff; or 1."""
    parts = np.split(X, np.flatnonzero(np.diff(stretches)) + 1)
    if (size := min(max(map(len, parts)), _LONGEST)) < _SHORTEST:
        return 1.0
    whole = [part[: len(part) // size * size].reshape(-1, size, X.shape[1]) for part in parts]
    power = signal.periodogram(np.concatenate(whole), window="hann", axis=1)[1].sum(axis=(0, 2))
    last = int(_TOP * (len(power) - 1))
    for edge in range(4, last):
        level = np.median(power[edge // 2 : edge + 1])
        if power[min(2 * edge, last) :].max() < _FALL * level:
            return float(np.flatnonzero(power > level / 10)[-1] / (len(power) - 1))
    return 1.0
