"""Runs a command. It is imported only then, so that help appears at once."""

import sys
from collections.abc import Sequence
from importlib import import_module

from .arguments import make_parser
from .console import console, one_line


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command; bad input exits with one line and a non-zero status."""
    parser = make_parser()
    arguments = parser.parse_args(argv)
    try:
        with console(arguments.quiet, arguments.debug):
            import_module(f"{__package__}.{arguments.command}").run(arguments)
    except KeyboardInterrupt:
        print("\nmne-sparse: stopped.", file=sys.stderr)
        sys.exit(130)
    except Exception as error:
        if arguments.debug:
            raise
        parser.exit(1, f"mne-sparse: {one_line(error)}\n")
