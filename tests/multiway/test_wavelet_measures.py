import tracemalloc

import mne
import numpy as np
import pytest
from mne.time_frequency import tfr_array_morlet

from mne_sparse import multiway
from mne_sparse.multiway import apply_baseline, find_artifacts, track_coherence, wavelet_measure

FREQS = np.array([6.0, 10, 23])
GRID = {"freqs": FREQS, "n_cycles": FREQS / 3, "tmin": None, "tmax": None}


@pytest.mark.parametrize("decim", [1, 3, 7])
def test_power_and_itpc_equal_mnes(make_epochs, decim):
    epochs = make_epochs()
    theirs = epochs.compute_tfr(
        "morlet", FREQS, n_cycles=FREQS / 3, decim=decim, average=True, return_itc=True
    )
    for name, tfr in zip(("ersp", "itpc"), theirs, strict=True):
        ours = wavelet_measure(epochs, name, decim=decim, **GRID | {"tmin": 0.05})
        tfr.crop(ours.time.values[0] - 1e-6)
        np.testing.assert_allclose(ours, tfr.data, rtol=1e-9)
        np.testing.assert_allclose(ours.time, tfr.times)
    assert ours.dims == ("channel", "frequency", "time")


@pytest.mark.parametrize("reference", ["F4", ("F4", 10.2, 0.3)])
def test_every_measure_follows_its_formula(make_epochs, reference):
    epochs = make_epochs()
    X = tfr_array_morlet(epochs.get_data(), 100.0, FREQS, FREQS / 3, zero_mean=True)
    R = X[:, [1]] if reference == "F4" else X[:, 1, 1, 60, None, None, None]
    power, cross = np.mean(abs(X) ** 2, axis=0), X * R.conj()
    formulas = {
        "itlc": (abs(X.mean(axis=0)) / np.sqrt(power), ""),
        "evoked": (abs(X.mean(axis=0)), "V"),
        "amplitude": (abs(X).mean(axis=0), "V"),
        "induced": (abs(X).mean(axis=0) - abs(X.mean(axis=0)), "V"),
        "phase_coherence": (abs(np.mean(cross / abs(cross), axis=0)), ""),
        "linear_coherence": (
            abs(cross.mean(axis=0)) / np.sqrt(power * np.mean(abs(R) ** 2, axis=0)),
            "",
        ),
    }
    for name, (values, units) in formulas.items():
        own = reference if "coherence" in name else None
        ours = wavelet_measure(epochs, name, decim=1, reference=own, n_jobs=2, **GRID)
        np.testing.assert_allclose(ours, values, rtol=1e-8)
        assert ours.units == units


@pytest.mark.parametrize("measure", ["itpc", "itlc", "evoked"])
def test_unequal_counts_do_not_bias(make_epochs, measure):
    epochs = make_epochs((60, 25), size=0)
    fair, covering, raw = (
        wavelet_measure(epochs, measure, n_trials=n).mean(("channel", "frequency", "time"))
        for n in ("auto", "subsets", None)
    )
    assert fair[0] / fair[1] == pytest.approx(1, abs=0.1)
    assert covering[0] / covering[1] == pytest.approx(1, abs=0.06)
    assert raw[0] / raw[1] < 0.72


def test_flat_trials_are_left_out_channel_by_channel(make_epochs):
    def flatten(data):
        data[:4, 1], data[4] = 3.0, 0.0

    epochs = make_epochs(change=flatten)
    itpc, power = wavelet_measure(epochs), wavelet_measure(epochs, "ersp")
    assert itpc.n_trials == 15
    np.testing.assert_allclose(itpc[1], wavelet_measure(epochs[5:])[1])
    np.testing.assert_allclose(power[0], wavelet_measure(epochs.copy().drop(4), "ersp")[0])
    with pytest.warns(RuntimeWarning, match="flat in most trials: F4"):
        dead = wavelet_measure(make_epochs(change=lambda data: data[:, 1].fill(0)), "itlc")
    assert not dead[1].any()
    assert np.isfinite(apply_baseline(dead)).all()


def test_offsets_do_not_ring_in_from_the_ends(make_epochs):
    shifted = make_epochs(change=lambda data: np.add(data, 1000, out=data))
    np.testing.assert_allclose(wavelet_measure(shifted), wavelet_measure(make_epochs()), atol=0.1)
    options = {"freqs": [10.0], "n_cycles": 3, "decim": 1}
    whole = wavelet_measure(shifted, tmin=None, tmax=None, conditions=None, **options)
    theirs = shifted.compute_tfr("morlet", average=True, return_itc=True, **options)[1]
    np.testing.assert_allclose(whole, theirs.data, atol=1e-6)


