"""One-call source estimates, in the manner of MNE's functions."""

from collections.abc import Callable, Sequence
from typing import Any

import mne
from numpy.typing import ArrayLike

from ..hosts.gain import Loose
from ..hosts.source_space import Estimate
from ..hosts.whitening import Rank
from ..solvers.frame import Sizes
from .priors import Taper
from .problem import InverseProblem, Seed, Verbose
from .stability import SourceStability
from .trials import TrialFits
from .whitened import Data, infos_of

_PREPARATION = ("loose", "depth", "rank", "weights", "weights_threshold")


def mixed_norm(
    evoked: Data,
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
) -> Estimate | Sequence[Estimate]:
    """Localise a few sources that are active over the whole window (MxNE and irMxNE).

    With no options, the noise in the data sets the penalty and the estimate is reweighted.
    A numeric ``alpha`` alone gives the convex estimate of
    :func:`mne.inverse_sparse.mixed_norm`. For dipoles, the residual, the chosen alpha and
    the duality gap, use :meth:`InverseProblem.mixed_norm`.

    Parameters
    ----------
    evoked : mne.Evoked | list of mne.Evoked | mne.Epochs
        The baseline-corrected data. Conditions in a list, and trials, share one set of sources.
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
    stc : source estimate | sequence of source estimates
        MNE's estimate for that kind of source space, in Am, zero where inactive.
        A list for a list. For Epochs, a sequence that makes each trial's when it is read;
        give ``iter(stcs)`` to a function that wants a list or a generator.
    """
    return _estimate(InverseProblem.mixed_norm, **locals())


def minimum_current(
    evoked: Data,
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
) -> Estimate | Sequence[Estimate]:
    """Localise a few sources in each time sample on its own (MCE and FOCUSS).

    The parameters and the result are those of :func:`mixed_norm`. All samples and
    conditions share one alpha, but not their sources.
    """
    return _estimate(InverseProblem.minimum_current, **locals())


def tf_mixed_norm(
    evoked: Data,
    forward: mne.Forward,
    noise_cov: mne.Covariance,
    *,
    alpha: float | str = "auto",
    l1_ratio: float | str = "auto",
    wsize: Sizes = "auto",
    tstep: Sizes = "auto",
    window: Taper = "auto",
    reweight: bool | int | str = "auto",
    loose: Loose = "auto",
    depth: float | None = 0.8,
    rank: Rank = None,
    weights: ArrayLike | Estimate | None = None,
    weights_threshold: float = 0.0,
    debias: bool = True,
    pick_ori: str | None = None,
    tol: float = 1e-6,
    maxit: int = 100,
    rng: Seed = 0,
    verbose: Verbose = None,
) -> Estimate | Sequence[Estimate]:
    """Localise a few sources that come and go (TF-MxNE and irTF-MxNE).

    Each time course is a few time-frequency atoms, so it is smooth, and silent between them.
    The data, the source model and the result are those of :func:`mixed_norm`. The other options
    are those of :meth:`InverseProblem.tf_mixed_norm`, whose fit holds the coefficients too.
    """
    return _estimate(InverseProblem.tf_mixed_norm, **locals())


def gamma_map(
    evoked: Data,
    forward: mne.Forward,
    noise_cov: mne.Covariance,
    *,
    alpha: float | str = "auto",
    loose: Loose = "auto",
    depth: float | None = 0.8,
    rank: Rank = None,
    weights: ArrayLike | Estimate | None = None,
    weights_threshold: float = 0.0,
    pick_ori: str | None = None,
    tol: float = 1e-8,
    maxit: int = 100,
    rng: Seed = 0,
    verbose: Verbose = None,
) -> Estimate | Sequence[Estimate]:
    """Localise a few sources by sparse Bayesian learning (gamma-MAP).

    ``alpha`` is the noise variance, as a multiple of the covariance; by default it is taken from
    the data. The other parameters and the result are those of :func:`mixed_norm`. The estimate
    does not depend on ``depth``, nor on ``weights`` above their threshold.
    """
    return _estimate(InverseProblem.gamma_map, **locals())


def total_variation(
    evoked: Data,
    forward: mne.Forward,
    noise_cov: mne.Covariance,
    *,
    alpha: float | str = "auto",
    l1_ratio: float | str = "auto",
    time_pca: int | str | None = "auto",
    loose: Loose = "auto",
    depth: float | None = 0.8,
    rank: Rank = None,
    weights: ArrayLike | Estimate | None = None,
    weights_threshold: float = 0.0,
    debias: bool = True,
    pick_ori: str | None = None,
    tol: float = 1e-4,
    maxit: int = 100,
    rng: Seed = 0,
    verbose: Verbose = None,
) -> Estimate | Sequence[Estimate]:
    """Localise extended patches, by total variation over the source space plus the l21 norm.

    The data, the source model and the result are those of :func:`mixed_norm`. The other options
    are those of :meth:`InverseProblem.total_variation`.
    """
    return _estimate(InverseProblem.total_variation, **locals())


def source_stability(
    evoked: mne.Evoked | mne.BaseEpochs,
    forward: mne.Forward,
    noise_cov: mne.Covariance,
    *,
    method: str = "mixed_norm",
    n_resamples: int = 100,
    n_jobs: int | None = None,
    rng: Seed = 0,
    verbose: Verbose = None,
    **options: Any,
) -> SourceStability:
    """Find how often each location is selected, and how far each dipole moves, in resamples.

    The trials of Epochs are resampled; given only an average, the whitened sensors are.
    ``options`` are those of the function that ``method`` names, such as ``alpha`` and ``loose``.
    The other parameters are those of :meth:`InverseProblem.source_stability`.

    Returns
    -------
    stability : SourceStability
        ``stability.stc`` has the selection frequencies, and ``stability.spread`` the spreads.
    """
    problem = _prepare(evoked, forward, noise_cov, options, verbose)
    return problem.source_stability(
        evoked,
        method=method,
        n_resamples=n_resamples,
        n_jobs=n_jobs,
        rng=rng,
        verbose=verbose,
        **options,
    )


def _estimate(
    method: Callable[..., Any],
    evoked: Data,
    forward: mne.Forward,
    noise_cov: mne.Covariance,
    **options: Any,
) -> Estimate | Sequence[Estimate]:
    problem = _prepare(evoked, forward, noise_cov, options, options["verbose"])
    result = method(problem, evoked, **options)
    if isinstance(result, TrialFits):
        return result.stcs
    return [fit.stc for fit in result] if isinstance(result, list) else result.stc


def _prepare(
    evoked: Data,
    forward: mne.Forward,
    noise_cov: mne.Covariance,
    options: dict[str, Any],
    verbose: Verbose,
) -> InverseProblem:
    """Make the problem, and take its options out of ``options``."""
    preparation = {name: options.pop(name) for name in _PREPARATION if name in options}
    return InverseProblem(infos_of(evoked), forward, noise_cov, **preparation, verbose=verbose)
