"""The one parallel map, with progress."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from threading import Lock
from typing import Any

import joblib
from tqdm.auto import tqdm

from ..solvers.stopping import abandoning
from ..solvers.threads import SharedContext, one_blas_thread
from .remote import cluster_tasks, run_remotely

_QUIET_SECONDS = 2.0
# scikit-learn changes the warning filters for a moment, and threads would restore each other's.
# The workers hold this, as they may outlast a caller that was interrupted.
_keeping_filters = SharedContext(warnings.catch_warnings)


def parallel_map[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    n_jobs: int | None = None,
    description: str | None = None,
) -> list[Result]:
    """Apply a function to each item, and keep the order.

    Work runs in threads unless :class:`joblib.parallel_config` names another backend.
    BLAS is held to one thread meanwhile, so that workers do not compete and ``n_jobs``
    does not change the rounding. Workers get scikit-learn's settings, and warnings
    come back from other processes. A progress bar appears after two seconds if MNE's log level
    is ``"info"`` or lower.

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
    if sklearn := sys.modules.get("sklearn"):
        function = partial(_configured, sklearn.get_config(), function)
    run = joblib.Parallel(n_jobs, prefer="threads", return_as="generator")
    with one_blas_thread():
        if n_jobs == 1 or not items:
            return _in_threads(function, items, 1, description)
        if getattr(backend, "uses_threads", False):
            return _in_threads(function, items, backend.effective_n_jobs(run.n_jobs), description)
        if hasattr(backend, "client"):
            tasks = cluster_tasks(backend.client, function, items)
        else:
            tasks = [joblib.delayed(run_remotely)(function, item) for item in items]
        results = list(progress(description, run(tasks), len(tasks)))
    for category, message in dict.fromkeys(one for _, caught in results for one in caught):
        warnings.warn(message, category, stacklevel=2)
    return [result for result, _ in results]


def _configured(config: dict[str, Any], function: Callable[[Any], Any], item: Any) -> Any:
    """Run under the caller's settings of scikit-learn, which belong to its thread."""
    from sklearn import config_context

    with config_context(**config):
        return function(item)


def _in_threads[Item, Result](
    function: Callable[[Item], Result], items: list[Item], n_threads: int, description: str | None
) -> list[Result]:
    """Map in threads that take their own items.

    joblib looks for results every 10 ms, and a thread that wakes for each one holds up the others.
    """
    waiting, lock = iter(range(len(items))), Lock()
    results: dict[int, Result] = {}

    def take() -> int | None:
        with lock:
            return next(waiting, None)

    def work() -> None:
        while (k := take()) is not None:
            results[k] = run(function, items[k])
            with lock:
                bar.update()

    with progress(description, total=len(items)) as bar, abandoning() as run:
        if (count := min(n_threads, len(items))) < 2:
            work()
        else:
            pool = ThreadPoolExecutor(count)
            workers = [pool.submit(_keeping_filters()(work)) for _ in range(count)]
            pool.shutdown(wait=False)
            for worker in as_completed(workers):
                worker.result()
    return [results[k] for k in range(len(items))]


def progress(
    description: str | None, items: Iterable[Any] | None = None, total: int | None = None
) -> tqdm:
    """Return a bar that appears after two seconds, if it has a description and MNE's log allows."""
    hidden = description is None or not logging.getLogger("mne").isEnabledFor(logging.INFO)
    return tqdm(items, description, total, leave=None, disable=hidden, delay=_QUIET_SECONDS)
