import mne
import numpy as np
import pytest
from mne.simulation import metrics

from benchmarks.scenes import positions_mm
from mne_sparse import simulation
from tests.checks import support


def test_f1_matches_one_to_one():
    truth = [[0, 0, 0], [20, 0, 0]]
    assert simulation.detection_f1([[10, 0, 0], [-5, 0, 0]], truth) == 1
    assert simulation.detection_f1([[0, 0, 1], [0, 1, 0]], truth) == 0.5
    assert simulation.detection_f1([], truth) == simulation.detection_f1(truth, []) == 0
    assert simulation.detection_f1([], []) == 1


def test_the_truth_scores_perfectly_and_silence_does_not(scene):
    for score in (simulation.localisation_error, simulation.spatial_spread):
        np.testing.assert_allclose(score(scene.stc, scene), 0, atol=1e-9)
        assert np.isnan(score(0 * scene.stc, scene)).all()
    for stc in (scene.stc, -scene.stc, abs(scene.stc), scene.stc.copy().crop(0.05, 0.15)):
        errors = simulation.time_course_error(stc, scene, rescale=False)
        np.testing.assert_allclose(errors, 0, atol=1e-6)
    np.testing.assert_allclose(simulation.time_course_error(0 * scene.stc, scene), 1)
    assert [simulation.patch_overlap(k * scene.stc, scene) for k in (1, 0)] == [1, 0]


def test_a_displaced_source_scores_by_hand(scene):
    stc, places = scene.stc.copy(), positions_mm(scene.forward)
    source = support(stc)[0]
    distances = np.linalg.norm(places - places[source], axis=1)
    other = np.argsort(distances)[1]
    stc.data[other] = 2 * stc.data[source]
    np.testing.assert_allclose(simulation.localisation_error(stc, scene), [distances[other], 0])
    spread = np.sqrt(4 / 5) * distances[other]
    np.testing.assert_allclose(simulation.spatial_spread(stc, scene), [spread, 0])
    errors = [simulation.time_course_error(stc, scene, rescale=flag) for flag in (True, False)]
    np.testing.assert_allclose(errors, [[0, 0], [2, 0]], atol=1e-6)
    assert simulation.patch_overlap(stc, scene) == 4 / 5


def test_a_wrong_shape_scores_the_sine_of_its_angle(scene):
    stc = scene.stc.copy()
    stc.data = np.roll(stc.data, 3, axis=1)
    true = scene.time_courses
    cosines = np.sum(true * np.roll(true, 3, axis=1), axis=1) / np.sum(true**2, axis=1)
    np.testing.assert_allclose(simulation.time_course_error(stc, scene), np.sqrt(1 - cosines**2))
    with pytest.raises(ValueError, match="Do not resample"):
        simulation.time_course_error(stc.resample(300), scene)


def test_the_scores_agree_with_mnes_on_one_sample(info, forward):
    made = simulation.simulate_evoked(info, forward, [simulation.Source((-40, -20, 0))])
    inverse = mne.minimum_norm.make_inverse_operator(info, forward, made.noise_cov)
    stc = mne.minimum_norm.apply_inverse(made.evoked.crop(0.1, 0.1), inverse, method="MNE")
    true = mne.SourceEstimate(
        np.ones((1, 1)), [stc.lh_vertno[support(made.stc)], []], 0.1, stc.tstep
    )
    expected = 1e3 * metrics.peak_position_error(true, stc, forward["src"], threshold="99.99%")
    assert expected > 0
    np.testing.assert_allclose(simulation.localisation_error(stc, made), expected, atol=1e-3)
