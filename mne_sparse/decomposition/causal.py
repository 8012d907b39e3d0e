"""Which variable drives which? A directed graph from ICA."""

from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.utils.validation import check_is_fitted

from ..hosts.messages import name_list, warn
from ..hosts.samples import Samples
from ..solvers.arrays import Array, Indices
from ..solvers.independent.causal import causal_order, dense_effects, sparse_effects
from ..solvers.independent.infomax import Unmixing, unmix
from ..solvers.independent.linear import Infomax
from ..solvers.independent.problem import Mixture
from .noiseless import LinearSources

_NORMAL_LEVEL = 0.01
# Effects against the order, as a share of the sum of squares, that the model cannot explain away.
_BACKWARD_SHARE, _STANDARD_ERRORS = 0.1, 8.0


class CausalICA(LinearSources):
    """The sparse structural model ``x = B x + e``, with independent and non-normal disturbances e.

    It assumes no cycle, no hidden common cause and no delay. There is a component for each
    variable, in their order: its disturbance, and the map of all its direct and indirect effects.

    Parameters
    ----------
    mask : Nilearn masker | None
        What takes a few regions from images, such as a ``NiftiLabelsMasker``.
    tol, max_iter, random_state, verbose
        As in :class:`InfomaxICA`.

    Attributes
    ----------
    effects_ : ndarray, shape (n_features, n_features)
        B: the direct effect of the column's variable on the row's, in their units.
    causal_order_ : ndarray
        The variables' numbers, causes first. Unrelated variables come in any order.
    graph_ : networkx.DiGraph
        The variables by name, with an edge from each cause to its effect. ``weight`` is the entry
        of B, and ``standardised`` that for variables of unit variance.
    """

    _is_signed, _reduces = True, False
    n_components = "auto"

    def __init__(
        self,
        *,
        mask: Any = None,
        tol: float = 1e-4,
        max_iter: int = 2000,
        random_state: int | None = 0,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.mask, self.tol, self.max_iter = mask, tol, max_iter
        self.random_state, self.verbose = random_state, verbose

    def to_data_frame(self) -> pd.DataFrame:
        """List each edge's ``cause``, ``effect`` and weights, the strongest first."""
        check_is_fitted(self)
        edges = [
            (a, b, own["weight"], own["standardised"]) for a, b, own in self.graph_.edges(data=True)
        ]
        table = pd.DataFrame(edges, columns=["cause", "effect", "weight", "standardised"])
        return table.sort_values("standardised", key=abs, ascending=False, ignore_index=True)

    def _learn(self, samples: Samples, y: None) -> Array:
        n, count = samples.X.shape
        if n <= count:
            raise ValueError(
                f"{count} variables need more samples than that, got {n} sample(s). Pick a few "
                "channels, or regions with a NiftiLabelsMasker."
            )
        # Each variable may have its own unit.
        self._spreads = samples.X.std(axis=0, dtype=float)
        unit = replace(samples, X=samples.X / self._spreads)
        mixture = self._prepare(unit)[0]
        if mixture.spectrum.rank < count:
            raise ValueError(
                f"The {count} variables have a rank of {mixture.spectrum.rank}, so some are "
                "sums of others, as after an average reference. Leave the excess out."
            )
        scores = self._adopt(mixture, mixture, self._structure(mixture))
        self._mean, self._patterns = self._mean * self._spreads, self._patterns * self._spreads
        self.unmixing_ = self._reader.full(self._fit.unmixing / self._spreads)
        shift = float(np.log(self._spreads).sum())
        self.log_likelihood_ -= shift
        self.bic_ += 2 * mixture.n_independent * shift
        self._check_disturbances(scores, mixture.n_independent)
        return scores

    def _structure(self, mixture: Mixture) -> Infomax:
        count = mixture.spectrum.rank
        free = Infomax.fit(mixture, count, self._rng(), True, self.tol, self.max_iter)
        dense = dense_effects(free.unmixing)
        order, root = causal_order(dense), free.principal.sizes[:, None] * free.principal.axes
        self._keep_graph(sparse_effects(root.T @ root, order, mixture.n_independent), order)
        backward = np.triu(dense[np.ix_(order, order)])
        is_clear = abs(backward) > _STANDARD_ERRORS / np.sqrt(mixture.n_independent)
        self._is_cyclic = np.sum(backward[is_clear] ** 2) > _BACKWARD_SHARE * np.sum(dense**2)

        W = (np.eye(count) - self._standardised) @ root.T
        W /= np.linalg.norm(W, axis=1, keepdims=True)
        errors = mixture.white(count) @ W.T
        own = [unmix(one[:, None], self._rng(), True, self.tol, self.max_iter) for one in errors.T]
        scales, signs = np.array([(abs(one.W.item()), one.signs.item()) for one in own]).T
        loss = sum(one.loss for one in own) - np.linalg.slogdet(W)[1]
        found = Unmixing(scales[:, None] * W, signs, True, loss, n_iter=free.n_iter)
        fit = Infomax.of(mixture, found, free.converged)
        fit.n_parameters = 2 * count + self.graph_.number_of_edges()
        return fit

    def _keep_graph(self, B: Array, order: Indices) -> None:
        reader, self._standardised = self._reader, B
        units = self._spreads * reader.scale
        self.effects_ = reader.full(reader.full(B * units[:, None] / units).T).T
        self.causal_order_, self.graph_ = reader.usable[order], nx.DiGraph()
        self._names = [reader.layout.label(feature) for feature in reader.usable.tolist()]
        self.graph_.add_nodes_from(self._names[i] for i in order)
        for i, j in zip(*B.nonzero(), strict=True):
            weights = {"weight": B[i, j] * units[i] / units[j], "standardised": B[i, j]}
            self.graph_.add_edge(self._names[j], self._names[i], **weights)

    def _check_disturbances(self, errors: Array, n_independent: float) -> None:
        statistics = n_independent * (stats.skew(errors) ** 2 / 6 + self.kurtosis_**2 / 24)
        normal = np.flatnonzero(stats.chi2.sf(statistics, 2) > _NORMAL_LEVEL)
        if len(normal) > 1:
            warn(
                f"The disturbances of {name_list([str(self._names[i]) for i in normal])} look "
                "normal, so the directions between them are a guess. Use more samples."
            )
        elif self._is_cyclic:
            warn("Strong effects run against the best order: there are cycles or hidden causes.")

    def _ranking(self, powers: Array) -> Indices:
        return np.arange(len(powers))

    def _scores(self, samples: Samples) -> Array:
        return super()._scores(replace(samples, X=samples.X / self._spreads))

    def _log_likelihoods(self, samples: Samples) -> Array:
        unit = replace(samples, X=samples.X / self._spreads)
        return super()._log_likelihoods(unit) - np.log(self._spreads).sum()
