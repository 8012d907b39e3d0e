"""Each awkward set of images or series through each method that reads such."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier

from mne_sparse import connectome, decoding, decomposition, evaluation, simulation
from tests.checks import assert_close, result_of

Y = np.tile(["face", "house"], 20)


def saved(image, mask):
    image.to_filename("run.nii"), mask.to_filename("mask.nii")
    pd.DataFrame({"y": Y}).to_csv("y.csv", index=False)
    return "run.nii --mask mask.nii"


def components(make):
    return lambda image, mask: make(mask).fit(image).maps_


#: Each returns an image, of which the first volume has the patch that follows ``Y``.
MAPS = {
    "selection": lambda image, mask: (
        decoding.StabilitySelection(n_resamples=10, mask=mask).fit(image, Y).scores_img_
    ),
    "atlas": lambda image, mask: (
        decomposition.MultiSubjectDictionary(1, mask=mask).fit([image]).components_img_
    ),
    "PCA": components(lambda mask: decomposition.GeneralizablePCA(1, mask=mask)),
    "Infomax": components(lambda mask: decomposition.InfomaxICA(1, mask=mask)),
    "decorrelation": components(lambda mask: decomposition.MolgedeySchusterICA(1, mask=mask)),
    "wrapped": components(lambda mask: decomposition.Decomposition(PCA(1), mask=mask)),
    "variates": lambda image, mask: evaluation.CanonicalVariates(2, mask=mask).fit(image, Y).maps_,
    "NPAIRS": lambda image, mask: (
        evaluation.npairs(RidgeClassifier(), image, Y, mask=mask, n_splits=5).z_map
    ),
    "recover": lambda *data: result_of(f"recover {saved(*data)} --labels y.csv").scores_img_,
    "atlas command": lambda *data: result_of(f"atlas {saved(*data)} -n 1").components_img_,
    "decompose": lambda *data: result_of(f"decompose {saved(*data)} -n 1").maps_,
}


@pytest.fixture(params=MAPS)
def find(request):
    def call(values, inside=None, shift=0):
        inside = np.ones((6, 6, 5)) if inside is None else inside
        image = nib.Nifti1Image(values.astype(np.float32), np.eye(4))
        mask = nib.Nifti1Image(inside.astype(np.uint8), nib.affines.from_matvec(np.eye(3), shift))
        found = MAPS[request.param](image, mask).get_fdata().reshape(6, 6, 5, -1)[..., 0]
        assert np.isfinite(found).all()
        return abs(found) / abs(found).max()

    return call


@pytest.fixture
def values():
    values = np.random.default_rng(0).standard_normal((6, 6, 5, 40))
    values[1:3, 1:3, 1:3] += 5 * (Y == "face")
    return values


def test_units_and_fitting_again_change_nothing(find, values):
    expected = find(values)
    assert expected[1:3, 1:3, 1:3].max() == 1
    np.testing.assert_array_equal(find(values), expected)
    for other in 1e-13 * values, 1e4 + 100 * values:
        assert_close(find(other), expected, 0.05)


def test_voxels_that_are_sometimes_nan_are_no_signal(find, values):
    values = values + 100
    values[4:, 4:, :, ::2] = np.nan
    with pytest.warns(RuntimeWarning, match="NaN"):
        found = find(values)
    assert found[1:3, 1:3, 1:3].max() == 1 and not found[4:, 4:].any()


@pytest.mark.filterwarnings(
    "ignore:imgs are being resampled", "ignore:overflow:RuntimeWarning:nilearn"
)
def test_tiny_masks_and_islands_work_and_one_that_misses_is_named(find, values):
    inside = np.zeros((6, 6, 5), bool)
    inside[1, 1, 1:3] = inside[5, 5, 3:] = inside[0, 5, 0] = True
    found = find(values, inside)
    assert found[1, 1].max() == 1 and not found[~inside].any()
    with pytest.raises(ValueError, match="mask"):
        find(values, shift=500)


def by_command(tables):
    for k, table in enumerate(tables):
        table.to_csv(f"s{k}.csv", index=False)
    return result_of("connectome s0.csv s1.csv s2.csv").partial_correlations_


def tables_of(**options):
    made = simulation.simulate_population(n_subjects=3, n_regions=18, n_communities=2, **options)
    return [pd.DataFrame(series).add_prefix("r") for series in made.series]


GRAPHS = {
    "sessions": lambda tables: connectome.GraphLasso().fit(tables).partial_correlation_,
    "group": lambda tables: connectome.GroupGraphLasso().fit(tables).partial_correlations_,
    "new subjects": lambda tables: (
        connectome.GroupGraphLasso(0.1).fit(tables_of(rng=5)).transfer(tables).partial_correlations_
    ),
    "comparison": lambda tables: (
        connectome.compare_estimators(tables).select_dtypes("number").fillna(0).to_numpy()
    ),
    "command": by_command,
}


@pytest.mark.parametrize("way", GRAPHS)
def test_series_of_any_length_band_units_and_order_of_columns(way):
    tables = tables_of(bandwidth=0.2)
    tables[1] = tables[1][:16]
    expected = GRAPHS[way](tables)
    assert_close(
        GRAPHS[way]([1e-13 * tables[0], 1e4 + tables[1], tables[2].iloc[:, ::-1]]), expected, 1e-3
    )
    tables[2]["r4"] = 7.0
    with pytest.raises(ValueError, match=r"(?=.*r4).*2"):
        GRAPHS[way](tables)
