"""``mne-sparse recover``: from images and labels to the voxels that carry them."""

from argparse import Namespace

import numpy as np
import pandas as pd

from ..decoding import StabilitySelection
from ..hosts.messages import logger, name_list
from ..resampling.groups import is_constant_in
from .inputs import confounds_of, count_volumes, given, mask_of
from .outputs import output_folder, write_results, write_table
from .tables import Table


def run(arguments: Namespace) -> None:
    """Score the voxels, and write the maps."""
    with output_folder(arguments) as out:
        lengths = list(map(count_volumes, arguments.data))
        table = Table.read(arguments.labels).check_length(sum(lengths), "the images")
        y, kept = _target(table, arguments)
        files = np.repeat(np.arange(len(lengths)), lengths) * (min(lengths) > 1)
        groups = runs = files
        if arguments.groups is not None:
            groups = pd.factorize(table.column(arguments.groups, as_text=True))[0]
            runs = pd.factorize(files * len(groups) + groups)[0]
        detrend = arguments.detrend
        if detrend is None:
            detrend = runs.any() and not is_constant_in(pd.factorize(runs[kept])[0], y[kept])
        if detrend:
            logger.info(f"Removing the mean and the drift of each of {runs.max() + 1} runs.")
        mask = mask_of(arguments, **{"detrend": True, "runs": runs} if detrend else {})
        model = StabilitySelection(mask=mask, **given(arguments, "task", "n_jobs"))
        confounds = confounds_of(arguments, lengths)
        model.fit(arguments.data, y, groups=groups, confounds=confounds, sample_mask=kept)
        model.scores_img_.to_filename(out / "scores.nii.gz")
        model.coef_img_.to_filename(out / "weights.nii.gz")
        if arguments.level is not None:
            model.threshold(arguments.level).to_filename(out / "support.nii.gz")
        if hasattr(model, "classes_"):
            write_table(pd.DataFrame({"class": model.classes_}), out / "classes.tsv")
        write_table(clusters := model.to_data_frame(arguments.level), out / "clusters.tsv")
        print(clusters.head(10).round(3).to_string(index=False) if len(clusters) else "No cluster.")
        write_results(out, {"recovery": model}, "Support recovery", level=arguments.level)


def _target(table: Table, arguments: Namespace) -> tuple[np.ndarray, np.ndarray]:
    """Return the target, and which volumes are chosen."""
    others = table.cells.columns.difference([arguments.groups])
    if arguments.target is None and len(others) != 1:
        raise ValueError(f"Name the --target among the columns of {table.path}: {table.names}.")
    name = others[0] if arguments.target is None else arguments.target
    if arguments.classes is None:
        values = table.column(name)
        return values.to_numpy(), np.ones(len(values), bool)
    values = table.column(name, as_text=True, with_gaps=True)
    for absent in set(arguments.classes) - set(values):
        known = name_list(list(map(repr, values.unique())))
        raise ValueError(f"No volume is of class {absent!r}. The classes are {known}.")
    kept = values.isin(arguments.classes).to_numpy()
    return values.to_numpy(), kept
