"""Each awkward recording through each way of localising it."""

from dataclasses import dataclass, replace

import mne
import numpy as np
import pytest

from mne_sparse import InverseProblem, simulation
from mne_sparse.simulation.noise import simulate_noise
from tests.checks import assert_close, result_of

PLACE = np.array([-55, -25, 8])


@dataclass
class Recording:
    epochs: mne.BaseEpochs
    forward: mne.Forward
    cov: mne.Covariance

    def problem(self):
        return InverseProblem(self.epochs.info, self.forward, self.cov)

    def mixed_by(self, operator):
        self.epochs.apply_function(lambda data: operator @ data, channel_wise=False)
        self.cov["data"] = operator @ self.cov.data @ operator.T


def on_average(method, **options):
    return lambda r: getattr(r.problem(), method)(r.epochs.average(), **options)


def by_command(recording):
    recording.epochs.average().save("s-ave.fif", overwrite=True)
    recording.forward.save("s-fwd.fif", overwrite=True)
    recording.cov.save("s-cov.fif", overwrite=True)
    return result_of("localize s-ave.fif --forward s-fwd.fif --cov s-cov.fif --no-baseline")


PRIORS = "mixed_norm", "minimum_current", "tf_mixed_norm", "gamma_map", "total_variation"
WAYS = {method: on_average(method) for method in PRIORS} | {
    "path": lambda r: on_average("mixed_norm_path", alphas=[90, 60])(r)[-1],
    "trials": lambda r: r.problem().mixed_norm(r.epochs).average,
    "trials in time and frequency": lambda r: r.problem().tf_mixed_norm(r.epochs).average,
    "stability": lambda r: r.problem().source_stability(r.epochs, n_resamples=2).fit,
    "command": by_command,
}


@pytest.fixture(params=WAYS)
def localise(request):
    return WAYS[request.param]


def few_sensors(info):
    """Keep 34 magnetometers and 32 electrodes."""
    return mne.pick_info(info, [*mne.pick_types(info, meg="mag")[::3], *range(306, 370, 2)])


@pytest.fixture(scope="module")
def made(subjects_dir):
    info = few_sensors(simulation.make_info(125.0))
    forward = simulation.make_forward(info, subjects_dir, src="ico2")
    source = simulation.Source(PLACE, peak=0.08, amplitude=300e-9)
    return simulation.simulate_epochs(info, forward, [source], n_trials=20, tmax=0.16)


@pytest.fixture
def recording(made):
    return Recording(made.epochs.copy(), made.forward, made.noise_cov.copy())


@pytest.fixture
def assert_found(made):
    def check(fit):
        assert fit.converged and fit.n_sources
        found, truth = (table[["x", "y", "z"]] for table in (fit.to_data_frame(), made.truth))
        assert np.linalg.norm(found[:3] - truth.iloc[0], axis=1).min() < 1

    return check


def test_units_and_the_eeg_reference_change_nothing(localise, recording):
    expected = localise(recording).stc.data
    epochs = recording.epochs
    unreferenced = epochs.get_data()
    unreferenced[:, 34:] -= unreferenced[:, [40]]
    info = few_sensors(simulation.make_info(125.0))
    info = mne.EvokedArray(unreferenced[0], info).del_proj().set_eeg_reference([]).info
    recording.epochs = mne.EpochsArray(10 * unreferenced, info, tmin=epochs.tmin)
    recording.cov["projs"], recording.cov["data"] = [], recording.cov.data / 3
    assert_close(localise(recording).stc.data / 10, expected, 0.02)


@pytest.mark.parametrize("localise", [way for way in WAYS if way != "path"], indirect=True)
def test_noise_gives_no_source(localise, recording):
    epochs = recording.epochs
    noise = simulate_noise(epochs.info, recording.forward, 20, 33, True, np.random.default_rng(1))
    recording.epochs = mne.EpochsArray(2 * np.array(noise), epochs.info, baseline=(None, None))
    fit = localise(recording)
    assert (fit.n_sources, fit.dipoles, fit.converged) == (0, [], True)


def test_bad_and_dead_channels_are_left_out(localise, recording):
    names = recording.epochs.ch_names
    without = recording.epochs.copy().drop_channels([names[3], names[7]])
    expected = localise(replace(recording, epochs=without)).stc.data
    recording.mixed_by(np.diag(np.r_[1, 1, 1, 50, 1, 1, 1, 0.01, np.ones(58)]))
    recording.cov["bads"] = [names[3]]
    with pytest.warns(RuntimeWarning, match=f"Leaving out {names[7]}"):
        assert_close(localise(recording).stc.data, expected, 0.02)


def test_lost_rank_decimation_and_meg_alone_keep_the_source(localise, recording, assert_found):
    removed = np.random.default_rng(0).standard_normal((66, 3)) * (np.arange(66) < 34)[:, None]
    recording.mixed_by(np.eye(66) - removed @ np.linalg.pinv(removed))
    assert_found(localise(recording))
    recording.epochs.decimate(2, verbose="error").pick("meg")
    assert_found(localise(recording))


def test_one_sample_and_a_covariance_of_few_channels(localise, recording, assert_found):
    recording.epochs.crop(0.08, 0.08)
    recording.cov.pick_channels(recording.cov.ch_names[:34])
    with pytest.warns(RuntimeWarning, match="not in the covariance"):
        assert_found(localise(recording))


def offset(epochs):
    shifts = 30 * epochs.get_data().std(axis=(0, 2)) * np.random.default_rng(0).normal(size=66)
    epochs.apply_function(lambda data: data + shifts[:, None], channel_wise=False)


def move(epochs):
    epochs.info["dev_head_t"]["trans"][2, 3] += 0.02


def compensate(epochs):
    for channel in epochs.info["chs"][:34]:
        channel["coil_type"] |= 3 << 16


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (offset, "apply_baseline"),
        (move, "head position"),
        (compensate, "compensation grade"),
        (lambda epochs: epochs.apply_function(lambda x: x * np.nan, [5]), "nan in channel MEG"),
        (lambda epochs: epochs.apply_function(lambda x: 0 * x), "all zeros"),
    ],
)
@pytest.mark.filterwarnings("ignore:Averaging epochs containing NaNs")
def test_what_cannot_be_localised_is_named(localise, recording, spoil, message):
    spoil(recording.epochs)
    with pytest.raises(ValueError, match=message):
        localise(recording)
