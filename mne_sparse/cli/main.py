"""Parses the command line. Commands are imported when run, so that help appears at once."""

import argparse
from collections.abc import Sequence
from pathlib import Path


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command; bad input exits with one line and a non-zero status."""
    parser = argparse.ArgumentParser(
        prog="mne-sparse", description="Fast, certified sparse methods for brain imaging."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    summary = "simulate an auditory MEG+EEG response, localise it, and compare with the truth"
    demo = commands.add_parser("demo", help=summary, description=f"S{summary[1:]}.")
    demo.add_argument(
        "--out",
        type=Path,
        metavar="FOLDER",
        help="where to write (default: a new folder, mne-sparse-demo or mne-sparse-demo-2, ...)",
    )
    demo.add_argument(
        "--overwrite", action="store_true", help="replace the files of an earlier run"
    )
    arguments = parser.parse_args(argv)

    from .demo import run_demo

    try:
        run_demo(arguments.out, arguments.overwrite)
    except OSError as error:
        parser.exit(1, f"mne-sparse: {error}\n")
