"""Non-negative PARAFAC by the Kullback-Leibler divergence, ``sum x log(x / m) - x + m``.

One reading of the tensor shares each entry out among the components. Each component then fits the
margins of its share, in all modes at once. This is EM, so no step raises the loss.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from . import updates
from .acceleration import Descent, settle
from .parafac import LeastSquares
from .products import add_rows, row_products

# A multiplicative update cannot leave zero, so neither a start nor a jump goes there.
_LIFT, _LEAST_SHARE, _FLOOR = 0.1, 0.1, 1e-14
_START_TOL, _START_STEPS = 1e-4, 50


@dataclass(frozen=True)
class Divergence(LeastSquares):
    """The problem, with the state and the penalty of least squares."""

    def start(self, rng: np.random.Generator, number: int) -> Array:
        """Return a rough fit by least squares, whose steps go much further."""
        rough = LeastSquares(self.tensor, self.rank, True)
        state = rough.descend(rough.start(rng, number), _START_TOL, _START_STEPS).state
        for U in (*self.factors(state), state[None, -self.rank :]):
            U += _LIFT * U.mean(axis=1, keepdims=True) * rng.uniform(0.5, 1.5, (len(U), 1))
        return state

    def descend(self, state: Array, tol: float, max_iter: int) -> Descent:
        """Lower the loss from a state."""
        return settle(self.step, state, self.rank, _LEAST_SHARE, tol, max_iter)

    def step(self, state: Array) -> tuple[Array, float]:
        """Update every mode. The loss is that before the step, which bounds the one after."""
        sizes, state = self.sizes, state.copy()
        updates.normalise(state, sizes)
        factors, w = self.factors(state), state[-self.rank :]
        products, loss = self._ratios(state)
        loss += w @ updates.penalty_terms(state, sizes, self.weights, -1)
        margins = [
            w[:, None] * factors[n] * updates.contracted(P, state, sizes, side.start, side.stop, n)
            for P, side in zip(products, self.tensor.sides(), strict=True)
            for n in side
        ]
        for n, (c, lam) in enumerate(zip(margins, self.factors(self.weights), strict=True)):
            slope = _sums_but(factors, n)[:, None] + lam
            ridge = (updates.penalty_terms(state, sizes, self.weights, n) / w)[:, None]
            A = 2 * c / (slope + np.sqrt(slope**2 + 4 * ridge * c))
            A += _FLOOR * (A.max(axis=1, keepdims=True) + _FLOOR * w.max())
            w[:] = np.linalg.norm(A, axis=1)
            factors[n][:] = A / w[:, None]
        return state, loss / self._total

    def unshrunk(self, state: Array, tol: float, max_iter: int) -> Descent:
        """Undo the penalty's shrinkage: fit the weights alone."""

        def step(w: Array) -> tuple[Array, float]:
            (_, P), loss = self._ratios(np.r_[state[: -self.rank], w * unit])
            return w * np.sum(P * right, axis=1) / masses, loss / self._total

        unit, right = state[-self.rank :], self.model(state)[1]
        masses = _sums_but(self.factors(state), -1)
        found = settle(step, np.ones(self.rank), 0, _LEAST_SHARE, tol, max_iter)
        return found._replace(state=np.r_[state[: -self.rank], found.state * unit])

    def _units(self, state: Array) -> list[Array]:
        return [_sums_but(self.factors(state), n) for n in range(len(self.sizes))]

    @cached_property
    def _total(self) -> float:
        return float(sum(block.sum() for _, block, _ in self.tensor.blocks()))

    def _ratios(self, state: Array) -> tuple[tuple[Array, Array], float]:
        """Return the products of ``x / m`` with each side, and the divergence."""
        model = left, right = self.model(state)
        plain, P, Q, loss = left / state[-self.rank :], np.empty(left.T.shape), 0 * right, 0.0
        for rows, x, _ in self.tensor.blocks(model):
            ratio = left[rows] @ right
            loss += ratio.sum() - x.sum()
            np.divide(x, ratio, out=ratio)
            P[:, rows] = row_products(ratio, right)
            add_rows(ratio, plain[rows], Q)
            ratio += np.finfo(float).tiny
            loss += np.vdot(x, np.log(ratio, out=ratio))
        return (P, Q), loss


def _sums_but(factors: list[Array], skipped: int) -> Array:
    return np.prod([U.sum(axis=1) for n, U in enumerate(factors) if n != skipped], axis=0)
