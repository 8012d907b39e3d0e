import tracemalloc

import numpy as np
import pytest
import xarray as xr
from scipy.ndimage import gaussian_filter
from scipy.special import kl_div
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.tensors import matched, outer_sum, planted, recovery
from mne_sparse import evaluation
from mne_sparse.multiway import Parafac, Tucker


def weighted(model):
    return [model.factors_[0] * model.weights_, *model.factors_[1:]]


def gradients(slope, factors):
    modes = list(range(len(factors)))
    for n in modes:
        others = [item for m in modes if m != n for item in (factors[m], [m, 9])]
        yield np.einsum(slope, modes, *others, [n, 9])


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("shape", [(12, 9, 14), (7, 6, 9, 5), (6, 5, 7, 4, 3)])
@pytest.mark.parametrize("options", [{}, {"non_negative": True}, {"loss": "kl"}])
def test_planted_factors_are_recovered(shape, missing, options):
    X, true = planted(shape, 3, missing=missing, positive=bool(options))
    before, model = X.copy(), Parafac(3, n_init=3, **options).fit(X)
    assert recovery(true, model.factors_) > 0.9999
    assert model.explained_variance_ > 1 - 1e-7
    assert model.core_consistency_ > 99
    np.testing.assert_allclose(model.reconstruct(), outer_sum(true), atol=2e-3 * np.nanmax(X))
    np.testing.assert_array_equal(X, before)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("options", [{}, {"non_negative": True}, {"loss": "kl"}])
def test_a_noisy_fit_is_stationary_in_a_fixed_form(seed, options):
    X, _ = planted((9, 8, 7, 3), 2, noise=0.3, missing=0.1 * seed, positive=True, seed=seed)
    model = Parafac(2, tol=1e-13, n_init=1, **options).fit(X)
    M, factors = model.reconstruct().values, weighted(model)
    slope = np.nan_to_num(1 - X / M if "loss" in options else M - X)
    for U, gradient in zip(factors, gradients(slope, factors), strict=True):
        assert abs(U * gradient).max() < 1e-4
        assert gradient.min() > -1e-2 if options else abs(gradient).max() < 1e-4
    assert model.explained_variance_ == pytest.approx(1 - np.nansum((X - M) ** 2) / np.nansum(X**2))
    assert (np.diff(model.weights_) < 0).all()
    for n, U in enumerate(model.factors_):
        np.testing.assert_allclose(np.linalg.norm(U, axis=0), 1)
        assert not n or (U.max(axis=0) >= -U.min(axis=0)).all()


def test_each_loss_is_the_better_by_its_own_measure():
    counts = np.random.default_rng(0).poisson(30 * planted((30, 20), 3, positive=True)[0])
    squared, kl = (
        Parafac(3, non_negative=True, loss=loss).fit(counts) for loss in ("squared", "kl")
    )
    assert squared.explained_variance_ > kl.explained_variance_
    assert kl_div(counts, kl.reconstruct()).sum() < kl_div(counts, squared.reconstruct()).sum()


@pytest.mark.parametrize("shape", [(15, 10), (15, 1, 10)])
def test_a_free_model_of_a_matrix_is_its_svd(shape):
    X = np.random.default_rng(0).standard_normal(shape)
    values = np.linalg.svdvals(X.squeeze())
    np.testing.assert_allclose(Parafac(3).fit(X).weights_, values[:3], rtol=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: 1e-13 * X,
        lambda X: X.astype(np.float32) * np.float32(1e-26),
        lambda X: X.astype(np.int16),
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X.tolist(),
    ],
)
@pytest.mark.parametrize("kind", [Parafac, Tucker])
def test_units_types_and_layout_do_not_matter(change, kind):
    X = np.round(5000 * planted((9, 12, 7), 2, noise=0.1, positive=True)[0])
    first, second = (kind(2, n_init=2).fit(one) for one in (X, change(X)))
    for a, b in zip(first.factors_, second.factors_, strict=True):
        np.testing.assert_allclose(a, b, atol=2e-4)
    assert first.explained_variance_ == pytest.approx(second.explained_variance_)


def test_masks_and_jobs_change_nothing():
    X, _ = planted((9, 12, 7), 2, noise=0.2, missing=0.2)
    masked = np.ma.array(np.nan_to_num(X, nan=99), mask=np.isnan(X))
    np.testing.assert_array_equal(
        Parafac(2, n_jobs=2).fit(masked).weights_, Parafac(2).fit(X).weights_
    )


def test_sparsity_finds_the_support_without_shrinking():
    _, true = planted((40, 12, 10), 3)
    true[0] = (1 + abs(true[0]) / 3) * (np.random.default_rng(1).random((40, 3)) < 0.3)
    X = outer_sum(true) + 0.1 * np.random.default_rng(2).standard_normal((40, 12, 10))
    model, dense = Parafac(3, sparsity={0: 0.1}).fit(X), Parafac(3).fit(X)
    np.testing.assert_array_equal(
        model.factors_[0][:, matched(true, model.factors_).second] != 0, true[0] != 0
    )
    np.testing.assert_allclose(model.weights_, dense.weights_, rtol=0.01)


@pytest.mark.parametrize("loss", ["squared", "kl"])
def test_sparsity_picks_among_equal_nmfs(loss):
    rng = np.random.default_rng(0)
    true = [rng.random((60, 3)) * (rng.random((60, 3)) < 0.4), 0.5 + rng.random((25, 3))]
    X, options = outer_sum(true) + 1e-3, {"non_negative": True, "loss": loss, "tol": 1e-7}
    model = Parafac(3, sparsity={0: 0.05}, **options).fit(X)
    assert recovery(true, model.factors_) > 0.995
    assert model.explained_variance_ > 0.995


