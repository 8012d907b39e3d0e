import tracemalloc

import mne
import numpy as np
import pytest

import mne_sparse
from mne_sparse import InverseProblem, simulation
from tests.checks import assert_finds_truth, assert_same_estimate, support

METHODS = ["mixed_norm", "minimum_current", "tf_mixed_norm", "gamma_map", "total_variation"]


@pytest.fixture(scope="module")
def problem(trials):
    return InverseProblem(trials.epochs.info, trials.forward, trials.noise_cov)


@pytest.fixture(scope="module")
def opposite(info, forward):
    """Two conditions whose responses cancel, and are too weak to show in single trials."""
    source = simulation.Source((-55, -25, 8), peak=0.08, amplitude=60e-9)
    made = simulation.simulate_epochs(info, forward, [source], n_trials=120, tmax=0.2)
    codes = np.repeat([1, 2], 60)
    data = made.epochs.get_data() * (3 - 2 * codes)[:, None, None]
    events = np.c_[100 * np.arange(120), 0 * codes, codes]
    return made, mne.EpochsArray(data, made.epochs.info, events, -0.1, {"up": 1, "down": 2})


@pytest.mark.parametrize("method", METHODS)
def test_trials_share_the_true_sources_and_average_to_the_fit(problem, trials, method):
    fits = getattr(problem, method)(trials.epochs, pick_ori="vector")
    assert len(fits) == len(fits.events) == len(trials.epochs)
    assert simulation.localisation_error(fits.average.stc, trials).max() < 15
    assert support(fits[0].stc) == support(fits[-1].stc) == support(fits.average.stc)
    mean = np.mean([fit.active_stc.data for fit in fits], axis=0)
    np.testing.assert_allclose(mean, fits.average.active_stc.data, atol=1e-16)


def test_each_trial_has_its_own_time_course(problem, trials):
    fits = problem.mixed_norm(trials.epochs)
    assert fits.average.n_sources == 2
    # What the trials have in common would correlate without any single-trial information.
    ours, true = (x - x.mean(axis=0) for x in (fits.time_courses, trials.trial_courses))
    for source in range(2):
        assert np.corrcoef(ours[:, source].ravel(), true[:, source].ravel())[0, 1] > 0.5
    residual = problem.whitener @ fits[3].residual.data
    data = problem.whitener @ trials.epochs.get_data()[3]
    assert fits[3].explained_variance == pytest.approx(1 - np.sum(residual**2) / np.sum(data**2))


def test_a_rhythm_that_cancels_in_the_average_is_found(info, forward):
    burst = simulation.Source((-40, -25, 55), 0.15, 150e-9, 0.05, frequency=20)
    made = simulation.simulate_epochs(info, forward, [burst], n_trials=30, latency_jitter=0.03)
    made.epochs.subtract_evoked()
    fits = InverseProblem(info, forward, made.noise_cov).mixed_norm(made.epochs)
    assert_finds_truth(fits.average, made.truth)
    true = made.trial_courses - made.trial_courses.mean(axis=0)
    strongest = fits.time_courses.std(axis=(0, 2)).argmax()
    assert abs(np.corrcoef(fits.time_courses[:, strongest].ravel(), true.ravel())[0, 1]) > 0.8


def test_subtracting_the_average_leaves_no_source_in_noise(info, forward):
    noise = simulation.simulate_epochs(info, forward, [], n_trials=30)
    problem, epochs = InverseProblem(info, forward, noise.noise_cov), noise.epochs.subtract_evoked()
    assert problem.mixed_norm(epochs).average.n_sources == 0
    assert problem.gamma_map(epochs).average.n_sources == 0
    with pytest.raises(ValueError, match="average to zero"):
        problem.tf_mixed_norm(epochs)


@pytest.mark.parametrize("method", METHODS)
def test_a_source_that_differs_between_events_is_found(info, forward, opposite, method):
    made, epochs = opposite
    fits = getattr(InverseProblem(info, forward, made.noise_cov), method)(epochs)
    assert_finds_truth(fits["up"][0], made.truth)
    up, down = (fits[name].time_courses.mean(axis=0) for name in ("up", "down"))
    source = np.linalg.norm(up - down, axis=1).argmax()
    assert abs(np.corrcoef(up[source] - down[source], made.time_courses[0])[0, 1]) > 0.9


