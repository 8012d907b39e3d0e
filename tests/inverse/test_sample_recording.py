import mne
import numpy as np
import pytest

from benchmarks.reference import Reference
from benchmarks.sample import WINDOWS, read_cov, read_recorded
from mne_sparse import InverseProblem, mixed_norm

# The strongest source of each hemisphere: MNI mm and ms.
KNOWN = {
    "Left Auditory": {"lh": ((-61, -42, -6), 97), "rh": ((59, -25, 7), 93)},
    "Right Auditory": {"lh": ((-56, -42, -5), 88), "rh": ((56, -25, 7), 93)},
    "Left visual": {"rh": ((16, -92, 1), 130)},
    "Right visual": {"lh": ((-10, -86, -13), 92)},
}
LOBES = {
    "Auditory": "superiortemporal|middletemporal|transversetemporal|bankssts",
    "visual": "pericalcarine|lingual|cuneus|lateraloccipital",
}


@pytest.fixture(scope="module")
def problems(sample):
    evoked = sample.conditions["Left Auditory"]
    return {
        "meg": InverseProblem(evoked.copy().pick("meg").info, sample.forward, sample.cov),
        "meg+eeg": InverseProblem(evoked.info, sample.forward, sample.cov),
    }


def assert_expected_lobes(fit, name, sample):
    table = fit.to_data_frame(sample.subjects_dir)
    strongest = table.groupby("space").head(1)
    assert 1 <= len(table) <= 6
    assert set(strongest.space) == set(KNOWN[name])
    assert strongest.label.str.match(LOBES[name.split()[1]]).all()


@pytest.mark.parametrize("name", KNOWN)
def test_known_answers(sample, name):
    evoked = sample.windows[name].copy().pick("meg")
    problem = InverseProblem(evoked.info, sample.forward, sample.cov, loose=0.2, depth=0.9)
    table = problem.mixed_norm(evoked, alpha=50).to_data_frame(sample.subjects_dir)
    assert (table.frame == "MNI").all()
    for hemi, (position, peak) in KNOWN[name].items():
        strongest = table[table.space == hemi].iloc[0]
        assert np.linalg.norm(strongest[["x", "y", "z"]].to_numpy(float) - position) <= 12
        assert strongest.peak_ms == pytest.approx(peak, abs=12)


@pytest.mark.parametrize("sensors", ["meg", "meg+eeg"])
@pytest.mark.parametrize("name", KNOWN)
def test_defaults_find_the_expected_lobes_also_when_decimated(sample, problems, name, sensors):
    evoked = sample.windows[name]
    assert_expected_lobes(problems[sensors].mixed_norm(evoked), name, sample)
    assert_expected_lobes(problems[sensors].mixed_norm(evoked.copy().decimate(2)), name, sample)


@pytest.mark.parametrize("sensors", ["meg", "meg+eeg"])
@pytest.mark.parametrize("name", KNOWN)
def test_baselines_are_empty(sample, problems, name, sensors):
    baseline = sample.conditions[name].copy().crop(None, 0)
    assert problems[sensors].mixed_norm(baseline).n_sources == 0
    assert problems[sensors].minimum_current(baseline).n_sources == 0


@pytest.mark.parametrize("method", ["tf_mixed_norm", "gamma_map", "total_variation"])
@pytest.mark.parametrize("name", KNOWN)
def test_the_other_priors_find_the_expected_lobes_and_no_baseline(sample, problems, name, method):
    call = getattr(problems["meg+eeg"], method)
    table = call(sample.windows[name]).to_data_frame(sample.subjects_dir)
    assert table.space[0] in KNOWN[name]
    assert table.groupby("space").head(1).label.str.match(LOBES[name.split()[1]]).all()
    assert call(sample.conditions[name].copy().crop(None, 0)).n_sources == 0


@pytest.mark.parametrize("name", KNOWN)
def test_data_filtered_unlike_the_covariance(sample, problems, name):
    unfiltered = read_recorded()[name].apply_baseline((None, 0))
    problem = problems["meg+eeg"]
    assert problem.mixed_norm(unfiltered.copy().crop(None, 0)).n_sources == 0
    assert_expected_lobes(problem.mixed_norm(unfiltered.crop(*WINDOWS[name])), name, sample)