def test_core_consistency_is_that_of_the_least_squares_core():
    X, _ = planted((6, 7, 5), 3, noise=0.5)
    model = Parafac(3).fit(X)
    A, B, C = (U * model.weights_ ** (1 / 3) for U in model.factors_)
    core = np.linalg.lstsq(np.kron(np.kron(A, B), C), X.ravel())[0].reshape(3, 3, 3)
    core[np.diag_indices(3, 3)] -= 1
    assert model.core_consistency_ == pytest.approx(100 * (1 - np.sum(core**2) / 3))


def test_a_degenerate_tensor_is_reported():
    a, b = np.eye(4)[:2]
    X = outer_sum([np.c_[a, a, b], np.c_[a, b, a], np.c_[b, a, a]])
    with pytest.warns(RuntimeWarning, match="components 0 and 1 largely cancel"):
        model = Parafac(2, max_iter=200).fit(X)
    assert model.degenerate_
    assert model.degeneracy_ < -0.95
    assert not Parafac(3).fit(planted((4, 4, 4), 3)[0]).degenerate_


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("positive", [False, True])
def test_a_rank_above_the_datas_is_reported(seed, positive):
    X, _ = planted((8, 9, 10), 2, positive=positive, seed=seed)
    with pytest.warns(RuntimeWarning, match="degenerate"):
        model = Parafac(3 + seed % 2, non_negative=positive).fit(X)
    assert model.weights_.max() < 100 * np.linalg.norm(X)


@pytest.mark.parametrize(("rank", "noise", "missing"), [(1, 1, 0), (3, 0.5, 0.3), (4, 0, 0)])
def test_held_out_entries_find_the_rank(rank, noise, missing):
    X, _ = planted((14, 16, 12), rank, noise=noise, missing=missing)
    selection = evaluation.select_order(Parafac(n_init=1), X)
    assert selection.best == selection.estimator.n_components == rank
    assert selection.units == "entries" or not noise


def test_smooth_noise_is_not_taken_for_components():
    X, _ = planted((30, 30, 8, 6), 2)
    noise = gaussian_filter(
        np.random.default_rng(1).standard_normal(X.shape), (3, 3, 0, 0), mode="wrap"
    )
    model = Parafac().fit(X := X + 0.5 * X.std() * noise / noise.std())
    assert model.n_components_ == 2
    assert "whole along" in model.selection_.units
    np.testing.assert_array_equal(model.weights_, Parafac(2).fit(X).weights_)


@pytest.mark.parametrize("is_shared", [True, False])
def test_split_half_tells_a_shared_component_from_one_subjects(is_shared):
    _, true = planted((15, 20, 12), 3)
    true[2][:, 2] = 0.5 if is_shared else 1.5 * np.eye(12)[0]
    X = outer_sum(true) + 0.05 * np.random.default_rng(1).standard_normal((15, 20, 12))
    array = xr.DataArray(X, dims=("channel", "time", "subject"))
    table = Parafac(3, tol=1e-6).fit(array).split_half(array, n_splits=2)
    assert list(table) == ["channel", "time", "stability"]
    assert (table.stability > 0.95).all() if is_shared else table.stability[2] < 0.6


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("model", [Parafac(3, n_init=1), Tucker(3, n_init=1)])
def test_a_long_thin_tensor_is_not_copied(model, dtype):
    X = planted((15, 40, 7000), 3)[0].astype(dtype).transpose(2, 0, 1)
    model.fit(X[:50].copy())
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.5 * X.nbytes
    assert model.explained_variance_ > 0.9999


@pytest.mark.parametrize(
    "model", [Parafac(3, max_iter=2), Tucker(3, non_negative=True, max_iter=2)]
)
def test_stopping_early_warns(model):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert not model.fit(planted((9, 8, 7), 3, noise=0.1, positive=True)[0]).converged_


def spoiled(value, where=(1, 2, 3)):
    X = np.random.default_rng(0).random((4, 5, 6))
    X[where] = value
    return X


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (Parafac(2, non_negative=True), spoiled(-1), "Negative values"),
        (Parafac(2, loss="kl"), spoiled(-1), "Negative values"),
        (Tucker(2, non_negative=True), spoiled(-1), "Negative values"),
        (Parafac(2), spoiled(np.inf), r"inf at \(1, 2, 3\)"),
        (Parafac(2), spoiled(np.nan, np.s_[:, 2]), "Nothing is observed at mode_1 2"),
        (Parafac(2), spoiled(0, ...), "all zeros"),
        (Parafac(2), spoiled(1) * 1j, "magnitude"),
        (Parafac(21), spoiled(1), "at most 20"),
        (Parafac(0), spoiled(1), "n_components"),
        (Parafac(2, loss="kl", non_negative=False), spoiled(1), "non-negative model"),
        (Parafac(2, sparsity=0.1), spoiled(1), "each sparse mode"),
        (Parafac(2, sparsity={"time": 0.1}), spoiled(1), "no mode 'time'"),
        (Parafac(2, n_init=0), spoiled(1), "n_init"),
        (Tucker((2, 2)), spoiled(1), "each mode"),
        (Tucker((1, 2, 3)), spoiled(1), "2 combinations"),
    ],
)
def test_bad_input_is_named(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", [Parafac(1, n_init=1), Tucker(1, non_negative=True, n_init=1)])
def test_scikit_learns_checks(model):
    assert {result["status"] for result in check_estimator(model)} <= {"passed", "skipped"}
