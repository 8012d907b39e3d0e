"""Ready-made experiments on template anatomy."""

from pathlib import Path

import mne
import numpy as np

from .evoked import Simulation, simulate_epochs, simulate_evoked
from .sources import Source
from .template import make_forward, make_info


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


def simulate_visual(
    subjects_dir: str | Path, *, nave: int = 100, rng: int | np.random.Generator | None = 0
) -> Simulation:
    """Simulate the MEG and EEG response to a picture in the left visual field.

    Three sources of the right hemisphere start one after another: the calcarine cortex at 50 ms,
    the lateral occipital cortex at 100 ms, and the fusiform gyrus at 160 ms. A 20 Hz burst in the
    left parietal cortex follows at 220 ms. The parameters and the result are those of
    :func:`simulate_auditory`.
    """
    info = make_info()
    sources = [
        Source((10.0, -88.0, 2.0), peak=0.085, amplitude=40e-9, width=0.014, onset=0.05),
        Source((46.0, -70.0, 4.0), peak=0.14, amplitude=35e-9, width=0.018, onset=0.1),
        Source((40.0, -45.0, -20.0), peak=0.205, amplitude=50e-9, width=0.022, onset=0.16),
        Source((-32.0, -52.0, 48.0), 0.29, 25e-9, 0.035, onset=0.22, frequency=20.0),
    ]
    forward = make_forward(info, subjects_dir)
    simulation = simulate_evoked(info, forward, sources, nave=nave, tmax=0.45, rng=rng)
    simulation.evoked.comment = "simulated pictures"
    return simulation


def simulate_drawings(
    subjects_dir: str | Path,
    *,
    n_subjects: int = 11,
    n_trials: int = 40,
    rng: int | np.random.Generator | None = 0,
) -> dict[str, mne.BaseEpochs]:
    """Simulate the EEG of several subjects who see meaningful and scrambled drawings.

    Every drawing evokes a slow wave at 150 ms in the right occipital cortex. Meaningful ones also
    evoke a 24 Hz burst at 350 ms in the left parietal cortex, three times as strong as scrambled
    ones do. Subjects differ in the strengths and a little in the latencies.

    Parameters
    ----------
    subjects_dir : path-like
        The folder of the template subject, which is written if it is not there.
    n_subjects : int
        The number of subjects.
    n_trials : int
        The number of trials in each condition.
    rng : int | numpy.random.Generator | None
        The seed.

    Returns
    -------
    subjects : dict of mne.Epochs
        For each subject, the events ``"meaningful"`` and ``"scrambled"``, from -0.3 to 0.7 s.
    """
    generator, info = np.random.default_rng(rng), make_info()
    info = mne.pick_info(info, mne.pick_types(info, eeg=True))
    forward, subjects = make_forward(info, subjects_dir, src="ico3"), {}
    for number in range(1, n_subjects + 1):
        gains, delays = generator.uniform(0.6, 1.4, 2), generator.normal(0, 0.008, 2)
        wave = Source((25.0, -90.0, 8.0), 0.15 + delays[0], 100e-9 * gains[0], 0.04, frequency=7.0)
        parts = []
        for code, (name, size) in enumerate({"meaningful": 60e-9, "scrambled": 20e-9}.items(), 1):
            burst = Source(
                (-35.0, -55.0, 50.0), 0.35 + delays[1], size * gains[1], 0.05, frequency=24.0
            )
            epochs = simulate_epochs(
                info, forward, [wave, burst], n_trials=n_trials, tmin=-0.3, tmax=0.7, rng=generator
            ).epochs
            epochs.events[:, 2], epochs.event_id = code, {name: code}
            parts.append(epochs)
        subjects[f"sub-{number:02d}"] = mne.concatenate_epochs(parts, verbose="error")
    return subjects