def test_events_that_do_not_differ_are_pooled(info, forward, opposite):
    problem, epochs = (
        InverseProblem(info, forward, opposite[0].noise_cov),
        opposite[0].epochs.copy(),
    )
    expected = problem.tf_mixed_norm(epochs).average.stc
    epochs.events[::2, 2], epochs.event_id = 2, {"a": 1, "b": 2}
    assert_same_estimate(problem.tf_mixed_norm(epochs).average.stc, expected)


def test_trials_are_selected_as_in_mne(info, forward, opposite):
    fits = InverseProblem(info, forward, opposite[0].noise_cov).mixed_norm(opposite[1])
    for key in ("down", ["down"], slice(60, None), fits.events[:, 2] == 2, list(range(60, 120))):
        np.testing.assert_array_equal(fits[key].events, opposite[1]["down"].events)
        np.testing.assert_array_equal(fits[key].time_courses, fits.time_courses[60:])
        assert_same_estimate(fits[key].stcs[1], fits[61].stc)
    with pytest.raises(KeyError, match="sideways"):
        fits["sideways"]


def test_pure_noise_gives_empty_trials(info, forward):
    noise = simulation.simulate_epochs(info, forward, [], n_trials=20)
    fits = InverseProblem(info, forward, noise.noise_cov).mixed_norm(noise.epochs)
    assert fits.average.n_sources == 0 and fits.time_courses.shape[:2] == (20, 0)
    assert not fits.stcs[5].data.any()


def test_whole_brain_estimates_are_held_one_at_a_time(trials):
    stcs = mne_sparse.mixed_norm(trials.epochs, trials.forward, trials.noise_cov)
    tracemalloc.start()
    sizes = [stc.data.nbytes for stc in stcs]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(sizes) == len(trials.epochs) and peak < 6 * sizes[0]
    assert_same_estimate(stcs[10:][-1], stcs[len(stcs) - 1])
    label = mne.Label(trials.forward["src"][0]["vertno"], hemi="lh", subject="fsaverage5")
    assert len(mne.extract_label_time_course(iter(stcs), label, trials.forward["src"])) == 30


def test_epochs_on_disk_give_the_same_and_stay_on_disk(problem, trials, tmp_path):
    trials.epochs.save(tmp_path / "trials-epo.fif", fmt="double")
    epochs = mne.read_epochs(tmp_path / "trials-epo.fif", preload=False)
    assert_same_estimate(
        problem.mixed_norm(epochs)[2].stc, problem.mixed_norm(trials.epochs)[2].stc
    )
    assert not epochs.preload


def test_later_changes_to_the_epochs_do_not_reach_the_fits(problem, trials):
    epochs = trials.epochs.copy()
    fits = problem.mixed_norm(epochs)
    before = fits[0].stc
    epochs.apply_function(np.negative).drop([0])
    np.testing.assert_array_equal(fits[0].stc.data, before.data)


def test_one_trial_is_its_own_average(problem, trials):
    epochs = trials.epochs[0]
    expected = problem.mixed_norm(epochs.average(), alpha=60).stc
    assert_same_estimate(problem.mixed_norm(epochs, alpha=60)[0].stc, expected)


def test_bad_trials_name_their_cause(problem, trials):
    data = trials.epochs.get_data()
    data[4, 0, 30] = np.nan
    with pytest.raises(ValueError, match="Trial 4 holds nan in channel MEG 0113 at 120"):
        problem.mixed_norm(mne.EpochsArray(data, trials.epochs.info))
    with pytest.raises(ValueError, match="no trial"):
        problem.mixed_norm(trials.epochs.copy().drop(range(30), on_drop_all="ignore"))
    with pytest.raises(TypeError, match="concatenate_epochs"):
        problem.mixed_norm([trials.epochs, trials.epochs])
    with pytest.raises(TypeError, match=r"epochs\.average"):
        problem.mixed_norm_path(trials.epochs)
