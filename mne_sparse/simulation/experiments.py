"""Two ready-made experiments on template anatomy."""

from pathlib import Path

import numpy as np

from .evoked import Simulation, simulate_evoked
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
