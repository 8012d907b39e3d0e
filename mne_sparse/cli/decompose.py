"""``mne-sparse decompose``: from recordings, images or tables to components."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import mne
import pandas as pd

from .. import decomposition, multiway
from .arguments import FACTOR_MODELS, MULTIWAY_MODELS
from .inputs import (
    count_volumes,
    given,
    is_image,
    is_table,
    mask_of,
    read_recording,
    subject_names,
)
from .outputs import output_folder, write_results, write_table
from .tables import read_series


def run(arguments: Namespace) -> None:
    """Fit the model, and write its maps and time courses, or its factors."""
    with output_folder(arguments) as out:
        names = subject_names(arguments.data)
        data = [_read(path, arguments.high_pass) for path in arguments.data]
        fit = _multiway if arguments.method in MULTIWAY_MODELS else _factors
        model = fit(arguments, dict(zip(names, data, strict=True)), out)
        print(f"Components: {model.n_components_}")
        if hasattr(model, "to_data_frame"):
            write_table(model.to_data_frame(), out / "components.tsv", index=True)
        write_results(out, {"decomposition": model}, "Components")


def _read(path: Path, high_pass: float | None) -> Any:
    if is_image(path) or is_table(path):
        if high_pass is not None:
            raise ValueError(f"--high-pass is for M/EEG, but {path} is not such.")
        return read_series(path) if is_table(path) else count_volumes(path) and path
    recording = read_recording(path)
    for one in recording if isinstance(recording, list) else [recording]:
        if high_pass is not None:
            one.filter(high_pass, None)
    return recording


def _factors(arguments: Namespace, named: dict[str, Any], out: Path) -> Any:
    if arguments.measure is not None:
        raise ValueError(f"--measure needs a multiway --method: {', '.join(MULTIWAY_MODELS)}.")
    runs = [one for own in named.values() for one in (own if isinstance(own, list) else [own])]
    kind = getattr(decomposition, FACTOR_MODELS[arguments.method])
    if arguments.smoothing and not all(map(is_image, arguments.data)):
        raise ValueError("--smoothing is for images.")
    model = kind(mask=mask_of(arguments), **given(arguments, "n_components"))
    model.fit(runs[0] if len(runs) == 1 else runs)
    maps = model.maps_
    if isinstance(maps, mne.Evoked):
        maps.save(out / "maps-ave.fif")
    elif hasattr(maps, "to_filename"):
        maps.to_filename(out / "maps.nii.gz")
    else:
        write_table(pd.DataFrame(maps), out / "maps.tsv")
    courses = model.time_course_table()
    write_table(courses, out / "time_courses.tsv", index=True, float_format="%.7g")
    return model


def _multiway(arguments: Namespace, named: dict[str, Any], out: Path) -> Any:
    if given(arguments, "mask", "smoothing") or any(
        is_image(p) or is_table(p) for p in arguments.data
    ):
        raise ValueError(f"{arguments.method} takes each subject's Epochs, and no image or table.")
    data = next(iter(named.values())) if len(named) == 1 else named
    is_shifted = arguments.method == "shifted"
    if (measure := arguments.measure or ("signal" if is_shifted else "itpc")) == "signal":
        array = multiway.as_array(data, conditions=None if is_shifted else "auto")
    else:
        array = multiway.wavelet_measure(data, measure)
    kind = getattr(multiway, MULTIWAY_MODELS[arguments.method])
    model = kind(**given(arguments, "n_components")).fit(array)
    for mode in model.modes_:
        write_table(model.factor(mode).to_pandas(), out / f"{mode}.tsv", index=True)
    if is_shifted:
        shifts = pd.DataFrame(model.shifts_, model.factor(2).to_pandas().index)
        write_table(shifts, out / "shifts.tsv", index=True)
    return model
