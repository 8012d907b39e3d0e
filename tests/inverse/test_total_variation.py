import mne
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from benchmarks.accuracy_priors import dspm
from mne_sparse import InverseProblem, simulation, total_variation
from mne_sparse.hosts.neighbours import source_edges
from tests.checks import support


@pytest.fixture(scope="module")
def patch(info, subjects_dir):
    source = simulation.Source((-45, -20, 45), amplitude=150e-9, radius=20)
    forward = simulation.make_forward(info, subjects_dir)
    return simulation.simulate_evoked(info, forward, [source], nave=80, tmin=0, tmax=0.2, rng=3)


def test_defaults_overlap_a_patch_better_than_mxne_and_dspm(patch):
    problem = InverseProblem(patch.evoked.info, patch.forward, patch.noise_cov)
    fit = problem.total_variation(patch.evoked)
    rivals = (
        problem.mixed_norm(patch.evoked).stc,
        dspm(patch.evoked, patch.forward, patch.noise_cov),
    )
    best = max(
        simulation.patch_overlap(stc, patch, threshold=level)
        for stc in rivals
        for level in (0.1, 0.25, 0.5, 0.75)
    )
    assert fit.converged and simulation.patch_overlap(fit.stc, patch) > max(best, 0.6)
    assert fit.stc.data.max(axis=1).sum() == pytest.approx(150e-9, rel=0.5)


def test_without_the_variation_it_is_the_mixed_norm(problem, evoked):
    options = {"alpha": 40, "debias": False}
    ours = problem.total_variation(evoked, l1_ratio=1, time_pca=None, tol=1e-7, **options).stc
    plain = problem.mixed_norm(evoked, **options).stc
    np.testing.assert_allclose(ours.data, plain.data, atol=0.02 * plain.data.max())


def test_a_lower_l1_ratio_gives_larger_patches(patch):
    inputs = patch.evoked, patch.forward, patch.noise_cov
    few, many = (support(total_variation(*inputs, alpha=50, l1_ratio=r)) for r in (0.9, 0.3))
    assert 2 * len(few) < len(many)


@pytest.mark.parametrize("alpha", [20, 30, 60])
def test_debiasing_restores_the_sources_and_blows_up_no_trace(problem, scene, alpha):
    table = problem.total_variation(scene.evoked, alpha=alpha).to_data_frame()
    distances = cdist(table[["x", "y", "z"]], scene.truth[["x", "y", "z"]]).min(axis=1)
    assert table.amplitude_nAm[0] == pytest.approx(50, rel=0.2)
    assert table.amplitude_nAm[distances > 25].sum() < 1


@pytest.mark.parametrize("kind", ["surface", "volume"])
def test_neighbours_are_mnes(subjects_dir, forwards, kind):
    src = forwards[kind]["src"]
    if kind == "surface":
        src = mne.setup_source_space(
            "fsaverage5", "ico3", subjects_dir=subjects_dir, add_dist=False
        )
    expected = np.argwhere(np.triu(mne.spatial_src_adjacency(src).toarray(), 1))
    np.testing.assert_array_equal(source_edges(src), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l1_ratio": 0}, "l1_ratio must"),
        ({"time_pca": 0}, "time_pca must"),
        ({"time_pca": True}, "time_pca must"),
    ],
    ids=str,
)
def test_bad_options_name_their_cause(evoked, forward, cov, options, message):
    with pytest.raises(ValueError, match=message):
        total_variation(evoked, forward, cov, **options)


def test_a_source_space_without_neighbours_is_refused(evoked, forward, cov):
    weights = np.arange(forward["nsource"]) == 5
    with pytest.raises(ValueError, match="Use mixed_norm"):
        total_variation(evoked, forward, cov, weights=1.0 * weights)
