"""Recordings as researchers bring them: the right result, or a message that names the cause."""

import mne
import numpy as np
import pytest

from benchmarks.scenes import positions_mm
from mne_sparse import InverseProblem, minimum_current, mixed_norm, plot, simulation
from mne_sparse.simulation.noise import simulate_noise
from tests.checks import assert_finds_truth, assert_same_estimate, support


def fit_anew(evoked, forward, cov, **options):
    return InverseProblem(evoked.info, forward, cov).mixed_norm(evoked, **options)


def without_projectors(evoked):
    info = simulation.make_info()
    blank = mne.EvokedArray(evoked.data.copy(), info, evoked.tmin, nave=evoked.nave)
    return blank.del_proj()


def apply_operator(operator, evoked, cov):
    evoked.data = operator @ evoked.data
    cov["data"] = operator @ cov.data @ operator.T


def test_each_condition_is_weighted_by_its_nave(problem, evoked, noise):
    noise = noise.copy()
    noise.data *= np.sqrt(noise.nave)
    noise.nave = 1
    alone = problem.mixed_norm(evoked, alpha=40)
    together, _ = problem.mixed_norm([evoked, noise], alpha=40)
    assert together.to_data_frame().vertex[:2].tolist() == alone.to_data_frame().vertex[:2].tolist()
    # Four times the trials with half the amplitude is the same whitened data.
    halved = evoked.copy()
    halved.data, halved.nave = evoked.data / 2, 4 * evoked.nave
    full, half = problem.mixed_norm([evoked, halved], alpha=40)
    assert_same_estimate(full.stc, alone.stc)
    assert_same_estimate(half.stc * 2, alone.stc)


def test_data_low_passed_after_the_covariance_was_computed(info, forward):
    source = simulation.Source((-55, -25, 8), width=0.03)
    for sources in ([], [source]):
        scene = simulation.simulate_evoked(info, forward, sources, tmin=-0.3, tmax=0.7)
        evoked = scene.evoked.filter(None, 15).crop(0, 0.2)
        fit = fit_anew(evoked, forward, scene.noise_cov)
        assert fit.n_sources == len(sources)
    assert_finds_truth(fit, scene.truth)


@pytest.mark.parametrize("sensors", ["meg", "eeg"])
def test_the_noisy_edges_of_a_filter_are_not_sources(info, forward, sensors):
    scene = simulation.simulate_evoked(info, forward, [], tmin=-0.5, tmax=1.5, coloured=False)
    evoked = scene.evoked.pick(sensors).filter(None, 4)
    assert fit_anew(evoked, forward, scene.noise_cov).n_sources == 0


@pytest.mark.parametrize("pick_ori", [None, "vector"])
@pytest.mark.parametrize("kind", ["surface", "fixed", "volume", "mixed"])
def test_pure_noise_gives_an_empty_result_that_works_everywhere(
    noise, cov, forwards, kind, pick_ori
):
    problem = InverseProblem(noise.info, forwards[kind], cov)
    fit = problem.mixed_norm(noise, pick_ori=pick_ori)
    assert (fit.alpha, fit.n_sources, fit.dipoles, fit.converged) == (100, 0, [], True)
    assert not fit.stc.data.any() and len(fit.stc.data) == forwards[kind]["nsource"]
    assert len(fit.active_stc.data) == len(fit.to_data_frame()) == fit.explained_variance == 0
    np.testing.assert_allclose(fit.residual.data, noise.copy().apply_proj().data, atol=1e-20)
    assert "0 sources" in fit._repr_html_() and plot(fit, show=False).axes
    assert problem.mixed_norm(noise, alpha=fit.alpha, reweight=fit.reweight).n_sources == 0
    assert problem.minimum_current(noise, pick_ori=pick_ori).n_sources == 0


def test_decimated_or_partial_data_give_the_same_main_sources(evoked, forward, cov, scene):
    assert_finds_truth(
        fit_anew(evoked.copy().decimate(2, verbose="error"), forward, cov), scene.truth
    )
    assert_finds_truth(fit_anew(evoked.copy().pick("meg"), forward, cov), scene.truth)
    assert_finds_truth(fit_anew(evoked.copy().pick("eeg"), forward, cov), scene.truth, radius=25)


