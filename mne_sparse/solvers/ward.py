"""Ward's clustering on a graph.

Each step merges the two neighbouring clusters, of sizes n and means c, with the lowest cost

    n_a n_b / (n_a + n_b) |c_a - c_b|^2.

Nodes are numbered as they are made, the points first. The cost of a pair is kept by the younger
node alone. A merge then touches no neighbour: their pairs with the two old nodes just lapse. Each
node waits in a heap under its lowest cost, and looks for its next lowest if that pair has lapsed.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .kernels import inlined, kernel

Nodes = NDArray[np.int32]
Counts = NDArray[np.int64]
Points = NDArray[Any]


def ward_tree(points: Points, adjacency: Any, n_clusters: int = 1) -> Nodes:
    """Merge neighbouring points by Ward's criterion.

    Parameters
    ----------
    points : ndarray, shape (n_points, n_dimensions)
        The points. Single precision stays single.
    adjacency : sparse array, shape (n_points, n_points)
        Non-zero between neighbours.
    n_clusters : int
        The number of clusters to stop at. Parts of the graph that do not touch are never merged,
        so there can be more.

    Returns
    -------
    children : ndarray, shape (n_merges, 2)
        The two nodes that merge ``k`` joins into node ``n_points + k``, as in
        :func:`sklearn.cluster.ward_tree`.
    """
    means = np.array(points, np.result_type(np.asarray(points), np.float32), order="C")
    if means.ndim != 2 or not np.isfinite(means.sum()):
        raise ValueError("points must be finite, and of shape (points, dimensions).")
    return merge(means, as_graph(adjacency, len(means)), [(n_clusters, len(means))])


def as_graph(adjacency: Any, n_points: int) -> sparse.csr_array:
    """Return a symmetric, boolean adjacency without self-loops."""
    links = sparse.csr_array(adjacency) != 0
    if links.shape != (n_points, n_points):
        raise ValueError(
            f"The adjacency has the shape {links.shape}, but there are {n_points} features. "
            "It needs a row and a column for each, in their order."
        )
    upper = sparse.triu(links + links.T, 1)
    return sparse.csr_array(upper + upper.T)


def merge(means: Points, graph: sparse.csr_array, stages: Sequence[tuple[int, int]]) -> Nodes:
    """Return :func:`ward_tree` on the result of :func:`as_graph`, and overwrite ``means``.

    Each stage has a number of clusters to end at, and a size that none grows past meanwhile.
    """
    counts, limits = np.array(stages, np.int64).T.copy()
    ends = 2 * len(means) - np.clip(counts, 1, len(means))
    offsets, indices = graph.indptr.astype(np.int64), graph.indices.astype(np.int32)
    return _merge(means, offsets, indices, ends, limits)


@kernel
def cut(children: Nodes, n_points: int, n_clusters: int) -> Nodes:
    """Return each point's cluster, numbered from 0 in the order of their first points."""
    n_merges = min(max(n_points - n_clusters, 0), len(children))
    roots = np.arange(n_points + n_merges)
    for k in range(n_merges - 1, -1, -1):
        roots[children[k, 0]] = roots[children[k, 1]] = roots[n_points + k]
    numbers, labels, count = np.full(len(roots), -1), np.empty(n_points, np.int32), 0
    for point in range(n_points):
        if numbers[roots[point]] < 0:
            numbers[roots[point]] = count
            count += 1
        labels[point] = numbers[roots[point]]
    return labels


