"""The Gabor frame as users see it: complex coefficients on a grid of frequencies and times."""

from collections.abc import Sequence
from numbers import Real as Number

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .arrays import Array
from .checks import is_auto
from .gabor import Gabor, Real
from .sparse_group import ratio

Sizes = int | Sequence[int] | str
Coefficients = list[NDArray[np.complex128]]

# In s: for a deflection, for a burst, and for a sustained rhythm if the data hold two such.
_WINDOWS, _LONG_WINDOW = (0.06, 0.14), 0.6
_STEPS_PER_WINDOW = 4
# The modulus that noise passes in 5% of the coefficients, over its median.
_NOISE_THRESHOLD = np.sqrt(np.log(20) / np.log(2))
# A steady rhythm fills about three frequencies, and must not pass for the noise among these.
_NOISE_BAND = 9
# The windows of so many samples stay in the cache.
_BATCH_SAMPLES = 2**15


class GaborFrame:
    """A tight frame of Gabor atoms: the short-time Fourier transform with a sine window.

    The transform keeps the energy, if each frequency between 0 and the highest counts twice,
    and its adjoint is its inverse. For one window size it is :func:`mne.time_frequency.stft`;
    for several, each is divided by the square root of their number.

    Parameters
    ----------
    n_times : int
        The length of the signals.
    sfreq : float
        The sampling rate in Hz.
    wsize : int | sequence of int | "auto"
        The window sizes in samples, multiples of 4. ``"auto"`` is about 60 and 140 ms, no
        longer than the signals, and 600 ms too if they last twice that.
    tstep : int | sequence of int | "auto"
        The step of each window: even, a divisor of it, and at most half of it. ``"auto"`` is
        the largest such step up to a quarter of the window.
    tmin : float
        The time of the first sample in s.

    Attributes
    ----------
    wsize, tstep : tuple of int
        The size and the step of each window.
    freqs, times : list of ndarray
        For each window, the frequencies in Hz, and the times of its centres in s.
    """

    def __init__(
        self,
        n_times: int,
        sfreq: float,
        *,
        wsize: Sizes = "auto",
        tstep: Sizes = "auto",
        tmin: float = 0.0,
    ) -> None:
        if not (isinstance(n_times, int | np.integer) and n_times >= 1 and 0 < sfreq < np.inf):
            raise ValueError(f"Need a whole n_times >= 1 and sfreq > 0, got {n_times=}, {sfreq=}.")
        self.n_times = int(n_times)
        self.wsize, self.tstep = choose_windows(n_times, sfreq, wsize, tstep)
        self._gabor = Gabor([n_times], self.wsize, self.tstep)
        self.freqs = [sfreq / size * np.arange(size / 2 + 1) for size in self.wsize]
        self.times = [
            tmin + (lattice.tstep * (np.arange(lattice.n_steps) + 0.5) - 0.5) / sfreq
            for lattice in self._gabor.lattices
        ]

    def transform(self, x: ArrayLike) -> Coefficients:
        """Return, for each window, coefficients of shape (..., frequencies, steps).

        ``x`` is real, of shape (..., n_times).
        """
        x = np.asarray(x)
        if x.shape[-1:] != (self.n_times,) or np.iscomplexobj(x) or not np.isfinite(x).all():
            raise ValueError(
                f"The signals must be real and finite, with {self.n_times} samples along their "
                f"last axis, got {x.dtype} of shape {x.shape}."
            )
        signals, lattices = x.reshape(-1, self.n_times), self._gabor.lattices
        grids = [np.empty((len(signals), p.n_steps, p.n_freqs), complex).mT for p in lattices]
        for batch in _batches(len(signals), self.n_times):
            columns = np.ascontiguousarray(signals[batch], float).T
            for lattice, grid in zip(lattices, grids, strict=True):
                lattice.transform(columns, grid[batch].T)
        return [grid.reshape(*x.shape[:-1], *grid.shape[1:]) for grid in grids]

    def inverse(self, coefficients: Sequence[ArrayLike]) -> Array:
        """Return the signals of a list of coefficients, as :meth:`transform` gives it."""
        grids = [np.asarray(grid) for grid in coefficients]
        shape = grids[0].shape[:-2] if grids else ()
        wanted = [(*shape, p.n_freqs, p.n_steps) for p in self._gabor.lattices]
        if [grid.shape for grid in grids] != wanted:
            raise ValueError(f"Need a list with an array for each window, of the shapes {wanted}.")
        grids = [grid.reshape(-1, *grid.shape[-2:]) for grid in grids]
        signals = np.zeros((len(grids[0]), self.n_times))
        for batch in _batches(len(signals), self.n_times):
            for lattice, grid in zip(self._gabor.lattices, grids, strict=True):
                signals[batch] += lattice.inverse(grid[batch].T.astype(complex, copy=False)).T
        return signals.reshape(*shape, self.n_times)

    def denoise(self, x: ArrayLike, threshold: float | str = "auto") -> Array:
        """Shrink the modulus of each coefficient by a threshold, and transform back.

        Parameters
        ----------
        x : array-like, shape (..., n_times)
            The signals.
        threshold : float | "auto"
            The threshold, in the unit of the coefficients. ``"auto"`` removes 95% of the noise's
            coefficients. It takes each signal's noise from the median modulus over time and
            neighbouring frequencies, so the noise may be coloured.

        Returns
        -------
        denoised : ndarray
            The signals, in the shape of ``x``.
        """
        automatic = is_auto(threshold)
        if not automatic and not (isinstance(threshold, Number) and float(threshold) >= 0):
            raise ValueError(
                f'threshold must be "auto" or one number from 0 up, got {threshold!r}.'
            )
        grids = self.transform(x)
        for grid in grids:
            sizes = abs(grid)
            level = _NOISE_THRESHOLD * _noise(sizes) if automatic else float(threshold)
            grid *= ratio(np.maximum(sizes - level, 0.0), sizes)
        return self.inverse(grids)

    def __repr__(self) -> str:
        return f"<GaborFrame | {self.n_times} samples, wsize {self.wsize}, tstep {self.tstep}>"


