"""Time the other priors, trials and stability: ``python -m benchmarks.speed_priors [PART]``."""

import statistics
from functools import partial

import mne
import numpy as np

import mne_sparse
from mne_sparse import simulation

from . import sample
from .measure import first_call, peak_megabytes, race, run_parts, seconds, times, write_table
from .reference import Reference, peer_tf_mixed_norm

MODEL = {"loose": 0.2, "depth": 0.9}
WINDOW, RESPONSE = (-0.1, 0.4), (0.05, 0.15)


def read_inputs(window=WINDOW):
    evoked = sample.read_conditions()["Right Auditory"].crop(*window)
    return evoked, sample.read_forward(), sample.read_cov()


class Kept:
    """A call that keeps its last result, so that a slow peer runs no more than it is timed."""

    def __init__(self, function, *inputs, **options):
        self.call = partial(function, *inputs, **options)

    def __call__(self):
        self.result = self.call()


def timing_row(case, ours, theirs, target):
    row = {"Case": case, "Ours": seconds(ours), "MNE": seconds(theirs)}
    return row | {"Ratio": times(theirs / ours), "Target": target}


def agreement(reference, ours, theirs, excess):
    own, other = reference.support(ours), reference.support(theirs)
    return {
        "Sources: ours, MNE's, shared": f"{len(own)}, {len(other)}, {np.isin(own, other).sum()}",
        "MNE's objective over ours": f"{excess:+.0e}",
    }


def time_frequency_rows(inputs):
    reference = Reference(*inputs, **MODEL)
    problem = mne_sparse.InverseProblem(inputs[0].info, *inputs[1:], **MODEL)
    rows, ratios, peer_times = [], [], []
    for alpha in (50, 30):
        for wsize in ([16], [64], [16, 64]):
            options = {"alpha": alpha, "l1_ratio": 0.03, "wsize": wsize, "tstep": [4] * len(wsize)}
            options["pick_ori"] = "vector"
            peer = Kept(peer_tf_mixed_norm, *inputs, **MODEL, **options)
            ours, theirs = race(
                partial(mne_sparse.tf_mixed_norm, *inputs, **MODEL, **options), peer
            )
            ratios.append(theirs / ours)
            peer_times.append(theirs)
            fit = problem.tf_mixed_norm(inputs[0], debias=False, **options)
            excess = peer.result[1] / reference.time_frequency_objective(fit) - 1
            case = f"TF-MxNE, alpha {alpha}, window {' and '.join(map(str, wsize))}"
            row = timing_row(case, ours, theirs, "10x")
            rows.append(row | agreement(reference, fit.stc, peer.result[0], excess))
    mean = times(statistics.geometric_mean(ratios))
    rows.append({"Case": "geometric mean", "Ratio": mean, "Target": "20x"})
    (default,) = race(partial(mne_sparse.tf_mixed_norm, *inputs))
    return [*rows, timing_row("TF-MxNE, all defaults", default, min(peer_times), "3x")]


def gamma_row():
    inputs = read_inputs(RESPONSE)
    options = {"alpha": 0.2, "loose": 1.0, "pick_ori": "vector"}
    calls = [
        Kept(package.gamma_map, *inputs, **options) for package in (mne_sparse, mne.inverse_sparse)
    ]
    row = timing_row("gamma-MAP, free, alpha 0.2", *race(*calls), "30x")
    reference, estimates = Reference(*inputs, loose=1.0), [call.result for call in calls]
    ours, theirs = (reference.evidence(stc, options["alpha"]) for stc in estimates)
    return row | agreement(reference, *estimates, theirs / ours - 1)


def stability_rows(inputs):
    options = {"alpha": 60, **MODEL}
    resample = partial(mne_sparse.source_stability, *inputs)
    cases = {
        "100 resamples, alpha 60": partial(resample, **options),
        "100 resamples, alpha 60, `n_jobs=2`": partial(resample, **options, n_jobs=2),
        "100 resamples, all defaults": resample,
    }
    *ours, theirs = race(
        *cases.values(), partial(mne.inverse_sparse.mixed_norm, *inputs, **options)
    )
    return [
        timing_row(case, taken, 20 * theirs, "over 1x")
        for case, taken in zip(cases, ours, strict=True)
    ]


def calls():
    inputs = read_inputs()
    write_table(
        "speed_priors", [*time_frequency_rows(inputs), gamma_row(), *stability_rows(inputs)]
    )


