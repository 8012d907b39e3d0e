"""Validate the ICA family: ``python -m benchmarks.accuracy_ica [PART]``."""

from functools import partial

import numpy as np
import pandas as pd
from nilearn.maskers import NiftiMasker
from sklearn.base import clone

from mne_sparse.decomposition import (
    CausalICA,
    ConvolutiveICA,
    IndependentFactorAnalysis,
    InfomaxICA,
    MeanFieldICA,
    MolgedeySchusterICA,
    asymmetry_test,
)
from mne_sparse.resampling import match_components
from mne_sparse.simulation import amari_index, simulate_mixture

from . import fmri, ica
from .measure import mean_and_error, run_parts, write_table

LAPLACE, COLOURS = ["laplace"] * 3, [0.9, 0.3, -0.5]
# The data, and the model whose assumptions they meet.
SCENES = {
    "Laplace and uniform, no noise": (
        partial(simulate_mixture, 2000, 3, ["laplace", "uniform", "uniform"], noise=0.0),
        InfomaxICA(3),
    ),
    "Laplace, high noise": (
        partial(simulate_mixture, 5000, 5, LAPLACE, noise=1.5),
        MeanFieldICA(3),
    ),
    "Binary": (
        partial(simulate_mixture, 2000, 4, ["binary"] * 3, noise=0.8),
        MeanFieldICA(3, prior="binary"),
    ),
    "Ten binary": (
        partial(simulate_mixture, 4000, 14, ["binary"] * 10, noise=1.5),
        MeanFieldICA(10, prior="binary"),
    ),
    "Positive": (
        partial(simulate_mixture, 2000, 5, ["exponential"] * 3, noise=0.7),
        MeanFieldICA(3, prior="exponential"),
    ),
    "Binary, positive and Laplace": (
        partial(simulate_mixture, 2000, 5, ["binary", "exponential", "laplace"], noise=0.7),
        IndependentFactorAnalysis(3),
    ),
    "Coloured Gaussian": (
        partial(simulate_mixture, 5000, 5, ["gaussian"] * 3, noise=0.1, autocorrelations=COLOURS),
        MolgedeySchusterICA(3),
    ),
    "Delays": (
        partial(simulate_mixture, 3000, 5, LAPLACE, noise=0.05, n_lags=2),
        ConvolutiveICA(3),
    ),
}
CLEAR = {
    "Infomax, 3 sources": (InfomaxICA(), partial(simulate_mixture, 1000)),
    "Infomax, 3 autocorrelated sources": (
        InfomaxICA(),
        partial(simulate_mixture, 2000, autocorrelations=0.5),
    ),
    "Infomax in spatial mode, 3 maps": (
        InfomaxICA(mode="spatial"),
        lambda rng: _transposed(simulate_mixture(2000, 60, rng=rng)),
    ),
    "Molgedey-Schuster, 3 sources": (
        MolgedeySchusterICA(),
        partial(simulate_mixture, 2000, 10, ["gaussian"] * 3, autocorrelations=COLOURS),
    ),
    "Mean field, 3 sources": (MeanFieldICA(), partial(simulate_mixture, 1000)),
    "Mean field, 3 binary sources in 2 channels": (
        MeanFieldICA(prior="binary"),
        partial(simulate_mixture, 1000, 2, ["binary"] * 3, noise=0.1),
    ),
    "Independent factors, 3 sources": (
        IndependentFactorAnalysis(),
        partial(simulate_mixture, 1000),
    ),
    "Convolutive, 3 sources, 2 lags, 3 channels": (
        ConvolutiveICA(),
        partial(simulate_mixture, 3000, 3, noise=0.0, n_lags=2, autocorrelations=0.7),
    ),
    "Convolutive, 3 sources, 4 lags, 10 channels": (
        ConvolutiveICA(),
        partial(simulate_mixture, 3000, 10, noise=0.05, n_lags=4, autocorrelations=0.5),
    ),
    "Convolutive, 3 coloured sources, no lag": (
        ConvolutiveICA(),
        partial(simulate_mixture, 3000, 10, noise=0.05, autocorrelations=COLOURS),
    ),
}
NULLS = {
    "White sources": {},
    "Coloured sources": {"autocorrelations": [0.98, 0.8, -0.5]},
    "Coloured sources in epochs of 50": {"autocorrelations": [0.98, 0.8, -0.5]},
    "Delays of up to 2 samples": {"n_lags": 2},
}


def _transposed(made):
    return type(made)(made.X.T, made.filters[0].T, made.sources.T[None])


def contribution_error(model, made):
    """Return the squared error of what each source adds to the channels, over its power."""
    true = np.array([made.contribution(k) for k in range(made.sources.shape[1])])
    found = np.array([model.back_project(made.X, k) for k in range(model.n_components_)])
    true, found = (
        (one - one.mean(axis=1, keepdims=True)).reshape(len(one), -1) for one in (true, found)
    )
    pairs = match_components(true, found)
    return np.sum((true[pairs.first] - found[pairs.second]) ** 2) / np.sum(true**2)


def errors(scene, seed):
    simulate, own = SCENES[scene]
    made = simulate(rng=seed)
    rival = MolgedeySchusterICA(3) if isinstance(own, InfomaxICA) else InfomaxICA(own.n_components)
    fits = clone(own).fit(made.X), rival.fit(made.X)
    return [
        (amari_index(fit.components_, made.filters[0]), contribution_error(fit, made))
        for fit in fits
    ]


