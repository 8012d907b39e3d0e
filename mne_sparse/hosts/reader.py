"""The one way into a decomposition and out of it, for every kind of input."""

from dataclasses import replace
from typing import Any

import mne
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..solvers.arrays import Indices, Matrix
from .channels import scales_by_type
from .cleaning import check_target_survives, report_unusable, standardise
from .epochs import loaded
from .images import holds_images
from .layouts import ImageLayout, Layout, is_collection, listed
from .messages import name_list, warn
from .recordings import SENSORS, SOURCES, SensorLayout, SourceLayout
from .samples import Samples, are_runs, numbered, runs_of, without_bad
from .training_runs import TrainingRuns, run_means


def layout_of(data: Any, mask: Any, as_trials: bool) -> Layout:
    """Return the adapter for these data."""
    first = next(iter(listed(data)), None)
    if type(first).__module__.startswith("mne.") and not isinstance(first, SENSORS + SOURCES):
        raise TypeError(
            f"Need Raw, Epochs, Evoked or a source estimate, got {type(first).__name__}. Pass its "
            "values as an array of samples by features."
        )
    if not isinstance(first, SENSORS) and holds_images(first):
        return ImageLayout(data, mask)
    if mask is not None:
        raise ValueError(f"A mask needs images, but the data are {type(first).__name__}.")
    if isinstance(first, SENSORS):
        return SensorLayout(data, as_trials)
    return SourceLayout(data, as_trials) if isinstance(first, SOURCES) else Layout()


