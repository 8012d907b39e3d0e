import numpy as np
import pytest
from scipy import linalg, stats
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import NMF, PCA, FactorAnalysis, FastICA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from benchmarks import fmri
from benchmarks.factors import leave_one_out
from benchmarks.measure import peak_megabytes
from mne_sparse import evaluation
from mne_sparse.decomposition import Decomposition, GeneralizablePCA
from mne_sparse.simulation import simulate_factors
from mne_sparse.solvers.factors.leave_out import on_own_axes, on_span
from mne_sparse.solvers.factors.spectrum import Spectrum


@pytest.mark.parametrize("model", [GeneralizablePCA(), Decomposition(PCA(1))], ids=repr)
def test_scikit_learns_checks(model):
    shrunk = ["check_transformer_general", "check_transformer_data_not_an_array"]
    excused = dict.fromkeys(shrunk * isinstance(model, GeneralizablePCA), "fit_transform rescales.")
    assert len(check_estimator(model, expected_failed_checks=excused, on_skip=None)) > 30


@pytest.mark.parametrize("form", ["span", "axes"])
@pytest.mark.parametrize("case", ["wide", "tall", "repeated", "graded"])
def test_rescaling_equals_brute_force(form, case):
    X = simulate_factors(*((40, 12) if case == "tall" else (30, 200)), (60, 25, 10)).X
    if case == "repeated":
        X[3] = X[4]
    elif case == "graded":
        X *= np.geomspace(1, 0.1, X.shape[1])
    count = 12 if case == "tall" else 27
    project, spectrum = {"span": on_span, "axes": on_own_axes}[form], Spectrum(X)
    found = project(spectrum.scores(), spectrum.powers, count)
    np.testing.assert_allclose(found, leave_one_out(X, count, form), rtol=1e-10)
    first = GeneralizablePCA(1, rescale=form).fit(X).explained_variance_
    np.testing.assert_allclose(first, found[:1], rtol=1e-10)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n", "p", "signal"), [(2000, 60, 0), (300, 60, 9), (100, 3000, 300)])
def test_axes_of_like_variance_each_get_their_own(n, p, signal, seed):
    truth = 1.0 + signal * (np.arange(p) < 8)
    X = np.random.default_rng(seed).standard_normal((n, p)) * np.sqrt(truth)
    model = GeneralizablePCA(20).fit(X)
    errors = np.log(model.explained_variance_ / (model.components_**2 @ truth))
    assert abs(errors).max() < np.log(2)


@pytest.mark.usefixtures("real_data")
def test_variances_are_those_of_new_peoples_connectomes():
    edges = np.array(
        [np.corrcoef(one.T)[np.triu_indices(100, 1)] for one in fmri.read_abide(n_regions=100)]
    )
    for seed in range(10):
        old, new = np.split(np.random.default_rng(seed).permutation(np.nan_to_num(edges)), 2)
        model = GeneralizablePCA(6, rescale="axes").fit(old)
        errors = np.log(model.explained_variance_ / np.mean(model.transform(new) ** 2, axis=0))
        assert abs(errors).max() < np.log(5)


def test_an_outliers_axis_is_not_pooled_with_the_signals():
    X = np.random.default_rng(0).standard_normal((100, 500))
    X[:, 0] *= 7
    X[0, 1] = 120
    first, second = GeneralizablePCA(2).fit(X).explained_variance_
    assert first < 4 and 30 < second < 60


def test_the_axis_of_samples_on_a_line_is_exact():
    X = np.outer(np.random.default_rng(0).standard_normal(30), np.arange(100))
    model = GeneralizablePCA(1).fit(X)
    assert model.learnable_[0] and model.overlap_[0] == 1 and model.critical_samples_[0] == 0


def test_tied_variances_and_zero_scores_are_deflated():
    X = np.vstack([np.eye(5), -np.eye(5)]) * [4, 2, 2, 1, 0.5]
    found = GeneralizablePCA(4, rescale="axes").fit(X).explained_variance_
    assert found.sum() == pytest.approx(leave_one_out(X, 4, "axes").sum(), rel=1e-10)


def test_many_samples_need_no_rescaling():
    model = GeneralizablePCA(3).fit(simulate_factors(20_000, 8).X)
    np.testing.assert_allclose(model.explained_variance_, model.training_variance_, rtol=0.005)


@pytest.mark.parametrize("rho", [0, 0.6])
def test_variances_are_those_of_new_samples(rho):
    told, true = [], []
    for seed in range(8):
        X = simulate_factors(900, 1500, (150, 60), autocorrelation=rho, rng=seed).X
        model = GeneralizablePCA(2).fit(X[:100])
        told.append(model.explained_variance_)
        true.append(np.mean(model.transform(X[150:]) ** 2, axis=0))
    assert model.rescale_ == ("blocks" if rho else "axes")
    assert np.mean(told) == pytest.approx(np.mean(true), rel=0.2)
    assert model.training_variance_[1] > 1.25 * true[-1][1]


def test_rescaling_cures_an_unbalanced_classifier():
    y = np.arange(372) % 6 == 0
    X = np.random.default_rng(0).standard_normal((len(y), 10_000))
    X[y, :100] += 2
    found = [
        make_pipeline(pca, LinearDiscriminantAnalysis()).fit(X[:72], y[:72]).predict(X[72:])
        for pca in (PCA(1), GeneralizablePCA(1))
    ]
    assert found[0][y[72:]].mean() < 0.3 and np.mean(found[1] == y[72:]) > 0.98


