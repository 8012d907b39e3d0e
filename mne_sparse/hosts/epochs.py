"""Epochs to checked arrays."""

import mne
import numpy as np

from ..solvers.arrays import Array, Indices


def loaded(epochs: mne.BaseEpochs) -> mne.BaseEpochs:
    """Return the epochs with their data in memory, and leave the argument as it is."""
    # Reading drops the trials that fail the rejection limits, in place.
    epochs = epochs if epochs.preload else epochs.copy().load_data()
    if not len(epochs):
        raise ValueError("The Epochs hold no trial. See epochs.drop_log for why they were dropped.")
    return epochs


def trial_data(epochs: mne.BaseEpochs, names: list[str], rows: Indices | None = None) -> Array:
    """Return a checked copy of these channels and trials, as (trials, channels, times)."""
    data = epochs.get_data(names, item=rows, copy=True)
    if np.iscomplexobj(data):
        raise ValueError("The Epochs hold complex values. Pass the real signal.")
    for index, trial in zip(range(len(data)) if rows is None else rows, data, strict=True):
        if not np.isfinite(trial).all():
            row, column = np.argwhere(~np.isfinite(trial))[0]
            raise ValueError(
                f"Trial {index} holds {trial[row, column]} in channel {names[row]} at "
                f"{1e3 * epochs.times[column]:.1f} ms. Drop it with epochs.drop([{index}]), or "
                "mark that channel as bad."
            )
    return data.astype(float, copy=False)
