import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn import datasets, maskers, masking, plotting, regions
from nilearn.surface import SurfaceImage
from scipy.stats import multivariate_normal
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from benchmarks import atlases, fmri
from mne_sparse import simulation
from mne_sparse.decomposition import MultiSubjectDictionary
from mne_sparse.resampling import match_components
from mne_sparse.solvers.dictionary.likelihood import MapModel

PLANE = grid_to_graph(32, 64)


def fit(subjects, count=5, confounds=None, **options):
    options = options or {"adjacency": PLANE}
    return MultiSubjectDictionary(count, **options).fit(subjects, confounds=confounds)


def similarity(first, second):
    return match_components(first, second).similarity


@pytest.fixture(scope="module")
def arrays(networks):
    return [masking.apply_mask(img, networks.mask_img) for img in networks.imgs]


@pytest.fixture(scope="module")
def model(networks):
    return fit(networks.imgs, mask=networks.mask_img)


def test_scikit_learns_checks():
    lists = "transform returns a list of subjects, whose samples are ordered."
    names = "methods_sample_order_invariance", "methods_subset_invariance", "transformer_general"
    excused = {f"check_{name}": lists for name in (*names, "transformer_data_not_an_array")}
    excused["check_estimators_pickle"] = "It puts NaN in every feature, which leaves none."
    excused["check_n_features_in_after_fitting"] = "The message speaks of subjects."
    model = MultiSubjectDictionary(1)
    assert len(check_estimator(model, expected_failed_checks=excused, on_skip=None)) > 30


def test_defaults_beat_the_peers(networks):
    scores = pd.DataFrame(atlases.judge(networks, smoothing_fwhm=2))
    assert (scores.idxmax(axis=1) == "Ours").all() and scores.Ours["Group maps"] > 0.9


@pytest.mark.parametrize("positive", [True, False])
@pytest.mark.parametrize("prior", ["smooth_lasso", "tv_l1", "l1"])
def test_each_prior_recovers_the_maps_and_the_series(networks, prior, positive):
    model = fit(networks.imgs, mask=networks.mask_img, prior=prior, positive=positive)
    assert model.converged_ and model.gap_ <= 1e-6 and np.diff(model.energies_).max() <= 0
    assert match_components(networks.maps, model.components_).correlations.min() > 0.85
    assert (model.components_ == 0).mean() > 0.4 and (model.components_.min() == 0 or not positive)
    assert similarity(networks.series[0].T, model.time_series_[0].T) > 0.9
    shared = atlases.subject_match(networks, [model.components_] * 6)
    assert atlases.subject_match(networks, model.subject_components_) > shared + 0.01


@pytest.mark.parametrize(("noise", "deviation"), [(0.3, 0.05), (1.5, 0.1)])
def test_likelihood_finds_the_number_of_maps_and_mu_is_the_true_one(noise, deviation):
    subjects = atlases.from_the_model(7, 5, noise, deviation, 9)
    models = [fit(subjects[:6], count) for count in (3, 4, 5, 6, 7, 10)]
    assert np.argmax([model.score(subjects[6:]) for model in models]) in (2, 3)
    assert models[2].mu_ == pytest.approx(noise**2 / (100 * deviation**2), rel=0.5)


def test_the_likelihood_is_gaussian():
    rng = np.random.default_rng(0)
    noise, axes = rng.uniform(0.2, 1, 9), np.linalg.qr(rng.normal(size=(9, 2)))[0]
    loads, Y = np.sqrt(noise)[:, None] * axes, rng.normal(size=(4, 9))
    model = MapModel(1 / noise, loads / noise[:, None], np.array([3.0, 7.0]))
    law = multivariate_normal(cov=loads * [2, 6] @ loads.T + np.diag(noise))
    assert model.log_likelihood(Y) == pytest.approx(law.logpdf(Y).sum())


def test_the_penalty_can_be_cross_validated(networks):
    grid = {"alpha": [1e-3, 1.0, 30.0]}
    search = GridSearchCV(
        MultiSubjectDictionary(5, mask=networks.mask_img), grid, cv=2, refit=False
    )
    assert search.fit(networks.imgs).best_params_ == {"alpha": 1.0}


