"""Noisy ICA by expectation maximisation: x = mean + s A + normal noise of a diagonal covariance.

With the posterior means M and their summed covariance chi, both centred, R = M'M + chi and
A = R^-1 M'X. Plain EM crawls, so every two steps are extrapolated (SQUAREM).
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Indices
from ..checks import warn_unsettled
from ..least_squares import nonnegative_quadratic
from ..stopping import stop_if_abandoned
from ..threads import one_blas_thread
from .joint_states import exact_posterior
from .mean_field import Posterior, mean_field

# More joint states, or binary sources, than these take the mean field.
_MOST_STATES, _MOST_BINARY = 2500, 8
_NOISE_FLOOR, _LEAST_WEIGHT, _LEAST_VARIANCE = 1e-6, 1e-4, 1e-3
_FINAL_TOL, _UNSETTLED_SHARE, _GROWTH = 1e-4, 0.01, 4.0
# Linear response does not climb the bound exactly, so a leap may lower it by this much.
_SLACK = 1e-3


class Options(NamedTuple):
    """The model, and when to stop."""

    prior: str
    positive: bool
    diagonal: bool
    responds: bool
    tol: float
    max_iter: int


@dataclass(frozen=True)
class Noisy:
    """The parameters. ``shape`` is the sources' weights, means and variances: (3, k, parts)."""

    mean: Array
    mixing: Array
    noise: Array
    shape: Array
    options: Options
    #: That of the noise: the rank of the channels if it is isotropic.
    dimension: int
    log_likelihood: float = np.nan
    n_iter: int = 0
    converged: bool = False

    @property
    def is_exact(self) -> bool:
        """Whether the posterior is summed over all joint states."""
        count, n_parts = self.shape.shape[1:]
        if self.options.prior == "binary":
            return self.options.responds and count <= _MOST_BINARY
        return self.options.prior == "mixture" and n_parts**count <= _MOST_STATES

    @property
    def n_parameters(self) -> float:
        """Those of the mean, the mixing, the noise and the sources' laws."""
        count, n_parts = self.shape.shape[1:]
        own = {"gaussian": (1 - count) / 2, "binary": 1, "mixture": 3 * (n_parts - 1)}
        n_noise = self.dimension if self.options.diagonal else 1
        return self.dimension * (count + 1) + n_noise + count * own.get(self.options.prior, 0)

    def sources(self, X: Any, stretches: Indices) -> Array:
        """Return the posterior means."""
        return self._settled(X).means

    def log_likelihoods(self, X: Any, stretches: Indices) -> Array:
        """Return each sample's log-likelihood; under the mean field, an approximation."""
        return (
            self._settled(X).evidence - ((X - self.mean) ** 2 @ (1 / self.noise) + self.volume) / 2
        )

    @property
    def volume(self) -> float:
        """The log determinant of 2 pi times the noise's covariance."""
        return self.dimension * float(np.log(2 * np.pi * self.noise).mean())

    def posterior(self, X: Array, start: Any, tol: float, responds: bool) -> Posterior:
        """Infer the sources, from ``start`` or else from their best linear estimate."""
        filters = self.mixing / self.noise
        h, J = X @ filters.T - filters @ self.mean, filters @ self.mixing.T
        if self.is_exact:
            return exact_posterior(h, J, self.shape)
        if start is None:
            centres, spreads = source_moments(self.shape)
            start = np.linalg.solve(J + np.diag(1 / spreads), (h + centres / spreads).T).T
        # A source that has lost its column keeps its prior.
        np.fill_diagonal(J, np.maximum(J.diagonal(), 1e-8))
        return mean_field(h, J, start, self.options.prior, self.shape, responds, tol)

    def _settled(self, X: Any) -> Posterior:
        found = self.posterior(X, None, _FINAL_TOL, self.options.responds)
        if found.n_unsettled > _UNSETTLED_SHARE * len(X):
            warn_unsettled(found.n_unsettled, len(X))
        return found


def source_moments(shape: Array) -> tuple[Array, Array]:
    """Return each source's mean and variance."""
    weights, means, variances = shape
    centres = np.sum(weights * means, axis=1)
    return centres, np.sum(weights * (variances + means**2), axis=1) - centres**2


