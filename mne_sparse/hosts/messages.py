"""The log and the warnings, shared with MNE so that ``verbose`` governs both packages."""

import logging
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from inspect import currentframe
from pathlib import Path

import mne

logger = logging.getLogger("mne")

_PACKAGE = str(Path(__file__).parents[1])
_MAX_NAMES = 12


def log_level(verbose: bool | str | int | None) -> AbstractContextManager[object]:
    """Set MNE's log level for a while; None leaves it alone."""
    return nullcontext() if verbose is None else mne.use_log_level(verbose)


def warn(message: str) -> None:
    """Warn at the caller's own line, whatever the log level."""
    frame, level = currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def name_list(names: Sequence[str]) -> str:
    """Join names for a message, cutting a long list short."""
    if len(names) <= _MAX_NAMES:
        return ", ".join(names)
    return f"{', '.join(names[: _MAX_NAMES - 1])}, ... {names[-1]}"
