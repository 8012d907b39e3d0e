import numpy as np
import pytest
from nilearn.maskers import NiftiMasker
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import NMF, PCA
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import LeaveOneGroupOut

import mne_sparse
from benchmarks import fmri
from benchmarks.accuracy_factors import ORDER_CASES, share_right
from mne_sparse.decomposition import Decomposition, GeneralizablePCA, MultiSubjectDictionary
from mne_sparse.evaluation import select_order
from mne_sparse.resampling.dependence import serial_dependence
from mne_sparse.resampling.units import Units
from mne_sparse.simulation import simulate_factors

PCA_CASE, _, _, FACTORS, PARTS, CLUSTERS = ORDER_CASES


@pytest.mark.parametrize("rho", [0, 0.7])
@pytest.mark.parametrize("criterion", ["likelihood", "bic", "stability"])
def test_the_planted_order_of_pca_is_found(criterion, rho):
    assert share_right(PCA_CASE, criterion, rho, range(10)) >= 0.9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("case", "criterion"),
    [
        (FACTORS, "auto"),
        (FACTORS, "bic"),
        (PARTS, "auto"),
        (CLUSTERS, "auto"),
        (CLUSTERS, "stability"),
    ],
)
def test_the_planted_order_of_other_models_is_found(case, criterion):
    assert share_right(case, criterion, 0.7, [0]) == 1


@pytest.mark.parametrize("n_features", [200, 12])
def test_the_curve_is_that_of_separate_fits(n_features):
    X, groups = simulate_factors(60, n_features).X + 1e3, np.arange(60) // 20
    found = select_order(PCA(), X, groups=groups, cv=LeaveOneGroupOut(), orders=[1, 4, 9])
    for fold, place in np.ndindex(3, 3):
        model = GeneralizablePCA(found.orders[place]).fit(X[groups != fold])
        assert -found.held_out[fold, place] == pytest.approx(model.score(X[groups == fold]))
        assert -found.training[fold, place] == pytest.approx(model.score(X[groups != fold]))
    np.testing.assert_allclose(
        select_order(PCA(), X, groups=groups, orders=[1, 4, 9]).held_out, found.held_out
    )


def test_supervised_mixture_and_wrapped_models():
    made = simulate_factors(200, 12, (20, 20, 20), kind="clusters")
    found = select_order(
        GaussianMixture(covariance_type="diag"), made.X * 1e-9, criterion="bic", orders=range(1, 6)
    )
    assert found.best == 3
    wrapped = select_order(Decomposition(KMeans()), made.X, orders=range(2, 5), n_jobs=2)
    assert wrapped.estimator.fit(made.X).n_components_ == 3
    made = simulate_factors(100, 200, (400, 100))
    y = made.scores @ [0.05, 0.1] + np.random.default_rng(0).normal(0, 0.5, 100)
    for model in (PLSRegression(scale=False), Decomposition(PLSRegression(scale=False))):
        assert select_order(model, made.X, y, orders=range(1, 6)).best == 2


def test_an_atlas_is_judged_on_other_subjects(networks):
    model = MultiSubjectDictionary(mask=networks.mask_img)
    found = select_order(model, networks.imgs, orders=[2, 5], cv=2)
    expected = model.set_params(n_components=5).fit(networks.imgs[3:]).score(networks.imgs[:3])
    assert found.best == 5 and -found.held_out[0, 1] == pytest.approx(expected, rel=1e-3)


def test_sorted_classes_are_not_taken_for_autocorrelation():
    made = simulate_factors(200, 50, (50, 50, 50), kind="clusters")
    labels = made.scores.argmax(axis=1)
    X, names = made.X[np.argsort(labels)], np.sort(labels).astype(str)
    assert serial_dependence(X).reach == serial_dependence(X, names).reach == 0
    drift = np.outer(np.sin(np.arange(200) / 9), np.random.default_rng(0).standard_normal(50))
    assert serial_dependence(X + drift, names).reach > 5


@pytest.mark.parametrize("seed", range(5))
def test_splits_keep_their_distance(seed):
    rng = np.random.default_rng(seed)
    X = simulate_factors(rng.integers(100, 400), 30, autocorrelation=0.8, rng=rng).X
    blocks = Units.of(X, np.zeros(len(X), int), None)
    for a, b in blocks.folds(5, rng) + blocks.halves(5, rng):
        assert abs(a[:, None] - b).min() > blocks.gap >= 6
    groups = rng.permutation(len(X)) % 9
    subjects, classes = Units.of(X, groups, None), 1 * (groups < 2)
    for a, b in subjects.folds(5, rng, classes) + subjects.halves(5, rng, classes):
        assert not set(groups[a]) & set(groups[b]) and len(a) + len(b) == len(X)
        assert classes[a].any()


def test_the_known_order_of_haxbys_first_run(real_data):
    masker = NiftiMasker(fmri.HAXBY / "mask.nii.gz", detrend=True, standardize="zscore_sample")
    paths = [fmri.HAXBY / f"run-0{run}_bold.nii.gz" for run in (1, 2)]
    found = select_order(GeneralizablePCA(mask=masker), paths, cv=[(range(121), range(121, 242))])
    assert 5 <= found.best <= 14
    assert found.estimator.fit(paths[0]).score(paths[1]) == pytest.approx(
        -found.held_out.min(), rel=1e-4
    )


def test_the_curve_is_drawn_and_tabled():
    found = select_order(PCA(), simulate_factors().X)
    held_out = mne_sparse.plot(found, show=False).axes[0].lines[0]
    assert held_out.get_xdata()[held_out.get_ydata().argmin()] == found.best == 3
    assert (
        found.to_data_frame().training[:99].is_monotonic_decreasing
        and "&lt;Order" in found._repr_html_()
    )


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (NMF(), {"criterion": "bic"}, "no likelihood"),
        (PCA(), {"criterion": "aic"}, "criterion must be"),
        (PCA(), {"orders": [500]}, "at most"),
        (PCA(), {"orders": 5}, "whole numbers"),
        (PCA(), {"groups": [1, 2]}, "one entry for each"),
        (PCA(), {"cv": 1}, "at least 2"),
    ],
)
def test_bad_options_are_named(model, options, message):
    with pytest.raises(ValueError, match=message):
        select_order(model, abs(simulate_factors().X), **options)


@pytest.mark.parametrize(("n_samples", "n_folds"), [(120, 10), (3000, 5)])
def test_short_slow_series_lose_one_block_at_a_time(n_samples, n_folds):
    X = simulate_factors(n_samples, 200, autocorrelation=0.7).X
    assert len(select_order(PCA(), X).held_out) == n_folds