@pytest.mark.parametrize("function", [mixed_norm, minimum_current])
@pytest.mark.parametrize("options", [{}, {"alpha": 15, "reweight": True}], ids=str)
def test_the_scale_of_data_and_covariance_does_not_matter(evoked, forward, cov, function, options):
    expected = function(evoked, forward, cov, **options)
    for data_factor, cov_factor in ((0.1, 1), (10, 1), (1e13, 1e26), (1, 1e-4)):
        scaled, scaled_cov = evoked.copy(), cov.copy()
        scaled.data *= data_factor
        scaled_cov["data"] *= cov_factor
        stc = function(scaled, forward, scaled_cov, **options)
        assert_same_estimate(stc / data_factor, expected)


def test_the_order_of_channels_does_not_matter(evoked, forward, cov, fit, problem):
    rng = np.random.default_rng(0)
    orders = [rng.permutation(evoked.ch_names).tolist() for _ in range(3)]
    evoked.reorder_channels(orders[0])
    shuffled = mne.pick_channels_forward(forward, orders[1]), cov.pick_channels(orders[2])
    for result in (fit_anew(evoked, *shuffled), problem.mixed_norm(evoked)):
        assert_same_estimate(result.stc, fit.stc)
        assert result.residual.ch_names == orders[0]
        np.testing.assert_allclose(result.residual.data, fit.residual.get_data(orders[0]), 1e-3)


def test_a_channel_bad_anywhere_is_left_out_everywhere(evoked, forward, cov, problem):
    name = evoked.ch_names[20]
    clean = evoked.copy().drop_channels([name])
    expected = mixed_norm([clean, clean], forward, cov)[0]
    evoked.data[20] = np.nan
    marked = evoked.copy()
    marked.info["bads"] = [name]
    assert_same_estimate(mixed_norm([evoked, marked], forward, cov)[0], expected)
    assert_same_estimate(problem.mixed_norm([evoked, marked])[0].stc, expected)
    assert name in problem.ch_names
    cov["bads"] = [name]
    assert_same_estimate(mixed_norm([evoked, evoked], forward, cov)[0], expected)


def test_a_projector_of_any_input_applies_to_all(evoked, forward, cov, problem, noise):
    projs = mne.compute_proj_evoked(noise, n_grad=1, n_mag=1, n_eeg=1)
    projected = evoked.copy().add_proj(projs).apply_proj()
    expected = mixed_norm(projected, forward, cov)
    assert_same_estimate(problem.mixed_norm(projected).stc, expected)
    cov["projs"] += projs
    assert_same_estimate(mixed_norm(evoked, forward, cov), expected)


@pytest.mark.parametrize("factor", [0, 0.01, 0.2])
@pytest.mark.parametrize("index", [10, 11, 320])
def test_a_dead_channel_is_named_and_left_out(evoked, forward, cov, index, factor):
    name = evoked.ch_names[index]
    expected = mixed_norm(evoked.copy().drop_channels([name]), forward, cov)
    apply_operator(np.diag(np.where(np.arange(370) == index, factor, 1)), evoked, cov)
    with pytest.warns(RuntimeWarning, match=f"Leaving out {name}"):
        assert_same_estimate(mixed_norm(evoked, forward, cov), expected)


