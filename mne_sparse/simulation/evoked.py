"""Evoked responses with known sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ..hosts.source_space import SourcePoints
from .noise import simulate_noise
from .template import make_forward, make_info

_COVARIANCE_SAMPLES = 15_000


@dataclass(frozen=True)
class Source:
    """A dipole normal to the cortex, whose time course is a deflection with side lobes.

    Parameters
    ----------
    position : tuple of float
        MRI coordinates in mm (MNI, for the template). The nearest source point is used.
    peak : float
        The latency in s.
    amplitude : float
        The peak moment in Am.
    width : float
        The standard deviation of the envelope in s.
    """

    position: tuple[float, float, float]
    peak: float = 0.1
    amplitude: float = 40e-9
    width: float = 0.02

    def time_course(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the moment in Am at the given times."""
        lag = (times - self.peak) / self.width
        return self.amplitude * np.exp(-0.5 * lag**2) * np.cos(lag)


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
    """

    evoked: mne.Evoked
    forward: mne.Forward
    noise_cov: mne.Covariance
    truth: pd.DataFrame
    time_courses: NDArray[np.float64]

    def __repr__(self) -> str:
        return f"<Simulation | {len(self.truth)} sources, average of {self.evoked.nave} trials>"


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
        The active dipoles. An empty list gives pure noise.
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
    if forward["src"].kind != "surface":
        raise ValueError(
            f"Sources are placed normal to the cortex, but the forward model has a "
            f"{forward['src'].kind} source space. Simulate with a surface forward model."
        )
    if nave < 1 or tmax < tmin:
        raise ValueError(f"Need nave >= 1 and tmin <= tmax, got {nave=}, {tmin=} and {tmax=}.")
    info = mne.pick_info(info, mne.pick_channels(info.ch_names, forward.ch_names, ordered=True))
    times = np.arange(round(tmin * info["sfreq"]), round(tmax * info["sfreq"]) + 1) / info["sfreq"]
    fields, positions = _place(forward, sources)
    time_courses = np.reshape([source.time_course(times) for source in sources], (-1, len(times)))

    n_trials = 2 + _COVARIANCE_SAMPLES // len(times)
    noise = simulate_noise(
        info, forward, n_trials, len(times), coloured, np.random.default_rng(rng)
    )
    # The mean of nave Gaussian trials has the law of one trial, scaled.
    noise[0] = fields @ time_courses + noise[0] / np.sqrt(nave)
    baseline = (None, 0.0) if times[0] < 0 < times[-1] else None
    trials = mne.EpochsArray(noise, info, tmin=times[0], baseline=baseline, verbose="error")
    evoked = trials[0].average()
    evoked.nave, evoked.comment = nave, "simulated"
    noise_cov = mne.compute_covariance(trials[1:], rank="full", verbose="error")

    truth = pd.DataFrame(positions, columns=["x", "y", "z"]).assign(
        peak_ms=[1e3 * source.peak for source in sources],
        amplitude_nAm=[1e9 * abs(source.amplitude) for source in sources],
    )
    return Simulation(evoked, forward, noise_cov, truth, time_courses)


def simulate_auditory(
    subjects_dir: str | Path, *, nave: int = 100, rng: int | np.random.Generator | None = 0
) -> Simulation:
    """Simulate the MEG and EEG response to a tone in the left ear, on template anatomy.

    Each auditory cortex has one source; the right one is earlier and stronger.

    Parameters
    ----------
    subjects_dir : path-like
        The folder of the template subject, which is written if it is not there.
    nave : int
        The number of trials in the average.
    rng : int | numpy.random.Generator | None
        The seed of the noise.

    Returns
    -------
    simulation : Simulation
        The data, the forward model and the truth.
    """
    info = make_info()
    sources = [
        Source((50.0, -20.0, 6.0), peak=0.092, amplitude=50e-9),
        Source((-50.0, -22.0, 6.0), peak=0.108, amplitude=40e-9),
    ]
    forward = make_forward(info, subjects_dir)
    simulation = simulate_evoked(info, forward, sources, nave=nave, tmax=0.2, rng=rng)
    simulation.evoked.comment = "simulated tones"
    return simulation


def _place(
    forward: mne.Forward, sources: Sequence[Source]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the fields (channels, sources) and MRI positions of the nearest source points."""
    points = 1e3 * SourcePoints.of(forward).mri_positions
    _, nearest = KDTree(points).query(np.reshape([source.position for source in sources], (-1, 3)))
    fixed = mne.convert_forward_solution(forward, force_fixed=True, verbose="error")
    return fixed["sol"]["data"][:, nearest].astype(float), points[nearest]