def convergence():
    """Show that the supports meet once MNE runs on past its default tolerance."""
    inputs, rows = read_inputs(), []
    reference = Reference(*inputs, **MODEL)
    problem = mne_sparse.InverseProblem(inputs[0].info, *inputs[1:], **MODEL)
    for alpha, wsize in ((50, 16), (50, 64), (30, 16)):
        options = {"alpha": alpha, "l1_ratio": 0.03, "wsize": wsize, "tstep": 4, "tol": 1e-8}
        options |= {"debias": False, "pick_ori": "vector"}
        stc, objective = peer_tf_mixed_norm(*inputs, **MODEL, **options, maxit=5000)
        fit = problem.tf_mixed_norm(inputs[0], **options)
        excess = objective / reference.time_frequency_objective(fit) - 1
        case = {"Case": f"alpha {alpha}, window {wsize}"}
        rows.append(case | agreement(reference, fit.stc, stc, excess))
    write_table("convergence", rows)


def scaling():
    evoked, forward, cov = read_inputs()
    sizes = evoked, sample.oversampled(evoked, 10)
    by_hand = {"alpha": 50, "l1_ratio": 0.03, "wsize": 64, "tstep": 4, **MODEL}
    cases = {
        "TF-MxNE, alpha 50, window 64": partial(mne_sparse.tf_mixed_norm, **by_hand),
        "TF-MxNE, defaults": mne_sparse.tf_mixed_norm,
        "gamma-MAP, defaults": mne_sparse.gamma_map,
        "TV, defaults": mne_sparse.total_variation,
    }
    rows = []
    for case, function in cases.items():
        pair = [partial(function, data, forward, cov) for data in sizes]
        taken, memory = race(*pair), [peak_megabytes(call) for call in pair]
        row = {"Case": case}
        for data, *cost in zip(sizes, taken, memory, strict=True):
            row[f"{len(data.times)} samples"] = f"{seconds(cost[0])}, {cost[1]} MB"
        growth = f"{times(taken[1] / taken[0])}, {times(memory[1] / memory[0])}"
        rows.append(row | {"Growth": growth})
    write_table("scaling_priors", rows)


def interfaces():
    inputs, response = read_inputs(), read_inputs(RESPONSE)
    conditions = [evoked.crop(*WINDOW) for evoked in sample.read_conditions().values()]
    dense = response[0], sample.read_forward("all"), response[2]
    info = simulation.make_info()
    forward = simulation.make_forward(info, sample.ROOT / ".cache" / "subjects")
    sources = [simulation.Source((-55, -25, 8)), simulation.Source((30, -88, 5), peak=0.14)]
    made = simulation.simulate_epochs(info, forward, sources, n_trials=500)
    few, many = ((epochs, forward, made.noise_cov) for epochs in (made.epochs[:50], made.epochs))

    def each_trial(*inputs):
        return [stc.data.max() for stc in mne_sparse.mixed_norm(*inputs)]

    cases = {
        "`tf_mixed_norm`, four conditions": partial(
            mne_sparse.tf_mixed_norm, conditions, *inputs[1:]
        ),
        "`tf_mixed_norm`, 50-150 ms, all vertices": partial(mne_sparse.tf_mixed_norm, *dense),
        "`gamma_map`, 50-150 ms": partial(mne_sparse.gamma_map, *response),
        "`gamma_map`, 50-150 ms, all vertices": partial(mne_sparse.gamma_map, *dense),
        "`total_variation`, 50-150 ms": partial(mne_sparse.total_variation, *response),
        "`total_variation`, 50-150 ms, all vertices": partial(mne_sparse.total_variation, *dense),
        "`mixed_norm`, reading each of 50 trials": partial(each_trial, *few),
        "`mixed_norm`, reading each of 500 trials": partial(each_trial, *many),
        "`source_stability`, 50 trials": partial(mne_sparse.source_stability, *few),
        "`source_stability`, 500 trials": partial(mne_sparse.source_stability, *many),
    }
    rows = [
        {"Call": name, "Time": seconds(taken), "Peak memory": f"{peak_megabytes(call)} MB"}
        for (name, call), taken in zip(cases.items(), race(*cases.values()), strict=True)
    ]
    for function in ("tf_mixed_norm", "gamma_map", "total_variation"):
        taken = first_call("mne_sparse", function, RESPONSE, {})
        rows.append({"Call": f"`{function}`, 50-150 ms, first call", "Time": seconds(taken)})
    taken = first_call("mne_sparse", "total_variation", RESPONSE, {}, compiled=False)
    rows.append({"Call": "The same, with nothing compiled yet", "Time": seconds(taken)})
    write_table("interfaces_priors", rows)


if __name__ == "__main__":
    run_parts(calls, convergence, scaling, interfaces)
