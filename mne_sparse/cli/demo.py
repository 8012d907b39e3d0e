"""``mne-sparse demo``: from a simulated recording to sources, a table and a picture."""

import os
from argparse import Namespace
from time import perf_counter

import mne
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from ..inverse import InverseProblem
from ..simulation import simulate_auditory
from ..viz import plot
from .outputs import output_folder, write_results


def run(arguments: Namespace) -> None:
    """Run the demo. Its inputs are written too, for the other commands to be tried on."""
    # Compiling MNE's kernels takes several times as long as they save on one forward model.
    os.environ.setdefault("MNE_USE_NUMBA", "false")
    with output_folder(arguments) as out, mne.use_log_level("warning"):
        print("Simulating 100 tones on a template head, with 306 MEG and 64 EEG channels...")
        simulation = simulate_auditory(out / "subjects")
        start = perf_counter()
        problem = InverseProblem(simulation.evoked.info, simulation.forward, simulation.noise_cov)
        fit = problem.mixed_norm(simulation.evoked)
        print(f"{fit.summary()} ({perf_counter() - start:.1f} s)\n")
        print(_beside_truth(fit.to_data_frame(), simulation.truth).to_string(index=False))

        fit.stc.save(out / "auditory")
        simulation.evoked.save(out / "auditory-ave.fif")
        simulation.forward.save(out / "auditory-fwd.fif")
        simulation.noise_cov.save(out / "auditory-cov.fif")
        truth = simulation.truth[["x", "y", "z"]]
        plot(fit, truth=truth, show=False).savefig(out / "auditory.png", dpi=120)
        write_results(out, {"auditory": fit}, "A simulated auditory response", truth=truth)


def _beside_truth(found: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Put each source next to the nearest true one."""
    distances = cdist(found[["x", "y", "z"]], truth[["x", "y", "z"]])
    nearest = truth.iloc[distances.argmin(axis=1)]
    columns = {}
    for name, table in (("found", found), ("true", nearest)):
        places = np.rint(table[["x", "y", "z"]].to_numpy()).astype(int).tolist()
        columns[f"{name} MNI (mm)"] = [str(tuple(place)) for place in places]
        columns[f"{name} ms"] = table["peak_ms"].round().astype(int).to_numpy()
        columns[f"{name} nAm"] = table["amplitude_nAm"].round().astype(int).to_numpy()
    return pd.DataFrame({**columns, "error (mm)": distances.min(axis=1).round(1)})
