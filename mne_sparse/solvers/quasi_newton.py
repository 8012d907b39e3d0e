"""Limited-memory BFGS around a problem's own approximation of its Hessian."""

from collections import deque
from typing import Any, Protocol

import numpy as np

from .arrays import Array
from .stopping import stop_if_abandoned

_MEMORY, _HALVINGS = 15, 12


class Objective(Protocol):
    """A smooth loss. Its points have a ``loss``, infinite where forbidden, and a ``gradient``."""

    def step(self, point: Any, direction: Array) -> Any:
        """Return the point that this direction leads to."""

    def solve(self, point: Any, gradient: Array) -> Array:
        """Apply the inverse of the approximate Hessian."""

    def accept(self, point: Any) -> Any:
        """Return the point; or another, if the loss itself has changed there."""

    def is_done(self, point: Any) -> bool:
        """Tell whether to stop."""


def descend(objective: Objective, point: Any, max_iter: int) -> tuple[Any, int]:
    """Return the last point and the steps: fewer than ``max_iter`` if done, or if none helps."""
    memory: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
    for n_steps in range(max_iter):
        stop_if_abandoned()
        if objective.is_done(point):
            return point, n_steps
        direction = _direction(objective, point, memory)
        for _ in range(_HALVINGS):
            if (trial := objective.step(point, direction)).loss < point.loss:
                break
            direction /= 2
        else:
            if not memory:
                return point, n_steps
            memory.clear()
            continue
        change, point = trial.gradient - point.gradient, objective.accept(trial)
        if point is not trial:
            memory.clear()
        elif (curvature := float(np.vdot(direction, change))) > 0:
            memory.append((direction, change, curvature))
    return point, max_iter


def _direction(
    objective: Objective, point: Any, memory: deque[tuple[Array, Array, float]]
) -> Array:
    q, shares = point.gradient.copy(), []
    for step, change, curvature in reversed(memory):
        shares.append(np.vdot(step, q) / curvature)
        q -= shares[-1] * change
    q = objective.solve(point, q)
    if memory:
        _, change, curvature = memory[-1]
        q *= curvature / np.vdot(change, objective.solve(point, change))
    for (step, change, curvature), share in zip(memory, reversed(shares), strict=True):
        q += (share - np.vdot(change, q) / curvature) * step
    return -q