@pytest.mark.parametrize("rounding", [1e-7, 1e-3])
@pytest.mark.parametrize("loss", ["sss", "ica", "interpolation"])
def test_lost_rank_is_found_and_reported(evoked, forward, cov, scene, loss, rounding, capsys):
    identity = mne.EvokedArray(np.eye(370), evoked.info)
    rng = np.random.default_rng(0)
    if loss == "sss":
        raw = mne.io.RawArray(identity.data, without_projectors(evoked).info)
        operator = mne.preprocessing.maxwell_filter(
            raw, origin=(0, 0.01, 0.04), verbose="error"
        ).get_data()
        rank = np.linalg.matrix_rank(operator[:306, :306], rtol=1e-10), 63
    elif loss == "ica":
        removed = np.column_stack([np.ones(64), rng.standard_normal((64, 5))])
        operator = np.eye(370)
        operator[306:, 306:] -= removed @ np.linalg.pinv(removed)
        rank = 306, 58
    else:
        identity.info["bads"] = [evoked.ch_names[10], evoked.ch_names[11], "Cz", "T7", "O2"]
        operator = identity.interpolate_bads(origin=(0, 0.01, 0.04), verbose="error").data
        rank = 304, 60
    apply_operator(operator, evoked, cov)
    # What saving in single precision, or in 16 bits, adds.
    jitter = rounding * np.sqrt(cov.data.diagonal())
    evoked.data += jitter[:, None] * rng.standard_normal(evoked.data.shape) / np.sqrt(evoked.nave)
    cov["data"] += np.diag(jitter**2)
    problem = InverseProblem(evoked.info, forward, cov, verbose=True)
    assert problem.rank == dict(zip(("meg", "eeg"), rank, strict=True))
    assert "covariance has rank" in capsys.readouterr().out
    assert_finds_truth(problem.mixed_norm(evoked), scene.truth)
    with pytest.raises(ValueError, match="but the covariance has rank"):
        InverseProblem(evoked.info, forward, cov, rank="full")


def test_a_stated_rank_is_used(evoked, forward, cov):
    for rank, expected in (({"meg": 70}, 70), ("info", 306), ("full", 306)):
        assert InverseProblem(evoked.info, forward, cov, rank=rank).rank["meg"] == expected


@pytest.mark.parametrize("coloured", [False, True])
@pytest.mark.parametrize("n_samples", [200, 380, 700])
def test_a_covariance_from_few_samples_stays_stable(evoked, forward, scene, n_samples, coloured):
    rng = np.random.default_rng(0)
    (samples,) = simulate_noise(evoked.info, forward, 1, n_samples, coloured, rng)
    cov = mne.Covariance(np.cov(samples), evoked.ch_names, [], [], n_samples - 1)
    with pytest.warns(RuntimeWarning, match="independent samples"):
        fit = fit_anew(evoked, forward, cov)
    assert_finds_truth(fit, scene.truth)
    assert fit.n_sources <= 4


@pytest.mark.parametrize("reference", [None, "average", ["P9", "P10"], ["Cz"]], ids=str)
@pytest.mark.parametrize("cov_too", [False, True])
def test_any_eeg_reference_gives_the_same_sources(evoked, forward, cov, reference, cov_too):
    expected = mixed_norm(evoked, forward, cov)
    evoked = without_projectors(evoked)
    cov["projs"] = []
    if reference is None:
        evoked.data[306:] += 1e-5 * np.sin(50 * evoked.times)
    else:
        identity = mne.EvokedArray(np.eye(370), evoked.info).set_eeg_reference(reference).data
        evoked.set_eeg_reference(reference)
        cov["data"] = identity @ cov.data @ identity.T if cov_too else cov.data
    assert_same_estimate(mixed_norm(evoked, forward, cov), expected)


@pytest.mark.parametrize("window", [(None, None), (0.0, 0.2)])
def test_offsets_are_refused_until_corrected(evoked, problem, cov, fit, window):
    offsets = np.random.default_rng(0).standard_normal(370) * np.sqrt(cov.data.diagonal())
    evoked.data += offsets[:, None]
    with pytest.raises(ValueError, match="apply_baseline"):
        problem.mixed_norm(evoked.copy().crop(*window))
    assert_same_estimate(problem.mixed_norm(evoked.apply_baseline((None, 0))).stc, fit.stc)


def test_a_strong_sustained_response_is_not_taken_for_an_offset(info, forward, cov):
    source = simulation.Source((-55, -25, 8), amplitude=500e-9, width=2.0)
    scene = simulation.simulate_evoked(info, forward, [source], tmin=0.0, tmax=0.2)
    assert_finds_truth(fit_anew(scene.evoked, forward, cov), scene.truth)