def wins():
    rows = []
    for scene, (_, model) in SCENES.items():
        found = np.array([errors(scene, seed) for seed in range(30)])
        row = {"Sources": scene, "Model": f"`{type(model).__name__}`"}
        for k, measure in enumerate(("Amari index", "Error")):
            own, rival = (mean_and_error(pd.Series(found[:, side, k]), 3) for side in (0, 1))
            row |= {measure: own, f"{measure} of the rival": rival}
        rows.append(row)
    write_table("ica_wins", rows)


def is_found(case, seed):
    model, simulate = CLEAR[case]
    made = simulate(rng=seed)
    model = clone(model).fit(made.X)
    return (getattr(model, "n_lags_", 0) + 1, model.n_components_) == made.filters.shape[:2]


def orders():
    rows = [
        {"Case": case, "Found": f"{np.mean([is_found(case, s) for s in range(50)]):.0%}"}
        for case in CLEAR
    ]
    write_table("ica_orders", rows)


def rejections(case, seeds, n_permutations=199):
    groups = np.arange(400) // 50 if "epochs" in case else None
    data = (simulate_mixture(400, 5, **NULLS[case], rng=seed).X for seed in seeds)
    test = partial(asymmetry_test, groups=groups, n_permutations=n_permutations)
    return np.mean([test(X, rng=seed).p_value <= 0.05 for X, seed in zip(data, seeds, strict=True)])


def asymmetry():
    write_table(
        "ica_asymmetry",
        [{"Case": c, "Rejected at 5%": f"{rejections(c, range(1000)):.1%}"} for c in NULLS],
    )


def random_structure(count, n_samples, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.uniform(0.4, 0.9, (count, count)) * rng.choice([-1, 1], (count, count))
    B, order = np.tril(sizes * (rng.random(sizes.shape) < 2.5 / count), -1), rng.permutation(count)
    B = B[np.ix_(order, order)]
    return rng.laplace(size=(n_samples, count)) @ np.linalg.inv(np.eye(count) - B).T, B


def causes():
    rows = []
    for count, n_samples in ((5, 500), (10, 2000), (30, 5000)):
        drawn = [random_structure(count, n_samples, seed) for seed in range(30)]
        true = np.array([B for _, B in drawn])
        found = np.array([CausalICA().fit(X).effects_ for X, _ in drawn])
        both = (true != 0) & (found != 0)
        row = {
            "Variables": count,
            "Samples": n_samples,
            "Precision": f"{both.sum() / np.sum(found != 0):.3f}",
        }
        row["Recall"] = f"{both.sum() / np.sum(true != 0):.3f}"
        rows.append(row | {"Mean error of a weight": f"{abs(true - found)[both].mean():.3f}"})
    write_table("ica_causes", rows)


def blink():
    """Return the kurtosis of the blink, its correlation with FPz, and FPz's kurtosis without it."""
    raw = ica.read_eeglab()
    model = InfomaxICA().fit(raw)
    k, before = model.kurtosis_.argmax(), raw.get_data("FPz")[0]
    after = model.remove(raw, k).get_data("FPz")[0]
    correlation = np.corrcoef(model.time_courses_[:, k], before)[0, 1]
    return model.kurtosis_[k], correlation, pd.Series(before).kurt(), pd.Series(after).kurt()


def replication(first, second, standardize=None):
    """Find the map that follows the blocks best in the first runs, and its match in the second."""
    table = pd.read_csv(fmri.HAXBY / "labels.txt", sep=" ", names=["label", "run"])
    masker = NiftiMasker(fmri.HAXBY / "mask.nii.gz", detrend=True, standardize=standardize)
    maps, follows = [], []
    for runs in (first, second):
        model = InfomaxICA(mask=masker).fit([fmri.HAXBY / f"run-{r:02d}_bold.nii.gz" for r in runs])
        blocks = table.label[(table.run + 1).isin(runs)] != "rest"
        maps.append(model.components_)
        follows.append(abs(np.corrcoef(blocks, model.time_courses_.T)[0, 1:]))
    pair = match_components(maps[0][follows[0].argmax()], maps[1])
    return (follows[0].max(), follows[1][pair.second[0]]), pair.similarity, len(maps[0])


def real():
    kurtosis, correlation, before, after = blink()
    rows = [
        {"": "`eeglab`: highest kurtosis of a component", "Value": f"{kurtosis:.0f}"},
        {"": "Its correlation with FPz", "Value": f"{correlation:.2f}"},
        {
            "": "Kurtosis of FPz, before and after its removal",
            "Value": f"{before:.1f}, {after:.1f}",
        },
    ]
    odd, even = range(1, 13, 2), range(2, 13, 2)
    for name, halves, standardize in (
        ("runs 1 and 2", ([1], [2]), None),
        ("odd and even runs", (odd, even), None),
        ("the same, standardised", (odd, even), "zscore_sample"),
    ):
        follows, repeats, count = replication(*halves, standardize)
        rows.append({"": f"`haxby_slice`, {name}: components", "Value": count})
        rows.append(
            {"": "Correlation with the blocks, in each", "Value": "{:.2f}, {:.2f}".format(*follows)}
        )
        rows.append({"": "Correlation of the two maps", "Value": f"{repeats:.2f}"})
    write_table("ica_real", rows)


if __name__ == "__main__":
    run_parts(wins, orders, asymmetry, causes, real)
