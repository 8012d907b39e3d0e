"""What every solver says about bad input and about stopping early."""

import warnings
from numbers import Integral, Real

import numpy as np

from .arrays import Array
from .penalties import GroupNorm


def is_auto(value: object, word: str = "auto") -> bool:
    """Tell whether an option, which may be an array, is left to the data by this word."""
    return isinstance(value, str) and value == word


def as_number(value: object) -> float:
    """Return an option as a number, or as NaN, which fails any comparison."""
    return float(value) if isinstance(value, Real) else np.nan


def as_count(value: object) -> float:
    """Return an option as a number if it is an integer, and otherwise NaN."""
    return as_number(value) if isinstance(value, Integral) else np.nan


def check_order(n_components: object) -> None:
    """Raise unless the number of components is a count or left to the data."""
    if not (is_auto(n_components) or as_count(n_components) >= 1):
        raise ValueError(
            f'n_components must be "auto" or a whole number from 1, got {n_components!r}.'
        )


def check_problem(G: Array, M: Array, lam: float, penalty: GroupNorm, maxit: int) -> None:
    """Raise unless the shapes agree and the numbers make a problem."""
    if G.ndim != 2 or M.ndim != 2 or len(G) != len(M) or G.shape[1] % penalty.n_orient:
        raise ValueError(
            f"Need G of shape (sensors, {penalty.n_orient} * sources) and M of shape "
            f"(sensors, times), got {G.shape} and {M.shape}."
        )
    # A product with ones finds a NaN anywhere, without a temporary of the gain's size.
    if not (np.isfinite(M).all() and np.isfinite(np.ones(len(G)) @ G).all()):
        raise ValueError("G and M must be finite. Remove the rows that hold NaN or infinity.")
    if not (0 < lam < np.inf and maxit >= 1):
        raise ValueError(f"Need lam > 0 and maxit >= 1, got {lam=} and {maxit=}.")


def warn_not_converged(gap: float, tol: float, maxit: int, option: str = "maxit") -> None:
    """Say that the solver stopped above the tolerance."""
    _warn(
        f"The solver stopped at a relative duality gap of {gap:.2g}, above tol={tol:g}. "
        f"Raise {option} (now {maxit}), or tol if it is near the rounding error."
    )


def warn_inexact(gap: float) -> None:
    """Say that an exact solver ended away from the minimum."""
    _warn(f"A lasso stopped at a relative duality gap of {gap:.2g}. Raise the lowest alpha.")


def warn_not_settled(n_steps: int) -> None:
    """Say that reweighting was still changing the estimate when it stopped."""
    _warn(
        f"The estimate was still changing after {n_steps} reweightings. "
        "Raise alpha, or give reweight the number of steps that you want."
    )


def warn_still_falling(max_iter: int) -> None:
    """Say that a descent with no duality gap had not settled."""
    _warn(f"The energy was still falling after {max_iter} cycles. Raise max_iter, or tol.")


def warn_series_moving() -> None:
    """Say that a new subject's time series had not settled."""
    _warn("A subject's time series were still changing. Fit the atlas with a higher mu.")


def warn_unsettled(n_moving: int, n_samples: int) -> None:
    """Say that the mean field of some samples had not settled."""
    _warn(f"The sources of {n_moving} of {n_samples} samples were still moving. Use fewer sources.")


def warn_unfinished(what: str, max_iter: int, parts: str = "sources") -> None:
    """Say that an iteration with no duality gap ran out of steps."""
    _warn(f"{what} had not converged after {max_iter} steps. Raise max_iter, or use fewer {parts}.")


def _warn(message: str) -> None:
    # Importing scikit-learn takes longer than a fit.
    from sklearn.exceptions import ConvergenceWarning

    warnings.warn(message, ConvergenceWarning, stacklevel=4)
