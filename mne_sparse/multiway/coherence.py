"""The channels whose phase follows a reference, and when."""

from dataclasses import dataclass
from typing import Any

import mne
import numpy as np
import pandas as pd
import xarray as xr

from ..evaluation.results import Tabled
from ..hosts.cells import Cells
from ..hosts.labelled import labelled
from ..hosts.messages import log_level
from ..hosts.wavelets import Wavelets, are_live
from ..resampling.parallel import parallel_map
from ..solvers.arrays import Array, Indices
from ..solvers.filter_bank import Complex, phasors, powers
from ..solvers.memory import require_memory
from .maximum import check_test, family_p_values

# Events with fewer trials than this are shuffled together.
_FEWEST_TRIALS = 5


@dataclass(frozen=True, repr=False)
class CoherenceTrack(Tabled):
    """The links to a reference, by channel, frequency and time.

    Attributes
    ----------
    coherence : xarray.DataArray
        The phase coherence over the trials, from 0 to 1.
    phase : xarray.DataArray
        The mean phase difference in radians. It is positive where the channel leads.
    statistic : xarray.DataArray
        What was tested: the coherence of what the stimulus does not lock.
    p_values : xarray.DataArray
        Corrected for all channels, frequencies and times.
    reference : str | tuple
        As it was given.
    level : float
        The family-wise error rate.
    """

    coherence: xr.DataArray
    phase: xr.DataArray
    statistic: xr.DataArray
    p_values: xr.DataArray
    reference: Any
    level: float

    @property
    def significant(self) -> xr.DataArray:
        """Where there is a link."""
        return self.p_values <= self.level

    def to_data_frame(self) -> pd.DataFrame:
        """Return each linked channel's onset and offset, and its peak, the earliest first."""
        fields = {
            name: getattr(self, name) for name in ("coherence", "phase", "statistic", "p_values")
        }
        points = xr.Dataset(fields).reset_coords(drop=True).to_dataframe().reset_index()
        points = points[points.p_values <= self.level].sort_values("statistic")
        spans = points.groupby("channel").time.agg(onset="min", offset="max")
        peaks = points.drop_duplicates("channel", keep="last").set_index("channel")
        return spans.join(peaks.rename(columns={"p_values": "p_value"})).sort_values(
            "onset", kind="stable"
        )

    def _summary(self) -> str:
        count = int(self.significant.any(("frequency", "time")).sum())
        return f"{count} channels linked to {self.reference} at level {self.level:g}"


def track_coherence(
    epochs: mne.BaseEpochs,
    reference: str | tuple[str, float, float],
    *,
    zero_lag: bool = False,
    level: float = 0.05,
    n_permutations: int = 1000,
    n_jobs: int | None = None,
    rng: int | np.random.Generator | None = 0,
    verbose: bool | str | int | None = None,
    **wavelets: Any,
) -> CoherenceTrack:
    """Follow the cross-coherence with a reference through time, and test it.

    Two channels that both lock to the stimulus are coherent with no link between them. So each
    event's mean phase is taken out, and the null shuffles the reference's trials within events.

    Parameters
    ----------
    epochs : mne.Epochs
        One subject's trials.
    reference : str | (str, float, float)
        A channel, at each frequency and time; or one channel, frequency and time.
    zero_lag : bool
        Whether phase differences of 0 and 180 degrees count, which one source seen by both
        channels gives. For a fixed point they always count, as no phase marks such a link.
    level : float
        The family-wise error rate.
    n_permutations : int
        The number of shuffles.
    n_jobs : int | None
        The number of frequencies at once, as in joblib.
    rng : int | numpy.random.Generator | None
        The seed of the shuffles.
    verbose : bool | str | int | None
        MNE's log level.
    **wavelets
        ``freqs``, ``n_cycles``, ``decim``, ``tmin`` and ``tmax``, as in :func:`wavelet_measure`.

    Returns
    -------
    track : CoherenceTrack
        The coherence and its significance.
    """
    if not isinstance(epochs, mne.BaseEpochs):
        raise TypeError(f"Need one subject's Epochs, got {type(epochs).__name__}.")
    check_test(level, n_permutations)
    options = dict.fromkeys(("freqs", "n_cycles", "decim", "tmin", "tmax"), "auto")
    if unknown := set(wavelets) - set(options):
        raise TypeError(f"track_coherence has no option {unknown.pop()!r}.")
    with log_level(verbose):
        cells = Cells(epochs, (mne.BaseEpochs,), None)
        grid = Wavelets(cells.info, cells.times, **options | wavelets)
        source, point = grid.reference(reference)
        _check_memory(cells, grid)
        trials = cells.cells[()].trials(cells.info.ch_names)
        if (live := are_live(trials)[:, source]).sum() < _FEWEST_TRIALS:
            raise ValueError(
                f"Need {_FEWEST_TRIALS} or more trials in which the reference is not flat."
            )
        trials, strata = trials[live], _strata(cells.first.events[live, 2])
        orders = np.tile(np.arange(len(trials)), (n_permutations + 1, 1))
        generator = np.random.default_rng(rng)
        for rows in strata:
            orders[1:, rows] = generator.permuted(orders[1:, rows], axis=1)
        R = phasors(grid.of_reference(trials[:, source], point))
        of_channel: Any = np.dtype((complex, grid.spectra(trials[:, 0]).shape))
        spectra: Any = np.fromiter(
            map(grid.spectra, trials.swapaxes(0, 1)), of_channel, trials.shape[1]
        )
        spectra = spectra.reshape(-1, spectra.shape[2])

        def at_frequency(f: int) -> tuple[Complex, Array, Array]:
            U = phasors(grid.bank.coefficients(spectra, slice(f, f + 1)))
            U = U.reshape(-1, len(trials), len(grid.times))
            coherency = np.sum(U * R[:, f].conj(), axis=1) / np.maximum(
                np.count_nonzero(U, axis=1), 1
            )
            # A channel is no link of its own, unless at another frequency or time.
            U[source] *= point is not None
            return coherency, *_statistics(
                U, R[:, f], strata, orders, zero_lag or point is not None
            )

        found = parallel_map(
            at_frequency, range(len(grid.freqs)), n_jobs=n_jobs, description="Frequencies"
        )
    coherency, statistic, maxima = (np.stack(part, axis=1) for part in zip(*found, strict=True))
    fields = {
        "phase_coherence": abs(coherency),
        "phase": np.angle(coherency),
        "coherence beyond locking": statistic,
        "p": family_p_values(statistic, maxima.max(axis=1)),
    }
    coherence, phase, tested, p = (
        labelled(
            values, cells.info, {}, grid.axes, measure=name, units="rad" if name == "phase" else ""
        )
        for name, values in fields.items()
    )
    return CoherenceTrack(coherence, phase, tested, p, reference, level)


