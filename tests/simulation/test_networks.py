import numpy as np
import pytest
from nilearn.masking import apply_mask

from mne_sparse import simulation
from mne_sparse.resampling import match_components


def test_images_are_the_networks_plus_smooth_and_slow_noise(networks):
    data = apply_mask(networks.image(1), networks.mask_img)
    np.testing.assert_array_equal(data, apply_mask(networks.imgs[1], networks.mask_img))
    noise = (data - 100 - networks.series[1] @ networks.subject_maps[1]) / 0.7
    assert noise.std() == pytest.approx(1, abs=0.02)
    assert np.mean(noise[1:] * noise[:-1]) == pytest.approx(0.3, abs=0.03)
    assert np.mean(noise[:, 1:] * noise[:, :-1]) > 0.7


def test_a_larger_shift_sets_subjects_further_apart():
    made = [simulation.simulate_networks("plane", n_networks=4, shift=one) for one in (0, 0.3)]
    near, far = (match_components(*one.subject_maps[:2]).similarity for one in made)
    assert far < near - 0.2 and near < 0.99
