"""``mne-sparse localize``: from averages or trials to sources."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import mne
import pandas as pd

from ..hosts.anatomy import Anatomy
from ..hosts.messages import logger, name_list
from ..hosts.source_space import SourcePoints
from ..inverse import InverseProblem, TrialFits
from .inputs import given, read, read_recording
from .outputs import file_stems, output_folder, write_results, write_table


def run(arguments: Namespace) -> None:
    """Fit each condition, and write its estimate."""
    with output_folder(arguments) as out:
        conditions = _conditions(arguments.data, arguments.condition)
        forward = read(mne.read_forward_solution, arguments.forward, "a forward model")
        cov = read(mne.read_cov, arguments.cov, "a covariance")
        Anatomy.find(SourcePoints.of(forward).subject, arguments.subjects_dir)
        info = next(iter(conditions.values())).info
        problem = InverseProblem(info, forward, cov, **given(arguments, "loose", "depth"))
        method = getattr(problem, arguments.method.replace("-", "_"))
        fits = {
            name: method(_window(data, arguments), **given(arguments, "alpha"))
            for name, data in conditions.items()
        }
        means = {n: fit.average if isinstance(fit, TrialFits) else fit for n, fit in fits.items()}
        for stem, fit in zip(file_stems(list(fits)), means.values(), strict=True):
            # MNE's other format cannot hold a mixed estimate.
            is_mixed = isinstance(fit.stc, mne.MixedSourceEstimate)
            fit.stc.save(out / stem, ftype="h5" if is_mixed else "stc")
        tables = {name: fit.to_data_frame(arguments.subjects_dir) for name, fit in means.items()}
        table = pd.concat(tables, names=["condition"]).reset_index("condition")
        write_table(table, out / "sources.tsv")
        write_results(out, fits, "Sources", subjects_dir=arguments.subjects_dir)


def _conditions(path: Path, names: list[str] | None) -> dict[str, Any]:
    data = read_recording(path)
    if isinstance(data, mne.io.BaseRaw):
        raise ValueError(f"{path} is a continuous recording. Cut it into Epochs first.")
    if isinstance(data, mne.BaseEpochs):
        # By its name, "stim" would take "stim/catch" too.
        own = {name: data.events[:, 2] == code for name, code in data.event_id.items()}
        known = [name for name in own if own[name].any()]
        return {name: data[own.get(name, name)] for name in names or known}
    comments = [one.comment or "average" for one in data]
    if len(set(comments)) < len(comments):
        comments = [f"{number} {name}" for number, name in enumerate(comments, 1)]
    for name in set(names or ()) - set(comments):
        raise ValueError(
            f"{path} has no condition {name!r}. It has {name_list(list(map(repr, comments)))}."
        )
    return {name: data[comments.index(name)] for name in names or comments}


def _window(data: Any, arguments: Namespace) -> Any:
    first, last = data.times[[0, -1]]
    for time in given(arguments, "tmin", "tmax").values():
        if not first - 1 / data.info["sfreq"] < time < last + 1 / data.info["sfreq"]:
            raise ValueError(
                f"{time:g} s is outside the data, {first:.3f} to {last:.3f} s. Times are in s."
            )
    if arguments.baseline and data.baseline is None and first < 0:
        logger.info("Subtracting the mean before 0 s.")
        data.apply_baseline((None, min(last, 0)))
    return data.crop(arguments.tmin, arguments.tmax)