def test_new_subjects_are_treated_as_the_old(networks, model):
    (series,), (image,) = model.transform(networks.imgs[2]), model.subject_maps(networks.imgs[2:3])
    np.testing.assert_allclose(series, model.time_series_[2], atol=0.1)
    np.testing.assert_allclose(series.std(axis=0), 1, atol=0.02)
    np.testing.assert_allclose(image.dataobj, model.subject_components_img(2).dataobj, atol=0.02)
    with pytest.raises(ValueError, match="subject_maps"):
        model.subject_components_img("someone")


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_atlas_goes_into_nilearn():
    mask = datasets.load_mni152_brain_mask(10)
    made = simulation.simulate_networks(mask, n_subjects=4, n_volumes=60, n_networks=4, noise=0.5)
    model = fit(made.imgs, 4, mask=mask)
    series = maskers.NiftiMapsMasker(model.components_img_).fit_transform(made.imgs[0])
    assert similarity(series.T, made.series[0].T) > 0.85
    assert 4 <= regions.RegionExtractor(model.components_img_).fit().regions_img_.shape[3] <= 16
    assert len(plotting.plot_prob_atlas(model.components_img_).axes["z"].ax.images) > 1
    np.testing.assert_array_equal(masking.apply_mask(model.labels_img_, mask), model.labels_)
    inside = model.labels_ > 0
    np.testing.assert_array_equal(model.labels_[inside] - 1, model.components_.argmax(0)[inside])


def test_units_drifts_paths_threads_and_order_do_not_matter(networks, arrays, model, tmp_path):
    paths = [tmp_path / f"{k}.nii.gz" for k in range(6)]
    for img, path in zip(networks.imgs, paths, strict=True):
        img.to_filename(path)
    again = fit(paths, mask=networks.mask_img, n_jobs=2, mu=model.mu_)
    np.testing.assert_array_equal(again.components_, model.components_)
    drift = np.arange(80.0)[:, None] * np.linspace(0, 1, 2048)
    changed = [(Y + drift) * factor for Y, factor in zip(arrays, [1e-13, 1e4] * 3, strict=True)][
        ::-1
    ]
    kept = np.copy(changed)
    np.testing.assert_allclose(fit(changed).components_, model.components_, atol=5e-3)
    np.testing.assert_array_equal(changed, kept)


def test_unequal_runs_give_maps_of_one_size(networks, arrays):
    model = fit(
        {"short": arrays[0][:25], "runs": np.split(arrays[1], [30])} | dict(enumerate(arrays[2:]))
    )
    assert [len(series) for series in model.time_series_[:3]] == [25, 80, 80]
    sizes = [np.sum(maps * model.components_) for maps in model.subject_components_]
    assert max(sizes) < 1.2 * min(sizes) and similarity(networks.maps, model.components_) > 0.9


@pytest.mark.parametrize("prior", ["smooth_lasso", "tv_l1", "l1"])
def test_no_map_is_empty_for_short_runs_or_a_high_penalty(arrays, prior):
    short = fit([Y[:6] for Y in arrays], 12, adjacency=PLANE, prior=prior)
    harsh = fit(arrays[:3], adjacency=PLANE, prior=prior, alpha=50)
    for model in (short, harsh):
        assert model.components_.any(axis=1).all() and np.diff(model.energies_).max() <= 0
    assert harsh.alphas_.max() < 50


def test_confounds_are_removed(networks, arrays, model, tmp_path):
    confounds = list(np.random.default_rng(0).normal(size=(6, 80, 1)))
    spoiled = [
        Y + 3 * own * (np.arange(2048) < 300) for Y, own in zip(arrays, confounds, strict=True)
    ]
    assert similarity(fit(spoiled).components_, model.components_) < 0.9
    np.savetxt(tmp_path / "motion.txt", np.c_[confounds[0], np.cos(np.arange(80))])
    cleaned = fit(spoiled, confounds=[tmp_path / "motion.txt", *confounds[1:]])
    assert similarity(cleaned.components_, model.components_) > 0.99


def test_missing_and_constant_voxels_are_no_component(arrays, model):
    spoiled = np.array(arrays)
    spoiled[:, :, :64], spoiled[0, 10:20, 1000:1100] = 7, np.nan
    with pytest.warns(RuntimeWarning, match="Leaving out 100 of 2048"):
        found = fit(spoiled)
    assert not found.components_[:, :64].any() and np.isfinite(found.score(arrays[0]))
    assert similarity(found.components_[:, 64:], model.components_[:, 64:]) > 0.99


def test_surfaces():
    mesh, rng = datasets.load_fsaverage("fsaverage5")["sphere"], np.random.default_rng(0)
    points = np.concatenate([part.coordinates for part in mesh.parts.values()])
    maps = np.exp(-np.sum((points - points[[0, 4, 8], None]) ** 2, axis=2) / 800)
    data = maps.T @ rng.normal(size=(3, 3, 30)) + rng.normal(size=(3, len(points), 30))
    imgs = [SurfaceImage(mesh, dict(zip(mesh.parts, np.split(Y, 2), strict=True))) for Y in data]
    model = MultiSubjectDictionary(3).fit(imgs)
    assert model.prior_ == "smooth_lasso" and similarity(maps, model.components_) > 0.9
    assert sorted(model.labels_img_.data.parts["right"][[0, 4, 8]]) == [1, 2, 3]


