import cvxpy as cp
import numpy as np
import pytest

from mne_sparse.solvers import L1, L21

PENALTIES = [L1(1), L1(3), L21(1), L21(3)]


def test_values_by_hand():
    X = np.array([[3.0, 0], [4, 0], [0, 12], [0, 0], [0, 0], [1, 0]])
    assert (L21(3).value(X), L21(3).dual_norm(X)) == (14, 13)
    assert (L1(3).value(X), L1(3).dual_norm(X)) == (18, 12)
    assert L1().value(X) == 20


def test_l1_prox_is_soft_thresholding():
    Y = np.array([[-3.0, 0.5, 0, 2]])
    np.testing.assert_allclose(L1().prox(Y, 1), [[-2, 0, 0, 1]])


@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
def test_prox_matches_a_numerical_minimiser(penalty):
    Y = np.random.default_rng(0).standard_normal((12, 3))
    X = cp.Variable(Y.shape)
    blocks = [X[j : j + penalty.n_orient] for j in range(0, 12, penalty.n_orient)]
    axis = {"axis": 0} if penalty.per_sample else {"p": "fro"}
    value = sum(cp.sum(cp.norm(block, **axis)) for block in blocks)
    cp.Problem(cp.Minimize(cp.sum_squares(X - Y) / 2 + 1.4 * value)).solve(cp.CLARABEL)
    np.testing.assert_allclose(penalty.prox(Y, 1.4), X.value, atol=1e-3)