@pytest.mark.parametrize(("seconds", "sfreq"), [(0.25, 500), (1, 128), (8, 100)])
def test_defaults_suit_the_length(seconds, sfreq):
    data = np.random.default_rng(0).standard_normal((3, 2, int(seconds * sfreq)))
    array = wavelet_measure(mne.EpochsArray(data, mne.create_info(2, sfreq, "eeg")))
    widths = (array.n_cycles / (2 * np.pi * array.frequency)).values
    assert 1.99 * widths.max() <= array.time[0] < 0.15 * seconds
    assert array.frequency[0] < 4.1 / min(seconds, 4) < array.frequency[-1] < sfreq / 2
    assert np.diff(array.time).max() <= widths.min()


def test_subjects_and_conditions_are_aligned_by_name(make_epochs, tmp_path):
    first, second = make_epochs((8, 8), (2, 0)), make_epochs((8, 8), (0, 2), seed=1)
    array = wavelet_measure({"x": first, "y": second})
    assert array.dims[3:] == ("subject", "condition")
    np.testing.assert_allclose(array.sel(subject="y", condition="b"), wavelet_measure(second["b"]))
    second.save(tmp_path / "y-epo.fif", fmt="double")
    on_disk = mne.read_epochs(tmp_path / "y-epo.fif", preload=False)
    turned = second.copy().reorder_channels(second.ch_names[::-1])
    for other in on_disk, {"b": turned["b"], "a": turned["a"]}:
        np.testing.assert_allclose(wavelet_measure([first, other]), array)
    assert not on_disk.preload
    assert wavelet_measure([first, second], conditions=None).dims[3:] == ("subject",)
    turned.info["bads"] = ["F4"]
    with pytest.warns(RuntimeWarning, match="Leaving out F4"):
        np.testing.assert_allclose(wavelet_measure([first, turned]), array.drop_sel(channel="F4"))
    with pytest.warns(RuntimeWarning, match="no trial for b of 1"):
        assert wavelet_measure([first, second["a"]])[..., 1, 1].isnull().all()


def test_the_baseline_is_mnes(make_epochs):
    power = wavelet_measure(make_epochs((8, 8)), "ersp")
    ratio = apply_baseline(power, (None, 0))
    np.testing.assert_allclose(ratio, power / power.sel(time=slice(None, 0)).mean("time"))
    assert (power.units, ratio.units, apply_baseline(power, mode="mean").units) == ("V²", "", "V²")
    with pytest.raises(ValueError, match="holds none"):
        apply_baseline(power, (-0.3, -0.25))


def test_all_trials_coefficients_are_never_held(make_epochs):
    epochs = make_epochs((300,))
    tracemalloc.start()
    array = wavelet_measure(epochs, decim=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * 16 * 300 * array.size


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda m: m(), {"measure": "plv"}, "one of itpc"),
        (lambda m: m(), {"measure": "phase_coherence"}, "needs a reference"),
        (lambda m: m(), {"reference": "F4"}, "takes no reference"),
        (lambda m: m(), {"freqs": [10, 60]}, "at most 50 Hz"),
        (lambda m: m(), {"freqs": [2], "n_cycles": 7}, "fewer cycles"),
        (lambda m: m(), {"conditions": ["a", "z"]}, "No trial belongs to z"),
        (lambda m: m(), {"n_trials": 30}, "only 20"),
        (lambda m: m((9, 1)), {}, "only 1 usable trials in condition b"),
        (lambda m: [m(), m().crop(0, 0.5)], {}, "Subject 1 has 51 times"),
        (lambda m: [m((5, 5))["a"], m((5, 5))["b"]], {}, "No two subjects share"),
        (
            lambda m: [m(), m(change=lambda d: d[3, 1].fill(np.nan))],
            {},
            "subject 1: Trial 3 holds nan in channel F4",
        ),
    ],
)
def test_bad_input_is_named(make_epochs, make, options, message):
    with pytest.raises(ValueError, match=message):
        wavelet_measure(make(make_epochs), **options)


