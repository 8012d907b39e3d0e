import nibabel as nib
import numpy as np
import pytest
from nilearn.decoding import Decoder
from scipy import linalg, signal
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import recall_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import check_estimator

import mne_sparse
from benchmarks import factors, fmri
from mne_sparse.decoding import StabilitySelection
from mne_sparse.decomposition import GeneralizablePCA
from mne_sparse.evaluation import CanonicalVariates, npairs
from mne_sparse.resampling.units import Units
from mne_sparse.simulation import simulate_blocks, simulate_factors


def classes(count, n_samples=90, n_features=150):
    made = simulate_factors(n_samples, n_features, np.linspace(20, 8, count), kind="clusters")
    return made.X + 3, made.scores.argmax(axis=1)


def test_scikit_learns_checks():
    assert len(check_estimator(CanonicalVariates(), on_skip=None)) > 30


def test_variates_solve_the_generalised_eigenproblem():
    X, y = classes(4)
    model, pca = CanonicalVariates(9).fit(X, y), PCA(9, svd_solver="full").fit(X)
    scores = pca.transform(X)
    means = np.array([scores[y == k].mean(axis=0) for k in range(4)])[y]
    vectors = linalg.eigh(means.T @ means, (scores - means).T @ (scores - means) / 86)[1]
    expected = vectors[:, :-4:-1].T @ pca.components_
    found, expected = (normalize(maps) for maps in (model.components_, expected))
    np.testing.assert_allclose(abs(found), abs(expected), atol=1e-10)


def test_with_many_samples_the_classifier_is_fishers():
    X, y = classes(4, 4000, 12)
    fisher = make_pipeline(PCA(9), LinearDiscriminantAnalysis()).fit(X, y)
    found = CanonicalVariates(9).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(found, fisher.predict_proba(X), atol=0.02)


@pytest.mark.parametrize(("order", "memory"), [("auto", 0), (1, 0), (60, 0), (5, 0.3)])
def test_a_small_class_is_found_in_new_samples(order, memory):
    y = np.arange(720) // 5 % 4 == 0
    noise = np.random.default_rng(0).standard_normal((len(y), 4000))
    X = signal.lfilter([1], [1, -memory], noise, axis=0)
    X[y, :100] += 1
    model = CanonicalVariates(order).fit(X[:120], y[:120])
    assert recall_score(y[120:], model.predict(X[120:]), average=None).min() > 0.85
    assert model.transform(X[120:])[~y[120:]].std() == pytest.approx(1, abs=0.25)


def test_a_class_may_lie_in_one_group_if_the_order_is_given():
    X, y = classes(2)
    assert CanonicalVariates(3).fit(X, y, groups=y).score(X, y) > 0.9


@pytest.mark.parametrize("n_features", [150, 12])
def test_the_fast_path_is_the_plain_loop(n_features):
    X, y = classes(2, n_features=n_features)
    found = npairs(CanonicalVariates(), X, y, values=[1, 3, 10], n_splits=4)
    splits = Units(np.arange(90), "samples").halves(4, np.random.default_rng(0), y)
    P, r, z = factors.npairs_loop(X, y, splits, [1, 3, 10])
    np.testing.assert_allclose(found.prediction, P, atol=2e-3)
    np.testing.assert_allclose(found.reproducibility, r, atol=1e-9)
    np.testing.assert_allclose(found.z_map, z[found.values.index(found.best)], atol=1e-7)
    pipeline = make_pipeline(PCA(svd_solver="full", whiten=True), LinearDiscriminantAnalysis())
    general = npairs(
        pipeline, X, y, parameter="pca__n_components", values=[1, 3, 10], n_splits=4, n_jobs=2
    )
    np.testing.assert_allclose(general.z_map, found.z_map, atol=1e-7)


def test_several_variates_agree_between_the_two_paths():
    X, y = classes(4)
    fast = npairs(CanonicalVariates(6), X, y, n_splits=3)
    plain = npairs(CanonicalVariates(6), X, y, n_splits=3, get_map="components_")
    np.testing.assert_allclose(fast.z_scores, plain.z_scores, atol=1e-8)
    fisher = make_pipeline(PCA(6, svd_solver="full"), LinearDiscriminantAnalysis())
    np.testing.assert_allclose(
        fast.prediction, npairs(fisher, X, y, n_splits=3).prediction, atol=5e-3
    )


