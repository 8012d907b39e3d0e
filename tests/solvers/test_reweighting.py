import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from mne_sparse.solvers import L1, L21, reweighting
from mne_sparse.solvers.screening import Gain
from mne_sparse.solvers.working_set import WorkingSet


def reweighted(G, M, lam, penalty, n_steps):
    solver = WorkingSet(Gain(G, penalty.n_orient), M, penalty)
    return solver.solve_reweighted(lam, n_steps, tol=1e-9, maxit=100)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("penalty", [L21(3), L1(1)], ids=repr)
def test_the_concave_objective_falls_to_a_stationary_point(draw_problem, penalty, seed):
    G, M = draw_problem(seed, penalty.n_orient)
    lam = 0.05 * penalty.dual_norm(G.T @ M)
    x0 = lam / L21(penalty.n_orient).dual_norm(G.T) ** 2
    values, counts = [], []
    for n_steps in (0, 1, 2, 5, None):
        solution = reweighted(G, M, lam, penalty, n_steps)
        X = solution.to_dense(30)
        sizes = penalty.norms(X)
        values.append(np.sum((M - G @ X) ** 2) / 2 + np.sum(2 * lam * x0 * np.sqrt(1 + sizes / x0)))
        counts.append(np.count_nonzero(sizes))
        assert solution.converged and solution.gap <= 1e-9
    assert np.all(np.diff(values) <= 1e-9) and values[-1] < values[0]
    assert np.all(np.diff(counts) <= 0)
    slopes = lam / np.sqrt(1 + sizes / x0)
    scores = penalty.norms(G.T @ (M - G @ X))
    np.testing.assert_allclose(scores[sizes > 0], slopes[sizes > 0], rtol=2e-3)


def test_weights_that_do_not_settle_are_reported(draw_problem, monkeypatch):
    monkeypatch.setattr(reweighting, "_MAX_REWEIGHTINGS", 1)
    G, M = draw_problem(0, 1)
    with pytest.warns(ConvergenceWarning, match="still changing"):
        assert not reweighted(G, M, 1.0, L21(), None).converged
