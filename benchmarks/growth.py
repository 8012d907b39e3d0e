"""How the survey times calls: at a usual size, and at ten times it."""

import sys
from functools import partial
from time import perf_counter

import matplotlib.pyplot as plt

import mne_sparse
from mne_sparse.cli.view import screenshot

from .measure import peak_megabytes, seconds, times, write_table
from .untuned import FOLDER

plt.switch_backend("agg")
IN_3D = "brain", "cones"


def timed(call):
    start = perf_counter()
    call()
    plt.close("all")
    return perf_counter() - start


def quickest(call):
    """Time a call, and once more if it is short, as the first may have compiled."""
    taken = timed(call)
    return min(taken, timed(call)) if taken < 15 else taken


def survey(name, make):
    """``make(scale)`` returns the input's values, the calls by name, and the peers of some."""
    _, calls, peers = make(1)
    usual = {label: quickest(call) for label, call in calls.items()}
    beside = {
        label: f"{peer}: {times(quickest(call) / usual[label])}"
        for label, (peer, call) in peers.items()
    }
    values, calls, _ = make(10)
    floor, rows = quickest(values.copy), []
    for label, call in calls.items():
        large = timed(call)
        rows.append(
            {
                "Call": f"`{label}`",
                "Usual": seconds(usual[label]),
                "Peer's time over ours": beside.get(label),
                "Ten times": seconds(large),
                "Growth": times(large / usual[label]),
                "Over the floor": round(large / floor),
                "Memory": times(peak_megabytes(call) * 1e6 / values.nbytes),
            }
        )
        print(rows[-1], file=sys.stderr)
    write_table(f"survey_{name}", sorted(rows, key=lambda row: -row["Over the floor"]))


def draw(result, viewer=None, options=None):
    drawn = mne_sparse.plot(result, viewer, show=False, **options or {})
    if isinstance(drawn, plt.Figure):
        drawn.canvas.draw()
    elif viewer in IN_3D:
        screenshot(drawn)


def outputs_of(result):
    path, kind = FOLDER / f"{type(result).__name__}.h5", type(result).__name__
    return {
        f"plot({kind})": partial(draw, result),
        f"report({kind})": partial(mne_sparse.report, result),
        f"save({kind})": partial(mne_sparse.save, result, path, overwrite=True),
        f"load({kind})": partial(mne_sparse.load, path),
    }
