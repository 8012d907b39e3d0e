import mne
import nibabel as nib
import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression, Perceptron
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score
from sklearn.model_selection import cross_val_score

import mne_sparse
from benchmarks.accuracy_factors import consensus_areas
from mne_sparse import evaluation
from mne_sparse.decomposition import GeneralizablePCA
from mne_sparse.simulation import simulate_factors


def test_least_squares_follows_its_known_curve():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((4000, 5))
    y = X.sum(axis=1) + rng.standard_normal(4000)
    model = {"$a$": LinearRegression(fit_intercept=False)}
    curves = evaluation.learning_curves(model, X, y, sizes=[16, 30, 100], n_splits=100)
    np.testing.assert_allclose(curves.to_data_frame()["$a$"], 1 + 5 / (curves.sizes - 6), rtol=0.08)
    axes = mne_sparse.plot(curves, show=False).axes[0]
    np.testing.assert_array_equal(axes.lines[0].get_ydata(), curves.held_out["$a$"].mean(axis=0))
    assert not axes.get_legend().get_texts()[0].get_parse_math()


def test_a_larger_model_wins_only_with_more_samples():
    X = simulate_factors(600, 200, (40, 3, 3, 3)).X
    models = {"small": GeneralizablePCA(1), "large": PCA(4)}
    table = evaluation.learning_curves(models, X, sizes=[20, 400], n_splits=5).to_data_frame()
    assert table.idxmin(axis=1).tolist() == ["small", "large"]


def test_small_training_sets_have_every_class():
    y = np.sort(np.arange(200) % 10 == 0)
    X = simulate_factors(200, 5, []).X + 3 * y[:, None]
    curves = evaluation.learning_curves(
        LogisticRegression(), X, y, measure="mutual_information", n_splits=5
    )
    assert (
        0
        < curves.to_data_frame().iloc[0, 0]
        < curves.to_data_frame().iloc[-1, 0]
        < stats.entropy([1, 9])
    )


def test_the_measures_are_their_definitions():
    y = np.arange(4000) % 2
    X = np.random.default_rng(0).normal(2.0 * y - 1)[:, None]
    model = LogisticRegression().fit(X, y)
    p = model.predict_proba(X)[:, 1]
    assert evaluation.predictive_log_loss(model, X, y) == pytest.approx(log_loss(y, p))
    assert evaluation.squared_error(model, X, y) == pytest.approx(brier_score_loss(y, p))
    x = stats.norm.ppf(np.linspace(1e-4, 1 - 1e-4, 5000)) + 1
    capacity = np.log(2) - np.log1p(np.exp(-2 * x)).mean()
    assert evaluation.mutual_information(model, X, y) == pytest.approx(capacity, abs=0.02)
    scores = cross_val_score(model, X, y, scoring=evaluation.get_scorer("predictive_log_loss"))
    np.testing.assert_allclose(scores, cross_val_score(model, X, y, scoring="neg_log_loss"))
    with pytest.raises(TypeError, match="no probabilities"):
        evaluation.mutual_information(Perceptron().fit(X, y), X, y)


@pytest.mark.parametrize("seed", range(3))
def test_a_consensus_does_not_mind_scales_or_signs(seed):
    rng = np.random.default_rng(seed)
    a, b, c = rng.standard_normal(500) + rng.standard_normal((3, 500))
    expected = (stats.rankdata([a, b, c.round()], axis=1).mean(axis=0) - 0.5) / 500
    np.testing.assert_allclose(evaluation.consensus([a, b, c.round()]), expected)
    np.testing.assert_allclose(
        evaluation.consensus([-np.exp(a), 1e-13 * b**3, c.round()]), expected
    )
    np.testing.assert_allclose(evaluation.consensus([a, -a], sign="keep"), 0.5)
    np.testing.assert_allclose(
        evaluation.consensus([a, -a], sign="ignore"), (stats.rankdata(abs(a)) - 0.5) / 500
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_sparse_map_of_the_other_sign_is_turned_over(seed):
    a, b = np.random.default_rng(seed).standard_normal((2, 2000)) + 2.3 * (np.arange(2000) < 100)
    np.testing.assert_allclose(evaluation.consensus([a, -b]), evaluation.consensus([a, b]))


def test_a_consensus_beats_its_median_member():
    areas = consensus_areas(0.8, 0)
    assert areas["Consensus"] > areas["Median member"] > 0.7


def test_maps_come_back_in_their_kind():
    values = np.random.default_rng(0).standard_normal((2, 4, 5, 3)) + np.arange(3)
    expected = evaluation.consensus(values)
    images = [nib.Nifti1Image(np.pad(one, 1), np.eye(4)) for one in values]
    np.testing.assert_allclose(evaluation.consensus(images).get_fdata(), np.pad(expected, 1))
    info = mne.create_info(20, 100.0, "eeg")
    evokeds = [mne.EvokedArray(one.reshape(20, 3), info, 0.1) for one in values]
    np.testing.assert_allclose(evaluation.consensus(evokeds).data, expected.reshape(20, 3))
    with pytest.raises(ValueError, match="different grids"):
        evaluation.consensus([images[0], nib.Nifti1Image(values[1], np.eye(4))])

    truth = values[0] > 1
    curves = evaluation.roc_curves({"own": values[0], "other": values[1]}, truth)
    assert curves.areas == pytest.approx(
        {"own": 1, "other": roc_auc_score(truth.ravel(), values[1].ravel())}
    )
    legend = mne_sparse.plot(curves, show=False).axes[0].get_legend()
    assert legend.get_texts()[0].get_text() == "own (1.000)"


@pytest.mark.parametrize("sizes", [[0.25, 0.5, 1.0], [80, 20, 40]])
def test_curves_take_shares_or_counts_and_any_number_of_jobs(sizes):
    X = simulate_factors(100, 12).X
    one, two = (
        evaluation.learning_curves(PCA(2), X, sizes=sizes, n_splits=3, n_jobs=jobs)
        for jobs in (1, 2)
    )
    assert one.sizes.tolist() == [20, 40, 80]
    assert one.held_out["PCA"].shape == (3, 3)
    assert np.all(one.training["PCA"][:, 0] < one.held_out["PCA"][:, 0])
    np.testing.assert_array_equal(one.held_out["PCA"], two.held_out["PCA"])


@pytest.mark.parametrize("sizes", [[], [np.nan]])
def test_sizes_that_are_no_numbers_are_refused(sizes):
    with pytest.raises(ValueError, match="sizes must be numbers"):
        evaluation.learning_curves(PCA(2), simulate_factors(100, 12).X, sizes=sizes)
