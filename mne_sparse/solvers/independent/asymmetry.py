"""Do some channels lead others? An instantaneous mixture has C_ij(lag) = C_ij(-lag).

The difference is a sum over frequencies of Im(conj(X_i) X_j) sin(2 pi f lag). Under that null, each
frequency of each stretch is as likely with the opposite sign, for all pairs at once.
"""

import numpy as np
from scipy import fft

from ..arrays import Array, Indices

# Neighbouring frequencies share a sign once there are more than this many.
_MOST_TERMS = 2000


def asymmetry_terms(X: Array, stretches: Indices, n_lags: int) -> Array:
    """Return terms that sum to C_ij(lag) - C_ij(-lag) for i < j, as (terms, pairs, lags)."""
    first, second = np.triu_indices(X.shape[1], 1)
    size, terms = max(len(X) // (2 * _MOST_TERMS), 1), []
    for part in np.split(X, np.flatnonzero(np.diff(stretches)) + 1):
        # A taper would tie neighbouring frequencies together, and raise the false alarms.
        spectrum = fft.rfft(part, axis=0)
        sines = np.sin(2 * np.pi * np.outer(fft.rfftfreq(len(part)), np.arange(1, n_lags + 1)))
        cross = np.imag(spectrum[:, first].conj() * spectrum[:, second]) * 4 / len(part) / len(X)
        margin = (0, -len(cross) % size), (0, 0)
        cross, sines = (
            np.pad(one, margin).reshape(-1, size, one.shape[1]) for one in (cross, sines)
        )
        terms.append(cross.mT @ sines)
    return np.concatenate(terms)


def flipped_statistics(terms: Array, n_draws: int, rng: np.random.Generator) -> Array:
    """Return each pair's sum of squared differences: as observed, and then with random signs."""
    signs = rng.choice([-1.0, 1.0], (n_draws + 1, len(terms)))
    signs[0] = 1
    return np.stack([np.sum((signs @ pair) ** 2, axis=1) for pair in terms.transpose(1, 0, 2)], 1)
