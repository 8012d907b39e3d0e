import cvxpy as cp
import numpy as np
import pytest

from benchmarks.graphs import correlations, objective, violation
from mne_sparse.solvers.precision import columns, graphical_lasso, graphical_ridge


def draw(rng, n_subjects, p, lengths=(4, 60)):
    common = rng.choice([0, 1, 5])
    subjects = [
        rng.standard_normal((n, p)) + common * rng.standard_normal((n, 1))
        for n in rng.integers(*lengths, n_subjects)
    ]
    return correlations(subjects)


def symmetric(values):
    return np.triu(values, 1) + np.triu(values, 1).T


def conic(C, w, penalty):
    K = [cp.Variable(C.shape[1:], PSD=True) for _ in C]
    fit = sum(
        share * (cp.trace(k @ c) - cp.log_det(k)) for share, k, c in zip(w, K, C, strict=True)
    )
    entries = cp.vstack([cp.vec(k, order="C") for k in K])
    value = cp.Problem(cp.Minimize(fit + penalty(entries))).solve(solver=cp.CLARABEL)
    return value, np.array([k.value for k in K])


@pytest.fixture(params=["sweeps", "ascent"])
def either_solver(request, monkeypatch):
    work = 1e4 if request.param == "sweeps" else 0.0
    monkeypatch.setattr(columns, "_CUBIC_WORK", work)
    monkeypatch.setattr(columns, "_SQUARE_WORK", work)


@pytest.mark.parametrize("n_subjects", [1, 3])
def test_agrees_with_a_conic_solver_and_the_gap_bounds_the_error(either_solver, n_subjects):
    rng = np.random.default_rng(n_subjects)
    (C, w), lam = draw(rng, n_subjects, 7, (5, 9)), symmetric(rng.uniform(0.02, 0.2, (7, 7)))
    lam[0, 1] = lam[1, 0] = 0
    lowest, K = conic(C, w, lambda entries: lam.ravel() @ cp.norm(entries, axis=0))
    np.testing.assert_allclose(graphical_lasso(C, w, lam, 1e-11, 5000).K, K, atol=2e-3, rtol=2e-3)
    for max_iter in (1, 3, 10, 5000):
        fit = graphical_lasso(C, w, lam, 1e-7, max_iter)
        assert -1e-6 <= objective(fit.K, C, w, lam) - lowest <= 7 * fit.gap + 1e-6 < np.inf


@pytest.mark.parametrize("seed", range(15))
def test_optimality_conditions_hold_for_singular_covariances(either_solver, seed):
    rng = np.random.default_rng(seed)
    C, w = draw(rng, rng.choice([1, 2, 5]), rng.integers(2, 30))
    lam = np.full(C.shape[1:], 10 ** rng.uniform(-2, -0.3))
    fit = graphical_lasso(C, w, lam, 1e-10, 5000)
    assert 0 <= fit.gap <= 1e-10 and np.linalg.eigvalsh(fit.K).min() > 0
    assert violation(fit.K, C, w, lam) < 1e-3
    np.testing.assert_array_equal(fit.K, fit.K.swapaxes(1, 2))
    warm = graphical_lasso(C, w, lam / 2, 1e-10, 5000, start=fit)
    assert violation(warm.K, C, w, lam / 2) < 1e-3


def test_a_sweep_in_parts_equals_a_whole_one(monkeypatch):
    rng = np.random.default_rng(0)
    C, lam = np.corrcoef(rng.standard_normal((12, 40)))[None], 0.1 * (1 - np.eye(12))
    whole = graphical_lasso(C, np.ones(1), lam, 1e-8, 100)
    monkeypatch.setattr(columns, "_WORK_PER_CALL", 4e5)
    np.testing.assert_array_equal(graphical_lasso(C, np.ones(1), lam, 1e-8, 100).K, whole.K)


def test_closed_forms(either_solver):
    pair = np.array([[[1, 0.6], [0.6, 1]]])
    K = graphical_lasso(pair, np.ones(1), np.full((2, 2), 0.2), 1e-12, 100).K
    np.testing.assert_allclose(np.linalg.inv(K[0]), [[1, 0.4], [0.4, 1]], atol=1e-5)
    C, w = draw(np.random.default_rng(0), 3, 8)
    top = np.linalg.norm(w[:, None, None] * (C - np.eye(8)), axis=0).max()
    for share, n_entries in ((1.0001, 24), (0.9999, 30)):
        K = graphical_lasso(C, w, np.full((8, 8), share * top), 1e-13, 5000).K
        assert np.count_nonzero(K) == n_entries


def test_free_and_forbidden_edges_give_the_likelihoods_maximum_on_a_graph(either_solver):
    C, w = draw(np.random.default_rng(1), 1, 12, (6, 7))
    chain = abs(np.subtract.outer(range(12), range(12))) <= 1
    K = graphical_lasso(C, w, np.where(chain, 0, np.inf), 1e-11, 5000).K[0]
    np.testing.assert_array_equal(K != 0, chain)
    np.testing.assert_allclose(np.linalg.inv(K)[chain], C[0][chain], atol=1e-4)


def test_ridge_agrees_with_a_conic_solver():
    rng = np.random.default_rng(2)
    (C, w), v = draw(rng, 2, 6, (4, 6)), symmetric(rng.uniform(0.5, 5, (6, 6)))
    stiffness = symmetric(1 / (2 * v + np.eye(6))).ravel()
    _, K = conic(C, w, lambda entries: cp.sum(cp.square(entries) @ stiffness))
    np.testing.assert_allclose(graphical_ridge(C, w, v, 1e-11, 5000).K, K, atol=2e-3)
