"""A tensor seen as one matrix, whose rows run over its first modes and columns over the rest.

That takes no copy. One product with the matrix then serves all the modes of a side.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import reduce
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from .products import add_rows, fill, middle_products, row_products

#: A model of the matrix, as ``left @ right``.
Model = tuple[Array, Array]

# A block fits the cache, unless its rows or columns would then be too few to be read fast.
_BLOCK, _LEAST_RUN = 2**16, (4, 32)
# A product that is this many times smaller than the tensor may be held whole.
_SHRINKS = 4


class Unfolded:
    """The modes are in the order of memory: ours ``n`` is the caller's ``order[n]``.

    NaN is missing. ``energy`` is the sum of squares of the rest.
    """

    def __init__(self, X: NDArray[Any]) -> None:
        self.order = np.argsort([-abs(stride) for stride in X.strides], kind="stable")
        values = np.ascontiguousarray(X.transpose(self.order))
        self.shape = shape = values.shape
        self.split = min(range(1, X.ndim), key=lambda n: prod(shape[:n]) + prod(shape[n:]))
        self.matrix = values.reshape(prod(shape[: self.split]), -1)
        self.is_missing: NDArray[np.bool_] | None = None
        self.energy = self._energy()
        if np.isnan(self.energy):
            self.is_missing = np.isnan(self.matrix)
            self.energy = self._energy()

    @property
    def observed_share(self) -> float:
        """The share of the entries that are not missing."""
        return (
            1
            - (0 if self.is_missing is None else np.count_nonzero(self.is_missing))
            / self.matrix.size
        )

    def ours(self, items: Any) -> list[Any]:
        """Take an item for each mode from the caller's order to ours."""
        return [items[n] for n in self.order]

    def theirs(self, items: Any) -> list[Any]:
        """Take an item for each mode from our order to the caller's."""
        return [items[n] for n in np.argsort(self.order)]

    def without(self, hidden: NDArray[np.bool_]) -> Self:
        """Return the tensor with these entries missing too. They have the caller's modes."""
        other, mask = copy(self), np.empty(self.shape, bool)
        mask[...] = hidden.transpose(self.order)
        other.is_missing = mask.reshape(self.matrix.shape)
        if self.is_missing is not None:
            other.is_missing |= self.is_missing
        other.energy = other._energy()
        return other

    def blocks(
        self, model: Model | None = None, axis: int = 0, every: int = 1
    ) -> Iterator[tuple[slice, Array, float]]:
        """Yield runs of rows, or of columns, in double precision. They must not be changed.

        What is missing comes from the model, or else is zero. The third item is what that adds to
        the sum of squares.
        """
        count, length = self.matrix.shape[axis], self.matrix.shape[1 - axis]
        step = max(_BLOCK // length // 4 * 4, min(_LEAST_RUN[axis], count // 16), 1)
        for start in range(0, count, step * every):
            run = slice(start, start + step)
            rows, columns = (slice(None), run) if axis else (run, slice(None))
            block = np.ascontiguousarray(self.matrix[rows, columns], float)
            if self.is_missing is None:
                yield run, block, 0.0
                continue
            filled = model[0][rows] @ model[1][:, columns] if model else np.zeros(block.shape)
            squares = fill(block.ravel(), self.is_missing[rows, columns].ravel(), filled.ravel())
            yield run, filled, squares

    def times_right(self, right: Array, model: Model | None) -> Array:
        """Return ``right @ matrix.T``."""
        if self._is_plain:
            return row_products(self.matrix, right)
        return np.hstack([row_products(block, right) for _, block, _ in self.blocks(model)])

    def times_left(self, left: Array, model: Model | None) -> tuple[Array, float]:
        """Return ``left.T @ matrix``, and the sum of squares of the filled matrix."""
        out, energy = np.zeros((left.shape[1], self.matrix.shape[1])), self.energy
        if self._is_plain:
            add_rows(self.matrix, left, out)
            return out, energy
        for rows, block, squares in self.blocks(model):
            add_rows(block, left[rows], out)
            energy += squares
        return out, energy

    def error(self, model: Model) -> float:
        """Return the sum of the squared errors in the observed entries."""
        total = 0.0
        for rows, block, _ in self.blocks(model):
            residual = block - model[0][rows] @ model[1]
            total += np.vdot(residual, residual)
        return total

    def projected(
        self, bases: Sequence[Array], axis: int, model: Model | None
    ) -> tuple[Array, float]:
        """Multiply the modes of the side that is not ``axis`` by their bases.

        The sum of squares of the filled tensor is returned too.
        """
        side = self.sides()[1 - axis]
        n = min(side, key=lambda n: len(bases[n]) / self.shape[n])
        if self._is_plain and _SHRINKS * len(bases[n]) <= self.shape[n]:
            rest = [bases[m] if m in side and m != n else None for m in range(len(bases))]
            return multiplied(self._times_mode(bases[n], n), rest), self.energy
        left, right, parts = self.shape[: self.split], self.shape[self.split :], []
        energy = self.energy
        for _, block, squares in self.blocks(model, axis):
            energy += squares
            if axis:
                parts.append(multiplied(block.reshape(*left, -1), bases[: self.split]))
            else:
                parts.append(multiplied(block.reshape(-1, *right), [None, *bases[self.split :]]))
        Y = np.concatenate(parts, axis=-axis)
        return Y.reshape((*Y.shape[:-1], *right) if axis else (*left, *Y.shape[1:])), energy

    def sides(self) -> tuple[range, range]:
        """Return the modes of the rows, and those of the columns."""
        return range(self.split), range(self.split, len(self.shape))

    @property
    def _is_plain(self) -> bool:
        return self.is_missing is None and self.matrix.dtype in (np.float64, np.float32)

    def _times_mode(self, basis: Array, n: int) -> Array:
        X = self.matrix.reshape(prod(self.shape[:n]), self.shape[n], -1)
        if X.shape[2] == 1:
            Y = row_products(X.reshape(X.shape[:2]), np.ascontiguousarray(basis)).T
        else:
            Y = middle_products(X, np.ascontiguousarray(basis.T))
        return Y.reshape(*self.shape[:n], -1, *self.shape[n + 1 :])

    def _energy(self) -> float:
        return float(sum(np.vdot(block, block) for _, block, _ in self.blocks()))


def khatri_rao(factors: Sequence[Array]) -> Array:
    """Return each component's outer product over these modes, as a row."""
    return reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), factors)


def multiplied(X: Array, matrices: Sequence[Array | None]) -> Array:
    """Multiply each mode by its matrix, if it has one. What shrinks the most goes first."""
    steps = [(len(M) / M.shape[1], n, M) for n, M in enumerate(matrices) if M is not None]
    for _, n, M in sorted(steps, key=lambda step: step[:2]):
        before, after = X.shape[:n], X.shape[n + 1 :]
        if prod(after) == 1:
            X = X.reshape(-1, X.shape[n]) @ M.T
        else:
            X = M @ X.reshape(prod(before), X.shape[n], -1)
        X = X.reshape(*before, len(M), *after)
    return X
