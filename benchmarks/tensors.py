"""Real and planted arrays for the multiway tests and benchmarks."""

import mne
import numpy as np

from mne_sparse import multiway
from mne_sparse.resampling.matching import pair_up

from .sample import FOLDER

FREQS = np.arange(4.0, 31.0)
WAVELETS = {"freqs": FREQS, "n_cycles": FREQS / 4, "decim": 2, "tmin": None, "tmax": None}


def read_amino():
    return np.load(FOLDER.parent / "amino_acids" / "amino.npy")


def read_visual(count=None):
    files = sorted((FOLDER.parent / "visual_eeg").glob("*-epo.fif.gz"))[:count]
    return {file.name.split("-")[0]: mne.read_epochs(file) for file in files}


def visual_itpc():
    subjects = {name: epochs.set_eeg_reference() for name, epochs in read_visual().items()}
    return multiway.wavelet_measure(subjects, **WAVELETS)


def outer_sum(factors):
    arguments = [item for n, U in enumerate(factors) for item in (U, [n, 30])]
    return np.einsum(*arguments, list(range(len(factors))), optimize=True)


def planted(shape, rank, *, noise=0.0, missing=0.0, positive=False, seed=0):
    """Return an array and its factors, of sizes 1 to 0.6. Noise is relative to its deviation."""
    rng = np.random.default_rng(seed)
    factors = [
        rng.random((n, rank)) ** 2 if positive else rng.normal(size=(n, rank)) for n in shape
    ]
    factors = [U / np.sqrt(np.mean(U**2, axis=0)) for U in factors]
    factors[0] *= np.linspace(1, 0.6, rank)
    X = outer_sum(factors)
    X = X + noise * X.std() * rng.standard_normal(shape)
    X = X.clip(0) if positive else X
    return np.where(rng.random(shape) < missing, np.nan, X), factors


def planted_shifts(rank, *, noise=0.0, missing=0.0, signed=False, seed=0, shape=(12, 96, 30)):
    """Return bursts with jitter, their factors, and their shifts as (trials, components)."""
    rng, (n_channels, n_times, n_trials) = np.random.default_rng(seed), shape
    A, C = rng.normal(size=(n_channels, rank)), rng.uniform(0.5, 1.5, (n_trials, rank))
    C *= rng.choice([-1, 1], C.shape) if signed else 1
    shifts = rng.integers(-8, 9, (n_trials, rank))
    peaks, rates = rng.uniform(0.3, 0.7, rank) * n_times, rng.uniform(0.02, 0.1, rank)
    lags = np.arange(n_times)[:, None, None] - peaks - shifts
    X = np.einsum(
        "if,tkf->itk", A, C * np.exp(-(lags**2) / 50) * np.cos(2 * np.pi * rates * lags + 1)
    )
    X = X + noise * X.std() * rng.standard_normal(shape)
    return np.where(rng.random(shape) < missing, np.nan, X), [A, C], shifts


def matched(true, found):
    """Pair the components, by the product of their cosines in these modes."""
    units = ([U / np.linalg.norm(U, axis=0) for U in factors] for factors in (true, found))
    return pair_up(np.prod([a.T @ b for a, b in zip(*units, strict=True)], axis=0))


def recovery(true, found):
    return abs(matched(true, found).correlations).min()


def shifts_found(model, factors, shifts):
    """Return the share of exact shifts, up to each component's own offset."""
    errors = model.shifts_[:, matched(factors, model.factors_[::2]).second] - shifts
    return np.mean(errors == np.round(np.median(errors, axis=0)))
