import numpy as np
import pandas as pd
import pytest

from mne_sparse import plot
from mne_sparse.connectome import GraphLasso, GroupGraphLasso, find_communities


def pixels(figure):
    figure.canvas.draw()
    return np.asarray(figure.canvas.buffer_rgba())[:, :, :3] / 255


def test_the_brain_shows_edges_and_the_matrix_is_sorted(population):
    order = np.random.default_rng(0).permutation(24)
    model = GroupGraphLasso().fit([series[:, order] for series in population.series])
    found = find_communities(model)
    for result in (model, found):
        figure = plot(result, atlas=population.atlas, show=False)
        red, _, blue = pixels(figure)[:280].T
        assert np.sum(red > blue + 0.2) > 1000
    matrix = next(axes.images[0].get_array() for axes in figure.axes if axes.images)
    inside = np.kron(np.eye(3), np.ones((8, 8))) == 1
    assert abs(matrix[inside]).mean() > 4 * abs(matrix[~inside]).mean()


def test_an_empty_graph_and_odd_names(population):
    table = pd.DataFrame(population.series[0][:, :3], columns=["$\\a$", "b", "c"])
    model = GraphLasso(1.0).fit(table)
    for result in (model, find_communities(model)):
        assert pixels(plot(result, coords=20 * np.eye(3), show=False)).std() > 0
    assert plot(model, show=False).axes[0].get_yticklabels()[0].get_text() == "$\\a$"
    with pytest.raises(ValueError, match="24 regions, but the graph 3"):
        plot(model, atlas=population.atlas)
