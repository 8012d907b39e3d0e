"""Score stability selection: ``python -m benchmarks.accuracy_decoding [PART]``."""

import itertools
import warnings
from functools import partial

import nibabel as nib
import numpy as np
import pandas as pd
from scipy import fft, ndimage, signal, stats
from sklearn.cluster import FeatureAgglomeration
from sklearn.feature_selection import f_regression
from sklearn.linear_model import LassoCV
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score

from mne_sparse import simulation
from mne_sparse.decoding import StabilitySelection
from mne_sparse.resampling import parallel_map

from . import fmri
from .measure import mean_and_error, run_parts, write_table

N_NULL_RUNS = 200


def ours(made, **options):
    return StabilitySelection(adjacency=made.adjacency, **options).fit(made.X, made.y).scores_


def f_test(made):
    return f_regression(made.X, made.y)[0]


def lasso(made):
    return LassoCV(alphas=30, eps=0.01, max_iter=5000).fit(made.X, made.y).coef_


def frem(made):
    from nilearn.decoding import FREMRegressor

    return FREMRegressor(mask=made.mask_img, cv=30).fit(made.imgs, made.y).coef_img_["beta"]


def space_net(made):
    from nilearn.decoding import SpaceNetRegressor

    return SpaceNetRegressor(mask=made.mask_img, cv=3, verbose=0).fit(made.imgs, made.y).coef_


def clustered_inference(made):
    from hidimstat import DesparsifiedLasso, EnCluDL

    clustering = FeatureAgglomeration(500, connectivity=made.adjacency)
    model = EnCluDL(DesparsifiedLasso(), clustering, n_bootstraps=10, random_state=0)
    model.fit_importance(made.X.astype(float), made.y)
    return -np.log(model.pvalues_), model.importances_


def compare(name, methods, cases, **fixed):
    """Write each method's average precision in each cell of (side, patches, smoothing, seed)."""

    def score(case):
        side, n_patches, smoothing, seed = case
        made = simulation.simulate_patches(
            side=side, n_patches=n_patches, smoothing=smoothing, rng=seed, **fixed
        )
        row = {"Side": side, "Smoothing": smoothing}
        for title, method in methods.items():
            maps = method(made)
            maps = maps if isinstance(maps, tuple) else [maps]
            row[title] = max(made.precision_recall(one).average_precision for one in maps)
        return row

    with warnings.catch_warnings(action="ignore"):
        table = pd.DataFrame(parallel_map(score, cases, n_jobs=-1))
    cells = table.groupby(["Side", "Smoothing"]).mean().map("{:.2f}".format).reset_index()
    mean = {"Side": "mean"} | {title: mean_and_error(table[title]) for title in methods}
    write_table(name, [*cells.astype(str).to_dict("records"), mean])