@pytest.mark.parametrize("seed", range(4))
def test_an_injected_burst_is_the_only_artifact(make_epochs, seed):
    def spoil(data):
        data[7, 5, 50:80] += 8 * np.sin(2 * np.pi * 0.25 * np.arange(30))
        data[3, 2], data[9] = 0.0, data[9] + 500

    epochs = make_epochs((30,), seed=seed, change=spoil)[2:]
    artifacts = find_artifacts(epochs)
    row = artifacts.to_data_frame().loc[5]
    assert (artifacts.rejected.tolist(), row.channel) == ([5], epochs.ch_names[5])
    assert 16 < row.frequency < 33
    assert np.setdiff1d(epochs.selection, artifacts.apply(epochs).selection).tolist() == [7]
    assert not len(find_artifacts(epochs, tmin=0.7).rejected)
    with pytest.raises(ValueError, match="other trials"):
        artifacts.apply(epochs[1:])


def test_a_delayed_link_is_tracked_and_locking_and_conduction_are_not(make_epochs):
    def link(data):
        data[:, 6, 75:100] += 2 * data[:, 0, 73:98]
        data[:, 7] += 2 * data[:, 0]

    epochs, options = (
        make_epochs((30, 30), size=(3, -3), change=link),
        {"n_permutations": 200, "freqs": [8, 10, 14]},
    )
    track = track_coherence(epochs, "Fp1", **options)
    table = track.to_data_frame()
    assert table.index.tolist() == [epochs.ch_names[6]]
    assert 0.33 < table.onset.item() < 0.5 < 0.65 < table.offset.item()
    assert table.phase.item() == pytest.approx(-2 * np.pi * table.frequency.item() * 0.02, abs=0.5)
    plain = wavelet_measure(
        epochs, "phase_coherence", reference="Fp1", conditions=None, freqs=options["freqs"]
    )
    np.testing.assert_allclose(track.coherence, plain)
    assert plain[1].max() > 0.9
    assert set(
        track_coherence(epochs, "Fp1", zero_lag=True, **options).to_data_frame().index
    ) == set(epochs.ch_names[6:])
    fixed = track_coherence(epochs, ("Fp1", 10, 0.55), **options).to_data_frame()
    assert fixed.time[epochs.ch_names[6]] == pytest.approx(0.57, abs=0.05)


def test_tracking_keeps_its_level(make_epochs):
    options = {"n_permutations": 40, "freqs": [10], "decim": 10, "level": 0.2, "zero_lag": True}
    alarms = [
        track_coherence(make_epochs(seed=seed), "Fp1", **options).significant.any()
        for seed in range(40)
    ]
    assert 2 <= np.sum(alarms) <= 14


def test_the_response_does_not_leak_into_the_default_baseline():
    def power(tmin):
        times = np.arange(tmin, 1.0, 0.01)
        noise = np.random.default_rng(0).standard_normal((200, 1, len(times)))
        data = noise + 3 * np.sin(2 * np.pi * 6 * times) * (times > 0)
        return wavelet_measure(
            mne.EpochsArray(data, mne.create_info(1, 100, "eeg"), tmin=tmin),
            "ersp",
            freqs=[6.0, 20.0],
        )

    array = power(-0.6)
    true = array.sel(time=slice(0.3, 0.6)).mean("time") / array.sel(time=slice(None, -0.3)).mean(
        "time"
    )
    np.testing.assert_allclose(
        apply_baseline(array).sel(time=slice(0.3, 0.6)).mean("time"), true, rtol=0.15
    )
    with pytest.raises(ValueError, match="Cut epochs that start before"):
        apply_baseline(power(-0.2))
    with pytest.raises(ValueError, match="under two"):
        apply_baseline(array, (None, array.time.values[0]), "zscore")


def test_unequal_counts_give_equal_noise_or_no_test():
    rng, info = np.random.default_rng(0), mne.create_info(30, 100, "eeg")
    subjects = [
        [mne.EpochsArray(rng.standard_normal((n, 30, 100)), info) for n in (15, 45)]
        for _ in range(3)
    ]
    spreads = wavelet_measure(subjects).std(("channel", "frequency", "time", "subject"))
    assert spreads[1] == pytest.approx(spreads[0].item(), rel=0.1)
    with pytest.raises(ValueError, match="noise differs"):
        multiway.anova(wavelet_measure(subjects, n_trials="subsets"))
    model = multiway.Tucker(1, n_init=1).fit(subjects)
    naves = [model.to_evoked(0, **own).nave for own in ({"condition": 0}, {"condition": 1}, {})]
    assert naves == [45, 135, 135]
