import mne
import numpy as np
import pytest

from mne_sparse import GaborFrame
from mne_sparse.solvers.gabor import Gabor

# Short windows are transformed by a matrix product, long ones by the FFT.
WINDOWS = [(4, 2), (16, 4), (64, 32), (128, 8), ((16, 96), (4, 12))]


def two_sided_product(first, second):
    """The inner product of coefficients, in which the inner frequencies count twice."""
    products = [(a * np.conj(b)).real for a, b in zip(first, second, strict=True)]
    return sum(grid.sum() + grid[..., 1:-1, :].sum() for grid in products)


@pytest.mark.parametrize("n_times", [1, 7, 64, 203])
@pytest.mark.parametrize(("wsize", "tstep"), WINDOWS, ids=str)
def test_the_frame_is_tight_and_its_inverse_is_its_adjoint(wsize, tstep, n_times):
    rng, frame = np.random.default_rng(n_times), GaborFrame(n_times, 100, wsize=wsize, tstep=tstep)
    x = rng.standard_normal((2, 3, n_times))
    coefficients = frame.transform(x)
    np.testing.assert_allclose(frame.inverse(coefficients), x, atol=1e-13)
    assert two_sided_product(coefficients, coefficients) == pytest.approx(np.sum(x**2), rel=1e-13)
    other = [rng.standard_normal((*grid.shape, 2)) @ [1, 1j] for grid in coefficients]
    adjoint = np.vdot(x, frame.inverse(other))
    assert two_sided_product(coefficients, other) == pytest.approx(adjoint, abs=1e-11)


@pytest.mark.parametrize(("wsize", "tstep"), WINDOWS[:-1])
def test_one_window_is_mnes_stft(wsize, tstep):
    x = np.random.default_rng(0).standard_normal((2, 203))
    frame = GaborFrame(203, 250, wsize=wsize, tstep=tstep)
    expected = mne.time_frequency.stft(x, wsize, tstep)
    np.testing.assert_allclose(frame.transform(x)[0], expected, atol=1e-13)
    np.testing.assert_allclose(frame.freqs[0], mne.time_frequency.stftfreq(wsize, 250))


@pytest.mark.parametrize("shape", [(7, 10, 50), (3, 9000), (0, 50)], ids=str)
def test_many_or_long_signals_are_each_as_alone(shape):
    x = np.random.default_rng(0).standard_normal(shape)
    frame = GaborFrame(shape[-1], 250, wsize=[16, 128], tstep=[4, 32])
    grids = frame.transform(x)
    for place in np.ndindex(shape[:-1]):
        for grid, alone in zip(grids, frame.transform(x[place]), strict=True):
            np.testing.assert_allclose(grid[place], alone, atol=1e-13)
    np.testing.assert_allclose(frame.inverse(grids), x, atol=1e-12)


def test_no_atom_crosses_from_one_condition_into_the_next():
    joint, X = Gabor([20, 33], [8, 16], [2, 4]), np.random.default_rng(0).random((53, 1, 1))
    apart = [Gabor([len(part)], [8, 16], [2, 4]).analyse(part) for part in (X[:20], X[20:])]
    np.testing.assert_allclose(joint.analyse(X), np.concatenate(apart), atol=1e-14)
    np.testing.assert_allclose(joint.synthesise(joint.analyse(X)), X, atol=1e-14)


def burst(times):
    return np.exp(-0.5 * ((times - 0.4) / 0.05) ** 2) * np.cos(2 * np.pi * 30 * times)


def test_a_burst_shows_at_its_time_and_frequency():
    frame = GaborFrame(500, 500, wsize=100, tstep=2, tmin=-0.2)
    (grid,) = frame.transform(burst(np.arange(500) / 500 - 0.2))
    row, column = np.unravel_index(abs(grid).argmax(), grid.shape)
    assert frame.freqs[0][row] == 30
    assert frame.times[0][column] == pytest.approx(0.4, abs=0.003)


@pytest.mark.parametrize("sfreq", [100, 600.615, 5000])
def test_default_windows_follow_the_rate_and_the_duration(sfreq):
    sizes = [GaborFrame(round(length * sfreq), sfreq).wsize for length in (0.1, 0.5, 2)]
    for found, wanted in zip(sizes, ([0.06, 0.1], [0.06, 0.14], [0.06, 0.14, 0.6]), strict=True):
        assert abs(np.subtract.outer(found, sfreq * np.array(wanted))).min(axis=0).max() <= 4.5


@pytest.mark.parametrize("unit", [1.0, 1e-13])
def test_denoising_needs_no_noise_level(unit):
    clean = burst(np.arange(500) / 500)
    noisy = clean + np.array([[0.05], [0.2]]) * np.random.default_rng(0).standard_normal((2, 500))
    denoised = GaborFrame(500, 500).denoise(unit * noisy) / unit
    before, after = (np.linalg.norm(x - clean, axis=1) for x in (noisy, denoised))
    assert (after < 0.45 * before).all()


def test_denoising_is_soft_thresholding():
    x = np.random.default_rng(0).standard_normal((1, 64))
    grid = mne.time_frequency.stft(x, 16, 4)
    expected = mne.time_frequency.istft(grid * np.maximum(1 - 0.3 / abs(grid), 0), 4, 64)
    np.testing.assert_allclose(GaborFrame(64, 1, wsize=16).denoise(x, 0.3), expected, atol=1e-13)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wsize": 10}, "multiple of 4"),
        ({"wsize": 0.064}, "whole number of samples"),
        ({"wsize": []}, "whole number of samples"),
        ({"wsize": 16, "tstep": 6}, "a divisor of it"),
        ({"wsize": 16, "tstep": 16}, "at most half"),
        ({"wsize": [16, 32], "tstep": [2, 4, 8]}, "one for each wsize"),
        ({"tstep": 4}, "Give wsize too"),
    ],
    ids=str,
)
def test_bad_windows_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        GaborFrame(100, 100, **options)


def test_bad_signals_are_refused():
    frame = GaborFrame(50, 100)
    for x in (np.ones(49), np.full(50, np.nan), np.ones(50, complex)):
        with pytest.raises(ValueError, match="real and finite, with 50 samples"):
            frame.transform(x)
    with pytest.raises(ValueError, match="an array for each window"):
        frame.inverse(frame.transform(np.ones(50))[:1])
    with pytest.raises(ValueError, match="threshold must be"):
        frame.denoise(np.ones(50), -1)
