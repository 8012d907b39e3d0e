import mne
import numpy as np
import pytest

from benchmarks.scenes import positions_mm
from mne_sparse import simulation
from tests.checks import support


def test_the_subject_is_a_freesurfer_subject_in_mni_space(forward, subjects_dir):
    to_mni = mne.read_talxfm("fsaverage5", subjects_dir)
    np.testing.assert_allclose(to_mni["trans"], np.eye(4), atol=1e-6)
    assert forward["nsource"] > 1250 and forward["nchan"] == 370


def test_an_existing_folder_is_never_overwritten(tmp_path):
    (tmp_path / "fsaverage5").mkdir()
    with pytest.raises(FileExistsError, match="left as it is"):
        simulation.make_subject(tmp_path)
    assert not list((tmp_path / "fsaverage5").iterdir())


def test_the_signal_is_mnes_projection_of_the_truth(info, forward):
    source = simulation.Source((-55, -25, 8))
    scene = simulation.simulate_evoked(info, forward, [source], nave=10**14, tmin=0.0)
    vertices = forward["src"][0]["vertno"]
    places = 1e3 * mne.transforms.apply_trans(
        np.linalg.inv(forward["mri_head_t"]["trans"]), forward["src"][0]["rr"][vertices]
    )
    nearest = np.linalg.norm(places - source.position, axis=1).argmin()
    np.testing.assert_allclose(scene.truth[["x", "y", "z"]], places[[nearest]])
    stc = mne.SourceEstimate(
        scene.time_courses, [vertices[[nearest]], []], 0, 1 / 250, "fsaverage5"
    )
    fixed = mne.convert_forward_solution(forward, force_fixed=True)
    expected = mne.apply_forward(fixed, stc, info).add_proj(info["projs"]).apply_proj().data
    scale = abs(expected).max(axis=1, keepdims=True)
    np.testing.assert_allclose(scene.evoked.data / scale, expected / scale, atol=1e-2)


@pytest.mark.parametrize(("coloured", "correlation"), [(False, 0.0), (True, 0.85)])
def test_noise_has_the_covariance_over_nave_and_the_asked_colour(
    info, forward, coloured, correlation
):
    scene = simulation.simulate_evoked(info, forward, [], nave=25, tmin=0.0, coloured=coloured)
    whitener, _ = mne.cov.compute_whitener(scene.noise_cov, info, pca=True)
    white = 5 * whitener @ scene.evoked.data
    assert np.mean(white**2) == pytest.approx(1, abs=0.15)
    lagged = np.mean(white[:, 1:] * white[:, :-1]) / np.mean(white**2)
    assert lagged == pytest.approx(correlation, abs=0.07)


def test_the_seed_fixes_the_noise(info, forward, noise):
    again = simulation.simulate_evoked(info, forward, [], nave=80, tmax=0.2, rng=1)
    np.testing.assert_array_equal(again.evoked.data, noise.data)


def test_a_source_is_zero_until_its_onset_and_peaks_as_asked():
    times = np.arange(400) / 1000
    course = simulation.Source((0, 0, 0), peak=0.2, onset=0.15, frequency=25).time_course(times)
    assert not course[:151].any() and course[151:].all()
    assert (course.argmax(), course.max()) == (200, pytest.approx(40e-9))
    with pytest.raises(ValueError, match="onset must come before its peak"):
        simulation.Source((0, 0, 0), peak=0.1, onset=0.1)


def test_a_patch_shares_its_moment_among_nearby_points(info, forward):
    made = simulation.simulate_evoked(info, forward, [simulation.Source((-45, -20, 45), radius=25)])
    inside = positions_mm(forward)[support(made.stc)]
    assert len(inside) > 5
    assert np.linalg.norm(inside - made.truth[["x", "y", "z"]].to_numpy(), axis=1).max() <= 25
    np.testing.assert_allclose(made.stc.data.sum(axis=0), made.time_courses[0])


def test_trials_vary_as_asked_and_average_to_the_evoked(trials):
    peaks, latencies = trials.trial_courses.max(axis=2), trials.trial_courses.argmax(axis=2) / 250
    assert np.std(peaks / peaks.mean(axis=0)) == pytest.approx(0.3, abs=0.08)
    assert np.std(latencies - latencies.mean(axis=0)) == pytest.approx(0.01, abs=0.003)
    np.testing.assert_allclose(trials.epochs.average().data, trials.evoked.data)
    np.testing.assert_allclose(trials.trial_courses.mean(axis=0), trials.time_courses)
