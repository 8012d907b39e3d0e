"""PARAFAC whose components come earlier or later in each trial or subject."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..hosts.messages import warn
from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_number, is_auto
from ..solvers.memory import require_memory
from ..solvers.tensor.acceleration import Descent
from ..solvers.tensor.fit import Fit
from ..solvers.tensor.shifted import Shifted, delayed
from ..solvers.tensor.unfolded import Unfolded
from .checks import check_switch
from .components import ComponentModel

_DEFAULT_REACH = 0.25
# Weights of both signs always fit a little more, by taking half a period for a change of sign.
_SIGNS_PAY = 1.1
_AT_LIMIT = 0.1
_BYTES_PER_ENTRY = 16


class ShiftedParafac(ComponentModel):
    """Channel by time by trial, as components whose latency and strength vary over the trials.

    The third mode may be subjects. A labelled array's modes may come in any order, and frequencies
    may stand for the channels. Each component's median shift, weighted by power, is zero.

    Parameters
    ----------
    n_components : int | "auto"
        The number of components. ``"auto"`` chooses by held-out entries.
    max_shift : float | "auto"
        The largest shift either way: in s if the array has times, and else in samples. By default
        a quarter of the window.
    same_sign : bool | "auto"
        Whether a component has one sign in all trials. ``"auto"`` tries both ways, and takes both
        signs only if they explain a tenth more, or halve the error.
    n_init, tol, max_iter, n_jobs, random_state, verbose
        As in :class:`Parafac`.

    Attributes
    ----------
    shifts_ : ndarray, shape (n_trials, n_components)
        The delays, in the units of ``max_shift``. They are whole samples.
    same_sign_ : bool
        Whether the weights were held to one sign.

    See Also
    --------
    MultiwayModel, ComponentModel : The other attributes, and the methods. ``to_evoked`` gives the
        mean of the trials after they are aligned.
    """

    def __init__(
        self,
        n_components: int | str = 1,
        *,
        max_shift: float | str = "auto",
        same_sign: bool | str = "auto",
        n_init: int = 10,
        tol: float = 1e-8,
        max_iter: int = 5000,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.n_components = n_components
        self.max_shift = max_shift
        self.same_sign = same_sign
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def to_data_frame(self) -> pd.DataFrame:
        """Return each component's weight, share and peaks, and the deviation of its shifts."""
        return super().to_data_frame().assign(jitter=self.shifts_.std(axis=0))

    def _arranged(self, array: xr.DataArray) -> xr.DataArray:
        if array.ndim != 3:
            raise ValueError(
                f"Need channel by time by trial, got {dict(array.sizes)}. Select or average the "
                'other modes, or join them: array.stack(trial=("subject", "condition")).'
            )
        if "time" in array.dims:
            others = sorted(
                (mode for mode in array.dims if mode != "time"),
                key=lambda mode: mode not in ("channel", "frequency"),
            )
            array = array.transpose(others[0], "time", others[1])
        steps = np.diff(array["time"].values) if "time" in array.indexes else np.ones(1)
        if array.shape[1] < 2 or not np.allclose(steps, steps[0]) or steps[0] <= 0:
            raise ValueError(
                "Shifts need two or more evenly rising times. Select them with a slice."
            )
        self._step, n_times = float(steps.mean()), array.shape[1]
        reach = (
            _DEFAULT_REACH * n_times
            if is_auto(self.max_shift)
            else as_number(self.max_shift) / self._step
        )
        if not 0 <= reach < n_times:
            raise ValueError(
                'max_shift must be "auto", or from 0 to below the window of '
                f"{n_times * self._step:g}, got {self.max_shift!r}."
            )
        check_switch("same_sign", self.same_sign)
        self._reach = int(reach + 1e-6)
        job = f"Shifting an array of shape {array.shape}"
        require_memory(_BYTES_PER_ENTRY * array.size, job, "Crop or resample the data.")
        # In the solver's order of memory, one copy serves all starts.
        by_trial = np.ascontiguousarray(array.values.transpose(0, 2, 1), float)
        return array.copy(deep=False, data=by_trial.transpose(0, 2, 1))

    def _problem(self, tensor: Unfolded, order: int, number: int = 0) -> Shifted:
        same_sign = number % 2 == 0 if is_auto(self.same_sign) else bool(self.same_sign)
        return Shifted(tensor, order, self._reach, same_sign)

    def _best(self, runs: list[tuple[Any, Descent]]) -> tuple[Any, Descent]:
        best = super()._best(runs)
        alike = super()._best([run for run in runs if run[0].same_sign] or runs)
        low, high = max(best[1].loss, 0), alike[1].loss
        return best if 1 - low > _SIGNS_PAY * (1 - high) or 2 * low + 1e-9 < high else alike

    def _halved(self, mode: Any) -> int:
        if mode != 0 and self._mode_number(mode) == 1:
            raise ValueError("Shifts need the whole window. Halve the trials or the channels.")
        return self._mode_number(mode)

    def _visible(self, fit: Fit) -> list[Array]:
        A, s, C = fit.factors
        return [A, delayed(s, np.zeros((len(s), 1), np.intp), self._labels.shape[1])[:, 0], C]

    def _describe(self, tensor: Unfolded, fit: Fit) -> None:
        assert fit.shifts is not None
        self.factors_, self.shifts_ = [U.T for U in self._visible(fit)], fit.shifts.T * self._step
        A, C, w = fit.factors[0], fit.factors[2], fit.core
        self.same_sign_, Z = bool((C >= 0).all()), self._courses().reshape(len(w), -1)
        H = Z @ Z.T
        lengths = np.sqrt(H.diagonal()) + np.finfo(float).tiny
        cosines = A @ A.T * H / lengths / lengths[:, None]
        self._keep_weights(
            tensor,
            w,
            cosines,
            bool(w.min() < 1e-6 * w.max() or np.linalg.eigvalsh(cosines)[0] < 1e-6),
        )
        for k, (shifts, weights) in enumerate(zip(fit.shifts, C**2, strict=True)):
            ends = (shifts == shifts.min()) | (shifts == shifts.max())
            if (
                0 < 2 * self._reach == np.ptp(shifts)
                and ends.sum() > 3
                and weights[ends].sum() > _AT_LIMIT + 1 / self._reach
            ):
                warn(
                    f"In {ends.sum()} of {len(shifts)} cases, component {k} is shifted as far as "
                    "max_shift allows. Raise it, unless that component is noise."
                )

    def _courses(self) -> Array:
        """Return each component in each trial, as (components, trials, times)."""
        _, s, C = self._fit.factors
        assert self._fit.shifts is not None
        return C[:, :, None] * delayed(s, self._fit.shifts, self._labels.shape[1])

    def _expanded(self, chosen: Indices) -> Array:
        maps = self.factors_[0][:, chosen] * self.weights_[chosen]
        return np.tensordot(maps, self._courses()[chosen], 1).transpose(0, 2, 1)
