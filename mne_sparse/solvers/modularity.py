"""The partition of a graph with the highest modularity, by White and Smyth's spectral method.

For weights A >= 0 with degrees d and total v, a partition into communities c has

    Q = sum_c [sum(A_cc) / v - (sum(d_c) / v)^2].

For each number k, the nodes are placed by the k - 1 leading solutions of A x = e diag(d) x other
than the constant, moved to the unit sphere, and clustered by k-means.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from .arrays import Array, Indices

_RESTARTS = 10
# The search ends after this many numbers of communities without a better Q.
_PATIENCE = 8


def modularity(A: sparse.coo_array, labels: Indices) -> float:
    """Return Q."""
    inside = A.data[labels[A.row] == labels[A.col]].sum()
    degrees = np.bincount(labels[A.row], A.data)
    return float(inside / A.data.sum() - np.sum((degrees / A.data.sum()) ** 2))


def spectral_partitions(
    weights: Array, count: int | None, rng: np.random.Generator
) -> dict[int, tuple[float, Indices]]:
    """Return the best Q and its labels for each number tried, in a graph with no isolated node."""
    A, places = sparse.coo_array(weights), _eigenvectors(weights)
    # No community gains by spanning two components.
    n_components, components = connected_components(A, directed=False)
    found = {} if count else {n_components: (modularity(A, components), components)}
    with threadpool_limits(1):
        for k in [count] if count else range(n_components + 1, len(weights) + 1):
            points = places[:, : max(k - 1, 1)]
            points = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300)
            seeds = rng.integers(2**31, size=_RESTARTS)
            tried = [KMeans(k, n_init=1, random_state=seed).fit_predict(points) for seed in seeds]
            found[k] = max(((modularity(A, own), own) for own in tried), key=lambda pair: pair[0])
            if k - max(found, key=lambda number: found[number][0]) >= _PATIENCE:
                break
    return found


def _eigenvectors(weights: Array) -> Array:
    """Return the solutions x from the highest e down, with the constant one last."""
    roots = np.sqrt(weights.sum(axis=1))
    constant = roots / np.linalg.norm(roots)
    # In a disconnected graph e = 1 is repeated, so the constant is moved away explicitly.
    normalised = weights / np.outer(roots, roots) - 3 * np.outer(constant, constant)
    return np.linalg.eigh(normalised)[1][:, ::-1] / roots[:, None]