def test_stopping_early_is_loud(arrays):
    with pytest.warns(ConvergenceWarning, match="still falling"):
        assert not fit(arrays, max_iter=2).converged_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "whole number"),
        ({"n_components": 30}, "rank of 16"),
        ({"alpha": 0}, "above 0"),
        ({"mu": "cv"}, "above 0"),
        ({"prior": "tv"}, "one of"),
        ({"prior": "tv_l1"}, "Pass adjacency"),
        ({"mask": nib.Nifti1Image(np.ones((2, 2, 2)), np.eye(4))}, "needs images"),
    ],
)
def test_bad_options_leave_no_fit(arrays, options, message):
    subjects = [Y[:10] for Y in arrays[:2]]
    model = MultiSubjectDictionary(2).fit(subjects).set_params(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(subjects)
    with pytest.raises(NotFittedError):
        model.transform(subjects)


def test_bad_subjects_are_named(arrays):
    with pytest.raises(ValueError, match=r"(?s)80 features.*subject 'b'"):
        fit({"a": arrays[0], "b": arrays[1].T})
    with pytest.raises(ValueError, match="Subject 1 has a run of 2"):
        fit([arrays[0], arrays[1][:2]])


@pytest.mark.usefixtures("real_data")
def test_the_slices_of_abide_give_compact_maps():
    imgs, mask = fmri.read_abide_slices()
    model = fit(imgs, 10, mask=mask)
    assert model.converged_ and model.components_.any(axis=1).all()
    # Striped artefacts take some maps, unless they are smoothed away.
    assert np.sum(atlases.compactness(model.components_img_) > 0.6) >= 3
    smoothed = fit(imgs, 10, mask=maskers.NiftiMasker(mask, smoothing_fwhm=6))
    assert atlases.compactness(smoothed.components_img_).min() > 0.5


def test_maps_are_amplitudes_over_the_noise_and_the_background_has_no_label():
    rng, maps = np.random.default_rng(0), np.zeros((2, 32, 64))
    maps[0, 4:12, 4:12], maps[0, 4:12, 12:20], maps[1, 18:28, 40:50] = 3, 1.5, 2
    maps = maps.reshape(2, -1)
    subjects = rng.normal(size=(6, 100, 2)) @ maps + rng.normal(size=(6, 100, 2048))
    model = fit(subjects * rng.uniform(1, 9, 2048), 2)
    own = np.mean(model.subject_components_, axis=0)[0]
    assert own[maps[0] == 3].mean() / own[maps[0] == 1.5].mean() == pytest.approx(2, rel=0.15)
    assert np.mean(model.labels_ == np.where(maps.any(axis=0), maps.argmax(axis=0) + 1, 0)) > 0.98


def test_a_maskers_runs_and_a_small_field_of_view(networks, arrays, model):
    runs, rng = np.repeat([0, 1], 40), np.random.default_rng(0)
    shifted = [
        masking.unmask(Y + np.outer(runs, rng.normal(0, 20, 2048)), networks.mask_img)
        for Y in arrays
    ]
    found = fit(shifted, mask=maskers.NiftiMasker(networks.mask_img, runs=runs))
    assert similarity(found.components_, model.components_) > 0.99
    boxes = [np.pad(img.get_fdata(), [(3, 3)] * 3 + [(0, 0)]) for img in networks.imgs[:2]]
    boxes[0][:12] = 0
    assert fit([nib.Nifti1Image(box, np.eye(4)) for box in boxes], mask=None).n_features_in_ == 2048


def test_tables_are_aligned_by_name(arrays, model):
    tables = [pd.DataFrame(Y) for Y in arrays]
    found = fit([tables[0], *(table.iloc[:, ::-1] for table in tables[1:])])
    np.testing.assert_allclose(found.components_, model.components_, atol=0.01)


def test_confounds_are_never_dropped_in_silence(arrays):
    confounds = list(np.random.default_rng(0).normal(size=(2, 80, 1)))
    with pytest.raises(TypeError, match="by keyword"):
        MultiSubjectDictionary(2).fit(arrays[:2], confounds)
    with pytest.warns(RuntimeWarning, match="these subjects have none"):
        fit(arrays[:2], confounds=confounds).score(arrays[2:3])
    with pytest.raises(ValueError, match="for each subject"):
        fit({"a": arrays[0], "b": arrays[1]}, confounds=pd.Series(confounds, ["b", "c"]))
