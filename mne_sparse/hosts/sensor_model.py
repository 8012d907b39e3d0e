"""The whitened linear model M = GX + noise of a recording, a forward model and a covariance."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import mne
import numpy as np

from ..solvers.arrays import Array
from .channels import check_geometry, drop_overweighted, select_channels
from .gain import Loose, loose_by_space, weight_gain
from .neighbours import SourceGraph
from .source_space import SourcePoints
from .whitening import Rank, make_whitening, projection_basis

# Projection vectors are stored in single precision.
_SAME_PROJECTOR = 1e-5
# A source space covers the brain if it has this many points, and these standard deviations
# in m along its principal axes: a little under those of one hemisphere.
_BRAIN_POINTS, _BRAIN_SPREAD = 100, np.array([0.014, 0.022, 0.028])


class SensorModel:
    """The channels, whitener and weighted gain that a set of recordings share."""

    def __init__(
        self,
        infos: Sequence[mne.Info],
        forward: mne.Forward,
        noise_cov: mne.Covariance,
        loose: Loose,
        depth: float | None,
        rank: Rank,
        weights: Array,
    ) -> None:
        self._infos = [info.copy() for info in infos]
        self._forward = forward
        self._settings = noise_cov.copy(), loose, depth, rank, weights
        channels = select_channels(infos, forward, noise_cov)
        whitening = make_whitening(infos, noise_cov, channels, rank)
        self.channels = drop_overweighted(channels, whitening.whitener)
        if self.channels is not channels:
            whitening = make_whitening(infos, noise_cov, self.channels, rank)
        self.whitening = whitening
        self.gain = weight_gain(
            forward, self.channels, self.whitening.whitener, loose, depth, weights
        )
        self.points = SourcePoints.of(forward)
        self.head_positions = np.array(forward["source_rr"], float)

    @cached_property
    def modes(self) -> Array:
        """The whitened principal components of activity at all sources, strongest first."""
        _, loose, depth, _, weights = self._settings
        gain = self.gain
        if weights.min() < 1:
            # Weights say where to look for a response, not where the background is.
            even = np.ones_like(weights)
            gain = weight_gain(
                self._forward, self.channels, self.whitening.whitener, loose, depth, even
            )
        return np.linalg.eigh(gain.matrix @ gain.matrix.T)[1][:, ::-1].copy()

    @property
    def settings(self) -> dict[str, Any]:
        """What a methods section would tell of the model."""
        _, loose, depth, _, weights = self._settings
        src, n_points = self._forward["src"], len(self.head_positions)
        values = loose_by_space(loose, src, self._forward["sol"]["data"].shape[1] == n_points)
        return {
            "n_channels": len(self.channels.names),
            "rank": dict(self.whitening.rank),
            "source_space": src.kind,
            "n_points": n_points,
            "loose": values[0] if len(set(values)) == 1 else values,
            "depth": depth or 0.0,
            "weighted": bool(weights.min() < 1),
        }

    @cached_property
    def graph(self) -> SourceGraph:
        """The neighbours among the sources."""
        return SourceGraph.of(self._forward, self.gain)

    @property
    def covers_brain(self) -> bool:
        """Whether the source space is more than a region or a handful of dipoles."""
        positions = self.head_positions
        return bool(
            len(positions) >= _BRAIN_POINTS
            and np.all(np.linalg.eigvalsh(np.cov(positions.T)) >= _BRAIN_SPREAD**2)
        )

    def suited_to(self, infos: Sequence[mne.Info]) -> SensorModel:
        """Return this model, or a new one if these recordings have more bads or projectors."""
        if all(map(self._suits, infos)):
            return self
        return SensorModel([*self._infos, *infos], self._forward, *self._settings)

    def _suits(self, info: mne.Info) -> bool:
        if not set(self.channels.names) <= set(info.ch_names) - set(info["bads"]):
            return False
        check_geometry(info, self._forward, self.channels)
        left = self.whitening.projector @ projection_basis(info["projs"], self.channels)
        return bool(abs(left).max(initial=0.0) < _SAME_PROJECTOR)


def check_types(infos: Sequence[mne.Info], forward: mne.Forward, noise_cov: mne.Covariance) -> None:
    """Raise if an argument is not the MNE object that its place calls for."""
    expected = [("info", info, mne.Info, "evoked.info") for info in infos or [None]] + [
        ("forward", forward, mne.Forward, "mne.read_forward_solution(path)"),
        ("noise_cov", noise_cov, mne.Covariance, "mne.read_cov(path)"),
    ]
    for name, value, kind, example in expected:
        if not isinstance(value, kind):
            raise TypeError(
                f"{name} must be an mne.{kind.__name__}, such as {example}, "
                f"got {type(value).__name__}."
            )
