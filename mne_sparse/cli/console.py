"""What a command prints: our own log, progress bars, and one line for each warning or error."""

import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_PACKAGE = str(Path(__file__).parents[1])
# The library's messages name keywords, for which the commands have these flags.
_KEYWORD = re.compile(
    r"(?<=[Pp]ass )(?:the )?(subjects_dir|forward|atlas|mask|subject)\b=?|(?<=or )(forward)="
)


@contextmanager
def console(quiet: bool, debug: bool) -> Iterator[None]:
    """Show progress and this package's log, but of the hosts' only their warnings."""
    import mne

    def is_shown(record: logging.LogRecord) -> bool:
        return debug or record.pathname.startswith(_PACKAGE)

    def show_warning(message: Any, category: type[Warning], *_: Any, **__: Any) -> None:
        if debug or not issubclass(category, DeprecationWarning | FutureWarning):
            print(f"mne-sparse: warning: {one_line(message)}", file=sys.stderr)

    logger = logging.getLogger("mne")
    with warnings.catch_warnings(), mne.use_log_level("warning" if quiet else "info"):
        warnings.showwarning = show_warning
        logger.addFilter(is_shown)
        try:
            yield
        finally:
            logger.removeFilter(is_shown)


def one_line(error: BaseException) -> str:
    """Return an error's message and its notes, in the command line's words."""
    text = " ".join([str(error) or type(error).__name__, *getattr(error, "__notes__", ())])
    text = _KEYWORD.sub(lambda found: "--" + (found[1] or found[2]).replace("_", "-"), text)
    return " ".join(text.split())
