"""One BLAS thread for small dense algebra.

NumPy and SciPy each bring a BLAS whose idle threads spin. Calls that alternate between
the two then run many times slower on several threads than on one.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS before the libraries are listed)
from threadpoolctl import ThreadpoolController


class SharedContext:
    """A setting of the whole process, which its first user makes and its last user lifts."""

    def __init__(self, make: Callable[[], AbstractContextManager[Any]]) -> None:
        self._make, self._lock, self._stack, self._n_users = make, Lock(), ExitStack(), 0

    @contextmanager
    def __call__(self) -> Iterator[Any]:
        """Hold the setting."""
        with self._lock:
            if not self._n_users:
                self._value = self._stack.enter_context(self._make())
            self._n_users += 1
        try:
            yield self._value
        finally:
            with self._lock:
                self._n_users -= 1
                if not self._n_users:
                    self._stack.close()


_controller = cache(ThreadpoolController)
_limit = SharedContext(lambda: _controller().limit(limits=1, user_api="blas"))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread."""
    with _limit():
        yield
