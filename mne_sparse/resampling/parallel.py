"""The one parallel map, with progress."""

import logging
import sys
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUIET_SECONDS = 2.0


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    n_jobs: int | None = None,
    description: str | None = None,
) -> list[Result]:
    """Apply a function to each item through joblib, and keep the order.

    Work runs in threads unless :class:`joblib.parallel_config` names another backend.
    This process's BLAS is held to one thread meanwhile, so that workers do not compete
    and ``n_jobs`` does not change the rounding. A progress bar appears after two seconds
    if MNE's log level is ``"info"`` or lower.

    Parameters
    ----------
    function : callable
        Takes one item. Any randomness must be seeded by the item.
    items : iterable
        The inputs.
    n_jobs : int | None
        The number of workers, as in joblib.
    description : str | None
        The label of the progress bar. None has no bar.

    Returns
    -------
    results : list
        One for each item.
    """
    tasks = [joblib.delayed(function)(item) for item in items]
    with _controller(len(sys.modules)).limit(limits=1, user_api="blas"):
        results = joblib.Parallel(n_jobs, prefer="threads", return_as="generator")(tasks)
        return list(progress(description, results, len(tasks)))


@lru_cache(1)
def _controller(n_modules: int) -> ThreadpoolController:
    """List the loaded libraries, which takes milliseconds, again only after an import."""
    return ThreadpoolController()


def progress(
    description: str | None, items: Iterable[Any] | None = None, total: int | None = None
) -> tqdm:
    """Return a bar that appears after two seconds, if it has a description and MNE's log allows."""
    hidden = description is None or not logging.getLogger("mne").isEnabledFor(logging.INFO)
    return tqdm(items, description, total, leave=None, disable=hidden, delay=_QUIET_SECONDS)