def _check_memory(cells: Cells, grid: Wavelets) -> None:
    """Count the trials and their spectra, one frequency's coefficients, and the result."""
    n_trials, n_channels, n_points = len(cells.first), cells.info["nchan"], len(grid.times)
    per_channel = n_trials * (24 * len(cells.times) + 64 * n_points)
    per_channel += 64 * len(grid.freqs) * n_points
    job = f"Tracking {n_trials:,} trials of {n_channels:,} channels"
    require_memory(n_channels * per_channel, job, "Raise decim, or crop or resample the epochs.")


def _strata(codes: Indices) -> list[Indices]:
    _, numbers, counts = np.unique(codes, return_inverse=True, return_counts=True)
    numbers[counts[numbers] < _FEWEST_TRIALS] = -1
    return [np.flatnonzero(numbers == number) for number in np.unique(numbers)]


def _statistics(
    U: Complex, R: Complex, strata: list[Indices], orders: Indices, zero_lag: bool
) -> tuple[Array, Array]:
    """Return the statistic as (channels, times), and its highest value under each order."""
    U, R = _unlocked(U, strata), _unlocked(R[None], strata)[0].conj()
    statistic, maxima = np.empty((len(U), U.shape[2])), np.zeros(len(orders))
    for t in range(U.shape[2]):
        u, r = U[:, :, t], R[:, min(t, R.shape[1] - 1)]
        shuffled = r.astype(np.complex64)[orders].view(np.float32)
        # As pairs of real numbers, these rows give the imaginary part and the real part.
        parts = [(1j * u.conj()).astype(np.complex64), u.conj().astype(np.complex64)][
            : 1 + zero_lag
        ]
        squares = sum(
            (np.ascontiguousarray(part).view(np.float32) @ shuffled.T) ** 2 for part in parts
        )
        statistic[:, t], maxima = (
            np.asarray(squares)[:, 0],
            np.maximum(maxima, np.max(squares, axis=0)),
        )
    return np.sqrt(statistic), np.sqrt(maxima)


def _unlocked(U: Complex, strata: list[Indices]) -> Complex:
    """Return (channels, trials, times) less each stratum's mean, at unit length over the trials."""
    U = U.copy()
    for rows in strata:
        own, live = U[:, rows], U[:, rows] != 0
        U[:, rows] = own - live * own.sum(axis=1, keepdims=True) / np.maximum(
            live.sum(axis=1, keepdims=True), 1
        )
    # What is left of perfect locking is rounding, which must not be scaled up.
    return U / np.sqrt(powers(U).sum(axis=1, keepdims=True) + 1e-12)
