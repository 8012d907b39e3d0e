"""``mne-sparse demo``: from a simulated recording to sources, a table and a picture."""

import itertools
from pathlib import Path
from time import perf_counter

import matplotlib
import mne
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from ..inverse import InverseProblem
from ..simulation import simulate_auditory
from ..viz import plot

_FOLDER = "mne-sparse-demo"
_STEM = "auditory"
_OUTPUTS = (f"{_STEM}-lh.stc", f"{_STEM}-rh.stc", f"{_STEM}.png")


def run_demo(out: Path | None, overwrite: bool) -> None:
    """Run the demo, writing to ``out`` or else to a new folder."""
    out = out or (Path(_FOLDER) if overwrite else _unused_folder())
    taken = [name for name in _OUTPUTS if (out / name).exists()]
    if taken and not overwrite:
        raise FileExistsError(f"{out / taken[0]} exists. Pass --overwrite, or another --out.")
    out.mkdir(parents=True, exist_ok=True)
    matplotlib.use("agg")

    with mne.use_log_level("warning"):
        print("Simulating 100 tones on a template head, with 306 MEG and 64 EEG channels...")
        simulation = simulate_auditory(out / "subjects")
        start = perf_counter()
        problem = InverseProblem(simulation.evoked.info, simulation.forward, simulation.noise_cov)
        fit = problem.mixed_norm(simulation.evoked)
        print(f"{fit.summary()} ({perf_counter() - start:.1f} s)\n")
        print(_beside_truth(fit.to_data_frame(), simulation.truth).to_string(index=False))

        fit.stc.save(out / _STEM, overwrite=True)
        figure = plot(fit, truth=simulation.truth[["x", "y", "z"]], show=False)
        figure.savefig(out / f"{_STEM}.png", dpi=120)
    print(f"\nWrote {', '.join(_OUTPUTS)} and the anatomy to {out}")


def _unused_folder() -> Path:
    names = itertools.chain([_FOLDER], (f"{_FOLDER}-{number}" for number in itertools.count(2)))
    return next(folder for folder in map(Path, names) if not folder.exists())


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
