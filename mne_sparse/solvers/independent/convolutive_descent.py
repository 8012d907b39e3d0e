"""Fitting convolutive filters, by L-BFGS around their damped Fisher information.

Colour in the sources makes the lags nearly collinear, and plain BFGS needs thousands of steps. A
change d of the prediction moves z by -d P B^-1 H, and e by what that leaves. If the sources are
independent, the information has a block for each, and each block is Toeplitz in the lags.

Filtered data have their best filters at the edge of stability, where a line search alone jams. So a
slight barrier, -sum_ij log(1 - p_i p_j) over the poles p, lets the descent see that edge.
"""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, linalg

from ..arrays import Array
from ..quasi_newton import descend
from .recursion import Filters

_FREQUENCIES, _RIDGE, _WINDOW, _REFRESH = 128, 1e-5, 5, 4
_FIRST_DAMPING, _RELEASE = 0.3, 1.5
# The weight of the barrier, in samples, and its highest share of them.
_BARRIER, _BARRIER_SHARE = 30.0, 2e-3


def fit_filters(start: Filters, tol: float, max_iter: int) -> tuple[Filters, int]:
    """Descend until a step gains under ``tol`` for a sample and a source; return the steps too."""
    weight = min(_BARRIER / len(start.series.places), _BARRIER_SHARE)
    point, n_iter = descend(Descent(tol * len(start.h)), Guarded(start, weight), max_iter)
    return point.filters, n_iter


@dataclass
class Guarded:
    """Filters, with the barrier in their loss."""

    filters: Filters
    weight: float

    @cached_property
    def loss(self) -> float:
        """Infinite if the recursion is unstable."""
        poles = np.linalg.eigvals(self._companion)
        if np.any(abs(poles) >= 1):
            return np.inf
        return self.filters.loss - self.weight * np.log(abs(1 - np.outer(poles, poles))).sum()

    @cached_property
    def gradient(self) -> Array:
        """That of the filters and of the barrier."""
        own, (count, width) = self.filters, self.filters.A.shape[1:]
        if not own.B.any():
            return own.gradient
        poles, V = np.linalg.eig(self._companion)
        slopes = 2 * self.weight * np.sum(poles / (1 - np.outer(poles, poles)), axis=1)
        dB = -np.linalg.solve(V.T, (V[:count] * slopes).T).real.reshape(own.B.shape)
        dP = np.einsum("lia,lij->aj", own.A[1:], dB)
        first = (
            own.gram_inverse @ dP.T @ (np.eye(width) - own.P @ own.A[0]) - own.P.T @ dP @ own.P.T
        )
        dA = np.concatenate([first[None], dB @ own.P.T]).transpose(1, 0, 2).reshape(count, -1)
        return own.gradient + np.pad(dA, ((0, 0), (0, own.h.shape[1] - 1)))

    @cached_property
    def _companion(self) -> Array:
        B, count = self.filters.B, len(self.filters.h)
        companion = np.eye(len(B) * count, k=count)
        companion[:, :count] = -B.reshape(-1, count)[:, : len(companion)]
        return companion


class Descent:
    """The objective of :func:`descend`."""

    def __init__(self, tol: float) -> None:
        self.tol, self.damping, self.n_steps = tol, _FIRST_DAMPING, 0
        self.factors: list[tuple[Array, bool]] = []
        self.losses: deque[float] = deque(maxlen=_WINDOW + 1)

    def step(self, point: Guarded, direction: Array) -> Guarded:
        """Move the filters, and damp later steps more if this one fails."""
        trial = Guarded(point.filters.moved(direction), point.weight)
        self.damping *= 1 / _RELEASE if trial.loss < point.loss else _RELEASE
        return trial

    def solve(self, point: Guarded, gradient: Array) -> Array:
        """Solve each source's block."""
        if not self.factors:
            blocks = information(point.filters, self.damping + point.weight)
            self.factors = [linalg.cho_factor(block, check_finite=False) for block in blocks]
        pairs = zip(self.factors, gradient, strict=True)
        return np.array([linalg.cho_solve(*pair, check_finite=False) for pair in pairs])

    def accept(self, point: Guarded) -> Guarded:
        """Keep the point: the loss never changes."""
        self.n_steps += 1
        if not self.n_steps % _REFRESH:
            self.factors = []
        return point

    def is_done(self, point: Guarded) -> bool:
        """Tell whether the last steps gained too little."""
        self.losses.append(point.loss)
        return len(self.losses) > _WINDOW and self.losses[0] - point.loss < _WINDOW * self.tol


def information(point: Filters, damping: float) -> Array:
    """Return a block for each source. The damping is of the relative change of B."""
    (n_lags, count, width), n_taps, n = point.A.shape, point.h.shape[1], len(point.series.places)
    size = max(_FREQUENCIES, 4 * (n_lags + n_taps))
    A, H = fft.rfft(point.A, size, axis=0), fft.rfft(point.h, size).T
    slopes = 1 - np.einsum("ij,ij->i", point.tanh, point.tanh) / n
    spectra = np.einsum("ij,ij->i", point.z, point.z) / n / np.maximum(abs(H) ** 2, 1e-12)
    variances, to_sources = spectra.mean(axis=0), point.P @ np.linalg.inv(A @ point.P)
    to_innovations, to_noise = to_sources * H[:, None], np.eye(width) - to_sources @ A
    metric = (to_innovations * slopes) @ to_innovations.conj().mT
    metric += to_noise @ to_noise.conj().mT / point.noise * bool(point.n_noise)
    rigidity = damping * (to_sources / variances) @ to_sources.conj().mT
    lags, taps, blocks = np.arange(n_lags), np.arange(1, n_taps), []
    for j in range(count):
        own = fft.irfft(spectra[:, j, None, None] * metric + variances[j] * rigidity, size, axis=0)
        mixing = own[lags - lags[:, None]].transpose(0, 2, 1, 3).reshape(n_lags * width, -1)
        both = fft.irfft(-slopes[j] * spectra[:, j, None] * to_innovations[:, :, j], size, axis=0)
        cross = both[taps - lags[:, None]].transpose(0, 2, 1).reshape(n_lags * width, -1)
        colour = fft.irfft(slopes[j] * spectra[:, j], size)[taps - taps[:, None]]
        block = np.block([[mixing, cross], [cross.T, colour]])
        # The determinant's share.
        block[:width, :width] += np.outer(point.P[:, j], point.P[:, j])
        block[np.diag_indices(len(block))] *= 1 + _RIDGE
        blocks.append(block)
    return np.array(blocks)
