"""Timing, memory, and the tables that the manual includes."""

import os
import platform
import re
import statistics
import subprocess
import sys
import timeit
import tracemalloc
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import mne
import pandas as pd
from threadpoolctl import threadpool_info

from .sample import ROOT

RESULTS = ROOT / "doc" / "results"
_REPEATS, _PATIENCE_SECONDS = 5, 20
_FIRST_CALL = """
from time import perf_counter
from benchmarks import sample
import mne
mne.set_log_level("error")
evoked = sample.read_conditions()["Right Auditory"].crop(*{window})
inputs = evoked, sample.read_forward(), sample.read_cov()
start = perf_counter()
from {module} import {function}
{function}(*inputs, **{options})
print(perf_counter() - start)
"""


def race(*calls):
    """Return each call's median time. They take turns, and a slow one drops out early."""
    times = [[] for _ in calls]
    for _ in range(_REPEATS):
        for call, taken in zip(calls, times, strict=True):
            if sum(taken) < _PATIENCE_SECONDS:
                start = perf_counter()
                call()
                taken.append(perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def fastest(call):
    """Return the best of many times, as befits a floor."""
    return min(timeit.repeat(call, number=1, repeat=30))


def first_call(module, function, window, options, *, compiled=True):
    """Time the import and one call on the sample recording in a new process."""
    code = _FIRST_CALL.format(module=module, function=function, window=window, options=options)
    return in_new_process(code, compiled=compiled)


def in_new_process(code, *, compiled):
    """Return the median of the time that the code prints, with or without Numba's cache."""
    taken = []
    for _ in range(3):
        with TemporaryDirectory() as empty:
            env = os.environ | ({} if compiled else {"NUMBA_CACHE_DIR": empty})
            output = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=env)
        taken.append(float(output))
    return statistics.median(taken)


def peak_megabytes(call):
    """Return the most memory that the call holds at once, beyond its inputs."""
    tracemalloc.start()
    try:
        call()
        return round(tracemalloc.get_traced_memory()[1] / 1e6)
    finally:
        tracemalloc.stop()


def seconds(value):
    return f"{value:.3g} s"


def times(ratio):
    return f"{ratio:.1f}x" if ratio < 100 else f"{ratio:.0f}x"


def mean_and_error(values, digits=2):
    return f"{values.mean():.{digits}f} ± {values.sem():.{digits}f}"


def run_parts(*parts):
    """Run the functions named on the command line, or else all of them, and note the machine."""
    mne.set_log_level("error")
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        by_name[name]()
        if not (module := Path(sys.argv[0]).stem).startswith("accuracy"):
            _note_machine(module, name)


def _note_machine(module, part):
    """Keep a row for each machine, with the timed parts that last ran on it."""
    machines = {
        (own, name): row.Machine
        for row in read_table("machines").itertuples()
        for own, names in re.findall(r"`(\w+)`: ([\w, ]+)", row.Parts)
        for name in names.split(", ")
    } | {(module, part): _describe_machine()}
    listed = defaultdict(lambda: defaultdict(list))
    for (own, name), machine in sorted(machines.items()):
        listed[machine][own].append(name)
    rows = [
        (machine, "; ".join(f"`{own}`: {', '.join(names)}" for own, names in modules.items()))
        for machine, modules in listed.items()
    ]
    write_table("machines", pd.DataFrame(rows, columns=["Machine", "Parts"]))


def read_table(name):
    rows = pd.read_csv(RESULTS / f"{name}.md", sep="|", dtype=str, skiprows=[1])
    return rows.rename(columns=str.strip).fillna("").map(str.strip)


def write_table(name, rows):
    write_text(name, pd.DataFrame(rows).fillna("").to_markdown(index=False, disable_numparse=True))


def write_text(name, text):
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.md").write_text(text + "\n")
    print(f"\n{text}", flush=True)


def _describe_machine():
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    models = [line.split(": ")[1] for line in lines if line.startswith("model name")]
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    packages = ("numpy", "scipy", "mne", "scikit-learn", "skglm")
    return (
        f"{os.cpu_count()} cores ({models[0] if models else platform.processor()}), "
        f"{blas['internal_api']} with {blas.get('architecture', 'its default')} kernels and "
        f"{blas['num_threads']} threads, Python {platform.python_version()}, "
        f"{', '.join(f'{name} {version(name)}' for name in packages)}"
    )
