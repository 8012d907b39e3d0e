"""The graphical lasso of a sample, at a given alpha or at a given density."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from ..hosts.messages import warn
from ..solvers.arrays import Array
from ..solvers.checks import warn_not_converged
from ..solvers.precision import Precisions, graphical_lasso
from ..solvers.precision.penalties import edge_norms
from .graph import partial_correlations
from .likelihood import Sample

#: No search goes further below the alpha that empties the graph.
MAX_HALVINGS = 14
# Held-out scores settle long before the precisions do.
_SEARCH_TOL = 1e-4


@dataclass(frozen=True)
class Lasso:
    """The penalty's weight on each edge, and the solver's limits."""

    weights: Array
    tol: float
    max_iter: int

    @property
    def typical_weight(self) -> float:
        """The median weight of the edges that are neither free nor forbidden."""
        bounded = self.weights[(self.weights > 0) & (self.weights < np.inf)]
        return float(np.median(bounded)) if len(bounded) else 1.0

    def __call__(self, sample: Sample, alpha: float, start: Precisions | None = None) -> Precisions:
        """Fit the sample."""
        lam = self.penalties(sample, alpha)
        return self.checked(
            graphical_lasso(sample.C, sample.w, lam, self.tol, self.max_iter, start)
        )

    def informed(self, sample: Sample) -> Sample:
        """Add the evidence: the partial correlations of a pooled fit, in standard errors."""
        error = sample.lengths.sum() ** -0.5
        pooled = partial_correlations(self(sample.pooled(), error / self.typical_weight).K)[0]
        return replace(sample, evidence=abs(pooled) / error)

    def checked(self, fit: Precisions) -> Precisions:
        """Return the fit, with a warning if it stopped early."""
        if fit.gap > self.tol:
            warn_not_converged(fit.gap, self.tol, self.max_iter, "max_iter")
        return fit

    def rough(self) -> Lasso:
        """Return the lasso for a search."""
        return replace(self, tol=max(self.tol, _SEARCH_TOL))

    def penalties(self, sample: Sample, alpha: float) -> Array:
        """Return each edge's penalty. A forbidden edge stays so at an alpha of zero."""
        forbidden = np.isinf(self.weights)
        lam = alpha * np.where(forbidden, 0.0, self.weights) * sample.factors
        return np.where(forbidden, np.inf, lam)

    def highest_alpha(self, sample: Sample) -> float:
        """Return the alpha from which the graph is empty, if all weights are positive."""
        pulls = edge_norms(sample.C * sample.w[:, None, None]) / sample.factors
        penalised = self.weights > 0
        return float(np.max(pulls[penalised] / self.weights[penalised], initial=0.0)) or 1.0

    def alpha_for(self, sample: Sample, density: float) -> float:
        """Find the alpha whose graph is nearest to this density."""
        top, n_pairs = self.highest_alpha(sample), self.weights.size - len(self.weights)
        excess: dict[float, int] = {}
        last = None

        def extra_edges(halvings: float) -> int:
            nonlocal last
            if halvings not in excess:
                last = self(sample, top * 2**-halvings, last)
                excess[halvings] = int(adjacency(last.K).sum()) // 2 - round(density * n_pairs / 2)
            return excess[halvings]

        enough = next((k for k in range(MAX_HALVINGS + 1) if extra_edges(k) >= 0), None)
        if enough:
            brentq(extra_edges, enough - 1, enough, xtol=1e-5)
        nearest = min(excess, key=lambda halvings: abs(excess[halvings]))
        if not enough and excess[nearest]:
            warn(
                f"No alpha gives a density of {density:g}, for these data and weights. "
                f"The nearest is {density + 2 * excess[nearest] / n_pairs:.3g}."
            )
        return top * 2**-nearest


def adjacency(K: Array) -> NDArray[np.bool_]:
    """Tell which pairs of regions have an edge."""
    return K.any(axis=0) & ~np.eye(K.shape[1], dtype=bool)


def density_of(K: Array) -> float:
    """Return the share of the pairs of regions that have an edge, in the mean over subjects."""
    n_subjects, p, _ = K.shape
    return (np.count_nonzero(K) / n_subjects - p) / (p * (p - 1))