def test_another_head_position_is_refused(evoked, forward, cov, problem):
    evoked.info["dev_head_t"]["trans"][2, 3] += 0.002
    assert problem.mixed_norm(evoked).n_sources == 2
    evoked.info["dev_head_t"]["trans"][2, 3] += 0.018
    for run in (problem.mixed_norm, lambda data: mixed_norm(data, forward, cov)):
        with pytest.raises(ValueError, match=r"head position.* 20\.0 mm"):
            run(evoked)
    assert support(mixed_norm(evoked.pick("eeg"), forward, cov))


def test_other_electrode_positions_are_reported(evoked, problem):
    for channel in evoked.info["chs"][306:]:
        channel["loc"][0] *= -1
    with pytest.warns(RuntimeWarning, match="electrodes are .* mm"):
        problem.mixed_norm(evoked, alpha=50)


def test_another_compensation_grade_is_refused(evoked, problem):
    for channel in evoked.info["chs"][:306]:
        channel["coil_type"] |= 3 << 16
    with pytest.raises(ValueError, match="compensation grade 3 but the forward model has grade 0"):
        problem.mixed_norm(evoked)


def test_current_source_density_is_refused(evoked, forward, cov):
    density = mne.preprocessing.compute_current_source_density(
        without_projectors(evoked).pick("eeg")
    )
    with pytest.raises(ValueError, match="type csd"):
        mixed_norm(density, forward, cov)


def test_channels_that_other_inputs_lack_are_named(evoked, forward, cov):
    with pytest.warns(RuntimeWarning, match=r"Using 368 .* not in the covariance \(Cz, Fz\)"):
        mixed_norm(evoked, forward, mne.pick_channels_cov(cov, exclude=["Cz", "Fz"]))
    eeg_forward = mne.pick_types_forward(forward, meg=False, eeg=True)
    with pytest.warns(RuntimeWarning, match=r"306 are not in the forward model \(MEG") as caught:
        mixed_norm(evoked, eeg_forward, cov)
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="share fewer than two"):
        mixed_norm(evoked.pick("meg"), eeg_forward, cov)


def test_nan_and_zeros_name_the_channel_and_time(evoked, forward, cov, problem):
    broken = evoked.copy()
    broken.data[evoked.ch_names.index("Cz"), 30] = np.nan
    with pytest.raises(ValueError, match=r"nan in channel Cz at 20\.0 ms"):
        problem.mixed_norm(broken)
    broken.data[evoked.ch_names.index("Cz")] = 0
    with pytest.raises(ValueError, match=r"all zeros in Cz from -100\.0 to 200\.0 ms"):
        problem.mixed_norm(broken)
    broken.data[:] = 0
    with pytest.raises(ValueError, match="all zeros, in every channel"):
        problem.mixed_norm(broken)
    cov.data[-1, -1] = np.nan
    with pytest.raises(ValueError, match=f"covariance is NaN.* {cov.ch_names[-1]}"):
        mixed_norm(evoked, forward, cov)


@pytest.mark.parametrize("tmax", [0.08, 0.084, 0.092])
@pytest.mark.parametrize("method", ["mixed_norm", "minimum_current"])
def test_one_sample_and_short_data_work(evoked, problem, scene, method, tmax):
    fit = getattr(problem, method)(evoked.crop(0.08, tmax))
    assert_finds_truth(fit, scene.truth[:1])
    assert len(fit.dipoles[0].times) == fit.stc.data.shape[1] == len(evoked.times)