def plane():
    cells = itertools.product((2, 4, 8), (1, 2, 4), range(10))
    cases = [
        (side, 64 // side**2, width, seed) for seed, (side, width, _) in enumerate(cells, 7000)
    ]
    methods = {
        "Ours": ours,
        "F-test": f_test,
        "Lasso": lasso,
        "Ours, by CV": partial(ours, n_clusters="cv", alpha="cv"),
        "Plain": partial(ours, method="plain"),
        "Bolasso": partial(ours, method="bolasso"),
    }
    compare("recovery_plane", methods, cases)


def brain():
    cells = itertools.product((2, 4, 6), (1, 2), range(2))
    cases = [(side, 3, width, seed) for seed, (side, width, _) in enumerate(cells, 8000)]
    methods = {"Ours": ours, "F-test": f_test, "FREM": frem, "SpaceNet": space_net}
    compare(
        "recovery_brain",
        methods | {"hidimstat": clustered_inference},
        cases,
        mask="brain",
        n_samples=200,
    )


def null_design(kind, rng):
    """Return the target and the groups."""
    runs, blocks = np.repeat(np.arange(4), 32), np.tile(np.repeat([0, 1], 8), 8)
    if kind == "independent subjects":
        return rng.standard_normal(64), np.arange(64)
    if kind == "subjects with 8 volumes each":
        return np.repeat(np.arange(16) % 2, 8), np.repeat(np.arange(16), 8)
    if kind == "blocks in 8 runs":
        return blocks, np.repeat(np.arange(8), 16)
    if kind == "blocks in 4 runs":
        return blocks, runs
    if kind == "blocks in 1 run":
        return blocks, np.zeros(128)
    if kind == "blocks in random order, 4 runs":
        return np.concatenate([rng.permutation([0.0, 1, 2, 3]) for _ in range(4)]).repeat(8), runs
    if kind == "random events in 4 runs":
        return rng.integers(2, size=128), runs
    return autocorrelated(rng.standard_normal(128), runs, 0.9), runs


def autocorrelated(white, groups, memory):
    """Filter each group, which are equally long, into a stationary series of its own."""
    runs = white.reshape(len(np.unique(groups)), -1, *white.shape[1:]).copy()
    runs[:, 0] /= np.sqrt(1 - memory**2)
    return signal.lfilter([1], [1, -memory], runs, axis=1).reshape(white.shape)


def null_data(kind, seed, high_pass=False):
    rng = np.random.default_rng(seed)
    y, groups = null_design(kind, rng)
    made = simulation.simulate_patches(
        small_plane(), n_samples=len(y), n_patches=1, side=1, rng=rng
    )
    X = autocorrelated(made.X, groups, 0.3 if high_pass else 0.8)
    if high_pass:
        spectra = fft.dct(X.reshape(len(np.unique(groups)), -1, X.shape[1]), axis=1)
        spectra[:, : 1 + spectra.shape[1] // 16] = 0
        X = fft.idct(spectra, axis=1).reshape(X.shape)
    return X, y, groups, made.adjacency


def small_plane():
    return nib.Nifti1Image(np.ones((16, 16, 1), np.uint8), np.eye(4))


def null():
    def has_support(kind, high_pass, shuffled, seed):
        X, y, groups, adjacency = null_data(kind, seed, high_pass)
        model = StabilitySelection(adjacency=adjacency, n_resamples=4, random_state=seed)
        model.fit(X, y, groups=np.arange(len(y)) if shuffled else groups)
        return model.get_support(n_permutations=39).any()

    def rate(*design):
        seeds = range(9000, 9000 + N_NULL_RUNS)
        with warnings.catch_warnings(action="ignore"):
            count = sum(parallel_map(partial(has_support, *design), seeds, n_jobs=-1))
        low, high = stats.binomtest(count, N_NULL_RUNS).proportion_ci()
        return f"{count / N_NULL_RUNS:.3f} ({low:.2f} to {high:.2f})"

    subjects = ["independent subjects", "subjects with 8 volumes each"]
    series = ["blocks in 8 runs", "blocks in 4 runs", "blocks in random order, 4 runs"]
    series += ["random events in 4 runs", "a slow regressor in 4 runs", "blocks in 1 run"]
    rows = [{"Design": kind, "Slow noise": rate(kind, False, False)} for kind in subjects + series]
    for row in rows[len(subjects) :]:
        row["High-passed"] = rate(row["Design"], True, False)
    wrong = {"Design": "blocks in 4 runs, shuffling single volumes"}
    write_table("family_wise_error", [*rows, wrong | {"Slow noise": rate(series[1], False, True)}])


def power():
    def score(case):
        side, smoothing, seed = case
        made = simulation.simulate_patches(
            side=side, n_patches=64 // side**2, smoothing=smoothing, rng=seed
        )
        model = StabilitySelection(adjacency=made.adjacency, n_resamples=50)
        support = model.fit(made.X, made.y, groups=range(256)).get_support()
        distances = ndimage.distance_transform_edt(made.weights.reshape(32, 64) == 0).ravel()
        counts = np.histogram(distances[support], [0, 0.5, 2.5, np.inf])[0]
        return {"Side": side, "Smoothing": smoothing} | dict(zip(columns, counts, strict=True))

    columns = "In a patch, of 64", "Within 2.5 pixels of one", "Farther"
    cells = itertools.product((2, 4, 8), (1, 4), range(3))
    cases = [(side, width, seed) for seed, (side, width, _) in enumerate(cells, 6000)]
    table = pd.DataFrame(parallel_map(score, cases, n_jobs=-1)).groupby(["Side", "Smoothing"])
    write_table("power", table.mean().round(1).reset_index().astype(str).to_dict("records"))


def real():
    imgs, y, runs = fmri.read_haxby()
    decoder = partial(StabilitySelection, mask=fmri.HAXBY / "mask.nii.gz")
    model = decoder().fit(imgs, y, groups=runs)
    peaks = [
        fmri.peak_voxel(decoder(random_state=seed).fit(imgs, y, groups=runs).scores_img_)
        for seed in range(20)
    ]
    cv = {"groups": runs, "cv": LeaveOneGroupOut(), "params": {"groups": runs}}
    accuracy = cross_val_score(decoder(), imgs, y, **cv).mean()
    halves = [
        decoder().fit(list(itertools.compress(imgs, half)), y[half], groups=runs[half]).scores_
        for half in (runs < 6, runs >= 6)
    ]
    maps, target = fmri.read_emotion()
    emotion = StabilitySelection(mask=fmri.EMOTION / "mask.nii.gz")
    peak = emotion.fit(maps, target, groups=range(30)).to_data_frame(0.05).iloc[0]
    distance = np.linalg.norm(peak[["x", "y", "z"]] - fmri.EMOTION_PEAK_MM)
    measures = {
        "Haxby: peak voxel, and its p": f"{peaks[0]}, {model.to_data_frame(0.05).p[0]:.2f}",
        "Haxby: seeds of 20 with a known peak": sum(p in fmri.HAXBY_PEAKS for p in peaks),
        "Haxby: seeds of 20 with one next to it": sum(
            abs(np.subtract(fmri.HAXBY_PEAKS, p)).max(axis=1).min() == 1 for p in peaks
        ),
        "Haxby: accuracy, leaving one run out": f"{accuracy:.3f}",
        "Haxby: correlation of runs 1-6 and 7-12": f"{np.corrcoef(halves)[0, 1]:.2f}",
        "Emotion: distance from the known peak, and p": f"{distance:.1f} mm, {peak.p:.2f}",
    }
    write_table("decoding_real", [{"Measure": k, "Value": v} for k, v in measures.items()])


if __name__ == "__main__":
    run_parts(real, plane, null, power, brain)
