import mne
import numpy as np
import pytest


@pytest.fixture(scope="session")
def make_epochs():
    """Return a maker of noisy EEG trials with a 10 Hz burst at 0.3 s in the first channels."""
    montage = mne.channels.make_standard_montage("biosemi16")
    info = mne.create_info(montage.ch_names[::2], 100.0, "eeg").set_montage(montage)
    times = np.arange(-30, 90) / 100
    burst = np.exp(-(((times - 0.3) / 0.1) ** 2)) * np.cos(20 * np.pi * times)

    def make(counts=(20,), size=1.0, seed=0, change=lambda data: None):
        data = np.random.default_rng(seed).standard_normal((sum(counts), 8, len(times)))
        codes = np.repeat(np.arange(len(counts)), counts)
        data[:, :3] += np.broadcast_to(size, len(counts))[codes, None, None] * burst
        change(data)
        events = np.c_[200 * np.arange(len(codes)), 0 * codes, codes + 1]
        names = {name: code + 1 for code, name in enumerate("abc"[: len(counts)])}
        return mne.EpochsArray(1e-6 * data, info, events, times[0], names)

    return make
