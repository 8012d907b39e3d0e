"""Plots, reports and files: ``python -m benchmarks.survey_outputs [results viewers]``.

``viewers`` needs the ``viz3d`` extra and a screen, such as that of ``xvfb-run``.
"""

import os
import sys
import warnings
from functools import partial

import numpy as np
from nilearn.masking import unmask

import mne_sparse
from mne_sparse import connectome, simulation
from tests.results import MAKERS, Results, options_for

from .growth import IN_3D, draw, outputs_of, quickest, survey, timed
from .measure import peak_megabytes, run_parts, write_table
from .untuned import FOLDER, ScaledInputs, make_mask, make_template_scene


def _time_outputs(name, result, inputs, time_of):
    taken = {label.partition("(")[0]: time_of(call) for label, call in outputs_of(result).items()}
    in_hosts = {
        viewer: time_of(partial(draw, result, viewer, options_for(name, viewer, inputs)))
        for viewer in mne_sparse.viewers(result)
        if viewer not in IN_3D
    }
    return taken, in_hosts


def results():
    """Draw, report, save and load a result of every kind, at a usual size and at ten times it."""
    os.environ["SUBJECTS_DIR"] = str(FOLDER)
    usual, large, rows = ScaledInputs(1), ScaledInputs(10), []
    for name in MAKERS:
        own, in_hosts = _time_outputs(name, Results(usual)[name], usual, quickest)
        result = Results(large)[name]
        own_large, in_hosts_large = _time_outputs(name, result, large, timed)
        row = {"Result": name} | {f"`{call}`": _pair(own[call], own_large[call]) for call in own}
        row["Memory"] = f"{max(map(peak_megabytes, outputs_of(result).values()))} MB"
        if in_hosts:
            slowest = max(in_hosts_large, key=in_hosts_large.get)
            row["The slowest host's viewer"] = (
                f"`{slowest}`: {_pair(in_hosts[slowest], in_hosts_large[slowest])}"
            )
        print(row, file=sys.stderr)
        rows.append(row)
    write_table("survey_outputs", rows)


def _pair(usual, large):
    return f"{usual:.2g}, {large:.2g} s"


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
