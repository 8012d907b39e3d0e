import networkx as nx
import numpy as np
import pandas as pd
import pytest
from nilearn.connectome import ConnectivityMeasure, group_sparse_covariance
from scipy.stats import multivariate_normal
from sklearn import covariance
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.graphs import correlations, violation
from mne_sparse import simulation
from mne_sparse.connectome import GraphLasso, GroupGraphLasso, compare_estimators
from mne_sparse.connectome.likelihood import log_likelihood


@pytest.fixture(scope="module")
def model(population):
    return GroupGraphLasso().fit(population.series)


def test_scikit_learns_checks():
    excused = {"check_n_features_in_after_fitting": "The message speaks of regions."}
    assert len(check_estimator(GraphLasso(0.1), expected_failed_checks=excused, on_skip=None)) > 30


def test_alpha_means_what_it_does_in_the_hosts(population):
    subjects = [scale(series[: 150 - 25 * s]) for s, series in enumerate(population.series)]
    peer = covariance.GraphicalLasso(0.1, tol=1e-8, enet_tol=1e-10).fit(subjects[0])
    ours = GraphLasso(0.1).fit(subjects[0])
    np.testing.assert_allclose(ours.precision_, peer.precision_, atol=2e-3)
    np.testing.assert_allclose(ours.covariance_ @ ours.precision_, np.eye(24), atol=1e-12)
    assert ours.score(subjects[1]) == pytest.approx(peer.score(subjects[1]), abs=1e-2)
    group, K = GroupGraphLasso(0.05).fit(subjects), group_sparse_covariance(subjects, 0.05)[1].T
    np.testing.assert_allclose(group.precisions_, K, atol=3e-3)
    assert group.shrinkage_ == 0 and group.path_ is None
    assert ((group.precisions_ != 0) == (group.adjacency_ | np.eye(24, dtype=bool))).all()


@pytest.mark.parametrize("kind", ["covariance", "partial correlation", "correlation", "tangent"])
def test_as_nilearns_covariance_estimator(population, kind):
    subjects = [1e3 * series[:15] for series in population.series]
    matrices = ConnectivityMeasure(GraphLasso(0.2), kind=kind).fit_transform(subjects)
    assert matrices.shape == (4, 24, 24) and np.isfinite(matrices).all()
    own = GraphLasso(0.2).fit(subjects[0])
    if kind == "partial correlation":
        np.testing.assert_allclose(matrices[0], own.partial_correlation_, atol=1e-10)
    if kind == "covariance":
        np.testing.assert_allclose(matrices[0].diagonal(), subjects[0].var(axis=0), rtol=1e-3)


def test_defaults_find_the_planted_graph_and_can_be_passed_back(population, model):
    assert population.edge_auc(model.partial_correlations_.mean(axis=0)) > 0.97
    assert model.adjacency_[population.adjacency].mean() > 0.9 and model.density_ < 0.45
    best = model.path_.loc[model.path_.merit.idxmax()]
    assert (best.alpha, best.shrinkage) == (model.alpha_, model.shrinkage_)
    assert 0 < model.shrinkage_ < 1 and model.converged_ and model.gap_ <= 1e-7
    again = GroupGraphLasso(model.alpha_, shrinkage=model.shrinkage_).fit(population.series)
    np.testing.assert_array_equal(again.precisions_, model.precisions_)
    threaded = GroupGraphLasso(n_jobs=2).fit(population.series)
    pd.testing.assert_frame_equal(threaded.path_, model.path_, check_exact=True)


def test_shrinkage_solves_the_stated_problem(population):
    subjects = list(map(scale, population.series))
    model = GroupGraphLasso(0.05, shrinkage=0.4, tol=1e-10).fit(subjects)
    C, w = correlations(subjects)
    pilot = GraphLasso(600**-0.5, tol=1e-10).fit(np.concatenate(subjects)).partial_correlation_
    weights = (1 - np.eye(24)) / (1 + 3 * 0.4 * 600**0.5 * abs(pilot))
    np.testing.assert_allclose(model.weights_, weights, atol=2e-3)
    shrunk = 0.6 * C + 0.4 * C.mean(axis=0)
    assert violation(model.precisions_, shrunk, w, 0.05 * model.weights_) < 1e-4


def test_independent_regions_get_nearly_no_edges():
    noise = np.random.default_rng(0).standard_normal((5, 100, 20))
    assert GroupGraphLasso().fit(noise).density_ < 0.03
    assert np.median([GraphLasso().fit(series).density_ for series in noise]) < 0.03


