"""Tasks for other processes: large arrays go once, and warnings come back."""

import pickle
import warnings
import weakref
from collections.abc import Callable
from io import BytesIO
from typing import Any

import joblib
import numpy as np

from ..solvers.strides import Packed
from ..solvers.threads import SharedContext, one_blas_thread

_LARGE_BYTES = 2**16

Caught = list[tuple[type[Warning], str]]

# A worker's threads share its warning filters.
_recording = SharedContext(lambda: warnings.catch_warnings(record=True, action="always"))
# What each client's cluster holds, by content, for as long as an array of that content lives here.
_on_cluster: weakref.WeakValueDictionary[tuple[str, str], Any] = weakref.WeakValueDictionary()


def run_remotely(function: Callable[[Any], Any], item: Any) -> tuple[Any, Caught]:
    """Return the result of a task as this process would compute it alone, and its warnings."""
    caught = []
    with _recording() as log, one_blas_thread(), joblib.parallel_config(backend="sequential"):
        result = function(item)
        while log:
            warning = log.pop(0)
            caught.append((warning.category, str(warning.message)))
    return result, caught


def cluster_tasks(client: Any, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    """Return joblib's tasks for a Dask client.

    joblib would send a closure's arrays with each task, and scatter those of the arguments, which
    are then lost with their worker. Here the scheduler keeps each array, as a task of its own.
    """
    sent: dict[int, tuple[Any, Any]] = {}
    shared = _parcel(client, function, sent)
    return [joblib.delayed(_run_parcels)(shared, _parcel(client, item, sent)) for item in items]


def _parcel(client: Any, value: Any, sent: dict[int, tuple[Any, Any]]) -> list[Any]:
    """Return a value's bytes, and after them the futures of its large arrays."""
    from cloudpickle import Pickler

    futures: list[Any] = []

    class Sender(Pickler):
        def persistent_id(self, part: Any) -> Any:
            if type(part) is not np.ndarray or part.nbytes < _LARGE_BYTES or part.dtype == object:
                return None
            if id(part) not in sent:
                packed = Packed.of(part)
                sent[id(part)] = part, (_future(client, packed.values, part), *packed[1:])
            future, *layout = sent[id(part)][1]
            futures.append(future)
            return len(futures) - 1, *layout

    Sender(stream := BytesIO()).dump(value)
    return [stream.getvalue(), *futures]


def _future(client: Any, values: np.ndarray, owner: np.ndarray) -> Any:
    key = client.id, f"array-{joblib.hash(values)}"
    if (future := _on_cluster.get(key)) is None or future.cancelled():
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = _on_cluster[key] = client.submit(np.asarray, values, key=key[1])
    weakref.finalize(owner, id, future)
    return future


def _run_parcels(function: list[Any], item: list[Any]) -> tuple[Any, Caught]:
    return run_remotely(_opened(*function), _opened(*item))


def _opened(message: bytes, *arrays: np.ndarray) -> Any:
    """Read a parcel of this program's own, as joblib and Dask read any task."""

    class Receiver(pickle.Unpickler):
        def persistent_load(self, name: Any) -> np.ndarray:
            return Packed(arrays[name[0]], *name[1:]).unpacked()

    return Receiver(BytesIO(message)).load()
