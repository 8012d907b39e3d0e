"""One-call source estimates, in the manner of MNE's functions."""

from collections.abc import Callable
from typing import Any

import mne
from numpy.typing import ArrayLike

from ..hosts.evoked import as_conditions
from ..hosts.gain import Loose
from ..hosts.source_space import Estimate
from ..hosts.whitening import Rank
from .problem import Evokeds, InverseProblem, Seed, Verbose

_PREPARATION = ("loose", "depth", "rank", "weights", "weights_threshold")


def mixed_norm(
    evoked: Evokeds,
    forward: mne.Forward,
    noise_cov: mne.Covariance,
    *,
    alpha: float | str = "auto",
    reweight: bool | int | str = "auto",
    loose: Loose = "auto",
    depth: float | None = 0.8,
    rank: Rank = None,
    weights: ArrayLike | Estimate | None = None,
    weights_threshold: float = 0.0,
    debias: bool = True,
    pick_ori: str | None = None,
    tol: float = 1e-8,
    maxit: int = 100,
    rng: Seed = 0,
    verbose: Verbose = None,
) -> Estimate | list[Estimate]:
    """Localise a few sources that are active over the whole window (MxNE and irMxNE).

    With no options, the noise in the data sets the penalty and the estimate is reweighted.
    A numeric ``alpha`` alone gives the convex estimate of
    :func:`mne.inverse_sparse.mixed_norm`. For dipoles, the residual, the chosen alpha and
    the duality gap, use :meth:`InverseProblem.mixed_norm`.

    Parameters
    ----------
    evoked : mne.Evoked | list of mne.Evoked
        The baseline-corrected data. Conditions in a list share one set of sources.
    forward : mne.Forward
        The forward model, on any kind of source space.
    noise_cov : mne.Covariance
        The noise covariance.
    alpha : float | "auto"
        The penalty, in percent of the smallest one that gives no source.
    reweight : bool | int | "auto"
        Whether to reweight. ``"auto"`` does if ``alpha`` is automatic.
    loose, depth, rank, weights, weights_threshold
        The source model, as in :class:`InverseProblem`.
    debias, pick_ori, tol, maxit, rng, verbose
        As in :meth:`InverseProblem.mixed_norm`.

    Returns
    -------
    stc : source estimate | list of source estimates
        MNE's estimate for that kind of source space, in Am, zero where inactive.
        A list if ``evoked`` is one.
    """
    return _estimate(InverseProblem.mixed_norm, **locals())


def minimum_current(
    evoked: Evokeds,
    forward: mne.Forward,
    noise_cov: mne.Covariance,
    *,
    alpha: float | str = "auto",
    reweight: bool | int | str = "auto",
    loose: Loose = "auto",
    depth: float | None = 0.8,
    rank: Rank = None,
    weights: ArrayLike | Estimate | None = None,
    weights_threshold: float = 0.0,
    debias: bool = True,
    pick_ori: str | None = None,
    tol: float = 1e-8,
    maxit: int = 100,
    rng: Seed = 0,
    verbose: Verbose = None,
) -> Estimate | list[Estimate]:
    """Localise a few sources in each time sample on its own (MCE and FOCUSS).

    The parameters and the result are those of :func:`mixed_norm`. All samples and
    conditions share one alpha, but not their sources.
    """
    return _estimate(InverseProblem.minimum_current, **locals())


def _estimate(
    method: Callable[..., Any],
    evoked: Evokeds,
    forward: mne.Forward,
    noise_cov: mne.Covariance,
    **options: Any,
) -> Estimate | list[Estimate]:
    infos = [condition.info for condition in as_conditions(evoked)]
    preparation = {name: options.pop(name) for name in _PREPARATION}
    problem = InverseProblem(infos, forward, noise_cov, **preparation, verbose=options["verbose"])
    result = method(problem, evoked, **options)
    return [fit.stc for fit in result] if isinstance(result, list) else result.stc
