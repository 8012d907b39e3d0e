"""Tucker's model, orthogonal or non-negative."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_count
from ..solvers.tensor.fit import Fit
from ..solvers.tensor.tucker import NonNegative, Orthogonal
from ..solvers.tensor.unfolded import Unfolded, multiplied
from .base import MultiwayModel


class Tucker(MultiwayModel):
    """An array as a small core, whose entries weigh every combination of the modes' components.

    In each mode the strongest component comes first, and has a positive peak. A component of
    ``reconstruct`` and ``to_evoked`` is one of the first mode, with all that it combines with.

    Parameters
    ----------
    n_components : int | sequence of int | dict | "auto"
        The number in each mode, in turn or by name; modes that a dict omits are kept whole. One
        number serves every mode that is long enough. ``"auto"`` chooses that by held-out entries.
    non_negative : bool
        Whether the factors and the core have no negative entry. Else the factors are orthonormal,
        and the core's slices are orthogonal.
    n_init : int
        The number of starts. The orthogonal model's first is the higher-order SVD.
    tol, max_iter, n_jobs, random_state, verbose
        As in :class:`Parafac`.

    Attributes
    ----------
    core_ : ndarray, shape ``n_components_``
        The core, in ``units_``.

    See Also
    --------
    MultiwayModel : The other attributes, and the methods.
    """

    def __init__(
        self,
        n_components: int | Sequence[int] | Mapping[str | int, int] | str = "auto",
        *,
        non_negative: bool = False,
        n_init: int = 3,
        tol: float = 1e-7,
        max_iter: int = 5000,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.n_components = n_components
        self.non_negative = non_negative
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _highest_order(self) -> int:
        return min(max(self._labels.shape), super()._highest_order())

    def _checked_order(self, order: Any) -> list[int]:
        shape = self._labels.shape
        if isinstance(order, Mapping):
            given = {self._mode_number(mode): count for mode, count in order.items()}
            ranks = [given.get(n, size) for n, size in enumerate(shape)]
        elif np.ndim(order):
            given, ranks = dict(enumerate(order)), list(order)
        else:
            given, ranks = {}, np.minimum(super()._checked_order(order), shape).tolist()
        if len(ranks) != len(shape) or not all(
            1 <= as_count(r) <= n for r, n in zip(ranks, shape, strict=True)
        ):
            raise ValueError(
                f"n_components needs a number from 1 to its length for each mode of {shape}, got "
                f"{order!r}."
            )
        n = int(np.argmax(ranks))
        if ranks[n] > (most := prod(ranks) // ranks[n]) and n in given:
            raise ValueError(
                f"The other modes' components have {most} combinations, so {self._labels.dims[n]} "
                f"cannot have {ranks[n]}. Lower that number, or raise the others."
            )
        return [int(min(rank, most) if m == n else rank) for m, rank in enumerate(ranks)]

    def _problem(self, tensor: Unfolded, order: list[int], number: int = 0) -> Orthogonal:
        return (NonNegative if self._is_positive else Orthogonal)(tensor, tensor.ours(order))

    def _describe(self, tensor: Unfolded, fit: Fit) -> None:
        self.core_, self.n_components_ = fit.core, fit.core.shape

    def _averaged(self, chosen: Indices, means: dict[int, Array]) -> Array:
        factors = [means[n] @ U if n in means else U for n, U in enumerate(self.factors_)]
        return multiplied(self.core_[chosen], [factors[0][:, chosen], *factors[1:]])
