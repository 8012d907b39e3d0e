"""Cyclic minimisation of the energy of group maps V, subject maps V_s and time series U_s.

    E = sum_s (|Y_s - U_s V_s'|^2 + mu |V_s - V|^2) / 2 + sum_m lam_m penalty(v_m),

Each column of U_s lies within a ball, and V_s is always at its best. A cycle updates each U_s, and
takes proximal gradient steps in V. It starts from an extrapolated V if E then falls.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..stopping import stop_if_abandoned
from .priors import Lasso
from .reduction import Single
from .subjects import Products, Subjects, gram

_SERIES_CYCLES, _MAP_STEPS, _SWEEPS = 2, 2, 3
_PATIENCE = 3
# A map is dead if the penalty leaves less than this share of its peak.
_FAINT, _MAX_HALVINGS = 0.05, 60
_PROX_TOL, _PROX_SWEEPS, _MAX_PROX_ROUNDS = 1e-6, 20, 100


class State(NamedTuple):
    """The maps, their products with the data, the series, each map's penalty, and E."""

    V: Single
    products: Products
    U: Array
    lam: Array
    energy: float


class Dictionary(NamedTuple):
    """The end of a descent, with the strongest map first.

    ``shares`` are what is left of each map's penalty, ``energies`` E after each cycle, and ``gap``
    the relative duality gap of the last step in V.
    """

    V: Single
    U: Array
    shares: Array
    energies: list[float]
    gap: float
    converged: bool


def descend(
    subjects: Subjects, prior: Lasso, V: Single, U: Array, lam: Array, tol: float, max_iter: int
) -> Dictionary:
    """Cycle until E falls by less than ``tol`` of the penalty, or of its whole fall, in each."""
    V = np.maximum(V, 0) if prior.positive else V
    state = last = _state(subjects, prior, V, U, lam)
    energies, n_steps, converged = [state.energy], 0, False
    while len(energies) < max_iter and not converged:
        stop_if_abandoned()
        momentum = n_steps / (n_steps + 3)
        new = _cycle(subjects, prior, _extrapolated(state, last, momentum))[0]
        n_steps += 1
        if momentum and not new.energy < state.energy:
            new, n_steps = _cycle(subjects, prior, state)[0], 0
        # Only rounding can make a plain cycle rise.
        last, state = state, min(new, state, key=lambda one: one.energy)
        energies.append(state.energy)
        if len(energies) > _PATIENCE:
            scale = max(float(state.lam @ prior.values(state.V)), energies[0] - state.energy)
            converged = energies[-_PATIENCE - 1] - state.energy <= _PATIENCE * tol * scale
    new, gap = _cycle(subjects, prior, state, is_exact=True)
    new = min(new, state, key=lambda one: one.energy)
    order = np.argsort(-new.products.VV.diagonal(), kind="stable")
    V, U, shares = new.V.take(order, axis=1), new.U[..., order], (new.lam / lam)[order]
    return Dictionary(V, U, shares, [*energies, new.energy], gap, converged)


def _state(subjects: Subjects, prior: Lasso, V: Single, U: Array, lam: Array) -> State:
    products = subjects.products(V)
    return State(V, products, U, lam, subjects.misfit(U, products) + float(lam @ prior.values(V)))


def _extrapolated(state: State, last: State, momentum: float) -> State:
    if not momentum:
        return state
    V = state.V + np.float32(momentum) * (state.V - last.V)
    YV = state.products.YV + momentum * (state.products.YV - last.products.YV)
    return state._replace(V=V, products=Products(YV, gram(V)))


def _cycle(
    subjects: Subjects, prior: Lasso, state: State, is_exact: bool = False
) -> tuple[State, float]:
    U = subjects.update(state.U, state.products, _SERIES_CYCLES)
    Q, T = subjects.quadratic(U)
    curvature = np.linalg.eigvalsh(Q)[-1]
    V, lam, gap = state.V, state.lam, np.nan
    for _ in range(_MAP_STEPS):
        A = V + (T - V @ Q.astype(np.float32)) / np.float32(curvature)
        V, lam = _living_prox(prior, A, lam, curvature, V, _SWEEPS)
    for _ in range(_MAX_PROX_ROUNDS * is_exact):
        V, lam = _living_prox(prior, A, lam, curvature, V, _PROX_SWEEPS)
        gap = max(prior.gaps(A, lam / curvature, V).sum() / (np.vdot(A, A) / 2), 0.0)
        if gap <= _PROX_TOL:
            break
    return _state(subjects, prior, V, U, lam), float(gap)


def _living_prox(
    prior: Lasso, A: Single, lam: Array, curvature: float, start: Single, n_sweeps: int
) -> tuple[Single, Array]:
    """Take the proximal step, and reseed a map that it empties by halving that map's penalty.

    The map then grows from the mean of the subjects' own, which fit what the other maps leave.
    A lower penalty cannot raise E.
    """
    peaks = (A if prior.positive else abs(A)).max(axis=0)
    for _ in range(_MAX_HALVINGS):
        V = prior.prox(A, lam / curvature, start, n_sweeps)
        if not (dead := abs(V).max(axis=0) < _FAINT * peaks).any():
            break
        lam = np.where(dead, lam / 2, lam)
    return V, lam
