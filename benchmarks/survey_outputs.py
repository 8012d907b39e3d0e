"""Plots, reports and files: ``python -m benchmarks.survey_outputs [results viewers]``.

``viewers`` needs the ``viz3d`` extra and a screen, such as that of ``xvfb-run``.
"""

import os
import warnings
from functools import partial

import numpy as np
from nilearn.masking import unmask

import mne_sparse
from mne_sparse import connectome, simulation
from tests.results import MAKERS, Inputs, Results, options_for

from .growth import IN_3D, draw, outputs_of, quickest, survey
from .measure import run_parts, seconds, write_table
from .untuned import FOLDER, make_mask, make_template_scene


def results():
    """Draw, report, save and load a small result of every kind."""
    made, rows = Results(Inputs(FOLDER)), []
    os.environ["SUBJECTS_DIR"] = str(FOLDER)
    for name in MAKERS:
        result, row = made[name], {"Result": name}
        for label, call in outputs_of(result).items():
            row[f"`{label.partition('(')[0]}`"] = seconds(quickest(call))
        named = {
            viewer: quickest(partial(draw, result, viewer, options_for(name, viewer, made.inputs)))
            for viewer in mne_sparse.viewers(result)
            if viewer not in IN_3D
        }
        if named:
            slowest = max(named, key=named.get)
            row["The slowest host's viewer"] = f"`{slowest}`: {seconds(named[slowest])}"
        rows.append(row)
    write_table("survey_outputs", rows)


def _viewer_calls(scale):
    info, forward, scene = make_template_scene(scale)
    fit = mne_sparse.InverseProblem(info, forward, scene.noise_cov).mixed_norm(scene.evoked)
    networks = simulation.simulate_networks(make_mask(scale), n_subjects=1, n_networks=8)
    maps = unmask(networks.maps.astype(np.float32), networks.mask_img)
    made = simulation.simulate_population(n_subjects=1, n_regions=40 * scale, n_volumes=600)
    graph = connectome.GraphLasso(alpha=0.1).fit(made.series[0])
    places = 30 * np.random.default_rng(0).standard_normal((40 * scale, 3))
    calls = {
        "plot(sources)": partial(draw, fit, None, {"subjects_dir": FOLDER}),
        "plot(graph)": partial(draw, graph, None, {"coords": places}),
    }
    for name, result, options in (
        ("sources", fit, {"subjects_dir": FOLDER, "forward": forward}),
        ("maps", maps, {}),
        ("graph", graph, {"coords": places}),
    ):
        for viewer in mne_sparse.viewers(result):
            calls[f'plot({name}, "{viewer}")'] = partial(draw, result, viewer, options)
    return forward["sol"]["data"], calls, {}


def viewers():
    survey("viewers", _viewer_calls)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(results, viewers)
