"""What must not matter to any method: units, the order of things, and the number of jobs."""

import signal
import subprocess
import sys
import time
from copy import deepcopy
from types import SimpleNamespace

import mne
import numpy as np
import psutil
import pytest

from mne_sparse import (
    InverseProblem,
    connectome,
    decoding,
    decomposition,
    evaluation,
    multiway,
    simulation,
)
from mne_sparse.solvers import memory
from tests.checks import assert_close

SEEDS = range(2)
PRIORS = "mixed_norm", "minimum_current", "tf_mixed_norm", "gamma_map", "total_variation"
FACTOR_MODELS = [
    decomposition.GeneralizablePCA(),
    decomposition.InfomaxICA(),
    decomposition.MolgedeySchusterICA(3),
    decomposition.MeanFieldICA(3),
    decomposition.IndependentFactorAnalysis(3),
    decomposition.ConvolutiveICA(3, n_lags=0, n_source_lags=1),
]


def drawn(seed):
    rng = np.random.default_rng(seed)
    return rng, 10.0 ** (rng.uniform(4, 13) * (-1) ** seed)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("method", PRIORS)
def test_sources_ignore_units_and_the_order_of_channels(method, seed, results):
    (rng, unit), inputs = drawn(seed), results.inputs
    evoked, cov, forward = inputs.evoked, inputs.trials.noise_cov, inputs.forwards["surface"]
    other = evoked.copy().reorder_channels(rng.permutation(evoked.ch_names).tolist())
    other.data *= unit
    scaled = cov.copy()
    scaled["data"] = cov.data * unit**2
    given = deepcopy((other.data, scaled.data, forward["sol"]["data"]))
    first, second = (
        getattr(InverseProblem(data.info, forward, noise), method)(data)
        for data, noise in ((evoked, cov), (other, scaled))
    )
    assert_close(second.stc.data / unit, first.stc.data, 0.02)
    assert first.gap >= 0 and second.gap >= 0 and second.converged
    assert all(
        map(np.array_equal, given, (other.data, scaled.data, forward["sol"]["data"]), strict=True)
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("model", FACTOR_MODELS, ids=lambda model: type(model).__name__)
def test_components_ignore_units_and_the_order_of_features(model, seed):
    rng, unit = drawn(seed)
    X = simulation.simulate_mixture(
        1500, 7, autocorrelations=(0.0, 0.4, 0.8), noise=0.1, rng=seed
    ).X
    order = rng.permutation(7)
    (other := unit * X[:, order]).flags.writeable = False
    first, second = deepcopy(model).fit(X), deepcopy(model).fit(other)
    assert_close(second.maps_ / unit, first.maps_[:, order], 0.03)


@pytest.mark.parametrize("seed", SEEDS)
def test_graphs_ignore_units_jobs_and_the_order_of_subjects_and_regions(seed):
    rng, unit = drawn(seed)
    series = simulation.simulate_population(
        n_subjects=4, n_regions=15, n_communities=3, bandwidth=0.5, rng=seed
    ).series
    subjects, regions = rng.permutation(4), rng.permutation(15)
    others = [unit * rng.uniform(0.1, 10, 15) * series[k] for k in subjects]
    for one in others:
        one.flags.writeable = False
    first = connectome.GroupGraphLasso().fit(series)
    second = connectome.GroupGraphLasso(n_jobs=2).fit(others)
    assert_close(second.partial_correlations_, first.partial_correlations_[subjects], 1e-3)
    assert min(first.gap_, second.gap_) >= 0
    # The order of the regions can decide between candidates whose rough fits tie.
    reordered = [one[:, regions] for one in series]
    merit = connectome.GroupGraphLasso().fit(reordered).path_.merit.max()
    assert merit == pytest.approx(first.path_.merit.max(), abs=1e-3)
    third = connectome.GroupGraphLasso(first.alpha_, shrinkage=first.shrinkage_).fit(reordered)
    assert_close(third.precisions_, first.precisions_[:, regions][:, :, regions], 1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_scores_of_voxels_ignore_units_and_jobs(seed, patches):
    _, unit = drawn(seed)
    (X := unit * patches.X.astype(float)).flags.writeable = False
    options = {"adjacency": patches.adjacency, "n_resamples": 10}
    first = decoding.StabilitySelection(**options).fit(patches.X, patches.y)
    second = decoding.StabilitySelection(**options, n_jobs=2).fit(X, patches.y / unit)
    assert_close(second.scores_, first.scores_, 0.05)
    assert_close(second.predict(X) * unit, first.predict(patches.X), 0.01)
    assert min(first.gap_, second.gap_) >= 0


@pytest.mark.parametrize("seed", SEEDS)
def test_an_atlas_ignores_units_jobs_and_the_order_of_subjects(seed, networks):
    rng, unit = drawn(seed)
    series = [image.get_fdata()[networks.mask_img.get_fdata() > 0].T for image in networks.imgs]
    first = decomposition.MultiSubjectDictionary(5).fit(series)
    second = decomposition.MultiSubjectDictionary(5, n_jobs=2).fit(
        [unit * series[k] for k in rng.permutation(6)]
    )
    assert_close(second.components_, first.components_, 0.05)
    assert min(first.gap_, second.gap_) >= 0


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [multiway.Parafac, multiway.Tucker])
def test_multiway_models_ignore_units_jobs_and_the_order_of_channels_and_subjects(
    kind, seed, results
):
    (rng, unit), subjects = drawn(seed), results.inputs.subjects
    others = {
        name: subjects[name]
        .copy()
        .apply_function(lambda x: unit * x)
        .reorder_channels(rng.permutation(subjects[name].ch_names).tolist())
        for name in rng.permutation(list(subjects)).tolist()
    }
    first = kind(1).fit(multiway.wavelet_measure(subjects, "evoked")).reconstruct()
    second = (
        kind(1, n_jobs=2).fit(multiway.wavelet_measure(others, "evoked", n_jobs=2)).reconstruct()
    )
    assert_close(second.reindex_like(first).values / unit, first.values, 1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_evaluations_ignore_units_jobs_and_the_order_of_features(seed, results):
    (rng, unit), X, y = drawn(seed), results.inputs.X, results.inputs.y
    order, variates = rng.permutation(X.shape[1]), evaluation.CanonicalVariates()
    first, second = (
        evaluation.npairs(variates, X, y),
        evaluation.npairs(variates, unit * X[:, order], y, n_jobs=2),
    )
    assert_close(second.z_scores, first.z_scores[:, order], 1e-6)
    pca = decomposition.GeneralizablePCA()
    assert (
        evaluation.select_order(pca, X).best
        == evaluation.select_order(pca, unit * X[:, order], n_jobs=2).best
    )


def test_a_job_beyond_the_memory_is_refused_with_its_size(results, monkeypatch):
    inputs, long = results.inputs, np.random.default_rng(0).standard_normal((2, 100))
    epochs = inputs.trials.epochs
    monkeypatch.setattr(memory, "_TRIVIAL", 0)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=1000))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(total=0))
    for call in (
        lambda: inputs.problem().mixed_norm(inputs.evoked),
        lambda: decoding.StabilitySelection(mask=inputs.mask).fit(inputs.image(), inputs.y),
        lambda: connectome.GroupGraphLasso().fit(inputs.population.series),
        lambda: decomposition.MultiSubjectDictionary(2).fit([inputs.X]),
        lambda: decomposition.InfomaxICA().fit(inputs.X),
        lambda: multiway.wavelet_measure(inputs.subjects),
        lambda: multiway.ShiftedParafac().fit(epochs),
        lambda: multiway.track_coherence(epochs, epochs.ch_names[0]),
        lambda: decomposition.GeneralizablePCA().fit(
            mne.EvokedArray(long, mne.create_info(2, 1, "eeg"))
        ),
    ):
        with pytest.raises(MemoryError, match=r"would need about [\d.,]+ GB"):
            call()


