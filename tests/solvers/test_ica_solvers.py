from itertools import pairwise, product

import numpy as np
import pytest
from picard import picard
from scipy import stats

from benchmarks import ica
from mne_sparse.simulation import simulate_mixture
from mne_sparse.solvers.independent import lags
from mne_sparse.solvers.independent.convolutive_descent import Guarded
from mne_sparse.solvers.independent.infomax import Likelihood, Unmixing, unmix
from mne_sparse.solvers.independent.joint_states import exact_posterior
from mne_sparse.solvers.independent.mean_field import mean_field
from mne_sparse.solvers.independent.noisy import Noisy, Options, Steps
from mne_sparse.solvers.independent.recursion import Filters, Series

GRID = np.linspace(-30, 30, 600_001)
DENSITIES = {
    "laplace": stats.laplace(0, np.sqrt(0.5)).logpdf,
    "exponential": stats.expon.logpdf,
    "gaussian": stats.norm.logpdf,
}


def shape_of(prior, count):
    one = [[0.5, 0.5], [0, 1], [0, 0]] if prior == "binary" else [[1], [0], [1]]
    return np.tile(np.array(one, float)[:, None], (1, count, 1))


def whitened(X):
    return np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[0] * np.sqrt(len(X))


@pytest.mark.parametrize("extended", [False, True])
def test_infomaxs_gradient_and_density(extended):
    rng, white = np.random.default_rng(0), whitened(simulate_mixture(500, 3).X)
    W, E, signs = *rng.standard_normal((2, 3, 3)), np.array([1.0, 1 - 2 * extended, 1])

    def loss(step):
        return -Unmixing(W + step * E @ W, signs, extended).log_likelihoods(white).mean()

    point = Likelihood(white, extended, 0, True).at(W, signs)
    assert np.vdot(point.gradient, E) == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6, abs=1e-5)
    for sign in signs:
        density = np.exp(
            Unmixing(np.eye(1), np.array([sign]), extended).log_likelihoods(GRID[:, None])
        )
        assert np.trapezoid(density, GRID) == pytest.approx(1)


def test_infomax_finds_picards_solution():
    white = whitened(simulate_mixture(6000, 4, ["laplace", "uniform"] * 2, noise=0.1).X)
    ours = unmix(white, np.random.default_rng(0), True, 1e-5, 200)
    theirs = picard(white.T, ortho=False, extended=True, whiten=False, random_state=0)[1]
    np.testing.assert_allclose(np.sort(abs(ours.W @ np.linalg.inv(theirs)))[:, -1], 1, atol=1e-3)
    assert ours.gain == pytest.approx(ica.infomax_gain(white, theirs), abs=1e-6)


@pytest.mark.parametrize("prior", DENSITIES)
@pytest.mark.parametrize("precision", [0.5, 4.0, 400.0])
def test_one_source_equals_its_integrals(prior, precision):
    fields = np.array([-20, -12.5, -3, 0, 1, 3.5, 10]) * np.sqrt(precision) / (1 + (precision < 1))
    grid = (GRID + 5e-5) * min(1, 3 / np.sqrt(precision))
    grid = (grid[1:] + grid[:-1]) / 2 - grid[300_000] if prior == "exponential" else grid
    for g in fields:
        found = mean_field(
            np.array([[g]]), np.array([[precision]]), [[0.0]], prior, shape_of(prior, 1), True, 1e-9
        )
        logs = DENSITIES[prior](grid) + g * grid - precision * grid**2 / 2
        weights = np.exp(logs - logs.max())
        mean = np.average(grid, weights=weights)
        expected = mean, np.average((grid - mean) ** 2, weights=weights)
        assert (found.means.item(), found.covariance.item()) == pytest.approx(
            expected, rel=1e-4, abs=1e-9
        )
        assert found.evidence.item() == pytest.approx(
            logs.max() + np.log(weights.sum() * (grid[1] - grid[0])), abs=1e-4
        )


@pytest.mark.parametrize("prior", [*DENSITIES, "binary"])
def test_the_mean_field_equals_the_reference(prior):
    made = simulate_mixture(700, 14, ["laplace"] * 10, noise=2.0)
    A = made.filters[0] / 4
    inputs = made.X @ A.T / 4, A @ A.T, np.zeros((700, 10)), prior
    found = mean_field(*inputs, shape_of(prior, 10), True, 1e-10)
    for ours, theirs in zip(found[:3], ica.mean_field(*inputs, 1e-10), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-6)
    if prior == "gaussian":
        chi = np.linalg.inv(np.eye(10) + inputs[1])
        np.testing.assert_allclose(found.covariance / 700, chi, atol=1e-9)
        np.testing.assert_allclose(found.means, inputs[0] @ chi, atol=1e-8)


