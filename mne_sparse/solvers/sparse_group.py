"""The l21 + l1 norm of time-frequency coefficients, its dual norm and its proximal operator.

With z_jk the parts of atom k of source j, and Z_j all of that source's,

    phi(Z) = sum_j (b_j |Z_j| + sum_k a_jk |z_jk|).

The proximal operator shrinks each atom by a_jk, and then each source by b_j. The dual norm
of Z_j is the t at which these two steps, scaled by t, just leave nothing:

    |soft(Z_j, t a_j)| = t b_j.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .gabor import Real

_MAX_NEWTON_STEPS = 100


def moduli(Z: Real) -> Real:
    """Return the norm of each atom of each source, as (atoms, sources)."""
    return np.sqrt(np.einsum("kpj,kpj->kj", Z, Z))


@dataclass(frozen=True)
class L21L1:
    """The l21 + l1 norm of coefficients of shape (atoms, parts, sources).

    The parts of an atom, real and imaginary for each orientation, are zero together.

    Parameters
    ----------
    l1 : ndarray, shape (n_atoms, 1) or (n_atoms, n_sources)
        The weight of each atom's norm.
    l21 : float | ndarray, shape (n_sources,)
        The weight of each source's norm.
    """

    l1: Array
    l21: float | Array

    def values(self, Z: Array) -> Array:
        """Return the penalty of each source."""
        return self.of_moduli(moduli(Z))

    def prox(self, Y: Array, threshold: float) -> Array:
        """Return the Z that minimises ``|Z - Y|^2 / 2 + threshold * sum(values(Z))``."""
        sizes = moduli(Y)
        kept = self.shrink_atoms(sizes, threshold)
        norms = source_norms(kept)
        return resized(Y, sizes, kept * ratio(np.maximum(norms - threshold * self.l21, 0.0), norms))

    def dual_norms(self, Z: Real) -> Real:
        """Return the dual norm of each source's coefficients."""
        sizes = moduli(Z)
        t = (sizes / (self.l1 + self.l21).astype(Z.dtype)).max(axis=0)
        for _ in range(_MAX_NEWTON_STEPS):
            previous, t = t, self.towards_dual_norms(sizes, t)
            if np.all(t - previous <= 8 * np.finfo(Z.dtype).eps * t):
                break
        return np.maximum(t, previous)

    def towards_dual_norms(self, sizes: Real, t: Real) -> Real:
        """Take a Newton step from t. It ends above t if the dual norm is, and never above that."""
        kept = self.shrink_atoms(sizes, t)
        norms = source_norms(kept)
        # This is <Z, soft(Z)> / phi(soft(Z)), which no dual norm can be under.
        return t + ratio(norms * (norms - t * self.l21), self.of_moduli(kept)).astype(t.dtype)

    def shrink_atoms(self, sizes: Real, threshold: float | Real) -> Real:
        """Return the moduli that the first step of the proximal operator leaves."""
        kept = sizes - self.l1.astype(sizes.dtype, copy=False) * threshold
        return np.maximum(kept, 0, out=kept)

    def of_moduli(self, sizes: Real) -> Array:
        """Return the penalty of each source, given :func:`moduli`."""
        l1 = self.l1.astype(sizes.dtype, copy=False)
        return np.einsum("kj,kj->j", l1, sizes) + self.l21 * source_norms(sizes)


def source_norms(sizes: Real) -> Real:
    """Return the norm of each source, given :func:`moduli`."""
    return np.sqrt(np.einsum("kj,kj->j", sizes, sizes))


def resized(Z: Real, sizes: Real, wanted: Real) -> Array:
    """Scale each atom from its modulus to the wanted one."""
    return Z * ratio(wanted, sizes)[:, None]


def ratio(top: Real, bottom: Real) -> Array:
    """Divide, with 0 / 0 = 0."""
    return top / np.maximum(bottom, np.finfo(bottom.dtype).tiny)
