import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from mne_sparse.solvers.relevance import RelevanceSolver
from mne_sparse.solvers.screening import Gain


def by_source(values, n_orient):
    return values.reshape(len(values) // n_orient, -1).sum(axis=1)


@pytest.mark.parametrize("seed", range(8))
def test_the_estimate_is_the_posterior_mean_at_a_local_maximum_of_the_evidence(draw_problem, seed):
    n_orient, n_times = 1 + 2 * (seed % 2), (1, 4, 40)[seed % 3]
    G, M = draw_problem(seed, n_orient, n_sources=120, n_times=n_times)
    solution = RelevanceSolver(Gain(G, n_orient), M, n_times).solve(0.6, tol=1e-10, maxit=100)
    X = solution.to_dense(120)
    # A posterior mean is X = g G'(M - GX) / noise, which gives the variances g.
    pulls = G.T @ (M - G @ X) / 0.6**2
    g = np.sqrt(by_source(X**2, n_orient) / by_source(pulls**2, n_orient))
    prior = np.repeat(g, n_orient)
    inverse = np.linalg.inv(0.6**2 * np.eye(len(G)) + G * prior @ G.T)
    np.testing.assert_allclose(X, prior[:, None] * (G.T @ inverse @ M), atol=1e-7)

    gains = by_source((G.T @ inverse @ M) ** 2, n_orient) / n_times
    costs = by_source(np.sum(G * (inverse @ G), axis=0), n_orient)
    assert solution.converged and len(solution.active)
    np.testing.assert_allclose(gains[g > 0], costs[g > 0], rtol=1e-4)
    assert (gains[g == 0] <= costs[g == 0] * (1 + 1e-5)).all()


def test_orthogonal_sources_have_a_closed_form():
    M = np.random.default_rng(0).standard_normal((6, 50)) * np.linspace(0.2, 3, 6)[:, None]
    solution = RelevanceSolver(Gain(2 * np.eye(6), 1), M, 50).solve(1.0, tol=1e-12, maxit=100)
    shrinkage = np.maximum(1 - 1 / np.mean(M**2, axis=1, keepdims=True), 0)
    np.testing.assert_allclose(solution.to_dense(6), shrinkage * M / 2, atol=1e-8)


def test_too_few_rounds_are_reported(draw_problem):
    G, M = draw_problem(0, 1, n_sources=400, n_times=20)
    with pytest.warns(ConvergenceWarning):
        assert not RelevanceSolver(Gain(G, 1), M, 20).solve(0.05, tol=1e-8, maxit=1).converged
