"""The exact posterior of sources that are mixtures of Gaussians, as a sum over their joint states.

State q has the weight w, the means mu and the variances V. Its posterior covariance is
G = (J + V^-1)^-1 and its mean G (h + V^-1 mu). Its log evidence is quadratic in h, so one product
gives that of all states, and another all the sums that EM needs.
"""

from itertools import product

import numpy as np

from ..arrays import Array
from .mean_field import Posterior

_CHUNK_VALUES = 2**17
# The variance that stands for a binary source's none.
_POINT = 1e-8


def exact_posterior(h: Array, J: Array, shape: Array) -> Posterior:
    """Return the posterior; ``shape`` is weights, means and variances, as (3, sources, parts)."""
    count, n_parts = shape.shape[1:]
    states = np.array(list(product(range(n_parts), repeat=count)))
    w, mu, V = shape[:, np.arange(count), states]
    V = np.maximum(V, _POINT)
    G = np.linalg.inv(J + np.eye(count) / V[:, None])
    b = np.einsum("qij,qj->qi", G, mu / V)
    constant = np.linalg.slogdet(G)[1] + np.sum(
        2 * np.log(w) - np.log(V) + (b - mu) * mu / V, axis=1
    )
    rows, columns = np.triu_indices(count)
    quadratic = G[:, rows, columns] * np.where(rows == columns, 0.5, 1)
    exponents = np.column_stack([constant / 2, b, quadratic]).T
    gains = np.concatenate([b[:, :, None], G], axis=2).reshape(len(states), -1)

    means, evidence, sums = np.empty_like(h), np.empty(len(h)), np.zeros_like(exponents)
    step = max(_CHUNK_VALUES // len(states), 64)
    for start in range(0, len(h), step):
        own, part = slice(start, start + step), h[start : start + step]
        terms = np.column_stack([np.ones(len(part)), part, part[:, rows] * part[:, columns]])
        shares = terms @ exponents
        top = shares.max(axis=1, keepdims=True)
        shares -= top
        np.exp(np.maximum(shares, -50, out=shares), out=shares)
        total = shares.sum(axis=1, keepdims=True)
        evidence[own], terms = (top + np.log(total))[:, 0], terms / total
        sums += terms.T @ shares
        means[own] = np.einsum(
            "tij,tj->ti", (shares @ gains).reshape(len(part), count, -1), terms[:, : count + 1]
        )

    sizes, squares = sums[0], np.empty_like(G)
    squares[:, rows, columns] = squares[:, columns, rows] = sums[count + 1 :].T
    first = np.einsum("qij,qj->qi", G, sums[1 : count + 1].T)
    cross = first[:, :, None] * b[:, None]
    second = (
        G @ squares @ G + cross + cross.mT + sizes[:, None, None] * (G + b[:, :, None] * b[:, None])
    )
    each = sizes[:, None] + 0 * b, first + sizes[:, None] * b, second.diagonal(axis1=1, axis2=2)
    moments = np.einsum("mqi,qip->mip", np.array(each), states[:, :, None] == np.arange(n_parts))
    return Posterior(means, second.sum(axis=0) - means.T @ means, evidence, moments, 0)
