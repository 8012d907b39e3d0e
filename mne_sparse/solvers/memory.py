"""Refuses a job that cannot fit in memory, before it starts."""

from collections.abc import Iterator
from pathlib import Path

import psutil

_TRIVIAL = 2**28
_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller's name, which is empty in version 2 of Linux's control groups.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Raise if a job's arrays alone exceed the memory that this process may use, and the swap."""
    if n_bytes < _TRIVIAL:
        return
    # What is free changes by the second, and would make a call fail at random.
    total = min([psutil.virtual_memory().total, *_limits()]) + psutil.swap_memory().total
    if n_bytes > total:
        raise MemoryError(
            f"{job} would need about {n_bytes / 1e9:,.1f} GB of memory, but this process can have "
            f"{total / 1e9:,.1f} GB. {remedy}"
        )


def _limits() -> Iterator[int]:
    """Yield the limits of a container or a scheduler, past which Linux kills without a word."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controller, group = line.split(":", 2)
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents) if controller in _LIMIT_FILES else ():
            file = _GROUPS / controller / folder / _LIMIT_FILES[controller]
            if file.exists() and (limit := file.read_text().strip()) != "max":
                yield int(limit)
