"""Tucker's model: X is a small core, multiplied in each mode by a factor.

As in PARAFAC, one reading of the tensor serves all modes of a side. A state is the factors, and
then the core over the tensor's norm.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.linalg import lapack

from ..arrays import Array
from ..signs import peak_signs
from .acceleration import Descent, settle
from .fit import Fit
from .unfolded import Model, Unfolded, multiplied
from .updates import sweep_rows

# Above this length, a mode's Gram matrix costs more than the start that it gives is worth.
_LONG = 512
# A sample of so many entries, from all over the tensor, starts as well as the whole.
_ENOUGH_ENTRIES = 2**20
_REPEATS, _CORE_STEPS = 2, 10
_FILLING_TOL, _FILLING_STEPS = 1e-3, 20


@dataclass(frozen=True)
class Orthogonal:
    """Each factor becomes the leading subspace of the tensor, projected on the others (HOOI)."""

    tensor: Unfolded
    #: In the order of memory.
    ranks: list[int]

    def start(self, rng: np.random.Generator, number: int) -> Array:
        """Return the higher-order SVD at first, and random subspaces for later starts."""
        factors = [rng.standard_normal(shape) for shape in self._shapes]
        axis, tensor, filling = 1 - self._sides[0], self.tensor, self._first_filling(rng)
        side = tensor.sides()[axis]
        short = [n for n in side if tensor.shape[n] <= _LONG and not number]
        # Directions that the sample lacks stay random.
        grams = {
            n: 1e-12 * tensor.energy / tensor.shape[n] * factors[n].T @ factors[n] for n in short
        }
        every = 1 + tensor.matrix.size // _ENOUGH_ENTRIES
        for _, block, _ in tensor.blocks(filling, 1 - axis, every) if grams else ():
            slab = (block if axis else block.T).reshape(-1, *(tensor.shape[n] for n in side))
            for n in grams:
                Z = _unfolded(slab, 1 + n - side.start)
                grams[n] += Z @ Z.T
        for n in side:
            factors[n] = _axes(grams[n], self.ranks[n]) if n in grams else _orthonormal(factors[n])
        Y = tensor.projected(factors, 1 - axis, filling)[0]
        for n in sorted(tensor.sides()[1 - axis], key=tensor.shape.__getitem__):
            factors[n] = _leading(_unfolded(Y, n), self.ranks[n])
            Y = multiplied(Y, [None] * n + [factors[n]])
        return self._joined(factors, Y)

    def descend(self, state: Array, tol: float, max_iter: int) -> Descent:
        """Lower the loss from a state."""
        return settle(self.step, state, 0, None, tol, max_iter)

    def step(self, state: Array) -> tuple[Array, float]:
        """Update every mode, and the core."""
        factors, core = self._parts(state)
        for count, axis in enumerate(self._sides):
            filling = None if self.tensor.is_missing is None else self._model(factors, core)
            factors = factors if count else self._prepared(factors)
            Y, energy = self.tensor.projected(factors, axis, filling)
            core, loss = self._update(Y, self.tensor.sides()[axis], factors, core)
        return self._joined(factors, core), (energy + loss) / self.tensor.energy

    def error(self, state: Array, tensor: Unfolded) -> float:
        """Return the sum of squared errors in what a tensor of this shape observes."""
        return tensor.error(self._model(*self._parts(state)))

    def fit(self, state: Array) -> Fit:
        """Return each mode's components with positive peaks, the strongest first."""
        factors, core = self._parts(state)
        turns = [self._turn(_unfolded(core, n), U) for n, U in enumerate(factors)]
        core = multiplied(core, turns)
        factors = [turn @ U for turn, U in zip(turns, factors, strict=True)]
        return Fit(self.tensor.theirs(factors), core.transpose(np.argsort(self.tensor.order)))

    def _first_filling(self, rng: np.random.Generator) -> Model | None:
        """Fill gaps from a smaller model, or weak components would fit the gaps' zeros."""
        if self.tensor.is_missing is None or max(self.ranks) == 1:
            return None
        smaller = Orthogonal(self.tensor, [min(r, 2 * max(self.ranks) // 3) for r in self.ranks])
        state = smaller.descend(smaller.start(rng, 0), _FILLING_TOL, _FILLING_STEPS).state
        return smaller._model(*smaller._parts(state))

    def _turn(self, slices: Array, U: Array) -> Array:
        turn = _axes(slices @ slices.T, len(slices))
        return peak_signs(turn @ U)[:, None] * turn

    def _prepared(self, factors: list[Array]) -> list[Array]:
        return list(map(_orthonormal, factors))

    def _update(
        self, Y: Array, side: range, factors: list[Array], core: Array
    ) -> tuple[Array, float]:
        """Change the side's factors. Return the core, and the loss less the tensor's squares."""
        for n in side:
            Z = multiplied(Y, _own(factors, side, n))
            basis = _leading(_unfolded(Z, n), self.ranks[n])
            # Of the bases of that subspace, the nearest to the last lets steps be extrapolated.
            factors[n] = _orthonormal(factors[n] @ basis.T) @ basis
        core = multiplied(Z, [None] * n + [factors[n]])
        return core, -float(np.vdot(core, core))

    @property
    def _shapes(self) -> list[tuple[int, int]]:
        return list(zip(self.ranks, self.tensor.shape, strict=True))

    @property
    def _sides(self) -> tuple[int, int]:
        """The sides, with that of the longest mode first, as it needs no start."""
        return (0, 1) if np.argmax(self.tensor.shape) < self.tensor.split else (1, 0)

    def _joined(self, factors: list[Array], core: Array) -> Array:
        return np.concatenate([*map(np.ravel, factors), core.ravel() / np.sqrt(self.tensor.energy)])

    def _parts(self, state: Array) -> tuple[list[Array], Array]:
        rest, factors = state.copy(), []
        for rank, length in self._shapes:
            factors.append(rest[: rank * length].reshape(rank, length))
            rest = rest[rank * length :]
        return factors, rest.reshape(self.ranks) * np.sqrt(self.tensor.energy)

    def _model(self, factors: list[Array], core: Array) -> Model:
        """Return the model, with the side of fewer components as its inner dimension."""
        split, shape = self.tensor.split, self.tensor.matrix.shape
        if np.prod(self.ranks[:split]) <= np.prod(self.ranks[split:]):
            right = multiplied(core, [None] * split + [U.T for U in factors[split:]])
            return _kronecker(factors[:split]).T.copy(), right.reshape(-1, shape[1])
        left = multiplied(core, [U.T for U in factors[:split]])
        return left.reshape(shape[0], -1), _kronecker(factors[split:])


@dataclass(frozen=True)
class NonNegative(Orthogonal):
    """HALS updates the factors, and projected gradient steps with momentum the core."""

    def start(self, rng: np.random.Generator, number: int) -> Array:
        """Return factors that hardly overlap, and a core that fits the mean."""
        factors = [rng.random(shape) ** 3 for shape in self._shapes]
        factors = [U / np.linalg.norm(U, axis=1, keepdims=True) for U in factors]
        Y = self.tensor.projected(factors, 0, None)[0] / self.tensor.observed_share
        target = multiplied(Y, factors[: self.tensor.split])
        core = rng.random(self.ranks) ** 3
        squares = np.vdot(core, multiplied(core, [U @ U.T for U in factors]))
        return self._joined(factors, core * np.vdot(core, target) / squares)

    def descend(self, state: Array, tol: float, max_iter: int) -> Descent:
        """Lower the loss from a state."""
        return settle(self.step, state, 0, 0.0, tol, max_iter)

    def _turn(self, slices: Array, U: Array) -> Array:
        return np.eye(len(U))[np.argsort(-np.linalg.norm(slices, axis=1), kind="stable")]

    def _prepared(self, factors: list[Array]) -> list[Array]:
        return factors

    def _update(
        self, Y: Array, side: range, factors: list[Array], core: Array
    ) -> tuple[Array, float]:
        grams: list[Array] = [U @ U.T for U in factors]
        for n in [*side] * _REPEATS:
            Z, slices = multiplied(Y, _own(factors, side, n)), _unfolded(core, n)
            G = slices @ _unfolded(multiplied(core, _own(grams, range(len(grams)), n)), n).T
            U, M = factors[n], slices @ _unfolded(Z, n).T
            for _ in range(_REPEATS + 1):
                sweep_rows(U, M, G, np.zeros(U.shape), np.zeros(len(U)), True)
            U[~(U > 1e-100).any(axis=1)] = 1e-100
            lengths = np.linalg.norm(U, axis=1)
            U /= lengths[:, None]
            grams[n], core = U @ U.T, multiplied(core, [None] * n + [np.diag(lengths)])
            if n == side[-1]:
                target = multiplied(Z, [None] * n + [U])
                core, loss = _fitted_core(core, target, grams)
        return core, loss


def _fitted_core(core: Array, target: Array, grams: list[Array]) -> tuple[Array, float]:
    """Lower ``<core, grams core> - 2 <core, target>`` over cores without negative entries."""
    split = len(grams) // 2
    left, right = _kronecker(grams[:split]), _kronecker(grams[split:])
    target = target.reshape(len(left), -1)
    # The row sums of a positive Hessian bound it.
    rate = 1 / np.outer(left.sum(axis=1), right.sum(axis=1))
    first = point = last = core.reshape(target.shape)
    for k in range(_CORE_STEPS):
        new = np.maximum(point + rate * (target - left @ point @ right), 0)
        point, last = new + k / (k + 3) * (new - last), new
    losses = [float(np.vdot(C, left @ C @ right - 2 * target)) for C in (first, last)]
    return (first, last)[np.argmin(losses)].reshape(core.shape), min(losses)


def _kronecker(matrices: list[Array]) -> Array:
    return reduce(
        lambda a, b: (a[:, None, :, None] * b[:, None]).reshape(len(a) * len(b), -1), matrices
    )


def _own(matrices: list[Array], side: range, skipped: int) -> list[Array | None]:
    return [M if n in side and n != skipped else None for n, M in enumerate(matrices)]


def _unfolded(X: Array, n: int) -> Array:
    return X.transpose(n, *range(n), *range(n + 1, X.ndim)).reshape(X.shape[n], -1)


# On matrices this small, NumPy's wrappers take longer than LAPACK does.
def _orthonormal(U: Array) -> Array:
    """Return the nearest orthonormal rows."""
    left, _, right, failed = lapack.dgesvd(U.T, full_matrices=False)
    if failed:
        raise np.linalg.LinAlgError("The SVD of a factor did not converge.")
    return right.T @ left.T


def _axes(gram: Array, count: int) -> Array:
    """Return the leading eigenvectors as rows, the strongest first."""
    _, vectors, failed = lapack.dsyevd(gram)
    if failed:
        raise np.linalg.LinAlgError("The eigenvectors of a mode did not converge.")
    return np.ascontiguousarray(vectors.T[: -count - 1 : -1])


def _leading(Z: Array, count: int) -> Array:
    """Return an orthonormal basis of the leading left singular vectors, as rows."""
    if len(Z) <= Z.shape[1]:
        return _axes(Z @ Z.T, count)
    return _orthonormal(_axes(Z.T @ Z, count) @ Z.T)
