"""Time PCA, order selection and NPAIRS: ``python -m benchmarks.speed_factors [PART]``."""

from functools import partial

import mne
import numpy as np
from nilearn.datasets import load_mni152_brain_mask
from nilearn.maskers import NiftiMasker
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA, FactorAnalysis
from sklearn.linear_model import RidgeClassifier

import mne_sparse
from mne_sparse import evaluation
from mne_sparse.decomposition import Decomposition, GeneralizablePCA
from mne_sparse.resampling.units import Units
from mne_sparse.simulation import simulate_blocks, simulate_factors

from . import factors
from .measure import in_new_process, peak_megabytes, race, run_parts, seconds, times, write_table

_FIRST_FIT = """
from time import perf_counter
import numpy as np
X = np.random.default_rng(0).standard_normal((100, 1000))
start = perf_counter()
from mne_sparse.decomposition import GeneralizablePCA
GeneralizablePCA(verbose="error").fit(X)
print(perf_counter() - start)
"""


def brain(n_samples=300):
    return simulate_factors(n_samples, 50_000, (4000, 2000, 1000)).X


def row(case, peer, ours, theirs):
    return {
        "Case": case,
        "Ours": seconds(ours),
        "Peer": peer,
        "Its time": seconds(theirs),
        "Ratio": times(theirs / ours),
    }


def _inflation(model, X, new):
    """Return the deviation of 20 components' training scores, over that of new samples'."""
    return np.mean(model.fit_transform(X).std(axis=0)[:20] / model.transform(new).std(axis=0)[:20])


def calls():
    (X, new), rows = np.split(brain(600), 2), []
    for name, data in (("float64", X), ("float32", X.astype(np.float32))):
        models = GeneralizablePCA(20), GeneralizablePCA(298), PCA(svd_solver="full")
        few, all_, theirs = race(*(partial(model.fit, data) for model in models))
        inflation = ", ".join(f"{_inflation(models[k], data, new):.2f}" for k in (0, 2))
        case = f"Rescaled PCA, 20 components, {name}"
        rows.append(row(case, "Full PCA", few, theirs) | {"Inflation: ours, peer's": inflation})
        rows.append(row(f"Rescaled PCA, all components, {name}", "Full PCA", all_, theirs))

    y, orders = np.arange(len(X)) % 2, np.arange(1, 21)
    splits = Units(np.arange(len(X)), "samples").halves(50, np.random.default_rng(0), y)
    loop = partial(factors.npairs_loop, X, y, orders=orders)
    ours, full, randomised, plain = race(
        partial(evaluation.npairs, evaluation.CanonicalVariates(), X, y, values=orders),
        partial(loop, splits[:5]),
        partial(loop, splits[:5], solver="randomized"),
        partial(loop, splits[:1], shares_pca=False, solver="auto"),
    )
    case = "NPAIRS, 50 splits, 20 orders"
    rows.append(row(case, "A PCA and an LDA for each order and half", ours, 50 * plain))
    rows.append(row(case, "One exact PCA for each half", ours, 10 * full))
    rows.append(row(case, "One randomised PCA for each half", ours, 10 * randomised))

    X = brain(1000)
    Q = PCA(999, svd_solver="full").fit_transform(X)
    span, axes, theirs = race(
        partial(GeneralizablePCA(998, rescale="span").fit, X),
        partial(GeneralizablePCA(998).fit, X),
        lambda: [factors.left_out(Q, j, "span") for j in range(0, 1000, 50)],
    )
    rows.append(
        row('1,000 samples, all components, `"span"`', "The loop of SVDs", span, 50 * theirs)
    )
    rows.append(
        row('1,000 samples, all components, `"axes"`', "The loop of SVDs", axes, 50 * theirs)
    )
    write_table("speed_factors", rows)


def _curve_row(data, curve, fit):
    row = {"Data": data, "Every order, 5 folds": seconds(curve), "One fit": seconds(fit)}
    return row | {"Fits per fold": f"{curve / fit / 5:.2f}"}


def curves():
    rows = []
    for shape in ((300, 50_000), (1000, 1000), (300_000, 64)):
        X = simulate_factors(*shape, autocorrelation=0.5).X
        curve, *fits = race(
            partial(evaluation.select_order, GeneralizablePCA(), X),
            partial(GeneralizablePCA(10, rescale=None).fit, X[: len(X) * 4 // 5]),
            partial(PCA(10).fit, X[: len(X) * 4 // 5]),
        )
        rows.append(_curve_row("{:,} x {:,}".format(*shape), curve, min(fits)))
    X, orders = simulate_factors(20_000, 64, autocorrelation=0.5).X, range(1, 11)
    for model, data in (FactorAnalysis(10), X), (NMF(10), X - X.min()), (KMeans(10), X):
        curve, fit = race(
            partial(evaluation.select_order, model, data, orders=orders),
            partial(model.fit, data[: len(X) * 4 // 5]),
        )
        rows.append(_curve_row(f"20,000 x 64, {type(model).__name__}", curve, fit))
    write_table("speed_order_curve", rows)


def interfaces():
    X, made = brain(), simulate_blocks(load_mni152_brain_mask(4), n_runs=6)
    eeg = simulate_factors(300_000, 64, autocorrelation=0.9).X.T * 1e-6
    raw = mne.io.RawArray(eeg, mne.create_info(64, 250.0, "eeg"))
    cleaner = NiftiMasker(made.mask_img, detrend=True, standardize="zscore_sample")
    on_runs, on_raw = GeneralizablePCA(mask=made.mask_img), GeneralizablePCA().fit(raw)
    npairs = partial(evaluation.npairs, X=made.imgs, y=made.y, mask=made.mask_img)
    factor_model, small = Decomposition(FactorAnalysis(3)).fit(X), simulate_factors().X
    cases = {
        "Default PCA, 200 x 100": partial(GeneralizablePCA().fit, small),
        "Default PCA, 300 x 50,000 (120 MB)": partial(GeneralizablePCA().fit, X),
        "Factor analysis's `score` of that": partial(factor_model.score, X),
        "Default PCA, Raw of 64 x 300,000 (154 MB)": partial(GeneralizablePCA().fit, raw),
        "`remove` from that Raw": partial(on_raw.remove, raw, [0]),
        "Default PCA, 6 runs of 64 x 29,398": partial(on_runs.fit, made.imgs),
        "The same, detrended and standardised": partial(
            GeneralizablePCA(mask=cleaner).fit, made.imgs
        ),
        "`plot`": partial(mne_sparse.plot, on_runs, show=False),
        "`npairs` of those runs, canonical variates": partial(
            npairs, evaluation.CanonicalVariates()
        ),
        "`npairs`, ridge classifier": partial(npairs, RidgeClassifier()),
        "`npairs`, 10 principal components": partial(npairs, GeneralizablePCA(10), y=None),
    }
    rows = [
        {"Call": name, "Time": seconds(race(call)[0]), "Peak memory": f"{peak_megabytes(call)} MB"}
        for name, call in cases.items()
    ]
    for name, compiled in (
        ("First call, with imports", True),
        ("With nothing compiled yet", False),
    ):
        rows.append({"Call": name, "Time": seconds(in_new_process(_FIRST_FIT, compiled=compiled))})
    write_table("interfaces_factors", rows)


if __name__ == "__main__":
    run_parts(calls, curves, interfaces)
