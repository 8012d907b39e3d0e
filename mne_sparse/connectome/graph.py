"""A weighted graph of regions, and its tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..hosts.atlases import region_masker, region_names
from ..solvers.arrays import Array, Indices
from ..solvers.precision.definite import diagonals


def partial_correlations(K: Array) -> Array:
    """Return -K_ij / sqrt(K_ii K_jj) for each subject, with ones on the diagonal."""
    scales = diagonals(K) ** -0.5
    partial = 0.0 - K * (scales[:, :, None] * scales[:, None, :])
    diagonals(partial)[:] = 1.0
    return partial


@dataclass(frozen=True)
class Graph:
    """Signed weights with a zero diagonal, and what is known of the regions."""

    weights: Array
    names: list[Any] | None = None
    masker: Any = None
    #: The standardised precision of each subject, if the graph is a model's.
    K: Array | None = None

    @classmethod
    def of_precisions(cls, K: Array, names: list[str] | None, masker: Any) -> Graph:
        """Weigh each edge by its mean partial correlation."""
        return cls(partial_correlations(K).mean(axis=0) - np.eye(K.shape[1]), names, masker, K)

    @property
    def nodes(self) -> pd.Index:
        """The names of the regions, or their numbers."""
        return pd.RangeIndex(len(self.weights)) if self.names is None else pd.Index(self.names)

    def in_atlas(self, atlas: Any) -> tuple[Any, Indices]:
        """Return the masker of an atlas, or the model's, and the node of each of its regions."""
        if atlas is None and self.masker is None:
            raise ValueError(
                "The graph came from arrays, so its regions have no place. Pass atlas."
            )
        masker = self.masker if atlas is None else region_masker(atlas)
        if not masker.__sklearn_is_fitted__():
            masker.fit()
        if masker.n_elements_ != len(self.weights):
            raise ValueError(
                f"The atlas has {masker.n_elements_} regions, but the graph {len(self.weights)}. "
                "Pass the atlas that the series came from."
            )
        theirs, ours = pd.Index(region_names(masker) or []), self.nodes.astype(str)
        if self.names is not None and ours.is_unique and set(theirs) == set(ours):
            return masker, ours.get_indexer(theirs)
        # Numbers may count from 0 on one side and from 1 on the other.
        shared = [name for name in ours if name in theirs and not name.isdigit()]
        if any(ours[k] != theirs[k] for k in np.flatnonzero(ours.isin(shared))):
            raise ValueError(
                "The atlas has some of the regions' names in another order, and lacks others. "
                "Give its masker the same labels."
            )
        return masker, np.arange(len(ours))

    def to_data_frame(self) -> pd.DataFrame:
        """List the edges, the strongest first."""
        first, second = np.nonzero(np.triu(self.weights))
        values = self.weights[first, second]
        order = np.argsort(-abs(values), kind="stable")
        columns = {"source": self.nodes[first[order]], "target": self.nodes[second[order]]}
        kind = "value" if self.K is None else "partial_correlation"
        return pd.DataFrame(columns | {kind: values[order]})

    def to_networkx(self) -> Any:
        """Return a NetworkX graph with every region, whose ``weight`` is never negative."""
        import networkx as nx

        if self.nodes.has_duplicates:
            twice = self.nodes[self.nodes.duplicated()][0]
            raise ValueError(f"Two regions are named {twice!r}. Give each node its own name.")
        edges, graph = self.to_data_frame(), nx.Graph()
        edges["weight"] = edges.iloc[:, 2].abs()
        graph.add_nodes_from(self.nodes)
        graph.update(nx.from_pandas_edgelist(edges, edge_attr=True))
        return graph
