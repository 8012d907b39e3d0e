import numpy as np
import pytest
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.feature_selection import r_regression
from sklearn.linear_model import Lasso, lars_path

from mne_sparse.solvers import lasso
from mne_sparse.solvers.clustered_lasso import ClusteredLasso
from mne_sparse.solvers.ward import as_graph, cut

SHARES = np.array([0.9, 0.3, 0.05, 0.001])


def dense(path, n_features):
    weights = np.zeros((len(path.gaps), n_features))
    weights[path.penalties, path.features] = path.weights
    return weights


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n", [25, 200])
@pytest.mark.parametrize("seed", range(8))
def test_the_path_is_optimal_also_with_copies_and_more_features_than_samples(seed, n, dtype):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal(((5, 400)[seed % 2], n)).cumsum(axis=0).astype(dtype)
    if seed > 3:
        X = np.r_[X, X[::2], 0 * X[:1], X[:1] + X[1:2]][:, rng.integers(n, size=n)].copy()
    y = X[2] - X[4] + rng.standard_normal(n)
    path = lasso.lasso_path(X, y, SHARES)
    for w, lam in zip(dense(path, len(X)), SHARES * abs(X @ y).max(), strict=True):
        pulls = X @ (y - w @ X) / lam
        np.testing.assert_allclose(pulls[w != 0], np.sign(w[w != 0]), atol=1e-6)
        assert abs(pulls).max() <= 1 + 1e-6
    assert path.gaps.max() <= lasso.TOL


def test_the_weights_are_those_of_least_angle_regression():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((300, 40)), rng.standard_normal(40)
    alphas, _, expected = lars_path(X.T, y, method="lasso")
    shares = (alphas[[3, 20, 35]] + alphas[[4, 21, 36]]) / 2 / alphas[0]
    halfway = (expected[:, [3, 20, 35]] + expected[:, [4, 21, 36]]).T / 2
    np.testing.assert_allclose(dense(lasso.lasso_path(X, y, shares), 300), halfway, atol=1e-9)
    assert not len(lasso.lasso_path(X, 0 * y, shares).features)


def test_a_draw_gives_the_lassos_on_the_means_of_its_clusters(patches):
    X, rng = np.ascontiguousarray(patches.X.T), np.random.default_rng(0)
    graph = as_graph(grid_to_graph(10, 12, 4), 480)
    engine, y = ClusteredLasso(X, graph, [200, 50], np.array([0.5, 0.1])), patches.y + 3
    rows, rest, factors = np.arange(70), np.arange(70, 96), rng.choice(np.float32([0.5, 1]), 480)
    draw, weights, errors, evidence = engine.draw(rows, factors), [], [], 0
    for count in (200, 50):
        members = cut(draw.children, 480, count)[:, None] == np.arange(count)
        pool = factors[:, None] * members / members.sum(axis=0)
        means = X.T @ pool
        top = abs((y[rows] - y[rows].mean()) @ means[rows]).max() / 70
        for share in (0.5, 0.1):
            peer = Lasso(share * top, tol=1e-12, max_iter=10**5).fit(means[rows], y[rows])
            weights.append(pool @ peer.coef_)
            evidence += members @ ((peer.coef_ != 0) * abs(r_regression(means[rows], y[rows])))
            errors.append(np.sum((peer.predict(means[rest]) - y[rest]) ** 2))
    tally = engine.tally(draw, y[None])
    np.testing.assert_array_equal(tally.counts[0], np.count_nonzero(weights, axis=0))
    np.testing.assert_allclose(tally.weights[0], np.sum(weights, axis=0), atol=1e-5)
    np.testing.assert_allclose(tally.evidence[0], evidence, atol=1e-5)
    np.testing.assert_allclose(engine.errors(draw, rest, y[None]).ravel(), errors, rtol=1e-4)
    assert engine.highest_evidence([draw, draw], y[None])[0] == pytest.approx(2 * evidence.max())
