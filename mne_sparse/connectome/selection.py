"""The alpha and the shrinkage of the highest held-out likelihood.

Candidates lie on a lattice: four alphas to a halving, and shrinkages in tenths. The search walks
down from a nearly empty graph, where fits are quick, and then climbs in ever smaller steps.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..resampling.parallel import parallel_map, progress
from ..solvers.precision import Precisions
from .lasso import MAX_HALVINGS, Lasso, density_of
from .likelihood import Sample, Series, folds, log_likelihood

#: Fits a sample at an alpha, and may start from its fit at the alpha before.
Estimate = Callable[[Sample, float, Any], Precisions]
Point = tuple[int, int]

_PER_HALVING = 4
# An alpha under this share of a correlation's standard error selects nothing.
_LOWEST_SHARE = 0.25
# At ten tenths, all subjects would be the same.
_FIRST_TENTHS, _MAX_TENTHS = 5, 9
# More shrinkage wants a lower alpha, so the ridge of the score runs diagonally.
_DIRECTIONS = (1, 1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1)


def search(
    samples: Sequence[Sample],
    estimate: Estimate,
    top: float,
    shrinkage: float | None,
    n_jobs: int | None,
    price: float = 0.0,
    lowest: float = 0.0,
) -> pd.DataFrame:
    """Score candidates from an alpha of ``top``, and with ``shrinkage`` None choose that too.

    A candidate's merit is its score less ``price`` times its density. The table has a row for each
    candidate that was tried, from the highest alpha.
    """
    rows: dict[Point, dict[str, float]] = {}
    fits: list[Any] = [None] * len(samples)

    def score(point: Point) -> float:
        if not (abs(point[0]) <= _PER_HALVING * MAX_HALVINGS and 0 <= point[1] <= _MAX_TENTHS):
            return -np.inf
        if (alpha := top * 2 ** (-point[0] / _PER_HALVING)) < min(lowest, top):
            return -np.inf
        if point not in rows:
            share = point[1] / 10 if shrinkage is None else shrinkage
            tasks = [(estimate, *pair, alpha, share) for pair in zip(samples, fits, strict=True)]
            found = parallel_map(_fit_fold, tasks, n_jobs=n_jobs)
            fits[:], scores, densities = zip(*found, strict=True)
            mean, density = np.mean(scores), np.mean(densities)
            rows[point] = {
                "alpha": alpha,
                "shrinkage": share,
                "score": float(mean),
                "density": float(density),
                "merit": float(mean - price * density),
                "gap": max(fit.gap for fit in fits),
            } | {f"fold_{k}": value for k, value in enumerate(scores)}
            bar.update()
        return rows[point]["merit"]

    with progress("Candidates") as bar:
        _climb(score, is_plane=shrinkage is None)
    return pd.DataFrame([rows[point] for point in sorted(rows)])


def choose(
    subjects: Sequence[Series],
    lasso: Lasso,
    top: float,
    shrinkage: float | None,
    n_jobs: int | None,
) -> pd.DataFrame:
    """Search for the alpha of a graphical lasso, and for its ``shrinkage`` if that is None."""
    rough, samples, price = lasso.rough(), folds(subjects, n_jobs), 0.0
    n_volumes, p = sum(len(subject.values) for subject in subjects), len(lasso.weights)
    if shrinkage != 0:
        # With shrinkage the likelihood is nearly flat up to the full graph, so each edge must earn
        # one nat over all volumes, as in Akaike's criterion.
        samples = parallel_map(rough.informed, samples, n_jobs=n_jobs)
        price = p * (p - 1) / 2 / n_volumes
    lowest = _LOWEST_SHARE / np.sqrt(n_volumes) / lasso.typical_weight
    return search(samples, rough, top, shrinkage, n_jobs, price, lowest)


def best_of(path: pd.DataFrame) -> tuple[float, float]:
    """Return the alpha and the shrinkage of the best row."""
    best = path.loc[path.merit.idxmax()]
    return float(best.alpha), float(best.shrinkage)


def _fit_fold(task: tuple[Estimate, Sample, Any, float, float]) -> tuple[Precisions, float, float]:
    estimate, fold, start, alpha, shrinkage = task
    fit = estimate(fold.shrunk(shrinkage), alpha, start)
    # Every fold's fit is held until the next candidate, for which it is only a start.
    kept = fit._replace(K=fit.K.astype(np.float32), Y=fit.Y.astype(np.float32))
    return kept, log_likelihood(fit.K, fold.tests, fold.ignored), density_of(kept.K)


def _climb(score: Callable[[Point], float], is_plane: bool) -> None:
    at = 0, _FIRST_TENTHS
    # Equal scores are all of the empty graph.
    while score(at) <= score(lower := (at[0] + _PER_HALVING, at[1])):
        at = lower
    directions = [move for move in _DIRECTIONS if is_plane or not move[1]]
    for size in (2, 1):
        while True:
            around = ((at[0] + size * down, at[1] + size * more) for down, more in directions)
            if (better := next((p for p in around if score(p) > score(at)), None)) is None:
                break
            at = better