@kernel
def _merge(means: Points, offsets: Counts, indices: Nodes, ends: Counts, limits: Counts) -> Nodes:
    n_points, n_nodes = len(means), ends[-1]
    children = np.empty((n_nodes - n_points, 2), np.int32)
    # A node's mean is in a row of ``means``, and its pairs in a span of ``others`` and ``costs``.
    parents, rows = np.arange(n_nodes).astype(np.int32), np.arange(n_nodes).astype(np.int32)
    sizes, seen = np.ones(n_nodes), np.zeros(n_nodes, np.int32)
    spans = np.zeros((n_nodes, 2), np.int64)
    # Merging never adds pairs, so this always leaves room for a merge after compacting.
    others, costs = np.empty(3 * len(indices), np.int32), np.empty(3 * len(indices), means.dtype)
    keys, waiting = np.empty(n_points + 1), np.zeros(n_points + 1, np.int32)
    partners, end, new = np.zeros(n_nodes, np.int32), len(indices), n_points
    for a in range(n_points):
        spans[a, 0], spans[a, 1] = offsets[a], offsets[a + 1]
        for e in range(offsets[a], offsets[a + 1]):
            others[e] = indices[e]

    for stage in range(len(ends)):
        limit, count = limits[stage], 0
        keys.fill(np.inf)
        for a in range(new):
            if parents[a] == a:
                start, stop = spans[a, 0], spans[a, 1]
                _price(means, rows, sizes, a, limit, others, costs, start, stop)
                keys[count], partners[a] = _cheapest(others, costs, parents, start, stop)
                waiting[count] = a
                count += 1
        for place in range(count // 2, -1, -1):
            _sink(keys, waiting, place, keys[place], waiting[place])

        while new < ends[stage] and keys[0] < np.inf:
            a = waiting[0]
            b, key = partners[a], np.inf
            if parents[a] == a and parents[b] != b:
                key, partners[a] = _cheapest(others, costs, parents, spans[a, 0], spans[a, 1])
            elif parents[a] == a:
                if end + spans[a, 1] - spans[a, 0] + spans[b, 1] - spans[b, 0] > len(others):
                    end = _compact(others, costs, parents[:new], spans)
                children[new - n_points, 0], children[new - n_points, 1] = b, a
                parents[a] = parents[b] = seen[new] = new
                start, size = end, sizes[a] + sizes[b]
                for old in (a, b):
                    for e in range(spans[old, 0], spans[old, 1]):
                        other = _root(parents, others[e])
                        if seen[other] != new:
                            seen[other], others[end] = new, other
                            end += 1
                sizes[new], rows[new] = size, rows[a]
                share = means.dtype.type(sizes[b] / size)
                mean, joining = means[rows[a]], means[rows[b]]
                for d in range(len(mean)):
                    mean[d] += share * (joining[d] - mean[d])
                _price(means, rows, sizes, new, limit, others, costs, start, end)
                spans[new, 0], spans[new, 1] = start, end
                key, partners[new] = _cheapest(others, costs, parents, start, end)
                a, new = new, new + 1
            _sink(keys, waiting, 0, key, a)
    return children[: new - n_points]


@inlined
def _price(
    means: Points,
    rows: Nodes,
    sizes: Points,
    node: int,
    limit: int,
    others: Nodes,
    costs: Points,
    start: int,
    stop: int,
) -> None:
    """Set the costs of a node's pairs with older ones. Those of the rest are infinite."""
    row, size = rows[node], sizes[node]
    for e in range(start, stop):
        n, costs[e] = sizes[others[e]], np.inf
        if others[e] < node and n + size <= limit:
            costs[e] = _squared_distance(means, row, rows[others[e]]) * n * size / (n + size)


@kernel
def _squared_distance(means: Points, i: int, j: int) -> float:
    total = means.dtype.type(0)
    for d in range(means.shape[1]):
        step = means[i, d] - means[j, d]
        total += step * step
    return total


@kernel
def _root(parents: Nodes, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _cheapest(
    others: Nodes, costs: Points, parents: Nodes, start: int, stop: int
) -> tuple[float, int]:
    lowest, partner = np.inf, 0
    for e in range(start, stop):
        if costs[e] < lowest and parents[others[e]] == others[e]:
            lowest, partner = costs[e], others[e]
    return lowest, partner


@kernel
def _sink(keys: Points, waiting: Nodes, place: int, key: float, node: int) -> None:
    """Put a node at this place of the heap, or as far below as its key belongs."""
    while 2 * place + 2 < len(keys):
        child = 2 * place + 1 + (keys[2 * place + 2] < keys[2 * place + 1])
        if keys[child] >= key:
            break
        keys[place], waiting[place] = keys[child], waiting[child]
        place = child
    keys[place], waiting[place] = key, node


@kernel
def _compact(others: Nodes, costs: Points, parents: Nodes, spans: Counts) -> int:
    """Move the pairs of the living nodes to the front, and return their end."""
    end = 0
    for node in range(len(parents)):
        if parents[node] == node:
            start = end
            for e in range(spans[node, 0], spans[node, 1]):
                others[end], costs[end] = others[e], costs[e]
                end += 1
            spans[node, 0], spans[node, 1] = start, end
    return end