def test_a_really_huge_graph_is_refused_at_once():
    series = [np.random.default_rng(0).standard_normal((5, 5000))] * 1000
    with pytest.raises(MemoryError, match="5000 regions in 1000 subjects would need about 4,400"):
        connectome.GroupGraphLasso().fit(series)


@pytest.mark.skipif(sys.platform == "win32", reason="Needs SIGINT.")
def test_ctrl_c_stops_a_command_and_leaves_no_file(results, tmp_path):
    results.inputs.image().to_filename(tmp_path / "run.nii")
    results.inputs.mask.to_filename(tmp_path / "mask.nii")
    (tmp_path / "y.csv").write_text(
        "y,run\n" + "".join(f"{y},{k}\n" for k, y in enumerate(results.inputs.y))
    )
    words = (
        "recover run.nii --mask mask.nii --labels y.csv --groups run --level 0.0001 -j 2".split()
    )
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from mne_sparse.cli.main import main; main()"
    )
    options = {
        "cwd": tmp_path,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
        "text": True,
    }
    with subprocess.Popen([sys.executable, "-u", "-c", code, *words], **options) as process:
        try:
            assert any("Permuting" in line for line in process.stdout)
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            # The whole job takes many times as long as this guard against hanging.
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mask.nii", "run.nii", "y.csv"]
