import mne
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import mne_sparse
from benchmarks import fmri, tensors
from benchmarks.ica import read_eeglab
from mne_sparse import multiway
from mne_sparse.multiway import Parafac, ShiftedParafac, Tucker, anova, wavelet_measure


def study(n_subjects=11, n_conditions=3, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((4, 5, n_subjects, n_conditions)) + 5 * rng.standard_normal(
        (n_subjects, 1)
    )
    return xr.DataArray(values, dims=("channel", "time", "subject", "condition"))


def test_f_arrays_equal_scipys_and_mnes():
    array, groups = study(), np.arange(11) % 3
    means, pair = array.mean("condition").values, array[..., :2]
    differences = pair.diff("condition").values[..., 0]
    mixed = anova(pair, groups, n_permutations=20)
    for effect, values in ("group", pair.mean("condition").values), ("interaction", differences):
        expected = stats.f_oneway(*(values[..., groups == g] for g in range(3)), axis=-1)
        np.testing.assert_allclose(mixed.f[effect], expected.statistic)
    assert mixed.degrees_of_freedom == {"condition": (1, 8), "group": (2, 8), "interaction": (2, 8)}
    within = sum(
        np.sum(stats.zscore(d, -1) ** 2 * d.var(-1, keepdims=True), -1)
        for d in (differences[..., groups == g] for g in range(3))
    )
    np.testing.assert_allclose(mixed.f["condition"], 11 * differences.mean(-1) ** 2 / (within / 8))
    t = stats.ttest_rel(pair[..., 0], pair[..., 1], axis=-1).statistic
    np.testing.assert_allclose(anova(1e-13 * pair, n_permutations=20).f["condition"], t**2)
    F = mne.stats.f_mway_rm(array.values.reshape(20, 11, 3).transpose(1, 2, 0), [3], "A")[0]
    np.testing.assert_allclose(anova(array, n_permutations=20).f["condition"].values.ravel(), F)
    labelled = array.mean("condition").assign_coords(subject=list("abcdefghijk"))
    by_name = pd.Series(groups > 0, list("abcdefghijk"))[::-1]
    t = stats.ttest_ind(means[..., groups > 0], means[..., groups == 0], axis=-1).statistic
    np.testing.assert_allclose(anova(labelled, by_name, n_permutations=20).f["group"], t**2)


def test_thresholds_are_those_of_mnes_exact_test():
    array = study(n_conditions=2)
    array[1, 2, :, 0] += 4
    result = anova(array, n_permutations=3000)
    differences = array.diff("condition").values.reshape(20, 11).T
    _, p, maxima = mne.stats.permutation_t_test(differences, "all")
    assert result.thresholds["condition"] == pytest.approx(np.quantile(maxima, 0.95) ** 2, rel=0.1)
    np.testing.assert_allclose(result.p_values["condition"].values.ravel(), p, atol=0.04)
    F, own = result.f["condition"], result.p_values["condition"]
    np.testing.assert_array_equal(F > result.thresholds["condition"], own <= 0.05)
    assert result.to_data_frame().loc["condition", ["channel", "time"]].tolist() == [1, 2]


def test_an_effect_does_not_leak_into_the_others():
    groups, alarms = np.arange(12) < 5, []
    for seed in range(25):
        array = study(12, seed=seed) + 3 * np.arange(3)
        result = anova(array, groups, n_permutations=40, level=0.2, rng=seed)
        alarms.append(result.to_data_frame().n_significant > 0)
    counts = pd.DataFrame(alarms).sum()
    assert counts.condition == 25
    assert 1 <= counts.group <= 10 and 1 <= counts.interaction <= 10


def test_a_small_noisy_group_raises_few_false_alarms_and_its_effect_is_found():
    groups, alarms = np.arange(24) < 7, []
    for seed in range(40):
        values = np.random.default_rng(seed).standard_normal((24, 2, 30))
        values[groups] *= 2
        array = xr.DataArray(values, dims=("subject", "condition", "time"))
        alarms.append(anova(array, groups, n_permutations=100).to_data_frame().n_significant > 0)
    assert pd.DataFrame(alarms).sum().max() <= 5
    array[:7, 0, 3] += 10
    found = anova(array, groups, n_permutations=200).to_data_frame()
    assert found.n_significant.group == found.n_significant.interaction == 1


def by_group(values, n_first, **options):
    array = xr.DataArray(values, dims=("subject", "time"))
    return anova(array, np.arange(len(values)) < n_first, n_permutations=200, **options)


def test_a_large_noisy_group_does_not_hide_an_effect():
    found = 0
    for seed in range(10):
        values = np.random.default_rng(seed).standard_normal((26, 50))
        values[:20] *= 3
        values[:20, 7] += 6
        found += by_group(values, 20).p_values["group"][7] <= 0.05
    assert found >= 8


def test_unequal_noise_that_signs_cannot_mend_is_named():
    rng, sizes = np.random.default_rng(0), np.repeat([3, 1], 12)[:, None]
    with pytest.warns(RuntimeWarning, match="under 5 subjects"):
        by_group((sizes * rng.standard_normal((24, 50)))[9:], 3)
    with pytest.warns(RuntimeWarning, match="skewed.*logarithm"):
        by_group(sizes * (rng.exponential(size=(24, 50)) - 1), 12)


def test_anova_reports_no_clusters(capsys):
    by_group(np.random.default_rng(0).standard_normal((12, 5)), 6, verbose="info")
    assert "cluster" not in capsys.readouterr().out


def test_anova_names_what_it_cannot_test():
    array = study()
    array[0, 0] = 1.0
    assert anova(array, n_permutations=20).f["condition"][0, 0] == 0
    with pytest.warns(RuntimeWarning, match="Too few subjects"):
        anova(study(4, 2), n_permutations=200)
    with pytest.raises(ValueError, match="each subject"):
        anova(array, [0, 1])
    array[0, 0, 3, 1] = np.nan
    with pytest.raises(ValueError, match="Subjects 3 have missing"):
        anova(array)


def test_permuted_and_rescaled_copies_cluster_together():
    _, true = tensors.planted((12, 9, 20), 3)
    rng, models, kinds = np.random.default_rng(1), {}, []
    for subject in range(5):
        X = tensors.outer_sum(
            [true[0] * rng.uniform(0.3, 3, 3) * rng.choice([-1, 1], 3), *true[1:]]
        )
        array = xr.DataArray(
            X + 0.1 * rng.standard_normal(X.shape),
            {"channel": list("abcdefghijkl")},
            ("channel", "frequency", "time"),
        )
        model = Parafac(3, n_init=2).fit(array[rng.permutation(12)[:11]])
        models[f"s{subject}"] = model
        kinds += tensors.matched(model.factors_[1:], true[1:]).second.tolist()
    clusters = multiway.cluster_components(models)
    assert (
        sorted(pd.crosstab(clusters.members.cluster, np.array(kinds)).to_numpy().ravel())
        == [0] * 6 + [5] * 3
    )
    assert np.linalg.norm(clusters.centres("channel"), axis=0).min() > 0.4
    assert len(mne_sparse.plot(clusters, show=False).axes) == 9


@pytest.mark.parametrize(
    "model", [Parafac(2), Tucker(2), ShiftedParafac(2, max_shift=0, same_sign=False)]
)
def test_components_add_up_to_the_average_in_its_units(info, model):
    _, (maps, courses, gains) = tensors.planted((370, 30, 6), 2)
    scales = (
        pd.Series(info.get_channel_types())
        .map({"mag": 1e-13, "grad": 1e-12, "eeg": 1e-6})
        .to_numpy()
    )
    data = tensors.outer_sum([2 + gains, scales[:, None] * maps, courses])
    events = np.c_[np.arange(6), np.zeros(6, int), np.arange(6) % 2 + 1]
    epochs = mne.EpochsArray(data, info, events, -0.02, {"a": 1, "b": 2})
    model.fit(multiway.as_array(epochs)[:, ::2])
    ours, theirs = model.to_evoked([0, 1], condition="b"), epochs["b"].average()
    np.testing.assert_allclose(
        ours.data / scales[:, None], theirs.data[:, ::2] / scales[:, None], atol=1e-3
    )
    np.testing.assert_allclose(ours.times, theirs.times[::2], atol=1e-8)
    assert (ours.nave, ours.ch_names, ours.proj) == (3, theirs.ch_names, theirs.proj)


def test_shifted_components_localise(trials):
    model = ShiftedParafac(2, n_init=2, max_shift=0.04).fit(trials.epochs)
    problem, found = (
        mne_sparse.InverseProblem(trials.epochs.info, trials.forward, trials.noise_cov),
        [],
    )
    for k in range(2):
        source = problem.mixed_norm(model.to_evoked(k)).to_data_frame().iloc[0]
        distances = np.linalg.norm(
            trials.truth[["x", "y", "z"]] - source[["x", "y", "z"]].astype(float), axis=1
        )
        found.append(distances.argmin())
        assert distances.min() < 10
        assert source.amplitude_nAm == pytest.approx(150, rel=0.3)
    assert sorted(found) == [0, 1]
    assert len(mne_sparse.plot(model, show=False).axes) == 2 * (3 + 3)


def test_what_is_not_linear_cannot_become_an_evoked(make_epochs):
    epochs = make_epochs()
    tfr = epochs.compute_tfr("morlet", [8.0, 12], n_cycles=3, average=True)
    for data in (
        wavelet_measure(epochs),
        wavelet_measure(epochs, "evoked"),
        tfr,
        multiway.as_array(epochs) ** 2,
    ):
        with pytest.raises(ValueError, match="not linear in the sources"):
            Parafac(1, n_init=1).fit(data).to_evoked(0)
    with pytest.raises(ValueError, match="channels and times"):
        Parafac(1).fit(epochs.get_data()).to_evoked(0)


def test_labels_follow_subjects_into_factors_and_figures(make_epochs):
    subjects = {f"${n}^": make_epochs((10, 10), (2, 0), seed=n) for n in range(7)}
    averages = multiway.as_array(
        {name: one.average(by_event_type=True) for name, one in subjects.items()}
    )
    np.testing.assert_allclose(averages, multiway.as_array(subjects))
    array = wavelet_measure(subjects, "evoked", decim=5)
    model = Parafac(2, n_init=1).fit(array)
    table = model.to_data_frame()
    burst = abs(table["peak frequency"] - 10).idxmin()
    assert (model.non_negative_, model.units_, table["peak condition"][burst]) == (True, "V", "a")
    assert table["peak time"][burst] == pytest.approx(0.3, abs=0.05)
    assert model.factor("frequency").frequency.units == "Hz"
    figure = mne_sparse.plot(model, components=burst, show=False)
    np.testing.assert_array_equal(
        figure.axes[2].lines[0].get_ydata(), model.factor("time")[:, burst]
    )
    assert [label.get_text() for label in figure.axes[3].get_xticklabels()] == list(subjects)
    one, result = subjects["$0^"], anova(array, n_permutations=100)
    assert result.to_data_frame().channel.item() in one.ch_names[:3]
    others = array, averages, result, Tucker(2, n_init=1).fit(array), multiway.find_artifacts(one)
    track = multiway.track_coherence(one, "Fp1", n_permutations=20, freqs=[8, 12])
    for drawn in [figure, *mne_sparse.plot([*others, track], show=False)]:
        drawn.canvas.draw()
        assert any(axes.images or axes.collections for axes in drawn.axes)


@pytest.mark.usefixtures("real_data")
def test_amino_acids():
    X = tensors.read_amino()
    model = Parafac(n_init=2).fit(X)
    assert model.n_components_ == 3
    assert 1 - np.linalg.norm(X - model.reconstruct()) / np.linalg.norm(X) == pytest.approx(
        0.974951, abs=1e-6
    )


@pytest.mark.usefixtures("real_data")
def test_the_visual_response():
    subjects, freqs = tensors.read_visual(), np.arange(4, 31, 2)
    assert np.isfinite(wavelet_measure(subjects["co2a0000368"], decim=16)).all()
    firsts = [
        {name: one[name][:12].set_eeg_reference() for name in one.event_id}
        for one in subjects.values()
    ]
    array = wavelet_measure(firsts, freqs=freqs, n_cycles=freqs / 4, decim=4, tmin=0, tmax=0.6)
    mean = array.mean(("subject", "condition"))
    three, five = Parafac(2).fit(mean), Parafac(2, n_init=1).fit(array)
    for model in three, five:
        peak = model.to_data_frame().loc[
            model.factor("time").max("time").argmax("component").item()
        ]
        assert peak["peak channel"][0] in "PO"
        assert 4 <= peak["peak frequency"] <= 8 and 0.14 <= peak["peak time"] <= 0.2
    assert three.core_consistency_ > 90 > 70 > Parafac(3).fit(mean).core_consistency_
    assert five.core_consistency_ < 0
    assert Parafac(n_init=1).fit(mean).n_components_ == 2


@pytest.mark.usefixtures("real_data")
def test_an_eeglab_file_comes_in_through_mne():
    raw = read_eeglab()
    epochs = mne.Epochs(raw, event_id="square", tmin=-0.5, tmax=1.0, preload=True)
    itpc = wavelet_measure(epochs)
    before, after = (itpc.sel(time=span).max() for span in (slice(None, -0.2), slice(0.1, 0.5)))
    assert after > 1.5 * before
    assert Parafac(2, n_init=1).fit(itpc).explained_variance_ > 0.8


def test_stacked_modes_and_arithmetic_keep_the_labels(make_epochs):
    array = multiway.as_array([make_epochs((8, 8)) for _ in range(3)])
    model = ShiftedParafac(1, n_init=2).fit(2 * array.stack(trial=("subject", "condition")))
    assert model.factor("trial").unstack().sizes == {"component": 1, "subject": 3, "condition": 2}
    assert model.to_evoked(0, subject=1).ch_names == array.channel.values.tolist()
    assert len(model.to_data_frame()) == 1


@pytest.mark.parametrize("seed", [0, 6])
def test_a_burst_in_one_of_two_conditions_gets_a_component(seed):
    rng, times = np.random.default_rng(seed), np.arange(256) / 128 - 0.75
    events = np.c_[np.arange(40), np.zeros(40, int), np.arange(40) // 20 + 1]
    X = rng.standard_normal((8, 40, 8, 256))
    X[:, :20, 3] += 3 * np.sin(40 * np.pi * times) * np.exp(-0.5 * ((times - 0.3) / 0.08) ** 2)
    info = mne.create_info(8, 128, "eeg")
    itpc = multiway.wavelet_measure([mne.EpochsArray(one, info, events, -0.75) for one in X])
    assert multiway.Parafac().fit(itpc).n_components_ == 2


@pytest.mark.usefixtures("real_data")
def test_short_scans_of_a_small_group_are_no_effect():
    series, groups, alarms = fmri.read_abide(n_regions=12), np.arange(20) < 6, 0
    for seed in range(40):
        chosen = np.random.default_rng(seed).permutation(len(series))[:20]
        scans = [series[k][: 30 if own else None] for k, own in zip(chosen, groups, strict=True)]
        edges = np.arctanh([np.corrcoef(scan.T)[np.triu_indices(12, 1)] for scan in scans])
        found = anova(xr.DataArray(edges, dims=("subject", "edge")), groups, n_permutations=100)
        alarms += found.p_values["group"].min() <= 0.05
    assert alarms <= 5
