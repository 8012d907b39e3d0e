import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import f_regression
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.accuracy_decoding import autocorrelated, null_data
from mne_sparse import simulation
from mne_sparse.decoding import StabilitySelection, ensemble
from mne_sparse.decoding.significance import _noise_levels
from mne_sparse.hosts.cleaning import in_chunks
from mne_sparse.resampling.permutations import INEXACT_SCHEMES, permutations


def decoder(made, **options):
    return StabilitySelection(**{"adjacency": made.adjacency, "n_resamples": 20} | options)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("task", ["auto", "regression", "classification"])
def test_scikit_learns_checks(task):
    excused = {"check_estimators_pickle": "It puts NaN in every feature, which leaves none."}
    model = StabilitySelection(task=task, n_resamples=8)
    assert len(check_estimator(model, expected_failed_checks=excused, on_skip=None)) > 30


def test_defaults_recover_patches_better_than_the_f_test():
    rows = []
    for side, smoothing in ((2, 2), (4, 1), (4, 4), (8, 2)):
        made = simulation.simulate_patches(side=side, n_patches=64 // side**2, smoothing=smoothing)
        model = StabilitySelection(adjacency=made.adjacency).fit(made.X, made.y)
        maps = model.scores_, f_regression(made.X, made.y)[0]
        rows.append([made.precision_recall(one).average_precision for one in maps])
        assert model.gap_ < 1e-6 and 0 <= model.scores_.min() < model.scores_.max() <= 1
    ours, plain = np.transpose(rows)
    assert np.mean(ours - plain) >= 0.08 and min(ours - plain) > -0.05


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "plain"}, {"method": "bolasso"}, {"n_clusters": "cv", "alpha": "cv"}],
    ids=str,
)
def test_each_method_finds_the_patch_and_its_resolved_options_reproduce_it(patches, options):
    model = decoder(patches, **options).fit(patches.X, patches.y)
    assert patches.weights[model.scores_.argmax()] and model.score(patches.X, patches.y) > 0.4
    names = "task", "method", "n_clusters", "alpha", "n_resamples"
    again = decoder(patches, n_jobs=2, **{name: getattr(model, name + "_") for name in names})
    np.testing.assert_array_equal(again.fit(patches.X, patches.y).scores_, model.scores_)
    np.testing.assert_array_equal(again.predict(patches.X), model.predict(patches.X))


def test_bolasso_refits_exactly_the_true_features():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 20)) * rng.uniform(1, 5, 20) + 7
    y = X[:, 3] - 2 * X[:, 11] + rng.standard_normal(300)
    model = StabilitySelection(method="bolasso", alpha=0.05).fit(X, y)
    assert np.flatnonzero(model.coef_).tolist() == [3, 11]
    design = np.c_[X[:, [3, 11]], np.ones(300)]
    np.testing.assert_allclose(model.predict(X), design @ np.linalg.lstsq(design, y)[0], atol=1e-4)


def test_a_bolasso_without_features_is_reported(patches):
    with pytest.warns(RuntimeWarning, match="by a constant"):
        decoder(patches, method="bolasso", alpha=0.9).fit(patches.X, np.roll(patches.y, 9))


def test_cross_validation_prefers_large_clusters_for_large_patches():
    small, large = (
        decoder(made, n_clusters="cv", alpha="cv", n_resamples=1).fit(made.X, made.y).n_clusters_
        for made in (simulation.simulate_patches(side=n, n_patches=2, smoothing=1) for n in (1, 12))
    )
    assert len(small) == 1 and small[0] >= 4 * large[0]


def test_it_predicts_numbers_and_classes_in_cross_validation(patches):
    assert cross_val_score(decoder(patches), patches.X, patches.y, cv=3).mean() > 0.55
    labels = np.where(patches.y > np.quantile(patches.y, 0.7), "house", "face")
    assert cross_val_score(decoder(patches), patches.X, labels, cv=3).mean() > 0.75
    assert (
        cross_val_score(decoder(patches), patches.X, labels, cv=3, scoring="roc_auc").mean() > 0.8
    )


