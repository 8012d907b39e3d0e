"""Random source configurations whose true sources lie off the inverse's grid."""

import itertools
from dataclasses import dataclass, replace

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


def deflection(place, rng, amplitudes_nam):
    return simulation.Source(
        tuple(place),
        peak=rng.uniform(0.06, 0.15),
        amplitude=rng.choice([-1e-9, 1e-9]) * rng.uniform(*amplitudes_nam),
        width=rng.uniform(0.012, 0.03),
    )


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

    def places(self, count, rng, separation=MIN_SEPARATION_MM):
        places = rng.choice(self.off_grid, count)
        while count > 1 and pdist(places).min() < separation:
            places = rng.choice(self.off_grid, count)
        return places

    def average(self, scene, sources, rng, tmax):
        options = {"nave": scene.nave, "tmax": tmax, "coloured": scene.coloured, "rng": rng}
        return simulation.simulate_evoked(self.info, self.dense, sources, **options)

    def simulate(self, scene):
        """Return 0 to 200 ms of the average, its covariance and the true positions."""
        rng = np.random.default_rng(scene.seed)
        places = self.places(scene.n_sources, rng)
        sources = [deflection(place, rng, (25, 60)) for place in places]
        result = self.average(scene, sources, rng, 0.2)
        return result.evoked.crop(0, None), result.noise_cov, places

    def sequence(self, scene):
        """Return deflections and bursts that start at different times, and their simulation."""
        rng, sources = np.random.default_rng(scene.seed), []
        for place in self.places(scene.n_sources, rng):
            onset, is_burst = rng.uniform(0.03, 0.22), rng.random() < 0.5
            rise = rng.uniform(0.05, 0.08) if is_burst else rng.uniform(0.03, 0.06)
            source = simulation.Source(
                tuple(place),
                peak=onset + rise,
                amplitude=rng.choice([-1e-9, 1e-9]) * rng.uniform(25, 60),
                width=rise * rng.uniform(0.35, 0.5),
                onset=onset,
                frequency=rng.uniform(10, 30) if is_burst else None,
            )
            sources.append(source)
        return sources, self.average(scene, sources, rng, 0.4)

    def patches(self, scene):
        """Return the simulation of patches with a radius of 10 to 25 mm."""
        rng = np.random.default_rng(scene.seed)
        sources = [
            replace(deflection(place, rng, (80, 160)), radius=rng.uniform(10, 25))
            for place in self.places(scene.n_sources, rng, 2 * MIN_SEPARATION_MM)
        ]
        return self.average(scene, sources, rng, 0.2)
