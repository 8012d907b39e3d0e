"""One pass from whitened data through a solver to fits."""

from functools import cached_property
from typing import Any

import numpy as np

from ..hosts.messages import logger, warn
from ..hosts.sensor_model import SensorModel
from ..solvers.arrays import Array
from ..solvers.detection import Detector
from ..solvers.least_squares import debiasing_factors
from ..solvers.memory import require_memory
from ..solvers.noise_threshold import MAX_SHARE, noise_threshold
from ..solvers.screening import Gain
from ..solvers.solution import Solution
from ..solvers.trials import above_noise, detect_varying, spatial_filter
from .options import FitOptions
from .priors import Prior
from .results import SourceFit
from .support import Support, TrialMaker
from .trials import TrialFits
from .whitened import Whitened


class Prepared:
    """A sensor model in the solvers' terms: all that does not depend on the data."""

    def __init__(self, model: SensorModel) -> None:
        self.model = model
        self.gain = Gain(model.gain.matrix, model.gain.n_orient)

    @cached_property
    def detector(self) -> Detector:
        """Built when alpha is first automatic."""
        return Detector(self.gain, self.model.modes if self.model.covers_brain else None)

    def has_source(self, M: Array) -> bool:
        """Tell whether a source stands out in M, the same way whatever the options of the fit."""
        return bool(len(self.detector.detect(M, np.random.default_rng(0))))


class Fitting:
    """A prior on one set of data."""

    def __init__(
        self, data: Whitened, prepared: Prepared, prior: Prior, options: FitOptions
    ) -> None:
        self.data, self.prepared, self.prior, self.options = data, prepared, prior, options
        self.M = prior.tapered(data.M)
        self.with_scatter = data.trials is not None and prior.timeless
        if data.trials is not None and self.with_scatter:
            self.M = np.hstack([self.M, above_noise(*data.trials.spectrum)])
        if data.trials is not None and not self.M.any():
            raise ValueError(
                f"The trials average to zero, as after subtract_evoked, and {prior.names[0]} fits "
                "the average. For rhythms that are not phase-locked, use mixed_norm."
            )
        n_sources, n_times = prepared.gain.n_sources, self.M.shape[1]
        job = f"An estimate of {n_sources:,} sources at {n_times:,} times"
        require_memory(8 * n_sources * n_times, job, "Crop or decimate the data.")
        self.solver = prior.solver(prepared.gain, self.M)
        if not self.solver.lam_max:
            raise ValueError(
                "No source of the forward model can produce any part of these data. "
                "Check its source space, and the weights."
            )

    def run(self, rng: int | np.random.Generator | None) -> list[list[Any]]:
        """Return, for each alpha, a fit for each condition; for Epochs, one of all trials."""
        alphas = self.options.alphas or (self._choose_alpha(np.random.default_rng(rng)),)
        fits = {}
        for alpha in sorted(set(alphas), reverse=True):
            lam = self.prior.lam(alpha, self.solver)
            fits[alpha] = self._unpack(self.prior.solve(self.solver, lam, self.options), alpha)
        return [fits[alpha] for alpha in alphas]

    def _choose_alpha(self, rng: np.random.Generator) -> float:
        detector, trials = self.prepared.detector, self.data.trials
        found = detector.detect(self.data.M, rng)
        if trials is not None and self.with_scatter:
            found = np.union1d(found, detect_varying(detector, *trials.spectrum, rng))
        share = noise_threshold(self.solver, found)
        if share == 1:
            logger.info("No source stands out from the noise. A numeric alpha gives the best ones.")
        elif share == MAX_SHARE:
            warn(
                "The sources hardly stand out from the noise that this window adds up, so some "
                "may be missing. Crop the data to the response."
            )
        return self.prior.alpha(share, self.solver)

    def _unpack(self, solution: Solution, alpha: float) -> list[SourceFit] | list[TrialFits]:
        data, options, n_orient = self.data, self.options, solution.n_orient
        G, factors = self.prepared.gain.columns(solution.active), np.ones(len(solution.active))
        if options.debias and len(factors):
            groups = self.prior.groups(solution.active)
            factors = debiasing_factors(G, self.M, solution.X, n_orient, groups)
        X = solution.X * np.repeat(factors, n_orient)[:, None]
        support = Support(data.model, solution.active, G)
        common = {
            "method": self.prior.names[bool(options.reweight)],
            "alpha": alpha,
            "reweight": options.reweight,
            "gap": solution.gap,
            "converged": solution.converged,
            "settings": data.model.settings
            | {"automatic_alpha": not options.alphas, "debias": options.debias, "tol": options.tol},
            "_vector": options.vector,
        }
        fits = []
        for index, (evoked, span) in enumerate(zip(data.conditions, data.spans, strict=True)):
            fields = support.describe(evoked, data.data[index], data.M[:, span], X[:, span])
            to_head = support.to_head * factors[:, None, None] / np.sqrt(evoked.nave)
            fits.append(self.prior.fit(common | fields, solution, index, to_head))
            logger.info(fits[-1].summary())
        return fits if data.trials is None else [self._trial_fits(fits[0], support, X, common)]

    def _trial_fits(
        self, average: SourceFit, support: Support, X: Array, common: dict[str, Any]
    ) -> TrialFits:
        trials, evoked = self.data.trials, self.data.conditions[0]
        assert trials is not None
        W = spatial_filter(support.G, X, support.n_orient, float(np.median(trials.spectrum[0])))
        mean = X[:, self.data.spans[0]] / np.sqrt(evoked.nave)
        make = TrialMaker(support, evoked, trials.data, mean, W, common)
        return TrialFits(average, trials.events, trials.event_id, make)
