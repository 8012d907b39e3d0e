"""Family-wise error control by the maximum of a statistic over permutations."""

import numpy as np

from ..solvers.arrays import Array
from ..solvers.checks import as_count, as_number

# Permutations that only reorder a sum must tie with it, also in single precision.
_TIE = 1e-5


def check_test(level: float, n_permutations: int) -> None:
    """Raise unless this many permutations can reach the level."""
    if not (0 < as_number(level) < 1 and as_count(n_permutations) * level >= 1):
        raise ValueError(
            f"Need a level between 0 and 1, and at least 1 / level permutations, got {level=} and "
            f"{n_permutations=}."
        )


def family_p_values(statistic: Array, maxima: Array) -> Array:
    """Return the share of the maxima, which include the data's own, that reach each value."""
    below = np.searchsorted(np.sort(maxima), statistic * (1 - _TIE))
    return np.maximum(len(maxima) - below, 1) / len(maxima)


def family_threshold(maxima: Array, level: float) -> float:
    """Return the value above which the p-value is at most the level."""
    return float(np.sort(maxima)[-1 - int(level * len(maxima) + 1e-9)] / (1 - _TIE))
