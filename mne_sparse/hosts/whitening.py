"""Projectors, rank and the whitener of the noise covariance.

MEG and EEG are whitened apart, as in MNE. With a well-estimated covariance the whitener
equals MNE's up to a rotation, which no estimate depends on.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

import mne
import numpy as np
from numpy.typing import NDArray

from .channels import Channels, positions
from .messages import logger, warn

Rank = Mapping[str, int] | str | None

# MNE's threshold below which a projection vector repeats the others.
_PROJECTOR_TOLERANCE = 1e-2
# Eigenvalues this far below the largest are the rounding of single-precision data.
_NULL_LEVEL = 1e-12
# No noise spectrum falls by this factor in one step, past the first few artifacts.
_CLIFF = 100.0
_N_ARTIFACTS = 8
# A sample covariance needs this many samples for each eigenvalue that it resolves.
_SAMPLES_PER_DIMENSION = 5
# Undersampling shows as a smallest eigenvalue far below the median.
_COLLAPSED = 0.02


@dataclass(frozen=True)
class Whitening:
    """A projector and a whitener, which contains the projector, on the same channels."""

    projector: NDArray[np.float64]
    whitener: NDArray[np.float64]
    rank: dict[str, int]


def projection_basis(projs: Sequence[mne.Projection], channels: Channels) -> NDArray[np.float64]:
    """Return orthonormal columns that span the projectors and the EEG reference.

    Any EEG reference adds one signal to all electrodes, so projecting out the constant
    makes all references equal.
    """
    vectors = [(channels.types == "eeg")[None].astype(float)]
    for proj in projs:
        shared = sorted(set(proj["data"]["col_names"]).intersection(channels.names))
        rows = np.zeros((proj["data"]["nrow"], len(channels.names)))
        columns = positions(shared, proj["data"]["col_names"])
        rows[:, positions(shared, channels.names)] = proj["data"]["data"][:, columns]
        vectors.append(rows)
    stacked = np.concatenate(vectors)
    stacked = stacked[stacked.any(axis=1)]
    stacked /= np.linalg.norm(stacked, axis=1, keepdims=True)
    _, strengths, basis = np.linalg.svd(stacked, full_matrices=False)
    return basis[strengths > _PROJECTOR_TOLERANCE * strengths.max(initial=0.0)].T


def make_whitening(
    infos: Sequence[mne.Info], noise_cov: mne.Covariance, channels: Channels, rank: Rank
) -> Whitening:
    """Build the whitener of single-trial noise, with a row for each dimension kept."""
    projs = [proj for holder in (*infos, noise_cov) for proj in holder["projs"]]
    basis = projection_basis(projs, channels)
    projector = np.eye(len(basis)) - basis @ basis.T
    picks = positions(channels.names, noise_cov.ch_names)
    C = (
        np.diag(noise_cov.data[picks])
        if noise_cov["diag"]
        else noise_cov.data[np.ix_(picks, picks)]
    )
    if not np.isfinite(C).all():
        raise ValueError("The covariance holds NaN or infinity. Recompute it from finite data.")
    C = projector @ C @ projector
    # Each type in units of its own noise, so that their spectra can be compared.
    scales = np.ones(len(C))
    for kind in np.unique(channels.types):
        scales[channels.types == kind] = np.median(C.diagonal()[channels.types == kind]) ** 0.5 or 1

    stated = _stated_ranks(rank, infos[0], noise_cov, channels)
    blocks, ranks = [], {}
    for modality in dict.fromkeys(channels.modalities.tolist()):
        members = np.flatnonzero(channels.modalities == modality)
        expected = round(projector.diagonal()[members].sum())
        if not expected:
            continue
        scale = scales[members]
        values, axes = np.linalg.eigh(C[np.ix_(members, members)] / scale / scale[:, None])
        values, axes = values[::-1][:expected], axes[:, ::-1]
        ranks[modality] = n_kept = _choose_rank(values, stated.get(modality), modality)
        values = _stabilise(values[:n_kept], noise_cov, infos[0], modality)
        blocks.append((axes[:, :n_kept] / np.sqrt(values)).T / scale @ projector[members])
    if not blocks:
        raise ValueError("The projectors leave no signal in these channels. Use more channels.")
    return Whitening(projector, np.concatenate(blocks), ranks)


def _stated_ranks(
    rank: Rank, info: mne.Info, noise_cov: mne.Covariance, channels: Channels
) -> dict[str, int]:
    """Translate MNE's ``rank`` argument to a number for each modality that it settles."""
    if rank is None:
        return {}
    if isinstance(rank, str) and rank in ("info", "full"):
        used = mne.pick_info(info, positions(channels.names, info.ch_names))
        rank = mne.compute_rank(noise_cov, rank, info=used, verbose="error")
    kinds = {"meg", "eeg", *channels.types}
    if not isinstance(rank, Mapping) or not all(
        kind in kinds and isinstance(value, Integral) for kind, value in rank.items()
    ):
        raise ValueError(
            f'rank must be None, "info", "full" or a dict such as {{"meg": 70}}, got {rank!r}.'
        )
    by_type = [kind for kind in ("mag", "grad") if kind in channels.types]
    if "meg" not in rank and any(kind in rank for kind in by_type):
        if len(by_type) > 1:
            raise ValueError('Magnetometers and gradiometers share one rank: give it as "meg".')
        return {"meg": rank[by_type[0]], **rank}
    return dict(rank)


def _choose_rank(values: NDArray[np.float64], stated: int | None, modality: str) -> int:
    """Return the number of eigenvalues that are noise and not rounding."""
    floored = np.maximum(values, _NULL_LEVEL * values[0])
    found = int(np.sum(values > floored[0] * _NULL_LEVEL))
    cliffs = np.flatnonzero(floored[:-1] > _CLIFF * floored[1:]) + 1
    found = int(cliffs[cliffs > _N_ARTIFACTS].min(initial=found))
    if stated is not None:
        if stated < 1 or found < min(stated, len(values)):
            raise ValueError(
                f"rank gives {stated} for {modality.upper()}, but the covariance has rank "
                f"{found}. Leave rank=None to take it from the covariance."
            )
        return min(stated, len(values))
    if found < len(values):
        logger.info(
            f"The {modality.upper()} covariance has rank {found}, not {len(values)}, as after "
            f"SSS, ICA or interpolation: using those {found} dimensions."
        )
    return found


def _stabilise(
    values: NDArray[np.float64], noise_cov: mne.Covariance, info: mne.Info, modality: str
) -> NDArray[np.float64]:
    """Level the eigenvalues that the samples do not resolve, which are far too small."""
    n_samples = noise_cov["nfree"]
    if noise_cov["diag"] or n_samples <= 1:
        return values
    if values[-1] < _COLLAPSED * np.median(values):
        # Low-passed samples repeat each other.
        n_samples *= min(1.0, 2 * info["lowpass"] / info["sfreq"])
    elif noise_cov.get("method", "empirical") != "empirical":
        return values
    n_resolved = int(n_samples / _SAMPLES_PER_DIMENSION)
    if n_resolved >= len(values):
        return values
    warn(
        f"The {modality.upper()} covariance comes from only about {n_samples:.0f} independent "
        f"samples for rank {len(values)}, so its {len(values) - n_resolved} smallest eigenvalues "
        "were replaced by their mean. A longer noise recording would give better estimates."
    )
    return np.append(
        values[:n_resolved], np.full(len(values) - n_resolved, values[n_resolved:].mean())
    )
