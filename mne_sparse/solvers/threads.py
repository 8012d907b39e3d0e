"""One BLAS thread for small dense algebra.

NumPy and SciPy each bring a BLAS whose idle threads spin. Calls that alternate between
the two then run many times slower on several threads than on one.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS before the libraries are listed)
from threadpoolctl import ThreadpoolController

_lock = Lock()
_limit = ExitStack()
_n_users = 0


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is process-wide, so its last user lifts it."""
    global _n_users
    with _lock:
        if not _n_users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _n_users += 1
    try:
        yield
    finally:
        with _lock:
            _n_users -= 1
            if not _n_users:
                _limit.close()
