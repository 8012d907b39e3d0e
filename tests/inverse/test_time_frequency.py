import numpy as np
import pytest

from benchmarks.reference import Reference, on_all_sources, peer_tf_mixed_norm
from mne_sparse import InverseProblem, simulation, tf_mixed_norm
from tests.checks import MODELS, assert_finds_truth, assert_same_estimate, support

SEQUENCE = [
    simulation.Source((10, -88, 2), peak=0.085, amplitude=50e-9, width=0.016, onset=0.04),
    simulation.Source((-55, -25, 8), peak=0.19, amplitude=50e-9, width=0.02, onset=0.14),
    simulation.Source((40, -20, 55), 0.3, 40e-9, 0.035, onset=0.22, frequency=20.0),
]


@pytest.fixture(scope="module")
def sequence(info, forward):
    return simulation.simulate_evoked(info, forward, SEQUENCE, nave=60, tmax=0.45, rng=7)


def fit_both(made):
    problem = InverseProblem(made.evoked.info, made.forward, made.noise_cov)
    methods = problem.tf_mixed_norm, problem.mixed_norm
    return [method(made.evoked, pick_ori="vector") for method in methods]


@pytest.fixture(scope="module")
def fits(sequence):
    return fit_both(sequence)


def nearest(fit, position):
    places = 1e3 * fit.sources.points.mri_positions[fit.sources.indices]
    return np.linalg.norm(places - position, axis=1).argmin()


@pytest.mark.parametrize("model", MODELS)
def test_same_support_as_mne_and_an_objective_as_low(evoked, cov, forwards, model):
    kind, loose = MODELS[model]
    inputs = evoked.crop(0.04, 0.2), forwards[kind], cov
    options = {"alpha": 40, "l1_ratio": 0.05, "window": 0.02, "debias": False}
    options |= (
        {"wsize": [8, 16], "tstep": [4, 8]} if model == "loose" else {"wsize": 16, "tstep": 8}
    )
    options["pick_ori"] = None if model == "fixed" else "vector"
    theirs, objective = peer_tf_mixed_norm(*inputs, loose=loose, tol=1e-7, **options)
    problem = InverseProblem(evoked.info, *inputs[1:], loose=loose)
    fit, reference = problem.tf_mixed_norm(evoked, tol=1e-10, **options), Reference(*inputs, loose)
    assert type(fit.stc) is type(theirs)
    assert reference.support(fit.stc).tolist() == reference.support(theirs).tolist()
    # MNE keeps the gain in single precision.
    assert -1e-5 < reference.time_frequency_objective(fit) / objective - 1 < 1e-7
    assert_same_estimate(fit.stc, on_all_sources(theirs, forwards[kind]), 1e-2)


def test_defaults_halve_the_time_course_error(info, forward, sequence, fits):
    assert (fits[0].method, fits[0].n_sources) == ("irTF-MxNE", 3) and fits[0].gap <= 1e-6
    assert_finds_truth(fits[0], sequence.truth)
    coloured = [simulation.time_course_error(fit.stc, sequence).mean() for fit in fits]
    made = simulation.simulate_evoked(info, forward, SEQUENCE, nave=60, tmax=0.45, coloured=False)
    white = [simulation.time_course_error(fit.stc, made).mean() for fit in fit_both(made)]
    # Coloured noise is as smooth as the sources are, so less of it can be removed.
    assert coloured[0] < 0.65 * coloured[1]
    assert white[0] + coloured[0] <= (white[1] + coloured[1]) / 2


def test_each_source_is_silent_before_its_onset(sequence, fits):
    times, levels = sequence.evoked.times, []
    for source, place in zip(SEQUENCE, sequence.truth[["x", "y", "z"]].to_numpy(), strict=True):
        courses = np.array([fit.time_courses[nearest(fit, place)] for fit in fits])
        levels.append(np.mean(courses[:, times < source.onset] ** 2, axis=1) ** 0.5 / courses.max())
        assert not courses[0, times < -0.04].any() and courses[1, times < -0.04].all()
    ours, plain = np.mean(levels, axis=0)
    assert ours < min(0.02, plain / 3)


def test_the_coefficients_are_sparse_and_give_the_moments(sequence, fits):
    fit = fits[0]
    moments = fit.frame.inverse(fit.coefficients)
    np.testing.assert_allclose(moments, fit.active_stc.data, atol=1e-18)
    assert all(np.mean(grid != 0) < 0.05 for grid in fit.coefficients)
    burst = nearest(fit, sequence.truth[["x", "y", "z"]].to_numpy()[2])
    sizes = np.linalg.norm(fit.coefficients[-1][burst], axis=0)
    row, column = np.unravel_index(sizes.argmax(), sizes.shape)
    assert fit.frame.freqs[-1][row] == pytest.approx(20, abs=4)
    assert fit.frame.times[-1][column] == pytest.approx(0.3, abs=0.03)


def test_each_condition_has_its_own_coefficients(problem, evoked):
    weak = evoked.copy().crop(0, None)
    weak.data, weak.nave = weak.data / 2, 20
    fits = problem.tf_mixed_norm([evoked, weak], pick_ori="vector")
    for fit, condition in zip(fits, (evoked, weak), strict=True):
        assert fit.frame.n_times == len(condition.times) and fit.stc.data.any()
        np.testing.assert_allclose(
            fit.frame.inverse(fit.coefficients), fit.active_stc.data, atol=1e-18
        )
    with pytest.raises(ValueError, match="Resample them to one rate"):
        problem.tf_mixed_norm([evoked, evoked.copy().resample(125)])


def test_reweighting_thins_sources_and_atoms_and_debiasing_scales_up(problem, evoked):
    convex, shrunk = (problem.tf_mixed_norm(evoked, alpha=10, debias=flag) for flag in (1, 0))
    reweighted = problem.tf_mixed_norm(evoked, alpha=10, reweight=True)
    assert set(support(reweighted.stc)) < set(support(convex.stc))
    atoms = [sum(map(np.count_nonzero, fit.coefficients)) for fit in (reweighted, convex)]
    assert atoms[0] < atoms[1]
    assert (convex.stc.data >= shrunk.stc.data * (1 - 1e-9)).all()
    assert convex.explained_variance > shrunk.explained_variance


def test_the_sampling_rate_does_not_change_the_default_estimate(problem, evoked):
    slow = problem.tf_mixed_norm(evoked)
    fast = problem.tf_mixed_norm(evoked.resample(1000))
    assert support(fast.stc) == support(slow.stc)
    error = np.linalg.norm(fast.time_courses[:, ::4] - slow.time_courses)
    assert error < 0.15 * np.linalg.norm(slow.time_courses)


def test_a_taper_in_milliseconds_is_reported(problem, evoked):
    with pytest.warns(RuntimeWarning, match="in seconds"):
        problem.tf_mixed_norm(evoked, window=20)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l1_ratio": 1.5}, "l1_ratio must"),
        ({"wsize": 30}, "multiple of 4"),
        ({"window": -0.01}, "window must"),
        ({"window": np.inf}, "window must"),
        ({"window": "hann"}, "window must"),
    ],
    ids=str,
)
def test_bad_options_name_their_cause(evoked, forward, cov, options, message):
    with pytest.raises(ValueError, match=message):
        tf_mixed_norm(evoked, forward, cov, **options)
