"""Time stability selection: ``python -m benchmarks.speed_decoding [PART]``."""

import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import nibabel as nib
import numpy as np
from nilearn import datasets
from scipy import sparse
from sklearn.cluster import ward_tree as peer_ward_tree
from sklearn.linear_model import lasso_path

from mne_sparse import simulation
from mne_sparse.decoding import StabilitySelection
from mne_sparse.solvers.ward import cut, ward_tree

from . import fmri
from .measure import in_new_process, peak_megabytes, race, run_parts, seconds, times, write_table

_FIRST_FIT = """
from time import perf_counter
from mne_sparse import simulation
made = simulation.simulate_patches()
imgs = made.imgs
start = perf_counter()
from mne_sparse.decoding import StabilitySelection
StabilitySelection(mask=made.mask_img, verbose="error").fit(imgs, made.y)
print(perf_counter() - start)
"""


def simulate(mask=fmri.EMOTION / "mask.nii.gz", n_samples=200, smoothing=1):
    return simulation.simulate_patches(mask, n_samples=n_samples, smoothing=smoothing)


def peer_loop(made, model):
    """Repeat the fit of ``model`` with scikit-learn: a tree per resample, a path per scale."""
    rng, scores = np.random.default_rng(0), np.zeros(made.X.shape[1])
    X, adjacency = (made.X - made.X.mean(axis=0)) / made.X.std(axis=0), made.adjacency
    for _ in range(model.n_resamples_):
        rows = rng.permutation(len(X))[: round(0.75 * len(X))]
        data, y = X[rows] * rng.choice([0.5, 1], len(scores)), made.y[rows] - made.y[rows].mean()
        tree = peer_ward_tree(data.T, connectivity=adjacency, n_clusters=model.n_clusters_[-1])[0]
        for count in model.n_clusters_:
            labels = cut(tree.astype(np.int32), len(scores), count)
            pool = sparse.csr_array((1 / np.bincount(labels)[labels], (labels, range(len(labels)))))
            means = (pool @ (data - data.mean(axis=0)).T).T
            alphas = np.array(model.alpha_) * abs(y @ means).max() / len(y)
            scores += np.count_nonzero(lasso_path(means, y, alphas=alphas)[1], axis=1)[labels]
    return scores


def higra_tree(points, adjacency):
    import higra

    graph, upper = higra.UndirectedGraph(len(points)), sparse.triu(adjacency, 1)
    graph.add_edges(upper.row, upper.col)
    return higra.binary_partition_tree_ward_linkage(graph, points)


def calls():
    from nilearn.decoding import FREMRegressor

    made, rows, results = simulate(), [], {}
    points, adjacency = np.ascontiguousarray(made.X.T, float), made.adjacency

    def add(case, peer, ours, theirs, target="", **more):
        row = {"Case": case, "Ours": seconds(ours), "Peer": f"{peer}: {seconds(theirs)}"}
        rows.append(row | {"Ratio": times(theirs / ours), "Target": target} | more)

    def kept(name, call):
        return lambda: results.update({name: call()})

    def precisions(*maps):
        values = (made.precision_recall(one).average_precision for one in maps)
        return {"Average precision": ", ".join(f"{value:.2f}" for value in values)}

    ours, theirs, higra = race(
        partial(ward_tree, points, adjacency),
        partial(peer_ward_tree, points, connectivity=adjacency),
        partial(higra_tree, points, adjacency),
    )
    add("One Ward tree, double precision", "scikit-learn", ours, theirs, "10x")
    add("The same", "higra", ours, higra)

    model = StabilitySelection(adjacency=adjacency).fit(made.X, made.y)
    with warnings.catch_warnings(action="ignore"):
        taken = race(
            partial(model.fit, made.X, made.y), kept("loop", partial(peer_loop, made, model))
        )
        add(
            "Whole fit, from an array",
            "the same loop",
            *taken,
            "20x",
            **precisions(model.scores_, results["loop"]),
        )
        for n_jobs, target in ((1, "2x"), (2, "")):
            model = StabilitySelection(mask=made.mask_img, n_jobs=n_jobs)
            frem = FREMRegressor(mask=made.mask_img, cv=30, n_jobs=n_jobs)
            taken = race(
                lambda model=model: model.fit(made.imgs, made.y).scores_img_,
                partial(frem.fit, made.imgs, made.y),
            )
            maps = precisions(model.scores_, frem.coef_img_["beta"])
            add(f"Images to score image, `n_jobs={n_jobs}`", "FREM", *taken, target, **maps)
    write_table("speed_decoding", rows)


