"""The forward model as a whitened gain, with depth, orientation and source weights.

Source j gets the prior standard deviation

    S_j = weight_j |W G_j|^-depth (sqrt(loose) I + (1 - sqrt(loose)) n n'),

n being its normal, and the solver sees W G_j S_j. This is MNE's weighting for sparse
solvers, without the rotation to surface coordinates, which no estimate depends on.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray

from .channels import Channels, positions
from .messages import logger, name_list, warn
from .source_space import magnitudes

Loose = float | str | Mapping[str, float]

_KINDS = {"surf": "surface", "vol": "volume", "discrete": "discrete"}
_CORTICAL_LOOSE = 0.2
# Sources at a time: their gain stays in the processor's cache between the steps.
_CHUNK = 256
# A source with this share of the largest sensitivity is seen by rounding alone.
_INVISIBLE = 1e-20


@dataclass(frozen=True)
class WeightedGain:
    """The solver's gain, and the way from its coefficients back to currents.

    ``matrix`` has ``n_orient`` columns for each of ``sources``, which index the forward
    model's. ``to_forward[j]`` maps a source's coefficients to those of the forward
    model's own columns, and ``to_head[j]`` to a moment in head coordinates. ``scales[j]`` is
    the size of that map, and ``favoured[j]`` the normal in head coordinates if the prior favours
    it, else zero.
    """

    matrix: NDArray[np.float64]
    n_orient: int
    sources: NDArray[np.intp]
    to_forward: NDArray[np.float64]
    to_head: NDArray[np.float64]
    scales: NDArray[np.float64]
    favoured: NDArray[np.float64]
    _fields: NDArray[np.floating]
    _rows: NDArray[np.intp]

    def normals(self, active: NDArray[np.intp]) -> NDArray[np.float64] | None:
        """Return the orientations of these sources in head coordinates, if they are fixed."""
        if self.n_orient > 1:
            return None
        directions = self.to_head[active, :, 0]
        return directions / np.linalg.norm(directions, axis=1, keepdims=True)

    def fields(self, active: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return the columns of ``matrix`` for these sources, before whitening."""
        fields = self._fields[self.sources[active]].take(self._rows, axis=2)
        return (self.to_forward[active].transpose(0, 2, 1) @ fields).reshape(-1, len(self._rows)).T


