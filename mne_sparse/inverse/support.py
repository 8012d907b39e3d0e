"""From coefficients on a set of sources to the parts of a fit."""

from typing import Any

import mne
import numpy as np

from ..hosts.sensor_model import SensorModel
from ..solvers.arrays import Array, Indices
from .results import ActiveSources, SourceFit


class Support:
    """The part of a sensor model that concerns the active sources, whose gain is G."""

    def __init__(self, model: SensorModel, active: Indices, G: Array) -> None:
        self.G, self.n_orient = G, model.gain.n_orient
        self.points, self.indices = model.points, model.gain.sources[active]
        self.head_positions = model.head_positions[self.indices]
        self.to_head, self.normals = model.gain.to_head[active], model.gain.normals(active)
        self.ch_names, self.whitening = model.channels.names, model.whitening
        self.fields = model.gain.fields(active)

    def describe(self, evoked: mne.Evoked, data: Array, M: Array, X: Array) -> dict[str, Any]:
        """Return the fields of a fit of ``data``, which M and X whiten and scale by its nave."""
        R, shape = M - self.G @ X, (len(self.indices), self.n_orient, M.shape[1])
        # |M|^2 - |R|^2 = <GX, M + R>, which is a sum over the sources.
        shares = (X * (self.G.T @ (M + R))).reshape(shape).sum(axis=1)
        power, X = np.sum(M**2, axis=0), X / np.sqrt(evoked.nave)
        sources = ActiveSources(
            self.points,
            self.indices,
            self.head_positions,
            self.to_head @ X.reshape(shape),
            self.normals,
            100 * shares / np.where(power > 0, power, 1.0),
        )
        return {
            "explained_variance": float(shares.sum() / (power.sum() or 1.0)),
            "sources": sources,
            "_evoked": evoked,
            "_ch_names": self.ch_names,
            "_residual": self.whitening.projector @ (data - self.fields @ X),
        }


class TrialMaker:
    """Makes a trial's fit: the mean's coefficients, plus its deviation through the filter W."""

    def __init__(
        self,
        support: Support,
        average: mne.Evoked,
        data: Array,
        mean: Array,
        W: Array,
        common: dict[str, Any],
    ) -> None:
        self.support, self.average, self.data = support, average, data
        self.W, self.common = W, common
        self.offset = mean - W @ (support.whitening.whitener @ data.mean(axis=0))

    def __call__(self, index: int) -> SourceFit:
        """Return the fit of one trial."""
        evoked, M = self.average.copy(), self.support.whitening.whitener @ self.data[index]
        evoked.nave, evoked.comment = 1, f"trial {index}"
        fields = self.support.describe(evoked, self.data[index], M, self.offset + self.W @ M)
        return SourceFit(**self.common, **fields)
