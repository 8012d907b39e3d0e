"""The one parallel map, with progress."""

import logging
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import joblib
from tqdm.auto import tqdm

from ..solvers.stopping import abandoning
from ..solvers.threads import one_blas_thread
from .remote import cluster_tasks, run_remotely

_QUIET_SECONDS = 2.0


def parallel_map[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    n_jobs: int | None = None,
    description: str | None = None,
) -> list[Result]:
    """Apply a function to each item through joblib, and keep the order.

    Work runs in threads unless :class:`joblib.parallel_config` names another backend.
    BLAS is held to one thread meanwhile, so that workers do not compete and ``n_jobs``
    does not change the rounding. Warnings come back from other processes. A progress bar
    appears after two seconds if MNE's log level is ``"info"`` or lower.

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
    items, backend = list(items), joblib.parallel.get_active_backend(prefer="threads")[0]
    is_here = n_jobs == 1 or not items or getattr(backend, "uses_threads", False)
    with one_blas_thread(), abandoning() as run_here:
        if is_here:
            tasks = [joblib.delayed(run_here)(function, item) for item in items]
        elif hasattr(backend, "client"):
            tasks = cluster_tasks(backend.client, function, items)
        else:
            tasks = [joblib.delayed(run_remotely)(function, item) for item in items]
        run = joblib.Parallel(n_jobs, prefer="threads", return_as="generator")
        results = list(progress(description, run(tasks), len(tasks)))
    if is_here:
        return results
    for category, message in dict.fromkeys(one for _, caught in results for one in caught):
        warnings.warn(message, category, stacklevel=2)
    return [result for result, _ in results]


def progress(
    description: str | None, items: Iterable[Any] | None = None, total: int | None = None
) -> tqdm:
    """Return a bar that appears after two seconds, if it has a description and MNE's log allows."""
    hidden = description is None or not logging.getLogger("mne").isEnabledFor(logging.INFO)
    return tqdm(items, description, total, leave=None, disable=hidden, delay=_QUIET_SECONDS)
