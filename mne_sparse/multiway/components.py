"""What the models that are sums of separate components share."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ..hosts.messages import log_level, warn
from ..resampling.matching import pair_up
from ..resampling.parallel import parallel_map
from ..resampling.units import Units
from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_count
from ..solvers.tensor.diagnostics import congruences
from ..solvers.tensor.unfolded import Unfolded, khatri_rao
from ..solvers.threads import one_blas_thread
from .base import MultiwayModel

_SAMPLE_MODES = "subject", "trial"
_DEGENERATE = -0.85


class ComponentModel(MultiwayModel):
    """A multiway model with a weight for each component.

    Attributes
    ----------
    weights_ : ndarray, shape (n_components,)
        The size of each component in ``units_``, the largest first.
    degeneracy_ : float
        The lowest cosine between two components. Near -1, they are large and cancel.
    degenerate_ : bool
        Whether components cancel, or are more than the data hold. The fit then warns.
    """

    def to_data_frame(self) -> pd.DataFrame:
        """Return each component's weight, its share of the squares, and its peak in each mode."""
        check_is_fitted(self)
        columns = {"weight": self.weights_, "share": self._shares}
        for mode, U in zip(self.modes_, self.factors_, strict=True):
            columns[f"peak {mode}"] = self._labels[mode].values[abs(U).argmax(axis=0)]
        return pd.DataFrame(columns).rename_axis("component")

    def split_half(
        self, X: Any, *, mode: str | int | None = None, n_splits: int = 5
    ) -> pd.DataFrame:
        """Fit random halves of one mode afresh, and compare their components in the other modes.

        Parameters
        ----------
        X : array-like | xarray.DataArray | Epochs | list | dict
            The data of the fit.
        mode : str | int | None
            What is halved. It should list independent things. By default the subjects or the
            trials, or else the first mode.
        n_splits : int
            The number of halvings.

        Returns
        -------
        table : pandas.DataFrame
            For each component, the mean cosine between its versions in each other mode, and as
            ``stability`` their mean product. Above about 0.9, it is reproduced.
        """
        check_is_fitted(self)
        model = clone(self).set_params(n_jobs=None, verbose=None)
        array, _ = model._read(X)
        if (array.dims, array.shape) != (self.modes_, self._labels.shape):
            raise ValueError(
                f"Pass the data of the fit, of {dict(self._labels.sizes)}, not {dict(array.sizes)}."
            )
        default = next((name for name in _SAMPLE_MODES if name in self.modes_), 0)
        n, rng = (
            self._halved(default if mode is None else mode),
            np.random.default_rng(self.random_state),
        )
        if array.shape[n] < 2 or not as_count(n_splits) >= 1:
            raise ValueError(
                f"Need two or more of {self.modes_[n]} and n_splits >= 1, got {n_splits!r}."
            )
        whole = [U.T for m, U in enumerate(self.factors_) if m != n]

        def version(task: tuple[Indices, int]) -> list[Array]:
            half = Unfolded(array.values[(slice(None),) * n + (task[0],)])
            problem, descent = model._solve(
                half, self.n_components_, np.random.default_rng(task[1])
            )
            found = [U for m, U in enumerate(model._visible(problem.fit(descent.state))) if m != n]
            return [U[pair_up(congruences(whole, found)).second] for U in found]

        halves = [
            half
            for split in Units(np.arange(array.shape[n]), "samples").halves(n_splits, rng)
            for half in split
        ]
        tasks = list(zip(halves, rng.integers(2**32, size=len(halves)).tolist(), strict=True))
        with log_level(self.verbose), one_blas_thread():
            versions = parallel_map(version, tasks, n_jobs=self.n_jobs, description="Halves")
        cosines = np.array(
            [
                [abs(np.sum(a * b, axis=1)) for a, b in zip(*pair, strict=True)]
                for pair in zip(versions[::2], versions[1::2], strict=True)
            ]
        )
        table = pd.DataFrame(cosines.mean(axis=0).T, columns=self.modes_[:n] + self.modes_[n + 1 :])
        return table.assign(stability=cosines.prod(axis=1).mean(axis=0)).rename_axis("component")

    def _halved(self, mode: Any) -> int:
        return self._mode_number(mode)

    def _visible(self, fit: Any) -> list[Array]:
        return fit.factors

    def _keep_weights(self, tensor: Unfolded, w: Array, cosines: Array, is_redundant: bool) -> None:
        """Keep the weights, and warn if the components cancel or are too many."""
        self.weights_, self.n_components_ = w, len(w)
        self._shares = w**2 * tensor.observed_share / tensor.energy
        self.degeneracy_ = (
            float(np.where(np.eye(len(w)), np.inf, cosines).min()) if len(w) > 1 else 0.0
        )
        # Three or more can cancel with no low cosine. Two of the limiting cosine give this ratio.
        cancels = self.degeneracy_ < _DEGENERATE or w @ cosines @ w < (1 + _DEGENERATE) * (w @ w)
        self.degenerate_ = bool(cancels or is_redundant)
        if cancels:
            first, second = sorted(np.unravel_index(cosines.argmin(), cosines.shape))
            warn(
                f"The fit is degenerate: components {first} and {second} largely cancel (cosine "
                f"{self.degeneracy_:.2f}), so they mean nothing alone. Use fewer components, a "
                "non-negative model, or Tucker."
            )
        elif is_redundant:
            warn(
                f"The fit is degenerate: of its {len(w)} components, one is empty or can be traded "
                "for the others. Use fewer components, or less sparsity."
            )

    def _averaged(self, chosen: Indices, means: dict[int, Array]) -> Array:
        factors = [
            (means[n] @ U if n in means else U)[:, chosen].T for n, U in enumerate(self.factors_)
        ]
        middle, shape = len(factors) // 2, [U.shape[1] for U in factors]
        left, right = khatri_rao(factors[:middle]), khatri_rao(factors[middle:])
        return (left.T * self.weights_[chosen] @ right).reshape(shape)
