import logging

import mne
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from benchmarks.scenes import Stage, scenes
from mne_sparse import InverseProblem, minimum_current, mixed_norm, simulation
from tests.checks import assert_finds_truth, assert_same_estimate, support

METHODS = ["mixed_norm", "minimum_current"]


def test_defaults_recover_places_latencies_and_amplitudes(scene, fit):
    assert (fit.method, fit.reweight, fit.converged, fit.n_sources) == ("irMxNE", True, True, 2)
    assert 0 <= fit.gap <= 1e-8
    assert_finds_truth(fit, scene.truth)
    table = fit.to_data_frame().sort_values("peak_ms")
    np.testing.assert_allclose(table.peak_ms, scene.truth.peak_ms, atol=8)
    np.testing.assert_allclose(table.amplitude_nAm, scene.truth.amplitude_nAm, rtol=0.5)


@pytest.mark.filterwarnings("ignore:The sources hardly stand out")
def test_off_grid_sources_are_found_and_noise_is_not(info, forward, subjects_dir):
    stage = Stage(info, simulation.make_forward(info, subjects_dir), forward)
    scores = {}
    for scene in scenes((0, 2), 1, first_seed=900):
        evoked, cov, truth = stage.simulate(scene)
        found = stage.grid[support(mixed_norm(evoked, forward, cov))]
        scores.setdefault(scene.n_sources, []).append(simulation.detection_f1(found, truth))
    assert sum(scores[0]) >= 5
    assert np.mean(scores[2]) > 0.5


@pytest.mark.parametrize("method", METHODS)
def test_the_resolved_options_and_the_function_reproduce_the_fit(problem, scene, method):
    first = getattr(problem, method)(scene.evoked)
    again = getattr(problem, method)(scene.evoked, alpha=first.alpha, reweight=first.reweight)
    function = {"mixed_norm": mixed_norm, "minimum_current": minimum_current}[method]
    np.testing.assert_array_equal(again.stc.data, first.stc.data)
    np.testing.assert_array_equal(
        function(scene.evoked, scene.forward, scene.noise_cov).data, first.stc.data
    )


def test_reweighting_thins_the_convex_support(problem, evoked):
    convex = problem.mixed_norm(evoked, alpha=15)
    reweighted = problem.mixed_norm(evoked, alpha=15, reweight=True)
    assert (convex.method, convex.reweight) == ("MxNE", False)
    assert set(support(reweighted.stc)) < set(support(convex.stc))


@pytest.mark.parametrize("reweight", [False, True])
def test_minimum_current_has_each_source_only_near_its_peak(problem, scene, reweight):
    fit = problem.minimum_current(scene.evoked, reweight=reweight)
    assert fit.method == ("FOCUSS" if reweight else "MCE") and fit.gap <= 1e-8
    assert not fit.stc.copy().crop(None, 0.02).data.any()
    for _, source in scene.truth.iterrows():
        at_peak = fit.stc.data[:, fit.stc.time_as_index(source.peak_ms / 1e3, True)[0]]
        place = 1e3 * fit.sources.points.mri_positions[at_peak.argmax()]
        assert np.linalg.norm(place - source[["x", "y", "z"]]) < 15


def test_on_one_sample_the_two_norms_agree(problem, evoked):
    evoked.crop(0.08, 0.08)
    assert_same_estimate(*(getattr(problem, name)(evoked, alpha=20).stc for name in METHODS))


def test_vector_estimates_hold_the_moments_that_explain_the_data(problem, evoked, forward, fit):
    vector = problem.mixed_norm(evoked, pick_ori="vector").stc
    assert isinstance(vector, mne.VectorSourceEstimate)
    assert_same_estimate(vector.magnitude(), fit.stc)
    evoked.data -= forward["sol"]["data"] @ vector.data.reshape(-1, len(evoked.times))
    evoked.data[306:] -= evoked.data[306:].mean(axis=0)
    np.testing.assert_allclose(fit.residual.data, evoked.data, rtol=1e-5, atol=1e-20)


def test_explained_variance_and_goodness_of_fit_follow_from_the_residual(problem, evoked, fit):
    M, R = problem.whitener @ evoked.data, problem.whitener @ fit.residual.data
    assert fit.explained_variance == pytest.approx(1 - np.sum(R**2) / np.sum(M**2))
    total = 100 * (1 - np.sum(R**2, axis=0) / np.sum(M**2, axis=0))
    np.testing.assert_allclose(sum(dipole.gof for dipole in fit.dipoles), total, atol=1e-5)


def test_debiasing_only_scales_sources_up(problem, evoked):
    shrunk, restored = (problem.mixed_norm(evoked, alpha=40, debias=flag) for flag in (False, True))
    factors = restored.active_stc.data / shrunk.active_stc.data
    assert factors.min() >= 1 and np.ptp(factors, axis=1).max() < 1e-9
    assert restored.explained_variance > shrunk.explained_variance


def test_conditions_share_a_support_and_keep_their_own_times(problem, evoked):
    early, late = evoked.copy().crop(None, 0.108), evoked.copy().crop(0.112, None)
    fits = problem.mixed_norm([early, late], alpha=30)
    assert support(fits[0].stc) == support(fits[1].stc)
    np.testing.assert_allclose(fits[1].stc.times, late.times)
    joined = np.hstack([fit.stc.data for fit in fits])
    np.testing.assert_allclose(joined, problem.mixed_norm(evoked, alpha=30).stc.data, atol=1e-14)


