"""How far to trust a source: the same fit on resampled data."""

# Signatures must be readable before pandas is imported.
from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.distance import cdist

from ..hosts.source_space import Estimate
from ..resampling import parallel_map
from ..solvers.arrays import Array, Indices
from ..solvers.penalties import block_norms
from ..solvers.screening import Gain
from ..solvers.solution import Solution
from ..solvers.sparse_group import ratio
from ..solvers.trials import Scatter, above_noise
from .fitting import Fitting
from .results import MAX_HTML_ROWS, SourceFit

if TYPE_CHECKING:
    import pandas as pd

# A source of a resample that is farther than this, in m, is another source.
_REACH = 0.03
_MIN_TRIALS = 5


@dataclass(frozen=True, repr=False, eq=False)
class SourceStability:
    """How a fit changes when its data are resampled.

    Each source of a resample belongs to the nearest dipole of the fit, if that is within 30 mm.
    Under total variation the points of a patch share one ``found``, and their ``spread`` is that
    of its centre.

    Attributes
    ----------
    fit : SourceFit
        The fit of all the data; for Epochs, that of their average.
    frequency : ndarray, shape (n_points,)
        For each point of the source space, the share of resamples in which it is active.
    found : ndarray, shape (n_sources,)
        For each dipole of the fit, the share of resamples in which a source belongs to it.
    spread : ndarray, shape (n_sources,)
        The root mean square distance of those sources from it, in mm. Within a resample, each
        counts by its strength. NaN if the dipole was never found.
    n_resamples : int
        The number of resamples.
    resampled : "trials" | "sensors"
        What was drawn, with replacement.
    converged : bool
        Whether the fit and all its resamples converged.
    """

    fit: SourceFit
    frequency: Array
    found: Array
    spread: Array
    n_resamples: int
    resampled: str
    converged: bool

    @cached_property
    def stc(self) -> Estimate:
        """``frequency`` as a source estimate with one time point."""
        everywhere, data = np.arange(len(self.frequency)), self.frequency[:, None].copy()
        return self.fit.sources.points.sparse_estimate(everywhere, data, 0.0, 1.0)

    def to_data_frame(self, subjects_dir: str | Path | None = None) -> pd.DataFrame:
        """Return :meth:`SourceFit.to_data_frame` with the columns ``found`` and ``spread_mm``."""
        order, table = self.fit.sources.ranking, self.fit.to_data_frame(subjects_dir)
        return table.assign(found=self.found[order], spread_mm=self.spread[order])

    def summary(self) -> str:
        """Describe the result in one line."""
        failure = "" if self.converged else ", NOT ALL CONVERGED"
        return f"{self.n_resamples} resamples of {self.resampled}{failure}; {self.fit.summary()}"

    def __repr__(self) -> str:
        return f"<SourceStability | {self.summary()}>"

    def _repr_html_(self) -> str:
        table = self.to_data_frame().round(2).to_html(max_rows=MAX_HTML_ROWS)
        return f"<p>{escape(self.summary())}</p>{table if self.fit.n_sources else ''}"


def resample(
    fitting: Fitting, n_resamples: int, n_jobs: int | None, rng: int | np.random.Generator | None
) -> SourceStability:
    """Fit the data, and then resamples of them with the same penalty."""
    if isinstance(n_resamples, bool) or not (isinstance(n_resamples, Integral) and n_resamples > 1):
        raise ValueError(f"n_resamples must be a whole number above 1, got {n_resamples!r}.")
    trials, model = fitting.data.trials, fitting.data.model
    if trials is not None and len(trials.data) < _MIN_TRIALS:
        raise ValueError(
            f"{len(trials.data)} trials are too few to resample: that takes {_MIN_TRIALS}. "
            "Pass epochs.average(), to resample the sensors."
        )
    generator = np.random.default_rng(rng)
    [[result]] = fitting.run(generator)
    fit = result if trials is None else result.average
    n_units = len(fitting.M if trials is None else trials.data)
    draws = generator.multinomial(n_units, np.full(n_units, 1 / n_units), n_resamples)
    prior, solver = fitting.prior, fitting.solver
    lam = prior.lam_of_resamples(prior.lam(fit.alpha, solver), solver)
    refit = partial(_refit, fitting, lam)
    # An empty fit has the penalty of its highest noise peak, which resamples would only repeat.
    solutions = parallel_map(
        refit, draws if fit.n_sources else [], n_jobs=n_jobs, description="Resamples"
    )

    selected = np.zeros(len(model.head_positions))
    for indices, _, _ in solutions:
        selected[indices] += 1
    found, squares = _returns(fitting, fit, solutions)
    return SourceStability(
        fit,
        selected / n_resamples,
        found / n_resamples,
        1e3 * np.sqrt(squares / np.where(found > 0, found, np.nan)),
        n_resamples,
        "sensors" if trials is None else "trials",
        fit.converged and all(converged for _, _, converged in solutions),
    )


def _returns(
    fitting: Fitting, fit: SourceFit, solutions: list[tuple[Indices, Array, bool]]
) -> tuple[Array, Array]:
    """Return for each dipole the resamples that find it, and their sum of squared distances."""
    model, places, count = fitting.data.model, fit.sources.head_positions, fit.n_sources
    found, squares = np.zeros((2, count))
    if not count:
        return found, squares
    active = np.searchsorted(model.gain.sources, fit.sources.indices)
    patches, sizes = fitting.prior.groups(active), np.linalg.norm(fit.sources.amplitudes, axis=1)
    core = fitting.prior.selected(active, sizes)
    together = np.eye(count, dtype=bool) if patches is None else patches[:, None] == patches
    centres = _centres(together[:, core] * sizes[core], places[core])
    for indices, strengths, _ in solutions:
        positions = model.head_positions[indices]
        distances = cdist(positions, places[core])
        owners, nearest = core[distances.argmin(axis=1)], distances.min(axis=1)
        weights = together[:, owners] * strengths * (nearest <= _REACH)
        is_found = weights.any(axis=1)
        found += is_found
        if patches is None:
            squares += _centres(weights, nearest[:, None] ** 2)[:, 0]
        else:
            squares += is_found * np.sum((_centres(weights, positions) - centres) ** 2, axis=1)
    return found, squares


def _centres(weights: Array, values: Array) -> Array:
    return ratio(weights @ values, weights.sum(axis=1, keepdims=True))


def _refit(fitting: Fitting, lam: float, counts: Array) -> tuple[Indices, Array, bool]:
    """Return the sources of one resample, their strengths, and whether it converged."""
    prior, gain, trials = fitting.prior, fitting.prepared.gain, fitting.data.trials
    if trials is None:
        rows = np.flatnonzero(counts)
        weights = np.sqrt(counts[rows])
        G = gain.matrix.T.take(rows, axis=1)
        G *= weights
        gain, M = Gain(G.T, gain.n_orient), weights[:, None] * fitting.M[rows]
    else:
        scatter = Scatter(trials.whitened, counts)
        M = prior.tapered(np.hstack([scatter.average, *scatter.contrasts(trials.contrasts)]))
        if fitting.with_scatter:
            M = np.hstack([M, above_noise(*scatter.spectrum())])
    solution: Solution = prior.solve(prior.solver(gain, M), lam, fitting.options)
    weighted, active = fitting.data.model.gain, solution.active
    strengths = block_norms(solution.X, gain.n_orient)[:, 0]
    kept = prior.selected(active, strengths * weighted.scales[active]) if len(active) else active
    return weighted.sources[active[kept]], strengths[kept], solution.converged
