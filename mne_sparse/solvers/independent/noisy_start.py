"""Noisy ICA from the start that noiseless ICA gives. Random starts often collapse on one source."""

from dataclasses import replace

import numpy as np
from scipy import stats

from ..arrays import Array
from .linear import Infomax
from .noisy import Noisy, Options, maximise, source_moments
from .problem import Mixture

_START_TOL, _START_ITER = 1e-3, 200
# With no direction left to measure the noise in, it starts at this share of the least variance.
_NOISE_SHARE = 0.1
_LOUD_SHARE, _LINE_STEPS, _LINE_STARTS = 0.2, 15, 5
_GUESSES, _TRIAL_SAMPLES, _TRIAL_STEPS = 7, 1000, 15


def fit_noisy(
    mixture: Mixture, count: int, n_parts: int, options: Options, rng: np.random.Generator
) -> Noisy:
    """Fit ``count`` sources, which may be more than the channels."""
    spectrum, law = mixture.spectrum, mixture.law
    most = min(count, spectrum.most_components)
    linear = Infomax.fit(mixture, most, rng, True, _START_TOL, _START_ITER)
    white, unit = mixture.white(most), np.sqrt(law.variances.sum() / spectrum.n_features)
    X, root = (spectrum.X - spectrum.mean) / unit, linear.W.T @ linear.mixing / unit
    noise = np.full(X.shape[1], (law.noise(most) or _NOISE_SHARE * law.variances[-1]) / unit**2)
    dimension = X.shape[1] if options.diagonal else law.dimension

    def along(lines: Array) -> Noisy:
        """Return the model whose sources lie along these white directions."""
        A, sources = np.sqrt(most / count) * lines @ root, white @ lines.T
        leads = A.sum(axis=1) if options.positive else A.max(axis=1) + A.min(axis=1)
        if options.prior == "exponential" and not options.positive:
            leads = stats.skew(sources)
        signs = np.where(leads < 0, -1.0, 1.0)
        shape = _first_shape(sources * signs, options.prior, n_parts)
        centres, spreads = source_moments(shape)
        A *= (signs / np.sqrt(spreads))[:, None]
        A = np.maximum(A, 0) if options.positive else A
        return Noisy(-centres @ A, A, noise, shape, options, dimension)

    if count == most:
        start = along(linear.W)
    else:
        # ICA gives too few directions, so several guesses get a short run.
        some = X[:: max(len(X) // _TRIAL_SAMPLES, 1)]
        some = some - some.mean(axis=0)
        brief = options._replace(max_iter=_TRIAL_STEPS)
        guesses = [_lines(white, linear.W, count, rng)]
        for _ in range(_GUESSES):
            lines = np.linalg.qr(rng.standard_normal((count, most)))[0]
            guesses.append(lines / np.linalg.norm(lines, axis=1, keepdims=True))
        trials = (maximise(some, replace(along(lines), options=brief)) for lines in guesses)
        start = replace(max(trials, key=lambda trial: trial.log_likelihood), options=options)
    found = maximise(X, start)
    return replace(
        found,
        mean=spectrum.mean + unit * found.mean,
        mixing=unit * found.mixing,
        noise=unit**2 * found.noise,
        log_likelihood=found.log_likelihood - dimension * np.log(unit),
    )


def _first_shape(sources: Array, prior: str, n_parts: int) -> Array:
    """Return the laws; for a prior that learns none, one Gaussian with its mean and variance."""
    ones = np.ones(sources.shape[1])
    if prior == "binary":
        on = np.clip(np.mean(sources > 0, axis=0), 0.05, 0.95)
        return np.array([[1 - on, on], [0 * ones, ones], [0 * ones, 0 * ones]]).transpose(0, 2, 1)
    if prior != "mixture":
        return np.array([ones, ones * (prior == "exponential"), ones])[..., None]
    # Heavy tails need Gaussians of different widths, and light ones of different means.
    is_heavy = stats.kurtosis(sources) > 0
    order = np.argsort(np.where(is_heavy, abs(sources), sources), axis=0)
    parts = np.array_split(np.take_along_axis(sources, order, axis=0), n_parts)
    shape = [(ones / n_parts, part.mean(axis=0), part.var(axis=0) + 0.05) for part in parts]
    return np.transpose(shape, (1, 2, 0))


def _lines(white: Array, first: Array, count: int, rng: np.random.Generator) -> Array:
    """Return the directions along which the loudest samples gather, as sparse sources make them."""
    powers = np.sum(white**2, axis=1)
    loud = white[np.argsort(-powers)[: max(int(_LOUD_SHARE * len(white)), count)]]
    tried = []
    for _ in range(_LINE_STARTS):
        lines = first
        while len(lines) < count:
            missed = np.sum(loud**2, axis=1) - np.max((loud @ lines.T) ** 2, axis=1)
            missed = np.maximum(missed, 1e-12)
            new = loud[rng.choice(len(loud), p=missed / missed.sum())]
            lines = np.vstack([lines, new / np.linalg.norm(new)])
        for _ in range(_LINE_STEPS):
            along = loud @ lines.T
            along *= abs(along) == abs(along).max(axis=1, keepdims=True)
            lines = lines + along.T @ loud
            lines /= np.linalg.norm(lines, axis=1, keepdims=True)
        tried.append((np.sum(along**2), lines))
    return max(tried, key=lambda pair: pair[0])[1]
