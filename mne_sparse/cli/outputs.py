"""The folder that a command writes. Its files appear together, and replace none unasked."""

import itertools
import re
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib

from ..hosts.messages import name_list
from ..storage import save
from ..storage.staging import staged
from ..viz import report


@contextmanager
def output_folder(arguments: Namespace) -> Iterator[Path]:
    """Check the paths before any work is done, and give the folder to write in."""
    out, name = arguments.out, f"mne-sparse-{arguments.command}"
    check = guard(arguments)
    if out is None:
        names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        out = next(new for new in map(Path, names) if arguments.overwrite or not new.exists())
    if out.exists() and not out.is_dir():
        raise NotADirectoryError(f"{out} is a file, but --out names a folder.")
    if out.exists() and any(out.iterdir()) and not arguments.overwrite:
        raise FileExistsError(f"{out} is not empty. Pass --overwrite, or another --out.")
    matplotlib.use("agg")
    with staged(out, check) as scratch:
        yield scratch
        written = sorted(path.name + "/" * path.is_dir() for path in scratch.iterdir())
        new = {out / path.relative_to(scratch) for path in scratch.rglob("*")}
    print(f"\nWrote {', '.join(written)} to {out}")
    beside = {path for folder in {path.parent for path in new} for path in folder.iterdir()}
    if others := sorted(path.relative_to(out).as_posix() for path in beside - new):
        print(f"Not from this run, and left as they were: {name_list(others)}")


def guard(arguments: Namespace) -> Callable[[Path], None]:
    """Check that the inputs exist, and return the check of a file that is to be written."""
    values = [value for name, value in vars(arguments).items() if name != "out"]
    flat = [item for value in values for item in (value if isinstance(value, list) else [value])]
    paths = [item for item in flat if isinstance(item, Path)]
    for path in (path for path in paths if not path.exists()):
        raise FileNotFoundError(f"There is no {path}. Check the name and the folder.")

    def check(target: Path) -> None:
        if target.exists() and any(map(target.samefile, paths)):
            raise FileExistsError(
                f"{target} is an input, and is left as it is. Pass another --out."
            )
        if target.exists() and not arguments.overwrite:
            raise FileExistsError(f"{target} exists. Pass --overwrite, or another --out.")

    return check


def write_table(table: Any, path: Path, **options: Any) -> None:
    """Write a table as BIDS does."""
    table.to_csv(path, sep="\t", na_rep="n/a", **{"index": False} | options)


def write_results(out: Path, results: dict[str, Any], title: str, **options: Any) -> None:
    """Save each result under its name, and one report of all."""
    for stem, result in zip(file_stems(list(results)), results.values(), strict=True):
        save(result, out / f"{stem}.h5")
    report(results, title=title, **options).save(out / "report.html", open_browser=False)


def file_stems(names: list[str]) -> list[str]:
    """Return a safe file name for each, which differs from the others in more than its case."""
    stems = [re.sub(r"[^\w+-]+", "_", name).strip("_-")[:100] or "unnamed" for name in names]
    if len({stem.lower() for stem in stems}) == len(stems):
        return stems
    return [f"{number}_{stem}" for number, stem in enumerate(stems, 1)]
