import mne
import nibabel as nib
import numpy as np
import pytest
from nilearn.masking import apply_mask
from scipy import linalg
from sklearn.base import clone
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

import mne_sparse
from benchmarks import accuracy_ica as validation
from mne_sparse import evaluation
from mne_sparse.decomposition import (
    CausalICA,
    ConvolutiveICA,
    Decomposition,
    IndependentFactorAnalysis,
    InfomaxICA,
    MeanFieldICA,
    MolgedeySchusterICA,
)
from mne_sparse.resampling import match_components
from mne_sparse.simulation import amari_index, simulate_blocks, simulate_mixture

KINDS = InfomaxICA, MolgedeySchusterICA, MeanFieldICA, IndependentFactorAnalysis, ConvolutiveICA


@pytest.fixture(scope="module")
def made():
    return simulate_mixture(1500, 12, noise=0.1, autocorrelations=[0.6, 0, -0.6])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [*KINDS, CausalICA])
def test_scikit_learns_checks(kind):
    in_order = ["check_methods_sample_order_invariance", "check_methods_subset_invariance"]
    excused = dict.fromkeys(in_order * kind._models_time, "A sample depends on those before it.")
    model = kind(1) if kind in (MeanFieldICA, IndependentFactorAnalysis) else kind()
    assert len(check_estimator(model, expected_failed_checks=excused, on_skip=None)) > 30


@pytest.mark.parametrize("scene", validation.SCENES)
def test_each_model_wins_where_its_assumptions_hold(scene):
    own, rival = np.mean([validation.errors(scene, seed) for seed in range(2)], axis=0)
    assert own[1] < 0.8 * rival[1] and own[0] < 0.07


