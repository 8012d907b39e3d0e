"""PARAFAC, free or non-negative."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..solvers.arrays import Array
from ..solvers.checks import as_number, is_auto
from ..solvers.tensor.acceleration import Descent
from ..solvers.tensor.diagnostics import congruences, core_consistency, is_redundant
from ..solvers.tensor.divergence import Divergence
from ..solvers.tensor.fit import Fit
from ..solvers.tensor.parafac import LeastSquares
from ..solvers.tensor.unfolded import Unfolded
from .components import ComponentModel

_LOSSES = {"squared": LeastSquares, "kl": Divergence}
_CONSISTENT, _PATIENCE = 80, 2


class Parafac(ComponentModel):
    """An array of any order as a sum of components, each a product of one vector for every mode.

    The strongest comes first. Each vector has unit length and, except in the first mode, a
    positive peak. With two modes, this is NMF, or else the truncated SVD.

    Parameters
    ----------
    n_components : int | "auto"
        The number of components. ``"auto"`` chooses by held-out entries.
    non_negative : bool | "auto"
        Whether no factor has a negative entry. ``"auto"`` is true for a labelled wavelet measure
        or F array without negative values, and for ``loss="kl"``.
    loss : "squared" | "kl"
        Least squares, or the Kullback-Leibler divergence, which suits counts and skewed power.
    sparsity : dict | None
        For each mode that is to be sparse, by name or number, a share from 0 to below 1. Under
        least squares, loadings below about that share of a typical component's peak become zero.
    n_init : int
        The number of random starts.
    tol : float
        A fit ends when its loss falls by less than this share in a step.
    max_iter : int
        The most steps of a start. Reaching it gives a warning.
    n_jobs : int | None
        The number of starts or folds at once, as in joblib. It does not change the result.
    random_state : int | numpy.random.Generator | None
        The seed of the starts.
    verbose : bool | str | int | None
        MNE's log level.

    Attributes
    ----------
    core_consistency_ : float
        100 if no interaction between the components would improve the fit, and lower the more it
        would. It has no lower limit.
    non_negative_ : bool
        Whether the model is non-negative.

    See Also
    --------
    MultiwayModel, ComponentModel : The other attributes, and the methods.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        non_negative: bool | str = "auto",
        loss: str = "squared",
        sparsity: Mapping[str | int, float] | None = None,
        n_init: int = 5,
        tol: float = 1e-8,
        max_iter: int = 5000,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.n_components = n_components
        self.non_negative = non_negative
        self.loss = loss
        self.sparsity = sparsity
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _asks_positive(self) -> Any:
        return True if self.loss == "kl" and is_auto(self.non_negative) else self.non_negative

    def _read(self, X: Any) -> Any:
        if self.loss not in tuple(_LOSSES) or (self.loss == "kl" and not self._asks_positive()):
            raise ValueError(
                f'loss must be "squared", or "kl" for a non-negative model, got {self.loss!r} with '
                f"non_negative={self.non_negative!r}."
            )
        read = super()._read(X)
        self._sparse_shares()
        return read

    def _problem(self, tensor: Unfolded, order: int, number: int = 0) -> LeastSquares:
        return _LOSSES[self.loss](tensor, order, self._is_positive)

    def _solve(self, tensor: Unfolded, order: int, rng: np.random.Generator) -> tuple[Any, Descent]:
        problem, dense = super()._solve(tensor, order, rng)
        if not (shares := self._sparse_shares()).any():
            return problem, dense
        problem = problem.penalised(dense.state, shares)
        shrunk = problem.descend(dense.state, self.tol, self.max_iter)
        last = problem.unshrunk(shrunk.state, self.tol, self.max_iter)
        n_iter = dense.n_iter + shrunk.n_iter + last.n_iter
        return problem, last._replace(n_iter=n_iter, converged=shrunk.converged and last.converged)

    def _highest_trusted(self, tensor: Unfolded, highest: int, rng: np.random.Generator) -> int:
        if sum(size > 1 for size in tensor.shape) < 3:
            return highest
        trusted = 1
        for order in range(2, highest + 1):
            if order > trusted + _PATIENCE:
                break
            problem, descent = super()._solve(tensor, order, rng)
            if core_consistency(tensor, problem.fit(descent.state)) >= _CONSISTENT:
                trusted = order
        return trusted

    def _describe(self, tensor: Unfolded, fit: Fit) -> None:
        self.non_negative_, self.core_consistency_ = (
            self._is_positive,
            core_consistency(tensor, fit),
        )
        self._keep_weights(
            tensor, fit.core, congruences(fit.factors, fit.factors), is_redundant(fit)
        )

    def _sparse_shares(self) -> Array:
        shares, asked = np.zeros(self._labels.ndim), {} if self.sparsity is None else self.sparsity
        if not isinstance(asked, Mapping) or not all(0 <= as_number(s) < 1 for s in asked.values()):
            raise ValueError(
                "sparsity gives each sparse mode a share from 0 to below 1, such as "
                f"{{{self._labels.dims[0]!r}: 0.1}}, got {self.sparsity!r}."
            )
        for mode, share in asked.items():
            shares[self._mode_number(mode)] = share
        return shares
