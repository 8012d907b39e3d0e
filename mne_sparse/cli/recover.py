"""``mne-sparse recover``: from images and labels to the voxels that carry them."""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd
from nilearn.image import clean_img, index_img, load_img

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
        files = np.repeat(np.arange(len(lengths)), lengths)
        groups = files if min(lengths) > 1 and len(lengths) > 1 else None
        if arguments.groups is not None:
            groups = pd.factorize(table.column(arguments.groups, as_text=True))[0]
        detrend = arguments.detrend
        if detrend is None:
            detrend = groups is not None and not is_constant_in(pd.factorize(groups[kept])[0], y)
        if detrend:
            logger.info("Removing each run's mean and drift.")
        imgs, confounds = arguments.data, confounds_of(arguments, lengths)
        mask = mask_of(arguments, detrend=detrend)
        if not kept.all():
            imgs = _selected(imgs, files, kept, groups, detrend, confounds)
            mask, confounds = mask_of(arguments), None
        model = StabilitySelection(mask=mask, **given(arguments, "task", "n_jobs"))
        model.fit(imgs, y, groups=None if groups is None else groups[kept], confounds=confounds)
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
    """Return the target of the chosen volumes, and which those are."""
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
    return values.to_numpy()[kept], kept


def _selected(
    paths: list[Any], files: Any, kept: Any, groups: Any, detrend: bool, confounds: Any
) -> list[Any]:
    """Return the chosen volumes. Runs are cleaned first, as that needs all their volumes."""
    imgs = []
    for k in np.unique(files[kept]):
        own, image = files == k, paths[k]
        if own.sum() == 1 and (detrend or confounds):
            raise ValueError(
                "Cleaning with --classes needs 4D runs. Join them, or pass --no-detrend."
            )
        if detrend or confounds:
            image = clean_img(
                load_img(image, dtype=np.float32),
                runs=None if groups is None else groups[own],
                detrend=detrend,
                standardize=None,
                confounds=confounds and confounds[k],
            )
        imgs.append(index_img(image, kept[own]) if own.sum() > 1 else image)
    return imgs
