"""The data of one fit, checked and whitened."""

from collections.abc import Callable, Sequence
from functools import cached_property

import mne
import numpy as np

from ..hosts.epochs import loaded, trial_data
from ..hosts.evoked import as_conditions, check_baseline, sensor_data
from ..hosts.sensor_model import SensorModel
from ..solvers.arrays import Array
from ..solvers.trials import Scatter, contrast_weights

type Data = mne.Evoked | Sequence[mne.Evoked] | mne.BaseEpochs

# An average under this share of a trial's amplitude is what rounding left of subtracting it.
_ROUNDING = 1e-5


def infos_of(data: Data) -> list[mne.Info]:
    """Return the info of each recording in the data."""
    if isinstance(data, mne.BaseEpochs):
        return [data.info]
    return [evoked.info for evoked in as_conditions(data)]


class Trials:
    """The single trials behind an average.

    ``contrasts`` has the weights of the differences between their conditions. Those add noise, so
    there are none unless ``has_source`` finds something in them.
    """

    def __init__(
        self, epochs: mne.BaseEpochs, model: SensorModel, has_source: Callable[[Array], bool]
    ) -> None:
        self.events, self.event_id = epochs.events.copy(), dict(epochs.event_id)
        self.data = trial_data(epochs, model.channels.names)
        self.whitened = model.whitening.whitener @ self.data
        self.scatter, self.contrasts = Scatter(self.whitened), contrast_weights(self.events[:, 2])
        rounding = _ROUNDING * np.linalg.norm(self.whitened[0])
        self.is_centred = bool(np.linalg.norm(self.scatter.mean) < rounding)
        parts = self.scatter.contrasts(self.contrasts)
        if not parts or np.linalg.norm(parts) < rounding or not has_source(np.hstack(parts)):
            self.contrasts = self.contrasts[:0]

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The eigenvalues and axes of the trials' scatter about their mean."""
        return self.scatter.spectrum()


class Whitened:
    """Conditions side by side in time, each scaled to unit noise by its nave.

    Epochs are one condition, their average, with its ``trials``; their contrasts follow it in M.
    ``lengths`` has the number of samples of every part of M.
    """

    def __init__(self, data: Data, model: SensorModel, has_source: Callable[[Array], bool]) -> None:
        self.model, self.trials = model, None
        if isinstance(data, mne.BaseEpochs):
            epochs = loaded(data)
            self.trials = Trials(epochs, model, has_source)
            self.conditions = [epochs.average(model.channels.names)]
        else:
            self.conditions = [evoked.copy() for evoked in as_conditions(data)]
        self.data, parts = [], []
        for evoked in self.conditions:
            if self.trials is not None and self.trials.is_centred:
                self.data.append(np.zeros(self.trials.data.shape[1:]))
                parts.append(np.zeros_like(self.trials.scatter.mean))
                continue
            self.data.append(sensor_data(evoked, model.channels))
            parts.append(np.sqrt(evoked.nave) * (model.whitening.whitener @ self.data[-1]))
            check_baseline(evoked, parts[-1], lambda: model.modes)
        ends = np.cumsum([part.shape[1] for part in parts]).tolist()
        self.spans = [slice(end - p.shape[1], end) for end, p in zip(ends, parts, strict=True)]
        if self.trials is not None:
            parts += self.trials.scatter.contrasts(self.trials.contrasts)
        self.M, self.lengths = np.hstack(parts), [part.shape[1] for part in parts]
