import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn import maskers, signal
from nilearn.image import binarize_img
from nilearn.surface import InMemoryMesh, SurfaceImage
from sklearn.base import clone

from mne_sparse.connectome import GraphLasso, GroupGraphLasso, find_communities
from mne_sparse.hosts.atlases import region_positions

AFFINE = np.diag([4.0, 4, 4, 1])
# Region k fills the slice x = k.
LABELS = np.broadcast_to(np.arange(1, 25, dtype=np.int32)[:, None, None], (24, 2, 2))
ATLAS = nib.Nifti1Image(LABELS.copy(), AFFINE)


def image_of(series):
    return nib.Nifti1Image(series.T[LABELS - 1].astype(np.float32), AFFINE)


def group(subjects, mask=None, **options):
    return GroupGraphLasso(0.05, mask=mask).fit(subjects, **options).partial_correlations_


def single(data, mask=None, **options):
    return GraphLasso(0.1, mask=mask).fit(data, **options).partial_correlation_


def assert_same(first, second):
    np.testing.assert_allclose(first, second, atol=5e-4)


@pytest.fixture
def tables(population):
    return [pd.DataFrame(series).add_prefix("r") for series in population.series]


def test_units_and_the_order_of_subjects_do_not_matter_and_inputs_stay(population):
    factors = np.array([1e-13, 1e4] * 12)
    scaled = [(series + 50) * factors for series in population.series[::-1]]
    kept = np.copy(scaled)
    plain, model = GroupGraphLasso().fit(population.series), GroupGraphLasso().fit(scaled)
    assert (model.alpha_, model.shrinkage_) == pytest.approx((plain.alpha_, plain.shrinkage_))
    assert_same(model.precisions_[::-1] * np.outer(factors, factors), plain.precisions_)
    np.testing.assert_array_equal(scaled, kept)


def test_tables_are_aligned_by_name(population, tables):
    shuffled = [tables[0], *(one.sample(frac=1, axis=1, random_state=0) for one in tables[1:])]
    model = GroupGraphLasso(0.05).fit(shuffled)
    assert_same(model.partial_correlations_, group(population.series))
    assert model.region_names_ == list(tables[0].columns)
    assert model.score(shuffled) == pytest.approx(model.score(population.series))
    assert_same(model.transfer(shuffled[1:2]).precisions_, model.transfer(tables[1:2]).precisions_)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(r3=1e4), "subject 'bad', region 'r3' is constant"),
        (lambda t: t.assign(r5=t.r5.shift()), "subject 'bad', region 'r5' is NaN"),
        (lambda t: t.drop(columns="r7"), "subject 'bad', region 'r7' is missing"),
        (lambda t: t.assign(extra=t.r1), "'extra' is not in the first"),
        (lambda t: pd.concat([t, t.r2], axis=1), "'r2' is named twice"),
        (lambda t: t.assign(r0=2.5 * np.arange(150)), "'r0' is a count of the rows"),
        (lambda t: t.assign(site="NYU"), "'site' is not numeric"),
        (lambda t: t.to_numpy().T, r"150 regions in subject 'bad'.*\(volumes, regions\)"),
        (lambda t: t[:2], "at least 3 volumes"),
        (lambda t: [t, t.assign(r1=0)], "session 1, region 'r1' is constant"),
        (lambda t: np.zeros((5, 6000)), "limit is 5000"),
    ],
)
def test_bad_series_are_named(tables, spoil, message):
    with pytest.raises(ValueError, match=message):
        group({"good": tables[0], "bad": spoil(tables[1])})


def test_one_table_is_not_a_group(tables):
    with pytest.raises(TypeError, match=r"pass \[data\]"):
        group(tables[0])


def test_uneven_lengths_and_sessions_with_fewer_volumes_than_regions(population):
    first, second, third, _ = population.series
    model = GroupGraphLasso().fit([first[:12], np.split(second, 2), np.split(third[:60], 3)])
    assert model.converged_ and population.edge_auc(model.partial_correlations_[0]) > 0.8


def test_sessions_are_standardised_apart_however_they_are_given(population):
    first, second = np.split(population.series[0], [60])
    joined, labels = np.vstack([first, 9 * second + 500]), np.repeat(["b", "a"], [60, 90])
    expected = single([first, second])
    assert_same(single(joined, sessions=labels), expected)
    assert_same(single(image_of(joined), ATLAS, sessions=labels), expected)
    assert_same(single([image_of(joined[:60]), image_of(joined[60:])], ATLAS), expected)


def test_cleaning_is_nilearns(population, tmp_path):
    rng = np.random.default_rng(0)
    confounds, kept = rng.standard_normal((150, 2)), np.arange(5, 150)
    series = population.series[0] + confounds @ rng.normal(2, 1, (2, 24)) + 100
    options = {"detrend": True, "low_pass": 0.1, "t_r": 2.0, "standardize": "zscore_sample"}
    masker, path = maskers.NiftiLabelsMasker(ATLAS, **options), tmp_path / "bold.nii.gz"
    image_of(series).to_filename(path)
    given = {"confounds": confounds, "sample_mask": kept}
    assert_same(single(path, masker, **given), single(clone(masker).fit_transform(path, **given)))
    assert not masker.__sklearn_is_fitted__()
    cleaned = single(signal.clean(series[kept], confounds=confounds[kept], detrend=False))
    assert_same(single(series, **given), cleaned)
    assert_same(single(series, sessions=np.zeros(150), **given), cleaned)
    assert_same(group([path], ATLAS, confounds=[confounds]), group([series], confounds=[confounds]))


