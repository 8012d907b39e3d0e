"""Time the ICA family: ``python -m benchmarks.speed_ica [PART]``."""

import warnings
from functools import partial

import mne
import numpy as np
from nilearn.datasets import load_mni152_brain_mask
from picard import picard

import mne_sparse
from mne_sparse import decomposition, evaluation
from mne_sparse.decomposition import ConvolutiveICA, InfomaxICA
from mne_sparse.simulation import simulate_blocks, simulate_mixture
from mne_sparse.solvers.independent.mean_field import mean_field
from mne_sparse.solvers.independent.recursion import Filters, Series
from mne_sparse.solvers.threads import one_blas_thread

from . import ica
from .measure import in_new_process, peak_megabytes, race, run_parts, seconds, times, write_table

_FIRST_FIT = """
from time import perf_counter
import numpy as np
X = np.random.default_rng(0).laplace(size=(1000, 3))
start = perf_counter()
from mne_sparse.decomposition import {name}
{name}(3, verbose="error").fit(X)
print(perf_counter() - start)
"""


def long_recording():
    return simulate_mixture(300_000, 64, ["laplace"] * 56 + ["uniform"] * 8, noise=1.0).X


def whitened(X):
    return np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[0] * np.sqrt(len(X))


def infomax():
    rows = []
    for name, X in (
        ("`eeglab`, 32 x 30,504", ica.read_eeglab().get_data().T),
        ("64 x 300,000", long_recording()),
    ):
        white, found = whitened(X), {}

        def ours(X=X, found=found):
            found["Ours"] = InfomaxICA(X.shape[1]).fit(X).time_courses_

        def of_mne(white=white, found=found):
            W = mne.preprocessing.infomax(white, extended=True, random_state=0)
            found["MNE's extended Infomax"] = white @ W.T

        def of_picard(label, X=X, found=found, **options):
            found[label] = picard(X.T, random_state=0, **options)[2].T

        same = {"ortho": False, "extended": True, "tol": 1e-4}
        peers = (
            of_mne,
            partial(of_picard, "Picard, a plain call"),
            partial(of_picard, "Picard, our model and `tol`", **same),
        )
        # Each peer gets the better of one BLAS thread and all.
        taken, *theirs = race(ours, *peers, *map(one_blas_thread(), peers))
        for label, time in zip(
            found, [taken, *np.reshape(theirs, (2, -1)).min(axis=0)], strict=True
        ):
            gain = ica.infomax_gain(white, found[label].T @ white / len(white))
            row = {
                "Data": name,
                "Solver": label,
                "Time": seconds(time),
                "Likelihood": f"{gain:.4f}",
            }
            rows.append(row | {"Ratio": times(time / taken) if label != "Ours" else ""})
    write_table("speed_infomax", rows)


def orders():
    rows, counts = [], range(2, 31)
    made = simulate_mixture(30_000, 40, ["laplace"] * 12, noise=1.0)
    for name, X in (
        ("`eeglab`", ica.read_eeglab().get_data().T),
        ("12 sources, 40 x 30,000", made.X),
    ):
        found = {}

        def sweep(X=X, found=found):
            found["sweep"] = evaluation.select_order(
                InfomaxICA(), X, orders=counts, criterion="bic"
            ).best

        def cold(X=X, found=found):
            found["cold"] = counts[np.argmin([InfomaxICA(count).fit(X).bic_ for count in counts])]

        warm, separate = race(sweep, cold)
        row = {"Data": name, "`select_order`": seconds(warm), "Separate fits": seconds(separate)}
        rows.append(
            row | {"Ratio": times(separate / warm), "Best": "{sweep}, {cold}".format(**found)}
        )
    write_table("speed_ica_orders", rows)


