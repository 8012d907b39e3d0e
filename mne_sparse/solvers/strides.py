"""Arrays without their repeats, and back with the same order in memory.

The order decides how sums round, so a copy that keeps it gives the same results.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Packed(NamedTuple):
    """Contiguous values, whose axis ``n`` is the array's ``order[n]``."""

    values: NDArray[Any]
    order: list[int]
    shape: tuple[int, ...]

    @classmethod
    def of(cls, array: NDArray[Any]) -> Packed:
        """Pack an array. Only a view with gaps is copied."""
        order = np.argsort([-abs(stride) for stride in array.strides], kind="stable").tolist()
        once = array[(*(slice(None if stride else 1) for stride in array.strides), ...)]
        return cls(np.asarray(once.transpose(order), order="C"), order, array.shape)

    def unpacked(self) -> NDArray[Any]:
        """Return the array."""
        array = self.values.transpose(np.argsort(self.order).tolist())
        return array if array.shape == tuple(self.shape) else np.broadcast_to(array, self.shape)
