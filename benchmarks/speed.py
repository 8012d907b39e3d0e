"""Time whole calls beside MNE on the sample recording: ``python -m benchmarks.speed [PART]``."""

import statistics
from functools import partial

import mne

import mne_sparse

from . import sample
from .measure import (
    fastest,
    first_call,
    peak_megabytes,
    race,
    run_parts,
    seconds,
    times,
    write_table,
    write_text,
)
from .reference import Reference
from .solver_peers import race_solvers

MODEL = {"loose": 0.2, "depth": 0.9}


def read_inputs(spacing="oct6"):
    evoked = sample.read_conditions()["Right Auditory"].crop(0, 0.3)
    return evoked, sample.read_forward(spacing), sample.read_cov()


def floor_seconds(inputs):
    """Time one double-precision product of the gain with the data."""
    evoked, forward, cov = inputs
    problem = mne_sparse.InverseProblem(evoked.info, forward, cov)
    M = problem.whitener @ evoked.get_data(problem.ch_names)
    return fastest(lambda: problem.gain.T @ M)


def versus(inputs, options, peer_options=None):
    """Return our call and MNE's."""
    peer_options = options if peer_options is None else peer_options
    return (
        partial(mne_sparse.mixed_norm, *inputs, **options),
        partial(mne.inverse_sparse.mixed_norm, *inputs, **peer_options),
    )


def timing_row(case, ours, theirs, target, floor):
    return {
        "Case": case,
        "Ours": seconds(ours),
        "MNE": seconds(theirs),
        "Ratio": times(theirs / ours),
        "Target": target,
        "Ours / floor": times(ours / floor),
    }


def calls():
    inputs = read_inputs()
    floor, reference = floor_seconds(inputs), Reference(*inputs, **MODEL)
    rows, ratios = [], []
    for alpha in (80, 60, 40, 20):
        pair = versus(inputs, {"alpha": alpha, **MODEL})
        ours, theirs = race(*pair)
        ratios.append(theirs / ours)
        row = timing_row(f"alpha {alpha}", ours, theirs, "20x" if alpha == 20 else "4x", floor)
        ours, theirs = (
            reference.objective(call(debias=False, pick_ori="vector"), alpha) for call in pair
        )
        rows.append(row | {"MNE's objective over ours": f"{theirs / ours - 1:+.0e}"})
    mean = times(statistics.geometric_mean(ratios))
    rows.append({"Case": "geometric mean", "Ratio": mean, "Target": "8x"})

    convex = {"alpha": 40, **MODEL}
    pair = versus(inputs, convex | {"reweight": True}, convex | {"n_mxne_iter": 10})
    rows.append(timing_row("reweighted, alpha 40", *race(*pair), "8x", floor))
    rows.append(timing_row("all defaults", *race(*versus(inputs, {})), "200x", floor))
    for alpha in (80, 20):
        ours, theirs = (
            first_call(module, "mixed_norm", (0, 0.3), {"alpha": alpha, **MODEL})
            for module in ("mne_sparse", "mne.inverse_sparse")
        )
        rows.append(timing_row(f"first call, alpha {alpha}", ours, theirs, "over 1x", floor))
    write_table("speed", rows)
    write_text("floor", f"The floor is {1e3 * floor:.0f} ms.")


def scaling():
    evoked, forward, cov = read_inputs()
    long = sample.oversampled(evoked, 10)
    rows = []
    for inputs in ((evoked, forward, cov), read_inputs("all"), (long, forward, cov)):
        pair = versus(inputs, {"alpha": 40, **MODEL})
        automatic = partial(mne_sparse.mixed_norm, *inputs)
        ours, theirs, default = race(*pair, automatic)
        rows.append(
            {
                "Sources": inputs[1]["nsource"],
                "Samples": len(inputs[0].times),
                "Ours": f"{seconds(ours)}, {peak_megabytes(pair[0])} MB",
                "MNE": f"{seconds(theirs)}, {peak_megabytes(pair[1])} MB",
                "Ratio": times(theirs / ours),
                "Ours / floor": times(ours / floor_seconds(inputs)),
                "Ours, all defaults": f"{seconds(default)}, {peak_megabytes(automatic)} MB",
            }
        )
    write_table("scaling", rows)


def interfaces():
    evoked, forward, cov = inputs = read_inputs()
    conditions = [condition.crop(0, 0.3) for condition in sample.read_conditions().values()]
    unfiltered = sample.read_recorded()["Right Auditory"].apply_baseline((None, 0)).crop(0, 0.3)
    eeg = conditions[3].copy().pick("eeg")
    prepare = partial(mne_sparse.InverseProblem, evoked.info, forward, cov, **MODEL)
    problem, floor = prepare(), floor_seconds(inputs)
    cases = {
        "`InverseProblem(...)`": prepare,
        "prepared, alpha 60": partial(problem.mixed_norm, evoked, alpha=60),
        "prepared, alpha 20": partial(problem.mixed_norm, evoked, alpha=20),
        "prepared, defaults": partial(problem.mixed_norm, evoked),
        "prepared, path of 15 alphas": partial(problem.mixed_norm_path, evoked),
        "`mixed_norm`, unfiltered, alpha 40": versus((unfiltered, forward, cov), {"alpha": 40})[0],
        "`mixed_norm`, four conditions": partial(mne_sparse.mixed_norm, conditions, forward, cov),
        "`mixed_norm`, EEG only, right visual": partial(mne_sparse.mixed_norm, eeg, forward, cov),
        "`minimum_current`, defaults": partial(mne_sparse.minimum_current, *inputs),
        "`minimum_current`, alpha 20": partial(mne_sparse.minimum_current, *inputs, alpha=20),
    }
    rows = [
        {
            "Call": name,
            "Time": seconds(taken),
            "Time / floor": times(taken / floor),
            "Peak memory": f"{peak_megabytes(call)} MB",
        }
        for (name, call), taken in zip(cases.items(), race(*cases.values()), strict=True)
    ]
    write_table("interfaces", rows)


def solvers():
    reference = Reference(*read_inputs(), loose=0, depth=0.9)
    write_table("solvers", race_solvers(reference.G, reference.M))


if __name__ == "__main__":
    run_parts(calls, solvers, scaling, interfaces)