def weight_gain(
    forward: mne.Forward,
    channels: Channels,
    whitener: NDArray[np.float64],
    loose: Loose,
    depth: float | None,
    weights: NDArray[np.float64],
) -> WeightedGain:
    """Whiten and weight the gain of the sources whose weight is not zero."""
    if depth is not None and not (isinstance(depth, Real) and 0 <= depth <= 1):
        raise ValueError(f"depth must be None or a number from 0 to 1, got {depth!r}.")
    if forward["coord_frame"] != mne.io.constants.FIFF.FIFFV_COORD_HEAD:
        raise ValueError(
            "The forward model must be in head coordinates: use make_forward_solution."
        )
    n_sources = forward["nsource"]
    axes = forward["source_nn"].reshape(n_sources, -1, 3).astype(float)
    sources = np.flatnonzero(weights)
    shapes, normals = (part[sources] for part in _orientation_priors(forward, axes, loose))
    n_orient = shapes.shape[2]

    rows = positions(channels.names, forward.ch_names)
    fields = forward["sol"]["data"].T.reshape(n_sources, axes.shape[1], -1)
    whitened = np.empty((len(sources), n_orient, len(whitener)))
    power, factors = np.empty(len(sources)), np.empty(len(sources))
    for start in range(0, len(sources), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        block = fields[sources[chunk]].take(rows, axis=2).astype(float, copy=False)
        shape = shapes[chunk].transpose(0, 2, 1)
        if n_orient == 1:
            block, shape = shape @ block, np.ones((1, 1, 1))
        block = (block.reshape(-1, len(rows)) @ whitener.T).reshape(len(block), n_orient, -1)
        power[chunk] = np.einsum("jos,jos->j", block, block)
        sensitivity = np.where(power[chunk] > 0, power[chunk], 1.0)
        factors[chunk] = weights[sources[chunk]] * sensitivity ** (-(depth or 0) / 2)
        np.matmul(shape * factors[chunk, None, None], block, out=whitened[chunk])

    _check_finite(power, fields, sources, rows, channels)
    whitened[~(power > _INVISIBLE * np.nanmax(power))] = 0.0
    to_forward = shapes * factors[:, None, None]
    to_head = axes[sources].transpose(0, 2, 1) @ to_forward
    favoured = np.einsum("jox,jo->jx", axes[sources], normals[:, :, 0])
    matrix = whitened.reshape(-1, len(whitener)).T
    return WeightedGain(
        matrix, n_orient, sources, to_forward, to_head, factors, favoured, fields, rows
    )


def source_weights(weights: Any, threshold: float, forward: mne.Forward) -> NDArray[np.float64]:
    """Return a weight for each source, at most 1, and 0 for those under the threshold."""
    if not 0 <= threshold < 1:
        raise ValueError(
            "weights_threshold is a fraction of the largest weight, from 0 to below 1, "
            f"got {threshold!r}."
        )
    if weights is None:
        if threshold:
            raise ValueError("weights_threshold needs weights. Pass both or neither.")
        return np.ones(forward["nsource"])
    if hasattr(weights, "vertices"):
        weights = _estimate_peaks(weights, forward["src"])
    weights = np.asarray(weights, float)
    if weights.shape != (forward["nsource"],):
        raise ValueError(
            f"weights needs one value for each of the forward model's {forward['nsource']} "
            f"sources, got shape {weights.shape}."
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise ValueError("weights must be finite, not negative, and not all zero.")
    weights = weights / weights.max()
    weights[weights <= threshold] = 0.0
    logger.info(f"The weights keep {np.count_nonzero(weights)} of {len(weights)} sources.")
    return weights


def _estimate_peaks(stc: Any, src: mne.SourceSpaces) -> NDArray[np.float64]:
    """Return the peak magnitude of an estimate at each source, 0 where it has none."""
    subject = src[0].get("subject_his_id")
    if len(stc.vertices) != len(src) or len({stc.subject, subject} - {None}) > 1:
        raise ValueError(
            f"weights is a {type(stc).__name__} of subject {stc.subject}, but the forward model "
            f"has a {src.kind} source space of {subject}. Compute or morph it onto that space."
        )
    by_space = np.split(magnitudes(stc).max(axis=1), np.cumsum([len(v) for v in stc.vertices])[:-1])
    peaks = []
    for space, vertices, values in zip(src, stc.vertices, by_space, strict=True):
        if not (
            np.isin(vertices, space["vertno"]).all() or np.isin(space["vertno"], vertices).all()
        ):
            raise ValueError(
                "weights is an estimate on other vertices than the forward model's. "
                "Compute it with this forward model, or morph it onto that source space."
            )
        peaks.append(np.bincount(vertices, values, space["np"])[space["vertno"]])
    return np.concatenate(peaks)


def _orientation_priors(
    forward: mne.Forward, axes: NDArray[np.float64], loose: Loose
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return (sources, forward's orientations, solver's orientations) factors, and the normals.

    The normals are columns, in the forward's orientations, and zero for free sources.
    """
    is_fixed = axes.shape[1] == 1
    src = forward["src"]
    per_source = np.repeat(loose_by_space(loose, src, is_fixed), [s["nuse"] for s in src])
    if is_fixed:
        return np.ones((len(axes), 1, 1)), np.ones((len(axes), 1, 1))
    if forward["surf_ori"] or (per_source == 1).all():
        normals = np.broadcast_to([[0.0], [0.0], [1.0]], (len(axes), 3, 1))
    else:
        normals = axes @ np.concatenate([_patch_normals(space) for space in src])[:, :, None]
    if not per_source.any():
        return normals, normals
    tangential = np.sqrt(per_source)[:, None, None]
    shapes = tangential * np.eye(3) + (1 - tangential) * normals * normals.transpose(0, 2, 1)
    return shapes, normals * (tangential < 1)


def loose_by_space(loose: Loose, src: mne.SourceSpaces, is_fixed: bool) -> list[float]:
    """Return the checked ``loose`` of each part of a source space."""
    kinds = [_KINDS[space["type"]] for space in src]
    if isinstance(loose, str) and loose == "auto":
        loose = 0.0 if is_fixed else _CORTICAL_LOOSE if src.kind == "surface" else 1.0
    if isinstance(loose, Mapping):
        if set(loose) != set(kinds):
            raise ValueError(f"loose needs the keys {sorted(set(kinds))}, got {sorted(loose)}.")
        values = [loose[kind] for kind in kinds]
    else:
        values = [1.0 if kind == "volume" and src.kind == "mixed" else loose for kind in kinds]  # type: ignore[misc]
    for kind, value in zip(kinds, values, strict=True):
        if not (isinstance(value, Real) and 0 <= value <= 1):
            raise ValueError(
                f'loose must be "auto", from 0 to 1, or a dict of such, got {loose!r}.'
            )
        if kind == "volume" and value != 1:
            raise ValueError(f'A volume has no normals: loose must be 1 or "auto", got {value}.')
        if is_fixed and value:
            raise ValueError(
                f"The forward model has fixed orientations, so loose={value} cannot apply. "
                'Leave loose="auto", or pass the free-orientation forward model.'
            )
    return values


def _patch_normals(space: dict[str, Any]) -> NDArray[np.float64]:
    """Return each source's normal, averaged over its patch of cortex where that is known."""
    normals = space["nn"][space["vertno"]].astype(float)
    if space.get("patch_inds") is not None and space["nuse"]:
        patches = [space["pinfo"][index] for index in space["patch_inds"][: space["nuse"]]]
        starts = np.cumsum([0] + [len(patch) for patch in patches[:-1]])
        normals = np.add.reduceat(space["nn"][np.concatenate(patches)], starts, dtype=float)
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    return normals / np.where(lengths > 0, lengths, 1.0)


def _check_finite(
    power: NDArray[np.float64],
    fields: NDArray[np.floating],
    sources: NDArray[np.intp],
    rows: NDArray[np.intp],
    channels: Channels,
) -> None:
    undefined = sources[~np.isfinite(power)]
    if len(undefined) == len(sources):
        names = np.array(channels.names)[~np.isfinite(fields[sources[0]][:, rows]).all(axis=0)]
        raise ValueError(
            f"The forward model is NaN or infinite for {name_list(names.tolist())}. "
            "Check the positions of those sensors, or mark them as bad."
        )
    if len(undefined):
        warn(
            "Leaving out the sources at which the forward model is undefined, as at the centre "
            f"of a sphere: index {name_list([str(index) for index in undefined])}."
        )
