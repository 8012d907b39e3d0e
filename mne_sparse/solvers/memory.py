"""Refuses a job that cannot fit in memory, before it starts."""

import psutil

_TRIVIAL = 2**28


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Raise if a job's arrays alone exceed the machine's memory and swap."""
    if n_bytes < _TRIVIAL:
        return
    # What is free changes by the second, and would make a call fail at random.
    if n_bytes > (total := psutil.virtual_memory().total + psutil.swap_memory().total):
        raise MemoryError(
            f"{job} would need about {n_bytes / 1e9:,.1f} GB of memory, but this machine has "
            f"{total / 1e9:,.1f} GB. {remedy}"
        )