def test_voxels_that_are_sometimes_nan_are_dropped(population):
    image = image_of(population.series[0] + 100)
    image.dataobj[3:6, 0, 0, 40:50] = image.dataobj[9, 0, 0] = np.nan
    with pytest.warns(RuntimeWarning, match="Leaving out 3 voxels"):
        assert_same(single(image, ATLAS), single(population.series[0]))


def test_a_region_outside_the_field_of_view_is_named(population):
    image = image_of(population.series[1])
    image.dataobj[2] = 0
    masker = maskers.NiftiLabelsMasker(ATLAS, labels=[f"area {k}" for k in range(24)])
    with pytest.raises(ValueError, match="subject 1, region 'area 2' is constant"):
        group([image_of(population.series[0]), image], masker)


def test_images_need_regions(population):
    image = image_of(population.series[0])
    with pytest.raises(ValueError, match="pass mask"):
        single(image)
    with pytest.raises(TypeError, match="voxels, not regions"):
        single(image, maskers.NiftiMasker())


@pytest.mark.parametrize("kind", ["labels", "multi", "maps", "spheres", "volumes"])
def test_any_region_masker_gives_the_graph_the_places_and_the_image(population, kind):
    series, centres = population.series[0], [(4 * k, 0, 0) for k in range(24)]
    mask = {
        "multi": maskers.MultiNiftiLabelsMasker(ATLAS),
        "maps": nib.Nifti1Image(np.eye(24)[LABELS - 1], AFFINE),
        "spheres": maskers.NiftiSpheresMasker(centres, 1, mask_img=binarize_img(ATLAS)),
    }.get(kind, ATLAS)
    image = image_of(series)
    model = GraphLasso(0.1, mask=mask).fit(nib.four_to_three(image) if kind == "volumes" else image)
    assert_same(model.partial_correlation_, single(series))
    found = find_communities(model)
    np.testing.assert_array_equal(found.to_image().get_fdata()[:, 0, 0], found.labels)
    np.testing.assert_allclose(region_positions(model.masker_), centres, atol=4.1)


def test_surfaces(population):
    points, series = np.random.default_rng(0).normal(size=(12, 3)), population.series[0]
    mesh = dict.fromkeys(("left", "right"), InMemoryMesh(points, np.array([[0, 1, 2]])))

    def surface(values):
        return SurfaceImage(mesh, dict(zip(mesh, np.split(values, 2), strict=True)))

    model = GraphLasso(0.1, mask=surface(np.arange(1, 25))).fit(surface(series.T))
    assert_same(model.partial_correlation_, single(series))
    found = find_communities(model)
    np.testing.assert_array_equal(found.to_image().data.parts["right"], found.labels[12:])
    np.testing.assert_allclose(region_positions(model.masker_)[:12], points)


def test_numbered_columns_and_series_of_confounds_go_by_key(population):
    numbered = {key: pd.DataFrame(one) for key, one in zip("abcd", population.series, strict=True)}
    confounds = {key: table[0].shift(fill_value=0) for key, table in numbered.items()}
    shuffled = numbered | {"c": numbered["c"].iloc[:, ::-1]}
    backwards = pd.Series(dict(reversed(confounds.items())))
    assert_same(group(shuffled, confounds=backwards), group(numbered, confounds=confounds))


@pytest.mark.parametrize("as_image", [False, True])
def test_censored_volumes_may_be_nan(population, as_image):
    series, kept = population.series[0].copy(), np.arange(150) % 50 > 0
    confounds = np.where(kept, np.cos(np.arange(150)), np.nan)
    expected = single(series[kept], confounds=confounds[kept])
    series[~kept] = np.nan
    data = image_of(series) if as_image else series
    assert_same(single(data, ATLAS, confounds=confounds, sample_mask=kept), expected)
    with pytest.raises(ValueError, match=r"astype\(bool\)"):
        single(data, ATLAS, sample_mask=kept.astype(int))


def test_a_filter_does_not_hide_a_constant_region_and_applies_to_arrays(population):
    masker, series = maskers.NiftiLabelsMasker(ATLAS, high_pass=0.05, t_r=2), population.series[0]
    assert_same(single(series, masker), single(image_of(series), masker))
    with pytest.raises(ValueError, match="region '3' is constant"):
        single(image_of(np.where(np.arange(24) == 2, 731.3, series)), masker)


def test_too_many_confounds_are_named(population):
    with pytest.raises(ValueError, match="fewer confounds"):
        single(population.series[0][:20], confounds=population.series[1][:20])


def test_an_atlas_is_matched_by_name(tables):
    found = find_communities(GraphLasso(0.1).fit(tables[0].sample(frac=1, axis=1, random_state=0)))
    names = list(tables[0].columns)
    image = found.to_image(maskers.NiftiLabelsMasker(ATLAS, labels=names))
    expected = found.to_data_frame().set_index("region").community[names]
    np.testing.assert_array_equal(image.get_fdata()[:, 0, 0], expected)
    with pytest.raises(ValueError, match="another order"):
        found.to_image(maskers.NiftiLabelsMasker(ATLAS, labels=["other", *names[1:]]))


def test_scores_of_one_volume_and_after_cleaning(population):
    train, test = np.split(population.series[0] + 1000, [100])
    model = GraphLasso(0.1, mask=ATLAS).fit(image_of(train))
    assert model.score(image_of(test).slicer[..., 0]) == pytest.approx(model.score(test[:1]), 1e-3)
    cleaned = GraphLasso(0.1).fit(train, confounds=np.cos(np.arange(100)))
    assert cleaned.score(test) == pytest.approx(model.score([test]), abs=0.3)
