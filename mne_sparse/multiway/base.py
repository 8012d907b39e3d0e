"""What the multiway models share: the way in, the starts, and the way out."""

from collections.abc import Hashable
from math import prod
from typing import Any, Self

import mne
import numpy as np
import xarray as xr
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..evaluation.order import OrderSelection
from ..hosts.labelled import as_evoked, as_tensor, type_scales
from ..hosts.messages import log_level, logger
from ..resampling.groups import N_FOLDS
from ..resampling.parallel import parallel_map
from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_count, as_number, check_order, is_auto, warn_unfinished
from ..solvers.tensor.acceleration import Descent
from ..solvers.tensor.fit import Fit, Problem
from ..solvers.tensor.unfolded import Unfolded
from ..solvers.threads import one_blas_thread
from .checks import check_values, is_positive
from .fields import check_linear, effective_trials, selected
from .held_out import entry_curve, simplest_place

# Starts are compared at this tolerance, and only the best goes on.
_ROUGH_TOL = 1e-6

#: A tolerance, and the most steps.
Effort = tuple[float, int]


class MultiwayModel(BaseEstimator):
    """The base of the models of an array with two or more modes.

    They read arrays, labelled arrays, and what :func:`as_array` takes. NaN is a missing entry.

    Attributes
    ----------
    factors_ : list of ndarray, shape (length of the mode, n_components)
        A factor for each mode, with columns of unit length. If channel types differ in their
        units, each is in units of its own root mean square.
    modes_ : tuple of str
        The names of the modes.
    units_ : str
        The units of the data, and so of the weights or the core.
    explained_variance_ : float
        One less the squared error over the sum of squares, of the observed entries.
    n_components_ : int | tuple of int
        The number of components.
    selection_ : OrderSelection | None
        The held-out errors, if they chose that number.
    n_iter_ : int
        The steps of the best start.
    converged_ : bool
        Whether it met ``tol``.
    """

    n_components: Any
    n_init: int
    tol: float
    max_iter: int
    n_jobs: int | None
    random_state: Any
    verbose: bool | str | int | None

    def fit(self, X: Any, y: None = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X : array-like | xarray.DataArray | Epochs | list | dict
            The data. They are not changed.
        y : None
            Ignored.

        Returns
        -------
        self : MultiwayModel
            The fitted estimator.
        """
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        with log_level(self.verbose), one_blas_thread():
            array, tensor = self._read(X)
            rng, order, selection = (
                np.random.default_rng(self.random_state),
                self.n_components,
                None,
            )
            # The choice has its own seed, so that passing it back gives the same fit.
            seed = int(rng.integers(2**32))
            if is_auto(order):
                selection = self._selection(array, tensor, None, N_FOLDS, seed, self.n_jobs)
                logger.info(f"Held-out entries chose {(order := selection.best)} components.")
            problem, descent = self._solve(tensor, self._checked_order(order), rng)
            self._fit = fit = problem.fit(descent.state)
            self.explained_variance_ = 1 - self._unexplained(problem, descent, tensor)
            self.n_iter_, self.converged_, self.selection_ = (
                descent.n_iter,
                descent.converged,
                selection,
            )
            self.modes_, self.units_ = array.dims, array.attrs.get("units", "")
            self.n_features_in_, self.factors_ = array.shape[1], [U.T for U in fit.factors]
            if self._scales is not None:
                self.units_ = ""
            self._describe(tensor, fit)
            if not (self.converged_ or getattr(self, "degenerate_", False)):
                warn_unfinished(type(self).__name__, self.max_iter, "components")
        return self

    def factor(self, mode: Hashable) -> xr.DataArray:
        """Return the factor of a mode, by name or number, with its labels: (mode, component)."""
        check_is_fitted(self)
        name = self.modes_[n := self._mode_number(mode)]
        U, labels = (
            self.factors_[n],
            self._labels.isel({m: 0 for m in self.modes_ if m != name}, drop=True),
        )
        factor = labels.expand_dims(component=np.arange(U.shape[1]), axis=1).copy(
            deep=False, data=U.copy()
        )
        return factor.rename(f"{name} loading").assign_attrs(units="")

    def reconstruct(self, components: Any = None) -> xr.DataArray:
        """Return the model, or these components of it, with the labels and units of the data."""
        check_is_fitted(self)
        return self._in_units(
            self._labels.copy(deep=False, data=self._expanded(self._chosen(components)))
        )

    def to_evoked(self, components: Any, **selection: Any) -> mne.Evoked:
        """Return what some components add to the average, in the units of the data.

        Parameters
        ----------
        components : int | list of int
            Their numbers.
        **selection
            Labels of other modes, such as ``condition="faces"``. The result is the mean over those
            that are selected, and by default over all.

        Returns
        -------
        evoked : mne.Evoked
            The field, which :func:`mne_sparse.mixed_norm` can localise.
        """
        check_is_fitted(self)
        labels, chosen = self._labels, self._chosen(components)
        check_linear(labels, self._lowest)
        masks = selected(labels, selection)
        means = {self._mode_number(mode): mask[None] / mask.sum() for mode, mask in masks.items()}
        field = labels.isel(dict.fromkeys(masks, 0), drop=True)
        field = field.copy(deep=False, data=self._averaged(chosen, means).reshape(field.shape))
        comment = f"component {', '.join(map(str, chosen))}"
        return as_evoked(self._in_units(field), effective_trials(labels, masks), comment)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.input_tags.positive_only = self._asks_positive() is True
        return tags

    def _problem(self, tensor: Unfolded, order: Any, number: int = 0) -> Problem:
        """Return the problem of a start."""
        raise NotImplementedError

    def _describe(self, tensor: Unfolded, fit: Fit) -> None:
        """Set the attributes of this kind of model."""
        raise NotImplementedError

    def _unexplained(self, problem: Problem, descent: Descent, tensor: Unfolded) -> float:
        if tensor.is_missing is None and getattr(self, "loss", "squared") == "squared":
            return max(descent.loss, 0.0)
        return problem.error(descent.state, tensor) / tensor.energy

    def _expanded(self, chosen: Indices) -> Array:
        return self._averaged(chosen, {})

    def _averaged(self, chosen: Indices, means: dict[int, Array]) -> Array:
        """Return these components, with some modes multiplied by a row of shares."""
        raise NotImplementedError

    def _highest_order(self) -> int:
        """Return the order that fits any array of this shape."""
        return prod(self._labels.shape) // max(self._labels.shape)

    def _highest_trusted(self, tensor: Unfolded, highest: int, rng: np.random.Generator) -> int:
        """Return the highest order to try where hidden entries share their noise with others."""
        return highest

    def _asks_positive(self) -> Any:
        return getattr(self, "non_negative", False)

    def _checked_order(self, order: Any) -> Any:
        check_order(order)
        if order > self._highest_order():
            raise ValueError(
                f"An array of shape {self._labels.shape} has at most {self._highest_order()} "
                f"components, got n_components={order} (n_samples={len(self._labels)}, "
                f"n_features={self._labels.shape[1]})."
            )
        return int(order)

    def _solve(self, tensor: Unfolded, order: Any, rng: np.random.Generator) -> tuple[Any, Descent]:
        """Return the problem that was solved, and its solution."""
        rough = max(self.tol, _ROUGH_TOL), self.max_iter
        return self._best_start(tensor, order, rng, rough, (self.tol, self.max_iter), self.n_jobs)

    def _best_start(
        self,
        tensor: Unfolded,
        order: Any,
        rng: np.random.Generator,
        rough: Effort,
        full: Effort,
        n_jobs: int | None,
    ) -> tuple[Any, Descent]:
        """Run every start roughly, and the best in full."""

        def run(number: int, effort: Effort = rough) -> tuple[Problem, Descent]:
            problem = self._problem(tensor, order, number)
            state = problem.start(np.random.default_rng(seeds[number]), number)
            return problem, problem.descend(state, *effort)

        seeds = rng.integers(2**32, size=self.n_init)
        if self.n_init == 1:
            return run(0, full)
        runs = parallel_map(run, range(self.n_init), n_jobs=n_jobs, description="Starts")
        problem, first = self._best(runs)
        if rough == full or first.n_iter == full[1]:
            return problem, first
        last = problem.descend(first.state, full[0], full[1] - first.n_iter)
        return problem, last._replace(n_iter=first.n_iter + last.n_iter)

    def _best(self, runs: list[tuple[Any, Descent]]) -> tuple[Any, Descent]:
        return min(runs, key=lambda run: run[1].loss)

    def _read(self, X: Any) -> tuple[xr.DataArray, Unfolded]:
        """Return the scaled array and its matrix, and keep its labels."""
        if not (
            as_count(self.n_init) >= 1 and as_count(self.max_iter) >= 1 and as_number(self.tol) >= 0
        ):
            raise ValueError(
                "Need whole numbers n_init >= 1 and max_iter >= 1, and tol >= 0, got "
                f"{self.n_init!r}, {self.max_iter!r} and {self.tol!r}."
            )
        array = self._arranged(as_tensor(X, self))
        self._labels = array.copy(deep=False, data=np.broadcast_to(np.nan, array.shape))
        self._scales = type_scales(array)
        if self._scales is not None:
            array = array.copy(deep=False, data=(array.variable / self._scales.variable).values)
        tensor = Unfolded(array.values)
        check_values(array, tensor)
        asked, measure = self._asks_positive(), array.attrs.get("measure")
        self._lowest = float(np.fmin.reduce(tensor.matrix, axis=None))
        self._is_positive = is_positive(asked, measure, self._lowest)
        return array, tensor

    def _arranged(self, array: xr.DataArray) -> xr.DataArray:
        return array

    def _select_order(
        self, X: Any, orders: Indices | None, n_folds: int, rng: Any, n_jobs: int | None
    ) -> OrderSelection:
        """Serve :func:`mne_sparse.evaluation.select_order`."""
        model = clone(self)
        with one_blas_thread():
            return model._selection(*model._read(X), orders, n_folds, rng, n_jobs)

    def _selection(
        self,
        array: xr.DataArray,
        tensor: Unfolded,
        orders: Indices | None,
        n_folds: int,
        rng: Any,
        n_jobs: int | None,
    ) -> OrderSelection:
        for order in () if orders is None else orders[[0, -1]]:
            self._checked_order(order)
        curve, units = entry_curve(
            self, array, tensor, orders, n_folds, np.random.default_rng(rng), n_jobs
        )
        best = int(curve.orders[simplest_place(curve.held_out)])
        chosen = clone(self).set_params(n_components=best)
        return OrderSelection(best, chosen, *curve[:3], "entries", curve.loss, units)

    def _mode_number(self, mode: Any) -> int:
        names = self._labels.dims
        if mode in names:
            return names.index(mode)
        if not -len(names) <= as_count(mode) < len(names):
            raise ValueError(f"There is no mode {mode!r}. They are {', '.join(map(str, names))}.")
        return mode % len(names)

    def _chosen(self, components: Any) -> Indices:
        count = self._n_separate
        given: NDArray[Any] = np.arange(count) if components is None else np.atleast_1d(components)
        if given.dtype.kind not in "iu" or not np.isin(given, np.arange(count)).all():
            raise ValueError(f"Components are numbered 0 to {count - 1}, got {components!r}.")
        return np.unique(given).astype(np.intp)

    @property
    def _n_separate(self) -> int:
        return self.factors_[0].shape[1]

    def _in_units(self, array: xr.DataArray) -> xr.DataArray:
        if self._scales is not None:
            array.variable[...] *= self._scales.variable
        return array
