"""Evoked responses to whitened matrices and back, with the checks on their values."""

from collections.abc import Callable, Sequence

import mne
import numpy as np

from ..solvers.arrays import Array
from .channels import Channels, positions, without_reference
from .messages import name_list, warn

# Quantised data can be zero for fewer samples than this by chance.
_FLAT_SAMPLES = 8
# Offsets are large at this multiple of the power of what varies over time.
# Noise varies less in a window shorter than this, in s, so the multiple grows.
_OFFSET_RATIO, _FULL_WINDOW = 5.0, 0.2
# Over less than this many seconds, noise itself may hardly vary.
_SHORT_WINDOW = 0.04
# In such a window, offsets are suspected at this multiple of the covariance's power.
_OFFSET_OVER_NOISE = 10.0
# Amplifier offsets have half their power where sources have next to none.
_OFFSET_UNREACHABLE = 0.05


def as_conditions(evoked: mne.Evoked | Sequence[mne.Evoked]) -> list[mne.Evoked]:
    """Return one Evoked, or a list of them, as a list."""
    conditions = list(evoked) if isinstance(evoked, list | tuple) else [evoked]
    if not conditions:
        raise ValueError("evoked is an empty list. Pass at least one mne.Evoked.")
    for condition in conditions:
        if not isinstance(condition, mne.Evoked):
            raise TypeError(
                "The data must be an mne.Evoked, a list of them, or one mne.Epochs, got "
                f"{'a list with ' * (condition is not evoked)}{type(condition).__name__}. "
                "Use mne.read_evokeds for a file. To join Epochs, give each condition its own "
                "event code and use mne.concatenate_epochs."
            )
    return conditions


def sensor_data(evoked: mne.Evoked, channels: Channels) -> Array:
    """Return a checked copy of the data of the channels in use."""
    data = evoked.data[positions(channels.names, evoked.ch_names)]
    name = _describe(evoked)
    if np.iscomplexobj(data):
        raise ValueError(f"{name} holds complex values. Localise the real signal.")
    if not 0 < evoked.nave < np.inf:
        raise ValueError(f"{name} has nave={evoked.nave}. Set it to the number of trials.")
    if not np.isfinite(data).all():
        row, column = np.argwhere(~np.isfinite(data))[0]
        raise ValueError(
            f"{name} holds {data[row, column]} in channel {channels.names[row]} at "
            f"{1e3 * evoked.times[column]:.1f} ms. Mark that channel as bad, or crop that time."
        )
    span = f"from {1e3 * evoked.times[0]:.1f} to {1e3 * evoked.times[-1]:.1f} ms"
    if not data.any():
        raise ValueError(f"{name} is all zeros, in every channel {span}. Check how it was made.")
    flat = without_reference(~data.any(axis=1), channels, evoked.info)
    if flat.any() and len(evoked.times) >= _FLAT_SAMPLES:
        raise ValueError(
            f"{name} is all zeros in {name_list(np.array(channels.names)[flat].tolist())} {span}. "
            'Add those channels to info["bads"].'
        )
    return data.astype(float, copy=False)


def check_baseline(evoked: mne.Evoked, M: Array, sensor_modes: Callable[[], Array]) -> None:
    """Raise if the whitened data M sit on large offsets that no source could produce.

    ``sensor_modes`` gives orthonormal columns, those that sources reach best first.
    """
    times = evoked.times
    quiet = times < 0
    if evoked.baseline is not None:
        corrected = (times >= evoked.baseline[0]) & (times <= evoked.baseline[1])
        quiet = corrected if corrected.any() else quiet
    offset = M[:, quiet].mean(axis=1) if quiet.any() else M.mean(axis=1)
    power, variation = np.mean(offset**2), M.var(axis=1).mean()
    duration = times[-1] - times[0]
    if (
        power * np.clip(duration, _SHORT_WINDOW, _FULL_WINDOW)
        <= _OFFSET_RATIO * _FULL_WINDOW * variation
    ):
        return
    is_short = duration < _SHORT_WINDOW
    if is_short and (evoked.baseline is not None or power <= _OFFSET_OVER_NOISE):
        return
    unreachable = offset @ sensor_modes()[:, len(M) // 2 :]
    if unreachable @ unreachable <= _OFFSET_UNREACHABLE * (offset @ offset):
        return
    remedy = "Call apply_baseline((None, 0)) before cropping, or high-pass the data."
    if not is_short:
        raise ValueError(
            f"{_describe(evoked)} has large constant offsets"
            f"{' before the stimulus' if quiet.any() else ''}, which would be fitted as sources. "
            + remedy
        )
    # So short a window cannot tell offsets from a covariance that is too small.
    warn(f"{_describe(evoked)} seems to have large offsets, which would pass for sources. {remedy}")


def with_data(evoked: mne.Evoked, names: list[str], data: Array) -> mne.Evoked:
    """Return a copy of ``evoked`` that holds other, already projected, data."""
    kept = sorted(names, key=evoked.ch_names.index)
    with mne.use_log_level("error"):
        result = evoked.copy().pick(kept)
        result.data = data[positions(kept, names)]
        return result.apply_proj()


def _describe(evoked: mne.Evoked) -> str:
    return f"The average {evoked.comment!r}" if evoked.comment else "The average"
