"""The HDF5 container: a version, a list of nodes as JSON, and the arrays that they name."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .nodes import Reading, Writing
from .staging import staged

FORMAT, VERSION = "mne_sparse", 1


def save(result: Any, fname: str | Path, *, overwrite: bool = False) -> None:
    """Write a fit, a fitted model or any other result to an HDF5 file, with no pickle.

    The file appears whole or not at all.

    Parameters
    ----------
    result : object
        Any result of this package, or a list or dict of them.
    fname : path-like
        The file, by convention ending in ``.h5``.
    overwrite : bool
        Whether to replace a file that is there.

    See Also
    --------
    load : The way back.
    """
    if isinstance(result, str | Path):
        raise TypeError("The result comes first, and then the file: save(result, fname).")

    def check(target: Path) -> None:
        if target.exists() and not overwrite:
            raise FileExistsError(f"{target} exists. Pass overwrite=True, or another name.")

    check(path := Path(fname).expanduser().resolve())
    writing = Writing()
    structure = json.dumps({"root": writing.add(result, "result"), "nodes": writing.nodes})
    datasets = {"structure": np.frombuffer(structure.encode(), np.uint8)}
    datasets |= {f"arrays/{name}": values for name, values in writing.arrays.items()}
    # This layout of HDF5 has checksums on its own records.
    with (
        staged(path.parent, check) as scratch,
        h5py.File(scratch / path.name, "w", libver=("v110", "v110")) as file,
    ):
        file.attrs.update(format=np.bytes_(FORMAT), version=VERSION)
        file.attrs["written_by"] = np.bytes_(version("mne-sparse"))
        for name, values in datasets.items():
            packing = "gzip" if name == "structure" else None
            file.create_dataset(
                name, data=values, fletcher32=bool(values.ndim and values.size), compression=packing
            )


def load(fname: str | Path) -> Any:
    """Read what :func:`save` wrote.

    Parameters
    ----------
    fname : path-like
        The file. Only this package's classes and the hosts' estimators are built from it.

    Returns
    -------
    result : object
        The result, equal to the one that was saved.
    """
    if not (path := Path(fname).expanduser()).is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    try:
        with h5py.File(path, "r") as file:
            _check_version(path, file.attrs)
            structure = json.loads(file["structure"][()].tobytes())
            arrays = {name: file["arrays"][name][...] for name in file.get("arrays", ())}
    except PermissionError, BlockingIOError:
        raise
    except (OSError, KeyError, RuntimeError) as error:
        raise ValueError(
            f"{path} is cut short, damaged, or not an HDF5 file. Copy it again. ({error})"
        ) from error
    return Reading(structure["nodes"], arrays).get(structure["root"])


def _check_version(path: Path, about: Any) -> None:
    if not np.array_equal(about.get("format"), np.bytes_(FORMAT)):
        raise ValueError(
            f"{path} was not written by mne_sparse.save. Use its own program's reader."
        )
    if about["version"] > VERSION:
        raise ValueError(
            f"{path} has format {about['version']}, from mne_sparse "
            f"{about['written_by'].decode()}, and this release reads up to {VERSION}. Upgrade "
            "mne_sparse."
        )