@pytest.mark.parametrize("sessions", [None, np.repeat(["b", "a", "c"], [40, 50, 60])])
def test_the_path_holds_out_blocks_or_sessions(population, sessions):
    series = population.series[0]
    model = GraphLasso().fit(series, sessions=sessions)
    best = model.path_.loc[model.path_.score.idxmax()]
    assert best.alpha == model.alpha_ and model.path_.alpha.min() < best.alpha
    parts = (
        np.split(series, 5) if sessions is None else list(map(scale, np.split(series, [40, 90])))
    )
    assert len(model.path_.filter(like="fold_").columns) == len(parts)
    fold = GraphLasso(model.alpha_).fit(np.concatenate(parts[:1] + parts[2:]))
    assert best.fold_1 == pytest.approx(fold.score(parts[1]), abs=0.03)


def test_score_uses_the_training_statistics_unless_sessions_are_whole(population):
    train, test = np.split(7 * population.series[0] + 100, 2)
    model, scaler = GraphLasso(0.1).fit(train), StandardScaler().fit(train)
    law = multivariate_normal(cov=model.covariance_ / np.outer(scaler.scale_, scaler.scale_))
    assert model.score(test[:1]) == pytest.approx(law.logpdf(scaler.transform(test[:1])))
    assert model.score([3 * test - 50]) == pytest.approx(law.logpdf(scale(test)).mean())


def test_a_group_scores_its_own_subjects(population):
    named = dict(zip("abcd", population.series, strict=True))
    model = GroupGraphLasso(0.05).fit(named)
    each = [model.score({key: series}) for key, series in named.items()]
    assert model.score(population.series) == pytest.approx(np.mean(each))
    assert model.score({"a": named["b"]}) < each[1]
    for others in ({"e": named["a"]}, population.series[:2]):
        with pytest.raises(ValueError, match="transfer"):
            model.score(others)


@pytest.mark.parametrize("density", [0.02, 0.3])
def test_density_in_place_of_alpha(population, density):
    for model in (
        GraphLasso(density=density).fit(population.series[0][:15]),
        GroupGraphLasso(density=density).fit(population.series),
        GroupGraphLasso(density=density, shrinkage=0.5).fit(population.series),
    ):
        assert abs(model.adjacency_.sum() / 2 - density * 276) <= 1.5


def test_a_density_out_of_reach_is_reported(population):
    weights = np.where(population.adjacency, 1, np.inf)
    with pytest.warns(RuntimeWarning, match="No alpha gives a density of 0.9"):
        model = GraphLasso(density=0.9, weights=weights).fit(population.series[0])
    np.testing.assert_array_equal(model.adjacency_, population.adjacency)


def test_weights_follow_names(population):
    table = pd.DataFrame(population.series[0]).add_prefix("r")
    weights = pd.DataFrame(1.0, table.columns[::-1], table.columns[::-1])
    weights.loc["r0", "r9"] = weights.loc["r9", "r0"] = 0
    edges = GraphLasso(1.0, weights=weights).fit(table).to_data_frame()
    assert edges.to_numpy().tolist() == [["r0", "r9", pytest.approx(table.r0.corr(table.r9), 1e-2)]]


def test_transfer_treats_new_subjects_as_the_old(population, model):
    again = model.transfer(population.series[1:3])
    np.testing.assert_allclose(again.precisions_, model.precisions_[1:3], atol=5e-3)
    assert model.subjects_ == [0, 1, 2, 3] and len(model.precisions_) == 4
    group = GroupGraphLasso().fit(population.series[:3])
    train, test = np.split(population.series[3], [20])
    new = group.transfer({"new": train})
    np.testing.assert_array_equal(new.adjacency_, group.adjacency_)
    assert new.gap_ <= 1e-7 and new.score([test]) > GraphLasso().fit(train).score(test) + 0.5


def test_a_transferred_subject_does_not_depend_on_the_others(population, model):
    subjects = [*population.series[:3], population.series[3][:40], population.series[0][::-1]]
    together = model.transfer(subjects)
    alone = [model.transfer([one]).partial_correlations_[0] for one in subjects]
    np.testing.assert_allclose(together.partial_correlations_, alone, atol=1e-3)
    assert together.converged_


