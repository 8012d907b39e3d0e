"""Shift-invariant PARAFAC: ``X_itk = sum_f A_fi C_fk s_f(t - tau_fk)``, by least squares.

Shifts are whole samples, and nothing wraps round: each time course reaches past both ends of the
window by the largest shift. Given A, the rest needs only the projections ``A X``. For one component
at a time, cross-correlation gives the best shift and weight of each trial, and their aligned mean
the time course. A state is A, s, C and tau, side by side.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ..arrays import Array, Indices
from ..signs import peak_signs
from ..stopping import stop_if_abandoned
from .acceleration import Descent
from .fit import Fit
from .unfolded import Unfolded

_REPEATS, _FIRST_STEPS, _ROUNDING = 2, 5, 1e-15
# A shift that takes nearly all of a time course out of the window would get a huge weight.
_LEAST_INSIDE = 0.05


@dataclass(frozen=True)
class Shifted:
    """The problem, for a tensor of channel, time and trial. ``reach`` is the largest shift."""

    tensor: Unfolded
    rank: int
    reach: int
    same_sign: bool

    def start(self, rng: np.random.Generator, number: int) -> Array:
        """Add one component at a time, from a trial of the residual's strongest channels."""
        X = _by_trial(self.tensor, 0.0)
        (n_channels, n_trials, n_times), matrix = X.shape, X.reshape(len(X), -1)
        state = np.zeros((self.rank, n_channels + n_times + 2 * self.reach + 2 * n_trials))
        A, s, _, _ = self._parts(state)
        for f in range(self.rank):
            # The residual, matrix - A'Z, would be as large as the data.
            a, Z = rng.standard_normal((n_channels,)), self._courses(state).reshape(self.rank, -1)
            for _ in range(1 if number % 4 > 1 else 4):
                course = a @ matrix - A @ a @ Z
                a = matrix @ course - Z @ course @ A
                a /= np.linalg.norm(a) or 1.0
            trials = (a @ matrix - A @ a @ Z).reshape(n_trials, n_times)
            powers = np.sum(trials**2, axis=1) ** 2 + np.finfo(float).tiny
            template = trials[rng.choice(n_trials, p=powers / powers.sum())]
            A[f], s[f] = a, np.pad(template, self.reach)
            for _ in range(_FIRST_STEPS):
                self._step(state[: f + 1], X, is_early=True)
        return state

    def descend(self, state: Array, tol: float, max_iter: int) -> Descent:
        """Lower the loss from a state."""
        state, X, loss = state.copy(), _by_trial(self.tensor), np.inf
        gaps = None if self.tensor.is_missing is None else np.isnan(X)
        for n_iter in range(1, max_iter + 1):
            stop_if_abandoned()
            if gaps is not None:
                np.copyto(X, self._model(state), where=gaps)
            last, loss = loss, self._step(state, X, is_early=False) / self.tensor.energy
            if last - loss <= tol * loss + _ROUNDING:
                return Descent(state, loss, n_iter, True)
        return Descent(state, loss, max_iter, False)

    def error(self, state: Array, tensor: Unfolded) -> float:
        """Return the sum of squared errors in what a tensor of this shape observes."""
        return float(np.nansum((_by_trial(tensor) - self._model(state)) ** 2))

    def fit(self, state: Array) -> Fit:
        """Return the strongest first, with a median shift of zero and mostly positive weights."""
        A, s, C, tau = self._parts(state.copy())
        centres = np.array(list(map(_centre, tau, C, strict=True)))
        # Centring may move a shift to twice the reach.
        s = np.pad(s, ((0, 0), (self.reach, self.reach)))
        s = np.array([np.roll(course, centre) for course, centre in zip(s, centres, strict=True)])
        shifts = np.where(C == 0, 0, tau.astype(np.intp) - centres[:, None])
        inside = s[:, 2 * self.reach : s.shape[1] - 2 * self.reach]
        w, signs = np.ones(self.rank), (peak_signs(inside), np.where(C.sum(axis=1) < 0, -1.0, 1.0))
        for U, seen, sign in zip((s, C), (inside, C), signs, strict=True):
            lengths = np.linalg.norm(seen, axis=1)
            U *= (sign / np.where(lengths > 0, lengths, 1))[:, None]
            A *= sign[:, None]
            w *= lengths
        order = np.argsort(-w, kind="stable")
        return Fit([A[order], s[order], C[order]], w[order], shifts[order])

    @property
    def _shape(self) -> list[int]:
        return [self.tensor.shape[n] for n in _axes(self.tensor)]

    def _parts(self, state: Array) -> list[Array]:
        n_channels, n_trials, _ = self._shape
        return np.split(state, [n_channels, -2 * n_trials, -n_trials], axis=1)

    def _courses(self, state: Array) -> Array:
        _, s, C, tau = self._parts(state)
        return C[:, :, None] * delayed(s, tau.astype(np.intp), self._shape[2])

    def _model(self, state: Array) -> Array:
        return np.tensordot(self._parts(state)[0], self._courses(state), (0, 0))

    def _step(self, state: Array, X: Array, is_early: bool) -> float:
        """Update the state in place, and return the sum of squared errors."""
        (A, s, C, tau), matrix = self._parts(state), X.reshape(len(X), -1)
        Y, G, Z = A @ matrix, A @ A.T, self._courses(state).reshape(len(state), -1)
        for f in [*range(len(state))] * _REPEATS:
            R = (Y[f] - G[f] @ Z + Z[f]).reshape(X.shape[1:])
            C[f], shifts = self._aligned(R, s[f])
            # The median ignores trials that are still lost. Later, the midpoint loses nothing, and
            # leaves room for a shift that has reached one limit.
            centre = _centre(shifts, C[f]) if is_early else int((shifts.max() + shifts.min()) / 2)
            shifts = np.clip(shifts - centre, -self.reach, self.reach)
            places = (np.arange(R.shape[1]) + self.reach - shifts[:, None]).ravel()
            sums = np.bincount(places, (C[f, :, None] * R).ravel(), s.shape[1])
            cover = np.bincount(places, np.repeat(C[f] ** 2, R.shape[1]), s.shape[1])
            tau[f], s[f] = shifts, sums / np.where(cover > 0, cover, 1)
            Z[f] = np.repeat(C[f], R.shape[1]) * s[f, places]
        M, H = Z @ matrix.T, Z @ Z.T
        new = np.linalg.lstsq(H, M)[0]
        lengths = np.linalg.norm(new, axis=1, keepdims=True)
        np.divide(new, lengths, out=A, where=lengths > 0)
        s *= lengths
        energy = self.tensor.energy if self.tensor.is_missing is None else np.vdot(X, X)
        return float(energy - np.vdot(new, M))

    def _aligned(self, R: Array, course: Array) -> tuple[Array, Indices]:
        """Return the weight and the shift with which a time course best fits each row."""
        size, n_times = fft.next_fast_len(len(course), real=True), R.shape[1]
        products = fft.irfft(fft.rfft(R, size).conj() * fft.rfft(course, size), size)
        products, sums = products[:, : 2 * self.reach + 1], np.r_[0, np.cumsum(course**2)]
        inside = sums[n_times:] - sums[:-n_times]
        inside[inside <= _LEAST_INSIDE * inside.max()] = np.inf
        products = np.maximum(products, 0) if self.same_sign else products
        starts = np.argmax(products**2 / inside, axis=1)
        weights = products[np.arange(len(R)), starts] / inside[starts]
        return weights, np.where(weights == 0, 0, self.reach - starts)


def delayed(courses: Array, shifts: Indices, n_times: int) -> Array:
    """Return the middle ``n_times`` of each time course after each of its shifts."""
    windows = sliding_window_view(courses, n_times, axis=1)
    return windows[np.arange(len(courses))[:, None], windows.shape[1] // 2 - shifts]


def _centre(shifts: Array | Indices, weights: Array) -> int:
    """Return the median shift of the trials that have the component."""
    return int(np.quantile(shifts, 0.5, weights=weights**2 + 1e-300, method="inverted_cdf"))


def _axes(tensor: Unfolded) -> Indices:
    """Return where the channels, the trials and the times lie in memory."""
    return np.argsort(tensor.order)[[0, 2, 1]]


def _by_trial(tensor: Unfolded, missing: float = np.nan) -> Array:
    """Return the values as (channels, trials, times); a copy if any is missing."""
    values: Array = tensor.matrix
    values = values if tensor.is_missing is None else np.where(tensor.is_missing, missing, values)
    return np.ascontiguousarray(values.reshape(tensor.shape).transpose(_axes(tensor)), float)
