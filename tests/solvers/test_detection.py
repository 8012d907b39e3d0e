import numpy as np
import pytest
from scipy.signal import lfilter

from mne_sparse.solvers import L1, L21, working_set
from mne_sparse.solvers.detection import Detector
from mne_sparse.solvers.noise_threshold import noise_threshold
from mne_sparse.solvers.screening import Gain
from mne_sparse.solvers.working_set import WorkingSet


@pytest.fixture(scope="module")
def gain():
    G = np.random.default_rng(0).standard_normal((80, 300)) * 0.96 ** np.arange(80)[:, None]
    return Gain(G / np.linalg.norm(G, axis=0), 1)


@pytest.fixture(scope="module")
def detector(gain):
    return Detector(gain, np.linalg.svd(gain.matrix)[0])


def draw_noise(kind, gain, rng):
    white = rng.standard_normal((80, 60))
    return {
        "white": white,
        "slow": lfilter([1], [1, -0.95], rng.standard_normal((80, 200)))[:, -60:],
        "offset": white + 3 * rng.standard_normal((80, 1)),
        "brain": white + gain.matrix @ rng.standard_normal((300, 60)),
        "one sample": white[:, :1],
    }[kind]


@pytest.mark.parametrize("kind", ["white", "slow", "offset", "brain", "one sample"])
def test_noise_of_any_colour_is_rarely_taken_for_a_source(gain, detector, kind):
    rng = np.random.default_rng(1)
    alarms = [len(detector.detect(draw_noise(kind, gain, rng), rng)) > 0 for _ in range(100)]
    assert sum(alarms) <= 7


@pytest.mark.parametrize("scale", [1e-13, 1, 1e4])
@pytest.mark.parametrize("n_times", [1, 60])
def test_synchronous_sources_are_all_found_at_any_scale(gain, detector, scale, n_times):
    rng = np.random.default_rng(2)
    planted = [10, 120, 250]
    M = 25 * gain.matrix[:, planted].sum(axis=1, keepdims=True) + rng.standard_normal((80, n_times))
    assert sorted(detector.detect(scale * M, rng)) == planted


@pytest.mark.parametrize("width", [3, 1000])
def test_a_blatant_response_shows_on_a_handful_of_sensors(width):
    rng = np.random.default_rng(4)
    gain = Gain(rng.standard_normal((12, 3000)) * 0.6 ** np.arange(12)[:, None], 3)
    detector = Detector(gain, np.linalg.svd(gain.matrix)[0])
    noises = rng.standard_normal((40, 12, 60))
    course = np.exp(-(((np.arange(60) - 30) / width) ** 2))
    signal = np.outer(40 * gain.matrix[:, 0], course)
    assert all(len(detector.detect(noise + signal, rng)) for noise in noises)
    assert sum(len(detector.detect(noise, rng)) > 0 for noise in noises) <= 4


@pytest.mark.parametrize("penalty", [L21(), L1()], ids=repr)
@pytest.mark.parametrize("noise_level", [0, 1])
def test_the_threshold_keeps_the_sources_and_no_noise(gain, detector, penalty, noise_level):
    rng = np.random.default_rng(3)
    M = gain.matrix[:, [10, 120]] @ (8 * rng.standard_normal((2, 60)))
    M += noise_level * rng.standard_normal(M.shape)
    lam = noise_threshold(
        WorkingSet(gain, M, penalty), detector.detect(M, rng)
    ) * penalty.dual_norm(gain.matrix.T @ M)
    power = np.sum(working_set(gain.matrix, M, lam, penalty).to_dense(300) ** 2, axis=1)
    assert power[[10, 120]].min() > 100 * np.delete(power, [10, 120]).sum()
