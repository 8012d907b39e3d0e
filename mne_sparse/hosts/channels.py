"""Which channels the data, the forward model and the covariance can share."""

from collections.abc import Sequence
from dataclasses import dataclass

import mne
import numpy as np
from numpy.typing import NDArray

from ..solvers.arrays import Array
from .messages import name_list, warn

# A channel this much quieter than its peers would dominate after whitening.
_DEAD_RATIO = 0.1
# Sound channels stay under 1.4 times the 90th percentile of their peers' weights.
_MAX_WEIGHT_RATIO, _MIN_PEERS = 2.0, 10
_MAX_SENSOR_SHIFT_MM = 5.0
_MAX_ELECTRODE_SHIFT_MM = 10.0


@dataclass(frozen=True)
class Channels:
    """The channels in use, in the forward model's order."""

    names: list[str]
    types: NDArray[np.str_]
    coils: NDArray[np.int_]

    def peer_groups(self) -> list[NDArray[np.bool_]]:
        """Return a mask for each kind of sensor."""
        return [self.coils == coil for coil in np.unique(self.coils)]

    @property
    def modalities(self) -> NDArray[np.str_]:
        """The types, with magnetometers and gradiometers together as ``"meg"``."""
        return np.where(np.isin(self.types, ("mag", "grad")), "meg", self.types)


def positions(wanted: Sequence[str], names: Sequence[str]) -> NDArray[np.intp]:
    """Return where each wanted name stands in ``names``."""
    where = {name: index for index, name in enumerate(names)}
    return np.array([where[name] for name in wanted], np.intp)


def select_channels(
    infos: Sequence[mne.Info], forward: mne.Forward, noise_cov: mne.Covariance
) -> Channels:
    """Keep the channels that are in every input and bad in none, and say what is lost."""
    bads = set(noise_cov["bads"]).union(forward["info"]["bads"], *(info["bads"] for info in infos))
    recorded = set().union(*(info.ch_names for info in infos))
    sensors = {
        info.ch_names[pick]
        for info in infos
        for pick in mne.pick_types(info, meg=True, eeg=True, ref_meg=False, exclude=[])
    }
    wanted = (sensors | recorded.intersection(forward.ch_names)) - bads
    holders = {"the forward model": forward.ch_names, "the covariance": noise_cov.ch_names}
    holders["every Evoked"] = set(infos[0].ch_names).intersection(*(i.ch_names for i in infos))
    missing = {holder: sorted(wanted.difference(names)) for holder, names in holders.items()}
    losses = "; ".join(
        f"{len(names)} are not in {holder} ({name_list(names)})"
        for holder, names in missing.items()
        if names
    )
    shared = wanted.difference(*missing.values())
    if len(shared) < 2:
        raise ValueError(
            "The data, the forward model and the covariance share fewer than two good MEG or "
            f"EEG channels{': ' + losses if losses else ''}. Compute all three from the same "
            "recording, and check the lists of bad channels."
        )
    if losses:
        warn(
            f"Using {len(shared)} of the data's {len(wanted)} good channels: {losses}. "
            "If that is intended, pick the channels of the data first."
        )
    names = [name for name in forward.ch_names if name in shared]
    picks = positions(names, forward["info"].ch_names)
    coils = [forward["info"]["chs"][pick]["coil_type"] for pick in picks]
    channels = Channels(names, np.array(forward["info"].get_channel_types(picks)), np.array(coils))
    for info in infos:
        check_geometry(info, forward, channels)
    return _drop_dead(channels, infos[0], noise_cov)


def check_geometry(info: mne.Info, forward: mne.Forward, channels: Channels) -> None:
    """Raise if the forward model was computed for other sensors than the data's."""
    types = np.array(info.get_channel_types(positions(channels.names, info.ch_names)))
    if len(changed := np.flatnonzero(types != channels.types)):
        first = changed[0]
        raise ValueError(
            f"{channels.names[first]} has type {types[first]} in the data but "
            f"{channels.types[first]} in the forward model. Localise the untransformed data."
        )
    if meg := np.array(channels.names)[channels.modalities == "meg"].tolist():
        _check_helmet(info, forward, meg)
    if eeg := np.array(channels.names)[channels.modalities == "eeg"].tolist():
        _check_electrodes(info, forward, eeg)


def _check_electrodes(info: mne.Info, forward: mne.Forward, eeg: list[str]) -> None:
    # Only a warning, as data without a montage or with a template's are common and valid.
    ours = _locations(info, eeg)
    shift = 1e3 * np.linalg.norm(ours - _locations(forward["info"], eeg), axis=1).mean()
    if ours.any() and shift > _MAX_ELECTRODE_SHIFT_MM:
        warn(
            f"The data's electrodes are {shift:.0f} mm, on average, from the forward model's, "
            "which are the ones used. Compute the forward model from the data's info."
        )


