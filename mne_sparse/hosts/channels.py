"""Which channels the data, the forward model and the covariance can share."""

from collections.abc import Sequence
from dataclasses import dataclass

import mne
import numpy as np
from numpy.typing import NDArray

from .messages import name_list, warn

# A channel this much quieter than its peers would dominate after whitening.
_DEAD_RATIO = 0.1
_MAX_SENSOR_SHIFT_MM = 5.0


@dataclass(frozen=True)
class Channels:
    """The channels in use, in the forward model's order."""

    names: list[str]
    types: NDArray[np.str_]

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
    holders |= {f"condition {index}": info.ch_names for index, info in enumerate(infos)}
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
    types = np.array(forward["info"].get_channel_types(positions(names, forward["info"].ch_names)))
    channels = Channels(names, types)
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
    meg = np.array(channels.names)[channels.modalities == "meg"].tolist()
    if not meg:
        return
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
    in_device = [info["chs"][index]["loc"][:3] for index in positions(names, info.ch_names)]
    return mne.transforms.apply_trans(info["dev_head_t"], np.array(in_device))


def _drop_dead(channels: Channels, info: mne.Info, noise_cov: mne.Covariance) -> Channels:
    data = noise_cov.data if noise_cov["diag"] else noise_cov.data.diagonal()
    variances = data[positions(channels.names, noise_cov.ch_names)]
    names = np.array(channels.names)
    if len(broken := names[~(np.isfinite(variances) & (variances >= 0))]):
        raise ValueError(
            f"The covariance is NaN, infinite or negative for {name_list(broken.tolist())}. "
            "Mark those channels as bad, or recompute it from finite data."
        )
    coils = np.array(
        [info["chs"][i]["coil_type"] for i in positions(channels.names, info.ch_names)]
    )
    relative = np.zeros(len(names))
    for coil in np.unique(coils):
        peers = variances[coils == coil]
        relative[coils == coil] = peers / (np.median(peers) or peers.max() or 1.0)
    flat = relative < np.finfo(float).eps
    dead = without_reference(flat, channels, info) | (~flat & (relative < _DEAD_RATIO**2))
    if (~dead).sum() < 2:
        raise ValueError("The covariance is all zeros. Compute it from a recording of noise.")
    if dead.any():
        warn(
            f"Leaving out {name_list(names[dead].tolist())}: flat or nearly so in the covariance "
            f"(under {_DEAD_RATIO:.0%} of the usual noise amplitude). Mark such channels as bad."
        )
    return Channels(names[~dead].tolist(), channels.types[~dead])
