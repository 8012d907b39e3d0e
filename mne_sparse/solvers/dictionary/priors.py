"""Priors on maps V of shape (features, maps), each optionally held to v >= 0.

With D the differences along the edges of a graph, a map v has the penalty

    l1: |v|_1        smooth lasso: |v|_1 + gamma |Dv|^2 / 2        TV-l1: |v|_1 + beta |Dv|_1.

The proximal operator minimises |v - a|^2 / 2 + t penalty(v), with its own t for each map.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..arrays import Array, Indices
from ..graph_norm import Flows, GraphNorm
from ..kernels import kernel
from .reduction import Single


@dataclass
class Lasso:
    """The l1 norm."""

    positive: bool

    def values(self, V: Single) -> Array:
        """Return each map's penalty."""
        return abs(V).sum(axis=0, dtype=float)

    def prox(self, A: Single, t: Array, start: Single, n_sweeps: int) -> Single:
        """Return maps that are no worse than ``start``, and in the limit the best."""
        return self._shrink(A, t.astype(np.float32))

    def gaps(self, A: Single, t: Array, V: Single) -> Array:
        """Return each map's duality gap, given the last V from :meth:`prox`."""
        exact = A.astype(float)
        return self._objectives(A, t, V) - (_squares(exact) / 2 - self._conjugates(exact, t, V))

    def _objectives(self, A: Single, t: Array, V: Single) -> Array:
        return _squares(V - A) / 2 + t * self.values(V)

    def _conjugates(self, A: Array, t: Array, V: Single) -> Array:
        """Bound the highest a'v - |v|^2 / 2 - t penalty(v) from above."""
        return _squares(self._shrink(A, t)) / 2

    def _shrink(self, A: NDArray[np.floating], t: NDArray[np.floating]) -> NDArray[np.floating]:
        return np.maximum(A - t, 0) if self.positive else A - np.clip(A, -t, t)


@dataclass
class SmoothLasso(Lasso):
    """The smooth lasso on a symmetric graph with no loops, by coordinate descent."""

    graph: sparse.csr_array
    gamma: float

    def values(self, V: Single) -> Array:
        """Return each map's penalty."""
        roughness = _roughness(V, self.graph.indptr, self.graph.indices)
        return super().values(V) + self.gamma * roughness / 2

    def prox(self, A: Single, t: Array, start: Single, n_sweeps: int) -> Single:
        """Return maps that are no worse than ``start``, and in the limit the best."""
        V, (t, stiffness) = start.copy(), np.array([t, self.gamma * t], np.float32)
        _smooth(A, V, t, stiffness, self.positive, self.graph.indptr, self.graph.indices, n_sweeps)
        return V

    def _conjugates(self, A: Array, t: Array, V: Single) -> Array:
        pull = self.gamma * t * (sparse.csgraph.laplacian(self.graph.astype(float)) @ V)
        return super()._conjugates(A - pull, t, V) + np.sum(pull * V, axis=0) / 2


@dataclass
class TotalVariation(Lasso):
    """TV-l1, whose flows along the edges last from one call to the next."""

    graph: sparse.csr_array
    beta: float
    _flows: list[Flows] = field(default_factory=list, init=False)
    _norm: GraphNorm = field(init=False)
    _left: Array = field(init=False)

    def __post_init__(self) -> None:
        edges = np.column_stack(sparse.triu(self.graph).nonzero()).astype(np.intp)
        self._norm = GraphNorm(edges, np.ones(edges.shape), 1 / (1 + self.beta))

    def values(self, V: Single) -> Array:
        """Return each map's penalty."""
        first, second = self._norm.edges.T
        return super().values(V) + self.beta * abs(V[first] - V[second]).sum(axis=0, dtype=float)

    def prox(self, A: Single, t: Array, start: Single, n_sweeps: int) -> Single:
        """Return maps that are no worse than ``start``, and in the limit the best."""
        self._flows = self._flows or [Flows.none(self._norm, (len(A), 1)) for _ in t]
        self._left = np.hstack(
            [
                flows.prox(A[:, [m]].astype(float), t[m] * (1 + self.beta), n_sweeps)
                for m, flows in enumerate(self._flows)
            ]
        )
        # This penalty's proximal operator commutes with clipping at zero.
        self._left = np.maximum(self._left, 0) if self.positive else self._left
        V = self._left.astype(np.float32)
        return np.where(self._objectives(A, t, V) <= self._objectives(A, t, start), V, start)

    def _conjugates(self, A: Array, t: Array, V: Single) -> Array:
        return _squares(self._left) / 2


def _squares(V: NDArray[np.floating]) -> Array:
    return np.einsum("jm,jm->m", V, V, dtype=float)


@kernel
def _roughness(V: Single, starts: Indices, neighbours: Indices) -> Array:
    totals = np.zeros(V.shape[1])
    for j in range(len(V)):
        for place in range(starts[j], starts[j + 1]):
            i = neighbours[place]
            if i > j:
                for m in range(V.shape[1]):
                    totals[m] += (V[j, m] - V[i, m]) ** 2
    return totals


@kernel
def _smooth(
    A: Single,
    V: Single,
    t: Single,
    stiffness: Single,
    positive: bool,
    starts: Indices,
    neighbours: Indices,
    n_sweeps: int,
) -> None:
    around, zero, one = np.empty(V.shape[1], np.float32), np.float32(0), np.float32(1)
    lowest = zero if positive else np.float32(-np.inf)
    for _ in range(n_sweeps):
        for j in range(len(V)):
            around.fill(0)
            for place in range(starts[j], starts[j + 1]):
                i = np.uintp(neighbours[place])
                for m in range(V.shape[1]):
                    around[m] += V[i, m]
            degree = np.float32(starts[j + 1] - starts[j])
            for m in range(V.shape[1]):
                free = A[j, m] + stiffness[m] * around[m]
                shrunk = max(free - min(max(free, -t[m]), t[m]), lowest)
                V[j, m] = shrunk / (one + stiffness[m] * degree)
