"""Multiway models beside TensorLy, and wavelet measures beside MNE.

Run as ``python -m benchmarks.speed_multiway [parafac tucker wavelets interfaces]``.
"""

import warnings
from functools import partial
from time import perf_counter

import numpy as np
import tensorly
from sklearn.base import clone
from tensorly import decomposition as peer

from mne_sparse import multiway

from . import tensors
from .measure import in_new_process, peak_megabytes, race, run_parts, seconds, times, write_table

_FIRST_CALL = """
import numpy as np
from time import perf_counter
X = np.random.default_rng(0).random((20, 20, 20))
start = perf_counter()
from mne_sparse import multiway
multiway.Parafac(3, non_negative=True).fit(X)
print(perf_counter() - start)
"""


def _arrays():
    itpc = np.ascontiguousarray(tensors.visual_itpc())
    thin = np.ascontiguousarray(tensors.planted((15, 40, 7000), 5, noise=0.3, positive=True)[0])
    small = np.ascontiguousarray(tensors.planted((20, 20, 20), 4, noise=0.1, positive=True)[0])
    amino = np.ascontiguousarray(tensors.read_amino().clip(0))
    return {"ITPC": (itpc, 6), "Amino acids": (amino, 3), "Small": (small, 4), "Thin": (thin, 5)}


def _row(name, X, kind, model, peers, dense):
    """Report the fastest of the peers whose error is within 1% of their best."""

    def error(fitted):
        return np.linalg.norm(X - fitted) / np.linalg.norm(X)

    ours, runs = error(model.fit(X).reconstruct().values), []
    for label, call in peers.items():
        start = perf_counter()
        result = call()
        runs.append((perf_counter() - start, error(dense(result)), label))
    taken, theirs, label = min(run for run in runs if run[1] <= 1.01 * min(run[1] for run in runs))
    quick = next(
        (
            loose
            for loose in (clone(model).set_params(tol=tol) for tol in np.logspace(-2, -10, 17))
            if error(loose.fit(X).reconstruct().values) <= theirs * (1 + 1e-6)
        ),
        None,
    )
    calls = [partial(one.fit, X) for one in (model, quick or model)]
    own, equal, taken = race(*calls, peers[label]) if taken < 3 else [*race(*calls), taken]
    return {
        "Array": f"{name}, {' x '.join(map(str, X.shape))}",
        "Model": kind,
        "TensorLy": f"{seconds(taken)} ({label})",
        "Its error": f"{theirs:.6f}",
        "Ours to that error": seconds(equal) if quick else "not reached",
        "Ratio": times(taken / equal) if quick else "",
        "Ours to the default `tol`": seconds(own),
        "Our error": f"{ours:.6f}",
        "Memory": f"{1 + peak_megabytes(partial(model.fit, X)) * 1e6 / X.nbytes:.2f}"
        if X.size > 1e6
        else "",
    }


def _starts(X, functions, rank):
    return {
        f"{name}{init}": partial(function, X, rank, init=init, random_state=0)
        for name, function in functions.items()
        for init in ("random", "svd")
    }


def parafac():
    free = {"": peer.parafac, "line search, ": partial(peer.parafac, linesearch=True)}
    positive = {
        "HALS, ": peer.non_negative_parafac_hals,
        "multiplicative, ": peer.non_negative_parafac,
    }
    rows = []
    for name, (X, rank) in _arrays().items():
        for kind, functions in ("free", free), ("non-negative", positive):
            model = multiway.Parafac(rank, non_negative=functions is positive, n_init=1)
            rows.append(
                _row(
                    name,
                    X,
                    f"{kind}, {rank}",
                    model,
                    _starts(X, functions, rank),
                    tensorly.cp_to_tensor,
                )
            )
    write_table("parafac_speed", rows)


def tucker():
    positive = {
        "HALS, ": peer.non_negative_tucker_hals,
        "multiplicative, ": partial(peer.non_negative_tucker, n_iter_max=100),
    }
    rows = []
    for name, (X, rank) in _arrays().items():
        ranks = np.minimum(rank, X.shape).tolist()
        for kind, functions in ("orthogonal", {"": peer.tucker}), ("non-negative", positive):
            model = multiway.Tucker(ranks, non_negative=functions is positive, n_init=1)
            rows.append(
                _row(
                    name,
                    X,
                    f"{kind}, {rank}",
                    model,
                    _starts(X, functions, ranks),
                    tensorly.tucker_to_tensor,
                )
            )
    write_table("tucker_speed", rows)


def wavelets():
    subjects = tensors.read_visual()
    cells = [
        {name: one[name][:12].set_eeg_reference() for name in one.event_id}
        for one in subjects.values()
    ]
    options = {key: tensors.WAVELETS[key] for key in ("freqs", "n_cycles", "decim")}

    def theirs():
        return np.array(
            [
                [
                    e.compute_tfr("morlet", average=True, return_itc=True, **options)[1].data
                    for e in one.values()
                ]
                for one in cells
            ]
        )

    ours = partial(multiway.wavelet_measure, cells, **tensors.WAVELETS)
    array, (own, taken) = ours(), race(ours, theirs)
    difference = abs(array.transpose("subject", "condition", ...) - theirs()).max()
    row = {"Ours": seconds(own), "MNE": seconds(taken), "Ratio": times(taken / own)}
    row |= {
        "Largest difference": f"{float(difference):.0e}",
        "Memory": f"{peak_megabytes(ours) * 1e6 / array.nbytes:.2f}",
    }
    write_table("wavelet_speed", [row])


def interfaces():
    subjects = {name: one.set_eeg_reference() for name, one in tensors.read_visual().items()}
    array, one = multiway.wavelet_measure(subjects), next(iter(subjects.values()))
    model, gaps = (
        multiway.Parafac(4).fit(array),
        array.where(np.random.default_rng(0).random(array.shape) > 0.3),
    )
    calls = {
        "`wavelet_measure`": partial(multiway.wavelet_measure, subjects),
        "`Parafac(4)`": partial(multiway.Parafac(4).fit, array),
        "`Parafac(4, n_jobs=2)`": partial(multiway.Parafac(4, n_jobs=2).fit, array),
        "`Parafac(4)`, 30% missing": partial(multiway.Parafac(4).fit, gaps),
        '`Parafac(4, loss="kl")`': partial(multiway.Parafac(4, loss="kl").fit, array),
        "`Parafac()`": partial(multiway.Parafac().fit, array),
        "`split_half`": partial(model.split_half, array),
        "`Tucker(4)`": partial(multiway.Tucker(4).fit, array),
        "`anova`, three effects": partial(multiway.anova, array, [name[3] for name in subjects]),
        "`ShiftedParafac(2)`, one subject": partial(multiway.ShiftedParafac(2).fit, one),
        "`find_artifacts`, one subject": partial(multiway.find_artifacts, one),
        "`track_coherence`, one subject": partial(multiway.track_coherence, one, "Oz"),
    }
    rows = [
        {"Call": name, "Time": seconds(race(call)[0]), "Memory": f"{peak_megabytes(call)} MB"}
        for name, call in calls.items()
    ]
    for name, compiled in ("compiled code cached", True), ("compiling", False):
        rows.append(
            {
                "Call": f"Import and first small fit, {name}",
                "Time": seconds(in_new_process(_FIRST_CALL, compiled=compiled)),
            }
        )
    write_table("multiway_interfaces", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(parafac, tucker, wavelets, interfaces)
