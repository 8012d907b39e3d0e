"""What a new process takes: ``python -m benchmarks.survey_starts [commands first_calls]``."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import warnings
from functools import cached_property
from pathlib import Path
from time import perf_counter, sleep

import pandas as pd
import psutil

from mne_sparse import simulation
from tests.results import MAKERS, Inputs, Results

from .growth import timed
from .measure import run_parts, seconds, times, write_table
from .untuned import FOLDER, make_raw, make_recording, make_tables

_CACHE = FOLDER / "compiled"


def _command_lines(scale):
    """Write the inputs, and return a line for each command."""
    folder, count = FOLDER / str(scale), 3 * scale
    folder.mkdir()
    epochs, forward, cov = make_recording(scale)
    epochs.average().save(folder / "s-ave.fif"), forward.save(folder / "s-fwd.fif")
    cov.save(folder / "s-cov.fif"), make_raw(15_000 * scale).save(folder / "s_raw.fif")
    made = simulation.simulate_blocks(n_runs=count)
    for k, (table, image) in enumerate(zip(make_tables(count), made.imgs, strict=True)):
        table.to_csv(folder / f"s{k}.csv", index=False)
        image.to_filename(folder / f"r{k}.nii.gz")
    pd.DataFrame({"y": made.y}).to_csv(folder / "y.csv", index=False)
    runs, tables = (" ".join(map(name.format, range(count))) for name in ("r{}.nii.gz", "s{}.csv"))
    return [
        "localize s-ave.fif --forward s-fwd.fif --cov s-cov.fif",
        f"recover {runs} --labels y.csv",
        f"connectome {tables}",
        f"atlas {runs} -n 6",
        "decompose s_raw.fif",
        "view mne-sparse-atlas/atlas.h5 --out atlas.png",
    ]


def _run(line, scale=1, **env):
    """Return a command's time, and the most bytes that it was seen to hold."""
    words = [Path(sys.executable).with_name("mne-sparse"), *line.split(), "--quiet", "--overwrite"]
    options, peak, start = {"cwd": FOLDER / str(scale), "env": os.environ | env}, 0, perf_counter()
    with psutil.Popen(words, stdout=subprocess.DEVNULL, **options) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            sleep(0.005)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    return perf_counter() - start, peak


def commands():
    rows = []
    for line, large in zip(
        [*_command_lines(1), "demo", "--help"], [*_command_lines(10), "", ""], strict=True
    ):
        shutil.rmtree(_CACHE, ignore_errors=True)
        usual, peak = min(_run(line) for _ in range(2))
        row = {"Command": f"`{line.split()[0]}`", "Usual": seconds(usual)}
        row["Memory"] = f"{peak / 1e6:.0f} MB"
        row["With nothing compiled"] = seconds(_run(line, NUMBA_CACHE_DIR=str(_CACHE))[0])
        if large:
            taken, peak = _run(large, 10)
            row |= {"Ten times": seconds(taken), "Growth": times(taken / usual)}
            row["Its memory"] = f"{peak / 1e6:.0f} MB"
        rows.append(row)
    write_table("survey_commands", rows)


def _twice(name, inputs):
    return [timed(lambda: Results(inputs)[name]) for _ in range(2)]


def first_calls():
    """Make a small result of every kind, each in a new process that has made its imports."""
    inputs, rows = Inputs(FOLDER), []
    for name, member in vars(Inputs).items():
        if isinstance(member, cached_property):
            getattr(inputs, name)
    os.environ["NUMBA_CACHE_DIR"] = str(_CACHE)
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        # The wavelet array is among the inputs.
        for name in MAKERS.keys() - {"array"}:
            shutil.rmtree(_CACHE, ignore_errors=True)
            (fresh, _), (cached, later) = (pool.apply(_twice, (name, inputs)) for _ in range(2))
            rows.append((name, later, cached, fresh))
    del os.environ["NUMBA_CACHE_DIR"]
    table = pd.DataFrame(rows, columns=["Result", "Later", "First", "With nothing compiled"])
    table = table.sort_values("With nothing compiled", ascending=False).set_index("Result")
    write_table("survey_first_calls", table.map(seconds).reset_index())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(commands, first_calls)
