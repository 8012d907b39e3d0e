"""Simulations, scores and bare solvers: ``python -m benchmarks.survey_tools [PART]``."""

import warnings
from functools import partial
from tempfile import mkdtemp

import mne
import numpy as np

import mne_sparse
from mne_sparse import connectome, evaluation, resampling, simulation, solvers

from .growth import survey
from .measure import run_parts
from .untuned import FOLDER, SOURCES, make_mask, make_template_scene


def _simulation_calls(scale):
    (info, forward, scene), mask, s = make_template_scene(scale), make_mask(scale), simulation
    patches, places = s.simulate_patches(mask, n_samples=100), 1e3 * forward["source_rr"][::20]
    calls = {
        "make_forward": partial(s.make_forward, info, FOLDER, src=forward["src"]),
        "simulate_evoked": partial(s.simulate_evoked, info, forward, SOURCES),
        "simulate_epochs": partial(s.simulate_epochs, info, forward, SOURCES, n_trials=30 * scale),
        "make_subject": lambda: s.make_subject(mkdtemp(dir=FOLDER)),
        "simulate_auditory": partial(s.simulate_auditory, FOLDER, nave=100 * scale),
        "simulate_visual": partial(s.simulate_visual, FOLDER, nave=100 * scale),
        "simulate_drawings": partial(s.simulate_drawings, FOLDER, n_subjects=scale),
        "simulate_patches": partial(s.simulate_patches, mask, n_samples=100),
        "simulate_blocks": partial(s.simulate_blocks, mask, n_runs=2),
        "simulate_networks": lambda: s.simulate_networks(mask, n_subjects=1, n_volumes=100).imgs,
        "simulate_population": partial(s.simulate_population, n_subjects=10 * scale),
        "simulate_factors": partial(s.simulate_factors, 300, 5000 * scale),
        "simulate_mixture": partial(s.simulate_mixture, 20_000 * scale, 32, n_lags=3),
        "precision_recall": partial(patches.precision_recall, patches.y @ patches.X),
        "mutual_incoherence": partial(s.mutual_incoherence, patches.X, patches.weights),
        "detection_f1": partial(s.detection_f1, places, places[::50]),
    }
    dense = scene.stc + 1e-12
    for score in s.localisation_error, s.spatial_spread, s.time_course_error, s.patch_overlap:
        calls[score.__name__] = partial(score, dense, scene)
    return patches.X, calls, {}


def _solver_calls(scale):
    rng, count = np.random.default_rng(0), 2000 * scale
    G, X = rng.standard_normal((100, count)), np.zeros((count, 50))
    X[:10] = rng.standard_normal((10, 50))
    M, penalty = G @ X + rng.standard_normal((100, 50)), solvers.L21()
    problem = G, M, 0.5 * penalty.dual_norm(G.T @ M), penalty
    calls = {
        name: partial(getattr(solvers, name), *problem) for name in ("working_set", "fista", "ista")
    }
    calls["ndarray.copy"] = G.copy
    calls["duality_gap"] = partial(solvers.duality_gap, G, M, X, *problem[2:])
    calls["debias"] = partial(
        solvers.debias, G[:, :10], np.tile(M, scale), np.tile(X[:10], scale), 1
    )

    frame = mne_sparse.GaborFrame(count, 500.0, wsize=64, tstep=16)
    coefficients, mixing = frame.transform(G), G[:30].T
    calls |= {
        "GaborFrame.transform": partial(frame.transform, G),
        "GaborFrame.inverse": partial(frame.inverse, coefficients),
        "GaborFrame.denoise": partial(frame.denoise, G),
        "match_components": partial(resampling.match_components, G[:50], G[50:]),
        "amari_index": partial(simulation.amari_index, mixing.T, mixing.T[::-1]),
        "expected_overlap": partial(evaluation.expected_overlap, G**2, 100, 1000),
        "critical_sample_size": partial(evaluation.critical_sample_size, G**2, 1000),
    }
    made = simulation.simulate_population(n_subjects=1, n_regions=30 * scale)
    communities = connectome.find_communities(connectome.GraphLasso(alpha=0.2).fit(made.series[0]))
    calls["Communities.to_image"] = partial(communities.to_image, made.atlas)
    peers = {
        "GaborFrame.transform": ("MNE", partial(mne.time_frequency.stft, G, 64, 16)),
        "GaborFrame.inverse": (
            "MNE",
            partial(mne.time_frequency.istft, coefficients[0], 16, count),
        ),
    }
    return G, calls, peers


def simulations():
    survey("simulations", _simulation_calls)


def arithmetic():
    survey("arithmetic", _solver_calls)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(simulations, arithmetic)
