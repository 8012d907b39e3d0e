"""How kernels are compiled. Importing this imports Numba, which is slow."""

import numba

#: Sums may be reordered, which lets them use vector instructions.
kernel = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
