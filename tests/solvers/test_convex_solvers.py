import cvxpy as cp
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, MultiTaskLasso

from mne_sparse.solvers import L1, L21, debias, duality_gap, fista, ista, working_set
from mne_sparse.solvers.screening import Gain

PENALTIES = [L1(1), L1(3), L21(1), L21(3)]


def objective(G, M, X, lam, penalty):
    return np.sum((M - G @ X) ** 2) / 2 + lam * penalty.value(X)


def conic_optimum(G, M, lam, penalty):
    X = cp.Variable((G.shape[1], M.shape[1]))
    blocks = [X[j : j + penalty.n_orient] for j in range(0, G.shape[1], penalty.n_orient)]
    axis = {"axis": 0} if penalty.per_sample else {"p": "fro"}
    value = sum(cp.sum(cp.norm(block, **axis)) for block in blocks)
    return cp.Problem(cp.Minimize(cp.sum_squares(M - G @ X) / 2 + lam * value)).solve(cp.CLARABEL)


@pytest.mark.parametrize("share", [0.6, 0.05])
@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
def test_solvers_reach_the_conic_optimum_and_gaps_bound_the_error(draw_problem, penalty, share):
    G, M = draw_problem(0, penalty.n_orient)
    lam = share * penalty.dual_norm(G.T @ M)
    best = conic_optimum(G, M, lam, penalty)
    for solver, tol in ((working_set, 1e-10), (fista, 1e-6), (ista, 1e-4)):
        solution = solver(G, M, lam, penalty, tol=tol, maxit=100_000)
        reached = objective(G, M, solution.to_dense(30), lam, penalty)
        assert solution.converged and 0 <= solution.gap <= tol
        assert solution.objective == pytest.approx(reached, rel=1e-12)
        assert reached == pytest.approx(best, rel=max(tol, 1e-6))
    for solver in (working_set, fista, ista):
        with pytest.warns(ConvergenceWarning, match="Raise maxit"):
            early = solver(G, M, lam / 20, penalty, maxit=1)
        assert not early.converged
        error = early.objective - working_set(G, M, lam / 20, penalty).objective
        assert 0 < error <= early.gap * early.objective
    rng = np.random.default_rng(1)
    for size in (0, 1e-3, 1):
        X = solution.to_dense(30) + size * rng.standard_normal((G.shape[1], 4))
        value = objective(G, M, X, lam, penalty)
        assert value * (1 - duality_gap(G, M, X, lam, penalty)) <= best * (1 + 1e-7)


def test_fixed_orientation_agrees_with_scikit_learn(draw_problem):
    G, M = draw_problem(2, 1, n_sensors=40, n_sources=100)
    for penalty, peer in ((L21(), MultiTaskLasso), (L1(), Lasso)):
        lam = 0.1 * penalty.dual_norm(G.T @ M)
        expected = peer(lam / 40, fit_intercept=False, tol=1e-13, max_iter=100_000).fit(G, M).coef_
        actual = working_set(G, M, lam, penalty, tol=1e-11).to_dense(100)
        np.testing.assert_allclose(actual, expected.T, atol=1e-6)


@pytest.mark.parametrize("seed", range(60))
def test_optimality_conditions_hold_for_any_shape_scale_and_degeneracy(draw_problem, seed):
    rng = np.random.default_rng(seed)
    penalty = PENALTIES[seed % 4]
    n_sensors, n_sources = rng.choice([2, 5, 30]), rng.choice([1, 7, 200])
    G, M = draw_problem(seed, penalty.n_orient, n_sensors, n_sources, rng.choice([1, 3, 40]))
    if n_sources > 1:
        G[:, : penalty.n_orient] = G[:, -penalty.n_orient :]  # a duplicate source
        G[:, 2 * penalty.n_orient : 3 * penalty.n_orient] = 0  # a silent one
    G, M = G * 10.0 ** rng.integers(-30, 30), M * 10.0 ** rng.integers(-30, 30)
    lam = rng.choice([0.9, 0.3, 0.01]) * penalty.dual_norm(G.T @ M)
    before = G.copy(), M.copy()

    solution = working_set(G, M, lam, penalty)
    X = solution.to_dense(n_sources)
    scores = penalty.norms(G.T @ (M - G @ X)) / lam
    assert scores.max() <= 1 + 1e-5
    np.testing.assert_allclose(scores[penalty.norms(X) > 0], 1, rtol=1e-5)
    assert duality_gap(G, M, X, lam, penalty) == pytest.approx(solution.gap, abs=1e-10)
    np.testing.assert_array_equal(G, before[0])
    np.testing.assert_array_equal(M, before[1])


