"""The data of one fit, checked and whitened."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import mne
import numpy as np

from ..hosts.epochs import loaded, trial_data
from ..hosts.evoked import as_conditions, check_baseline, sensor_data
from ..hosts.sensor_model import SensorModel
from ..hosts.source_space import Array
from ..solvers.trials import Scatter

Data: TypeAlias = mne.Evoked | Sequence[mne.Evoked] | mne.BaseEpochs


def infos_of(data: Data) -> list[mne.Info]:
    """Return the info of each recording in the data."""
    if isinstance(data, mne.BaseEpochs):
        return [data.info]
    return [evoked.info for evoked in as_conditions(data)]


class Trials:
    """The single trials behind an average."""

    def __init__(self, epochs: mne.BaseEpochs, model: SensorModel) -> None:
        self.events = epochs.events.copy()
        self.data = trial_data(epochs, model.channels)
        self.whitened = model.whitening.whitener @ self.data

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The eigenvalues and axes of the trials' scatter about their mean."""
        return Scatter(self.whitened).spectrum()


class Whitened:
    """Conditions side by side in time, each scaled to unit noise by its nave.

    Epochs are one condition, their average, with its ``trials``.
    """

    def __init__(self, data: Data, model: SensorModel) -> None:
        self.model, self.trials = model, None
        if isinstance(data, mne.BaseEpochs):
            epochs = loaded(data)
            self.trials = Trials(epochs, model)
            self.conditions = [epochs.average(model.channels.names)]
        else:
            self.conditions = [evoked.copy() for evoked in as_conditions(data)]
        self.data = [sensor_data(evoked, model.channels) for evoked in self.conditions]
        parts = []
        for evoked, values in zip(self.conditions, self.data, strict=True):
            parts.append(np.sqrt(evoked.nave) * (model.whitening.whitener @ values))
            check_baseline(evoked, parts[-1], lambda: model.modes)
        self.M = np.hstack(parts)
        ends = np.cumsum([part.shape[1] for part in parts]).tolist()
        self.spans = [slice(end - p.shape[1], end) for end, p in zip(ends, parts, strict=True)]