def _check_helmet(info: mne.Info, forward: mne.Forward, meg: list[str]) -> None:
    grades = info.compensation_grade or 0, forward["info"].compensation_grade or 0
    if grades[0] != grades[1]:
        raise ValueError(
            f"The data have CTF compensation grade {grades[0]} but the forward model has "
            f"grade {grades[1]}. Call apply_gradient_compensation({grades[1]}) on the data, "
            "or compute the forward model from their info."
        )
    if info["dev_head_t"] is None:
        return
    offsets = _sensor_positions(info, meg) - _sensor_positions(forward["info"], meg)
    shift = 1e3 * np.linalg.norm(offsets, axis=1).mean()
    if shift > _MAX_SENSOR_SHIFT_MM:
        raise ValueError(
            f"The head position (dev_head_t) of the data differs from the forward model's: "
            f"the sensors are {shift:.1f} mm apart on average, and the limit is "
            f"{_MAX_SENSOR_SHIFT_MM:g} mm. Compute the forward model from the data's info."
        )


def without_reference(
    flat: NDArray[np.bool_], channels: Channels, info: mne.Info
) -> NDArray[np.bool_]:
    """Clear the one flat electrode of re-referenced EEG: it is the reference, and valid."""
    electrodes = flat & (channels.types == "eeg")
    return flat & ~electrodes if info["custom_ref_applied"] and electrodes.sum() == 1 else flat


def _sensor_positions(info: mne.Info, names: list[str]) -> NDArray[np.float64]:
    return mne.transforms.apply_trans(info["dev_head_t"], _locations(info, names))


def _locations(info: mne.Info, names: list[str]) -> NDArray[np.float64]:
    return np.array([info["chs"][index]["loc"][:3] for index in positions(names, info.ch_names)])


def _drop_dead(channels: Channels, info: mne.Info, noise_cov: mne.Covariance) -> Channels:
    data = noise_cov.data if noise_cov["diag"] else noise_cov.data.diagonal()
    variances = data[positions(channels.names, noise_cov.ch_names)]
    names = np.array(channels.names)
    if len(broken := names[~(np.isfinite(variances) & (variances >= 0))]):
        raise ValueError(
            f"The covariance is NaN, infinite or negative for {name_list(broken.tolist())}. "
            "Mark those channels as bad, or recompute it from finite data."
        )
    relative = np.zeros(len(names))
    for peers in channels.peer_groups():
        relative[peers] = variances[peers] / (
            np.median(variances[peers]) or variances[peers].max() or 1
        )
    flat = relative < np.finfo(float).eps
    dead = without_reference(flat, channels, info) | (~flat & (relative < _DEAD_RATIO**2))
    if (~dead).sum() < 2:
        raise ValueError("The covariance is all zeros. Compute it from a recording of noise.")
    reason = f"flat in the covariance, or under {_DEAD_RATIO:.0%} of the usual noise amplitude"
    return _leave_out(channels, dead, reason)


def drop_overweighted(channels: Channels, whitener: NDArray[np.float64]) -> Channels:
    """Leave out channels that whitening would trust far more than their peers.

    A sensor that has lost part of its gain shows too little noise, so its equally reduced
    signal gets a large weight. That weight shows the fault better than its variance does.
    """
    weights = np.linalg.norm(whitener, axis=0)
    suspect = np.zeros(len(weights), bool)
    for peers in channels.peer_groups():
        usual = np.quantile(weights[peers], 0.9, method="lower")
        suspect[peers] = (weights[peers] > _MAX_WEIGHT_RATIO * usual) & (peers.sum() >= _MIN_PEERS)
    reason = "far less noise of its own in the covariance than other channels, as when gain is lost"
    return _leave_out(channels, suspect, reason)


def _leave_out(channels: Channels, faulty: NDArray[np.bool_], reason: str) -> Channels:
    if not faulty.any():
        return channels
    names = np.array(channels.names)
    warn(f"Leaving out {name_list(names[faulty].tolist())}: {reason}. Mark such channels as bad.")
    return Channels(names[~faulty].tolist(), channels.types[~faulty], channels.coils[~faulty])


def scales_by_type(powers: Array, types: NDArray[np.str_]) -> Array:
    """Return for each channel the root of its type's mean power, or 1 if that is zero."""
    kinds = np.unique(types, return_inverse=True)[1]
    scales = np.sqrt(np.bincount(kinds, powers) / np.bincount(kinds))[kinds]
    return np.where(scales > 0, scales, 1.0)
