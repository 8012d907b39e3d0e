"""The lassos of all resamples: their settings, their tally, and their tally under permutation."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from ..resampling import parallel_map
from ..resampling.groups import held_out, subsample
from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_count, is_auto, warn_inexact
from ..solvers.clustered_lasso import ClusteredLasso, Draw, Single, Tally
from ..solvers.lasso import TOL


@dataclass(frozen=True)
class Method:
    """The share of samples to draw (None: a bootstrap), the lower feature factor, and defaults."""

    share: float | None
    weakness: float
    min_resamples: int
    alpha: Any

    def resamples(self, n_features: int, n_samples: int) -> int:
        """Return the default number: small data get precise scores cheaply."""
        work = (n_samples + _SAMPLES_OVERHEAD) * n_features
        return int(np.clip(_WORK // work, self.min_resamples, _MAX_RESAMPLES))


_ALPHAS = (0.4, 0.2, 0.08)
METHODS = {
    "clustered": Method(0.75, 0.5, 50, _ALPHAS),
    "plain": Method(0.5, 0.5, 50, _ALPHAS),
    "bolasso": Method(None, 1.0, 128, "cv"),
}
# The values that all resamples may pass over, in about a second. A tree costs as much again as
# this many further samples would.
_WORK, _SAMPLES_OVERHEAD, _MAX_RESAMPLES = 10**8, 100, 200
# The features are halved at least this often, and on while this many clusters remain.
_MIN_HALVINGS, _COARSEST, _CV_COARSEST = 4, 400, 25
_CV_ALPHAS = np.geomspace(0.8, 0.02, 12)
# Permutations that share one pass over the draws, and the values that they may hold.
_BATCH, _BATCH_VALUES = 25, 2**24


class Ensemble:
    """The draws of one fit, kept so that permuted targets can use their trees."""

    def __init__(self, lasso: ClusteredLasso) -> None:
        self.lasso = lasso
        self.draws: list[Draw] = []

    @property
    def n_fits(self) -> int:
        """The number of lassos behind each score."""
        return len(self.draws) * len(self.lasso.n_clusters) * len(self.lasso.shares)

    def fit(
        self,
        targets: Array,
        groups: Indices,
        method: Method,
        seed: int,
        count: int,
        n_jobs: int | None,
    ) -> tuple[Tally, Array]:
        """Make so many draws, and return the mean of all lassos.

        With it comes each sample's mean fit by the lassos that did not see it; NaN if all did.
        """

        def run(rng: np.random.Generator) -> tuple[Draw, Tally, Array]:
            factors = rng.choice(np.array([method.weakness, 1], np.float32), len(self.lasso.X))
            draw = self.lasso.draw(subsample(groups, method.share, rng), factors)
            tally = self.lasso.tally(draw, targets)
            fits = (tally.weights @ self.lasso.X).astype(float)
            fits[:, draw.samples] = np.nan
            return draw, tally, fits

        seeds = np.random.default_rng(seed).spawn(count)
        results = parallel_map(run, seeds, n_jobs=n_jobs, description="Resamples")
        self.draws, tallies, fits = map(list, zip(*results, strict=True))
        *sums, gaps = zip(*tallies, strict=True)
        counts, evidence, weights = (
            sum(parts, np.zeros(parts[0].shape)) / self.n_fits for parts in sums
        )
        if not counts.any():
            raise ValueError(
                "No resample has both a varying target and a feature that goes with it. If y is "
                "constant in each of two groups, leave groups out."
            )
        unseen = np.ma.masked_invalid(fits).mean(axis=0).filled(np.nan)
        return Tally(counts, evidence, weights, _checked(gaps)), unseen * len(fits) / self.n_fits

    def highest_evidence(self, targets: Array, n_jobs: int | None) -> Array:
        """Return the highest mean evidence of each of these (permutations, maps, samples)."""
        rows = targets.reshape(-1, targets.shape[-1])
        size = np.clip(_BATCH_VALUES // len(self.lasso.X), 1, _BATCH)
        batches = np.array_split(rows, -(-len(rows) // size))
        run = partial(self.lasso.highest_evidence, self.draws)
        results = parallel_map(run, batches, n_jobs=n_jobs, description="Permutations")
        highest, gaps = zip(*results, strict=True)
        _checked(gaps)
        return np.concatenate(highest).reshape(targets.shape[:2]).max(axis=1) / self.n_fits


def choose_lasso(
    X: Single,
    graph: sparse.csr_array | None,
    n_clusters: Any,
    alpha: Any,
    targets: Array,
    groups: Indices,
    n_jobs: int | None,
) -> ClusteredLasso:
    """Resolve the scales and the penalties. Without a graph, each feature is its own cluster."""
    by_cv = is_auto(n_clusters, "cv"), is_auto(alpha, "cv")
    if by_cv[0] or is_auto(n_clusters):
        halvings = int(np.log2(len(X) / (_CV_COARSEST if by_cv[0] else _COARSEST)))
        n_clusters = np.maximum(len(X) // 2 ** np.arange(1, 1 + max(halvings, _MIN_HALVINGS)), 2)
    counts, shares = np.ravel(n_clusters), np.ravel(_CV_ALPHAS if by_cv[1] else alpha)
    if not counts.size or counts.dtype.kind not in "iu" or counts.min() < 1:
        raise ValueError(f'n_clusters must be "auto", "cv" or whole numbers, got {n_clusters!r}.')
    if not shares.size or shares.dtype.kind != "f" or not 0 < shares.min() <= shares.max() < 1:
        raise ValueError(
            'alpha must be "auto", "cv", or shares of the largest useful penalty between 0 and 1, '
            f"got {alpha!r}."
        )
    counts = np.unique(len(X) if graph is None else np.minimum(counts, len(X)))[::-1].tolist()
    lasso = ClusteredLasso(X, graph, counts, np.unique(shares)[::-1].astype(float))
    if not any(by_cv):
        return lasso

    def errors(test: Indices) -> Array:
        train = np.setdiff1d(np.arange(X.shape[1]), test)
        return lasso.errors(lasso.draw(train, np.ones(len(X), np.float32)), test, targets)

    total = np.sum(parallel_map(errors, held_out(groups), n_jobs=n_jobs, description="Folds"), 0)
    total = total.mean(axis=tuple(k for k in (0, 1) if not by_cv[k]), keepdims=True)
    scale, penalty = np.unravel_index(total.argmin(), total.shape)
    return replace(
        lasso,
        n_clusters=[counts[scale]] if by_cv[0] else counts,
        shares=lasso.shares[[penalty]] if by_cv[1] else lasso.shares,
    )


def count_of(name: str, value: Any, default: int) -> int:
    """Return an option that is a count or "auto"."""
    if is_auto(value):
        return default
    if isinstance(value, bool) or not as_count(value) >= 1:
        raise ValueError(f'{name} must be "auto" or a whole number above 0, got {value!r}.')
    return int(value)


def _checked(gaps: tuple[float, ...]) -> float:
    if max(gaps) > TOL:
        warn_inexact(max(gaps))
    return float(max(gaps))
