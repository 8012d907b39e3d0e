import numpy as np
import pytest

from mne_sparse import simulation


def test_series_follow_precisions_that_share_the_graph():
    made = simulation.simulate_population(
        n_subjects=2, n_regions=20, n_volumes=20000, bandwidth=0.5
    )
    for series, K in zip(made.series, made.precisions, strict=True):
        np.testing.assert_allclose(np.cov(series.T), np.linalg.inv(K), atol=0.06)
        np.testing.assert_array_equal(K != 0, made.adjacency | np.eye(20, dtype=bool))
        power = abs(np.fft.rfft(series, axis=0)) ** 2
        assert power[5100:].sum() < 1e-3 * power.sum()
    assert made.edge_auc(made.precisions[0]) == 1


def test_the_atlas_has_every_region(population):
    labels = np.asarray(population.atlas.dataobj)
    assert np.unique(labels).tolist() == list(range(25))
    voxel = population.imgs[1].get_fdata()[labels == 7][0]
    np.testing.assert_allclose(voxel, population.series[1][:, 6], atol=1e-6)


def test_bad_sizes():
    with pytest.raises(ValueError, match="two regions for each community"):
        simulation.simulate_population(n_regions=5)
