"""How far to trust a source: the same fit on resampled data."""

from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.distance import cdist

from ..hosts.source_space import Array, Estimate, Indices
from ..resampling import parallel_map
from ..solvers.penalties import block_norms
from ..solvers.screening import Gain
from ..solvers.solution import Solution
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

    def to_data_frame(self, subjects_dir: str | Path | None = None) -> "pd.DataFrame":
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
    refit = partial(_refit, fitting, fitting.prior.lam(fit.alpha, fitting.solver))
    # An empty fit has the penalty of its highest noise peak, which resamples would only repeat.
    solutions = parallel_map(
        refit, draws if fit.n_sources else [], n_jobs=n_jobs, description="Resamples"
    )

    selected, found = np.zeros(len(model.head_positions)), np.zeros(fit.n_sources)
    squares = np.zeros(fit.n_sources)
    for indices, strengths, _ in solutions:
        selected[indices] += 1
        distances = cdist(model.head_positions[indices], fit.sources.head_positions)
        owners, nearest = distances.argmin(axis=1), distances.min(axis=1)
        weights = strengths * (nearest <= _REACH)
        totals = np.bincount(owners, weights, fit.n_sources)
        found += totals > 0
        squares += np.bincount(owners, weights * nearest**2, fit.n_sources) / (
            totals + (totals == 0)
        )
    return SourceStability(
        fit,
        selected / n_resamples,
        found / n_resamples,
        1e3 * np.sqrt(squares / np.where(found > 0, found, np.nan)),
        n_resamples,
        "sensors" if trials is None else "trials",
        fit.converged and all(converged for _, _, converged in solutions),
    )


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
        M = prior.tapered(scatter.average)
        if fitting.with_scatter:
            M = np.hstack([M, above_noise(*scatter.spectrum())])
    solution: Solution = prior.solve(prior.solver(gain, M), lam, fitting.options)
    sources = fitting.data.model.gain.sources[solution.active]
    return sources, block_norms(solution.X, gain.n_orient)[:, 0], solution.converged