def choose_windows(
    n_times: int, sfreq: float, wsize: Sizes, tstep: Sizes
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Check the sizes and steps of the windows, and choose those left to ``"auto"``."""
    if is_auto(wsize):
        if not isinstance(tstep, str):
            raise ValueError("A tstep must divide its window. Give wsize too, or neither.")
        long = [_LONG_WINDOW] if n_times >= 2 * _LONG_WINDOW * sfreq else []
        lengths = np.minimum(np.array([*_WINDOWS, *long]) * sfreq, n_times)
        wsize = np.unique(8 * np.maximum(np.rint(lengths / 8), 1).astype(int)).tolist()
    sizes = _whole_numbers("wsize", wsize)
    if any(size % 4 for size in sizes):
        raise ValueError(f"Each wsize must be a multiple of 4 samples, got {wsize!r}.")
    if is_auto(tstep):
        tstep = [
            max(s for s in range(2, max(size // _STEPS_PER_WINDOW, 2) + 1, 2) if not size % s)
            for size in sizes
        ]
    steps = _whole_numbers("tstep", tstep)
    steps *= len(sizes) if len(steps) == 1 else 1
    if len(steps) != len(sizes) or any(
        step % 2 or size % step or 2 * step > size for size, step in zip(sizes, steps, strict=True)
    ):
        raise ValueError(
            "tstep needs one value, or one for each wsize: even, a divisor of it, and at most "
            f"half of it. Got wsize={wsize!r} and tstep={tstep!r}."
        )
    return sizes, steps


def _batches(n_signals: int, n_times: int) -> list[slice]:
    size = max(_BATCH_SAMPLES // n_times, 1)
    return [slice(start, start + size) for start in range(0, n_signals, size)]


def _whole_numbers(name: str, value: Sizes) -> tuple[int, ...]:
    values = np.atleast_1d(value)
    if values.ndim > 1 or not values.size or values.dtype.kind not in "iu" or values.min() < 1:
        raise ValueError(
            f'{name} must be "auto", a whole number of samples, or a list of such, got {value!r}.'
        )
    return tuple(values.tolist())


def _noise(sizes: Real) -> Array:
    medians = np.median(sizes, axis=-1, keepdims=True)
    return ndimage.median_filter(medians, _NOISE_BAND, mode="mirror", axes=[-2])