@pytest.mark.parametrize("n_classes", [2, 3, 0])
@pytest.mark.parametrize("seed", range(3))
def test_a_splits_z_map_has_unit_variance_on_noise(n_classes, seed):
    X = simulate_factors(48, 4000, [], rng=seed).X
    y = np.arange(48) % n_classes if n_classes else None
    found = npairs(CanonicalVariates(5) if n_classes else GeneralizablePCA(2), X, y, n_splits=1)
    r = found.component_reproducibility[0]
    np.testing.assert_allclose(found.z_scores.var(axis=1), (1 + r) / (1 - r))
    np.testing.assert_allclose(found.z_scores.var(axis=1), 1, atol=0.12)


def test_true_components_reproduce_and_others_do_not():
    found = npairs(PCA(4), simulate_factors(200, 300, (90, 30)).X, n_splits=8)
    r = np.median(found.component_reproducibility, axis=0)
    assert r[:2].min() > 0.8 and r[2:].max() < 0.2 and np.isnan(found.prediction).all()
    shared_mean = simulate_factors(100, 300, []).X + np.arange(300)
    assert abs(npairs(KMeans(2), shared_mean, n_splits=4).reproducibility).max() < 0.2


def test_an_artefact_that_predicts_nothing_is_not_the_best():
    X, y = classes(2, 200)
    X += np.outer(np.random.default_rng(1).normal(0.2 * y), np.sin(np.arange(150)) * 3)
    X += np.random.default_rng(2).normal(0, 2.5, X.shape)
    found = npairs(CanonicalVariates(), X, y, values=[1, 30], n_splits=10)
    table = found.to_data_frame()
    assert np.square(1 - table).sum(axis=1).idxmin() == 1 and found.best == 30


@pytest.mark.filterwarnings("ignore")
def test_any_estimator_with_a_map_finds_the_activation():
    mask = nib.Nifti1Image(np.ones((12, 14, 1), np.uint8), np.eye(4))
    made = simulate_blocks(mask, n_runs=4, contrast=4)
    for model, y in (
        (LogisticRegression(alpha=100), made.y),
        (Ridge(100), np.tile(made.response, 4)),
        (StabilitySelection(n_resamples=8), made.y),
        (Decoder("ridge_classifier", cv=2, screening_percentile=100), made.y),
    ):
        found = npairs(model, made.imgs, y, mask=mask, n_splits=2)
        assert made.active_img.get_fdata()[fmri.peak_voxel(found.z_map)] > 0.5
        assert found.units == "groups" and found.prediction.min() > 0.5


def test_the_known_answers_of_haxby(real_data):
    imgs, y, runs = fmri.read_haxby()
    model = CanonicalVariates(mask=fmri.HAXBY / "mask.nii.gz")
    table = npairs(model, imgs, y, groups=runs, values=[2, 10, 100]).to_data_frame()
    np.testing.assert_allclose(table.prediction, [0.89, 0.94, 0.98], atol=0.02)
    np.testing.assert_allclose(table.reproducibility, [0.73, 0.58, 0.33], atol=0.07)
    found = npairs(model, imgs, y, groups=runs)
    assert 2 <= found.best <= 5 and fmri.peak_voxel(found.z_map) in fmri.HAXBY_PEAKS
    assert npairs(model, imgs, y, n_splits=2).units == "blocks"
    curve = mne_sparse.plot(found, show=False).axes[0].lines[0]
    np.testing.assert_array_equal(curve.get_xydata(), found.to_data_frame())


def test_bad_input_is_named():
    X, y = classes(2)
    for error, message, arguments, options in (
        (TypeError, "first argument is an estimator", (X, y), {}),
        (TypeError, "Pass get_map", (KNeighborsClassifier(), X, y), {}),
        (ValueError, "y has 89 values", (CanonicalVariates(), X, y[1:]), {}),
        (ValueError, "every class", (CanonicalVariates(), X, y), {"groups": y}),
        (ValueError, "at most", (CanonicalVariates(60), X, y), {}),
        (ValueError, "Pass the values", (Ridge(), X, y), {"parameter": "alpha"}),
    ):
        with pytest.raises(error, match=message):
            npairs(*arguments, **options)
