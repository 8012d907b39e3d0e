"""The communities of a graph, and the information within and between them."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..hosts.atlases import label_image
from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_count, is_auto
from ..solvers.modularity import spectral_partitions
from ..solvers.precision.definite import diagonals, inverse, log_determinants
from .base import GraphModel
from .graph import Graph


@dataclass(frozen=True, repr=False, eq=False)
class Communities:
    """A partition of the regions, as from :func:`find_communities`.

    Attributes
    ----------
    labels : ndarray, shape (n_regions,)
        The community of each region, from 1 for the largest. A region with no edge has 0.
    modularity : float
        The modularity Q of the partition.
    path : pandas.Series
        The highest Q for each number of communities that was tried.
    """

    labels: Indices
    modularity: float
    path: pd.Series
    _graph: Graph

    @property
    def n_communities(self) -> int:
        """The number of communities."""
        return int(self.labels.max())

    def integration(self, *, conditional: bool = False) -> Array:
        """Return the information, in nats, that the regions of each community share.

        Parameters
        ----------
        conditional : bool
            Whether to count only what they share given all other regions.

        Returns
        -------
        integration : ndarray, shape (n_subjects, n_communities)
            Zero for independent regions. A single subject is one row.
        """
        K, values = self._precisions(), []
        covariances = None if conditional else inverse(K)
        for inside in self._members():
            own = inverse(_block(K, inside)) if covariances is None else _block(covariances, inside)
            values.append((np.log(diagonals(own)).sum(axis=1) - log_determinants(own)) / 2)
        return np.reshape(values, (-1, len(K))).T

    def mutual_information(self, *, conditional: bool = True) -> Array:
        """Return the information, in nats, that each pair of communities shares.

        Parameters
        ----------
        conditional : bool
            Whether to count only what they share given all other regions, which is zero exactly
            when no edge joins them.

        Returns
        -------
        information : ndarray, shape (n_subjects, n_communities, n_communities)
            With a zero diagonal.
        """
        K, members = self._precisions(), self._members()
        M = K if conditional else inverse(K)
        volumes = [log_determinants(_block(M, inside)) for inside in members]
        values = np.zeros((len(K), len(members), len(members)))
        for a, b in combinations(range(len(members)), 2):
            if M[:, members[a]][:, :, members[b]].any():
                joint = log_determinants(_block(M, members[a] | members[b]))
                values[:, a, b] = values[:, b, a] = (volumes[a] + volumes[b] - joint) / 2
        return values

    def to_data_frame(self) -> pd.DataFrame:
        """List each ``region`` with its ``community``, ``degree`` and ``strength``."""
        weights = abs(self._graph.weights)
        columns = {"degree": np.count_nonzero(weights, axis=1), "strength": weights.sum(axis=1)}
        return pd.DataFrame({"region": self._graph.nodes, "community": self.labels} | columns)

    def to_networkx(self) -> Any:
        """Return the graph, with the ``community`` of each node."""
        graph = self._graph.to_networkx()
        for node, label in zip(self._graph.nodes, self.labels, strict=True):
            graph.nodes[node]["community"] = int(label)
        return graph

    def to_image(self, atlas: Any = None) -> Any:
        """Return an image with the label of each region's community.

        Parameters
        ----------
        atlas : Nilearn region masker | image | path-like | None
            The regions, matched by name if they have the same names and otherwise in order. Needed
            unless the model read images.

        Returns
        -------
        image : nibabel.Nifti1Image | nilearn.surface.SurfaceImage
            Where maps overlap, the community whose maps add up highest.
        """
        masker, order = self._graph.in_atlas(atlas)
        return label_image(masker, self.labels[order])

    def __repr__(self) -> str:
        return (
            f"<Communities | {self.n_communities} in {len(self.labels)} regions, "
            f"{np.sum(self.labels == 0)} isolated, modularity {self.modularity:.3f}>"
        )

    def _repr_html_(self) -> str:
        table = self.to_data_frame().astype({"region": str}).groupby("community").region
        summary = pd.DataFrame({"size": table.size(), "regions": table.agg(", ".join)})
        return f"<p>Modularity {self.modularity:.3f}</p>{summary.to_html()}"

    def _members(self) -> list[NDArray[np.bool_]]:
        return [self.labels == label for label in range(1, self.n_communities + 1)]

    def _precisions(self) -> Array:
        if self._graph.K is None:
            raise ValueError("Information needs precisions. Find the communities of a model.")
        return self._graph.K


def find_communities(
    graph: Any, *, n_communities: int | str = "auto", rng: int | np.random.Generator | None = 0
) -> Communities:
    """Partition a graph by spectral clustering and k-means, for the highest modularity.

    Parameters
    ----------
    graph : GraphLasso | GroupGraphLasso | array-like, shape (n_regions, n_regions)
        A fitted model, whose edges weigh the magnitude of their mean partial correlation; or a
        symmetric matrix, such as a model's ``adjacency_``, less its diagonal and its signs.
    n_communities : "auto" | int
        ``"auto"`` is the number with the highest modularity.
    rng : int | numpy.random.Generator | None
        The seed of k-means.

    Returns
    -------
    communities : Communities
        The partition. Regions with no edge belong to no community.
    """
    whole = graph._graph() if isinstance(graph, GraphModel) else _of_matrix(graph)
    weights, labels = abs(whole.weights), np.zeros(len(whole.weights), np.intp)
    linked = np.flatnonzero(weights.any(axis=1))
    count = None if is_auto(n_communities) else as_count(n_communities)
    if not (count is None or 1 <= count <= len(linked)):
        raise ValueError(
            f'n_communities must be "auto" or from 1 to the {len(linked)} regions with an edge, '
            f"got {n_communities!r}."
        )
    found = {0: (0.0, linked)}
    if len(linked):
        found = spectral_partitions(
            weights[np.ix_(linked, linked)],
            None if count is None else int(count),
            np.random.default_rng(rng),
        )
    best, numbers = max(found.values(), key=lambda pair: pair[0])
    numbers = pd.factorize(numbers)[0]
    labels[linked] = np.argsort(np.argsort(-np.bincount(numbers), kind="stable"))[numbers] + 1
    path = pd.Series({k: q for k, (q, _) in found.items()}, name="modularity")
    return Communities(labels, best, path.rename_axis("n_communities"), whole)


def _of_matrix(matrix: Any) -> Graph:
    if hasattr(matrix, "adjacency"):
        raise TypeError("Need a model or a matrix. Convert with networkx.to_pandas_adjacency.")
    names = list(matrix.columns) if isinstance(matrix, pd.DataFrame) else None
    if names is not None and matrix.index.is_unique and set(matrix.index) == set(names):
        matrix = matrix.loc[names]
    weights = np.array(matrix.toarray() if sparse.issparse(matrix) else matrix, float)
    if weights.ndim != 2 or len(weights) != weights.shape[1]:
        raise ValueError(f"Need a fitted model or one square matrix, got shape {weights.shape}.")
    np.fill_diagonal(weights, 0.0)
    if not np.isfinite(weights).all() or abs(weights - weights.T).max() > 1e-6 * abs(weights).max():
        raise ValueError("The matrix must be finite and symmetric. Average it with its transpose.")
    return Graph((weights + weights.T) / 2, names)


def _block(matrices: Array, inside: NDArray[np.bool_]) -> Array:
    return matrices[:, inside][:, :, inside]
