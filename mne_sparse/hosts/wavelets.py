"""MNE's Morlet wavelets, with frequencies and times that suit the epochs."""

from typing import Any

import mne
import numpy as np

from ..solvers.arrays import Array
from ..solvers.checks import as_count, as_number, is_auto
from ..solvers.filter_bank import Complex, FilterBank
from .messages import logger, name_list

# By default a wavelet's deviation is at most this share of the epoch, and at most these cycles.
_WIDEST, _MOST_CYCLES = 1 / 20, 7.0
_FEWEST_CYCLES, _N_FREQS, _LOWEST_HZ, _HIGHEST_HZ = 1.25, 24, 1.0, 40.0
# So many deviations from each end, 0.2% of a wavelet's energy lies outside the epoch.
_EDGE = 2.0
# Offsets above this multiple of a channel's deviation would ring in from the ends.
_OFFSET = 3.0


class Wavelets:
    """The grid of frequencies and times, and the transform of trials onto it."""

    def __init__(
        self,
        info: mne.Info,
        times: Array,
        freqs: Any,
        n_cycles: Any,
        decim: Any,
        tmin: Any,
        tmax: Any,
    ) -> None:
        sfreq, self.info = info["sfreq"], info
        # The user's own wavelets give what MNE's would, unless an offset would swamp that.
        self._offset = 0.0 if is_auto(n_cycles) else _OFFSET
        self._keeps_offsets = tmin is None and tmax is None
        widest = _WIDEST * len(times) / sfreq
        self.freqs = _frequencies(freqs, info, widest)
        if is_auto(n_cycles):
            n_cycles = np.clip(2 * np.pi * self.freqs * widest, 1, _MOST_CYCLES)
        cycles = np.atleast_1d(n_cycles)
        if (
            cycles.dtype.kind not in "iuf"
            or cycles.shape not in ((1,), self.freqs.shape)
            or not (cycles > 0).all()
        ):
            raise ValueError(
                f"n_cycles must be positive: one, or one for each frequency. Got {n_cycles!r}."
            )
        self.n_cycles = cycles * np.ones(len(self.freqs))
        widths = self.n_cycles / (2 * np.pi * self.freqs)
        step = max(int(widths.min() * sfreq / 2), 1) if is_auto(decim) else decim
        if not as_count(step) >= 1:
            raise ValueError(f'decim must be "auto" or a whole number from 1, got {decim!r}.')
        samples = _samples(times, step, tmin, tmax, _EDGE * widths.max())
        self.times = times[samples.start : samples.stop : step]
        shapes = mne.time_frequency.morlet(sfreq, self.freqs, self.n_cycles, zero_mean=True)
        self.bank = FilterBank(shapes, len(times), samples)
        logger.info(
            f"{len(self.freqs)} wavelets from {self.freqs[0]:.3g} to {self.freqs[-1]:.3g} Hz, at "
            f"{len(self.times)} times from {self.times[0]:.3g} to {self.times[-1]:.3g} s."
        )

    @property
    def axes(self) -> dict[str, Any]:
        """The labels of the two modes."""
        return {"frequency": self.freqs, "time": self.times}

    def spectra(self, trials: Array) -> Complex:
        """Transform one channel's trials. Flat ones become zero."""
        offsets, is_live = trials.mean(axis=1, keepdims=True), are_live(trials)[:, None]
        is_large = np.mean(offsets**2) > self._offset**2 * np.mean((trials - offsets) ** 2)
        if is_large and not self._keeps_offsets:
            trials = trials - offsets
        return self.bank.spectra(trials * is_live)

    def reference(self, reference: Any) -> tuple[int, tuple[int, int] | None]:
        """Return the channel of a reference and, if it is one point, the nearest on the grid."""
        name, *point = (
            reference if isinstance(reference, tuple | list) and reference else [reference]
        )
        if name not in self.info.ch_names or len(point) not in (0, 2):
            raise ValueError(
                "Coherence needs a reference: a good channel's name, or (name, frequency, time). "
                f"Got {reference!r}; the channels are {name_list(self.info.ch_names)}."
            )
        places = []
        for value, (mode, axis) in zip(point, self.axes.items(), strict=False):
            slack = np.diff(axis).max(initial=1e-9) / 2
            if not axis[0] - slack <= as_number(value) <= axis[-1] + slack:
                raise ValueError(
                    f"The reference's {mode} must be from {axis[0]:g} to {axis[-1]:g}, got "
                    f"{value!r}."
                )
            places.append(int(abs(axis - value).argmin()))
        return self.info.ch_names.index(name), (places[0], places[1]) if point else None

    def of_reference(self, trials: Array, point: tuple[int, int] | None) -> Complex:
        """Return a reference's coefficients: (trials, frequencies, times). A point has one time."""
        if point is None:
            return self.bank.coefficients(self.spectra(trials), slice(None))
        W = self.bank.coefficients(self.spectra(trials), slice(point[0], point[0] + 1))
        return np.repeat(W[:, :, point[1], None], len(self.freqs), axis=1)


def are_live(trials: Array) -> np.ndarray:
    """Tell which signals, along the last axis, are not flat."""
    # Filtering or resampling leaves a constant with a ripple of rounding errors.
    spans = np.ptp(trials, axis=-1)
    return spans > 1e-9 * spans.max(axis=0)


def _frequencies(freqs: Any, info: mne.Info, widest: float) -> Array:
    nyquist = info["sfreq"] / 2
    if is_auto(freqs):
        low = max(_FEWEST_CYCLES / (2 * np.pi * widest), info["highpass"], _LOWEST_HZ)
        high = min(max(_HIGHEST_HZ, 3 * low), info["lowpass"], 2 * nyquist / 3)
        if low >= high:
            raise ValueError(
                f"These epochs resolve nothing below {low:.3g} Hz, and hold nothing above "
                f"{high:.3g} Hz. Cut longer epochs, or pass freqs."
            )
        return np.geomspace(low, high, _N_FREQS)
    given = np.atleast_1d(freqs)
    is_list = given.dtype.kind in "iuf" and given.ndim == 1 and len(given)
    if not (is_list and given[0] > 0 and given[-1] <= nyquist and (np.diff(given) > 0).all()):
        raise ValueError(f"freqs must rise, from above 0 to at most {nyquist:g} Hz, got {freqs!r}.")
    return given.astype(float)


def _samples(times: Array, step: int, tmin: Any, tmax: Any, edge: float) -> range:
    limits = [
        inner if is_auto(given) else end if given is None else as_number(given)
        for given, end, inner in (
            (tmin, times[0], times[0] + edge),
            (tmax, times[-1], times[-1] - edge),
        )
    ]
    kept = np.flatnonzero((times >= limits[0] - 1e-9) & (times <= limits[1] + 1e-9))
    kept = kept[kept % step == 0]
    if not len(kept):
        raise ValueError(
            f"No time is left from {limits[0]:.3g} to {limits[1]:.3g} s. The epochs span "
            f"{times[0]:.3g} to {times[-1]:.3g} s, and the widest wavelet needs {edge:.3g} s at "
            "each end. Check tmin and tmax, or use fewer cycles, higher frequencies or longer "
            "epochs."
        )
    return range(kept[0], kept[-1] + 1, step)