def loops():
    rows = []

    def add(case, ours, reference):
        taken, theirs = race(one_blas_thread()(ours), one_blas_thread()(reference))
        rows.append(
            {
                "Case": case,
                "Ours": seconds(taken),
                "NumPy": seconds(theirs),
                "Ratio": times(theirs / taken),
            }
        )

    for prior, n in (
        ("laplace", 5000),
        ("laplace", 50_000),
        ("exponential", 50_000),
        ("binary", 50_000),
    ):
        made = simulate_mixture(n, 10, [prior] * 5, noise=1.0)
        A, X = made.filters[0], made.X + (prior == "binary") * made.filters[0].sum(axis=0)
        A = 2 * A if prior == "binary" else A
        inputs = X @ A.T, A @ A.T, np.linalg.lstsq(A.T, X.T)[0].T, prior
        shape = np.tile(np.array([[0.5, 0.5], [0, 1], [0, 0]])[:, None], (1, 5, 1))
        ours = partial(mean_field, *inputs, shape, True, 1e-4)
        add(
            f"Mean field, 5 {prior} sources, {n:,} samples",
            ours,
            partial(ica.mean_field, *inputs, 1e-4),
        )
    for n, width in ((3000, 5), (30_000, 5), (300_000, 5), (30_000, 16)):
        made = simulate_mixture(n, width, ["laplace"] * 5, n_lags=10)
        series, h = Series.of(made.X, np.zeros(n, int), 11), np.tile([1, -0.5, 0.1], (5, 1))

        def ours(series=series, A=made.filters, h=h):
            point = Filters(series, A, h)
            return point.loss, point.gradient

        P = np.linalg.pinv(made.filters[0])
        if width == 5:
            add(
                f"The recursion, {n:,} samples",
                lambda series=series, A=made.filters, h=h: Filters(series, A, h).s,
                lambda X=made.X, P=P, A=made.filters: ica.recur(X @ P, A[1:] @ P),
            )
        if n == 30_000:
            case = f"Convolutive loss and gradient, {width} x {n:,}"
            add(case, ours, partial(ica.convolutive, made.X, made.filters, h))
    write_table("speed_ica_loops", rows)


def delays():
    raw = ica.read_eeglab()
    peer = mne.preprocessing.ICA(method="infomax", fit_params={"extended": True}, random_state=0)
    fit = partial(peer.fit, raw)
    ours, *theirs = race(
        partial(ConvolutiveICA(5, n_lags=10).fit, raw), fit, one_blas_thread()(fit)
    )
    row = {"Five sources, ten lags": seconds(ours), "MNE's extended Infomax": seconds(min(theirs))}
    write_table("speed_convolutive", [row | {"Ratio": times(min(theirs) / ours)}])


def interfaces():
    warnings.simplefilter("ignore", RuntimeWarning)
    raw, made = ica.read_eeglab(), simulate_blocks(load_mni152_brain_mask(4), n_runs=6)
    fitted = InfomaxICA().fit(raw)
    cases = {
        "`InfomaxICA()`": partial(InfomaxICA().fit, raw),
        "Its `remove`": partial(fitted.remove, raw, [0]),
        "Its `plot`": partial(mne_sparse.plot, fitted, show=False),
        "`consensus_components` of it": partial(evaluation.consensus_components, InfomaxICA(), raw),
        "`MolgedeySchusterICA()`": partial(decomposition.MolgedeySchusterICA().fit, raw),
        "`MeanFieldICA(10)`": partial(decomposition.MeanFieldICA(10).fit, raw),
        "`IndependentFactorAnalysis(5)`": partial(
            decomposition.IndependentFactorAnalysis(5).fit, raw
        ),
        "`ConvolutiveICA(5)`": partial(ConvolutiveICA(5).fit, raw),
        "`CausalICA()`": partial(decomposition.CausalICA().fit, raw),
        "`asymmetry_test`": partial(decomposition.asymmetry_test, raw),
        "`InfomaxICA()`, 64 x 300,000 (154 MB)": partial(InfomaxICA().fit, long_recording()),
        "`InfomaxICA()`, 6 runs of 64 x 29,398": partial(
            InfomaxICA(mask=made.mask_img).fit, made.imgs
        ),
    }
    rows = [
        {"Call": name, "Time": seconds(race(call)[0]), "Peak memory": f"{peak_megabytes(call)} MB"}
        for name, call in cases.items()
    ]
    for name in ("InfomaxICA", "MeanFieldICA", "ConvolutiveICA"):
        both = (in_new_process(_FIRST_FIT.format(name=name), compiled=c) for c in (True, False))
        rows.append(
            {
                "Call": f"First `{name}` with imports; with nothing compiled",
                "Time": "; ".join(map(seconds, both)),
            }
        )
    write_table("interfaces_ica", rows)


if __name__ == "__main__":
    run_parts(infomax, orders, loops, delays, interfaces)
