"""An inverse problem, prepared once for many fits."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import mne
import numpy as np
from numpy.typing import ArrayLike

from ..hosts.gain import Loose, source_weights
from ..hosts.messages import log_level
from ..hosts.sensor_model import SensorModel, check_types
from ..hosts.source_space import Estimate
from ..hosts.whitening import Rank
from ..solvers.arrays import Array
from ..solvers.frame import Sizes
from . import priors
from .fitting import Fitting, Prepared
from .options import FitOptions
from .results import SourcePath
from .stability import SourceStability, resample
from .whitened import Data, Whitened, infos_of

Seed = int | np.random.Generator | None
Verbose = bool | str | int | None

_PATH_ALPHAS = np.geomspace(100, 10, 15)
_PRIORS: dict[str, Callable[..., priors.Prior]] = {
    "mixed_norm": priors.MixedNorm,
    "minimum_current": priors.MinimumCurrent,
    "tf_mixed_norm": priors.TimeFrequency,
    "gamma_map": priors.Relevance,
    "total_variation": priors.Patches,
}


class InverseProblem:
    """Channels, whitener and weighted gain, prepared once for many fits.

    Parameters
    ----------
    info : mne.Info | list of mne.Info
        The recording. The channels used are those in every info, in the forward model and
        in the covariance, and bad in none. EEG is average-referenced, whatever it was.
    forward : mne.Forward
        The forward model, on any kind of source space.
    noise_cov : mne.Covariance
        The noise covariance. Its shape matters, its overall level does not.
    loose : float | dict | "auto"
        The prior variance of currents along the cortex, relative to those normal to it:
        0 is fixed and 1 is free. ``"auto"`` is 0.2 on a surface, 0 for a fixed forward
        model, and 1 otherwise. A dict has a value for each of ``"surface"``, ``"volume"``
        and ``"discrete"`` that is present. Volumes are always free.
    depth : float | None
        The exponent of depth weighting, from 0 (or None: no weighting) to 1.
    rank : None | "info" | "full" | dict
        The rank of the noise, as in MNE. None finds it from the covariance's spectrum.
    weights : array-like | source estimate | None
        A weight for each source; a larger one lowers its penalty. An estimate, such as
        dSPM, gives its peak magnitudes.
    weights_threshold : float
        Sources whose weight is at most this fraction of the largest are left out.
    verbose : bool | str | int | None
        MNE's log level for this call.
    """

    def __init__(
        self,
        info: mne.Info | Sequence[mne.Info],
        forward: mne.Forward,
        noise_cov: mne.Covariance,
        *,
        loose: Loose = "auto",
        depth: float | None = 0.8,
        rank: Rank = None,
        weights: ArrayLike | Estimate | None = None,
        weights_threshold: float = 0.0,
        verbose: Verbose = None,
    ) -> None:
        infos = list(info) if isinstance(info, list | tuple) else [info]
        check_types(infos, forward, noise_cov)
        with log_level(verbose):
            weights = source_weights(weights, weights_threshold, forward)
            self._model = SensorModel(infos, forward, noise_cov, loose, depth, rank, weights)
        self._prepared = Prepared(self._model)

    @property
    def ch_names(self) -> list[str]:
        """The channels used, in the order of the whitener's columns."""
        return list(self._model.channels.names)

    @property
    def rank(self) -> dict[str, int]:
        """The number of dimensions kept for MEG and for EEG."""
        return dict(self._model.whitening.rank)

    @property
    def whitener(self) -> Array:
        """The whitener of single trials, with the projectors, of shape (rank, channels)."""
        return _read_only(self._model.whitening.whitener)

    @property
    def gain(self) -> Array:
        """The whitened and weighted gain, with ``n_orient`` columns for each source kept."""
        return _read_only(self._prepared.gain.matrix)

    @property
    def n_orient(self) -> int:
        """1 if orientations are fixed, else 3."""
        return self._prepared.gain.n_orient

    def mixed_norm(
        self,
        evoked: Data,
        *,
        alpha: float | str = "auto",
        reweight: bool | int | str = "auto",
        debias: bool = True,
        pick_ori: str | None = None,
        tol: float = 1e-8,
        maxit: int = 100,
        rng: Seed = 0,
        verbose: Verbose = None,
    ) -> Any:
        """Fit sources that are active over the whole window (MxNE and irMxNE).

        Parameters
        ----------
        evoked : mne.Evoked | list of mne.Evoked | mne.Epochs
            The baseline-corrected data. Conditions in a list, and trials, share one set of
            sources. If they have more bad channels or projectors than the problem, it is
            prepared anew for this call.
        alpha : float | "auto"
            The penalty, in percent of the smallest one that gives no source. ``"auto"``
            keeps the sources that stand out from the noise in the data.
        reweight : bool | int | "auto"
            Whether to reweight, which removes the weak neighbours of strong sources.
            True goes on until the estimate settles, and a number limits the steps.
            ``"auto"`` reweights if ``alpha`` is automatic.
        debias : bool
            Whether to scale each source up to undo the shrinkage.
        pick_ori : None | "vector"
            None gives magnitudes, or signed amplitudes if orientations are fixed.
            ``"vector"`` gives the moments along the head's axes.
        tol : float
            The duality gap at which to stop, relative to the objective.
        maxit : int
            The largest number of working-set rounds. Reaching it gives a warning.
        rng : int | numpy.random.Generator | None
            The seed of the automatic alpha.
        verbose : bool | str | int | None
            MNE's log level for this call.

        Returns
        -------
        fit : SourceFit | list of SourceFit | TrialFits
            A list for a list, and :class:`TrialFits` for Epochs.
        """
        return self._fit(locals(), "mixed_norm")

    def minimum_current(
        self,
        evoked: Data,
        *,
        alpha: float | str = "auto",
        reweight: bool | int | str = "auto",
        debias: bool = True,
        pick_ori: str | None = None,
        tol: float = 1e-8,
        maxit: int = 100,
        rng: Seed = 0,
        verbose: Verbose = None,
    ) -> Any:
        """Fit a few sources to each time sample on its own (MCE and FOCUSS).

        The parameters and the result are those of :meth:`mixed_norm`. All samples and
        conditions share one alpha, but not their sources.
        """
        return self._fit(locals(), "minimum_current")

    def tf_mixed_norm(
        self,
        evoked: Data,
        *,
        alpha: float | str = "auto",
        l1_ratio: float | str = "auto",
        wsize: Sizes = "auto",
        tstep: Sizes = "auto",
        window: priors.Taper = "auto",
        reweight: bool | int | str = "auto",
        debias: bool = True,
        pick_ori: str | None = None,
        tol: float = 1e-6,
        maxit: int = 100,
        rng: Seed = 0,
        verbose: Verbose = None,
    ) -> Any:
        """Fit sources that come and go, each a few time-frequency atoms (TF-MxNE, irTF-MxNE).

        Parameters
        ----------
        evoked, alpha, reweight, debias, pick_ori, tol, maxit, rng, verbose
            As in :meth:`mixed_norm`.
        l1_ratio : float | "auto"
            The share of the penalty that is on single coefficients, from 0 (MxNE) to 1.
            ``"auto"`` follows from the redundancy of the frame: 0.21 for two default windows.
        wsize, tstep : int | sequence of int | "auto"
            The sizes and steps of the windows in samples, as in :class:`GaborFrame`.
        window : float | (float, float) | None | "auto"
            The length in s of the Hann taper at each end of the data. ``"auto"`` is 20 ms, or a
            tenth of the data if that is less. Tapers that do not fit shrink until they meet.

        Returns
        -------
        fit : TimeFrequencyFit | list of TimeFrequencyFit | TrialFits
            A list for a list, and :class:`TrialFits` for Epochs.
        """
        return self._fit(locals(), "tf_mixed_norm")

    def gamma_map(
        self,
        evoked: Data,
        *,
        alpha: float | str = "auto",
        pick_ori: str | None = None,
        tol: float = 1e-8,
        maxit: int = 100,
        rng: Seed = 0,
        verbose: Verbose = None,
    ) -> Any:
        """Fit a variance to each source by sparse Bayesian learning (gamma-MAP).

        Parameters
        ----------
        evoked, pick_ori, tol, maxit, rng, verbose
            As in :meth:`mixed_norm`.
        alpha : float | "auto"
            The noise variance, as a multiple of the covariance. ``"auto"`` is a little above the
            highest that any source sees in the noise of the data.

        Returns
        -------
        fit : SourceFit | list of SourceFit | TrialFits
            The posterior mean. A list for a list, and :class:`TrialFits` for Epochs.
        """
        return self._fit(locals(), "gamma_map")

    def total_variation(
        self,
        evoked: Data,
        *,
        alpha: float | str = "auto",
        l1_ratio: float | str = "auto",
        time_pca: int | str | None = "auto",
        debias: bool = True,
        pick_ori: str | None = None,
        tol: float = 1e-4,
        maxit: int = 100,
        rng: Seed = 0,
        verbose: Verbose = None,
    ) -> Any:
        """Fit extended patches, by penalising the differences between neighbours too.

        Parameters
        ----------
        evoked, alpha, pick_ori, tol, maxit, rng, verbose
            As in :meth:`mixed_norm`.
        l1_ratio : float | "auto"
            The share of the penalty that is on the sources themselves, above 0 and up to 1
            (MxNE). A lower one gives larger patches. ``"auto"`` follows from the spacing of the
            source space: 0.5 at 5 mm.
        time_pca : int | None | "auto"
            The number of principal time courses of the data to fit; None is all. ``"auto"``
            takes up to eight, down to a tenth of the first one's amplitude.
        debias : bool
            Whether to scale each connected patch up to undo the shrinkage.

        Returns
        -------
        fit : PatchFit | list of PatchFit | TrialFits
            A list for a list, and :class:`TrialFits` for Epochs.
        """
        return self._fit(locals(), "total_variation")

    def mixed_norm_path(
        self,
        evoked: Data,
        *,
        alphas: ArrayLike | None = None,
        reweight: bool | int = False,
        debias: bool = True,
        pick_ori: str | None = None,
        tol: float = 1e-8,
        maxit: int = 100,
        verbose: Verbose = None,
    ) -> Any:
        """Run :meth:`mixed_norm` for many alphas, each from the solution before.

        ``alphas`` is by default 15 values from 100 down to 10, evenly spaced on a log
        scale. The other parameters are those of :meth:`mixed_norm`.

        Returns
        -------
        path : SourcePath | list of SourcePath
            A list if ``evoked`` is one.
        """
        values = np.ravel(_PATH_ALPHAS if alphas is None else alphas)
        if not values.size or values.dtype.kind not in "iuf":
            raise ValueError(f"alphas must hold at least one number, got {alphas!r}.")
        if isinstance(evoked, mne.BaseEpochs):
            raise TypeError("A path is drawn for an average. Pass epochs.average().")
        options = FitOptions.parse(values.tolist(), reweight, debias, pick_ori, tol, maxit)
        with log_level(verbose):
            by_alpha = self._fitting(evoked, priors.MixedNorm, options).run(None)
        return _like(evoked, [SourcePath(fits) for fits in zip(*by_alpha, strict=True)])

    def source_stability(
        self,
        evoked: mne.Evoked | mne.BaseEpochs,
        *,
        method: str = "mixed_norm",
        n_resamples: int = 100,
        n_jobs: int | None = None,
        rng: Seed = 0,
        verbose: Verbose = None,
        **options: Any,
    ) -> SourceStability:
        """Fit the data, and see how often and where the sources return when they are resampled.

        Parameters
        ----------
        evoked : mne.Evoked | mne.Epochs
            The baseline-corrected data. The trials of Epochs are drawn with replacement; given
            only an average, the whitened sensors are.
        method : str
            The name of the method to fit by, such as ``"tf_mixed_norm"``.
        n_resamples : int
            The number of resamples. Each has the penalty of the fit of all the data.
        n_jobs : int | None
            The number of workers, as in joblib. It does not change the result.
        rng : int | numpy.random.Generator | None
            The seed of the resamples and of the automatic alpha.
        verbose : bool | str | int | None
            MNE's log level for this call.
        **options
            The options of that method, such as ``alpha``.

        Returns
        -------
        stability : SourceStability
            Each location's selection frequency, and each dipole's spread.
        """
        if isinstance(evoked, list | tuple):
            raise TypeError("Stability is for one Evoked or Epochs. Call it for each condition.")
        if method not in _PRIORS:
            raise ValueError(f"method must be one of {', '.join(_PRIORS)}, got {method!r}.")
        call = inspect.signature(getattr(self, method)).bind(evoked, **options)
        call.apply_defaults()
        with log_level(verbose):
            fitting = self._fitting(evoked, *_plan(method, call.arguments))
            return resample(fitting, n_resamples, n_jobs, rng)

    def __repr__(self) -> str:
        n_sources = self._prepared.gain.n_sources
        return (
            f"<InverseProblem | {len(self.ch_names)} channels, rank {len(self.whitener)}, "
            f"{n_sources} sources x {self.n_orient} ({self._model.points.kind})>"
        )

    def _fit(self, arguments: dict[str, Any], method: str) -> Any:
        evoked = arguments["evoked"]
        with log_level(arguments["verbose"]):
            fitting = self._fitting(evoked, *_plan(method, arguments))
            return _like(evoked, fitting.run(arguments["rng"])[0])

    def _fitting(
        self, data: Data, make_prior: Callable[[Whitened], priors.Prior], options: FitOptions
    ) -> Fitting:
        model = self._model.suited_to(infos_of(data))
        prepared = self._prepared if model is self._model else Prepared(model)
        whitened = Whitened(data, model, prepared.has_source)
        return Fitting(whitened, prepared, make_prior(whitened), options)


def _plan(
    method: str, arguments: dict[str, Any]
) -> tuple[Callable[[Whitened], priors.Prior], FitOptions]:
    """Sort a method's arguments into those of its prior and those that all fits have."""
    own = list(inspect.signature(_PRIORS[method]).parameters)[1:]
    options = FitOptions.parse(
        [arguments["alpha"]],
        arguments.get("reweight", False),
        arguments.get("debias", False),
        *(arguments[name] for name in ("pick_ori", "tol", "maxit")),
        is_variance=method == "gamma_map",
    )
    return partial(_PRIORS[method], **{name: arguments[name] for name in own}), options


def _like(evoked: Data, results: list[Any]) -> Any:
    return results if isinstance(evoked, list | tuple) else results[0]


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
