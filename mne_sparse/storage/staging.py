"""Files that appear whole, or not at all."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import fsync
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def staged(folder: Path, check: Callable[[Path], None]) -> Iterator[Path]:
    """Give a scratch folder, whose files move to ``folder`` once all are written.

    ``check`` gets the place of each file before any is moved, and raises if it must not be taken.
    """
    # A rename is atomic only within one file system.
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    with TemporaryDirectory(prefix=".mne-sparse-", dir=nearest) as scratch:
        yield Path(scratch)
        drafts = [path for path in sorted(Path(scratch).rglob("*")) if path.is_file()]
        targets = [folder / draft.relative_to(scratch) for draft in drafts]
        for draft, target in zip(drafts, targets, strict=True):
            if target.is_dir():
                raise IsADirectoryError(f"{target} is a folder. Name a file.")
            check(target)
            with draft.open("rb+") as file:
                fsync(file.fileno())
        for draft, target in zip(drafts, targets, strict=True):
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(target)
