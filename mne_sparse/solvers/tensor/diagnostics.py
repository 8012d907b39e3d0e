"""Whether a PARAFAC fit can be trusted."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from .fit import Fit
from .unfolded import Unfolded, khatri_rao, multiplied

_LOST_RANK = 1e-6


def congruences(first: Sequence[Array], second: Sequence[Array]) -> Array:
    """Return the cosine between each pair of components: the product of those in every mode."""
    return np.prod([a @ b.T for a, b in zip(first, second, strict=True)], axis=0)


def is_redundant(fit: Fit) -> bool:
    """Tell whether a component is empty, or could be traded for others at no loss."""
    grams, own = np.array([U @ U.T for U in fit.factors]), np.eye(len(fit.factors), dtype=bool)
    others = np.where(own[:, :, None, None], 1.0, grams).prod(axis=1)
    least, values = np.linalg.eigvalsh(others).min(), np.linalg.eigvalsh(grams)
    # Within the spans of the factors, more parameters than entries leave a family of solutions.
    spans = np.sum(values > _LOST_RANK * values[:, -1:], axis=1, dtype=float)
    is_loose = np.sum(spans > 1) > 2 and len(fit.core) * (np.sum(spans - 1) + 1) > spans.prod()
    return bool(is_loose or least < _LOST_RANK or fit.core.min() < _LOST_RANK * fit.core.max())


def core_consistency(tensor: Unfolded, fit: Fit) -> float:
    """Return ``100 (1 - |core - I|^2 / F)`` for the core that best fits with these factors.

    Each mode takes an equal root of the weights. If a mode is shorter than F, many cores fit alike,
    and the one nearest to I is taken. That is I plus the core of the residual.
    """
    root = (fit.core / fit.core.max()) ** (1 / len(fit.factors))
    factors = [root[:, None] * U for U in tensor.ours(fit.factors)]
    left, right = khatri_rao(factors[: tensor.split]), khatri_rao(factors[tensor.split :])
    model = fit.core.max() * left.T, right
    inverses = []
    for U in factors:
        _, values, axes = np.linalg.svd(U, full_matrices=False)
        kept = values > _LOST_RANK * values[0]
        inverses.append(axes[kept] / values[kept, None])
    core = multiplied(tensor.projected(inverses, 0, model)[0], inverses[: tensor.split])
    own = [U @ inverse.T for U, inverse in zip(factors, inverses, strict=True)]
    identity = khatri_rao(own[: tensor.split]).T @ khatri_rao(own[tensor.split :])
    excess = core.ravel() / fit.core.max() - identity.ravel()
    return float(100 * (1 - excess @ excess / len(fit.core)))
