"""The options of a sparse fit, checked before any work is done."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from ..solvers.checks import is_auto

_PERCENTAGE = 100.0, "a percentage of the largest useful penalty, above 0 and at most 100"
_VARIANCE = float(np.finfo(float).max), "a noise variance above 0, relative to the covariance"


@dataclass(frozen=True)
class FitOptions:
    """``alphas`` is None when the data are to choose; ``reweight`` is never "auto"."""

    alphas: tuple[float, ...] | None
    reweight: bool | int
    debias: bool
    vector: bool
    tol: float
    maxit: int

    @classmethod
    def parse(
        cls,
        alphas: list[float | str],
        reweight: bool | int | str,
        debias: bool,
        pick_ori: str | None,
        tol: float,
        maxit: int,
        *,
        is_variance: bool = False,
    ) -> FitOptions:
        """Check the user's arguments, and resolve ``reweight="auto"``.

        alpha is a percentage, or with ``is_variance`` any positive number.
        """
        automatic = len(alphas) == 1 and is_auto(alphas[0])
        limit, meaning = _VARIANCE if is_variance else _PERCENTAGE
        for alpha in [] if automatic else alphas:
            if isinstance(alpha, bool) or not (isinstance(alpha, Real) and 0 < alpha <= limit):
                raise ValueError(f'alpha must be "auto" or {meaning}, got {alpha!r}.')
        if is_auto(reweight):
            reweight = automatic
        if not (isinstance(reweight, Integral | np.bool_) and reweight >= 0):
            raise ValueError(
                f'reweight must be "auto", True, False or a number of steps, got {reweight!r}.'
            )
        if pick_ori not in (None, "vector"):
            raise ValueError(f'pick_ori must be None or "vector", got {pick_ori!r}.')
        if not (isinstance(tol, Real) and 0 < tol < 1):
            raise ValueError(f"tol is a relative duality gap between 0 and 1, got {tol!r}.")
        if not (isinstance(maxit, Integral) and maxit >= 1):
            raise ValueError(f"maxit must be a positive integer, got {maxit!r}.")
        return cls(
            None if automatic else tuple(map(float, alphas)),
            bool(reweight) if isinstance(reweight, bool | np.bool_) else int(reweight),
            bool(debias),
            pick_ori == "vector",
            tol,
            maxit,
        )

    @property
    def n_reweightings(self) -> int | None:
        """The largest number of reweightings; None is as many as it takes to settle."""
        return None if self.reweight is True else int(self.reweight)
