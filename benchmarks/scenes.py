"""Random source configurations whose true sources lie off the inverse's grid."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist

from mne_sparse import simulation
from mne_sparse.hosts.source_space import SourcePoints

NAVES = (10, 40, 160)
MIN_SEPARATION_MM = 30


@dataclass(frozen=True)
class Scene:
    n_sources: int
    nave: int
    coloured: bool
    seed: int


def scenes(counts, repeats, first_seed=0):
    """List every mix of source count, noise level and noise colour, ``repeats`` times."""
    mixes = itertools.product(range(repeats), counts, NAVES, (False, True))
    return [Scene(*mix[1:], seed) for seed, mix in enumerate(mixes, first_seed)]


def positions_mm(forward):
    return 1e3 * SourcePoints.of(forward).mri_positions


class Stage:
    """Simulates on one cortical grid, for an inverse on a coarser one."""

    def __init__(self, info, dense, coarse):
        self.info, self.dense, self.coarse = info, dense, coarse
        self.grid = positions_mm(coarse)
        on_grid = [
            np.isin(fine["vertno"], rough["vertno"])
            for fine, rough in zip(dense["src"], coarse["src"], strict=True)
        ]
        self.off_grid = positions_mm(dense)[~np.concatenate(on_grid)]

    def simulate(self, scene):
        """Return 0 to 200 ms of the average, its covariance and the true positions."""
        rng = np.random.default_rng(scene.seed)
        places = rng.choice(self.off_grid, scene.n_sources)
        while scene.n_sources > 1 and pdist(places).min() < MIN_SEPARATION_MM:
            places = rng.choice(self.off_grid, scene.n_sources)
        sources = [
            simulation.Source(
                tuple(place),
                peak=rng.uniform(0.06, 0.15),
                amplitude=rng.choice([-1e-9, 1e-9]) * rng.uniform(25, 60),
                width=rng.uniform(0.012, 0.03),
            )
            for place in places
        ]
        result = simulation.simulate_evoked(
            self.info,
            self.dense,
            sources,
            nave=scene.nave,
            tmax=0.2,
            coloured=scene.coloured,
            rng=rng,
        )
        return result.evoked.crop(0, None), result.noise_cov, places
