"""Estimators of a precision, side by side on held-out volumes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.covariance import ledoit_wolf

from ..hosts.messages import log_level
from ..hosts.regions import RegionSpace
from ..resampling.parallel import progress
from ..solvers.arrays import Array, Indices
from ..solvers.precision import Precisions
from ..solvers.precision.definite import inverse
from ..solvers.threads import one_blas_thread
from .graph_lasso import GraphLasso
from .lasso import Lasso, density_of
from .likelihood import MIN_VOLUMES, Sample, Series, folds, hold_out, log_likelihood, read_series
from .selection import Estimate, best_of, choose, search

_TEST_SHARE, _HIGHEST_RIDGE = 1 / 3, 16.0
_ROWS = ["likelihood", "filling", "alpha", "shrinkage"]


class Fit(NamedTuple):
    """The precision of each subject or of all, and what was chosen for it."""

    K: Array
    alpha: float = np.nan
    shrinkage: float = 0.0


def compare_estimators(
    subjects: Any,
    *,
    mask: Any = None,
    sessions: Any = None,
    confounds: Any = None,
    sample_mask: Any = None,
    n_jobs: int | None = None,
    verbose: bool | str | int | None = None,
) -> pd.DataFrame:
    """Compare estimators of a group's precisions by how well they generalise.

    Each subject's last session is set aside or, if they have one, its last third. Penalties, one
    for all subjects, are chosen within the rest, as for an automatic alpha.

    Parameters
    ----------
    subjects, sessions, confounds, sample_mask
        As in :meth:`GroupGraphLasso.fit`.
    mask, n_jobs, verbose
        As in :class:`GraphLasso`.

    Returns
    -------
    table : pandas.DataFrame
        Columns: maximum likelihood, Ledoit-Wolf, l2 and l1, for each ``"subject"`` and
        ``"pooled"``; then for the ``"group"`` l21, dense shrinkage to the group, and l21 with
        shrinkage. Rows: the mean log-``likelihood`` of a volume that was set aside, the
        ``filling`` or share of pairs with an edge, and the chosen ``alpha`` and ``shrinkage``.
        Maximum likelihood is NaN where a covariance is singular.
    """
    named = read_series(RegionSpace(mask), subjects, sessions, confounds, sample_mask)
    pairs = [hold_out(subject, _last_part(subject)) for subject in named.values()]
    training, tests = [rest for rest, _ in pairs], [test for _, test in pairs]
    if (fewest := min(len(subject.values) for subject in training)) < MIN_VOLUMES:
        raise ValueError(
            f"One subject has only {fewest} volumes beside those set aside for testing, and tuning "
            f"needs {MIN_VOLUMES}. Leave that subject out."
        )
    columns = {}
    with log_level(verbose), one_blas_thread():
        sample = Sample.of([subject.values for subject in training])
        for name, fit in progress("Estimators", _estimators(training, sample, n_jobs).items()):
            K, *chosen = fit()
            is_defined = np.isfinite(K).all()
            scores = [log_likelihood(K, tests), density_of(K)] if is_defined else [np.nan] * 2
            columns[name] = scores + chosen
    return pd.DataFrame(columns, _ROWS)


def _estimators(
    training: Sequence[Series], sample: Sample, n_jobs: int | None
) -> dict[tuple[str, str], Callable[[], Fit]]:
    defaults, volumes = GraphLasso(), [subject.values for subject in training]
    lasso = Lasso(1 - np.eye(sample.C.shape[1]), defaults.tol, defaults.max_iter)
    inner = folds(training, n_jobs)

    def tuned(estimate: Estimate, highest: float, shrinkage: float | None = 0.0) -> Fit:
        alpha, share = best_of(search(inner, estimate, highest, shrinkage, n_jobs))
        return Fit(estimate(sample.shrunk(share), alpha, None).K, alpha, share)

    def shared_graph(shrinkage: float | None) -> Fit:
        path = choose(training, lasso, lasso.highest_alpha(sample), shrinkage, n_jobs)
        alpha, share = best_of(path)
        return Fit(lasso(lasso.informed(sample).shrunk(share), alpha).K, alpha, share)

    return {
        ("subject", "MLE"): lambda: Fit(inverse(sample.C)),
        ("subject", "Ledoit-Wolf"): lambda: Fit(_ledoit_wolf(volumes)),
        ("subject", "l2"): lambda: tuned(_ridge, _HIGHEST_RIDGE),
        ("subject", "l1"): lambda: tuned(partial(_each, lasso.rough()), 1.0),
        ("pooled", "MLE"): lambda: Fit(inverse(sample.pooled().C)),
        ("pooled", "Ledoit-Wolf"): lambda: Fit(_ledoit_wolf([np.concatenate(volumes)])),
        ("pooled", "l2"): lambda: tuned(partial(_pooled, _ridge), _HIGHEST_RIDGE),
        ("pooled", "l1"): lambda: tuned(partial(_pooled, lasso.rough()), 1.0),
        ("group", "l21"): lambda: shared_graph(0.0),
        ("group", "shrinkage"): lambda: tuned(_ridge, _HIGHEST_RIDGE, None),
        ("group", "l21 + shrinkage"): lambda: shared_graph(None if len(volumes) > 1 else 0.0),
    }


def _last_part(subject: Series) -> Indices:
    if subject.sessions.any():
        return np.flatnonzero(subject.sessions == subject.sessions.max())
    count = len(subject.values)
    return np.arange(round((1 - _TEST_SHARE) * count), count)


def _ledoit_wolf(subjects: Sequence[Array]) -> Array:
    return inverse(np.array([ledoit_wolf(values)[0] for values in subjects]))


def _ridge(sample: Sample, alpha: float, start: None) -> Precisions:
    return Precisions(inverse(sample.C + alpha * np.eye(sample.C.shape[1])), np.empty(0), 0.0, 0)


def _pooled(estimate: Estimate, sample: Sample, alpha: float, start: Any) -> Precisions:
    return estimate(sample.pooled(), alpha, start)


def _each(lasso: Lasso, sample: Sample, alpha: float, start: Precisions | None) -> Precisions:
    fits = []
    for s in range(len(sample.C)):
        own = None if start is None else start._replace(K=start.K[[s]], Y=start.Y[[s]])
        fits.append(lasso(Sample(sample.C[[s]], sample.lengths[[s]]), alpha, own))
    return Precisions.joined(fits)
