import mne
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from mne.decoding import Scaler, Vectorizer
from nilearn.image import concat_imgs, index_img
from nilearn.maskers import NiftiMasker
from scipy.linalg import helmert
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import NMF, PCA, FactorAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mne_sparse
from mne_sparse import evaluation
from mne_sparse.decomposition import Decomposition, GeneralizablePCA
from mne_sparse.evaluation import CanonicalVariates, npairs, select_order
from mne_sparse.evaluation.dataset import Dataset
from mne_sparse.simulation import simulate_blocks, simulate_factors


@pytest.fixture(scope="module")
def blocks():
    mask = nib.Nifti1Image(np.ones((12, 14, 1), np.uint8), np.eye(4))
    return simulate_blocks(mask, n_runs=4, contrast=4)


@pytest.fixture(scope="module")
def epochs():
    data = 1e-6 * np.random.default_rng(0).standard_normal((60, 6, 10))
    data[1::2, 2, 7] += 8e-6
    return mne.EpochsArray(data, mne.create_info(6, 50.0, "eeg"), tmin=-0.1)


def test_pca_in_a_pipeline_has_the_right_likelihood():
    X = simulate_factors(60, 300, (90, 60, 40)).X
    assert select_order(make_pipeline(StandardScaler(), PCA()), X, orders=[1, 3, 20]).best == 3
    X = simulate_factors(200, 10).X
    X -= X.mean(axis=1, keepdims=True)
    scores = [model.fit(X).score(X) for model in (GeneralizablePCA(3), Decomposition(PCA(3)))]
    assert scores[0] == pytest.approx(scores[1])


@pytest.mark.parametrize("n_features", [3, 8])
def test_sorted_clusters_are_independent_samples(n_features):
    rng = np.random.default_rng(0)
    X = np.repeat(4 * rng.normal(size=(4, n_features)), 100, 0) + rng.normal(size=(400, n_features))
    assert select_order(KMeans(), X, orders=[1, 4]).units == "samples"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_shared_mean_is_no_reproducible_part():
    rng = np.random.default_rng(0)
    X = rng.random((80, 300)) + 5 * rng.random(300)
    assert abs(npairs(NMF(2), X, n_splits=3).component_reproducibility).max() < 0.25


def test_unsupervised_models_ignore_a_target():
    X, y = simulate_factors(200, 100, (90, 40, 15)).X, np.arange(200) % 2
    found = npairs(PCA(), X, y, values=range(1, 6), n_splits=3)
    assert found.best == select_order(PCA(), X, y).best == 3 and np.isnan(found.prediction).all()
    assert npairs(Decomposition(PLSRegression(2)), X, X[:, 0], n_splits=2).prediction.min() > 0.2


def test_splits_may_count_epochs_or_runs(epochs):
    by_list = select_order(PCA(), epochs, cv=list(KFold(3).split(epochs.events)))
    runs = [epochs[k : k + 20] for k in (0, 20, 40)]
    for other in (KFold(3), list(KFold(3).split(runs)), None):
        np.testing.assert_allclose(select_order(PCA(), runs, cv=other).held_out, by_list.held_out)


def test_pipelines_of_mne_and_of_ours_take_epochs(epochs):
    y = np.arange(60) % 2
    ours = make_pipeline(GeneralizablePCA(2), LogisticRegression())
    for model in (make_pipeline(Scaler(epochs.info), Vectorizer(), LogisticRegression()), ours):
        assert npairs(model, epochs, y, n_splits=2).z_map.get_peak() == ("2", pytest.approx(0.04))
    assert make_pipeline(ours[0], StandardScaler(), ours[1]).fit(epochs, y).score(epochs, y) > 0.9
    fitted = Dataset(ours, epochs, y, np.arange(60) // 10, None).fit(np.arange(40))
    assert fitted[0].rescale_ == "groups"
    assert mne_sparse.plot(CanonicalVariates(2).fit(epochs, y), show=False).axes[0].collections


def test_a_masker_may_lead_a_pipeline(blocks):
    masker, model = NiftiMasker(blocks.mask_img, detrend=True), LogisticRegression(alpha=100)
    inside = npairs(make_pipeline(masker, model), blocks.imgs, blocks.y, n_splits=2)
    outside = npairs(model, blocks.imgs, blocks.y, mask=masker, n_splits=2)
    np.testing.assert_allclose(inside.z_scores, outside.z_scores)


def test_detrending_one_block_of_each_class_is_reported(blocks):
    chosen = np.tile((np.arange(64) >= 2) & (np.arange(64) < 18), 4)
    imgs = index_img(concat_imgs(blocks.imgs), chosen)
    model = CanonicalVariates(2, mask=NiftiMasker(blocks.mask_img, detrend=True))
    with pytest.warns(RuntimeWarning, match="remove 75%"):
        model.fit(imgs, blocks.y[chosen], groups=blocks.runs[chosen])


def test_runs_in_one_image_are_runs(blocks):
    model, whole = GeneralizablePCA(2, mask=blocks.mask_img), concat_imgs(blocks.imgs)
    expected = model.fit(blocks.imgs).components_
    np.testing.assert_allclose(
        model.fit(whole, groups=blocks.runs).components_, expected, atol=1e-4
    )
    whole.header.set_zooms((1, 1, 1, 2.5))
    assert model.remove(whole, 0, groups=blocks.runs).header.get_zooms()[3] == 2.5


def test_maps_keep_their_labels_and_units_apart():
    scores = pd.Series([3, 2, 1, 0.0], list("abcd"))
    assert evaluation.roc_curves({"m": scores}, (scores > 1)[::-1]).areas == {"m": 1}
    assert evaluation.consensus([scores, scores[::-1]])["a"] == 0.875
    values = np.random.default_rng(0).standard_normal((4, 50))
    info = mne.create_info(4, 100.0, ["eeg", "eeg", "mag", "mag"])
    evoked = mne.EvokedArray(values * [[1e-6], [1e-6], [1e-13], [1e-13]], info)
    assert evaluation.consensus([evoked, evoked]).data[2:].max() == 0.995


def test_time_courses_are_drawn_at_their_times(epochs):
    figure = mne_sparse.plot(GeneralizablePCA(1).fit(epochs.average()), show=False)
    np.testing.assert_allclose(figure.axes[1].lines[0].get_xdata(), epochs.times)


@pytest.mark.parametrize("n_features", [8, 120])
def test_factor_analysis_of_long_data_is_scikit_learns(n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 3)) @ rng.normal(size=(3, n_features)) + 5
    X += rng.uniform(0.5, 2, n_features) * rng.normal(size=X.shape)
    X /= np.sqrt(X.var(axis=0).mean())
    ours, theirs = Decomposition(FactorAnalysis(3)).fit(X), FactorAnalysis(3).fit(X)
    np.testing.assert_allclose(abs(ours.components_), abs(theirs.components_), atol=1e-6)
    np.testing.assert_allclose(ours.score(X), theirs.score(X))


def test_factor_analysis_is_scored_in_the_span_of_referenced_data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 2)) @ rng.normal(size=(2, 8)) + rng.normal(size=(900, 8))
    X = 1e-6 * (X - X.mean(axis=1, keepdims=True))
    basis = helmert(8)
    best = multivariate_normal(X.mean(axis=0) @ basis.T, np.cov(basis @ X.T, ddof=0))
    found = Decomposition(FactorAnalysis(2)).fit(X).score(X)
    assert -0.1 < found - best.logpdf(X @ basis.T).mean() < 0