@pytest.mark.parametrize("case", validation.CLEAR)
def test_bic_finds_what_was_planted(case):
    assert validation.is_found(case, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_signs_sizes_and_order_are_fixed(kind, made):
    model = kind(3).fit(made.X)
    assert amari_index(model.components_, made.filters[0]) < 0.06
    assert np.all(np.diff(model.variance_ratio_) < 0) and 0.9 < model.variance_ratio_.sum() < 1.1
    np.testing.assert_array_equal(model.components_.max(axis=1), abs(model.components_).max(axis=1))
    np.testing.assert_allclose(model.time_courses_.std(axis=0), 1, atol=0.06)
    np.testing.assert_allclose(model.transform(made.X), model.time_courses_, atol=1e-9)
    assert model.score(made.X) == pytest.approx(
        model.log_likelihood_, abs=0.02 if kind is ConvolutiveICA else 1e-3
    )
    assert np.std(model.inverse_transform(model.time_courses_) - made.X) < 0.1
    other = kind(3).fit((1e-13 * made.X + 1e-12)[:, ::-1].astype(np.float32))
    np.testing.assert_allclose(1e13 * other.components_[:, ::-1], model.components_, atol=0.03)
    assert other.log_likelihood_ + 12 * np.log(1e-13) == pytest.approx(
        model.log_likelihood_, abs=0.01
    )


@pytest.mark.parametrize("kind", KINDS)
def test_lost_rank_a_flat_channel_and_mixed_types(kind, made):
    data = np.vstack(
        [1e-13 * made.X.T[:6], 1e-6 * (made.X.T[6:] - made.X.T[6:].mean(axis=0)), np.zeros(1500)]
    )
    raw = mne.io.RawArray(data, mne.create_info(13, 100.0, ["mag"] * 6 + ["eeg"] * 7))
    with pytest.warns(RuntimeWarning, match="12: flat"):
        model = kind().fit(raw)
    sources = model.get_sources(raw).get_data()
    assert abs(match_components(made.sources.T, sources).correlations).min() > 0.97
    rest = model.remove(raw, range(model.n_components_)).get_data()
    assert np.all(rest[:12].std(axis=1) < 0.4 * data[:12].std(axis=1))


def test_autocorrelated_noise_is_not_taken_for_sources():
    made, slow = (
        simulate_mixture(3000, 20, noise=0),
        simulate_mixture(3000, 20, ["gaussian"] * 20, autocorrelations=0.9),
    )
    for kind in (InfomaxICA, MolgedeySchusterICA):
        assert kind().fit(made.X + 0.3 * slow.sources).n_components_ == 3


def test_features_in_mixed_units_all_count():
    rng = np.random.default_rng(0)
    sources, units = rng.laplace(size=(3000, 3)), np.repeat([1e-5, 1e-13], 6)
    mixing = linalg.block_diag(rng.standard_normal((2, 6)), 1 + rng.random((1, 6))) * units
    X = sources @ mixing + 0.05 * rng.standard_normal((3000, 12)) * units
    model = InfomaxICA(3).fit(X)
    match = abs(np.corrcoef(sources.T, model.transform(X).T)[:3, 3:])
    assert match.max(axis=1).min() > 0.99
    own = abs(model.maps_[match[2].argmax(), 6:])
    np.testing.assert_allclose(own, mixing[2, 6:] * sources[:, 2].std(), rtol=0.05)


def test_a_search_cut_short_is_reported():
    with pytest.warns(RuntimeWarning, match="at least 12 sources"):
        MeanFieldICA(tol=0.01).fit(simulate_mixture(1000, 20, ["laplace"] * 14).X)


def test_the_chosen_numbers_reproduce_the_fit(made):
    for model in (InfomaxICA().fit(made.X[:, :3]), MolgedeySchusterICA().fit(made.X[:, :3])):
        again = clone(model).set_params(n_components=model.n_components_).fit(made.X[:, :3])
        np.testing.assert_array_equal(again.components_, model.components_)


@pytest.mark.parametrize("criterion", ["bic", "likelihood", "stability"])
def test_order_selection_shares_its_work(criterion):
    X = simulate_mixture(1000).X
    found = evaluation.select_order(InfomaxICA(), X, orders=range(1, 7), criterion=criterion)
    assert found.best == 3
    if criterion == "bic":
        cold = [InfomaxICA(k).fit(X).bic_ for k in found.orders]
        np.testing.assert_allclose(2000 * found.held_out[0], cold, atol=4)


def test_molgedey_schuster_returns_the_autocorrelations():
    made = simulate_mixture(5000, 3, ["gaussian"] * 3, noise=0, autocorrelations=[0.9, 0.3, -0.5])
    for lags in ("auto", [1, 2, 3]):
        model = MolgedeySchusterICA(3, lags=lags).fit(made.X)
        assert amari_index(model.components_, made.filters[0]) < 0.025
        np.testing.assert_allclose(
            np.sort(model.autocorrelations_[:, 0]),
            np.sort(np.power([-0.5, 0.3, 0.9], model.lags_[0])),
            atol=0.03,
        )


def test_the_lag_is_chosen_and_several_do_what_one_cannot():
    white = np.random.default_rng(0).standard_normal((6000, 3))
    echoes = white + np.column_stack(
        [np.roll(white[:, k], lag) for k, lag in enumerate((4, 7, 11))]
    )
    A = simulate_mixture(10, 3).filters[0]
    assert MolgedeySchusterICA(2).fit(echoes[:, :2] @ A[:2]).lags_[0] in (4, 7)
    assert (
        amari_index(MolgedeySchusterICA(3, lags=range(1, 13)).fit(echoes @ A).components_, A) < 0.03
    )


@pytest.mark.parametrize("model", [MolgedeySchusterICA(3), ConvolutiveICA(3, n_lags=2)], ids=repr)
def test_no_lag_crosses_an_epoch(model, made):
    trials = made.X.reshape(30, 50, 12).transpose(0, 2, 1)
    epochs = mne.EpochsArray(trials, mne.create_info(12, 100.0, "eeg"))
    expected, turned = clone(model).fit(epochs), epochs[::-1]
    np.testing.assert_allclose(model.fit(turned).components_, expected.components_, atol=0.02)
    assert model.score(turned) == pytest.approx(model.score(epochs), abs=1e-6)
    np.testing.assert_allclose(
        model.remove(turned, 0).get_data()[::-1], model.remove(epochs, 0).get_data()
    )


def test_positive_and_binary_sources_keep_their_signs():
    made = simulate_mixture(1500, 8, ["exponential"] * 3, positive=True)
    model = MeanFieldICA(3, prior="exponential", positive=True).fit(made.X)
    assert model.components_.min() >= 0 and model.time_courses_.min() > 0
    assert amari_index(model.components_, made.filters[0]) < 0.05
    made = simulate_mixture(500, 2, ["binary"] * 2, noise=0.3)
    model = MeanFieldICA(2, prior="binary", linear_response=False).fit(made.X)
    assert amari_index(model.components_, made.filters[0]) < 0.05
    assert model.time_courses_.min() >= 0 and model.time_courses_.max() <= 1


def test_each_channels_noise_is_found():
    made, spreads = simulate_mixture(3000, 10, noise=0), np.linspace(0.2, 1.5, 10)
    X = made.X + spreads * np.random.default_rng(1).standard_normal(made.X.shape)
    for model in (
        MeanFieldICA(3, noise="diagonal"),
        IndependentFactorAnalysis(3, noise="diagonal"),
    ):
        np.testing.assert_allclose(np.sqrt(model.fit(X).noise_variance_), spreads, atol=0.07)


def test_more_sparse_sources_than_channels():
    rng, angles = np.random.default_rng(0), np.radians([15, 70, 135])
    A = np.column_stack([np.cos(angles), np.sin(angles)])
    found = (
        MeanFieldICA(3)
        .fit(rng.laplace(size=(4000, 3)) @ A + rng.normal(0, 0.1, (4000, 2)))
        .components_
    )
    assert np.all(
        abs(A @ found.T / np.linalg.norm(found, axis=1)).max(axis=1) > np.cos(np.radians(8))
    )


def test_many_mixtures_take_the_mean_field():
    made = simulate_mixture(1500, 12, ["binary", "laplace"] * 4, noise=0.5)
    model = IndependentFactorAnalysis(8, tol=2e-3).fit(made.X)
    assert not model.exact_ and amari_index(model.components_, made.filters[0]) < 0.04
    np.testing.assert_allclose(
        np.sum(model.weights_ * (model.means_**2 + model.variances_), axis=1), 1
    )


@pytest.mark.parametrize("kind", [InfomaxICA, MeanFieldICA])
def test_images_are_separated_in_space(kind):
    mask = nib.Nifti1Image(np.ones((24, 24, 1), np.uint8), np.eye(4))
    made = simulate_blocks(mask, n_runs=3, contrast=5)
    model = kind(mask=mask).fit(made.imgs)
    pair = match_components(apply_mask(made.active_img, mask), apply_mask(model.maps_, mask))
    assert model.mode_ == "spatial" and pair.correlations > 0.8
    course = model.get_sources(made.imgs[1]).iloc[:, pair.second[0]]
    assert np.corrcoef(course, made.response)[0, 1] > 0.85


def test_real_blinks_are_found_and_removed(real_data):
    kurtosis, correlation, before, after = validation.blink()
    assert kurtosis > 100 and correlation > 0.7 and before > 30 and after < 3


def test_a_real_map_follows_the_blocks_in_two_runs(real_data):
    follows, repeats, _ = validation.replication([1], [2])
    assert min(follows) > 0.7 and repeats > 0.55


@pytest.mark.parametrize(
    "model", [InfomaxICA(4), Decomposition(FastICA(4, max_iter=2000, tol=1e-2))], ids=repr
)
def test_only_identifiable_components_are_stable(model):
    made = simulate_mixture(3000, 6, ["laplace", "uniform", "gaussian", "gaussian"], noise=0.05)
    found = evaluation.consensus_components(model, made.X, n_runs=10, n_jobs=2)
    places = match_components(made.sources.T, found.model.time_courses_.T).second
    assert found.stability[places[:2]].min() > 0.85 > 0.8 > found.stability[places[2:]].max()
    assert abs(match_components(made.filters[0, :2], found.maps).correlations).min() > 0.98
    bars = mne_sparse.plot(found, show=False).axes[0].patches
    np.testing.assert_allclose([bar.get_height() for bar in bars], found.stability)


@pytest.mark.parametrize(
    "kind", [InfomaxICA, MeanFieldICA, IndependentFactorAnalysis, ConvolutiveICA]
)
def test_stopping_early_is_reported(kind, made):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert not kind(3, max_iter=1, tol=1e-9).fit(made.X).converged_


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (InfomaxICA(13), "at most 12"),
        (InfomaxICA(mode="both"), "mode must be"),
        (InfomaxICA(tol=0), "tol > 0"),
        (MolgedeySchusterICA(lags=0.1), "whole samples"),
        (MolgedeySchusterICA(lags=1500), "longer runs"),
        (MeanFieldICA(prior="sparse"), "prior must be"),
        (MeanFieldICA(noise="full"), "noise must be"),
        (IndependentFactorAnalysis(n_gaussians=1), "n_gaussians"),
        (ConvolutiveICA(n_lags=-1), "whole samples"),
    ],
)
def test_bad_options_are_named(model, message, made):
    with pytest.raises(ValueError, match=message):
        model.fit(made.X)
