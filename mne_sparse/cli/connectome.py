"""``mne-sparse connectome``: from images or series to a graph and its communities."""

from argparse import Namespace
from typing import Any

import pandas as pd

from ..connectome import GraphLasso, GroupGraphLasso, find_communities
from .inputs import confounds_of, count_volumes, given, is_image, subject_names
from .outputs import file_stems, output_folder, write_results, write_table
from .tables import read_series


def run(arguments: Namespace) -> None:
    """Fit one subject's graph or a group's, and write its edges and matrices."""
    with output_folder(arguments) as out:
        paths, names = arguments.data, subject_names(arguments.data)
        are_images = list(map(is_image, paths))
        if any(are_images) and (arguments.atlas is None or not all(are_images)):
            raise ValueError("Images need --atlas, and cannot be mixed with tables.")
        if arguments.atlas is not None:
            count_volumes(arguments.atlas)
        data = paths if any(are_images) else list(map(read_series, paths))
        lengths = list(map(count_volumes, paths) if any(are_images) else map(len, data))
        confounds = confounds_of(arguments, lengths)
        options = given(arguments, "alpha", "density", "n_jobs")
        options["mask"] = arguments.atlas if any(are_images) else None
        if len(data) == 1:
            single = GraphLasso(**options).fit(data[0], confounds=confounds and confounds[0])
            model, matrices = single, [single.partial_correlation_]
        else:
            subjects = dict(zip(names, data, strict=True))
            model = GroupGraphLasso(**options).fit(subjects, confounds=confounds)
            matrices = list(model.partial_correlations_)
        print(f"Alpha {model.alpha_:.3g}, {model.density_:.1%} of the edges, gap {model.gap_:.0e}")
        write_table(model.to_data_frame(), out / "edges.tsv")
        (folder := out / "partial_correlations").mkdir()
        for stem, matrix in zip(file_stems(names), matrices, strict=True):
            write_table(pd.DataFrame(matrix, columns=model.region_names_), folder / f"{stem}.tsv")
        results: dict[str, Any] = {"graph": model}
        if model.adjacency_.any():
            results["communities"] = communities = find_communities(model)
            write_table(communities.to_data_frame(), out / "communities.tsv")
            if arguments.atlas is not None:
                image = communities.to_image(None if any(are_images) else arguments.atlas)
                image.to_filename(out / "communities.nii.gz")
        atlas = None if any(are_images) else arguments.atlas
        write_results(out, results, "Connectome", atlas=atlas)