class Reader:
    """Reads new data as it read the first: the same features, cleaning and units.

    Parameters
    ----------
    data, mask
        The first data, and what takes features from images.
    y : array-like | None
        A target. If it has an entry for each trial of M/EEG, those are the samples.
    centre_runs : bool
        Whether runs of images or arrays lose their means, unless a masker has temporal steps.
    """

    def __init__(self, data: Any, mask: Any, y: Any = None, centre_runs: bool = True) -> None:
        as_trials = y is not None and np.asarray(y).shape[:1] == (_count_trials(data),)
        self.layout = layout_of(data, mask, as_trials)
        self._may_centre = centre_runs
        #: Set if runs are cleaned: by centring alone, or else by the masker's steps.
        self._runs: TrainingRuns | None = None
        self._centres = False
        self._statistics: tuple[Any, Any] = 0.0, 1.0

    def learn(
        self, data: Any, groups: ArrayLike | None, owner: BaseEstimator | None = None, y: Any = None
    ) -> Samples:
        """Read the first data, less what is marked as bad, and settle how to read the next."""
        rows = self.layout.read(data, owner, reset=True)
        self.n_samples, self.n_features = rows.X.shape
        samples = without_bad(numbered(rows, groups), rows)
        if y is not None and len(y) != len(rows.X):
            raise ValueError(f"y has {len(y)} values, but the data hold {len(rows.X)} samples.")
        if len(samples.X) < 2:
            raise ValueError(f"The data hold {len(samples.X)} sample(s), and 2 are the least.")
        cleaning = self.layout.cleaning
        if cleaning.options or cleaning.standardize or cleaning.high_variance:
            X = self._learn_cleaning(samples, rows.lengths, y)
        else:
            self.usable = self._find_usable(samples)
            X = self._picked(samples.X)
            # The offsets of runs would otherwise be the first components.
            self._centres = self._may_centre and are_runs(self.layout, samples, rows, y)
            if self._centres:
                X = self._learn_centring(X, runs_of(samples, rows.lengths))
        self.scale = _type_scales(X, self.layout.types, self.usable)
        if isinstance(self.layout, SensorLayout):
            self.layout.needed = [self.layout.name(feature) for feature in self.usable]
        return replace(samples, X=self._scaled(X))

    def read(
        self,
        data: Any,
        groups: ArrayLike | None = None,
        owner: BaseEstimator | None = None,
        *,
        with_bad: bool = True,
        is_selection: bool = False,
        with_offsets: bool = False,
    ) -> Samples:
        """Read new data. ``is_selection`` says that an image may hold chosen volumes, not a run."""
        rows = self.layout.read(data, owner)
        samples = numbered(rows, groups)
        samples = samples if with_bad else without_bad(samples, rows)
        X = self._picked(samples.X)
        if not np.isfinite(X.sum()):
            self._refuse_missing(X, samples.rows, self.usable)
        (mean, scale), cleaning = self._statistics, self.layout.cleaning
        is_part = groups is None and (min(rows.lengths) == 1 or is_selection)
        if self._runs is None or with_offsets:
            X = (X - mean) / scale if cleaning.standardize else X
        elif is_part or not self._runs.are_whole(runs := runs_of(samples, rows.lengths)):
            self._runs.check_no_offsets((X - mean) / scale)
            X = (X - mean) / (scale if cleaning.standardize else 1)
        elif self._centres:
            X = X - run_means(X, runs)
        else:
            X = self._clean_runs(replace(samples, X=X), rows.lengths)
        return replace(samples, X=self._scaled(X))

    def whole(self, data: Any, samples: Samples, groups: Any, owner: BaseEstimator) -> Matrix:
        """Return these samples of the data with any offsets that were taken from their runs."""
        return self.read(data, groups, owner, with_offsets=True).X if self._centres else samples.X

    def full(self, maps: Matrix) -> Matrix:
        """Return maps of the usable features on all features, with zeros for the rest."""
        if len(self.usable) == self.n_features:
            return maps
        whole = np.zeros((*maps.shape[:-1], self.n_features))
        whole[..., self.usable] = maps
        return whole

    def wrap(self, maps: Matrix, in_units: bool = False) -> Any:
        """Return maps of the usable features in the input's form, and in its units if asked."""
        return self.layout.wrap(self.full(maps * self.scale if in_units else maps))

    def restore(self, data: Any, X: Matrix, keep_rest: bool, owner: BaseEstimator) -> Any:
        """Return a copy of the data with these samples. Unused features are kept, or are zero."""
        whole = self.full(X if np.isscalar(self.scale) else X * self.scale)
        if keep_rest and len(self.usable) < self.n_features and self.layout.masker is None:
            unused = np.setdiff1d(np.arange(self.n_features), self.usable)
            whole[:, unused] = self.layout.read(data, owner).X[:, unused]
        return self.layout.restore(data, whole, keep_rest)

    def _picked(self, X: Matrix) -> Matrix:
        return X if len(self.usable) == X.shape[1] else X[:, self.usable]

    def _scaled(self, X: Matrix) -> Matrix:
        return X if np.isscalar(self.scale) else X / self.scale

    def _find_usable(self, samples: Samples) -> Indices:
        highest, lowest = samples.X.max(axis=0), samples.X.min(axis=0)
        finite = np.isfinite(highest) & np.isfinite(lowest)
        if self.layout.masker is None and not finite.all():
            self._refuse_missing(samples.X, samples.rows, np.arange(self.n_features))
        usable = np.flatnonzero(finite & (highest > lowest))
        if isinstance(self.layout, SensorLayout) and 0 < len(usable) < len(finite):
            if flat := set(self.layout.info.ch_names).difference(
                map(self.layout.name, usable.tolist())
            ):
                warn(f"Leaving out {name_list(sorted(flat))}: flat. Mark such channels as bad.")
        else:
            report_unusable(len(finite), int(np.sum(~finite)), len(usable))
        return usable

    def _refuse_missing(self, X: Matrix, rows: Indices, features: Indices) -> None:
        for row, column in np.argwhere(~np.isfinite(X))[:1]:
            raise ValueError(
                f"The data hold NaN or inf in {self.layout.name(features[column])} at sample "
                f"{rows[row]}. Leave out that sample or that feature."
            )

    def _learn_centring(self, X: Matrix, runs: Indices) -> Matrix:
        mean, X = X.mean(axis=0, dtype=float), X - run_means(X, runs)
        spread = np.sqrt(np.einsum("ij,ij->j", X, X, dtype=float) / len(X))
        self._statistics = mean, np.where(spread > 0, spread, np.inf)
        self._runs = TrainingRuns.of(X, self._statistics[1], np.bincount(runs))
        return X

    def _learn_cleaning(self, samples: Samples, lengths: list[int], y: Any) -> Matrix:
        cleaning, runs = self.layout.cleaning, runs_of(samples, lengths)
        values = (
            np.arange(len(runs))
            if y is None
            else pd.factorize(np.reshape(y, (len(y), -1))[:, 0])[0]
        )
        if cleaning.runs is None and len(set(zip(runs, values, strict=True))) == runs.max() + 1:
            # Groups with one target each are subjects, unless their series are to be filtered.
            runs = runs if cleaning.options else 0 * runs
        found = standardise(samples.X, cleaning, None, runs, values)
        if y is not None:
            check_target_survives(cleaning, runs, y)
        self.usable, self._runs = found.usable, found.runs
        if cleaning.high_variance and found.runs is None:
            self._runs = TrainingRuns.of(found.X.T, np.ones(len(found.X)), np.bincount(runs))
        self._statistics = found.mean[found.usable], found.scale[found.usable]
        if cleaning.standardize:
            return found.X.T
        return found.X.T * self._statistics[1] + (0 if self._runs else self._statistics[0])

    def _clean_runs(self, samples: Samples, lengths: list[int]) -> Matrix:
        cleaning = replace(self.layout.cleaning, runs=None, lengths=tuple(lengths))
        runs = runs_of(samples, lengths)
        found = standardise(samples.X, cleaning, None, runs, np.arange(len(runs)))
        X = np.zeros(samples.X.shape, np.float32)
        X[:, found.usable] = found.X.T
        return X if cleaning.standardize else X * found.scale


def _count_trials(data: Any) -> int:
    items = listed(data)
    if not all(isinstance(item, (mne.BaseEpochs, mne.Evoked, *SOURCES)) for item in items):
        return -1
    if not (is_collection(data) or isinstance(data, mne.BaseEpochs)):
        return -1
    return sum(len(loaded(item)) if isinstance(item, mne.BaseEpochs) else 1 for item in items)


def _type_scales(X: Matrix, types: Any, usable: Indices) -> Any:
    """Return the deviation of each feature's channel type, or 1 if there is only one type."""
    if types is None or len(set(types[usable])) == 1:
        return 1.0
    return scales_by_type(X.var(axis=0), types[usable])