def test_each_class_has_its_own_map(patches):
    labels, X = pd.Series(["cat", "dog", "$eel"] * 32, dtype="category"), patches.X.copy()
    for name, voxel in (("cat", 10), ("dog", 200), ("$eel", 400)):
        X[labels == name, voxel : voxel + 2] += 4
    model = decoder(patches).fit(X[:72], labels[:72], groups=range(72))
    assert model.classes_.tolist() == ["$eel", "cat", "dog"]
    assert (model.scores_.argmax(axis=1) // 2 * 2).tolist() == [400, 10, 200]
    assert model.score(X[72:], labels[72:]) > 0.9 and model.decision_function(X).shape == (96, 3)
    table = model.to_data_frame().groupby("class").head(1)
    assert table["class"].tolist() == ["$eel", "cat", "dog"] and (table.sign == 1).all()


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (np.arange(96) % 2 * 1.5, "classification"),
        (np.arange(96) % 2 == 0, "classification"),
        (np.arange(96) % 3 * 1.0, "regression"),
        (np.arange(96) % 40, "regression"),
    ],
)
def test_the_task_follows_the_target(patches, y, task):
    assert decoder(patches, n_resamples=1).fit(patches.X, y).task_ == task


def test_a_few_integers_are_classes_even_if_one_is_rare_and_that_is_said(patches):
    with pytest.warns(RuntimeWarning, match="Taking the 4 integers in y for classes"):
        model = decoder(patches, n_resamples=1).fit(patches.X, np.r_[7, np.arange(95) % 3])
    assert model.classes_.tolist() == [0, 1, 2, 7]


def test_the_support_is_the_patch_and_further_levels_need_no_fits(patches, monkeypatch):
    model = decoder(patches).fit(patches.X, patches.y, groups=range(96))
    support, table = model.threshold() > 0, model.to_data_frame(0.05)
    assert support.sum() > 27 / 3 and np.mean(patches.weights[support] != 0) > 2 / 3
    assert table["size"].sum() == support.sum() and table.p[0] == 0.01
    monkeypatch.setattr(ensemble.Ensemble, "highest_evidence", None)
    assert (model.get_support(0.3) >= support).all()


def test_every_patch_of_the_talks_simulation_is_significant():
    made = simulation.simulate_patches()
    table = (
        decoder(made).fit(made.X, made.y, groups=range(256)).to_data_frame(0.05, n_permutations=39)
    )
    assert len(table) == 4 and made.weights[table.feature].all()


def test_a_permutation_scores_as_a_new_fit_of_that_target(patches):
    model, y = decoder(patches).fit(patches.X, patches.y), np.roll(patches.y, 30)
    inner = model._test.ensemble
    expected = decoder(patches).fit(patches.X, y).weighted_scores_.max()
    assert inner.highest_evidence(y[None, None], None)[0] == pytest.approx(expected)


@pytest.mark.parametrize("high_pass", [False, True])
@pytest.mark.parametrize("design", ["blocks in 4 runs", "blocks in 1 run"])
def test_an_unrelated_block_design_seldom_gives_a_support(design, high_pass):
    found = []
    for seed in range(15):
        X, y, runs, adjacency = null_data(design, seed, high_pass)
        model = StabilitySelection(adjacency=adjacency, n_resamples=5).fit(X, y, groups=runs)
        found.append(model.get_support(n_permutations=19).any())
    assert sum(found) <= 2


def test_split_blocks_are_charged_for_the_drift_that_they_miss():
    y, runs = np.tile(np.repeat([-1.0, 1], 8), 8), np.repeat(np.arange(4), 32)
    noise = autocorrelated(np.random.default_rng(0).standard_normal((128, 4000)), runs, 0.8)
    orders, scheme = permutations(y, runs, 39, np.random.default_rng(0))
    targets = np.array([y, *(y[order] for order in orders)])
    told, true = _noise_levels(noise.T, targets[:, None], runs), (targets @ noise).std(axis=1)
    assert scheme in INEXACT_SCHEMES and np.median(true[0] / true[1:]) > 1.03
    # Cosines only approximate the noise's own axes, and err on the side of caution.
    shares = (told / told[0]) / (true / true[0])
    assert shares.min() > 0.9 and shares.max() < 1.01


