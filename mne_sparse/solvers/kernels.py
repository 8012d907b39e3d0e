"""How kernels are compiled. Importing this imports Numba, which is slow."""

from typing import Any

import numba

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
}

#: Sums may be reordered, which lets them use vector instructions.
kernel = numba.njit(cache=True, **_OPTIONS)
#: For the small functions in a kernel's innermost loop.
inlined = numba.njit(inline="always", **_OPTIONS)