@pytest.mark.parametrize("shape", [(15, 40), (60, 9)])
def test_the_likelihood_is_the_normal_laws(shape):
    X, new = np.split(simulate_factors(shape[0] + 10, shape[1]).X + 5, [shape[0]])
    values, vectors = np.linalg.eigh(np.cov(X.T, bias=True))
    values[:-3] = values[:-3].mean()
    law = stats.multivariate_normal(X.mean(axis=0), (vectors * values) @ vectors.T)
    for model in (GeneralizablePCA(3), Decomposition(PCA(3))):
        np.testing.assert_allclose(model.fit(X).score_samples(new), law.logpdf(new), rtol=1e-10)
    factors = Decomposition(FactorAnalysis(2)).fit(X)
    unit = X.var(axis=0).mean()
    covariance = unit * factors.estimator_.get_covariance()
    expected = stats.multivariate_normal(X.mean(axis=0), covariance).logpdf(new)
    np.testing.assert_allclose(factors.score_samples(new), expected, rtol=1e-10)


@pytest.mark.parametrize("shape", [(400, 20, 24), (90, 20, 300)])
def test_dependent_features_count_by_their_rank(shape):
    X = simulate_factors(*shape[:2], (60, 30, 20)).X
    basis = linalg.orth(np.random.default_rng(0).standard_normal((shape[2], shape[1]))).T
    wide = (X @ basis).astype(np.float32)
    model, plain = GeneralizablePCA().fit(wide[10:]), GeneralizablePCA().fit(X[10:])
    assert model.n_components_ == 3
    assert model.score(wide[:10]) == pytest.approx(plain.score(X[:10]), rel=1e-5)


def test_a_rank_that_was_lost_before_rounding_is_found():
    X = simulate_factors(2000, 20).X
    assert GeneralizablePCA().fit((X - X.mean(axis=1, keepdims=True)).round(2)).n_components_ == 3


def test_overlaps_follow_the_theory_on_both_sides():
    assert evaluation.expected_overlap(2, 300, 300) == 0.5
    assert evaluation.critical_sample_size(2, 400) == 100
    for n_samples, is_learnable in ((30, False), (400, True)):
        made = [simulate_factors(n_samples, 400, [2], rng=seed) for seed in range(12)]
        models = [GeneralizablePCA(1).fit(one.X) for one in made]
        true = [
            (m.components_ @ one.components.T) ** 2 for m, one in zip(models, made, strict=True)
        ]
        theory = evaluation.expected_overlap(2, n_samples, 400)
        assert np.mean(true) == pytest.approx(theory, abs=0.05)
        assert np.mean([model.overlap_ for model in models]) == pytest.approx(theory, abs=0.05)
        assert np.mean([model.learnable_[0] == is_learnable for model in models]) > 0.9
    assert np.mean([model.critical_samples_ for model in models]) == pytest.approx(100, rel=0.2)


@pytest.mark.parametrize("rho", [0, 0.7])
def test_noise_is_not_learnable(rho):
    data = (simulate_factors(100, 600, [], autocorrelation=rho, rng=seed).X for seed in range(15))
    assert sum(GeneralizablePCA(2).fit(X).learnable_.any() for X in data) <= 1


def test_axes_are_scikit_learns():
    X = simulate_factors(40, 300).X
    ours, theirs = GeneralizablePCA(3).fit(X), PCA(3, svd_solver="full").fit(X)
    np.testing.assert_allclose(ours.components_, theirs.components_, atol=1e-10)
    np.testing.assert_allclose(ours.training_variance_, theirs.explained_variance_)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-9)


@pytest.mark.parametrize(
    "inner",
    [
        None,
        PCA(3),
        FactorAnalysis(3),
        NMF(3, max_iter=900),
        KMeans(3),
        FastICA(3),
        PLSRegression(2),
    ],
    ids=repr,
)
def test_every_model_explains_the_data_in_any_units(inner):
    made = simulate_factors(150, 30, (300, 200, 100), kind="parts")
    y = made.scores[:, :2] if isinstance(inner, PLSRegression) else None
    model, fits = GeneralizablePCA(3) if inner is None else Decomposition(inner), []
    for unit in (1, 1e-13, 1e4):
        X = made.X * unit
        model.fit(X, y)
        fits.append((model.mean_ + model.time_courses_ @ model.maps_) / unit)
        np.testing.assert_allclose(
            model.inverse_transform(model.transform(X)) / unit, fits[0], atol=1e-5
        )
        np.testing.assert_array_equal(X, made.X * unit)
    np.testing.assert_allclose(fits[2], fits[0], atol=1e-5)
    assert np.mean((fits[0] - made.X) ** 2) < 0.7 * made.X.var(axis=0).mean()


def test_memory_does_not_go_with_the_features_squared():
    X = simulate_factors(40, 20_000, (900, 400)).X

    def use():
        for model in (GeneralizablePCA(), Decomposition(FactorAnalysis(2)), Decomposition(PCA(2))):
            model.fit(X).score(X)
        evaluation.select_order(PCA(), X)
        evaluation.npairs(evaluation.CanonicalVariates(), X, np.arange(40) % 2, n_splits=3)

    assert peak_megabytes(use) < 8 * X.nbytes / 1e6


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GeneralizablePCA(19), "at most 18 components"),
        (GeneralizablePCA(0.9), "whole number"),
        (GeneralizablePCA(rescale=True), "rescale must be"),
        (Decomposition(NMF(2)), "Negative values"),
        (GeneralizablePCA(mask="mask.nii"), "A mask needs images"),
    ],
)
def test_bad_options_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(simulate_factors(20, 50).X)