def test_joint_states_equal_a_sum_of_normal_laws():
    rng = np.random.default_rng(0)
    A, X = rng.standard_normal((3, 2)), rng.standard_normal((20, 2))
    shape = np.array(
        [rng.dirichlet([3, 3], 3), rng.standard_normal((3, 2)), rng.uniform(0.2, 2, (3, 2))]
    )
    total, first, second = 0, 0, 0
    for state in product(range(2), repeat=3):
        w, mu, V = shape[:, range(3), state]
        C = A.T * V @ A + np.eye(2)
        p, gain = (
            w.prod() * stats.multivariate_normal(mu @ A, C).pdf(X),
            np.linalg.solve(C, A.T * V),
        )
        mean = mu + (X - mu @ A) @ gain
        total, first = total + p, first + p[:, None] * mean
        second = second + p[:, None, None] * (
            np.diag(V) - (A.T * V).T @ gain + mean[:, None] * mean[..., None]
        )
    found = exact_posterior(X @ A.T, A @ A.T, shape)
    np.testing.assert_allclose(found.evidence + stats.norm.logpdf(X).sum(axis=1), np.log(total))
    np.testing.assert_allclose(found.means, first / total[:, None])
    second = np.sum(second / total[:, None, None], axis=0)
    np.testing.assert_allclose(found.covariance + found.means.T @ found.means, second)
    np.testing.assert_allclose(found.moments[2].sum(axis=1), second.diagonal())

    # Without coupling, the mean field is exact.
    uncoupled = X @ A.T, np.diag([1.0, 2, 3])
    field = mean_field(*uncoupled, np.zeros((20, 3)), "mixture", shape, True, 1e-9)
    for ours, exact in zip(field[:4], exact_posterior(*uncoupled, shape)[:4], strict=True):
        np.testing.assert_allclose(ours, exact, atol=1e-9)


@pytest.mark.parametrize(("prior", "responds"), [("mixture", True), ("laplace", False)])
@pytest.mark.parametrize("positive", [False, True])
def test_em_never_lowers_its_likelihood(prior, responds, positive):
    X, rng = (
        simulate_mixture(300, 4, ["laplace", "exponential"], positive=True).X,
        np.random.default_rng(0),
    )
    shape = np.array([[[0.5, 0.5]] * 2, [[-0.5, 0.5]] * 2, [[0.75, 0.75]] * 2])
    options = Options(prior, positive, positive, responds, 0, 0)
    models = [Noisy(np.zeros(4), rng.random((2, 4)), np.ones(4), shape, options, 4)]
    step = Steps(X - X.mean(axis=0))
    step.tol = 1e-9
    for _ in range(30):
        models.append(step(models[-1]))
    assert all(b.log_likelihood > a.log_likelihood - 1e-9 for a, b in pairwise(models[1:]))


@pytest.mark.parametrize("width", [2, 5])
def test_the_convolutive_loss_and_its_gradient(width):
    made, rng = simulate_mixture(1200, width, ["laplace"] * 2, n_lags=3), np.random.default_rng(0)
    A, h = (
        made.filters + rng.normal(0, 0.02, made.filters.shape),
        np.array([[1, -0.4, 0.1], [1, 0.2, 0]]),
    )
    point = Filters(Series.of(made.X, np.zeros(1200, int), 4), A, h)
    loss, dA, dh = ica.convolutive(made.X, A, h)
    assert point.loss == pytest.approx(loss, rel=1e-6)
    expected = np.hstack([dA.transpose(1, 0, 2).reshape(2, -1), dh[:, 1:]])
    np.testing.assert_allclose(point.gradient, expected, atol=1e-4)

    point = Filters(Series.of(made.X, np.arange(1200) // 100, 4, 5, (0.2, 3)), A, h)
    step = rng.standard_normal(expected.shape)
    ahead, behind = (Guarded(point.moved(size * step), 0.5).loss for size in (3e-4, -3e-4))
    assert np.vdot(Guarded(point, 0.5).gradient, step) == pytest.approx(
        (ahead - behind) / 6e-4, rel=3e-3
    )
    assert Guarded(Filters(point.series, A * [[[1]], [[9]], [[9]], [[9]]], h), 0).loss == np.inf


def test_no_product_crosses_a_stretch():
    X, stretches = (
        np.random.default_rng(0).standard_normal((30, 2)),
        np.repeat([0, 1, 2], [10, 2, 18]),
    )
    pairs = [np.outer(X[t], X[t - 3]) for t in range(3, 30) if stretches[t] == stretches[t - 3]]
    np.testing.assert_allclose(
        lags.lagged_products(X, 3, lags.ages(stretches)), np.mean(pairs, axis=0)
    )
