"""The Gabor transform in real numbers, as the solvers use it.

For a window of w samples and a step of s, coefficient (n, f) of a signal x is

    c_f sum_t x(t) g(t - ns) exp(-2 pi i f (t - ns) / w) / sqrt(w sum_m g(t - ms)^2),

g being the sine window. c_f is 1 at f = 0 and w / 2, and sqrt(2) in between, where it
stands for the negative frequency too. Thus |Phi x| = |x|: the frame is tight, and its
adjoint is its inverse. Apart from c_f, this is MNE's ``stft``.

The cost is linear in time. Signals are columns, so that a window of all of them is one block
of memory.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from .arrays import Array

# In single or double precision.
Real = NDArray[Any]
Spectra = NDArray[Any]

# Up to this window size, a product with the matrix of the FFT is faster than the FFT.
_LONGEST_PRODUCT = 80


class Lattice:
    """The atoms of one window size, on one stretch of time, scaled by ``share``."""

    def __init__(self, times: slice, wsize: int, tstep: int, share: float) -> None:
        self.times, self.wsize, self.tstep = times, wsize, tstep
        n_times, start = times.stop - times.start, (wsize - tstep) // 2
        self.n_steps, self.n_freqs = -(-n_times // tstep), wsize // 2 + 1
        self._inside = slice(start, start + n_times)
        self._n_padded = wsize + (self.n_steps - 1) * tstep

        window = np.sin(np.pi * (np.arange(wsize) + 0.5) / wsize)
        samples = tstep * np.arange(self.n_steps)[:, None] + np.arange(wsize)
        coverage = np.bincount(samples.ravel(), np.tile(window**2, self.n_steps))
        self._scale = share / np.sqrt(wsize * coverage[self._inside, None])
        self.doubling = np.r_[1.0, np.full(self.n_freqs - 2, np.sqrt(2)), 1.0]
        self._window, self._atoms = window[:, None], None
        if wsize <= _LONGEST_PRODUCT:
            atoms = np.empty((1, 2 * self.n_freqs, wsize))
            self._write(fft.rfft(np.diag(window)[None], axis=1), atoms)
            self._atoms = atoms[0]

    def transform(self, X: Array, out: Spectra) -> None:
        """Write the coefficients as complex numbers without c_f, of (steps, frequencies, signals).

        Like :meth:`inverse`, it works in the layout of memory that it is given.
        """
        np.fft.rfft(self._windows(X) * self._window, axis=1, out=out)

    def inverse(self, spectra: Spectra) -> Array:
        """Apply the adjoint of :meth:`transform`, in which the middle frequencies count twice."""
        windows = np.fft.irfft(spectra, axis=1, norm="forward")
        windows *= self._window
        return self._overlap_add(windows)

    def analyse(self, X: Real, out: Real) -> None:
        """Write the coefficients of X to ``out``, of shape (steps, 2 * frequencies, signals)."""
        if self._atoms is None:
            # In single precision, SciPy's FFT is twice as fast as NumPy's.
            self._write(fft.rfft(self._windows(X) * self._window.astype(X.dtype), axis=1), out)
        else:
            np.matmul(self._atoms.astype(X.dtype, copy=False), self._windows(X), out=out)

    def synthesise(self, Z: Real) -> Array:
        """Apply the adjoint of :meth:`analyse`."""
        if self._atoms is None:
            return self.inverse(self.spectra(Z))
        return self._overlap_add(self._atoms.T @ Z)

    def spectra(self, Z: Real) -> Spectra:
        """Return what :meth:`analyse` wrote in the form of :meth:`transform`."""
        spectra, factors = np.empty(Z[:, ::2].shape, complex), 1 / self.doubling[:, None]
        np.multiply(Z[:, ::2], factors, out=spectra.real)
        np.multiply(Z[:, 1::2], factors, out=spectra.imag)
        return spectra

    def _write(self, spectra: Spectra, out: Real) -> None:
        doubling = self.doubling[:, None].astype(out.dtype)
        np.multiply(spectra.real, doubling, out=out[:, ::2])
        np.multiply(spectra.imag, doubling, out=out[:, 1::2])

    def _windows(self, X: Real) -> Real:
        padded = np.zeros_like(X, shape=(self._n_padded, X.shape[1]))
        np.multiply(X[self.times], self._scale.astype(X.dtype), out=padded[self._inside])
        return sliding_window_view(padded, self.wsize, axis=0)[:: self.tstep].transpose(0, 2, 1)

    def _overlap_add(self, windows: Real) -> Array:
        padded = np.zeros_like(windows[0], float, shape=(self._n_padded, windows.shape[2]))
        for shift in range(overlap := self.wsize // self.tstep):
            abutting = windows[shift::overlap]
            stretch = padded[shift * self.tstep :][: len(abutting) * self.wsize]
            stretch.reshape(abutting.shape, copy=False)[...] += abutting
        X = padded[self._inside]
        return np.multiply(X, self._scale, out=X)


class Gabor:
    """The union of several window sizes, on stretches of time that stand side by side.

    Signals have the shape (times, orientations, sources), and their coefficients the shape
    (atoms, parts, sources): the real parts of all orientations, then the imaginary ones.
    """

    def __init__(self, lengths: Sequence[int], wsize: Sequence[int], tstep: Sequence[int]) -> None:
        edges = np.cumsum([0, *lengths]).tolist()
        self.n_times = edges[-1]
        self.lattices = [
            Lattice(slice(*span), size, step, len(wsize) ** -0.5)
            for span in pairwise(edges)
            for size, step in zip(wsize, tstep, strict=True)
        ]
        # The l1 norm counts a doubled coefficient twice: 2 |z| = sqrt(2) |sqrt(2) z|.
        self.l1_weights = np.concatenate([np.tile(p.doubling, p.n_steps) for p in self.lattices])

    def analyse(self, X: Real) -> Real:
        """Transform signals, in their own precision."""
        Z = np.empty((len(self.l1_weights), 2 * X.shape[1], X.shape[2]), X.dtype)
        for lattice, part in self.by_lattice(Z):
            lattice.analyse(X.reshape(self.n_times, -1), part)
        return Z

    def synthesise(self, Z: Array) -> Array:
        """Apply the adjoint, which inverts :meth:`analyse`."""
        X = np.zeros((self.n_times, Z[0].size // 2))
        for lattice, part in self.by_lattice(Z):
            X[lattice.times] += lattice.synthesise(part)
        return X.reshape(self.n_times, Z.shape[1] // 2, Z.shape[2])

    def by_lattice(self, Z: Real) -> Iterator[tuple[Lattice, Real]]:
        """Yield each lattice with its coefficients, as (steps, 2 * frequencies, signals)."""
        start, n_signals = 0, Z[0].size // 2
        for lattice in self.lattices:
            stop = start + lattice.n_steps * lattice.n_freqs
            yield lattice, Z[start:stop].reshape(lattice.n_steps, 2 * lattice.n_freqs, n_signals)
            start = stop
