"""Single trials: what they add to their mean, and each one's time course.

A trial is the mean plus a deviation. The scatter S of the deviations holds the sources
whose phase or strength varies over trials, on top of noise that is about equal in all
directions. Priors that see the data only through MM' can take both in a few columns.
"""

import numpy as np
from scipy import fft

from .arrays import Array, Indices
from .detection import Detector, regress_out
from .penalties import L21
from .sparse_group import ratio

# As many as sources can be detected.
_MAX_EXTRA_COLUMNS = 20
# More event codes than this name items, such as words, which the scatter covers.
_MAX_CONDITIONS = 16
# Many trials make the least flaw of a covariance significant, so a source must also see this
# multiple of the amplitude that a typical one sees.
_PROMINENCE = 1.2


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

    def contrasts(self, weights: Array) -> list[Array]:
        """Return a weighted sum of the deviations for each row of ``weights``."""
        counted = weights * self._counts
        return [np.tensordot(row, self._trials, axes=1) - row.sum() * self.mean for row in counted]

    def spectrum(self) -> tuple[Array, Array]:
        """Return the eigenvalues of S, in increasing order, and its axes."""
        S = np.zeros((len(self.mean), len(self.mean)))
        for index in np.flatnonzero(self._counts):
            deviation = self._trials[index] - self.mean
            S += self._counts[index] * (deviation @ deviation.T)
        powers, axes = np.linalg.eigh(S / max(self.n_trials - 1, 1))
        return np.maximum(powers, 0.0), axes


def contrast_weights(codes: Indices) -> Array:
    """Return orthonormal rows that span the differences between the conditions of the trials.

    With the average, they hold what the conditions' averages hold side by side.
    """
    kinds = np.unique(codes)
    members = np.equal.outer(codes, kinds[1:] if len(kinds) <= _MAX_CONDITIONS else kinds[:0])
    return np.linalg.qr(members - members.mean(axis=0))[0].T


def above_noise(powers: Array, axes: Array) -> Array:
    """Return columns E such that EE' is the strongest part of S, less its mean level."""
    return (axes * np.sqrt(np.maximum(powers - powers.mean(), 0.0)))[:, -_MAX_EXTRA_COLUMNS:]


def detect_varying(
    detector: Detector, powers: Array, axes: Array, rng: np.random.Generator
) -> Indices:
    """Return the sources that stand out in the scatter, significantly and by a good margin."""
    # Data with the scatter S, whose power is spread evenly over their columns.
    M, gain = fft.idct(axes * np.sqrt(powers), type=4, norm="ortho"), detector.gain
    found, norm = detector.detect(M, rng), L21(gain.n_orient)
    for count, source in enumerate(found):
        outside = regress_out(gain, found[:count], np.eye(len(M)))
        levels = ratio(*(gain.rough_scores(R, norm)[:, 0] for R in (outside @ M, outside)))
        # In a region all sources see the signal. MEG and EEG, whitened apart, double a variance.
        typical = np.median(levels) if detector.covers_brain else np.sqrt(2 * np.median(powers))
        if levels[source] < _PROMINENCE * typical:
            return found[:count]
    return found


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
