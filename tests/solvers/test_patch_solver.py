import cvxpy as cp
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from mne_sparse.solvers.graph_norm import Flows, GraphNorm
from mne_sparse.solvers.patches import PatchSolver
from mne_sparse.solvers.screening import Gain


def sheet(side, rho, seed):
    """The norm on a square grid, with uneven factors."""
    nodes = np.arange(side**2).reshape(side, side)
    edges = np.concatenate([np.c_[a[:-1].ravel(), a[1:].ravel()] for a in (nodes, nodes.T)])
    return GraphNorm(edges, np.random.default_rng(seed).uniform(0.7, 1.3, edges.shape), rho)


def value_of(X, norm):
    D = np.zeros((len(norm.edges), X.shape[0]))
    np.put_along_axis(D, norm.edges, norm.factors * [1, -1], axis=1)
    return norm.rho * cp.sum(cp.norm(X, axis=1)) + (1 - norm.rho) * cp.sum(cp.norm(D @ X, axis=1))


@pytest.mark.parametrize("rho", [0.1, 0.5, 1.0])
def test_the_prox_and_the_dual_norm_match_a_numerical_minimiser(rho):
    norm, A = sheet(6, rho, 0), np.random.default_rng(1).standard_normal((36, 2))
    A[:12] += 2
    X = cp.Variable(A.shape)
    size = value_of(X, norm)
    cp.Problem(cp.Minimize(cp.sum_squares(X - A) / 2 + size)).solve(cp.CLARABEL)
    np.testing.assert_allclose(Flows.none(norm, A.shape).prox(A, 1.0, 3000), X.value, atol=1e-3)
    assert norm.value(X.value) == pytest.approx(size.value)
    dual = cp.Problem(cp.Maximize(cp.sum(cp.multiply(X, A))), [size <= 1]).solve(cp.CLARABEL)
    lower, upper = norm.dual_bounds(A, 0.01)
    assert lower * (1 - 1e-6) <= dual <= upper * (1 + 1e-6) and upper <= 1.01 * lower


def patch_solver(draw_problem, n_orient, rho):
    G, M = draw_problem(n_orient, n_orient, n_sources=15**2, n_times=2)
    lift = np.tile(np.eye(n_orient), (15**2, 1, 1))
    return G, M, PatchSolver(Gain(G, n_orient), M, sheet(15, rho, 2), lift, 2)


@pytest.mark.parametrize(("n_orient", "rho"), [(1, 0.1), (1, 1.0), (3, 0.4)])
def test_the_gap_bounds_the_distance_from_the_minimum(draw_problem, n_orient, rho):
    G, M, solver = patch_solver(draw_problem, n_orient, rho)
    lam, X = 0.3 * solver.lam_max, cp.Variable((G.shape[1], 2))
    size = value_of(cp.reshape(X, (15**2, -1), order="C"), solver.norm)
    objective = cp.sum_squares(M - G @ X) / 2 + lam * size
    best = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
    for tol in (1e-2, 1e-5):
        solution = solver.solve(lam, tol=tol, maxit=100)
        X.value = solution.to_dense(15**2)
        assert solution.objective == pytest.approx(objective.value)
        assert solution.converged and 0 <= solution.gap <= tol
        assert -1e-7 <= 1 - best / solution.objective <= solution.gap + 1e-7


def test_the_largest_penalty_gives_no_source_and_too_few_rounds_are_reported(draw_problem):
    solver = patch_solver(draw_problem, 1, 0.3)[2]
    above, below = (solver.solve(k * solver.lam_max, tol=1e-5, maxit=100) for k in (1.0, 0.9))
    assert len(above.active) == 0 < len(below.active)
    with pytest.warns(ConvergenceWarning):
        assert not solver.solve(0.05 * solver.lam_max, tol=1e-6, maxit=1).converged
