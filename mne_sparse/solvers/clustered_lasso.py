"""Lassos on the clusters of perturbed data, and how often they select each feature.

X has a standardised feature in each row. A draw takes some of its samples and scales each feature
at random; Ward's tree of that data gives the clusters at every scale. A draw does not depend on
the target, so it serves any number of targets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .arrays import Array, Indices
from .kernels import kernel
from .lasso import Features, LassoPath, lasso_path
from .ward import Nodes, cut, merge

Single = NDArray[np.float32]

# No cluster grows past this multiple of the mean size at the coarsest scale. In data with little
# smoothness, the features that were scaled down would otherwise all end up in one. A merge
# costs as much as the cluster has neighbours, so finer scales halve the limit, down to the least.
_LARGEST, _LEAST_LIMIT = 8, 256
_NO_SAMPLES = np.empty(0, np.intp)


class Draw(NamedTuple):
    """The samples, the factor of each feature, and the merges of Ward's tree."""

    samples: Indices
    factors: Single
    children: Nodes


class Scale(NamedTuple):
    """The clusters at one scale: each feature's cluster, its weight in it, and their means."""

    labels: Nodes
    weights: Array
    means: Single


class Tally(NamedTuple):
    """Sums over lassos, for each target and feature.

    ``counts`` are the lassos that select the feature, and ``evidence`` adds up the absolute
    correlation of its cluster with the target in those.
    """

    counts: Features
    evidence: Features
    weights: Features
    gap: float


@dataclass(frozen=True)
class ClusteredLasso:
    """The fits at ``n_clusters`` and at ``shares`` of the largest penalty, both falling."""

    X: Single
    graph: sparse.csr_array
    n_clusters: Sequence[int]
    shares: Array

    def draw(self, samples: Indices, factors: Single) -> Draw:
        """Cluster the perturbed data."""
        n_features, fewest = len(self.X), self.n_clusters[-1]
        if fewest >= n_features:
            return Draw(samples, factors, np.empty((0, 2), np.int32))
        points = self.X.take(samples, axis=1)
        points *= factors[:, None]
        stages = [(fewest, _LARGEST * n_features // fewest)]
        while stages[0][1] // 2 >= _LEAST_LIMIT:
            stages.insert(0, (2 * stages[0][0], stages[0][1] // 2))
        return Draw(samples, factors, merge(points, self.graph, stages))

    def scales(self, draw: Draw, held_out: Indices = _NO_SAMPLES) -> Iterator[Scale]:
        """Yield the clusters at each scale.

        Their means are over the draw's samples and then those held out, centred on the former.
        """
        n_features, means = len(self.X), self.X
        finer: Features = np.arange(n_features)
        totals: Features = draw.factors
        for count in self.n_clusters:
            labels, parents = cut(draw.children, n_features, count), np.empty(len(means), np.intp)
            parents[finer], sizes = labels, np.bincount(labels)
            pooled: Features = np.zeros((len(sizes), means.shape[1]), np.float32)
            _add_rows(pooled, parents, (totals / sizes[parents]).astype(np.float32), means)
            if means is self.X:
                pooled = pooled.take(np.r_[draw.samples, held_out], axis=1)
                pooled -= pooled[:, : len(draw.samples)].mean(axis=1, keepdims=True)
            finer, totals, means = labels, sizes, pooled
            yield Scale(labels, draw.factors / sizes[labels], means)

    def paths(self, scale: Scale, samples: Indices, targets: Array) -> Iterator[LassoPath]:
        """Yield the path of each target, with an intercept."""
        means = np.ascontiguousarray(scale.means[:, : len(samples)])
        for y in targets.take(samples, axis=1):
            # Rounding must not turn a constant target into a signal.
            yield lasso_path(means, (y - y.mean()) * (np.ptp(y) > 0), self.shares)

    def tally(self, draw: Draw, targets: Array) -> Tally:
        """Add up one draw's lassos over scales and penalties."""
        sums, gap = np.zeros((3, len(targets), len(self.X)), np.float32), 0.0
        for scale in self.scales(draw):
            for row, path in enumerate(self.paths(scale, draw.samples, targets)):
                sums[0, row] += _by_feature(scale, path)
                sums[1, row] += _by_feature(scale, path, path.cosines)
                sums[2, row] += _by_feature(scale, path, path.weights) * scale.weights
                gap = max(gap, path.gaps.max())
        return Tally(sums[0], sums[1], sums[2], gap)

    def highest_evidence(self, draws: Sequence[Draw], targets: Array) -> tuple[Array, float]:
        """Return each target's highest evidence, added up over the draws, and the largest gap."""
        evidence, gap = np.zeros((len(targets), len(self.X))), 0.0
        for draw in draws:
            for scale in self.scales(draw):
                for row, path in enumerate(self.paths(scale, draw.samples, targets)):
                    evidence[row] += _by_feature(scale, path, path.cosines)
                    gap = max(gap, path.gaps.max())
        return evidence.max(axis=1), gap

    def errors(self, draw: Draw, held_out: Indices, targets: Array) -> Array:
        """Return the squared error on held-out samples, for each scale and penalty."""
        errors = np.zeros((len(self.n_clusters), len(self.shares)))
        for row, scale in zip(errors, self.scales(draw, held_out), strict=True):
            for y, path in zip(targets, self.paths(scale, draw.samples, targets), strict=True):
                fits = np.full((len(self.shares), len(held_out)), y[draw.samples].mean())
                terms = path.weights[:, None] * scale.means[path.features, len(draw.samples) :]
                np.add.at(fits, path.penalties, terms)
                row += np.sum((y[held_out] - fits) ** 2, axis=1)
        return errors


@kernel
def _add_rows(totals: Single, places: Indices, weights: Single, rows: Single) -> None:
    """Add each weighted row to its place, several times faster than a sparse product does."""
    for j in range(len(rows)):
        total, weight, row = totals[places[j]], weights[j], rows[j]
        for i in range(len(row)):
            total[i] += weight * row[i]


def _by_feature(scale: Scale, path: LassoPath, values: Array | None = None) -> Features:
    """Add up values, by default ones, over the penalties, and give each feature its cluster's."""
    return np.bincount(path.features, values, len(scale.means)).take(scale.labels)
