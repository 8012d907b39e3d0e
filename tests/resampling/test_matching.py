from itertools import permutations

import numpy as np
import pytest

from mne_sparse.resampling import match_components


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_brute_force(seed):
    first, second = np.split(np.random.default_rng(seed).normal(size=(9, 12)), [4])
    table = np.corrcoef(first, second)[:4, 4:]
    best = max(permutations(range(5), 4), key=lambda order: abs(table[range(4), order]).sum())
    found = match_components(first, second)
    assert tuple(found.second) == best
    np.testing.assert_allclose(found.correlations, table[range(4), best])


def test_a_constant_matches_nothing():
    assert match_components(
        [[0, 0, 0], [1, 2, 4]], [[-1, -2, -4], [3, 1, 2]]
    ).similarity == pytest.approx(0.5)
