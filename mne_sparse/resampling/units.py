"""The parts of the data that are independent of each other, and folds and halves made of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..solvers.arrays import Indices
from .dependence import serial_dependence
from .groups import N_FOLDS, is_constant_in

Split = tuple[Indices, Indices]

_N_BLOCKS, _GAPS_PER_BLOCK, _DRAWS = 10, 4, 200


@dataclass(frozen=True)
class Units:
    """Each sample's unit, from 0, and how many samples must lie between the sides of a split.

    ``kind`` is ``"groups"``, ``"epochs"``, ``"blocks"`` or ``"samples"``.
    """

    labels: Indices
    kind: str
    gap: int = 0

    @classmethod
    def of(
        cls, X: NDArray[Any], groups: Indices, epochs: Indices | None, target: Any = None
    ) -> Units:
        """Take the groups; or else runs of epochs, blocks of correlated samples, or each sample."""
        if groups.any():
            return cls(groups, "groups")
        if epochs is not None and (count := int(epochs.max()) + 1) > 1:
            return cls(epochs * min(_N_BLOCKS, count) // count, "epochs")
        if not (reach := serial_dependence(X, target).reach):
            return cls(np.arange(len(X)), "samples")
        # With many features, a correlation too faint to measure still leaks.
        return cls(np.arange(len(X)) * _N_BLOCKS // len(X), "blocks", 2 * reach)

    @property
    def count(self) -> int:
        """The number of units."""
        return int(self.labels.max()) + 1

    @property
    def n_folds(self) -> int:
        """The default for choosing an order: every block, if a fold's gaps are as long as one."""
        return _N_BLOCKS if 2 * self.gap * _N_BLOCKS >= len(self.labels) else N_FOLDS

    def folds(self, n_folds: int, rng: np.random.Generator, classes: Any = None) -> list[Split]:
        """Return training and test samples, with each unit in one test set."""
        n_folds, places = min(n_folds, self.count), np.arange(self.count)
        for draw in range(_DRAWS):
            if draw or self.kind == "samples" or self._are_of_one(classes):
                fold = np.argsort(self._shuffled(rng, classes)) % n_folds
            else:
                fold = places * n_folds // self.count
            tests = [fold[self.labels] == k for k in range(n_folds)]
            splits = [(_away_from(test, self.gap), np.flatnonzero(test)) for test in tests]
            if all(_has_all(classes, train) for train, _ in splits):
                return splits
        raise self._too_rare()

    def halves(self, count: int, rng: np.random.Generator, classes: Any = None) -> list[Split]:
        """Return distinct random halves, each with every class; fewer if there are no more."""
        found: dict[bytes, Split] = {}
        for _ in range(_DRAWS + 20 * count):
            side = self._half(rng, classes)
            side ^= ~side[0]
            pair = _away_from(~side, self.gap // 2), _away_from(side, self.gap // 2)
            if all(_has_all(classes, half) for half in pair):
                found.setdefault(side.tobytes(), pair)
            if len(found) == count:
                break
        if not found:
            raise self._too_rare()
        return list(found.values())

    def _half(self, rng: np.random.Generator, classes: Any) -> NDArray[np.bool_]:
        if self.kind != "blocks":
            turns = np.argsort(self._shuffled(rng, classes)) + rng.integers(2)
            return turns[self.labels] % 2 == 0
        # Blocks are long beside the gaps, and start anywhere.
        n = len(self.labels)
        count = 2 * int(np.clip(n // (2 * _GAPS_PER_BLOCK * self.gap), 1, _N_BLOCKS // 2))
        blocks = np.roll(np.arange(n) * count // n, rng.integers(n))
        return rng.permutation(count)[blocks] % 2 == 0

    def _are_of_one(self, classes: Any) -> bool:
        return (
            classes is not None and self.kind != "blocks" and is_constant_in(self.labels, classes)
        )

    def _shuffled(self, rng: np.random.Generator, classes: Any) -> Indices:
        """Return the units in a random order; class by class, if each has one."""
        order = rng.permutation(self.count)
        if not self._are_of_one(classes):
            return order
        own = classes[np.unique(self.labels, return_index=True)[1]]
        return order[np.argsort(own[order], kind="stable")]

    def _too_rare(self) -> ValueError:
        return ValueError(
            f"The {self.count} {self.kind} cannot be split so that each side has every class. Each "
            "class must occur in two independent parts: pass groups, or leave rare classes out."
        )


def _away_from(other: NDArray[np.bool_], gap: int) -> Indices:
    return np.flatnonzero(~ndimage.maximum_filter1d(other, 2 * gap + 1, mode="constant"))


def _has_all(classes: Any, samples: Indices) -> bool:
    return classes is None or len(np.unique(classes[samples])) == classes.max() + 1