def test_an_empty_room_covariance_does_not_fill_the_baselines(sample):
    cov = read_cov("empty_room")
    cov["bads"] = sample.cov["bads"]
    conditions = [evoked.copy().pick("meg") for evoked in sample.conditions.values()]
    problem = InverseProblem(conditions[0].info, sample.forward, cov)
    for evoked in conditions[1:]:  # the first has only three trials
        assert problem.mixed_norm(evoked.copy().crop(*WINDOWS[evoked.comment])).n_sources
    # It knows nothing of ongoing rhythms, so a focal one may show.
    assert sum(problem.mixed_norm(evoked.crop(None, 0)).n_sources for evoked in conditions) <= 1


@pytest.mark.parametrize("window", [(None, None), (0, 0.3), (0.07, 0.13)])
def test_the_recorded_offsets_are_refused(problems, window):
    for evoked in read_recorded().values():
        with pytest.raises(ValueError, match="apply_baseline"):
            problems["meg+eeg"].mixed_norm(evoked.crop(*window), alpha=50)


def test_offsets_in_a_single_sample_are_reported(problems):
    with pytest.warns(RuntimeWarning, match="apply_baseline"):
        problems["meg+eeg"].mixed_norm(read_recorded()["Left visual"].crop(0.09, 0.09), alpha=50)


@pytest.mark.parametrize("factor", [0.01, 0.15, 0.3])
@pytest.mark.parametrize("channel", ["MEG 0211", "MEG 1512", "EEG 020"])
def test_a_channel_that_lost_its_gain_is_left_out(sample, channel, factor):
    evoked, cov = sample.windows["Right Auditory"].copy(), sample.cov.copy()
    evoked.data[evoked.ch_names.index(channel)] *= factor
    gains = np.where(np.array(cov.ch_names) == channel, factor, 1)
    cov["data"] *= np.outer(gains, gains)
    with pytest.warns(RuntimeWarning, match=f"Leaving out {channel}:"):
        problem = InverseProblem(evoked.info, sample.forward, cov)
    assert_expected_lobes(problem.mixed_norm(evoked), "Right Auditory", sample)


@pytest.mark.filterwarnings("ignore:Projection vector")
@pytest.mark.parametrize(
    ("name", "region"), [("Right visual", "Left-occipital"), ("Right Auditory", "Left-temporal")]
)
def test_a_selection_of_sensors_gives_the_source_under_it(sample, name, region):
    evoked = sample.conditions[name].copy()
    evoked.pick(mne.read_vectorview_selection(region, info=evoked.info))
    problem = InverseProblem(evoked.info, sample.forward, sample.cov)
    fit = problem.mixed_norm(evoked.copy().crop(*WINDOWS[name]))
    strongest = fit.to_data_frame(sample.subjects_dir)[["x", "y", "z"]].to_numpy()[0]
    assert np.linalg.norm(strongest - KNOWN[name]["lh"][0]) < 20
    assert problem.mixed_norm(evoked.crop(None, 0)).n_sources == 0


def test_same_support_as_mne_and_an_objective_as_low(sample):
    inputs = sample.windows["Right Auditory"], sample.forward, sample.cov
    options = {"alpha": 50, "loose": 0.2, "depth": 0.9, "debias": False, "pick_ori": "vector"}
    theirs = mne.inverse_sparse.mixed_norm(*inputs, tol=1e-8, **options)
    ours = mixed_norm(*inputs, **options)
    reference = Reference(*inputs, 0.2, 0.9)
    assert reference.support(ours).tolist() == reference.support(theirs).tolist()
    assert reference.objective(ours, 50) <= reference.objective(theirs, 50) * (1 + 1e-10)


def test_volume_sources_take_their_labels_from_the_segmentation(sample):
    evoked = sample.windows["Right visual"].copy().pick("meg")
    skull = sample.subjects_dir / "sample" / "bem" / "inner_skull.surf"
    src = mne.setup_volume_source_space(
        "sample",
        10.0,
        surface=skull,
        mindist=8,
        add_interpolator=False,
        subjects_dir=sample.subjects_dir,
    )
    sphere = mne.make_sphere_model((0.0, 0.0, 0.04), None)
    forward = mne.make_forward_solution(evoked.info, sample.forward["mri_head_t"], src, sphere)
    fit = InverseProblem(evoked.info, forward, sample.cov).mixed_norm(evoked)
    strongest = fit.to_data_frame(sample.subjects_dir).iloc[0]
    assert strongest.space == "vol" and strongest.label.startswith("Left-Cereb")
    assert strongest.y < -70
