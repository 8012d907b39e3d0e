"""What matters stays in sight when a figure has more values than pixels."""

from itertools import pairwise

import matplotlib.pyplot as plt
import mne
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import mne_sparse
from mne_sparse import connectome, decomposition, evaluation, multiway
from mne_sparse.viz.marks import draw_matrix, tick_ratios
from mne_sparse.viz.sources import peak_sources
from tests.pixels import coloured, of_figure


def colour_at(axes, x, y):
    """Return the pixels around a point of the data."""
    pixels = of_figure(axes.figure)[::-1]
    column, row = axes.transData.transform((x, y)).astype(int)
    return pixels[row - 2 : row + 3, column - 2 : column + 3]


def labels_in_view(axis):
    axis.figure.canvas.draw()
    low, high = sorted(axis.get_view_interval())
    ticks = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)
    return [label for place, label in ticks if low <= place <= high]


def collide(labels):
    return any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(labels))


def test_a_rejected_trial_shows_among_thousands():
    X = np.random.default_rng(0).standard_normal((3000, 4, 64))
    X[1501, 2] *= 30
    found = multiway.find_artifacts(mne.EpochsArray(X, mne.create_info(4, 100, "eeg")))
    top, image = mne_sparse.plot(found, show=False).axes[:2]
    assert coloured(colour_at(top, 1501, 2 * found.threshold)).any()
    assert colour_at(image, 1501, 2).sum(axis=-1).min() < 0.6


def test_a_lone_edge_shows_among_a_thousand_regions():
    X = np.random.default_rng(0).standard_normal((200, 1000))
    X[:, 700] -= 2 * X[:, 100]
    axes = mne_sparse.plot(connectome.GraphLasso(alpha=0.5).fit(X), show=False).axes[0]
    assert coloured(colour_at(axes, 700, 100)).any()
    assert not coloured(colour_at(axes, 300, 100)).any()


@pytest.mark.parametrize("shape", [(3, 5), (401, 7), (1000, 1003)])
def test_a_matrix_keeps_its_extremes_in_their_places(shape):
    values = np.zeros(shape)
    values[-1, 2], values[1, -1] = -3, 2
    image = draw_matrix(plt.subplots()[1], values)
    (left, right, bottom, top), cells = image.get_extent(), image.get_array()
    for row, column in np.argwhere(values):
        shares = np.array([(row - top) / (bottom - top), (column - left) / (right - left)])
        assert cells[*(shares * cells.shape).astype(int)] == values[row, column]


@pytest.mark.parametrize(
    "ends",
    [(8, 13), (0.21, 0.29), (0.05, 0.3), (30, 90), (2, 90), (0.011, 1), (0.001, 1), (1e-6, 1)],
)
def test_a_log_axis_has_a_few_labels_that_do_not_collide(ends):
    axes = plt.figure(figsize=(10, 4)).add_axes((0.1, 0.2, 0.31, 0.7))
    axes.plot(ends, [0, 1])
    tick_ratios(axes.xaxis)
    assert len(labels := labels_in_view(axes.xaxis)) >= 2 and not collide(labels)


@pytest.mark.parametrize("count", [1, 40])
def test_components_are_numbered_legibly(count):
    X = np.random.default_rng(0).standard_normal((100, 50))
    found = evaluation.npairs(decomposition.GeneralizablePCA(count), X, n_splits=2)
    labels = labels_in_view(mne_sparse.plot(found, show=False).axes[0].xaxis)
    assert labels and all(label.get_text().isdigit() for label in labels) and not collide(labels)


def test_no_links_are_drawn_as_nothing():
    X = np.random.default_rng(0).standard_normal((20, 3, 100))
    epochs = mne.EpochsArray(X, mne.create_info(3, 100, "eeg"))
    track = multiway.track_coherence(epochs, "0", n_permutations=40, freqs=[10.0, 20])
    assert not track.significant.any()
    axes = mne_sparse.plot(track, show=False).axes[0]
    assert not coloured(colour_at(axes, 0.5, 12)).any()


def test_a_patchs_maxima_are_those_of_brute_force(results):
    fit = results["patch fit"]
    order = fit.sources.ranking
    places = fit.sources.head_positions[order]
    has_stronger = np.tril(cdist(places, places) <= 0.025, -1).any(axis=1)
    assert has_stronger.any()
    np.testing.assert_array_equal(peak_sources(fit), order[~has_stronger])


def test_scores_are_not_labelled_as_currents(results):
    stc = results["estimate"].copy()
    stc.data *= 8 / stc.data.max()
    figure = mne_sparse.plot(stc, subjects_dir=results.inputs.subjects_dir, show=False)
    assert figure.axes[-1].get_ylabel() == "Value"
    assert figure.axes[-1].lines[0].get_ydata().max() == pytest.approx(8)
