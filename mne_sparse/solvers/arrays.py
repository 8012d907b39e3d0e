"""The types of arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]
type Indices = NDArray[np.intp]
#: Samples by features, in the precision that they came in.
type Matrix = NDArray[Any]