class Steps:
    """EM on centred samples of unit mean variance. Each step starts from the last one's means."""

    def __init__(self, X: Array) -> None:
        self.X, self.powers = X, np.einsum("ij,ij->j", X, X) / len(X)
        self.means: Array | None = None
        self.tol = 1e-3

    def __call__(self, model: Noisy) -> Noisy:
        """Return the next parameters, with the log-likelihood of the given ones."""
        n, options = len(self.X), model.options
        found = model.posterior(self.X, self.means, self.tol, options.responds)
        self.means, centres = found.means, found.means.mean(axis=0)
        squares = (self.powers + model.mean**2) @ (1 / model.noise)
        likelihood = found.evidence.mean() - (squares + model.volume) / 2
        R = (found.means.T @ found.means + found.covariance) / n - np.outer(centres, centres)
        R += 1e-12 * np.eye(len(R))
        products = found.means.T @ self.X / n
        A = np.linalg.solve(R, products)
        for d in np.flatnonzero((A < 0).any(axis=0)) if options.positive else ():
            A[:, d] = nonnegative_quadratic(R, -products[:, d], np.zeros(len(R)))
        noise = self.powers - np.sum(A * (2 * products - R @ A), axis=0)
        if options.diagonal:
            noise = np.maximum(noise, _NOISE_FLOOR * self.powers)
        else:
            noise[:] = max(noise.sum() / model.dimension, _NOISE_FLOOR)
        model = replace(model, mean=-centres @ A, mixing=A, noise=noise, log_likelihood=likelihood)
        return (
            _with_shape(model, found.moments) if options.prior in ("binary", "mixture") else model
        )


@one_blas_thread()
def maximise(X: Array, model: Noisy) -> Noisy:
    """Run EM from these parameters until a step changes none of them by more than ``tol``."""
    step, longest, options, n_iter = Steps(X), 1.0, model.options, 0
    while True:
        stop_if_abandoned()
        once = step(model)
        r, n_iter = _packed(once) - _packed(model), n_iter + 1
        if (change := abs(r).max()) <= options.tol or n_iter >= options.max_iter:
            break
        step.tol = float(np.clip(change, options.tol, 1e-3))
        twice = step(once)
        bend = _packed(twice) - _packed(once) - r
        length = float(np.clip(np.linalg.norm(r) / (np.linalg.norm(bend) + 1e-300), 1, longest))
        means, leap = step.means, _packed(model) + 2 * length * r + length**2 * bend
        landed, n_iter = step(_unpacked(leap, twice)), n_iter + 2
        slack = _SLACK * (options.responds and not model.is_exact)
        if landed.log_likelihood >= twice.log_likelihood - slack:
            model, longest = landed, longest * (_GROWTH if length == longest else 1)
        else:
            model, step.means, longest = twice, means, max(longest / _GROWTH, 1)
    return replace(
        model,
        log_likelihood=once.log_likelihood,
        n_iter=n_iter,
        converged=bool(change <= options.tol),
    )


def _with_shape(model: Noisy, moments: Array) -> Noisy:
    """Update the sources' laws, and give a mixture zero mean and unit variance."""
    sizes, shape = np.maximum(moments[0], 1e-12), model.shape.copy()
    shape[0] = np.maximum(sizes / sizes.sum(axis=1, keepdims=True), _LEAST_WEIGHT)
    shape[0] /= shape[0].sum(axis=1, keepdims=True)
    if model.options.prior == "binary":
        return replace(model, shape=shape)
    shape[1] = moments[1] / sizes
    shape[2] = np.maximum(moments[2] / sizes - shape[1] ** 2, _LEAST_VARIANCE)
    centres, spreads = source_moments(shape)
    shape[1] = (shape[1] - centres[:, None]) / np.sqrt(spreads)[:, None]
    shape[2] /= spreads[:, None]
    mean, mixing = model.mean + centres @ model.mixing, np.sqrt(spreads)[:, None] * model.mixing
    return replace(model, mean=mean, mixing=mixing, shape=shape)


def _packed(model: Noisy) -> Array:
    """Return the parameters on scales on which a change of 0.01 is about as slight."""
    weights, means, variances = model.shape
    parts = model.mean, model.mixing, np.sqrt(model.noise), weights, means, np.sqrt(variances)
    return np.concatenate([part.ravel() for part in parts])


def _unpacked(values: Array, like: Noisy) -> Noisy:
    ends = np.cumsum([like.mean.size, like.mixing.size, like.noise.size])
    mean, mixing, spread, rest = np.split(values, ends)
    mixing, shape = mixing.reshape(like.mixing.shape), rest.reshape(like.shape.shape)
    # A leap may take what is positive only part of the way to zero.
    noise = np.maximum(spread, np.sqrt(like.noise) / 2) ** 2
    shape[0] = np.maximum(shape[0], like.shape[0] / 2)
    shape[0] /= shape[0].sum(axis=1, keepdims=True)
    shape[2] = np.maximum(shape[2], np.sqrt(like.shape[2]) / 2) ** 2
    mixing = np.maximum(mixing, 0) if like.options.positive else mixing
    return replace(like, mean=mean, mixing=mixing, noise=noise, shape=shape)
