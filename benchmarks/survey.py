"""Every interface on inputs that no other benchmark uses, at a usual size and at ten times it.

Run as ``python -m benchmarks.survey [sources voxels regions factors arrays outputs commands
cores]``.
"""

import os
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import joblib
import matplotlib.pyplot as plt
import mne
import nibabel as nib
import numpy as np
import pandas as pd
from nilearn import datasets
from nilearn.decomposition import CanICA
from nilearn.image import index_img, math_img
from nilearn.surface import SurfaceImage
from scipy import ndimage
from sklearn.covariance import GraphicalLassoCV
from sklearn.decomposition import NMF, PCA, FactorAnalysis
from sklearn.linear_model import RidgeClassifier
from tensorly.decomposition import non_negative_parafac_hals, tucker

import mne_sparse
from mne_sparse import connectome, decoding, decomposition, evaluation, multiway, simulation
from mne_sparse.solvers.threads import one_blas_thread
from tests.results import MAKERS, Inputs, Results
from tests.viz.test_viewers import options_for

from .measure import (
    in_new_process,
    peak_megabytes,
    run_parts,
    seconds,
    times,
    write_table,
)

plt.switch_backend("agg")
_SCRATCH = TemporaryDirectory()
FOLDER = Path(_SCRATCH.name)
_IN_3D = "brain", "cones", "dipoles"


def _timed(call):
    start = perf_counter()
    call()
    plt.close("all")
    return perf_counter() - start


def _quickest(call):
    """Time a call, and once more if it is short, as the first may have compiled."""
    taken = _timed(call)
    return min(taken, _timed(call)) if taken < 15 else taken


def _survey(name, make):
    """``make(scale)`` returns the input's values, the calls by name, and the peers of some."""
    _, calls, peers = make(1)
    usual = {label: _quickest(call) for label, call in calls.items()}
    beside = {
        label: f"{peer}: {times(_quickest(call) / usual[label])}"
        for label, (peer, call) in peers.items()
    }
    values, calls, _ = make(10)
    floor, rows = _quickest(values.copy), []
    for label, call in calls.items():
        large = _timed(call)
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


def _draw(result, viewer=None, options=None):
    drawn = mne_sparse.plot(result, viewer, show=False, **options or {})
    if isinstance(drawn, plt.Figure):
        drawn.canvas.draw()


def _outputs(result):
    path, kind = FOLDER / f"{type(result).__name__}.h5", type(result).__name__
    return {
        f"plot({kind})": partial(_draw, result),
        f"report({kind})": partial(mne_sparse.report, result),
        f"save({kind})": partial(mne_sparse.save, result, path, overwrite=True),
        f"load({kind})": partial(mne_sparse.load, path),
    }


def _recording(scale):
    """CTF's 275 gradiometers over a volume grid."""
    info = mne.channels.read_meg_canonical_info("ctf275")
    info = mne.pick_info(info, mne.pick_types(info, meg=True, ref_meg=False))
    info["dev_head_t"] = mne.Transform(
        "meg", "head", nib.affines.from_matvec(np.eye(3), (0, 0, 0.04))
    )
    sphere, rng = mne.make_sphere_model((0, 0, 0.04), None), np.random.default_rng(0)
    grid = mne.setup_volume_source_space(
        pos=9 / scale ** (1 / 3), sphere=(0, 0, 0.04, 0.08), exclude=10
    )
    forward = mne.make_forward_solution(info, None, grid, sphere)
    G, places = forward["sol"]["data"], forward["source_rr"]
    sources = [
        np.linalg.norm(places - at, axis=1).argmin() for at in ((0.05, 0, 0.06), (-0.05, 0, 0.06))
    ]
    courses = np.exp(-(((np.arange(100) - np.array([[40], [60]])) / 10) ** 2))
    signal = G[:, 3 * np.array(sources) + 1] @ courses * 2e-8
    cov = mne.make_ad_hoc_cov(info, std={"mag": float(abs(signal).max())})
    noise = abs(signal).max() * rng.standard_normal((40, *signal.shape))
    return mne.EpochsArray(signal + noise, info), forward, cov


