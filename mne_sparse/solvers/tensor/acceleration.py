"""Anderson's extrapolation of any step that lowers a loss.

It also draws an iteration towards saddles, of which multilinear models have many. Where it points
backwards, momentum takes its place. A jump that raises the loss is undone.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels import kernel
from ..stopping import stop_if_abandoned
from .updates import gram, newton_step

#: Takes a state to the next and its loss, as a share of the data's size. It changes no state.
Step = Callable[[Array], tuple[Array, float]]

_MEMORY, _CALM_STEPS, _RIDGE = 7, 2, 1e-9
# The loss is a difference of sums, so smaller changes are rounding.
_ROUNDING = 1e-15


class Descent(NamedTuple):
    """Where a descent ended."""

    state: Array
    loss: float
    n_iter: int
    converged: bool


def settle(
    step: Step, state: Array, n_sizes: int, least: float | None, tol: float, max_iter: int
) -> Descent:
    """Step until the loss falls by less than ``tol`` of itself, twice running or at once.

    The last ``n_sizes`` entries are positive, have the data's units, and follow the others. If
    ``least`` is given, a jump leaves each entry at least that share of its value.
    """
    shapes = slice(len(state) - n_sizes)
    state, loss = step(state)
    point, calm, run = state, 0, 0
    ends, moves = np.empty((_MEMORY, len(state))), np.empty((_MEMORY, shapes.stop))
    for n_iter in range(2, max_iter + 1):
        stop_if_abandoned()
        new, new_loss = step(point)
        if not new_loss <= loss + _ROUNDING and point is not state:
            point, run = state, 0
            continue
        calm = calm + 1 if loss - new_loss <= tol * new_loss + _ROUNDING else 0
        ends[run % _MEMORY], moves[run % _MEMORY] = new, (new - point)[shapes]
        last, run = new - state, run + 1
        point = state = new
        loss = new_loss
        if calm == min(_CALM_STEPS, n_iter - 1):
            return Descent(state, loss, n_iter, True)
        if run > 1:
            share = -np.inf if least is None else least
            point = _extrapolated(state, last, ends[:run], moves[:run], run / (run + 2), share)
    return Descent(state, loss, max_iter, False)


@kernel
def _extrapolated(
    state: Array, last: Array, ends: Array, moves: Array, momentum: float, least: float
) -> Array:
    """Mix the ends by the weights, of sum one, under which the moves cancel best."""
    count, n_shapes = moves.shape
    H, shares, jump = np.empty((count, count)), np.zeros((count, 1)), np.zeros(len(state))
    gram(moves, H)
    lowest, trace = np.inf, 1e-100
    for k in range(count):
        lowest, trace = min(lowest, H[k, k]), trace + H[k, k]
    for k in range(count):
        H[k, k] += _RIDGE * lowest + 1e-14 * trace
        for m in range(count):
            H[k, m] /= trace
    newton_step(shares, np.ones((count, 1)), H, 1e-300)
    total, ahead = shares.sum(), 0.0
    for k in range(count):
        for i in range(len(state)):
            jump[i] += shares[k, 0] / total * (ends[k, i] - state[i])
    for i in range(n_shapes):
        ahead += jump[i] * last[i]
    for i in range(len(state)):
        jump[i] = state[i] + (jump[i] if ahead > 0 else momentum * last[i])
        if i >= n_shapes or least >= 0:
            jump[i] = max(jump[i], (0.25 if i >= n_shapes else least) * state[i])
    return jump