def scaling():
    rows, brain = [], datasets.load_mni152_brain_mask(2)
    for n_voxels in (23_000, 57_500, 230_000):
        inside = np.asarray(brain.dataobj).ravel() != 0
        inside[np.flatnonzero(inside)[n_voxels:]] = False
        mask = nib.Nifti1Image(inside.reshape(brain.shape).astype(np.uint8), brain.affine)
        made = simulate(mask, 1000, 1.5)
        size, model = made.X.nbytes / 1e6, StabilitySelection(adjacency=made.adjacency)
        with TemporaryDirectory() as folder:
            paths = [Path(folder) / f"{run}.nii" for run in range(10)]
            for path, X in zip(paths, np.split(made.X, 10), strict=True):
                simulation.PatchSimulation(X, made.y, made.weights, mask).imgs.to_filename(path)
            cases = {
                "an array": (partial(model.fit, made.X, made.y), size),
                "ten files": (partial(StabilitySelection(mask=mask).fit, paths, made.y), 0),
            }
            for name, (call, held) in cases.items():
                start, peak = perf_counter(), peak_megabytes(call) + held
                taken = perf_counter() - start
                row = {"Voxels": f"{n_voxels:,}", "From": name, "Time": seconds(taken)}
                rows.append(
                    row | {"Peak memory": f"{peak:.0f} MB", "Over the data": times(peak / size)}
                )
    write_table("scaling_decoding", rows)


def interfaces():
    made, rough, small = simulate(), simulate(smoothing=0), simulation.simulate_patches()
    classes = np.searchsorted(np.quantile(made.y, [0.25, 0.5, 0.75]), made.y)
    brain = partial(StabilitySelection, adjacency=made.adjacency)
    fitted = StabilitySelection(mask=made.mask_img).fit(made.imgs, made.y)
    cases = {
        "Unsmoothed images": partial(brain().fit, rough.X, rough.y),
        "Four classes": partial(brain(task="classification").fit, made.X, classes),
        "Scale and penalty by cross-validation": partial(
            brain(n_clusters="cv", alpha="cv").fit, made.X, made.y
        ),
        "Plain stability selection": partial(brain(method="plain").fit, made.X, made.y),
        "Bolasso": partial(brain(method="bolasso").fit, made.X, made.y),
        "Fit and `threshold`": lambda: brain().fit(made.X, made.y).threshold(),
        "Fit and `threshold`, `n_jobs=2`": lambda: brain(n_jobs=2).fit(made.X, made.y).threshold(),
        "`predict`, from images": partial(fitted.predict, made.imgs),
        "2,048 pixels, 256 samples": partial(
            StabilitySelection(mask=small.mask_img).fit, small.imgs, small.y
        ),
    }
    rows = [
        {"Call": name, "Time": seconds(race(call)[0]), "Peak memory": f"{peak_megabytes(call)} MB"}
        for name, call in cases.items()
    ]
    for name, compiled in (("The same, first call", True), ("With nothing compiled yet", False)):
        rows.append({"Call": name, "Time": seconds(in_new_process(_FIRST_FIT, compiled=compiled))})
    write_table("interfaces_decoding", rows)


if __name__ == "__main__":
    run_parts(calls, scaling, interfaces)