def _source_calls(scale):
    epochs, forward, cov = _recording(scale)
    inputs = (evoked := epochs.average()), forward, cov
    names = "mixed_norm", "minimum_current", "tf_mixed_norm", "gamma_map", "total_variation"
    calls = {name: partial(getattr(mne_sparse, name), *inputs) for name in names}
    problem = mne_sparse.InverseProblem(evoked.info, forward, cov)
    calls["mixed_norm_path"] = partial(problem.mixed_norm_path, evoked)
    calls["mixed_norm(epochs)"] = lambda: problem.mixed_norm(epochs).time_courses
    calls["source_stability, 20"] = partial(problem.source_stability, epochs, n_resamples=20)
    fit = problem.mixed_norm(evoked)
    calls["SourceFit.to_data_frame"] = fit.to_data_frame
    peer = partial(mne.inverse_sparse.mixed_norm, *inputs, fit.alpha)
    return forward["sol"]["data"], calls | _outputs(fit), {"mixed_norm": ("MNE", peer)}


def _cortex(n_samples):
    """Smooth noise on fsaverage5, and six classes that each raise a patch."""
    mesh, rng = datasets.load_fsaverage()["pial"], np.random.default_rng(0)
    y, parts = np.tile(np.arange(6), n_samples // 6), {}
    for side, part in mesh.parts.items():
        values = rng.standard_normal((len(part.coordinates), len(y)), np.float32)
        for k in range(6):
            near = np.linalg.norm(part.coordinates - part.coordinates[100 * k], axis=1) < 8
            values[np.ix_(near, y == k)] += 1
        parts[side] = values
    return SurfaceImage(mesh, parts), y.astype(str)


def _voxel_calls(scale):
    image, y = _cortex(60 * scale)
    groups = np.arange(len(y)) * 5 // len(y)
    model = decoding.StabilitySelection(n_resamples=20)
    model.fit(image, y, groups=groups)
    variates = evaluation.CanonicalVariates()
    atlas, ica = decomposition.MultiSubjectDictionary(6), decomposition.InfomaxICA(6)
    maps = [index_img(image, k) for k in range(0, len(y), 6)]
    calls = {
        "StabilitySelection.fit, 20": partial(model.fit, image, y, groups=groups),
        "StabilitySelection.predict": partial(model.predict, image),
        "StabilitySelection.to_data_frame": model.to_data_frame,
        'plot(..., "surface")': partial(_draw, model, "surface"),
        "CanonicalVariates.fit": partial(variates.fit, image, y, groups=groups),
        "CanonicalVariates.predict": partial(variates.predict, image),
        "consensus": partial(evaluation.consensus, maps),
        "roc_curves": partial(evaluation.roc_curves, maps, math_img("map > 2", map=maps[0])),
        "npairs(RidgeClassifier)": partial(
            evaluation.npairs, RidgeClassifier(), image, y, groups=groups
        ),
        "learning_curves": partial(
            evaluation.learning_curves, RidgeClassifier(), image, y, n_splits=5
        ),
        "MultiSubjectDictionary(6).fit": partial(atlas.fit, [image] * 3),
        "InfomaxICA(6).fit": partial(ica.fit, image),
    }
    for name in "transform", "score", "subject_maps":
        calls[f"MultiSubjectDictionary.{name}"] = partial(getattr(atlas, name), [image])
    peers = {"InfomaxICA(6).fit": ("Nilearn", partial(CanICA(n_components=6).fit, [image]))}
    return np.vstack(list(image.data.parts.values())), calls | _outputs(model), peers


def _subjects(count):
    made = simulation.simulate_population(
        n_subjects=count, n_regions=80, n_volumes=300, bandwidth=0.6, rng=7
    )
    return [pd.DataFrame(series.astype(np.float32)).add_prefix("r") for series in made.series]


def _region_calls(scale):
    tables = _subjects(8 * scale)
    model = connectome.GroupGraphLasso().fit(tables)
    calls = {
        "GroupGraphLasso.fit": partial(connectome.GroupGraphLasso().fit, tables),
        "GroupGraphLasso.transfer": partial(model.transfer, tables),
        "GroupGraphLasso.score": partial(model.score, tables),
        "GraphLasso.fit, as sessions": partial(connectome.GraphLasso().fit, tables),
        "compare_estimators": partial(connectome.compare_estimators, tables),
        "find_communities": partial(connectome.find_communities, model),
        "Communities.mutual_information": connectome.find_communities(model).mutual_information,
    }
    calls |= {
        f"GroupGraphLasso.{name}": getattr(model, name) for name in ("to_data_frame", "to_networkx")
    }
    peer = partial(GraphicalLassoCV().fit, pd.concat(tables).astype(float))
    peers = {"GraphLasso.fit, as sessions": ("scikit-learn", peer)}
    return np.array(tables), calls | _outputs(model), peers


def _raw(n_samples):
    laws, memories = ["laplace"] * 8, np.linspace(0, 0.8, 8)
    X = simulation.simulate_mixture(n_samples, 128, laws, autocorrelations=memories, rng=7).X
    info = mne.create_info(mne.channels.make_standard_montage("biosemi128").ch_names, 250, "eeg")
    return mne.io.RawArray(1e-5 * X.T, info.set_montage("biosemi128"))


def _factor_calls(scale):
    raw, d = _raw(15_000 * scale), decomposition
    models = d.GeneralizablePCA(), d.InfomaxICA(), d.MolgedeySchusterICA(), d.MeanFieldICA(8)
    models += d.IndependentFactorAnalysis(3), d.ConvolutiveICA(4, n_lags=3, n_source_lags=2)
    calls = {f"{model!r}.fit": partial(model.fit, raw) for model in models}
    for model in models[3:]:
        calls[f"{type(model).__name__}.remove"] = partial(model.remove, raw, [0])
    ica, few = d.InfomaxICA(8).fit(raw), raw.get_data(range(8)).T
    calls |= {
        name: partial(getattr(ica, name), raw) for name in ("transform", "score", "get_sources")
    }
    calls |= {name: partial(getattr(ica, name), raw, [0]) for name in ("remove", "back_project")}
    calls |= {
        "CausalICA.fit, 8 channels": partial(d.CausalICA().fit, few),
        "asymmetry_test": partial(d.asymmetry_test, raw),
        "consensus_components, 6": partial(evaluation.consensus_components, ica, raw, n_runs=6),
        "select_order(FactorAnalysis), 3": partial(
            evaluation.select_order, FactorAnalysis(), raw, orders=[4, 8, 12]
        ),
        "select_order(NMF), 8 channels": partial(
            evaluation.select_order, NMF(), abs(few), orders=[1, 2, 3]
        ),
    }
    theirs = mne.preprocessing.ICA(
        8, method="picard", fit_params={"ortho": False, "extended": True}
    )
    peers = {
        "GeneralizablePCA().fit": (
            "scikit-learn",
            lambda: PCA("mle").fit_transform(raw.get_data().T),
        ),
        "InfomaxICA().fit": ("MNE", partial(theirs.fit, raw)),
        "get_sources": ("MNE", partial(theirs.get_sources, raw)),
        "remove": ("MNE", lambda: theirs.apply(raw.copy(), exclude=[0])),
    }
    return raw.get_data(), calls | _outputs(ica), peers


def _study(count):
    """Each subject has 102 magnetometers, and a burst that is stronger in one condition."""
    info = mne.channels.read_meg_canonical_info("neuromag")
    info, rng = mne.pick_info(info, mne.pick_types(info, meg="mag")), np.random.default_rng(0)
    wave = np.outer(rng.standard_normal(102), np.hanning(300) * np.sin(np.arange(300) / 4))
    events = np.c_[np.arange(30), np.zeros(30, int), np.arange(30) % 2 + 1]
    noise = (
        ndimage.gaussian_filter1d(rng.standard_normal((30, 102, 300)), 1) for _ in range(count)
    )
    return [
        mne.EpochsArray(1e-13 * (0.2 * events[:, 2:, None] * wave + one), info, events)
        for one in noise
    ]


def _array_calls(scale):
    subjects = _study(4 * scale)
    array, joined = (
        multiway.wavelet_measure(subjects).astype(np.float32),
        mne.concatenate_epochs(subjects[:scale]),
    )
    model, fits = (
        multiway.Parafac(2).fit(array),
        [multiway.Parafac(2, n_init=1).fit(array.isel(subject=k)) for k in range(4 * scale)],
    )
    calls = {
        "wavelet_measure": partial(multiway.wavelet_measure, subjects, "induced"),
        "apply_baseline": partial(multiway.apply_baseline, array, (None, 0.1)),
        "as_array": partial(multiway.as_array, subjects),
        "Parafac(2).fit": partial(model.fit, array),
        "Parafac.split_half": partial(model.split_half, array),
        "Tucker(2).fit": partial(multiway.Tucker(2).fit, array),
        "Tucker(2, n_init=1).fit": partial(multiway.Tucker(2, n_init=1).fit, array),
        "anova": partial(multiway.anova, array),
        "cluster_components": partial(multiway.cluster_components, fits),
        "ShiftedParafac().fit": partial(multiway.ShiftedParafac().fit, joined),
        "find_artifacts": partial(multiway.find_artifacts, joined),
        "track_coherence": partial(multiway.track_coherence, joined, joined.ch_names[0]),
    }
    calls["Artifacts.apply"] = partial(multiway.find_artifacts(joined).apply, joined)
    calls["Parafac.reconstruct"] = model.reconstruct
    peers = {
        "Parafac(2).fit": (
            "TensorLy",
            partial(non_negative_parafac_hals, array.values, 2, init="random"),
        ),
        "Tucker(2).fit": ("TensorLy", partial(tucker, array.values, [2] * 5, init="random")),
    }
    peers["Tucker(2, n_init=1).fit"] = peers["Tucker(2).fit"]
    return np.array([epochs.get_data() for epochs in subjects]), calls | _outputs(model), peers


def sources():
    _survey("sources", _source_calls)


def voxels():
    _survey("voxels", _voxel_calls)


def regions():
    _survey("regions", _region_calls)


def factors():
    _survey("factors", _factor_calls)


def arrays():
    _survey("arrays", _array_calls)


def outputs():
    """Draw, report, save and load a small result of every kind."""
    results, rows = Results(Inputs(FOLDER)), []
    os.environ["SUBJECTS_DIR"] = str(FOLDER)
    for name in MAKERS:
        result, row = results[name], {"Result": name}
        for label, call in _outputs(result).items():
            row[f"`{label.partition('(')[0]}`"] = seconds(_quickest(call))
        named = {
            viewer: _quickest(
                partial(_draw, result, viewer, options_for(name, viewer, results.inputs))
            )
            for viewer in mne_sparse.viewers(result)
            if viewer not in _IN_3D
        }
        if named:
            slowest = max(named, key=named.get)
            row["The slowest host's viewer"] = f"`{slowest}`: {seconds(named[slowest])}"
        rows.append(row)
    write_table("survey_outputs", rows)


def commands():
    epochs, forward, cov = _recording(1)
    epochs.average().save(FOLDER / "s-ave.fif"), forward.save(FOLDER / "s-fwd.fif")
    cov.save(FOLDER / "s-cov.fif"), _raw(15_000).save(FOLDER / "s_raw.fif")
    for k, table in enumerate(_subjects(3)):
        table.to_csv(FOLDER / f"s{k}.csv", index=False)
    made = simulation.simulate_blocks(n_runs=3)
    for k, image in enumerate(made.imgs):
        image.to_filename(FOLDER / f"r{k}.nii.gz")
    pd.DataFrame({"y": made.y}).to_csv(FOLDER / "y.csv", index=False)
    runs = "r0.nii.gz r1.nii.gz r2.nii.gz"
    lines = [
        "demo",
        "localize s-ave.fif --forward s-fwd.fif --cov s-cov.fif",
        f"recover {runs} --labels y.csv",
        "connectome s0.csv s1.csv s2.csv",
        f"atlas {runs} -n 6",
        "decompose s_raw.fif",
        "view mne-sparse-atlas/atlas.h5 --out atlas.png",
    ]
    code = (
        "import contextlib, os, time; start = time.perf_counter(); os.chdir({folder!r})\n"
        "from mne_sparse.cli.main import main\n"
        "with contextlib.redirect_stdout(None): main({words})\n"
        "print(time.perf_counter() - start)"
    )
    rows = []
    for line in lines:
        own = code.format(folder=str(FOLDER), words=[*line.split(), "--quiet", "--overwrite"])
        cached, fresh = (seconds(in_new_process(own, compiled=one)) for one in (True, False))
        rows.append(
            {"Command": f"`{line.split()[0]}`", "Time": cached, "With nothing compiled": fresh}
        )
    start = (
        "import mne, time; t = time.perf_counter()\n"
        "import mne_sparse; print(time.perf_counter() - t)"
    )
    rows.append(
        {
            "Command": "`import mne_sparse`, after MNE",
            "Time": seconds(in_new_process(start, compiled=True)),
        }
    )
    script = [Path(sys.executable).with_name("mne-sparse"), "--help"]
    rows.append(
        {
            "Command": "`--help`",
            "Time": seconds(_quickest(partial(subprocess.run, script, capture_output=True))),
        }
    )
    write_table("survey_commands", rows)


def cores():
    (epochs, forward, cov), (image, y), tables = _recording(3), _cortex(120), _subjects(24)
    raw, subjects = _raw(60_000), _study(12)
    array, graph = multiway.wavelet_measure(subjects), connectome.GroupGraphLasso().fit(tables)
    calls = {
        "source_stability": partial(
            mne_sparse.source_stability, epochs, forward, cov, n_resamples=40
        ),
        "StabilitySelection": lambda **jobs: decoding.StabilitySelection(
            n_resamples=20, **jobs
        ).fit(image, y),
        "GroupGraphLasso": lambda **jobs: connectome.GroupGraphLasso(**jobs).fit(tables),
        "transfer": lambda **jobs: graph.set_params(**jobs).transfer(tables),
        "MultiSubjectDictionary": lambda **jobs: decomposition.MultiSubjectDictionary(
            6, **jobs
        ).fit([image] * 6),
        "npairs": partial(evaluation.npairs, RidgeClassifier(), image, y),
        "select_order": partial(evaluation.select_order, FactorAnalysis(), raw, orders=[4, 8]),
        "consensus_components": partial(
            evaluation.consensus_components, decomposition.InfomaxICA(8), raw
        ),
        "wavelet_measure": partial(multiway.wavelet_measure, subjects),
        "Parafac": lambda **jobs: multiway.Parafac(3, n_init=6, **jobs).fit(array),
        "track_coherence": partial(multiway.track_coherence, subjects[0], subjects[0].ch_names[0]),
        "anova": partial(multiway.anova, array),
    }
    rows = []
    for name, call in calls.items():
        with one_blas_thread():
            one = _quickest(partial(call, n_jobs=1))
        two = _quickest(partial(call, n_jobs=2))
        with joblib.parallel_config("loky"):
            apart = _quickest(partial(call, n_jobs=2))
        gains = {"Gain of two": times(one / two), "Of two processes": times(one / apart)}
        rows.append({"Call": f"`{name}`", "One core": seconds(one)} | gains)
    write_table("survey_cores", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(sources, voxels, regions, factors, arrays, outputs, commands, cores)
