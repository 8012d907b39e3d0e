"""How kernels are compiled. Importing this imports Numba, which is slow."""

from typing import Any

import numba

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
}


def kernel(function: Any) -> Any:
    """Compile a function, with a cache on disk if Numba finds a place that it may write.

    Sums may be reordered, which lets them use vector instructions.
    """
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(**_OPTIONS)(function)


#: For the small functions in a kernel's innermost loop.
inlined = numba.njit(inline="always", **_OPTIONS)
