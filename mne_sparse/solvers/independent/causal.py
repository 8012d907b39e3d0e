"""A sparse structural model, x = B x + e, from ICA: its unmixing matrix is I - B.

B_ij is the effect of j on i. The rows of the unmixing matrix are put in the order, and on the
scale, that gives it a diagonal of ones. The weakest entries go until no cycle is left, which orders
the variables, and each is then regressed on those before it by an adaptive lasso.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import lars_path_gram

from ..arrays import Array, Indices
from ..factors.likelihood import bic_penalty


def dense_effects(unmixing: Array) -> Array:
    """Return I - W, for the unmixing matrix of standardised variables."""
    rows, columns = linear_sum_assignment(-np.log(np.maximum(abs(unmixing), 1e-300)))
    W = unmixing[rows[np.argsort(columns)]]
    return np.eye(len(W)) - W / W.diagonal()[:, None]


def causal_order(effects: Array) -> Indices:
    """Return the variables, causes first. Each effect is kept unless stronger ones oppose it."""
    reaches = np.eye(len(effects), dtype=bool)
    for place in np.argsort(-abs(effects), axis=None):
        effect, cause = np.unravel_index(place, effects.shape)
        if not (reaches[effect, cause] or reaches[cause, effect]):
            reaches[np.ix_(reaches[:, cause], reaches[effect])] = True
    return np.argsort(reaches.sum(axis=0))


def sparse_effects(correlations: Array, order: Indices, n_samples: float) -> Array:
    """Regress each variable on the set of earlier ones that BIC picks along the lasso's path."""
    B = np.zeros_like(correlations)
    for place, i in enumerate(order[1:], 1):
        before = order[:place]
        gram, products = correlations[np.ix_(before, before)], correlations[before, i]
        weights = abs(np.linalg.solve(gram, products))
        weights /= weights.max() or 1.0
        scaled = {"Xy": weights * products, "Gram": gram * np.outer(weights, weights)}
        path = lars_path_gram(**scaled, n_samples=1, method="lasso")[2]
        lowest = 0.0
        for kept in path.T != 0:
            own = np.linalg.solve(gram[np.ix_(kept, kept)], products[kept])
            # Each of the many edges that are possible has to earn its place among them.
            penalty = bic_penalty(kept.sum(), n_samples) + kept.sum() * np.log(len(B)) / n_samples
            if (loss := np.log(max(1 - own @ products[kept], 1e-300)) / 2 + penalty) < lowest:
                lowest, B[i] = loss, 0.0
                B[i, before[kept]] = own
    return B
