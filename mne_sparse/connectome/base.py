"""What the graphical lassos of one subject and of a group share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..hosts.estimator import MaskedEstimator
from ..hosts.messages import log_level
from ..hosts.regions import RegionSpace, Subject
from ..solvers.arrays import Array
from ..solvers.checks import as_count, as_number, is_auto
from ..solvers.memory import require_memory
from ..solvers.precision import Precisions
from ..solvers.threads import one_blas_thread
from .graph import Graph
from .lasso import Lasso, adjacency, density_of
from .likelihood import Sample, Series, log_likelihood
from .selection import best_of, choose

# How many matrices a fit holds for each subject, with a given alpha and with a search.
_COPIES = 8, 22


class GraphModel(MaskedEstimator):
    """A fitted graph. It holds standardised precisions, with a first axis for the subjects."""

    alpha: Any
    density: float | None
    weights: Any
    tol: float
    max_iter: int
    n_jobs: int | None
    verbose: bool | str | int | None

    def to_data_frame(self) -> pd.DataFrame:
        """List the edges, the strongest first.

        Returns
        -------
        edges : pandas.DataFrame
            The regions ``source`` and ``target``, by name if they have names, and their
            ``partial_correlation``, in a group the mean over subjects.
        """
        return self._graph().to_data_frame()

    def to_networkx(self) -> Any:
        """Return the graph, with ``partial_correlation`` and its magnitude ``weight`` on edges."""
        return self._graph().to_networkx()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_K")

    def _graph(self) -> Graph:
        check_is_fitted(self)
        return Graph.of_precisions(self._K, self.region_names_, self.masker_)

    def _begin(self) -> RegionSpace:
        """Forget any fit, and check the options before data are read."""
        self._forget("_K")
        if not (is_auto(self.alpha) or 0 <= as_number(self.alpha) < np.inf):
            raise ValueError(f'alpha must be "auto" or a number from 0, got {self.alpha!r}.')
        if self.density is not None and not is_auto(self.alpha):
            raise ValueError("density takes the place of alpha. Pass only one of them.")
        if not (self.density is None or 0 < as_number(self.density) < 1):
            raise ValueError(f"density is a share of the pairs, in (0, 1), got {self.density!r}.")
        if not (as_count(self.max_iter) >= 1 and as_number(self.tol) > 0):
            raise ValueError(f"Need tol > 0 and max_iter >= 1, got {self.tol} and {self.max_iter}.")
        return RegionSpace(self.mask)

    def _learn(
        self, space: RegionSpace, subjects: Sequence[Series], shrinkage: float | None
    ) -> tuple[Sample, float]:
        """Fit, choosing a ``shrinkage`` of None with alpha. Return what was fitted, and that."""
        count, p = len(subjects), subjects[0].values.shape[1]
        n_copies = _COPIES[is_auto(self.alpha) and self.density is None]
        job, remedy = f"A graph of {p} regions in {count} subjects", "Use fewer, or give alpha."
        require_memory(8 * n_copies * count * p**2, job, remedy)
        with log_level(self.verbose), one_blas_thread():
            sample = Sample.of([subject.values for subject in subjects])
            weights = _edge_weights(self.weights, sample.C.shape[1], space.names)
            self._lasso = lasso = Lasso(weights, self.tol, self.max_iter)
            alpha, self.path_ = self.alpha, None
            if shrinkage != 0:
                sample = lasso.informed(sample)
            if self.density is not None:
                alpha = lasso.alpha_for(sample.shrunk(shrinkage or 0.0), self.density)
            elif is_auto(alpha):
                top = lasso.highest_alpha(sample)
                self.path_ = choose(subjects, lasso, top, shrinkage, self.n_jobs)
                alpha, shrinkage = best_of(self.path_)
            shrunk = sample.shrunk(shrinkage or 0.0)
            self.alpha_ = float(alpha)
            self._keep(space, subjects, lasso(shrunk, alpha))
        return shrunk, shrinkage or 0.0

    def _keep(self, space: RegionSpace, subjects: Sequence[Series], fit: Precisions) -> None:
        self._space, self.masker_, self.region_names_ = space, space.masker, space.names
        self._means = np.array([subject.mean for subject in subjects])
        self._scales = np.array([subject.scale for subject in subjects])
        self._are_clean = [subject.is_clean for subject in subjects]
        self.n_features_in_ = fit.K.shape[1]
        self.adjacency_, self.density_ = adjacency(fit.K), density_of(fit.K)
        self.gap_, self.converged_, self.n_iter_ = fit.gap, fit.gap <= self.tol, fit.n_iter
        self._K = fit.K

    def _units(self) -> Array:
        return self._scales[:, :, None] * self._scales[:, None, :]

    def _score(self, space: RegionSpace, subjects: dict[int, Subject]) -> float:
        """Score new volumes of the subjects at these places."""
        tests = []
        for k, subject in subjects.items():
            if subject.are_whole or subject.are_clean or self._are_clean[k]:
                tests.append(Series.of(space.varying(subject)).values)
            else:
                tests.append((subject.sessions[0] - self._means[k]) / self._scales[k])
        with one_blas_thread():
            return log_likelihood(self._K[list(subjects)], tests)


def _edge_weights(weights: Any, n_regions: int, names: list[str] | None) -> Array:
    if weights is None:
        return 1 - np.eye(n_regions)
    if isinstance(weights, pd.DataFrame) and names is None:
        weights = weights.sort_index().sort_index(axis=1) if _is_numbered(weights) else weights
    elif isinstance(weights, pd.DataFrame) and names is not None:
        weights = weights.rename(index=str, columns=str)
        if missing := sorted(set(names) - (set(weights.index) & set(weights.columns))):
            raise ValueError(f"weights has no row or no column for the region {missing[0]!r}.")
        weights = weights.loc[names, names]
    matrix = np.array(weights, float)
    if matrix.shape != (n_regions, n_regions):
        raise ValueError(f"weights must have the shape {n_regions, n_regions}, got {matrix.shape}.")
    np.fill_diagonal(matrix, 0.0)
    if not ((matrix >= 0).all() and np.allclose(matrix, matrix.T, rtol=1e-6, atol=0)):
        raise ValueError("weights must be symmetric, and none may be negative or NaN.")
    return np.maximum(matrix, matrix.T)


def _is_numbered(table: pd.DataFrame) -> bool:
    return set(table.index) == set(table.columns) == set(range(len(table)))
