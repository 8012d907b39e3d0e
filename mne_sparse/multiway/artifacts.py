"""Trials whose power stands out, in any channel and band."""

from dataclasses import dataclass
from typing import Any

import mne
import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import median_abs_deviation

from ..evaluation.results import Tabled
from ..hosts.cells import Cells
from ..hosts.labelled import labelled
from ..hosts.messages import log_level
from ..hosts.wavelets import Wavelets, are_live
from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_number
from ..solvers.filter_bank import powers

_FEWEST_TRIALS = 5


@dataclass(frozen=True, repr=False)
class Artifacts(Tabled):
    """How far each trial's power stands out.

    Attributes
    ----------
    scores : xarray.DataArray
        The robust z-score of the log power, by channel, band and trial. A band is labelled by its
        central frequency, and a trial by ``epochs.selection``. Flat trials score zero.
    threshold : float
        The score above which a trial is rejected.
    """

    scores: xr.DataArray
    threshold: float

    @property
    def rejected(self) -> Indices:
        """The places of the rejected trials among the Epochs."""
        return np.flatnonzero(self.scores.max(("channel", "frequency")) > self.threshold)

    def apply(self, epochs: mne.BaseEpochs) -> mne.BaseEpochs:
        """Return a copy of the Epochs without the rejected trials."""
        copy = epochs.copy().drop_bad(verbose="error")
        if not np.array_equal(copy.events[:, 0], self.scores["event_sample"]):
            raise ValueError(
                "These Epochs hold other trials than those that were scored. Score them."
            )
        return copy.drop(self.rejected, reason="time-frequency artifact")

    def to_data_frame(self) -> pd.DataFrame:
        """Return each rejected trial's highest score, with its channel and band."""
        table = self.scores.isel(trial=self.rejected).assign_coords(trial=self.rejected)
        rows = table.to_series().rename("score").reset_index().sort_values("score")
        return rows.drop_duplicates("trial", keep="last").set_index("trial").sort_index()

    def _summary(self) -> str:
        count = self.scores.sizes["trial"]
        return f"{len(self.rejected)} of {count} trials above z = {self.threshold:g}"


def find_artifacts(
    epochs: mne.BaseEpochs,
    *,
    threshold: float = 5.0,
    freqs: Any = "auto",
    n_cycles: Any = "auto",
    tmin: float | str | None = None,
    tmax: float | str | None = None,
    verbose: bool | str | int | None = None,
) -> Artifacts:
    """Find the trials with too much power in a region of the time-frequency plane.

    In each channel and octave, a trial's log power is compared with the median over the trials, in
    units of their median absolute deviation.

    Parameters
    ----------
    epochs : mne.Epochs
        One subject's trials. They are not changed.
    threshold : float
        The z-score above which a trial is rejected.
    freqs, n_cycles, tmin, tmax
        The region, as in :func:`wavelet_measure`. By default it spans the whole epoch.
    verbose : bool | str | int | None
        MNE's log level.

    Returns
    -------
    artifacts : Artifacts
        The scores. ``artifacts.apply(epochs)`` is a copy without those trials.
    """
    if not isinstance(epochs, mne.BaseEpochs):
        raise TypeError(f"Need one subject's Epochs, got {type(epochs).__name__}.")
    with log_level(verbose):
        cells = Cells(epochs, (mne.BaseEpochs,), None)
        trials = cells.cells[()].trials(cells.info.ch_names)
        if len(trials) < _FEWEST_TRIALS or not as_number(threshold) > 0:
            raise ValueError(
                f"Need {_FEWEST_TRIALS} or more trials and a threshold above 0, got {len(trials)} "
                f"and {threshold!r}."
            )
        grid = Wavelets(cells.info, cells.times, freqs, n_cycles, "auto", tmin, tmax)
    octaves = np.log2(grid.freqs / grid.freqs[0])
    n_bands = max(round(octaves[-1]), 1)
    bands = np.minimum(octaves * n_bands // (octaves[-1] or 1), n_bands - 1)
    members = np.unique(bands)[:, None] == bands
    shares = members / members.sum(axis=1, keepdims=True)
    logs = np.array([shares @ _log_powers(grid, channel) for channel in trials.transpose(1, 0, 2)])
    scores = _robust_scores(logs, are_live(trials).T).transpose(2, 0, 1)
    axes, labels = (
        {"frequency": np.exp(shares @ np.log(grid.freqs))},
        {"trial": cells.first.selection},
    )
    array = labelled(scores, cells.info, labels, axes, measure="z", units="")
    return Artifacts(
        array.assign_coords(event_sample=("trial", cells.first.events[:, 0])), threshold
    )


def _log_powers(grid: Wavelets, trials: Array) -> Array:
    """Return the log of the mean power, as (frequencies, trials)."""
    # An offset rings at the ends, where it would pass for a burst.
    spectra = grid.spectra(trials - trials.mean(axis=1, keepdims=True))
    parts = [
        powers(grid.bank.coefficients(spectra, batch)).mean(axis=2)
        for batch in grid.bank.batches(len(trials))
    ]
    return np.log(np.hstack(parts).T + np.finfo(float).tiny)


def _robust_scores(logs: Array, live: np.ndarray) -> Array:
    """Score (channels, bands, trials) among the live trials of each channel."""
    scores, spreads = np.zeros(logs.shape), np.zeros((*logs.shape[:2], 1))
    for channel in (used := np.flatnonzero(live.any(axis=1))):
        own = logs[channel][:, live[channel]]
        scores[channel][:, live[channel]] = own - np.median(own, axis=1, keepdims=True)
        spreads[channel, :, 0] = median_abs_deviation(own, axis=1, scale="normal")
    # With few trials, some channel's own spread is small by chance.
    floor = np.median(spreads[used], axis=0) if len(used) else 0.0
    return scores / np.maximum(np.maximum(spreads, floor), 1e-6)
