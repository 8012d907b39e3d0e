from itertools import combinations

import numpy as np
import pytest
from scipy import ndimage, sparse
from sklearn import cluster
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.metrics import adjusted_rand_score

from mne_sparse.solvers.ward import as_graph, cut, merge, ward_tree


def smooth_points(seed, smoothing, shape=(9, 8, 5)):
    rng = np.random.default_rng(seed)
    images = ndimage.gaussian_filter(rng.standard_normal((*shape, 12)), (*[smoothing] * 3, 0))
    return images.reshape(-1, 12) * rng.choice([0.5, 1], (images[..., 0].size, 1))


@pytest.mark.parametrize("seed", range(6))
def test_the_tree_and_its_cuts_are_scikit_learns(seed):
    points, graph = smooth_points(seed, seed % 3), grid_to_graph(9, 8, 5)
    before, children = points.copy(), ward_tree(points, graph)
    expected = cluster.ward_tree(points, connectivity=graph)[0]
    np.testing.assert_array_equal(children, np.sort(expected, axis=1))
    np.testing.assert_array_equal(ward_tree(points, graph, 40), children[:320])
    labels = cluster.AgglomerativeClustering(40, connectivity=graph).fit_predict(points)
    assert adjusted_rand_score(cut(children, 360, 40), labels) == 1
    np.testing.assert_array_equal(points, before)


def test_a_full_graph_gives_the_unconstrained_tree():
    points = np.random.default_rng(0).standard_normal((60, 3))
    expected = np.sort(cluster.ward_tree(points)[0], axis=1)
    np.testing.assert_array_equal(ward_tree(points, np.triu(np.ones((60, 60)))), expected)


def test_islands_stay_apart_even_with_equal_points():
    mask = np.ones((7, 3, 1), bool)
    mask[3] = mask[5] = mask[6, 1] = False
    graph = grid_to_graph(*mask.shape, mask=mask)
    labels = cut(ward_tree(np.ones((mask.sum(), 2)), graph), mask.sum(), 1)
    np.testing.assert_array_equal(labels, sparse.csgraph.connected_components(graph)[1])


def test_no_cluster_grows_past_the_limit():
    points, graph = smooth_points(0, 0).repeat(10, axis=1), as_graph(grid_to_graph(9, 8, 5), 360)
    free, held = (cut(merge(points.copy(), graph, [(20, n)]), 360, 20) for n in (360, 25))
    assert np.bincount(held).max() <= 25 < np.bincount(free).max()


@pytest.mark.parametrize("seed", range(3))
def test_each_stage_takes_the_cheapest_pairs_within_its_limit(seed):
    points, links = smooth_points(seed, 0, (5, 4, 3)), grid_to_graph(5, 4, 3).toarray()
    stages, members, expected = [(25, 2), (15, 5), (4, 30)], {k: [k] for k in range(60)}, []

    def cost(pair):
        a, b = (points[members[node]] for node in pair)
        return np.sum((a.mean(axis=0) - b.mean(axis=0)) ** 2) / (1 / len(a) + 1 / len(b))

    for count, limit in stages:
        while len(members) > count:
            pairs = [
                (a, b)
                for a, b in combinations(members, 2)
                if len(members[a] + members[b]) <= limit
                and links[np.ix_(members[a], members[b])].any()
            ]
            if not pairs:
                break
            expected.append(pair := min(pairs, key=cost))
            members[59 + len(expected)] = members.pop(pair[0]) + members.pop(pair[1])
    np.testing.assert_array_equal(merge(points.copy(), as_graph(links, 60), stages), expected)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="a row and a column for each"):
        ward_tree(np.ones((5, 2)), np.eye(4))
    with pytest.raises(ValueError, match="finite"):
        ward_tree(np.full((4, 2), np.nan), np.ones((4, 4)))
