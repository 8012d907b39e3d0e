"""The components that come back from other starts, and from other halves of the data."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from ..hosts.messages import log_level
from ..resampling.matching import pair_up, unit_rows
from ..resampling.parallel import parallel_map
from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_count
from .dataset import Dataset
from .results import Tabled

_ENOUGH_SAMPLES = 20_000
# What a fit chose, all of its repeats must share.
_CHOSEN = "n_components", "n_lags", "n_source_lags"


@dataclass(frozen=True, repr=False)
class ComponentConsensus(Tabled):
    """The components of many fits, matched to those of one.

    Attributes
    ----------
    model : estimator
        The fit to all data, whose order, signs and sizes the rest has.
    stability : ndarray, shape (n_components,)
        The mean magnitude of the correlation between a component's versions, less that with the
        versions of the other components. It is near 1 for one that always comes back the same.
    similarity : ndarray, shape (n_runs, n_components)
        Each version's correlation with that of ``model``.
    components : ndarray, shape (n_components, n_features)
        The mean of the versions' maps.
    """

    model: Any
    stability: Array
    similarity: Array
    components: Array

    @property
    def maps(self) -> Any:
        """``components`` in the form and the units of the data, as ``model.maps_``."""
        return self.model._as_maps(self.components[:, self.model._reader.usable])

    def to_data_frame(self) -> pd.DataFrame:
        """Return each component's ``stability``, and its ``lowest`` similarity."""
        columns = {"stability": self.stability, "lowest": self.similarity.min(axis=0)}
        return pd.DataFrame(columns).rename_axis("component")

    def _summary(self) -> str:
        highest, lowest = self.stability.max(), self.stability.min()
        return f"stability {highest:.2f} to {lowest:.2f}, {len(self.similarity)} runs"


def consensus_components(
    estimator: Any,
    X: Any,
    *,
    groups: ArrayLike | None = None,
    n_runs: int = 20,
    resample: bool = True,
    n_jobs: int | None = None,
    rng: int | np.random.Generator | None = 0,
    verbose: bool | str | int | None = None,
) -> ComponentConsensus:
    """Refit a factor model from new starts and on halves of the data, and pool its components.

    Versions are compared by their sources: time courses on the same samples, or in spatial mode
    maps.

    Parameters
    ----------
    estimator : FactorModel
        Any of ours; wrap scikit-learn's in ``Decomposition``. It is not changed.
    X, groups
        As in its ``fit``.
    n_runs : int
        The number of further fits, each with its own seed.
    resample : bool
        Whether each gets half of the independent units. Without, only local maxima show.
    n_jobs, rng, verbose
        As in :func:`npairs`.

    Returns
    -------
    consensus : ComponentConsensus
        The fit to all data, the stability of each component, and the mean maps.
    """
    if not getattr(estimator, "_takes_rows", False):
        raise TypeError(
            f"Need a factor model, got {type(estimator).__name__}. Wrap it in Decomposition."
        )
    if not as_count(n_runs) >= 2:
        raise ValueError(f"n_runs must be a whole number from 2, got {n_runs!r}.")
    with log_level(verbose):
        model = clone(estimator).fit(X, groups=groups)
        data, generator = Dataset(estimator, X, None, groups, None), np.random.default_rng(rng)
        everything, given = np.arange(len(data.samples.X)), data.estimator.get_params()
        parts = [everything]
        if resample:
            parts = [
                half for pair in data.units.halves(-(-n_runs // 2), generator) for half in pair
            ]
        chosen = {n: getattr(model, f"{n}_") for n in _CHOSEN if n in given}
        seeded = [name for name in given if name.endswith("random_state")]
        shown = everything[:_ENOUGH_SAMPLES]

        def refit(task: tuple[Indices, int]) -> tuple[Array, Array]:
            own = data.fit(task[0], **chosen, **dict.fromkeys(seeded, task[1]))
            return own.components_, _sources(own, own.transform(data.part(shown)[0]))

        seeds = generator.integers(2**31, size=n_runs).tolist()
        tasks = [(parts[run % len(parts)], seed) for run, seed in enumerate(seeds)]
        fits = parallel_map(refit, tasks, n_jobs=n_jobs, description="Restarts")
    reference = _sources(model, model.time_courses_[shown], data.reader.usable)
    pairs = [pair_up(reference @ sources.T) for _, sources in fits]
    maps = sum(
        _unit(own[pair.second]) * np.sign(pair.correlations)[:, None]
        for (own, _), pair in zip(fits, pairs, strict=True)
    )
    sizes = np.linalg.norm(model.components_, axis=1, keepdims=True)
    versions = [sources[pair.second] for (_, sources), pair in zip(fits, pairs, strict=True)]
    similarity = abs(np.array([pair.correlations for pair in pairs]))
    return ComponentConsensus(
        model, _stability(versions), similarity, data.reader.full(_unit(maps) * sizes)
    )


def _sources(model: Any, courses: Array, features: Any = slice(None)) -> Array:
    is_spatial = getattr(model, "mode_", None) == "spatial"
    return unit_rows(model.components_[:, features] if is_spatial else courses.T).astype(np.float32)


def _unit(maps: Any) -> Array:
    return maps / np.maximum(np.linalg.norm(maps, axis=1, keepdims=True), np.finfo(float).tiny)


def _stability(versions: list[Array]) -> Array:
    mean = np.mean([abs(a @ b.T) for a, b in combinations(versions, 2)], axis=0, dtype=float)
    own = mean.diagonal()
    return own - (mean.sum(axis=0) + mean.sum(axis=1) - 2 * own) / max(2 * len(own) - 2, 1)
