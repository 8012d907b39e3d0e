"""Single-trial M/EEG noise: background brain activity plus each sensor's own."""

import mne
import numpy as np
from numpy.typing import NDArray
from scipy import fft

# Standard deviations in T, T/m and V, typical of a recording low-passed at 40 Hz.
_SENSOR_NOISE = {"mag": 30e-15, "grad": 25e-13, "eeg": 1.5e-6}
# Root of the summed variances of the background dipoles, in Am.
_BACKGROUND_MOMENT = 100e-9
_BACKGROUND_DIPOLES = 2000
_LOWPASS_HZ = 40.0


def simulate_noise(
    info: mne.Info,
    forward: mne.Forward,
    n_trials: int,
    n_times: int,
    coloured: bool,
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """Draw noise of shape (trials, channels, times) for the channels of ``forward``.

    Coloured background has a 1/f spectrum with an alpha peak, coloured sensor noise is
    flat, and both are low-passed: the spatial pattern then changes with frequency, as
    it does in recordings.
    """
    gain = forward["sol"]["data"]
    picks = rng.choice(gain.shape[1], min(_BACKGROUND_DIPOLES, gain.shape[1]), replace=False)
    fields = gain[:, picks] * (_BACKGROUND_MOMENT / np.sqrt(len(picks)))
    # A square factor of the same covariance needs far fewer random numbers.
    mixing = np.transpose(np.linalg.qr(fields.T.astype(float), mode="r"))
    sensor_noise = np.array([_SENSOR_NOISE[kind] for kind in forward["info"].get_channel_types()])

    n_fft = fft.next_fast_len(2 * n_times, real=True)  # so that a trial is not periodic
    freqs = fft.rfftfreq(n_fft, 1 / info["sfreq"])
    sensor_power = background_power = np.ones_like(freqs)
    if coloured:
        sensor_power = 1 / (1 + (freqs / _LOWPASS_HZ) ** 12)
        alpha_peak = 0.15 * np.exp(-0.5 * ((freqs - 10) / 1.5) ** 2)
        background_power = sensor_power * (1 / (2 + freqs) + alpha_peak)

    def draw(n_series: int, power: NDArray[np.float64]) -> NDArray[np.float64]:
        lag_covariance = fft.irfft(power, n_fft)
        spectrum = fft.rfft(rng.standard_normal((n_series, n_fft)))
        return fft.irfft(spectrum * np.sqrt(power / lag_covariance[0]), n_fft)[:, :n_times]

    trials = np.empty((n_trials, len(gain), n_times))
    for trial in trials:
        trial[:] = mixing @ draw(mixing.shape[1], background_power)
        trial += sensor_noise[:, None] * draw(len(gain), sensor_power)
    return trials
