"""Single trials: what they add to their mean, and each one's time course.

A trial is the mean plus a deviation. The scatter S of the deviations holds the sources
whose phase or strength varies over trials, on top of noise that is about equal in all
directions. Priors that see the data only through MM' can take both in a few columns.
"""

import numpy as np
from scipy import fft

from .penalties import Array

# As many as sources can be detected.
_MAX_EXTRA_COLUMNS = 20


class Scatter:
    """The mean and the scatter of whitened trials, each counted ``counts`` times."""

    def __init__(self, trials: Array, counts: Array | None = None) -> None:
        counts = np.ones(len(trials)) if counts is None else counts
        self.mean = np.tensordot(counts / counts.sum(), trials, axes=1)
        self.n_trials, self._trials, self._counts = counts.sum(), trials, counts

    @property
    def average(self) -> Array:
        """The mean, scaled to the noise of one trial."""
        return np.sqrt(self.n_trials) * self.mean

    def spectrum(self) -> tuple[Array, Array]:
        """Return the eigenvalues of S, in increasing order, and its axes."""
        S = np.zeros((len(self.mean), len(self.mean)))
        for index in np.flatnonzero(self._counts):
            deviation = self._trials[index] - self.mean
            S += self._counts[index] * (deviation @ deviation.T)
        powers, axes = np.linalg.eigh(S / max(self.n_trials - 1, 1))
        return np.maximum(powers, 0.0), axes


def above_noise(powers: Array, axes: Array) -> Array:
    """Return columns E such that EE' is the strongest part of S, less its mean level."""
    return (axes * np.sqrt(np.maximum(powers - powers.mean(), 0.0)))[:, -_MAX_EXTRA_COLUMNS:]


def as_stationary(powers: Array, axes: Array) -> Array:
    """Return data with the scatter S whose power is spread evenly over their columns."""
    return fft.idct(axes * np.sqrt(powers), type=4, norm="ortho")


def spatial_filter(G: Array, X: Array, n_orient: int, noise: float) -> Array:
    """Return the W that takes sensor data to the posterior mean of these sources.

    Each source's prior covariance, over its orientations, is that of its rows of X. ``noise`` is
    the noise's sum of squares in each sensor, over as many samples.
    """
    blocks = X.reshape(-1, n_orient, X.shape[1])
    fields = G.T.reshape(-1, n_orient, len(G))
    pulled = (blocks @ blocks.transpose(0, 2, 1) @ fields).reshape(G.T.shape)
    C = G @ pulled
    C += max(noise, 1e-12 * np.trace(C), np.finfo(float).tiny) * np.eye(len(G))
    return np.transpose(np.linalg.solve(C, pulled.T))
