"""What every multilinear solver offers, and what it returns."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..arrays import Array, Indices
from .acceleration import Descent
from .unfolded import Unfolded


@dataclass(frozen=True)
class Fit:
    """Factors with rows of unit length, in the caller's order of modes.

    ``core`` is a weight for each component, or Tucker's core. With ``shifts``, of (components,
    trials), the modes are channel, time and trial, and the time courses reach past both ends.
    """

    factors: list[Array]
    core: Array
    shifts: Indices | None = None


class Problem(Protocol):
    """A tensor and a model of it."""

    def start(self, rng: np.random.Generator, number: int) -> Array:
        """Return the first state of a start."""

    def descend(self, state: Array, tol: float, max_iter: int) -> Descent:
        """Lower the loss from a state."""

    def fit(self, state: Array) -> Fit:
        """Return the model, with its signs, scales and order fixed."""

    def error(self, state: Array, tensor: Unfolded) -> float:
        """Return the sum of squared errors in what a tensor of this shape observes."""
