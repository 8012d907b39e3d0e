"""The singular value decomposition of centred data, X - mean = U diag(s) V'.

It comes from the smaller of the two Gram matrices, in double precision. The data are centred a
few rows or columns at a time, so nothing has their size, and V is formed only where it is needed.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Indices
from ..memory import require_memory

# Eigenvalues this far below the largest are the rounding of single-precision data.
_NULL_LEVEL = 1e-12
# Past a few strong components, only what is left of a lost rank lies under such a fall.
_CLIFF, _N_STRONG, _SAMPLES_PER_FEATURE = 1e3, 8, 5
_CHUNK_VALUES, _CACHED_VALUES = 2**20, 2**17


class Spectrum:
    """The principal axes of the rows of X, which it keeps without a copy.

    ``powers`` are the squared singular values that are not rounding, the largest first.
    ``n_features`` says that X holds coordinates in a subspace of that many dimensions.
    """

    def __init__(self, X: NDArray[Any], n_features: int | None = None) -> None:
        self.X, self.mean = X, X.mean(axis=0, dtype=float)
        self.n_samples, self.n_features = len(X), n_features or X.shape[1]
        self._is_wide = len(X) <= X.shape[1]
        job = "Decomposing {:,} samples of {:,} features".format(*X.shape)
        require_memory(32 * min(X.shape) ** 2, job, "Use fewer of either.")
        gram = np.zeros((min(X.shape),) * 2)
        for _, part in self._centred():
            gram += part @ part.T if self._is_wide else part.T @ part
        self.powers, self._vectors = eigenpairs(gram, X.shape)
        self.rank = len(self.powers)

    @cached_property
    def dimension(self) -> int:
        """The dimension of the space that new samples will lie in.

        It is the rank if features depend on each other, as after a reference or an inverse
        operator. If only samples do, as after detrending, each new one brings a new direction.
        """
        if self.n_samples > self.n_features:
            return self.rank
        early = self.scores()[: 2 * self.n_samples // 3] / np.sqrt(self.powers)
        is_spanned = len(early) > self.rank and np.linalg.svdvals(early)[-1] > 1e-3
        return self.rank if is_spanned else self.n_features

    @property
    def most_components(self) -> int:
        """The highest order that leaves a variance for any direction that new samples can take."""
        return self.rank - (self.dimension > self.rank)

    @property
    def sound_orders(self) -> Indices:
        """The orders to search. Near the number of samples, the likelihood has no bound."""
        return np.arange(1, max(min(self.most_components, self.n_samples // 2), 1) + 1)

    def scores(self, count: int | None = None) -> Array:
        """Return the projections of the samples on the first axes, U diag(s)."""
        vectors = self._vectors[:, :count]
        if self._is_wide:
            return vectors * np.sqrt(self.powers[:count])
        return np.concatenate([part @ vectors for _, part in self._centred()])

    def compact(self) -> Array:
        """Return rows with the distances of the samples, in no more columns than there are rows."""
        return self.scores() if self._is_wide else self.X

    def axes(self, count: int | None = None) -> Array:
        """Return the first rows of V'."""
        return self.to_features(np.eye(self.rank)[:count])

    def to_features(self, coordinates: Array) -> Array:
        """Return rows of coordinates on the axes as rows of features."""
        if not self._is_wide:
            return coordinates @ self._vectors.T
        weights = (coordinates / np.sqrt(self.powers)) @ self._vectors.T
        maps = np.empty((len(weights), self.X.shape[1]))
        for columns, part in self._centred():
            np.matmul(weights, part, out=maps[:, columns])
        return maps

    def project(self, centred: Array) -> Array:
        """Return the coordinates of these rows on all axes."""
        if not self._is_wide:
            return centred @ self._vectors
        products = sum(centred[:, columns] @ part.T for columns, part in self._centred())
        return products @ (self._vectors / np.sqrt(self.powers))

    def _centred(self) -> Iterator[tuple[slice, Array]]:
        step = max(_CHUNK_VALUES // min(self.X.shape), min(self.X.shape))
        for start in range(0, max(self.X.shape), step):
            own = slice(start, start + step)
            yield own, self.X[:, own] - self.mean[own] if self._is_wide else self.X[own] - self.mean


def eigenpairs(gram: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Return those that are not rounding, the largest first, for data of this shape."""
    powers, vectors = np.linalg.eigh(gram)
    rank = int(np.sum(powers > _NULL_LEVEL * powers[-1]))
    if not rank:
        raise ValueError("The samples are all the same, so they have no components.")
    if shape[0] >= _SAMPLES_PER_FEATURE * shape[1]:
        rank = min(rank, _above_cliff(gram))
    return powers[::-1][:rank].copy(), np.ascontiguousarray(vectors[:, ::-1][:, :rank])


def moments(X: NDArray[Any], rows: Indices, origin: Array) -> Array:
    """Return the sums of products of these rows less ``origin``, with a last feature of ones."""
    sums = np.zeros((X.shape[1] + 1,) * 2)
    for own in np.array_split(rows, 1 + len(rows) * X.shape[1] // _CACHED_VALUES):
        part = X[own] - origin
        sums[:-1, :-1] += part.T @ part
        sums[-1, :-1] += np.ones(len(part)) @ part
    sums[:, -1] = sums[-1]
    sums[-1, -1] = len(rows)
    return sums


def compact(X: NDArray[Any]) -> Array:
    """Return what :meth:`Spectrum.compact` does, with no work if X has few columns."""
    return Spectrum(X).scores() if len(X) <= X.shape[1] else X


def _above_cliff(scatter: Array) -> int:
    """Return the rank that was there before the data were rounded, as in a 16-bit file."""
    spread = np.sqrt(np.maximum(scatter.diagonal(), np.finfo(float).tiny))
    values = np.linalg.eigvalsh(scatter / spread / spread[:, None])[::-1]
    cliffs = np.flatnonzero(values[:-1] > _CLIFF * values[1:]) + 1
    return int(cliffs[cliffs > _N_STRONG].min(initial=len(values)))
