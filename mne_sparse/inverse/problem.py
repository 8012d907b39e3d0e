"""An inverse problem, prepared once for many fits."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import mne
import numpy as np
from numpy.typing import ArrayLike

from ..hosts.evoked import as_conditions
from ..hosts.gain import Loose, source_weights
from ..hosts.messages import log_level
from ..hosts.sensor_model import SensorModel, check_types
from ..hosts.source_space import Array, Estimate
from ..hosts.whitening import Rank
from ..solvers.penalties import L1, L21, GroupNorm
from .fitting import Fitting, Prepared
from .options import FitOptions
from .results import SourceFit, SourcePath

Evokeds: TypeAlias = mne.Evoked | Sequence[mne.Evoked]
Seed = int | np.random.Generator | None
Verbose = bool | str | int | None

_PATH_ALPHAS = np.geomspace(100, 10, 15)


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
        evoked: Evokeds,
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
        evoked : mne.Evoked | list of mne.Evoked
            The baseline-corrected data. Conditions in a list share one set of sources.
            If they have more bad channels or projectors than the problem, it is prepared
            anew for this call.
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
        fit : SourceFit | list of SourceFit
            A list if ``evoked`` is one.
        """
        options = FitOptions.parse([alpha], reweight, debias, pick_ori, tol, maxit)
        return _like(evoked, self._fit(evoked, L21, options, rng, verbose)[0])

    def minimum_current(
        self,
        evoked: Evokeds,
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
        options = FitOptions.parse([alpha], reweight, debias, pick_ori, tol, maxit)
        return _like(evoked, self._fit(evoked, L1, options, rng, verbose)[0])

    def mixed_norm_path(
        self,
        evoked: Evokeds,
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
        options = FitOptions.parse(values.tolist(), reweight, debias, pick_ori, tol, maxit)
        by_alpha = self._fit(evoked, L21, options, None, verbose)
        return _like(evoked, [SourcePath(fits) for fits in zip(*by_alpha, strict=True)])

    def __repr__(self) -> str:
        n_sources = self._prepared.gain.n_sources
        return (
            f"<InverseProblem | {len(self.ch_names)} channels, rank {len(self.whitener)}, "
            f"{n_sources} sources x {self.n_orient} ({self._model.points.kind})>"
        )

    def _fit(
        self,
        evoked: Evokeds,
        penalty: type[GroupNorm],
        options: FitOptions,
        rng: Seed,
        verbose: Verbose,
    ) -> list[list[SourceFit]]:
        conditions = as_conditions(evoked)
        with log_level(verbose):
            model = self._model.suited_to([condition.info for condition in conditions])
            prepared = self._prepared if model is self._model else Prepared(model)
            return Fitting(conditions, prepared).run(penalty(self.n_orient), options, rng)


def _like(evoked: Evokeds, results: list[Any]) -> Any:
    return results[0] if isinstance(evoked, mne.Evoked) else results


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
