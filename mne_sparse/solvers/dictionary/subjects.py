"""Each subject's time series U and maps V_s, for given group maps V.

For a subject's data Y, the best V_s of  f = (|Y - U V_s'|^2 + mu |V_s - V|^2) / 2  is

    V_s = V A + Y'B,    A = mu inv(U'U + mu I),    B = U inv(U'U + mu I).

So f, and the update of U, need only Y V, Y Y' and V'V. No V_s is formed until it is asked for.
All subjects are stacked along the first axis.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .reduction import Reduced, Single, summed_products

_TINY = 1e-30


class Products(NamedTuple):
    """Y V for each subject, and V'V."""

    YV: Array
    VV: Array


@dataclass(frozen=True)
class Subjects:
    """The subjects' data, and the bound on each one's |u|, which grows with their volumes."""

    data: Sequence[Reduced]
    radii: Array
    mu: float

    @cached_property
    def YY(self) -> Array:
        """Y Y' for each subject."""
        return np.array([subject.gram for subject in self.data])

    def products(self, V: Single) -> Products:
        """Multiply the data by the group's maps."""
        return Products(np.array([subject.times(V) for subject in self.data], float), gram(V))

    def regressed(self, products: Products) -> Array:
        """Return the least-squares U, of any size."""
        return products.YV @ np.linalg.pinv(products.VV, hermitian=True)

    def at_bound(self, U: Array) -> Array:
        """Scale each u to its bound."""
        norms = np.maximum(np.linalg.norm(U, axis=1, keepdims=True), _TINY)
        return U * (self.radii[:, None, None] / norms)

    def ridge(self, U: Array) -> tuple[Array, Array]:
        """Return A and B."""
        inverse = np.linalg.inv(U.mT @ U + self.mu * np.eye(U.shape[2]))
        return self.mu * inverse, U @ inverse

    def update(self, U: Array, products: Products, n_cycles: int) -> Array:
        """Return U after cycles that each minimise over V_s, and then over each u in turn."""
        (YV, VV), U = products, U.copy()
        for _ in range(n_cycles):
            A, B = self.ridge(U)
            YVs = YV @ A + self.YY @ B
            VsVs = A @ (VV @ A + YV.mT @ B) + B.mT @ YVs
            for m in range(U.shape[2]):
                size = np.maximum(VsVs[:, m, m, None], _TINY)
                u = U[:, :, m] + (YVs[:, :, m] - (U @ VsVs[:, :, m, None])[:, :, 0]) / size
                excess = np.sqrt(np.einsum("sr,sr->s", u, u)) / self.radii
                U[:, :, m] = u / np.maximum(excess, 1)[:, None]
        return U

    def misfit(self, U: Array, products: Products) -> float:
        """Return the sum of f at the best V_s, less what the reduction dropped."""
        cross = products.YV @ U.mT
        RR = self.YY - cross - cross.mT + U @ products.VV @ U.mT
        return float(np.einsum("sii->", RR) - np.vdot(RR @ U, self.ridge(U)[1])) / 2

    def quadratic(self, U: Array) -> tuple[Array, Single]:
        """Return Q and T such that the gradient of the sum of f is V Q - T."""
        A, B = self.ridge(U)
        T = summed_products(self.data, self.mu * B)
        return self.mu * (np.eye(U.shape[2]) - A).sum(axis=0), T

    def own_maps(self, U: Array, V: Single) -> Single:
        """Return V_s, if there is one subject."""
        (A,), (B,) = self.ridge(U)
        return V @ A.astype(np.float32) + self.data[0].transposed_times(B)


def gram(V: Single) -> Array:
    """Return V'V, summed in double precision."""
    exact = V.astype(float)
    return exact.T @ exact