@pytest.mark.parametrize(
    ("kind", "estimate"),
    [
        ("volume", mne.VolSourceEstimate),
        ("discrete", mne.VolSourceEstimate),
        ("mixed", mne.MixedSourceEstimate),
        ("label", mne.SourceEstimate),
        ("fixed", mne.SourceEstimate),
    ],
)
@pytest.mark.parametrize("method", ["mixed_norm", "minimum_current"])
def test_every_source_space_works_with_defaults(
    evoked, cov, forwards, scene, kind, estimate, method
):
    forward, truth = forwards[kind], scene.truth
    if kind == "label":  # the left hemisphere, which holds only the early source
        evoked, truth = evoked.crop(None, 0.11), truth[:1]
    fit = getattr(InverseProblem(evoked.info, forward, cov), method)(evoked)
    assert type(fit.stc) is type(fit.active_stc) is estimate
    assert len(fit.stc.data) == forward["nsource"]
    if method == "mixed_norm":
        assert_finds_truth(fit, truth, radius=20)
    for dipole, source in zip(fit.dipoles, support(fit.stc), strict=True):
        np.testing.assert_allclose(dipole.pos[0], forward["source_rr"][source])
        np.testing.assert_allclose(dipole.amplitude, fit.stc.data[source])
        np.testing.assert_allclose(np.linalg.norm(dipole.ori, axis=1), 1)


@pytest.mark.parametrize("sensors", ["meg", "eeg"])
@pytest.mark.parametrize("depth", [0.8, 1.0])
def test_a_sphere_with_a_source_at_its_centre(evoked, noise, cov, sensors, depth):
    evoked, noise = evoked.pick(sensors), noise.copy().pick(sensors)
    sphere = mne.make_sphere_model((0.0, 0.0, 0.04), 0.09)
    grid = 0.02 * (np.argwhere(np.ones((5, 5, 5))) - 2)
    grid[62, 0] = 1e-15 if sensors == "eeg" else 0  # MNE's EEG formula divides by the radius
    points = {"rr": grid + sphere["r0"], "nn": np.tile([0.0, 0, 1], (125, 1))}
    forward = mne.make_forward_solution(
        evoked.info, None, mne.setup_volume_source_space(pos=points), sphere
    )
    field = forward["sol"]["data"][:, 3 * 113 + 1]
    evoked.data = noise.data + np.outer(
        field, simulation.Source((0, 0, 0), amplitude=150e-9).time_course(noise.times)
    )
    problem = InverseProblem(evoked.info, forward, cov, depth=depth)
    fit = problem.mixed_norm(evoked)
    strongest = max(fit.dipoles, key=lambda dipole: dipole.amplitude.max())
    np.testing.assert_allclose(strongest.pos[0], forward["source_rr"][113])
    assert np.isfinite(fit.stc.data).all() and np.isfinite(fit.residual.data).all()
    assert fit.to_data_frame().frame[0] == "MRI"
    assert problem.mixed_norm(evoked, alpha=5).stc.data.max() < 1e-6


def test_sources_where_the_forward_model_is_undefined_are_left_out(evoked, forward, cov, fit):
    forward = forward.copy()
    forward["sol"]["data"][306:, :3] = np.nan
    with pytest.warns(RuntimeWarning, match="undefined.*index 0"):
        assert support(mixed_norm(evoked, forward, cov)) == support(fit.stc)
    forward["sol"]["data"][-1] = np.nan
    with pytest.raises(ValueError, match=f"NaN or infinite for .*{forward.ch_names[-1]}"):
        mixed_norm(evoked, forward, cov)


@pytest.mark.parametrize("radius", [1, 15, 40])
@pytest.mark.parametrize("by", ["label", "weights"])
def test_a_small_region_gives_its_source_and_no_noise(
    evoked, noise, forward, cov, scene, radius, by
):
    truth = scene.truth[:1]
    places = positions_mm(forward)
    inside = np.linalg.norm(places - truth[["x", "y", "z"]].to_numpy(), axis=1) < radius
    if by == "label":
        vertices = forward["src"][0]["vertno"]
        label = mne.Label(vertices[inside[: len(vertices)]], hemi="lh", subject="fsaverage5")
        region = mne.forward.restrict_forward_to_label(forward, label)
        problem = InverseProblem(evoked.info, region, cov)
    else:
        problem = InverseProblem(evoked.info, forward, cov, weights=inside)
    assert_finds_truth(problem.mixed_norm(evoked.crop(None, 0.11)), truth)
    assert problem.mixed_norm(noise).n_sources == 0
    assert problem.mixed_norm(evoked, alpha=2, reweight=10).gap <= 1e-8
