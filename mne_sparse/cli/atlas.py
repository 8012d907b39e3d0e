"""``mne-sparse atlas``: from the subjects' runs to their networks."""

from argparse import Namespace

import pandas as pd

from ..decomposition import MultiSubjectDictionary
from .inputs import confounds_of, count_volumes, given, mask_of, subject_names
from .outputs import file_stems, output_folder, write_results, write_table


def run(arguments: Namespace) -> None:
    """Learn the atlas, and write the group's maps and each subject's."""
    with output_folder(arguments) as out:
        names, lengths = subject_names(arguments.data), list(map(count_volumes, arguments.data))
        options = given(arguments, "n_components", "n_jobs")
        model = MultiSubjectDictionary(mask=mask_of(arguments), **options).fit(
            dict(zip(names, arguments.data, strict=True)),
            confounds=confounds_of(arguments, lengths),
        )
        model.components_img_.to_filename(out / "maps.nii.gz")
        model.labels_img_.to_filename(out / "parcels.nii.gz")
        (folder := out / "subjects").mkdir()
        for name, stem, series in zip(names, file_stems(names), model.time_series_, strict=True):
            model.subject_components_img(name).to_filename(folder / f"{stem}_maps.nii.gz")
            columns = [f"map_{k + 1}" for k in range(series.shape[1])]
            write_table(pd.DataFrame(series, columns=columns), folder / f"{stem}_timeseries.tsv")
        write_results(out, {"atlas": model}, "Atlas")
