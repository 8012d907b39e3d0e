import cvxpy as cp
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from mne_sparse.solvers import L21, L21L1, working_set
from mne_sparse.solvers.gabor import Gabor
from mne_sparse.solvers.screening import Gain
from mne_sparse.solvers.time_frequency import TimeFrequencySolver


def penalty_of(Z, l1, l21):
    """The norm of one source's coefficients, of shape (atoms, parts)."""
    return l1 @ cp.norm(Z, axis=1) + l21 * cp.norm(Z, "fro")


@pytest.mark.parametrize("seed", range(4))
def test_the_two_step_prox_and_the_dual_norm_match_a_numerical_minimiser(seed):
    rng = np.random.default_rng(seed)
    Y = rng.standard_normal((9, 2 + 4 * (seed % 2), 3)) * [0.3, 1, 2]
    l1, l21 = rng.uniform(0.3, 1.5, (9, 3)), rng.uniform(0.5, 2, 3)
    shrunk, duals = L21L1(l1, l21).prox(Y, 0.9), L21L1(l1, l21).dual_norms(Y)
    for j in range(3):
        Z = cp.Variable(Y.shape[:2])
        size = penalty_of(Z, l1[:, j], l21[j])
        cp.Problem(cp.Minimize(cp.sum_squares(Z - Y[..., j]) / 2 + 0.9 * size)).solve(cp.CLARABEL)
        np.testing.assert_allclose(shrunk[..., j], Z.value, atol=1e-3)
        dual = cp.Problem(cp.Maximize(cp.sum(cp.multiply(Z, Y[..., j]))), [size <= 1])
        assert duals[j] == pytest.approx(dual.solve(cp.CLARABEL), rel=1e-6)
    assert not shrunk[..., 0].any() and shrunk[..., 2].any()


def minimum(G, M, frame, n_orient, lam, l1_ratio):
    """Solve with a dense dictionary, by an interior-point method."""
    atoms = frame.analyse(np.eye(frame.n_times)[:, None])
    sources = [cp.Variable((len(atoms), 2 * n_orient)) for _ in range(G.shape[1] // n_orient)]
    X = cp.vstack(
        [Z[:, :n_orient].T @ atoms[:, 0] + Z[:, n_orient:].T @ atoms[:, 1] for Z in sources]
    )
    size = sum(penalty_of(Z, l1_ratio * frame.l1_weights, 1 - l1_ratio) for Z in sources)
    return cp.Problem(cp.Minimize(cp.sum_squares(M - G @ X) / 2 + lam * size)).solve(cp.CLARABEL)


@pytest.mark.parametrize(
    ("n_orient", "wsize", "l1_ratio"), [(1, [8], 0.05), (1, [4, 8], 1.0), (3, [4, 8], 0.3)], ids=str
)
def test_the_gap_bounds_the_distance_from_the_minimum(draw_problem, n_orient, wsize, l1_ratio):
    G, M = draw_problem(n_orient, n_orient, n_sources=14, n_times=11)
    frame = Gabor([11], wsize, [size // 2 for size in wsize])
    solver = TimeFrequencySolver(Gain(G, n_orient), M, frame, l1_ratio)
    lam = 0.2 * solver.lam_max
    best = minimum(G, M, frame, n_orient, lam, l1_ratio)
    for tol in (1e-1, 1e-3, 1e-8):
        solution = solver.solve(lam, tol=tol, maxit=100)
        assert solution.converged and 0 <= solution.gap <= tol
        assert -1e-7 <= 1 - best / solution.objective <= solution.gap + 1e-7


@pytest.mark.parametrize("seed", range(6))
def test_lam_max_is_the_smallest_penalty_with_no_source(draw_problem, seed):
    n_orient = 1 + 2 * (seed % 2)
    G, M = draw_problem(seed, n_orient, n_sources=300, n_times=20)
    solver = TimeFrequencySolver(Gain(G, n_orient), M, Gabor([20], [8], [2]), seed / 5)
    above, below = (solver.solve(k * solver.lam_max, tol=1e-9, maxit=100) for k in (1.0001, 0.99))
    assert len(above.active) == 0 < len(below.active)


def test_without_the_l1_term_it_is_the_mixed_norm(draw_problem):
    G, M = draw_problem(0, 3, n_sources=200, n_times=20)
    solver = TimeFrequencySolver(Gain(G, 3), M, Gabor([20], [8, 16], [2, 4]), 0.0)
    ours = solver.solve(0.2 * solver.lam_max, tol=1e-11, maxit=100)
    plain = working_set(G, M, 0.2 * solver.lam_max, L21(3), tol=1e-11)
    np.testing.assert_allclose(ours.to_dense(200), plain.to_dense(200), atol=1e-4)


def test_too_few_rounds_are_reported(draw_problem):
    G, M = draw_problem(0, 1, n_sources=300, n_times=20)
    solver = TimeFrequencySolver(Gain(G, 1), M, Gabor([20], [8], [2]), 0.1)
    with pytest.warns(ConvergenceWarning):
        assert not solver.solve(0.02 * solver.lam_max, tol=1e-8, maxit=1).converged
