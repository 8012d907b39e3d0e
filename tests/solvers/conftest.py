import numpy as np
import pytest


@pytest.fixture
def draw_problem():
    """Make (G, M) with correlated neighbours, as in a gain matrix."""

    def draw(seed, n_orient, n_sensors=15, n_sources=30, n_times=4):
        rng = np.random.default_rng(seed)
        G = rng.standard_normal((n_sensors, n_sources * n_orient))
        G += 1.5 * np.roll(G, n_orient, axis=1)
        X = np.zeros((G.shape[1], n_times))
        X[rng.choice(len(X), min(3, len(X)), replace=False)] = rng.standard_normal(n_times)
        return G, G @ X + 0.5 * rng.standard_normal((n_sensors, n_times))

    return draw
