"""Anderson's extrapolation of any step that lowers a loss.

It also draws an iteration towards saddles, of which multilinear models have many. Where it points
backwards, momentum takes its place. A jump that raises the loss is undone.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..penalties import Array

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
    """Step until the loss falls by less than ``tol`` of itself, twice running.

    The last ``n_sizes`` entries are positive, have the data's units, and follow the others. If
    ``least`` is given, a jump leaves each entry at least that share of its value.
    """
    shapes = slice(len(state) - n_sizes)
    state, loss = step(state)
    point, calm, run = state, 0, 0
    ends, moves = np.empty((_MEMORY, len(state))), np.empty((_MEMORY, shapes.stop))
    for n_iter in range(2, max_iter + 1):
        new, new_loss = step(point)
        if not new_loss <= loss + _ROUNDING and point is not state:
            point, run = state, 0
            continue
        calm = calm + 1 if loss - new_loss <= tol * new_loss + _ROUNDING else 0
        ends[run % _MEMORY], moves[run % _MEMORY] = new, (new - point)[shapes]
        last, run = new - state, run + 1
        point = state = new
        loss = new_loss
        if calm == _CALM_STEPS:
            return Descent(state, loss, n_iter, True)
        if run > 1:
            jump = _mixture(moves[:run]) @ ends[:run] - state
            point = state + (jump if jump[shapes] @ last[shapes] > 0 else last * run / (run + 2))
            if least is not None:
                np.maximum(point, least * state, out=point)
            point[shapes.stop :] = np.maximum(point[shapes.stop :], state[shapes.stop :] / 4)
    return Descent(state, loss, max_iter, False)


def _mixture(moves: Array) -> Array:
    """Return the weights, of sum one, under which the moves cancel best."""
    H = moves @ moves.T
    H.flat[:: len(H) + 1] += _RIDGE * H.diagonal().min() + 1e-14 * H.trace() + 1e-100
    shares = np.linalg.solve(H, np.ones(len(H)))
    return shares / shares.sum()
