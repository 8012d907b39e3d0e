"""Images as researchers bring them: the right result, or a message that names the cause."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn import datasets, image, maskers, masking
from nilearn.surface import SurfaceImage
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

from mne_sparse import plot
from mne_sparse.decoding import StabilitySelection
from mne_sparse.hosts import images

RUNS = np.repeat(np.arange(4), 24)


def fit(data, y, mask=None, adjacency=None, **arguments):
    return StabilitySelection(mask=mask, adjacency=adjacency, n_resamples=10).fit(
        data, y, **arguments
    )


def assert_same_scores(model, other):
    # Rounding can tip a merge, or a feature at the edge of a support.
    assert np.mean(abs(model.scores_ - other.scores_)) < 1e-3


@pytest.fixture(scope="module")
def model(patches):
    return fit(patches.imgs, patches.y, patches.mask_img)


def test_every_form_of_the_data_gives_the_same(patches, model, tmp_path, monkeypatch):
    monkeypatch.setattr(images, "_SLAB_VALUES", 40_000)
    paths = [tmp_path / f"run {run}.nii.gz" for run in range(4)]
    for run, path in enumerate(paths):
        patches.imgs.slicer[..., 24 * run : 24 * run + 24].to_filename(path)
    patches.mask_img.to_filename(tmp_path / "mask.nii")
    volumes = list(image.iter_img(patches.imgs))
    forms = [
        (paths, tmp_path / "mask.nii"),
        (
            pd.Series(map(str, paths), index=[5, 6, 7, 8]),
            maskers.MultiNiftiMasker(patches.mask_img),
        ),
        (volumes, maskers.NiftiMasker(patches.mask_img, standardize="zscore_sample").fit()),
    ]
    for data, mask in forms:
        np.testing.assert_array_equal(fit(data, patches.y, mask).scores_, model.scores_)
    on_array = fit(patches.X, patches.y, adjacency=patches.adjacency)
    np.testing.assert_array_equal(on_array.scores_, model.scores_)
    assert not hasattr(on_array, "scores_img_")
    np.testing.assert_array_equal(
        masking.apply_mask(model.coef_img_, patches.mask_img), model.coef_
    )


def test_without_a_mask_the_background_is_left_out(patches):
    model = fit(patches.imgs, patches.y)
    peak = model.to_data_frame().iloc[0]
    assert patches.weights_img.get_fdata()[tuple((peak[["x", "y", "z"]] / 3).astype(int))] > 0
    assert model.n_features_in_ <= 480


@pytest.mark.parametrize("options", [{"standardize": "zscore_sample"}, {"detrend": True}], ids=str)
def test_one_volume_or_one_class_is_predicted_as_in_any_batch(patches, options):
    masker, labels = maskers.NiftiMasker(patches.mask_img, **options), patches.y > 0
    before, model = masker.get_params(), fit(patches.imgs, labels, masker)
    batch = model.decision_function(patches.imgs.slicer[..., :50])
    np.testing.assert_allclose(
        model.decision_function(image.index_img(patches.imgs, 7)), batch[[7]]
    )
    assert model.predict(image.index_img(patches.imgs, labels)).mean() > 0.85
    assert masker.get_params() == before and not hasattr(masker, "mask_img_")


@pytest.mark.parametrize(("factor", "offset"), [(1e-13, 0), (1e4, 0), (10, 1e4)])
def test_units_do_not_matter(patches, model, factor, offset):
    imgs = masking.unmask(factor * patches.X.astype(float) + offset, patches.mask_img)
    other = fit(imgs, factor * patches.y, patches.mask_img)
    assert_same_scores(other, model)
    np.testing.assert_allclose(other.predict(imgs) / factor, model.predict(patches.imgs), atol=0.02)


def test_voxels_with_nan_are_left_out_and_named(patches, model):
    X, peak = patches.X.copy(), model.scores_.argmax()
    X[[0, 50], [peak, 3]] = np.nan
    imgs = masking.unmask(X, patches.mask_img)
    with pytest.warns(RuntimeWarning, match="Leaving out 2 of 480 features, which are NaN"):
        without = fit(imgs, patches.y, patches.mask_img)
    assert without.scores_[peak] == 0 and patches.weights[without.scores_.argmax()]
    with pytest.warns(RuntimeWarning, match="training mean stands in"):
        assert model.score(imgs, patches.y) > 0.7
    assert np.isnan(imgs.get_fdata()).sum() == 2


def test_missing_volumes_do_not_spoil_the_rest_of_a_run_with_an_offset(patches):
    masker = maskers.NiftiMasker(patches.mask_img, detrend=True)
    model, runs = fit(patches.imgs, patches.y, masker), np.zeros(len(patches.y))
    X = patches.X + 50 * np.random.default_rng(0).normal(size=patches.X.shape[1])
    whole = model.predict(masking.unmask(X, patches.mask_img), groups=runs)
    X[[0, 30]] = np.nan
    with pytest.warns(RuntimeWarning, match="2 samples are NaN"):
        found = model.predict(masking.unmask(X, patches.mask_img), groups=runs)
    np.testing.assert_allclose(found[[0, 30]], model.intercept_)
    assert abs(np.delete(found - whole, [0, 30])).max() < 0.2 * whole.std()


def test_a_background_of_nan_costs_no_voxel_under_smoothing(patches):
    values = patches.imgs.get_fdata().copy()
    values[patches.mask_img.get_fdata() == 0] = np.nan
    masker = maskers.NiftiMasker(patches.mask_img, smoothing_fwhm=4)
    imgs = nib.Nifti1Image(values, patches.imgs.affine)
    assert_same_scores(fit(imgs, patches.y, masker), fit(patches.imgs, patches.y, masker))


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore:overflow")
def test_a_mask_that_misses_the_images_is_refused(patches):
    far = nib.Nifti1Image(
        np.ones((5, 5, 5), np.uint8), nib.affines.from_matvec(np.eye(3), [500, 0, 0])
    )
    with pytest.raises(ValueError, match="mask lies on the images"):
        fit(patches.imgs, patches.y, far)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_tiny_mask_works(patches, count):
    inside = np.isin(np.arange(480), np.flatnonzero(patches.weights)[::6][:count])
    model = fit(patches.imgs, patches.y, masking.unmask(inside.astype(np.uint8), patches.mask_img))
    assert model.scores_.shape == (count,) and model.score(patches.imgs, patches.y) > 0.02 * count


def test_clusters_do_not_jump_between_islands(patches):
    inside = patches.mask_img.get_fdata().astype(np.uint8)
    inside[5] = 0
    mask = image.new_img_like(patches.mask_img, inside)
    model = StabilitySelection(mask=mask, n_clusters=1, n_resamples=10).fit(patches.imgs, patches.y)
    # Two islands cannot become one cluster, so each has one score throughout.
    scores = model.scores_img_.get_fdata()
    left, right = (np.unique(scores[part][inside[part] > 0]) for part in (slice(5), slice(6, None)))
    assert len(left) == len(right) == 1 and left != right


def test_confounds_are_removed(patches):
    rng, X = np.random.default_rng(0), patches.X.copy()
    motion = pd.DataFrame({"shift": patches.y + rng.standard_normal(96), "site": ["a", "b"] * 48})
    X[:, :8] += 20 * motion[["shift"]].to_numpy()
    imgs, runs = masking.unmask(X, patches.mask_img), [RUNS == run for run in range(4)]
    # Regressing a confound out removes any multiple of it.
    for data, plain, confounds in (
        (imgs, patches.imgs, motion),
        (
            *([image.index_img(i, run) for run in runs] for i in (imgs, patches.imgs)),
            [motion[run] for run in runs],
        ),
    ):
        models = [fit(i, patches.y, patches.mask_img, confounds=confounds) for i in (data, plain)]
        assert_same_scores(*models)
    assert fit(imgs, patches.y, patches.mask_img).scores_[:8].max() > 0.2
    with pytest.raises(ValueError, match="95 rows"):
        fit(imgs, patches.y, patches.mask_img, confounds=motion[1:])
    with pytest.raises(ValueError, match="'shift' has NaN"):
        fit(
            imgs, patches.y, patches.mask_img, confounds=motion.assign(shift=motion["shift"].diff())
        )


def test_temporal_steps_run_on_each_run_as_in_nilearn(patches):
    drift = np.random.default_rng(0).standard_normal((4, 480))[RUNS] * np.arange(96)[:, None]
    imgs = masking.unmask(patches.X + drift, patches.mask_img)
    options = {"mask_img": patches.mask_img, "detrend": True, "standardize": "zscore_sample"}
    cleaned = maskers.NiftiMasker(runs=RUNS, **options).fit_transform(imgs)
    expected = fit(cleaned, patches.y, adjacency=patches.adjacency, groups=RUNS)
    for masker in (maskers.NiftiMasker(**options), maskers.NiftiMasker(runs=RUNS, **options)):
        assert_same_scores(fit(imgs, patches.y, masker, groups=RUNS), expected)


def test_new_runs_are_cleaned_like_the_training_runs(patches):
    offsets = 30 * np.random.default_rng(0).standard_normal((4, 480))[RUNS]
    imgs = masking.unmask(patches.X + offsets * np.arange(96)[:, None], patches.mask_img)
    train, test = imgs.slicer[..., :72], imgs.slicer[..., 72:]
    masker = maskers.NiftiMasker(patches.mask_img, detrend=True)
    model = fit(train, patches.y[:72], masker, groups=RUNS[:72])
    assert np.corrcoef(model.predict(test, groups=RUNS[72:]), patches.y[72:])[0, 1] > 0.6
    # Chosen volumes can be just as many as those of a run.
    for unnamed in (test, test.slicer[..., :10], masking.apply_mask(test, patches.mask_img)):
        with pytest.raises(ValueError, match=r"whole runs.*groups="):
            model.predict(unnamed)


def test_one_class_as_long_as_a_run_keeps_its_signal(patches):
    masker, labels = maskers.NiftiMasker(patches.mask_img, detrend=True), patches.y > 0
    model = fit(patches.imgs, labels, masker, groups=RUNS)
    chosen = image.index_img(patches.imgs, np.flatnonzero(labels)[:24])
    assert model.predict(chosen).mean() > 0.85
    assert model.predict(chosen.slicer[..., :9], groups=np.zeros(9)).mean() > 0.85


def test_filters_refuse_runs_that_are_too_short(patches):
    imgs, masker = patches.imgs, maskers.NiftiMasker(patches.mask_img)
    with pytest.raises(ValueError, match="Filters need whole runs"):
        fit(imgs, patches.y, masker.set_params(high_pass=0.01, t_r=2), groups=np.arange(96) // 8)


def test_cleaning_each_subject_keeps_what_differs_between_them(patches):
    subjects, rng = np.repeat(np.arange(12), 8), np.random.default_rng(0)
    X = patches.X + 2 * np.outer(subjects % 2, patches.weights != 0)
    imgs = [masking.unmask(X[subjects == k], patches.mask_img) for k in range(12)]
    for mask, confounds in (
        (patches.mask_img, tuple(rng.standard_normal((12, 8, 1)))),
        (maskers.NiftiMasker(patches.mask_img, detrend=True, standardize="zscore_sample"), None),
    ):
        model = fit(imgs, subjects % 2, mask, groups=subjects, confounds=confounds)
        assert patches.weights[model.scores_.argmax()] and model.score(imgs, subjects % 2) > 0.9


def test_a_search_does_not_change_the_masker_and_its_dtype_does_not_round_the_maps(patches):
    masker = maskers.NiftiMasker(patches.mask_img, dtype="int16")
    model = StabilitySelection(mask=masker, n_resamples=2)
    search = GridSearchCV(model, {"mask__smoothing_fwhm": [4]}, cv=2)
    best = search.fit(list(image.iter_img(patches.imgs)), patches.y).best_estimator_
    assert (
        masker.smoothing_fwhm is None and best.scores_img_.get_fdata().max() == best.scores_.max()
    )


def test_a_fitted_mask_survives_cross_validation(patches):
    masker = maskers.NiftiMasker().fit(image.math_img("1.0 * (w > 0)", w=patches.weights_img))
    model = StabilitySelection(mask=masker, n_resamples=5)
    assert clone(model).fit(patches.imgs, patches.y).n_features_in_ == masker.n_elements_ < 100
    assert cross_val_score(model, list(image.iter_img(patches.imgs)), patches.y, cv=2).mean() > 0.5


def test_regions_are_scored_without_clustering(patches):
    labels = np.where(patches.weights != 0, 3, 4 + np.arange(480) // 40).astype(np.int32)
    model = fit(
        patches.imgs, patches.y, maskers.NiftiLabelsMasker(masking.unmask(labels, patches.mask_img))
    )
    assert model.method_ == "plain" and model.scores_.argmax() == 0
    assert patches.precision_recall(model.scores_img_).average_precision == 1


def test_a_surface_image_is_clustered_along_its_mesh():
    mesh, rng = datasets.load_fsaverage()["pial"], np.random.default_rng(0)
    places, y = mesh.parts["right"].coordinates, rng.standard_normal(40)
    near = np.linalg.norm(places - places[100], axis=1)
    parts = {side: rng.standard_normal((len(places), 40)) for side in ("left", "right")}
    parts["right"][near < 6] += 2 * y
    mask = SurfaceImage(mesh, {"left": np.arange(len(places)) < 50, "right": near < 40})
    model = fit(SurfaceImage(mesh, parts), y, mask)
    peak = model.to_data_frame().iloc[0]
    assert (model.method_, peak.hemisphere) == ("clustered", "right") and near[peak.vertex] < 6
    assert model.scores_img_.data.parts["right"][peak.vertex] == peak.score and peak["size"] > 3
    one = SurfaceImage(mesh, {side: part[:, 5] for side, part in parts.items()})
    assert model.predict(one) == pytest.approx(y[5], abs=0.7)
    assert len(plot(model, show=False).axes) == 5
    assert fit([one, SurfaceImage(mesh, parts)], np.r_[y[5], y]).n_features_in_ == 2 * len(places)
