"""One pass from Evoked objects through a solver to fits."""

from functools import cached_property

import mne
import numpy as np

from ..hosts.evoked import check_baseline, sensor_data
from ..hosts.messages import logger
from ..hosts.sensor_model import SensorModel
from ..hosts.source_space import Array
from ..solvers.detection import Detector
from ..solvers.least_squares import debias
from ..solvers.noise_threshold import MAX_SHARE, noise_threshold
from ..solvers.penalties import GroupNorm
from ..solvers.screening import Gain
from ..solvers.solution import Solution
from ..solvers.working_set import WorkingSet
from .options import FitOptions
from .results import ActiveSources, SourceFit

# By (a support for each sample, reweighted).
_METHODS = {
    (False, False): "MxNE",
    (False, True): "irMxNE",
    (True, False): "MCE",
    (True, True): "FOCUSS",
}


class Prepared:
    """A sensor model in the solvers' terms: all that does not depend on the data."""

    def __init__(self, model: SensorModel) -> None:
        self.model = model
        self.gain = Gain(model.gain.matrix, model.gain.n_orient)

    @cached_property
    def detector(self) -> Detector:
        """Built when alpha is first automatic."""
        return Detector(self.gain, self.model.modes if self.model.covers_brain else None)


class Fitting:
    """Whitened conditions, side by side in time, each scaled to unit noise by its nave."""

    def __init__(self, conditions: list[mne.Evoked], prepared: Prepared) -> None:
        model = prepared.model
        self.prepared = prepared
        self.conditions = [evoked.copy() for evoked in conditions]
        self.data = [sensor_data(evoked, model.channels) for evoked in conditions]
        self.whitened = []
        for evoked, data in zip(conditions, self.data, strict=True):
            self.whitened.append(np.sqrt(evoked.nave) * (model.whitening.whitener @ data))
            check_baseline(evoked, self.whitened[-1], lambda: model.modes)
        self.M = np.hstack(self.whitened)

    def run(
        self, penalty: GroupNorm, options: FitOptions, rng: int | np.random.Generator | None
    ) -> list[list[SourceFit]]:
        """Return a fit for each alpha and, within it, for each condition."""
        solver = WorkingSet(self.prepared.gain, self.M, penalty)
        if not solver.lam_max:
            raise ValueError(
                "No source of the forward model can produce any part of these data. "
                "Check its source space, and the weights."
            )
        alphas = options.alphas or (self._choose_alpha(penalty, np.random.default_rng(rng)),)
        fits = {}
        for alpha in sorted(set(alphas), reverse=True):
            solution = solver.solve_reweighted(
                alpha / 100 * solver.lam_max,
                options.n_reweightings,
                tol=options.tol,
                maxit=options.maxit,
            )
            fits[alpha] = self._unpack(solution, alpha, penalty, options)
            for fit in fits[alpha]:
                logger.info(fit.summary())
        return [fits[alpha] for alpha in alphas]

    def _choose_alpha(self, penalty: GroupNorm, rng: np.random.Generator) -> float:
        share = noise_threshold(self.prepared.detector, self.M, penalty, rng)
        if share == 1:
            logger.info("No source stands out from the noise. A numeric alpha gives the best ones.")
        elif share == MAX_SHARE:
            logger.warning(
                "The sources hardly stand out from the noise that this window adds up, so some "
                "may be missing. Crop the data to the response."
            )
        return 100 * share

    def _unpack(
        self, solution: Solution, alpha: float, penalty: GroupNorm, options: FitOptions
    ) -> list[SourceFit]:
        model, active, X = self.prepared.model, solution.active, solution.X
        G = self.prepared.gain.columns(active)
        if options.debias:
            X = debias(G, self.M, X, solution.n_orient)
        indices = model.gain.sources[active]
        ends = np.cumsum([M.shape[1] for M in self.whitened])
        fits = []
        for evoked, data, M, part in zip(
            self.conditions, self.data, self.whitened, np.split(X, ends[:-1], axis=1), strict=True
        ):
            R = M - G @ part
            shape = len(active), solution.n_orient, M.shape[1]
            # |M|^2 - |R|^2 = <GX, M + R>, which is a sum over the sources.
            shares = (part * (G.T @ (M + R))).reshape(shape).sum(axis=1)
            coefficients = part.reshape(shape) / np.sqrt(evoked.nave)
            sources = ActiveSources(
                model.points,
                indices,
                model.head_positions[indices],
                model.gain.to_head[active] @ coefficients,
                model.gain.normals(active),
                _percent(shares, np.sum(M**2, axis=0)),
            )
            fits.append(
                SourceFit(
                    _METHODS[penalty.per_sample, bool(options.reweight)],
                    alpha,
                    options.reweight,
                    solution.gap,
                    solution.converged,
                    float(1 - np.vdot(R, R) / np.vdot(M, M)),
                    sources,
                    evoked,
                    model.channels.names,
                    model.whitening.projector @ (data - model.gain.field(active, coefficients)),
                    options.vector,
                )
            )
        return fits


def _percent(part: Array, whole: Array) -> Array:
    return 100 * part / np.where(whole > 0, whole, 1.0)
