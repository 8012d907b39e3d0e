"""Stops the work of other threads, since Ctrl-C reaches only the main one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import Any

# One for each map that the current task is nested in.
_signals: ContextVar[tuple[Event, ...]] = ContextVar("signals", default=())


def stop_if_abandoned() -> None:
    """Raise if nobody waits for the current task any more. Long loops call this."""
    if any(signal.is_set() for signal in _signals.get()):
        raise KeyboardInterrupt


@contextmanager
def abandoning() -> Iterator[Callable[..., Any]]:
    """Yield ``run(function, item)``, whose calls in any thread are abandoned on leaving."""
    signals = (*_signals.get(), Event())

    def run(function: Callable[[Any], Any], item: Any) -> Any:
        with _signals.set(signals):
            stop_if_abandoned()
            return function(item)

    try:
        yield run
    finally:
        signals[-1].set()
