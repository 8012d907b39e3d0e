"""PARAFAC: X is ``sum_f w_f u_1f o u_2f o ...``, by least squares.

A sweep reads the tensor twice, once for each side of its matrix; between readings the modes of a
side are updated several times, which costs little. Missing entries are filled by the model (EM).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..arrays import Array, Indices
from ..signs import peak_signs
from . import updates
from .acceleration import Descent, settle
from .fit import Fit
from .unfolded import Model, Unfolded

_REPEATS, _MOSTLY_POSITIVE = 3, 0.05
# As a penalty, it holds an entry at zero.
_FORBIDDEN = 1e100


@dataclass(frozen=True)
class LeastSquares:
    """The problem. ``lam`` weighs the l1 penalty of each entry of a state."""

    tensor: Unfolded
    rank: int
    positive: bool
    lam: Array | None = None

    @cached_property
    def sizes(self) -> Indices:
        """The length of each mode."""
        return np.array(self.tensor.shape, np.intp)

    def start(self, rng: np.random.Generator, number: int) -> Array:
        """Return random factors, at the size that fits best; so gaps start near the mean."""
        draws = [rng.random((self.rank, n)) for n in self.tensor.theirs(self.sizes)]
        state = self._of_unit_weights(draws)
        left, right = self.model(state)
        match = np.vdot(self.tensor.times_right(right, None), left.T)
        size = match / np.vdot(left.T @ left, right @ right.T) / self.tensor.observed_share
        # Positive vectors are nearly parallel, which slows the fit unless the data are so too.
        if not self.positive and size * match < _MOSTLY_POSITIVE * self.tensor.energy:
            state, size = self._of_unit_weights([draw - 0.5 for draw in draws]), 0.0
        state[-self.rank :] = max(size, 1e-3 * np.sqrt(self.tensor.energy) / self.rank)
        return state

    def descend(self, state: Array, tol: float, max_iter: int) -> Descent:
        """Lower the loss from a state."""
        return settle(self.step, state, self.rank, 0.0 if self.positive else None, tol, max_iter)

    def step(self, state: Array) -> tuple[Array, float]:
        """Update every mode."""
        tensor, sizes, state = self.tensor, self.sizes, state.copy()
        options = self.weights, self.lam is not None, self.positive, _REPEATS
        updates.normalise(state, sizes)
        right = updates.outer_rows(state, sizes, tensor.split, len(sizes))
        P = tensor.times_right(right, self._filling(state))
        updates.update_side(P, state, sizes, 0, tensor.split, *options)
        left = np.ascontiguousarray(updates.outer_rows(state, sizes, 0, tensor.split).T)
        P, energy = tensor.times_left(left, self._filling(state))
        loss = energy + updates.update_side(P, state, sizes, tensor.split, len(sizes), *options)
        return state, loss / tensor.energy

    def model(self, state: Array) -> Model:
        """Return the model of the tensor's matrix."""
        left = updates.outer_rows(state, self.sizes, 0, self.tensor.split)
        right = updates.outer_rows(state, self.sizes, self.tensor.split, len(self.sizes))
        return np.ascontiguousarray(left.T * state[-self.rank :]), right

    def error(self, state: Array, tensor: Unfolded) -> float:
        """Return the sum of squared errors in what a tensor of this shape observes."""
        return tensor.error(self.model(state))

    def factors(self, state: Array) -> list[Array]:
        """Return a view of each mode's factor, in the order of memory."""
        parts = np.split(state[: -self.rank], self.rank * np.cumsum(self.sizes)[:-1])
        return [part.reshape(self.rank, -1) for part in parts]

    def fit(self, state: Array) -> Fit:
        """Return the strongest first, with positive peaks in every mode but the first."""
        factors, w = self.tensor.theirs(self.factors(state.copy())), state[-self.rank :]
        long = [U for U in factors if U.shape[1] > 1]
        if len(long) == 2 and not self.positive and self.lam is None:
            for U in (U for U in factors if U.shape[1] == 1):
                w, U[:] = w * U[:, 0], 1.0
            long[0][:], w, long[1][:] = _principal(long[0], long[1], w)
        for U in factors[1:]:
            signs = peak_signs(U)[:, None]
            U *= signs
            factors[0] *= signs
        order = np.argsort(-w, kind="stable")
        return Fit([U[order] for U in factors], w[order])

    def penalised(self, state: Array, sparsity: Array) -> Self:
        """Return the problem with a penalty in each mode, as a share of this state's peaks."""
        lam = np.zeros(len(state))
        rows = zip(self.factors(lam), self.tensor.ours(sparsity), self._units(state), strict=True)
        for L, share, unit in rows:
            L[:] = share * unit[:, None]
        return replace(self, lam=lam)

    def unshrunk(self, state: Array, tol: float, max_iter: int) -> Descent:
        """Undo the penalty's shrinkage, and keep the zeros that it made."""
        is_zero = (state == 0) & (self.weights > 0)
        problem = replace(self, lam=np.where(is_zero, _FORBIDDEN, 0.0))
        return problem.descend(state, tol, max_iter)

    @cached_property
    def weights(self) -> Array:
        """The penalty's weights; zeros if there is none."""
        return np.zeros(self.rank * (self.sizes.sum() + 1)) if self.lam is None else self.lam

    def _units(self, state: Array) -> list[Array]:
        # If components differed in their penalties, the cheaper would take over the dearer's part.
        peaks = (state[-self.rank :] * abs(U).max(axis=1) for U in self.factors(state))
        return [np.median(own, keepdims=True) for own in peaks]

    def _of_unit_weights(self, factors: list[Array]) -> Array:
        rows = (U / np.linalg.norm(U, axis=1, keepdims=True) for U in self.tensor.ours(factors))
        return np.concatenate([*map(np.ravel, rows), np.ones(self.rank)])

    def _filling(self, state: Array) -> Model | None:
        return None if self.tensor.is_missing is None else self.model(state)


def _principal(first: Array, second: Array, w: Array) -> tuple[Array, Array, Array]:
    """Rotate the factors of a matrix, which any rotation fits as well, to its singular vectors."""
    (P, R), (Q, S) = np.linalg.qr(first.T), np.linalg.qr(second.T)
    left, values, right = np.linalg.svd(R * w @ S.T)
    return (P @ left).T, values, right @ Q.T
