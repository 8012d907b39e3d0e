"""Timing, memory, and the tables that the manual includes."""

import os
import platform
import statistics
import timeit
import tracemalloc
from importlib.metadata import version
from pathlib import Path
from time import perf_counter

import pandas as pd
from threadpoolctl import threadpool_info

RESULTS = Path(__file__).parents[1] / "doc" / "results"
_REPEATS, _PATIENCE_SECONDS = 5, 20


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


def write_table(name, rows):
    write_text(name, pd.DataFrame(rows).fillna("").to_markdown(index=False, disable_numparse=True))


def write_text(name, text):
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.md").write_text(text + "\n")
    print(f"\n{text}", flush=True)


def describe_machine():
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    models = [line.split(": ")[1] for line in lines if line.startswith("model name")]
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    packages = ("numpy", "scipy", "mne", "scikit-learn", "skglm")
    return (
        f"Measured on {os.cpu_count()} cores ({models[0] if models else platform.processor()}), "
        f"{blas['internal_api']} with {blas.get('architecture', 'its default')} kernels and "
        f"{blas['num_threads']} threads, Python {platform.python_version()}, "
        f"{', '.join(f'{name} {version(name)}' for name in packages)}."
    )