def test_one_high_passed_run_of_blocks_keeps_its_power():
    X, y, _, adjacency = null_data("blocks in 1 run", 0, high_pass=True)
    X[:, 100:102] += 1.5 * X.std() * y[:, None]
    model = StabilitySelection(adjacency=adjacency, n_resamples=10).fit(X, y)
    assert model.get_support(n_permutations=39)[100:102].any()


def test_a_design_with_too_few_permutations_is_refused(patches):
    model = decoder(patches, n_resamples=2)
    for y in (np.arange(96) // 48, np.arange(96) % 2):
        with pytest.raises(ValueError, match=r"groups=range\(len\(y\)\)"):
            model.fit(patches.X, y).threshold()
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.threshold(5)


def test_an_inexact_lasso_is_reported(patches, monkeypatch):
    monkeypatch.setattr(ensemble, "TOL", -1.0)
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        decoder(patches, n_resamples=1).fit(patches.X, patches.y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 2.0}, "alpha must"),
        ({"alpha": "best"}, "alpha must"),
        ({"n_clusters": 0.5}, "n_clusters must"),
        ({"n_resamples": 0}, "n_resamples must"),
        ({"method": "ward"}, "method must"),
        ({"task": "ranking"}, "task must"),
        ({"task": "classification"}, "continuous"),
        ({"method": "clustered", "adjacency": None}, "Pass adjacency"),
        ({"adjacency": np.eye(3)}, "a row and a column for each"),
        ({"mask": "mask.nii"}, "A mask needs images"),
    ],
    ids=str,
)
def test_bad_options_name_their_cause(patches, options, message):
    with pytest.raises(ValueError, match=message):
        decoder(patches, **options).fit(patches.X, patches.y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ones(96), "nothing to decode"),
        (np.arange(90.0), "90 values, but the data hold 96"),
        (np.r_[1, np.nan, np.arange(94)], "for sample 1"),
        (["a", None] * 48, "for sample 1"),
        (np.arange(96).astype(str), "read as text"),
    ],
)
def test_bad_targets_name_their_cause(patches, y, message):
    with pytest.raises(ValueError, match=message):
        decoder(patches).fit(patches.X, y)


def test_a_sample_mask_equals_choosing_the_samples():
    rng = np.random.default_rng(0)
    X, kept = rng.standard_normal((90, 30)), np.arange(90) % 3 > 0
    y = np.where(kept, X[:, 0] - X[:, 5], np.nan)
    X[~kept] += 4
    masked = StabilitySelection(n_resamples=20).fit(X, y, sample_mask=kept)
    chosen = StabilitySelection(n_resamples=20).fit(X[kept], y[kept])
    np.testing.assert_allclose(masked.scores_, chosen.scores_)
    np.testing.assert_allclose(masked.predict(X), chosen.predict(X), atol=1e-3)


def test_a_large_batch_is_predicted_by_the_weights_with_the_mean_in_its_gaps(patches):
    model = decoder(patches).fit(patches.X, patches.y)
    X, used = np.tile(patches.X, (40, 1)), np.flatnonzero(model.coef_)
    X[0, used[0]] = X[0, used[-1]] = X[5, used[-1]] = X[9, used[-1]] = np.nan
    assert len(in_chunks(used, len(X))) > 1
    with pytest.warns(RuntimeWarning, match="3 samples are NaN in 2 features"):
        predicted = model.predict(X)
    standardised = np.nan_to_num((X - model.mean_) / model.scale_)
    np.testing.assert_allclose(predicted, standardised @ model.coef_ + model.intercept_, atol=1e-9)