@pytest.mark.parametrize("solver", [fista, ista])
def test_a_wide_problem_takes_few_steps(solver):
    rng = np.random.default_rng(0)
    G = rng.standard_normal((30, 1500))
    M = G[:, :3] @ rng.standard_normal((3, 4)) + rng.standard_normal((30, 4))
    assert solver(G, M, 0.5 * L21().dual_norm(G.T @ M), L21(), maxit=150).converged


@pytest.mark.parametrize("dtype", [bool, np.int16, np.float32])
def test_fista_works_in_double_precision_on_any_gain(draw_problem, dtype):
    G, M = draw_problem(0, 1)
    G = np.maximum(200 * G / G.std(), 0).astype(dtype)
    lam = 0.5 * L21().dual_norm(G.T @ M)
    np.testing.assert_array_equal(
        fista(G, M, lam, L21()).X, fista(G.astype(float), M, lam, L21()).X
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
def test_no_step_of_ista_raises_the_objective(draw_problem, penalty):
    G, M = draw_problem(1, penalty.n_orient)
    lam = 0.1 * penalty.dual_norm(G.T @ M)
    objectives = [ista(G, M, lam, penalty, tol=0, maxit=n).objective for n in range(1, 60)]
    assert np.diff(objectives).max() <= 1e-13 * objectives[0]


@pytest.mark.parametrize("solver", [working_set, fista])
def test_the_largest_useful_penalty_gives_nothing(draw_problem, solver):
    G, M = draw_problem(0, 3)
    lam_max = L21(3).dual_norm(G.T @ M)
    assert solver(G, M, 1.001 * lam_max, L21(3)).X.shape == (0, 4)
    assert solver(G, 0 * M, lam_max, L21(3)).X.shape == (0, 4)
    assert len(solver(G, M, 0.999 * lam_max, L21(3)).active) == 1


def test_screening_sees_a_violation_below_single_precision_and_in_a_weak_column():
    rng = np.random.default_rng(0)
    G = np.linalg.qr(rng.standard_normal((50, 50)))[0]
    scores = np.zeros((50, 2))
    scores[:, 0] = 1
    scores[17] = np.sqrt([1 - 1e-4, 1e-4 + 2e-10])
    found = Gain(G, 1).scores(G @ scores, L21(), 1.0)
    assert found.argmax() == 17
    assert found.max() == pytest.approx(1 + 1e-10, abs=1e-13)


def test_debiasing_matches_bounded_least_squares(draw_problem):
    from scipy.optimize import lsq_linear

    G, M = draw_problem(3, 3)
    solution = working_set(G, M, 0.1 * L21(3).dual_norm(G.T @ M), L21(3))
    G, X = G[:, solution.rows], solution.X
    X[:3] *= 50  # so that one factor rests on its bound
    fields = np.stack([(G[:, j : j + 3] @ X[j : j + 3]).ravel() for j in range(0, len(X), 3)], 1)
    factors = lsq_linear(fields, M.ravel(), (1, np.inf), method="bvls").x
    assert factors.min() == 1 < factors.max()
    np.testing.assert_allclose(debias(G, M, X, 3), X * np.repeat(factors, 3)[:, None], rtol=1e-5)


@pytest.mark.parametrize("solver", [working_set, fista])
def test_bad_arrays_are_refused(draw_problem, solver):
    G, M = draw_problem(0, 1)
    with pytest.raises(ValueError, match="shape"):
        solver(G, M[:-1], 1.0, L21())
    with pytest.raises(ValueError, match="lam > 0"):
        solver(G, M, 0.0, L21())
    G[3, 4] = np.nan
    with pytest.raises(ValueError, match="finite"):
        solver(G, M, 1.0, L21())
