"""Assertions that many tests share."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.distance import cdist

from mne_sparse import load
from mne_sparse.cli.main import main

# Each orientation model and source space: its entry of ``forwards``, and ``loose``.
MODELS = {
    "fixed": ("surface", 0.0),
    "loose": ("surface", 0.2),
    "loose, already rotated": ("rotated", 0.2),
    "free": ("surface", 1.0),
    "volume": ("volume", "auto"),
    "discrete": ("discrete", 0.3),
    "mixed": ("mixed", {"surface": 0.2, "volume": 1.0}),
}


def support(stc):
    return np.flatnonzero(stc.data.reshape(len(stc.data), -1).any(axis=1)).tolist()


def assert_same_estimate(actual, desired, tolerance=1e-5):
    assert support(actual) == support(desired) != []
    np.testing.assert_allclose(actual.data, desired.data, atol=tolerance * abs(desired.data).max())


def assert_finds_truth(fit, truth, radius=15):
    """Each true source has one of the strongest found sources nearby."""
    found = fit.to_data_frame()[["x", "y", "z"]][: len(truth) + 1]
    assert len(found)
    assert cdist(truth[["x", "y", "z"]], found).min(axis=1).max() <= radius


def assert_close(found, expected, share):
    """No value is further off than this share of the largest."""
    assert abs(expected).max() > 0
    np.testing.assert_allclose(found, expected, atol=share * abs(expected).max())


def result_of(command):
    """Run a command, with its errors raised, and load the result that it saves."""
    with TemporaryDirectory() as out:
        main([*command.split(), "--out", out, "--debug"])
        return load(max(Path(out).glob("*.h5")))
