import numpy as np
import pytest
import xarray as xr

from benchmarks.tensors import matched, planted_shifts, recovery, shifts_found
from mne_sparse import evaluation
from mne_sparse.multiway import ShiftedParafac, Tucker


def tucker_array(ranks=(2, 3, 4), shape=(10, 12, 14), seed=0):
    rng = np.random.default_rng(seed)
    factors = [rng.random((n, r)) ** 2 for n, r in zip(shape, ranks, strict=True)]
    return np.einsum("abc,ia,jb,kc->ijk", rng.random(ranks) ** 2, *factors, optimize=True)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("positive", [False, True])
def test_tucker_recovers_a_planted_array(missing, positive):
    X = tucker_array()
    seen = np.where(np.random.default_rng(1).random(X.shape) < missing, np.nan, X).T
    model = Tucker((4, 3, 2), non_negative=positive, n_init=1).fit(seen)
    np.testing.assert_allclose(model.reconstruct(), X.T, atol=2e-3 * X.max())
    assert model.core_.shape == (4, 3, 2)
    assert not positive or min(part.min() for part in (model.core_, *model.factors_)) >= 0


@pytest.mark.parametrize("seed", range(3))
def test_each_orthogonal_factor_is_the_best_given_the_others(seed):
    X = np.random.default_rng(seed).standard_normal((7, 6, 8, 5))
    model = Tucker({"mode_0": 2, 1: 3, -2: 2}, tol=1e-13).fit(X)
    assert model.n_components_ == (2, 3, 2, 5)
    for n, U in enumerate(model.factors_):
        others = [item for m, V in enumerate(model.factors_) if m != n for item in (V, [m, m + 4])]
        Z = np.einsum(
            X, range(4), *others, [n, *(m + 4 for m in range(4) if m != n)], optimize=True
        )
        best = np.linalg.svd(Z.reshape(len(Z), -1))[0][:, : U.shape[1]]
        np.testing.assert_allclose(abs(best.T @ U), np.eye(U.shape[1]), atol=1e-4)
    assert model.explained_variance_ == pytest.approx(np.sum(model.core_**2) / np.sum(X**2))


def test_tuckers_order_is_chosen_by_entries():
    X = tucker_array((3, 3, 3))
    X += 0.003 * X.std() * np.random.default_rng(1).standard_normal(X.shape)
    assert evaluation.select_order(Tucker(n_init=1), X, orders=[2, 3, 5], cv=3).best == 3


@pytest.mark.parametrize(
    ("noise", "missing", "signed"), [(0, 0, False), (0, 0.3, False), (0, 0, True), (0.5, 0, False)]
)
def test_planted_shifts_are_recovered(noise, missing, signed):
    X, true, shifts = planted_shifts(2, noise=noise, missing=missing, signed=signed)
    model = ShiftedParafac(2, n_init=4).fit(X)
    assert recovery(true, model.factors_[::2]) > 0.995
    assert shifts_found(model, true, shifts) >= (0.95 if noise else 1)
    assert model.same_sign_ != signed
    assert (abs(np.sum(np.sign(model.shifts_) * model.factors_[2] ** 2, axis=0)) < 0.2).all()
    error = np.nansum((X - model.reconstruct().values) ** 2) / np.nansum(X**2)
    assert model.explained_variance_ == pytest.approx(1 - error)
    assert noise or error < 1e-8


def test_nothing_wraps_round_and_shifts_are_in_seconds():
    times, delays = np.arange(60) / 100, np.arange(-5, 6) / 100
    # The wave is cut by the end of the window.
    X = np.exp(-(((times - 0.57 - delays[:, None]) / 0.05) ** 2)) * np.c_[[1, -2, 3]][:, None]
    array = xr.DataArray(1e-13 * X, {"time": times}, ("channel", "subject", "time"))
    model = ShiftedParafac(max_shift=0.1).fit(array.transpose("subject", "time", "channel"))
    assert model.modes_ == ("channel", "time", "subject")
    np.testing.assert_allclose(np.diff(model.shifts_[:, 0]), 0.01)
    np.testing.assert_allclose(model.reconstruct().transpose(*array.dims), array, atol=1e-18)


def test_the_number_of_shifted_components_and_their_stability():
    X, true, _ = planted_shifts(2, noise=0.3, shape=(8, 64, 20))
    assert (
        evaluation.select_order(
            ShiftedParafac(max_shift=10, same_sign=True), X, orders=[1, 2, 3], cv=3
        ).best
        == 2
    )
    model = ShiftedParafac(2, n_init=2).fit(X)
    assert matched(true, model.factors_[::2]).similarity > 0.99
    assert model.split_half(X, n_splits=1).stability.min() > 0.95


def test_a_tight_limit_warns_and_other_shapes_are_refused():
    X = planted_shifts(1)[0]
    with pytest.warns(RuntimeWarning, match="as far as max_shift"):
        ShiftedParafac(max_shift=3, same_sign=True, n_init=1).fit(X)
    with pytest.raises(ValueError, match="stack"):
        ShiftedParafac().fit(X[..., None])
    with pytest.raises(ValueError, match="below the window of 96"):
        ShiftedParafac(max_shift=200).fit(X)
