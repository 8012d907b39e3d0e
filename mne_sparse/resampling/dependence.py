"""How far in time the noise of samples is correlated."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import fft

_FEATURES, _VALUES = 128, 2**19
_MOST_SIGNALS, _SHARE_OF_SIGNALS = 10, 0.2
_NEGLIGIBLE, _STANDARD_ERRORS = 0.05, 4.0
_MIN_SAMPLES, _LONGEST_SHARE = 20, 1 / 16


class Dependence(NamedTuple):
    """The last correlated lag, and how many samples a covariance needs for each free one."""

    reach: int
    inflation: float


def serial_dependence(X: NDArray[Any], target: NDArray[Any] | None = None) -> Dependence:
    """Measure the mean autocorrelation on part of X.

    Sorted classes would look autocorrelated. So what the target explains is left out; or, if
    there is none, the strongest components and any mere steps.
    """
    some = X[:, :: max(X.shape[1] // _FEATURES, 1)]
    some = some[: _VALUES // some.shape[1]].astype(float)
    some -= some.mean(axis=0)
    if len(some) < _MIN_SAMPLES or not some.any():
        return Dependence(0, 1.0)
    n_removed = 1
    if target is not None:
        design = pd.get_dummies(pd.DataFrame(target[: len(some)])).to_numpy(float)
        design = design - design.mean(axis=0)
        some -= design @ np.linalg.lstsq(design, some)[0]
        n_removed += design.shape[1]
    powers, axes = np.linalg.eigh(some.T @ some)
    rank = int(np.sum(powers > 1e-12 * powers[-1]))
    n_strong = min(_MOST_SIGNALS, int(_SHARE_OF_SIGNALS * rank))
    courses = (axes.T @ some.T)[::-1][: max(rank, 1)]
    weak = _measure(courses[n_strong:], n_removed + n_strong)
    if target is None and weak.reach and _only_steps(courses[n_strong:]):
        return Dependence(0, 1.0)
    if not (weak.reach or (target is not None and n_strong)):
        return weak
    # The strong components hold the slowest part of the noise, which reaches furthest.
    strong = _measure(courses[: max(n_strong, 1)], n_removed)
    return Dependence(max(weak.reach, strong.reach), weak.inflation)


def _only_steps(courses: NDArray[np.float64]) -> bool:
    """Tell whether samples are typically as far from the next as from those after it."""
    # Logarithms, as a few steps between sorted clusters must not count.
    logs = np.log(
        [
            np.sum((courses[:, lag:] - courses[:, :-lag])[:, : courses.shape[1] - 3] ** 2, axis=0)
            + np.finfo(float).tiny
            for lag in (1, 2, 3)
        ]
    )
    growth = logs[1:] - logs[0]
    errors = growth.std(axis=1) / np.sqrt(growth.shape[1])
    return bool(np.all(abs(growth.mean(axis=1)) < np.maximum(_NEGLIGIBLE, 3 * errors)))


def _measure(courses: NDArray[np.float64], n_removed: int) -> Dependence:
    count, powers = courses.shape[1], np.sum(courses**2, axis=1) + np.finfo(float).tiny
    size = fft.next_fast_len(2 * count, real=True)
    products = fft.irfft(np.sum(abs(fft.rfft(courses, size)) ** 2, axis=0), size)
    rho = products[1 : 1 + int(_LONGEST_SHARE * count)] / powers.sum()
    error = np.linalg.norm(powers / powers.sum()) / np.sqrt(count)
    limit = max(_NEGLIGIBLE, _STANDARD_ERRORS * error)
    # Removing slow signals and the mean leaves a slight negative correlation.
    is_clear = (rho > limit) | (rho < -limit - n_removed / count)
    if not is_clear[:2].any():
        return Dependence(0, 1.0)
    reach = int(np.flatnonzero(is_clear)[-1]) + 1
    return Dependence(reach, float(1 + 2 * np.sum(rho[:reach] ** 2)))
