"""A subject's data, reduced to the directions in time that matter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ..arrays import Array

Single = NDArray[np.float32]

_INT16 = np.iinfo(np.int16).max
# A direction with less than this share of the typical variance is rounding.
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Reduced:
    """The data Y of shape (volumes, features) as ``basis @ rows``, plus a rest that is dropped.

    Rows are kept in 16 bits, so twice as many as there are maps take the room of the maps.
    """

    basis: Array
    codes: NDArray[np.int16]
    steps: Single
    #: The products of the rows with each other.
    gram: Array

    @classmethod
    def of(cls, Y: Single, n_rows: int, guide: Single | None = None) -> Reduced:
        """Keep the time series of the ``guide``'s maps, and then the principal components.

        Weak networks are not among a subject's own components. Short runs are padded with zeros.
        """
        products = (Y @ Y.T).astype(float)
        total, kept = float(products.trace()), np.empty((len(Y), 0))
        if guide is not None:
            kept = linalg.orth((Y @ guide).astype(float), _ROUNDING)
            products -= kept @ (kept.T @ products)
            products -= (products @ kept) @ kept.T
        n_more = min(n_rows - kept.shape[1], len(Y))
        variances, vectors = linalg.eigh(products, subset_by_index=(len(Y) - n_more, len(Y) - 1))
        basis = np.hstack([kept, vectors[:, variances > _ROUNDING * total / len(Y)]])
        basis = np.pad(basis, ((0, 0), (0, n_rows - basis.shape[1])))
        rows = basis.T.astype(np.float32) @ Y
        steps = np.maximum(abs(rows).max(axis=1, keepdims=True), 1e-30) / _INT16
        codes = np.rint(np.divide(rows, steps, out=rows), out=rows)
        gram = (codes @ codes.T).astype(float) * steps * steps.T
        return cls(basis, codes.astype(np.int16), steps, gram)

    def scaled(self, factor: float) -> Reduced:
        """Return the reduction of Y times this."""
        steps = np.float32(factor) * self.steps
        return Reduced(self.basis, self.codes, steps, factor**2 * self.gram)

    def times(self, V: Single) -> Single:
        """Return ``rows @ V``."""
        return self.steps * (self.codes.astype(np.float32) @ V)

    def transposed_times(self, B: NDArray[np.floating]) -> Single:
        """Return ``rows.T @ B``."""
        return self.codes.astype(np.float32).T @ (self.steps * B).astype(np.float32)


def summed_products(data: Sequence[Reduced], factors: Iterable[NDArray[np.floating]]) -> Single:
    """Return the sum over subjects of ``rows.T @ B``, holding one term at a time."""
    terms = (subject.transposed_times(B) for subject, B in zip(data, factors, strict=True))
    total = next(terms)
    for term in terms:
        total += term
    return total
