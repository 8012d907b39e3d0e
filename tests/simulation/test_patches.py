import numpy as np
import pytest
from scipy import ndimage

from mne_sparse import simulation


@pytest.mark.parametrize("side", [1, 2, 4, 8])
def test_the_talks_simulation(side):
    made = simulation.simulate_patches(side=side, n_patches=64 // side**2, rng=side)
    assert made.X.shape == (256, 2048) and made.imgs.shape == (32, 64, 1, 256)
    labels, count = ndimage.label(made.weights_img.get_fdata(), np.ones((3, 3, 3)))
    assert (
        np.bincount(labels.ravel())[1:].tolist() == [side**2] * count == [side**2] * (64 // side**2)
    )
    assert np.corrcoef(made.X @ made.weights, made.y)[0, 1] ** 2 == pytest.approx(0.8, abs=0.06)
    # Neighbours in white noise smoothed by s correlate by exp(-1 / (4 s^2)).
    assert np.mean(made.X[:, :-64] * made.X[:, 64:]) == pytest.approx(np.exp(-1 / 16), abs=0.01)


def test_patches_lie_whole_inside_the_brain():
    made = simulation.simulate_patches("brain", n_samples=3, side=4, n_patches=5)
    assert made.X.shape[1] > 25_000 and np.count_nonzero(made.weights) == 5 * 64
    with pytest.raises(ValueError, match="do not fit"):
        simulation.simulate_patches(side=30)


def test_precision_and_recall_by_hand(patches):
    assert patches.precision_recall(patches.weights_img).average_precision == pytest.approx(1)
    assert patches.precision_recall(np.ones(480)).average_precision == pytest.approx(27 / 480)
    scores = -1.0 * (patches.weights != 0)
    scores[np.flatnonzero(scores == 0)[:9]] = 2
    assert patches.precision_recall(scores).average_precision == pytest.approx(27 / 36)


def test_mutual_incoherence_by_hand():
    a, b, c = np.array([[1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]])
    assert simulation.mutual_incoherence(np.c_[a, b, c], [1, 1, 0]) == pytest.approx(0)
    assert simulation.mutual_incoherence(np.c_[a, 5 * b, a - b], [1, 1, 0]) == pytest.approx(2**0.5)
    assert simulation.mutual_incoherence(np.c_[a, a, b], [1, 1, 0]) == np.inf
    assert simulation.mutual_incoherence(np.c_[a, b], [0, 0]) == 0
