"""Total variation plus the l21 norm on a graph: value, proximal operator and dual norm.

Node j holds a vector x_j, and edge e = (i, j) the difference (DX)_e = a_e x_i - b_e x_j:

    phi(X) = rho sum_j |x_j| + (1 - rho) sum_e |(DX)_e|.

A has a dual norm of at most t if it can be written D'U + V with flows along the edges,
|u_e| <= t (1 - rho), and sinks at the nodes, |v_j| <= t rho. What the best such flows leave,
X = A - D'U - V, is the proximal operator of t phi. They are found one edge at a time.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, Indices
from .kernels import kernel
from .stopping import stop_if_abandoned

# Over-relaxation spreads a flow across a patch in fewer sweeps.
_RELAXATION = 1.3
# As the graph drains, sweeps get cheaper beside the bounds, so more come between those.
_FIRST_SWEEPS, _MORE_SWEEPS, _MAX_BOUNDS = 20, 2, 100


@dataclass(frozen=True)
class GraphNorm:
    """The norm on ``edges`` (pairs of nodes) with their ``factors`` (pairs a, b)."""

    edges: Indices
    factors: Array
    rho: float

    def value(self, X: Array) -> float:
        """Return phi(X) for X of shape (nodes, components)."""
        nodes = np.sqrt(np.einsum("jc,jc->j", X, X))
        live = np.flatnonzero(nodes[self.edges].any(axis=1))
        (first, second), (a, b) = self.edges[live].T, self.factors[live].T
        jumps = np.linalg.norm(a[:, None] * X[first] - b[:, None] * X[second], axis=1)
        return float(self.rho * nodes.sum() + (1 - self.rho) * jumps.sum())

    def restricted(self, nodes: Indices) -> tuple[GraphNorm, Indices]:
        """Return the norm of an X that is zero but on these sorted nodes, and the edges kept."""
        inside = np.isin(self.edges, nodes)
        kept = np.flatnonzero(inside.any(axis=1))
        edges = np.where(inside[kept], np.searchsorted(nodes, self.edges[kept]), 0)
        return GraphNorm(edges, self.factors[kept] * inside[kept], self.rho), kept

    def dual_bounds(self, A: Array, tol: float) -> tuple[float, float]:
        """Return two bounds on the dual norm, ``tol`` apart unless patience runs out."""
        flows, lower, upper = Flows.none(self, A.shape), 0.0, np.inf
        X = A * (np.arange(len(A)) == np.linalg.norm(A, axis=1).argmax())[:, None]
        for count in range(_MAX_BOUNDS):
            stop_if_abandoned()
            if X.any():
                # Any X bounds the dual norm from below, and what the flows leave does it best.
                lower = max(lower, float(np.vdot(A, X)) / self.value(X))
            level = lower * (1 + tol / 2)
            X = flows.prox(A, level, _FIRST_SWEEPS + _MORE_SWEEPS * count)
            upper = min(upper, flows.bound(X, level))
            if upper <= lower * (1 + tol):
                break
        return lower, upper


@dataclass
class Flows:
    """U and V. They last from one proximal step to the next, which then needs few sweeps."""

    norm: GraphNorm
    U: Array
    V: Array

    @classmethod
    def none(cls, norm: GraphNorm, shape: tuple[int, ...]) -> Flows:
        """Start with nothing flowing, for an X of this shape."""
        return cls(norm, np.zeros((len(norm.edges), shape[1])), np.zeros(shape))

    def prox(self, A: Array, t: float, n_sweeps: int) -> Array:
        """Improve the flows, and return what they leave of A: in the limit, prox of t phi."""
        norm = self.norm
        limits = t * (1 - norm.rho), t * norm.rho
        return _sweep(A, self.U, self.V, norm.edges, norm.factors, *limits, n_sweeps)

    def bound(self, X: Array, t: float) -> float:
        """Bound the dual norm of A from above, given X = ``prox(A, t, ...)``."""
        sinks = self.V + X
        return max(t, float(np.sqrt(np.einsum("jc,jc->j", sinks, sinks).max())) / self.norm.rho)


@kernel
def _sweep(
    A: Array,
    U: Array,
    V: Array,
    edges: Indices,
    factors: Array,
    edge_limit: float,
    node_limit: float,
    n_sweeps: int,
) -> Array:
    n_nodes, n_components = A.shape
    X, new = np.empty_like(A), np.empty(n_components)
    for j in range(n_nodes):
        for c in range(n_components):
            X[j, c] = A[j, c] - V[j, c]
    for e in range(len(edges)):
        i, j, a, b = edges[e, 0], edges[e, 1], factors[e, 0], factors[e, 1]
        for c in range(n_components):
            X[i, c] -= a * U[e, c]
        for c in range(n_components):
            X[j, c] += b * U[e, c]
    # Most nodes soon drain completely, and nothing then changes between two of them.
    wet = np.ones(n_nodes, np.bool_)
    touched = np.ones(n_nodes, np.bool_)
    for _ in range(n_sweeps):
        for e in range(len(edges)):
            i, j, a, b = edges[e, 0], edges[e, 1], factors[e, 0], factors[e, 1]
            if not (wet[i] or wet[j]):
                continue
            step, size = _RELAXATION / (a * a + b * b), 0.0
            for c in range(n_components):
                new[c] = U[e, c] + step * (a * X[i, c] - b * X[j, c])
                size += new[c] * new[c]
            kept = edge_limit / np.sqrt(size) if size > edge_limit * edge_limit else 1.0
            for c in range(n_components):
                new[c] = kept * new[c] - U[e, c]
                U[e, c] += new[c]
                X[i, c] -= a * new[c]
            for c in range(n_components):
                X[j, c] += b * new[c]
            touched[i] = touched[j] = True
        for j in range(n_nodes):
            if not touched[j]:
                continue
            size = 0.0
            for c in range(n_components):
                new[c] = V[j, c] + X[j, c]
                size += new[c] * new[c]
            wet[j], touched[j] = size > node_limit * node_limit, False
            kept = node_limit / np.sqrt(size) if wet[j] else 1.0
            for c in range(n_components):
                V[j, c] = kept * new[c]
                X[j, c] = (1 - kept) * new[c]
    return X
