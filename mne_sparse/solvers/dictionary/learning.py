"""From subjects that are read one at a time to the fitted dictionary.

The first reading keeps each subject's principal components, for group ICA and a first descent. The
second keeps the time series of those first maps instead, and measures mu.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Array
from ..checks import warn_series_moving
from .descent import Dictionary, descend
from .priors import Lasso, SmoothLasso, TotalVariation
from .reduction import Reduced, Single
from .start import group_ica, noise_level
from .subjects import Subjects
from .variability import split_half_moments, variance_ratio

#: Applies a function to each subject, as (volumes, features) with variances of one or zero.
Reader = Callable[[Callable[[Single], Any]], list[Any]]

PRIORS = "smooth_lasso", "tv_l1", "l1"
# Priors smooth over this share of a map's radius, so that the size of the voxels does not matter.
_SMOOTHING, _FLATTENING, _N_PROBES = 0.09, 0.04, 7
_ROWS_PER_MAP = 2
# A feature's noise is estimated as if this many more volumes had shown nothing but noise.
_PRIOR_VOLUMES = 2
# Until mu is known, subjects are held close to the group.
_FIRST_MU, _FIRST_CYCLES = 10.0, 50
_SERIES_TOL, _SERIES_CYCLES, _MAX_SERIES_ROUNDS = 1e-4, 5, 200


class Options(NamedTuple):
    """What is asked for. ``alpha`` is in deviations of the maps' noise; ``mu`` may be None."""

    n_maps: int
    prior: str
    positive: bool
    alpha: float
    mu: float | None
    tol: float
    max_iter: int


@dataclass(frozen=True)
class Group:
    """Group maps, and what else it takes to fit a subject to them."""

    V: Single
    mu: float
    mean_length: float

    def reduce(self, Y: Single) -> Reduced:
        """Reduce a subject, guided by the maps."""
        return _reduced(Y, self.V.shape[1], self.mean_length, self.V)

    def subjects(self, data: Sequence[Reduced]) -> Subjects:
        """Bound each subject's series so that their mean square is the same."""
        lengths = np.array([len(subject.basis) for subject in data])
        return Subjects(data, np.sqrt(lengths / self.mean_length), self.mu)

    def fit_subject(self, Y: Single) -> tuple[Single, Array]:
        """Return a new subject's :meth:`results`, with the group's maps held."""
        subject = self.reduce(Y)
        one = self.subjects([subject])
        products = one.products(self.V)
        U = one.at_bound(one.regressed(products))
        for _ in range(_MAX_SERIES_ROUNDS):
            last, U = U, one.update(U, products, _SERIES_CYCLES)
            if np.mean((U - last) ** 2) <= _SERIES_TOL**2 * np.mean(U**2):
                break
        else:
            warn_series_moving()
        return self.results(subject, U[0])

    def gains(self, subject: Reduced) -> Single:
        """Return each feature's deviation over that of its noise: what the maps' series leave.

        Standardising flattens the peaks of the maps, and these factors restore them.
        """
        n_volumes, n_maps = len(subject.basis), self.V.shape[1]
        rows = subject.codes[:n_maps] * subject.steps[:n_maps]
        left = n_volumes - np.float32(self.mean_length) * np.einsum("rj,rj->j", rows, rows)
        freedom = max(n_volumes - n_maps, 0) + _PRIOR_VOLUMES
        return np.sqrt(freedom / (np.maximum(left, 0) + _PRIOR_VOLUMES))

    def results(self, subject: Reduced, U: Array) -> tuple[Single, Array]:
        """Return a subject's maps over their noise, and series with a mean square up to one."""
        maps = self.subjects([subject]).own_maps(U[None], self.V)
        return maps.T * self.gains(subject), subject.basis @ U * np.sqrt(self.mean_length)


def learn(
    read: Reader,
    mean_length: float,
    graph: sparse.csr_array | None,
    options: Options,
    rng: np.random.Generator,
) -> tuple[Group, list[Reduced], Dictionary]:
    """Return the group, each subject's reduced data, and the end of the descent."""
    data = read(lambda Y: _reduced(Y, options.n_maps, mean_length))
    group = Group(group_ica(data, options.n_maps, rng), _FIRST_MU, mean_length)
    group, U = _scaled(group, data)
    level = noise_level(group.V)
    prior = _prior(options, None if graph is None else _among(graph, group.V.any(axis=1)), level)

    def fit(group: Group, data: Sequence[Reduced], U: Array, max_iter: int) -> Dictionary:
        # The data's curvature in V: lam over it is the threshold on the subjects' mean map.
        curvature = len(data) * group.mu / (1 + group.mu)
        lam = np.full(options.n_maps, options.alpha * level * curvature)
        return descend(group.subjects(data), prior, group.V, U, lam, options.tol, max_iter)

    first = Group(fit(group, data, U, _FIRST_CYCLES).V, _FIRST_MU, mean_length)
    del data
    pairs = read(lambda Y: (first.reduce(Y), split_half_moments(Y, first.V)))
    data, moments = [pair[0] for pair in pairs], np.sum([pair[1] for pair in pairs], axis=0)
    mu = options.mu or variance_ratio(moments, mean_length)
    group, U = _scaled(Group(first.V, mu, mean_length), data)
    found = fit(group, data, U, options.max_iter)
    return Group(found.V, mu, mean_length), data, found


def _reduced(Y: Single, n_maps: int, mean_length: float, guide: Single | None = None) -> Reduced:
    return Reduced.of(Y, _ROWS_PER_MAP * n_maps, guide).scaled(mean_length**-0.5)


def _scaled(group: Group, data: Sequence[Reduced]) -> tuple[Group, Array]:
    """Scale the maps so that their least-squares series are at their bounds, and return those."""
    subjects = group.subjects(data)
    U = subjects.regressed(subjects.products(group.V))
    sizes = np.mean(np.linalg.norm(U, axis=1) / subjects.radii[:, None], axis=0)
    return replace(group, V=group.V * sizes.astype(np.float32)), subjects.at_bound(U)


def _among(graph: sparse.csr_array, kept: Any) -> sparse.csr_array:
    """Cut the edges of the other features, so that no map spreads to where there are no data."""
    choice = sparse.diags_array(kept.astype(float))
    return sparse.csr_array(choice @ graph @ choice != 0)


def _prior(options: Options, graph: sparse.csr_array | None, level: float) -> Lasso:
    if graph is None or options.prior == "l1":
        return Lasso(options.positive)
    radius = _map_radius(graph, options.n_maps)
    if options.prior == "tv_l1":
        return TotalVariation(options.positive, graph, _FLATTENING * radius)
    return SmoothLasso(options.positive, graph, (_SMOOTHING * radius) ** 2 / level)


def _map_radius(graph: sparse.csr_array, n_maps: int) -> float:
    """Return how many steps along the edges typically reach one map's share of the features."""
    linked = np.flatnonzero(np.diff(graph.indptr))
    if not len(linked):
        return 1.0
    probes = linked[np.linspace(0, len(linked) - 1, _N_PROBES + 2, dtype=int)[1:-1]]
    steps = np.sort(sparse.csgraph.dijkstra(graph, indices=probes, unweighted=True))
    reached = steps[:, : 1 + len(linked) // n_maps]
    return float(np.median(np.max(reached, axis=1, where=np.isfinite(reached), initial=1)))
