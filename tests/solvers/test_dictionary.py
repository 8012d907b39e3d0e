import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.image import grid_to_graph

from mne_sparse.solvers.dictionary.descent import descend
from mne_sparse.solvers.dictionary.priors import Lasso, SmoothLasso, TotalVariation
from mne_sparse.solvers.dictionary.reduction import Reduced
from mne_sparse.solvers.dictionary.subjects import Subjects
from mne_sparse.solvers.ward import as_graph

INSIDE = np.random.default_rng(0).random((4, 4, 3)) < 0.8
GRAPH = as_graph(grid_to_graph(4, 4, 3, mask=INSIDE), INSIDE.sum())
FIRST, SECOND = sparse.triu(GRAPH).nonzero()
PRIORS = {
    "l1": (Lasso, lambda jumps: 0),
    "smooth": (lambda positive: SmoothLasso(positive, GRAPH, 2.0), cp.sum_squares),
    "tv": (lambda positive: TotalVariation(positive, GRAPH, 0.5), lambda x: 0.5 * cp.norm1(x)),
}


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("name", PRIORS)
def test_each_prox_agrees_with_a_conic_solver_and_its_gap_bounds_the_error(name, positive):
    make, roughness = PRIORS[name]
    A = np.random.default_rng(1).normal(0.3, 1, (INSIDE.sum(), 2)).astype(np.float32)
    t, v, prior = np.array([0.1, 0.4]), cp.Variable(A.shape), make(positive)
    penalties = [cp.norm1(v[:, m]) + roughness(v[FIRST, m] - v[SECOND, m]) for m in range(2)]
    objective = cp.sum_squares(v - A) / 2 + t @ cp.hstack(penalties)
    lowest = cp.Problem(cp.Minimize(objective), [v >= 0] * positive).solve(solver=cp.CLARABEL)
    best, V = v.value, np.zeros_like(A)
    for n_sweeps in (1, 2, 500):
        v.value = V = prior.prox(A, t, V, n_sweeps)
        assert -1e-5 <= objective.value - lowest <= prior.gaps(A, t, V).sum() + 1e-5
        np.testing.assert_allclose(prior.values(V), [one.value for one in penalties], rtol=1e-5)
    np.testing.assert_allclose(V, best, atol=2e-4)
    assert prior.gaps(A, t, V).sum() < 1e-4


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", PRIORS)
def test_the_energy_is_the_stated_one_never_rises_and_ends_stationary(name, seed):
    rng, p = np.random.default_rng(seed), INSIDE.sum()
    maps = rng.exponential(1, (3, p)) * (rng.random((3, p)) < 0.4)
    raw = [rng.normal(size=(n, 3)) @ maps + rng.normal(size=(n, p)) for n in (5, 8, 7)]
    data = [Reduced.of(Y.astype(np.float32), 8) for Y in raw]
    radii, mu, prior = (
        np.array([0.8, 1, 1.2]),
        10 ** rng.uniform(-1, 1),
        PRIORS[name][0](seed % 2 > 0),
    )
    subjects, V = Subjects(data, radii, mu), rng.random((p, 3), np.float32)
    lam, U = np.full(3, 0.3 * mu / (1 + mu)), subjects.at_bound(rng.normal(size=(3, 8, 3)))
    fit = descend(subjects, prior, V, U, lam, 1e-8, 3000)
    assert fit.converged and np.diff(fit.energies).max() <= 0
    energy = lam * fit.shares @ prior.values(fit.V)
    for Y, reduced, own, radius in zip(raw, data, fit.U, radii, strict=True):
        U = reduced.basis @ own
        Vs = np.linalg.solve(U.T @ U + mu * np.eye(3), U.T @ Y + mu * fit.V.T)
        energy += (np.sum((Y - U @ Vs) ** 2) + mu * np.sum((Vs - fit.V.T) ** 2)) / 2
        moved = U + (Y - U @ Vs) @ Vs.T / np.sum(Vs**2)
        moved /= np.maximum(np.linalg.norm(moved, axis=0) / radius, 1)
        np.testing.assert_allclose(moved, U, atol=2e-3)
    assert energy == pytest.approx(fit.energies[-1], rel=1e-3)
