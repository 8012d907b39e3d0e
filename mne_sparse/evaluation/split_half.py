"""Prediction and reproducibility between halves of the data.

Two maps a and b, each over its deviation across the features, correlate at r. Their reproducible Z
map is (a + b) / std(a - b), whose variance is (1 + r) / (1 - r).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..resampling.matching import pair_up
from ..resampling.parallel import parallel_map
from ..resampling.units import Split
from ..solvers.arrays import Array, Indices
from ..solvers.factors.discriminant import canonical_variates, highest_order
from ..solvers.factors.likelihood import allowed_orders
from ..solvers.factors.spectrum import Spectrum

_N_ORDERS = 20
# The share of the highest prediction over chance that a best point must have.
_LEAST_GAIN = 0.5
# Identical maps would have an infinite Z.
_HIGHEST_CORRELATION = 1 - 1e-12


class Agreement(NamedTuple):
    """For one setting: each split's prediction and correlations, and the mean Z maps."""

    prediction: Array
    correlations: Array
    z: Array


@dataclass(frozen=True)
class MapSpace:
    """Maps as coordinates on orthonormal axes. ``flat`` is those of a constant map of unit norm."""

    flat: Array
    n_features: int

    @classmethod
    def of_features(cls, count: int) -> MapSpace:
        """Return the space whose axes are the features."""
        return cls(np.full(count, count**-0.5), count)

    def compare(self, a: Array, b: Array, reference: Array | None) -> tuple[Array, Array]:
        """Return r and Z of each map. Each half takes the order and signs of the reference.

        Aligning the halves to each other would raise r, even on noise.
        """
        a, b = self._unit(a), self._unit(b)
        if reference is not None:
            a, b = self._aligned(a, reference), self._aligned(b, reference)
        r = np.sum(a * b, axis=-1) - (a @ self.flat) * (b @ self.flat)
        spread = np.sqrt(2 * (1 - np.minimum(r, _HIGHEST_CORRELATION)) / self.n_features)
        return r, (a + b) / spread[..., None]

    def _unit(self, maps: Array) -> Array:
        squares = np.sum(maps**2, axis=-1)
        centred = squares - (maps @ self.flat) ** 2
        return maps / np.sqrt(np.where(centred > 1e-14 * squares, centred, np.inf))[..., None]

    def _aligned(self, maps: Array, reference: Array) -> Array:
        reference, aligned = self._unit(reference), np.zeros_like(reference)
        pairs = pair_up(reference @ maps.T - np.outer(reference @ self.flat, maps @ self.flat))
        aligned[pairs.first] = maps[pairs.second] * np.where(pairs.correlations < 0, -1, 1)[:, None]
        return aligned


def best_point(prediction: Array, reproducibility: Array, classes: Indices | None) -> int:
    """Return the column whose medians are nearest to (1, 1), of those that predict.

    A strong artefact can reproduce better than any signal, and would win while predicting nothing.
    """
    medians = np.median([prediction, reproducibility], axis=1)
    chance = 0.0 if classes is None else np.sum((np.bincount(classes) / len(classes)) ** 2)
    gains = medians[0] - chance
    is_idle = (gains < _LEAST_GAIN * gains.max()) & (gains.max() > 0)
    return int(np.where(is_idle, np.inf, np.nansum((1 - medians) ** 2, axis=0)).argmin())


def variate_agreements(
    whole: Spectrum,
    labels: Indices,
    orders: Indices | None,
    splits: list[Split],
    n_jobs: int | None,
) -> tuple[Indices, list[Agreement]]:
    """Judge canonical variates at each order, in the coordinates of the whole data's axes."""
    Q, n_classes, count = whole.scores(), int(labels.max()) + 1, whole.n_features
    space = MapSpace(whole.project(MapSpace.of_features(count).flat[None])[0], count)

    def decompose(split: Split) -> list[Spectrum]:
        return [Spectrum(Q[half], count) for half in split]

    fewest = min(len(half) for split in splits for half in split) - n_classes
    if orders is None:
        # Cleaning lowers the rank of a half, so only the decompositions tell the highest order.
        halves = [half for pair in parallel_map(decompose, splits[:3]) for half in pair]
        top = min(fewest, *(highest_order(half, n_classes) for half in halves))
        top = allowed_orders(None, top if top < _N_ORDERS else int(0.8 * top))[-1]
        orders = np.unique(np.geomspace(1, top, _N_ORDERS).round().astype(np.intp))
    grid, top = allowed_orders(orders, fewest), int(orders.max())
    reference = canonical_variates(
        whole, labels, allowed_orders(grid, highest_order(whole, n_classes))
    )
    reference_maps = reference.directions @ np.eye(top, whole.rank)

    def judge(split: Split) -> tuple[Array, Array, Array]:
        maps, prediction = [], np.zeros(len(grid))
        for half, (train, test) in zip(decompose(split), (split, split[::-1]), strict=True):
            own = allowed_orders(grid, highest_order(half, n_classes))
            model, axes = canonical_variates(half, labels[train], own), half.axes(top)
            posteriors = model.log_posteriors((Q[test] - half.mean) @ axes.T)
            prediction += np.exp(posteriors[:, np.arange(len(test)), labels[test]]).mean(axis=1) / 2
            maps.append(model.directions @ axes)
        if n_classes == 2:
            # The classes settle the sign, with no look at the other half.
            return prediction, *space.compare(maps[0], maps[1], None)
        r, z = zip(*map(space.compare, *maps, reference_maps, strict=True), strict=True)
        return prediction, np.array(r), np.array(z)

    judged = parallel_map(judge, splits, n_jobs=n_jobs, description="Splits")
    prediction, r, z = map(np.array, zip(*judged, strict=True))
    return grid, [
        Agreement(prediction[:, k], r[:, k, :order], z[:, k, :order].mean(axis=0))
        for k, order in enumerate(grid)
    ]