def test_the_path_equals_separate_fits_in_the_order_given(problem, evoked):
    path = problem.mixed_norm_path(evoked, alphas=[30, 100, 15, 60])
    assert path.alphas.tolist() == [30, 100, 15, 60] and path[1].n_sources == 0
    for fit in (path[0], *path[2:]):
        assert_same_estimate(fit.stc, problem.mixed_norm(evoked, alpha=fit.alpha).stc, 1e-4)
    assert path.to_data_frame().n_sources.tolist() == [fit.n_sources for fit in path]
    first, second = problem.mixed_norm_path([evoked, evoked], reweight=2)
    assert len(first) == len(second) == 15 and first[-1].method == "irMxNE"


def test_estimates_work_in_mne(fit, forward, subjects_dir, tmp_path):
    assert fit.stc.data.shape[0] == forward["nsource"]
    fit.stc.save(tmp_path / "fit")
    assert_same_estimate(mne.read_source_estimate(tmp_path / "fit"), fit.stc)
    label = mne.Label(fit.active_stc.vertices[0], hemi="lh", subject=fit.stc.subject)
    course = fit.stc.extract_label_time_course(label, forward["src"], "mean")
    np.testing.assert_allclose(course, fit.active_stc.lh_data)
    morph = mne.compute_source_morph(
        forward["src"], subject_to="fsaverage5", spacing=4, smooth=3, subjects_dir=subjects_dir
    )
    assert morph.apply(fit.stc).data.max() > 0.5 * fit.stc.data.max()
    table = fit.to_data_frame(subjects_dir)
    expected = mne.vertex_to_mni(
        list(table.vertex), list((table.space == "rh") * 1), "fsaverage5", subjects_dir
    )
    np.testing.assert_allclose(table[["x", "y", "z"]], expected, atol=0.01)


def test_text_from_files_stays_text_in_html(problem, evoked):
    evoked.comment = "<script>x</script>"
    html = problem.mixed_norm(evoked, alpha=50)._repr_html_()
    assert "<script>" not in html and "&lt;script&gt;" in html and "amplitude_nAm" in html


@pytest.mark.parametrize("method", METHODS)
def test_stopping_early_is_never_silent(problem, evoked, method):
    with pytest.warns(ConvergenceWarning, match="maxit"):
        fit = getattr(problem, method)(evoked, alpha=5, maxit=1, verbose="error")
    assert not fit.converged and fit.gap > 1e-8 and "NOT CONVERGED" in repr(fit)


def test_verbose_follows_mne_and_is_restored(problem, evoked, capsys):
    problem.mixed_norm(evoked, alpha=50, verbose=True)
    assert "MxNE of simulated" in capsys.readouterr().out
    assert logging.getLogger("mne").level == logging.WARNING


def test_inputs_are_not_changed_and_results_do_not_alias_them(evoked, forward, cov):
    def state():
        return evoked.data.copy(), cov.data.copy(), forward["sol"]["data"].copy(), repr(evoked.info)

    before = state()
    fit = InverseProblem(evoked.info, forward, cov).mixed_norm(evoked)
    residual = fit.residual.data.copy()
    np.testing.assert_equal(state(), before)
    evoked.crop(0, 0.1).data[:] = 0
    fit.active_stc.data[:] = 0
    assert fit.stc.data.any() and len(fit.times) == residual.shape[1]
    np.testing.assert_array_equal(fit.residual.data, residual)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0}, "alpha must"),
        ({"alpha": 101}, "alpha must"),
        ({"alpha": "sure"}, "alpha must"),
        ({"alpha": np.nan}, "alpha must"),
        ({"reweight": -1}, "reweight must"),
        ({"pick_ori": "normal"}, "pick_ori must"),
        ({"tol": 0}, "tol is"),
        ({"maxit": 0}, "maxit must"),
        ({"loose": 2}, "loose must"),
        ({"loose": {"volume": 1}}, "loose needs"),
        ({"depth": -1}, "depth must"),
        ({"rank": {"meg": 70.5}}, "rank must"),
        ({"rank": 70}, "rank must"),
        ({"rank": {"eeg": 0}}, "rank gives"),
        ({"weights": [1, 2]}, "one value for each"),
        ({"weights_threshold": 0.5}, "needs weights"),
        ({"weights_threshold": 8}, "fraction"),
    ],
    ids=str,
)
def test_bad_options_name_their_cause(evoked, forward, cov, options, message):
    with pytest.raises(ValueError, match=message):
        mixed_norm(evoked, forward, cov, **options)


def test_wrong_objects_name_their_cause(evoked, forward, cov, forwards, fit):
    with pytest.raises(TypeError, match="forward must be"):
        mixed_norm(evoked, cov, forward)
    with pytest.raises(TypeError, match="Evoked, a list of them, or one"):
        mixed_norm(evoked.data, forward, cov)
    with pytest.raises(TypeError, match=r"evoked\.info"):
        InverseProblem(evoked, forward, cov)
    with pytest.raises(ValueError, match="morph"):
        mixed_norm(evoked, forwards["volume"], cov, weights=fit.stc)
    with pytest.raises(ValueError, match="no normals"):
        mixed_norm(evoked, forwards["volume"], cov, loose=0.2)
    with pytest.raises(ValueError, match="fixed orientations"):
        mixed_norm(evoked, forwards["fixed"], cov, loose=0.2)
