import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score

from mne_sparse.connectome import GraphLasso, GroupGraphLasso, find_communities


@pytest.fixture(scope="module")
def model(population):
    return GroupGraphLasso(0.05).fit(population.series)


def test_karate_club():
    graph = nx.karate_club_graph()
    found = find_communities(nx.to_scipy_sparse_array(graph, weight=None))
    assert (found.n_communities, round(found.modularity, 4)) == (4, 0.4198)
    parts = [np.flatnonzero(found.labels == label) for label in range(1, 5)]
    assert nx.community.modularity(graph, parts, weight=None) == pytest.approx(found.modularity)
    assert sorted(map(len, parts), reverse=True) == list(map(len, parts))
    assert found.path.idxmax() == 4


@pytest.mark.parametrize(("n_cliques", "modularity"), [(1, 0), (2, 0.5), (25, 0.96)])
def test_disjoint_cliques_and_an_isolated_node(n_cliques, modularity):
    found = find_communities(block_diag(1, *[np.ones((4, 4))] * n_cliques))
    assert found.modularity == pytest.approx(modularity)
    assert found.labels.tolist() == [0, *np.repeat(np.arange(n_cliques) + 1, 4)]


def test_an_empty_graph_has_no_communities(population):
    found = find_communities(GraphLasso(1.0).fit(population.series[0]))
    assert found.n_communities == 0 and found.integration().shape == (1, 0)
    assert not found.to_image(population.atlas).get_fdata().any()


def test_planted_communities_their_graph_and_their_image(population, model):
    found = find_communities(model)
    assert adjusted_rand_score(population.communities, found.labels) == 1
    assert find_communities(model, n_communities=2).n_communities == 2
    assert [label for _, label in found.to_networkx().nodes("community")] == list(found.labels)
    regions = np.asarray(population.atlas.dataobj)
    image = found.to_image(population.atlas)
    np.testing.assert_array_equal(image.get_fdata(), np.r_[0, found.labels][regions])
    with pytest.raises(ValueError, match="Pass atlas"):
        found.to_image()


def test_information_agrees_with_entropies(model):
    found, covariance = find_communities(model), model.covariances_[2]
    a, b, rest = (found.labels == label for label in (1, 2, 3))

    def entropy(inside):
        return multivariate_normal(cov=covariance[np.ix_(inside, inside)]).entropy()

    singles = np.eye(24, dtype=bool)[a]
    assert found.integration()[2, 0] == pytest.approx(sum(map(entropy, singles)) - entropy(a))
    given = sum(entropy(one | ~a) - entropy(~a) for one in singles) - entropy(a | ~a) + entropy(~a)
    assert found.integration(conditional=True)[2, 0] == pytest.approx(given)
    marginal = entropy(a) + entropy(b) - entropy(a | b)
    assert found.mutual_information(conditional=False)[2, 1, 0] == pytest.approx(marginal)
    given = entropy(a | rest) + entropy(b | rest) - entropy(rest) - entropy(a | b | rest)
    assert found.mutual_information()[2, 0, 1] == pytest.approx(given)


def test_names_stay_text_in_html():
    names = ["<b>", "a&b"]
    html = find_communities(pd.DataFrame(np.ones((2, 2)), names, names))._repr_html_()
    assert "&lt;b&gt;, a&amp;b" in html


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        (np.triu(np.ones((3, 3))), {}, "symmetric"),
        (np.full((3, 3), np.nan), {}, "finite"),
        (np.ones((2, 3, 3)), {}, "one square matrix"),
        (np.ones((3, 3)), {"n_communities": 4}, "from 1 to the 3"),
    ],
)
def test_bad_input(matrix, options, message):
    with pytest.raises(ValueError, match=message):
        find_communities(matrix, **options)