def test_networkx_has_every_region(population):
    model = GraphLasso(density=0.02).fit(population.series[0])
    weights = nx.to_numpy_array(model.to_networkx(), weight="partial_correlation")
    np.testing.assert_allclose(weights + np.eye(24), model.partial_correlation_)


def test_stopping_early_is_loud_and_still_definite(population):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = GraphLasso(0.002, max_iter=2).fit(population.series[0][:8])
    assert not model.converged_ and 1e-7 < model.gap_ < np.inf
    assert np.linalg.eigvalsh(model.precision_).min() > 0


def test_alpha_zero_is_maximum_likelihood_where_that_exists(population):
    series = population.series[0]
    K = GraphLasso(0).fit(series).precision_
    np.testing.assert_allclose(K, np.linalg.inv(np.cov(series.T, bias=True)), atol=1e-3)
    with pytest.raises(ValueError, match=r"singular.*Raise alpha"):
        GraphLasso(0).fit(series[:20])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": -1}, "alpha must be"),
        ({"alpha": "cv"}, "alpha must be"),
        ({"alpha": 0.1, "density": 0.1}, "only one"),
        ({"density": 10}, "share of the pairs"),
        ({"shrinkage": 2}, "from 0 to 1"),
        ({"tol": 0}, "tol > 0"),
        ({"weights": np.ones((3, 3))}, "shape"),
        ({"weights": np.triu(np.ones((24, 24)))}, "symmetric"),
    ],
)
def test_bad_options_leave_no_fit(population, options, message):
    model = GroupGraphLasso(0.1).fit(population.series).set_params(**{"alpha": "auto"} | options)
    with pytest.raises(ValueError, match=message):
        model.fit(population.series)
    with pytest.raises(NotFittedError):
        model.to_data_frame()


def test_the_comparison_is_won_by_the_sparse_shared_graph():
    made = simulation.simulate_population(n_subjects=6, n_regions=30, bandwidth=0.25, variability=1)
    table = compare_estimators(made.series)
    scores, ours = table.loc["likelihood"], ("group", "l21 + shrinkage")
    assert table.shape == (4, 11) and scores.idxmax() == ours and table.loc["filling", ours] < 0.4
    train, tests = [one[:100] for one in made.series], [one[100:] for one in made.series]
    assert scores[ours] == pytest.approx(GroupGraphLasso().fit(train).score(tests))
    pooled = GraphLasso(table.loc["alpha", ("pooled", "l1")]).fit(train)
    assert table.loc["filling", ("pooled", "l1")] == pytest.approx(pooled.density_, abs=0.02)


def test_the_comparison_sets_the_last_session_aside(population):
    subjects = [np.split(series[:, :12], [8, 16]) for series in population.series]
    table = compare_estimators(subjects)
    model = GroupGraphLasso(shrinkage=0).fit([own[:2] for own in subjects])
    score = model.score([own[2:] for own in subjects])
    assert table.loc["likelihood", ("group", "l21")] == pytest.approx(score)
    short = compare_estimators([series[:18, :14] for series in population.series])
    assert np.isnan(short.loc["likelihood", ("subject", "MLE")])


def test_a_short_second_session_does_not_empty_the_graph(population):
    series = population.series[0]
    whole, split = GraphLasso().fit(series), GraphLasso().fit(np.split(series, [140]))
    assert split.density_ == pytest.approx(whole.density_, abs=0.08)


def test_linear_dependencies_do_not_fill_the_graph():
    made = simulation.simulate_population(n_subjects=4, n_regions=30, n_volumes=600)
    model = GroupGraphLasso().fit(made.series, confounds=np.mean(made.series, axis=2))
    assert model.alpha_ > 0.5 * GroupGraphLasso().fit(made.series).alpha_
    assert made.edge_auc(model.partial_correlations_.mean(axis=0)) > 0.8
    series = made.series[0]
    plain, repeated = GraphLasso().fit(series), GraphLasso().fit(np.c_[series, series[:, 0]])
    assert repeated.alpha_ == pytest.approx(plain.alpha_, rel=0.3)


def test_the_likelihood_is_marginal_over_ignored_directions(population):
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((24, 24)))[0]
    kept, K, series = axes[:, 2:], population.precisions[:1], population.series[0]
    law = multivariate_normal(cov=kept.T @ np.linalg.inv(K[0]) @ kept)
    assert log_likelihood(K, [series], axes[:, :2]) == pytest.approx(
        law.logpdf(series @ kept).mean()
    )
