"""The files that commands read, through the hosts' readers."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mne

_IMAGES = ".nii", ".nii.gz", ".img", ".hdr", ".mgz", ".mgh"
_TABLES = ".tsv", ".csv", ".txt", ".1d", ".npy", ".xlsx", ".xls", ".ods"


def read(reader: Callable[..., Any], path: Path, what: str, **options: Any) -> Any:
    """Call a reader, whose own errors seldom name the file."""
    try:
        return reader(path, **options)
    except Exception as error:
        raise ValueError(f"Cannot read {path} as {what}: {error}") from error


def is_image(path: Path) -> bool:
    """Tell whether nibabel reads this as a volume."""
    return path.name.lower().endswith(_IMAGES)


def is_table(path: Path) -> bool:
    """Tell whether this is meant as a table."""
    return path.name.lower().endswith(_TABLES)


def read_recording(path: Path) -> Any:
    """Return Epochs, a list of averages, or Raw."""
    name = path.name.lower()
    kind = read(mne.what, path, "a FIF file") if name.endswith((".fif", ".fif.gz")) else "raw"
    if name.endswith(".set") and read(_n_eeglab_trials, path, "an EEGLAB file") > 1:
        return read(mne.read_epochs_eeglab, path, "EEGLAB's epochs")
    if kind == "evoked":
        return [one for one in read(mne.read_evokeds, path, "averages") if one.kind == "average"]
    if kind == "epochs":
        return read(mne.read_epochs, path, "Epochs")
    if kind != "raw":
        raise ValueError(f"{path} holds no recording: MNE calls it {kind!r}. Check the arguments.")
    return read(mne.io.read_raw, path, "a recording", preload=True)


def count_volumes(path: Path) -> int:
    """Return the number of volumes of an image."""
    import nibabel as nib

    shape = read(nib.load, path, "an image").shape
    return int(shape[3]) if len(shape) > 3 else 1


def confounds_of(arguments: Namespace, lengths: list[int]) -> list[Any] | None:
    """Return the confounds of each input."""
    from .tables import read_confounds

    paths, patterns = arguments.confounds, arguments.confound_columns
    if paths is None and patterns is None:
        return None
    if len(paths or ()) != len(lengths):
        raise ValueError(f"--confounds needs a table for each of the {len(lengths)} inputs.")
    triples = zip(paths, lengths, arguments.data, strict=True)
    return [read_confounds(path, patterns, length, of) for path, length, of in triples]


def mask_of(arguments: Namespace, **steps: Any) -> Any:
    """Return the mask, in a masker if there is more to do than to pick voxels."""
    from nilearn.maskers import NiftiMasker

    if not (arguments.smoothing or 0) >= 0:
        raise ValueError(f"--smoothing is a width in mm, from 0, got {arguments.smoothing:g}.")
    if arguments.mask is not None:
        count_volumes(arguments.mask)
    if not (steps or arguments.smoothing):
        return arguments.mask
    options = {"smoothing_fwhm": arguments.smoothing, "standardize": None, "reports": False}
    return NiftiMasker(arguments.mask, **options | steps)


def given(arguments: Namespace, *names: str) -> dict[str, Any]:
    """Return the options that were given, so that the rest keep the library's defaults."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def subject_names(paths: list[Path]) -> list[str]:
    """Name each file by its stem, with as many folders as it takes to tell them apart."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("A file is given twice. Name each once.")
    for depth in range(1, max(len(path.resolve().parts) for path in paths)):
        names = ["_".join(path.absolute().parts[-depth:]).removesuffix(".gz") for path in paths]
        for found in [name.rpartition(".")[0] or name for name in names], names:
            if len(set(found)) == len(paths):
                return found
    return [str(number) for number in range(len(paths))]


def _n_eeglab_trials(path: Path) -> int:
    from scipy.io import loadmat

    fields = loadmat(path, variable_names=["EEG", "trials"], simplify_cells=True)
    return int(fields.get("EEG", fields)["trials"])
