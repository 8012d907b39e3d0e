"""Convolution with wavelets, at evenly spaced times only.

Keeping every d-th sample of a signal sums d stretches of its spectrum. So the inverse transforms,
which are most of the work, are d times shorter.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .arrays import Array
from .kernels import kernel

Complex = NDArray[np.complex128]


class FilterBank:
    """Wavelets of odd length, for signals of ``n_times`` that are zero beyond their ends."""

    def __init__(self, wavelets: Sequence[Complex], n_times: int, samples: range) -> None:
        halves = [min(len(wavelet) // 2, n_times - 1) for wavelet in wavelets]
        self._count, self._step = len(samples), samples.step
        size = self._step * fft.next_fast_len(-(-(n_times + max(halves)) // self._step))
        kernels = np.zeros((len(wavelets), size), complex)
        for row, wavelet, half in zip(kernels, wavelets, halves, strict=True):
            lags = np.arange(-half, half + 1)
            row[(lags - samples.start) % size] = wavelet[len(wavelet) // 2 + lags]
        self._filters = fft.fft(kernels) / self._step

    def spectra(self, signals: Array) -> Complex:
        """Return what :meth:`coefficients` takes, for signals as rows."""
        return fft.fft(signals, self._filters.shape[1])

    def coefficients(self, spectra: Complex, wavelets: slice) -> Complex:
        """Return the coefficients as (signals, wavelets, times)."""
        folded = _folded(spectra, self._filters[wavelets], self._step)
        return np.ascontiguousarray(fft.ifft(folded, overwrite_x=True)[..., : self._count])

    def batches(self, n_signals: int) -> list[slice]:
        """Return runs of wavelets whose coefficients fit the cache."""
        count, size = self._filters.shape
        step = max(2**15 * self._step // (n_signals * size), 1)
        return [slice(start, start + step) for start in range(0, count, step)]


@kernel
def _folded(spectra: Complex, filters: Complex, step: int) -> Complex:
    size = spectra.shape[1] // step
    out = np.zeros((len(spectra), len(filters), size), np.complex128)
    for n in range(len(spectra)):
        for f in range(len(filters)):
            row = out[n, f]
            for start in range(0, size * step, size):
                x, h = spectra[n, start : start + size], filters[f, start : start + size]
                for j in range(size):
                    row[j] += x[j] * h[j]
    return out


@kernel
def powers(W: Complex) -> Array:
    """Return the squared magnitudes."""
    out = np.empty(W.shape)
    flat, values = out.reshape(-1), W.reshape(-1)
    for j in range(len(flat)):
        flat[j] = values[j].real ** 2 + values[j].imag ** 2
    return out


@kernel
def phasors(W: Complex) -> Complex:
    """Return each number over its magnitude; zero stays zero."""
    out = np.empty(W.shape, np.complex128)
    flat, values = out.reshape(-1), W.reshape(-1)
    for j in range(len(flat)):
        scale = 1 / np.sqrt(values[j].real ** 2 + values[j].imag ** 2 + 1e-300)
        flat[j] = complex(values[j].real * scale, values[j].imag * scale)
    return out
