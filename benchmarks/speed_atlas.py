"""Time the multi-subject dictionary: ``python -m benchmarks.speed_atlas [PART]``."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from nilearn.decomposition import DictLearning

import mne_sparse
from mne_sparse import simulation
from mne_sparse.decomposition import MultiSubjectDictionary
from mne_sparse.resampling import match_components
from mne_sparse.solvers.threads import one_blas_thread

from . import atlases
from .measure import in_new_process, peak_megabytes, race, run_parts, seconds, times, write_table

_FIRST_FIT = """
from time import perf_counter
from mne_sparse import simulation
made = simulation.simulate_networks("plane", n_networks=6)
imgs = made.imgs
start = perf_counter()
from mne_sparse.decomposition import MultiSubjectDictionary
MultiSubjectDictionary(6, mask=made.mask_img, verbose="error").fit(imgs)
print(perf_counter() - start)
"""


def save(made, folder, suffix):
    paths = [Path(folder) / f"{subject}{suffix}" for subject in range(len(made.series))]
    for subject, path in enumerate(paths):
        made.image(subject).to_filename(path)
    return paths


def calls():
    made, rows, fits = simulation.simulate_networks(), [], {}

    def ours(imgs):
        fits["ours"] = MultiSubjectDictionary(mask=made.mask_img).fit(imgs)
        return fits["ours"].components_img_

    def peer(imgs):
        fits["peer"] = atlases.fit_peer(DictLearning, imgs, made.mask_img, 20)

    with TemporaryDirectory() as folder:
        for name, imgs in (
            ("Images", made.imgs),
            ("`.nii.gz` files", save(made, folder, ".nii.gz")),
        ):
            pair = partial(ours, imgs), partial(peer, imgs)
            # The peer gets the better of one BLAS thread and all.
            taken, *theirs = race(*pair, one_blas_thread()(pair[1]))
            matches = (match_components(made.maps, fit.components_) for fit in fits.values())
            rows.append(
                {
                    "From": name,
                    "Ours": seconds(taken),
                    "DictLearning": seconds(min(theirs)),
                    "Ratio": times(min(theirs) / taken),
                    "Peak memory": ", ".join(f"{peak_megabytes(call)} MB" for call in pair),
                    "Match to the truth": ", ".join(f"{one.similarity:.2f}" for one in matches),
                }
            )
    write_table("speed_atlas", rows)


def scaling():
    made, rows = simulation.simulate_networks(n_subjects=120), []
    with TemporaryDirectory() as folder:
        paths = save(made, folder, ".nii")
        for count in (12, 40, 120):
            call = partial(MultiSubjectDictionary(mask=made.mask_img).fit, paths[:count])
            peak, raw = peak_megabytes(call), count * 150 * made.maps[0].nbytes / 1e6
            row = {"Subjects": count, "Time": seconds(race(call)[0]), "Peak memory": f"{peak} MB"}
            rows.append(row | {"Over the data": f"{peak / raw:.2f}"})
    write_table("scaling_atlas", rows)


def interfaces():
    made, small = (
        simulation.simulate_networks(),
        simulation.simulate_networks("plane", n_networks=6),
    )
    imgs, brain = made.imgs, partial(MultiSubjectDictionary, mask=made.mask_img)
    fitted = brain().fit(imgs)
    cases = {
        "`n_jobs=2`": partial(brain(n_jobs=2).fit, imgs),
        '`prior="tv_l1"`': partial(brain(prior="tv_l1").fit, imgs),
        '`prior="l1"`': partial(brain(prior="l1").fit, imgs),
        "60 maps": partial(brain(60).fit, imgs),
        "`transform`": partial(fitted.transform, imgs),
        "`score`": partial(fitted.score, imgs),
        "`plot`": partial(mne_sparse.plot, fitted, show=False),
        "2,048 pixels, 6 maps": partial(
            MultiSubjectDictionary(6, mask=small.mask_img).fit, small.imgs
        ),
    }
    rows = [
        {"Call": name, "Time": seconds(race(call)[0]), "Peak memory": f"{peak_megabytes(call)} MB"}
        for name, call in cases.items()
    ]
    for name, compiled in (("The same, first call", True), ("With nothing compiled yet", False)):
        rows.append({"Call": name, "Time": seconds(in_new_process(_FIRST_FIT, compiled=compiled))})
    write_table("interfaces_atlas", rows)


if __name__ == "__main__":
    run_parts(calls, scaling, interfaces)
