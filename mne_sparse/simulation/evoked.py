"""Averages and single trials with known sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import mne
import numpy as np
import pandas as pd

from ..hosts.source_space import SourcePoints
from ..solvers.arrays import Array
from .noise import simulate_noise
from .sources import Source, place

# Low-passed noise needs a duration, in s, however fast it is sampled.
_COVARIANCE_SAMPLES, _COVARIANCE_SECONDS = 15_000, 30


@dataclass(frozen=True)
class Simulation:
    """A simulated average and the truth behind it.

    Attributes
    ----------
    evoked : mne.Evoked
        The average, corrected by its pre-stimulus mean if it starts before zero.
    forward : mne.Forward
        The forward model that generated it.
    noise_cov : mne.Covariance
        The single-trial covariance, estimated from other trials of the same noise.
    truth : pandas.DataFrame
        A row for each source: ``x``, ``y``, ``z`` (MRI coordinates, mm), ``peak_ms``
        and ``amplitude_nAm``.
    time_courses : ndarray, shape (n_sources, n_times)
        The true moments in Am.
    stc : mne.SourceEstimate
        The true currents normal to the cortex, on the whole source space.
    """

    evoked: mne.Evoked
    forward: mne.Forward
    noise_cov: mne.Covariance
    truth: pd.DataFrame
    time_courses: Array
    stc: mne.SourceEstimate

    def __repr__(self) -> str:
        kind, n_sources = type(self).__name__, len(self.truth)
        return f"<{kind} | {n_sources} sources, average of {self.evoked.nave} trials>"


@dataclass(frozen=True, repr=False)
class TrialSimulation(Simulation):
    """A :class:`Simulation` with the trials that it is the average of.

    Attributes
    ----------
    epochs : mne.Epochs
        The trials.
    trial_courses : ndarray, shape (n_trials, n_sources, n_times)
        The true moments of each trial in Am.
    """

    epochs: mne.BaseEpochs
    trial_courses: Array


def simulate_evoked(
    info: mne.Info,
    forward: mne.Forward,
    sources: Sequence[Source],
    *,
    nave: int = 50,
    tmin: float = -0.1,
    tmax: float = 0.3,
    coloured: bool = True,
    rng: int | np.random.Generator | None = 0,
) -> Simulation:
    """Simulate an average of trials with background brain activity and sensor noise.

    Parameters
    ----------
    info : mne.Info
        The sensors and the sampling rate.
    forward : mne.Forward
        A forward model on a cortical source space.
    sources : sequence of Source
        The active dipoles and patches. An empty list gives pure noise.
    nave : int
        The number of trials in the average, which sets the noise level.
    tmin, tmax : float
        The window in s.
    coloured : bool
        Whether noise is coloured in time (1/f and alpha, below 40 Hz) or white.
    rng : int | numpy.random.Generator | None
        The seed of the noise.

    Returns
    -------
    simulation : Simulation
        The data and the truth.
    """
    if nave < 1:
        raise ValueError(f"Need nave >= 1, got {nave}.")
    setup = _Setup(info, forward, sources, tmin, tmax)
    courses = setup.courses(np.zeros((1, len(sources))))
    # The mean of nave Gaussian trials has the law of one trial, scaled.
    epochs, noise_cov = setup.record(courses, nave**-0.5, coloured, np.random.default_rng(rng))
    return Simulation(**setup.outcome(epochs, nave, noise_cov, courses[0]))


def simulate_epochs(
    info: mne.Info,
    forward: mne.Forward,
    sources: Sequence[Source],
    *,
    n_trials: int = 50,
    latency_jitter: float = 0.005,
    amplitude_jitter: float = 0.3,
    tmin: float = -0.1,
    tmax: float = 0.3,
    coloured: bool = True,
    rng: int | np.random.Generator | None = 0,
) -> TrialSimulation:
    """Simulate single trials, in which each source varies in latency and strength.

    Parameters
    ----------
    info, forward, sources, tmin, tmax, coloured, rng
        As in :func:`simulate_evoked`.
    n_trials : int
        The number of trials.
    latency_jitter : float
        The standard deviation of each source's latency in s. At half a burst's period or more,
        the burst cancels in the average.
    amplitude_jitter : float
        The standard deviation of each source's amplitude, relative to its mean.

    Returns
    -------
    simulation : TrialSimulation
        The data and the truth.
    """
    if n_trials < 1:
        raise ValueError(f"Need n_trials >= 1, got {n_trials}.")
    setup, generator = _Setup(info, forward, sources, tmin, tmax), np.random.default_rng(rng)
    delays, gains = generator.standard_normal((2, n_trials, len(sources)))
    courses = setup.courses(latency_jitter * delays) * (1 + amplitude_jitter * gains[:, :, None])
    epochs, noise_cov = setup.record(courses, 1.0, coloured, generator)
    outcome = setup.outcome(epochs, n_trials, noise_cov, courses.mean(axis=0))
    return TrialSimulation(**outcome, epochs=epochs, trial_courses=courses)


class _Setup:
    """Sensors, sources and a window."""

    def __init__(
        self,
        info: mne.Info,
        forward: mne.Forward,
        sources: Sequence[Source],
        tmin: float,
        tmax: float,
    ) -> None:
        if forward["src"].kind != "surface":
            raise ValueError(
                f"Sources are placed normal to the cortex, but the forward model has a "
                f"{forward['src'].kind} source space. Simulate with a surface forward model."
            )
        if tmax < tmin:
            raise ValueError(f"Need tmin <= tmax, got {tmin=} and {tmax=}.")
        picks = mne.pick_channels(info.ch_names, forward.ch_names, ordered=True)
        # Picking writes to the info that it is given, which other threads may share.
        self.info = mne.pick_info(info.copy(), picks, copy=False)
        self.forward, self.sources = forward, sources
        sfreq = info["sfreq"]
        self.times = np.arange(round(tmin * sfreq), round(tmax * sfreq) + 1) / sfreq
        self.shares, self.positions = place(forward, sources)

    def courses(self, delays: Array) -> Array:
        """Return the moments (trials, sources, times), given the delays (trials, sources)."""
        courses = np.empty((*delays.shape, len(self.times)))
        for j, source in enumerate(self.sources):
            courses[:, j] = source.time_course(self.times - delays[:, j, None])
        return courses

    def record(
        self, courses: Array, noise_level: float, coloured: bool, rng: np.random.Generator
    ) -> tuple[mne.BaseEpochs, mne.Covariance]:
        """Return noisy trials of these moments, and the covariance of further trials."""
        n_trials, times = len(courses), self.times
        n_samples = max(_COVARIANCE_SAMPLES, round(_COVARIANCE_SECONDS * self.info["sfreq"]))
        n_in_all = n_trials + 1 + n_samples // len(times)
        data = simulate_noise(self.info, self.forward, n_in_all, len(times), coloured, rng)
        fixed = mne.convert_forward_solution(self.forward, force_fixed=True, verbose="error")
        data[:n_trials] *= noise_level
        data[:n_trials] += fixed["sol"]["data"] @ self.shares @ courses
        baseline = (None, 0.0) if times[0] < 0 < times[-1] else None
        trials = mne.EpochsArray(
            data,
            self.info,
            tmin=times[0],
            event_id={"simulated": 1},
            baseline=baseline,
            verbose="error",
        )
        noise_cov = mne.compute_covariance(trials[n_trials:], rank="full", verbose="error")
        return trials[:n_trials], noise_cov

    def outcome(
        self, epochs: mne.BaseEpochs, nave: int, noise_cov: mne.Covariance, courses: Array
    ) -> dict[str, Any]:
        """Return the fields of a :class:`Simulation`."""
        evoked = epochs.average()
        evoked.nave = nave
        truth = pd.DataFrame(self.positions, columns=["x", "y", "z"]).assign(
            peak_ms=[1e3 * source.peak for source in self.sources],
            amplitude_nAm=[1e9 * abs(source.amplitude) for source in self.sources],
        )
        stc = SourcePoints.of(self.forward).sparse_estimate(
            np.arange(len(self.shares)),
            self.shares @ courses,
            self.times[0],
            1 / self.info["sfreq"],
        )
        return {
            "evoked": evoked,
            "forward": self.forward,
            "noise_cov": noise_cov,
            "truth": truth,
            "time_courses": courses,
            "stc": stc,
        }
