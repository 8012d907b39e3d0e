"""The graphical lasso of a group, as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from copy import copy
from itertools import batched, groupby
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..hosts.messages import log_level
from ..hosts.regions import RegionSpace
from ..hosts.subjects import refuse_confounds_as
from ..resampling.parallel import parallel_map
from ..solvers.checks import as_number, is_auto
from ..solvers.precision import Precisions, graphical_ridge
from ..solvers.precision.definite import inverse
from ..solvers.precision.penalties import edge_norms
from .base import GraphModel
from .graph import partial_correlations
from .likelihood import Sample, Series, read_series

# An edge is as good as unpenalised at this penalty.
_FLAT = 1e-6
# Small matrices are fitted in stacks of so many entries, or Python's own steps take the time.
_STACK_ENTRIES = 2**16


class GroupGraphLasso(GraphModel):
    """Estimate one sparse graph for a group, on which each subject has their own weights.

    The penalty is the l21 norm of the precisions of the standardised series.

    Parameters
    ----------
    alpha : "auto" | float
        The penalty, as in Nilearn. ``"auto"`` has the highest likelihood on held-out sessions or,
        for subjects with one session, on held-out blocks of consecutive volumes.
    shrinkage : "auto" | float
        How much, from 0 to 1, each subject borrows from the group: their correlations move this
        far to the group's, and the edges that are strong in the pooled data are penalised less.
        ``"auto"`` is chosen with an automatic alpha, and is zero with a given alpha or density.
    density, weights, mask, tol, max_iter, n_jobs, verbose
        As in :class:`GraphLasso`.

    Attributes
    ----------
    precisions_, covariances_ : ndarray, shape (n_subjects, n_regions, n_regions)
        The estimates, with exact zeros, and their inverses, in the units of the series.
    partial_correlations_ : ndarray, shape (n_subjects, n_regions, n_regions)
        The correlation of each pair given all other regions.
    adjacency_ : ndarray of bool, shape (n_regions, n_regions)
        The shared edges.
    alpha_, shrinkage_ : float
        What was used. Passing them back reproduces the fit.
    weights_ : ndarray, shape (n_regions, n_regions)
        The factor on each edge's penalty: ``weights``, lowered by the shrinkage.
    subjects_ : list
        The keys of the subjects, or their numbers.
    density_, path_, gap_, converged_, n_iter_, region_names_, masker_
        As in :class:`GraphLasso`. The path also has each candidate's ``shrinkage``, and the
        ``merit`` that chose among them: with shrinkage, the score less a price for each edge.
    """

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        shrinkage: float | str = "auto",
        density: float | None = None,
        weights: Any = None,
        mask: Any = None,
        tol: float = 1e-7,
        max_iter: int = 5000,
        n_jobs: int | None = None,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.alpha, self.shrinkage, self.density = alpha, shrinkage, density
        self.weights, self.mask = weights, mask
        self.tol, self.max_iter, self.n_jobs, self.verbose = tol, max_iter, n_jobs, verbose

    def fit(
        self,
        subjects: Any,
        y: None = None,
        *,
        sessions: Any = None,
        confounds: Any = None,
        sample_mask: Any = None,
    ) -> Self:
        """Learn the graph and each subject's weights.

        Parameters
        ----------
        subjects : list | dict
            For each subject, what :meth:`GraphLasso.fit` takes. Lengths may differ, and the
            columns of tables are matched by name.
        y : None
            Ignored.
        sessions, confounds, sample_mask : list | dict | None
            For each subject, as in :meth:`GraphLasso.fit`.

        Returns
        -------
        self : GroupGraphLasso
            The fitted estimator.
        """
        space = self._begin()
        refuse_confounds_as(y)
        is_share = 0 <= as_number(self.shrinkage) <= 1
        if not (is_share or is_auto(self.shrinkage)):
            raise ValueError(f'shrinkage must be "auto" or from 0 to 1, got {self.shrinkage!r}.')
        named = read_series(space, subjects, sessions, confounds, sample_mask)
        self.subjects_, series = list(named), list(named.values())
        shrinkage = float(self.shrinkage) if is_share else None if len(series) > 1 else 0.0
        sample, self.shrinkage_ = self._learn(space, series, shrinkage)
        self._group, self.weights_ = sample.pooled().C, self._lasso.weights * sample.factors
        # A ridge with these variances for each volume has the slope of the l21 norm at the fit.
        lam = np.maximum(self._lasso.penalties(sample, self.alpha_), _FLAT)
        self._variances = edge_norms(self._K) / (lam * sample.lengths.sum())
        return self

    def transfer(
        self, subjects: Any, *, sessions: Any = None, confounds: Any = None, sample_mask: Any = None
    ) -> Self:
        """Fit new subjects on the learned graph, each on their own.

        They are treated as the training subjects were: shrunk to the training group, and held on
        each edge by the pull that the penalty has there. So a training subject gets their own
        precision back, and old and new subjects can be compared. The arguments are those of
        :meth:`fit`.

        Returns
        -------
        model : GroupGraphLasso
            A copy that holds the new subjects in place of the old.
        """
        check_is_fitted(self)
        space, model = self._space.copy(), copy(self)
        named = read_series(space, subjects, sessions, confounds, sample_mask)
        series = list(named.values())
        size = max(_STACK_ENTRIES // self._variances.size, 1)
        alike = groupby(series, lambda subject: len(subject.values))
        stacks = [stack for _, own in alike for stack in batched(own, size, strict=False)]
        with log_level(self.verbose):
            fits = parallel_map(self._on_graph, stacks, n_jobs=self.n_jobs, description="Subjects")
        model.subjects_ = list(named)
        model._keep(space, series, self._lasso.checked(Precisions.joined(fits)))
        return model

    def score(
        self,
        subjects: Any,
        y: None = None,
        *,
        sessions: Any = None,
        confounds: Any = None,
        sample_mask: Any = None,
    ) -> float:
        """Return the mean log-likelihood of new volumes of the same subjects.

        A list has them all, in the order of :meth:`fit`, and a dict may have any of them. Volumes
        are standardised as in :meth:`GraphLasso.score`.
        """
        check_is_fitted(self)
        space = self._space.copy()
        named = space.read_group(subjects, sessions, confounds, sample_mask)
        by_key = isinstance(subjects, Mapping) or hasattr(subjects, "iloc")
        keys = list(named) if by_key else self.subjects_
        if len(keys) != len(named) or not set(keys) <= set(self.subjects_):
            raise ValueError(
                f"score takes new volumes of the {len(self.subjects_)} fitted subjects: a list of "
                "all, or a dict by their keys. Fit other subjects with transfer first."
            )
        places = map(self.subjects_.index, keys)
        return self._score(space, dict(zip(places, named.values(), strict=True)))

    def _keep(self, space: RegionSpace, subjects: Sequence[Series], fit: Precisions) -> None:
        super()._keep(space, subjects, fit)
        units = self._units()
        self.precisions_, self.covariances_ = fit.K / units, inverse(fit.K) * units
        self.partial_correlations_ = partial_correlations(fit.K)

    def _on_graph(self, subjects: Sequence[Series]) -> Precisions:
        """Fit subjects of one length. Their objectives only add, so the sum's gap bounds each."""
        sample = Sample.of([one.values for one in subjects]).shrunk(self.shrinkage_, self._group)
        v, count = self._variances * sample.lengths.sum(), len(subjects)
        fit = graphical_ridge(sample.C, sample.w, v, self._lasso.tol / count, self._lasso.max_iter)
        return fit._replace(gap=fit.gap * count)
