"""From masked samples to standardised features, with the statistics to repeat it on new ones."""

from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from nilearn.signal import clean, high_variance_confounds
from numpy.typing import NDArray

from ..solvers.arrays import Matrix
from .messages import logger, warn
from .training_runs import TrainingRuns, run_means

_FILTERS = ("detrend", "low_pass", "high_pass")
_CHUNK_VALUES = 2**19
# What cleaning leaves of a feature is rounding if it is under this share of its variation.
_ROUNDING = 1e-6


class Stretch(NamedTuple):
    """Which samples are cleaned together, and their confounds."""

    samples: NDArray[np.bool_]
    confounds: Any


@dataclass(frozen=True)
class Cleaning:
    """A masker's temporal steps: the options of :func:`nilearn.signal.clean`, and its own."""

    options: dict[str, Any] = field(default_factory=dict)
    standardize: bool = False
    high_variance: bool = False
    runs: Any = None
    lengths: tuple[int, ...] = ()

    @classmethod
    def take_from(cls, masker: Any, lengths: list[int]) -> Cleaning:
        """Read a masker's temporal steps and turn them off. ``lengths`` are those of the images."""
        given = masker.get_params()
        options = {name: given[name] for name in _FILTERS if given.get(name)}
        if options:
            options |= {"t_r": given["t_r"]} | (given.get("clean_args") or {})
        # An integer dtype would round the maps to zero.
        off = dict.fromkeys(("standardize", "low_pass", "high_pass", "runs", "clean_args", "dtype"))
        off |= {"detrend": False, "high_variance_confounds": False}
        masker.set_params(**{name: off[name] for name in off if name in given})
        standardize, high_variance = bool(given["standardize"]), given["high_variance_confounds"]
        return cls(options, standardize, high_variance, given.get("runs"), tuple(lengths))

    def runs_of(self, groups: Matrix) -> Matrix:
        """Return each sample's run: its group, or without groups its 4D image."""
        if groups.any() or min(self.lengths, default=1) == 1:
            return groups
        return self._images

    @property
    def _images(self) -> Matrix:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def stretches(self, groups: Matrix, confounds: Any) -> list[Stretch]:
        """Return the stretches that are cleaned on their own; none if there is nothing to do."""
        images = self._images
        is_one_run = len(self.lengths) == 1 and self.runs is None and not groups.any()
        if isinstance(confounds, str | PathLike) and is_one_run and not self.high_variance:
            return [Stretch(images == 0, confounds)]
        if isinstance(confounds, list | tuple) and len(confounds) == len(self.lengths) < len(
            images
        ):
            return [
                Stretch(images == k, confounds_table(own, self.lengths[k]))
                for k, own in enumerate(confounds)
            ]
        if self.runs is not None and len(self.runs) == len(groups):
            runs = np.asarray(self.runs)
        elif self.runs is not None and not groups.any():
            raise ValueError(
                f"The masker has runs for {len(self.runs)} volumes, but the images hold "
                f"{len(groups)}. Pass the runs to fit as groups, which follow any subset."
            )
        elif self.runs is not None or self.options:
            runs = self.runs_of(groups)
        elif confounds is not None or self.high_variance:
            runs = np.zeros_like(groups)
        else:
            return []
        table = None if confounds is None else confounds_table(confounds, len(groups))
        return [
            Stretch(runs == k, None if table is None else table[runs == k]) for k in np.unique(runs)
        ]


@dataclass(frozen=True)
class Standardised:
    """The usable features, each a row of X with unit variance, and every feature's statistics.

    ``runs`` is None unless runs lost offsets or drifts, which new samples would still have.
    If X is a choice of samples, ``offsets`` and ``sizes`` are its statistics within the whole.
    """

    X: NDArray[np.float32]
    usable: NDArray[np.intp]
    mean: Matrix
    scale: Matrix
    runs: TrainingRuns | None
    offsets: Matrix | float = 0.0
    sizes: Matrix | float = 1.0


def standardise(
    data: Matrix,
    cleaning: Cleaning,
    confounds: Any,
    groups: Matrix,
    y: Matrix,
    *,
    centre: bool = False,
) -> Standardised:
    """Clean and standardise (samples, features), leaving out missing and constant features.

    ``centre`` takes out the mean of each run, even if the cleaning does not ask for it.
    """
    highest, lowest = data.max(axis=0), data.min(axis=0)
    finite = np.isfinite(highest) & np.isfinite(lowest)
    usable = np.flatnonzero(finite & (highest > lowest))
    report_unusable(len(finite), int(np.sum(~finite)), len(usable))
    stretches = cleaning.stretches(groups, confounds)
    if cleaning.high_variance:
        stretches = [_with_high_variance(stretch, data, usable) for stretch in stretches]
    # If the target differs only between the stretches, their means are the signal.
    keep_means = not any(np.ptp(y[stretch.samples]) for stretch in stretches)
    in_runs = not keep_means and (len(stretches) > 1 or bool(cleaning.options))
    centred = cleaning.runs_of(groups) if centre else None
    X, n_kept = np.empty((len(usable), len(data)), np.float32), 0
    mean, scale = np.zeros(len(finite)), np.zeros(len(finite))
    for features in in_chunks(usable, len(data)):
        chunk = data.take(features, axis=1).astype(float)
        mean[features] = chunk.mean(axis=0)
        chunk -= mean[features]
        unit = chunk.std(axis=0)
        chunk /= unit
        spread = np.ones(len(features))
        if centred is not None:
            chunk -= run_means(chunk, centred)
        if stretches or centred is not None:
            spread = _clean(chunk, cleaning, stretches, keep_means)
            chunk /= np.maximum(chunk.std(axis=0), _ROUNDING)
        kept = spread > _ROUNDING
        scale[features] = unit * spread * kept
        X[n_kept : n_kept + kept.sum()] = chunk.T[kept]
        n_kept += int(kept.sum())
    if not n_kept:
        raise ValueError(
            "Nothing is left of the data after cleaning. Use fewer confounds, or longer runs."
        )
    X, lengths = X[:n_kept], [int(stretch.samples.sum()) for stretch in stretches]
    if centred is not None:
        in_runs, lengths = True, np.bincount(centred).tolist()
    runs = TrainingRuns.of(X.T, np.ones(n_kept, X.dtype), lengths) if in_runs else None
    return Standardised(X, np.flatnonzero(scale), mean, np.where(scale, scale, 1.0), runs)


def in_chunks(features: NDArray[np.intp], n_samples: int) -> list[NDArray[np.intp]]:
    """Split features into parts whose samples stay in the cache."""
    return np.array_split(features, 1 + len(features) * n_samples // _CHUNK_VALUES)


def of_samples(data: Standardised, kept: NDArray[np.bool_]) -> Standardised:
    """Choose samples, and standardise them anew."""
    if kept.all():
        return data
    X, offsets, sizes = data.X[:, kept], np.zeros(len(data.mean)), np.ones(len(data.mean))
    means, spreads = X.mean(axis=1, keepdims=True), X.std(axis=1, keepdims=True)
    varies = spreads[:, 0] > 1e-4
    report_unusable(len(X), 0, int(varies.sum()))
    X, usable = np.ascontiguousarray((X - means)[varies] / spreads[varies]), data.usable[varies]
    offsets[usable], sizes[usable] = means[varies, 0], spreads[varies, 0]
    return replace(data, X=X, usable=usable, offsets=offsets, sizes=sizes)


def check_target_survives(cleaning: Cleaning, groups: Matrix, y: Matrix) -> None:
    """Warn if the filters remove most of what follows the target, as from a block of each class."""
    if not any(cleaning.options.get(name) for name in _FILTERS):
        return
    stretches = cleaning.stretches(groups, None)
    design = pd.get_dummies(pd.DataFrame(y)).to_numpy(float, copy=True)
    before = sum(own.samples.sum() * design[own.samples].var(axis=0).sum() for own in stretches)
    after = len(design) * np.sum(_clean(design, cleaning, stretches, keep_means=False) ** 2)
    if after < before / 2:
        warn(
            f"The masker's filters remove {1 - after / before:.0%} of whatever follows the target. "
            "If these are chosen volumes, clean the whole runs first with nilearn.image.clean_img, "
            "and use a masker without temporal steps."
        )


def clean_runs(data: Matrix, cleaning: Cleaning, runs: Matrix) -> None:
    """Clean new, standardised runs in place. Gaps first take the values next to them in time."""
    if not (finite := np.isfinite(data)).all():
        # Any other value would be a spike in a run with an offset, and tilt its trend.
        known = pd.DataFrame(data).where(finite)
        data[:] = known.groupby(runs).ffill().groupby(runs).bfill().fillna(0.0)
    _clean(data, cleaning, [Stretch(runs == k, None) for k in np.unique(runs)], keep_means=False)


def report_unusable(n_features: int, n_missing: int, n_usable: int) -> None:
    """Say which features are left out, and raise if that is all of them."""
    if not n_usable:
        raise ValueError(
            f"None of the {n_features} features varies and is finite in all samples. Check that "
            "the mask lies on the images (their affines may differ), and that no sample is all NaN."
        )
    if n_missing:
        warn(f"Leaving out {n_missing} of {n_features} features, which are NaN in some samples.")
    if n_constant := n_features - n_missing - n_usable:
        message = f"Leaving out {n_constant} of {n_features} features, which are constant."
        if n_constant > n_usable:
            warn(f"{message} Check that the mask lies on the images.")
        else:
            logger.info(message)


def confounds_table(confounds: Any, n_samples: int, kept: Any = slice(None)) -> Matrix:
    """Return the confounds as numbers, with indicators for text. Only ``kept`` rows need values."""
    if isinstance(confounds, str | PathLike):
        raise TypeError(
            "confounds is a path. Read the columns that you want with pandas, or with "
            "nilearn.interfaces.fmriprep.load_confounds."
        )
    table = pd.DataFrame(confounds)
    if len(table) != n_samples:
        raise ValueError(f"confounds has {len(table)} rows, but there are {n_samples} samples.")
    if len(missing := table.columns[table.iloc[kept].isna().any()]):
        raise ValueError(f"The confound {missing[0]!r} has NaN. Fill it, or leave that column out.")
    return pd.get_dummies(table, drop_first=True).astype(float).fillna(0.0).to_numpy()


def _with_high_variance(stretch: Stretch, data: Matrix, usable: Matrix) -> Stretch:
    found = high_variance_confounds(data[np.ix_(stretch.samples, usable)])
    both = found if stretch.confounds is None else np.hstack([stretch.confounds, found])
    return Stretch(stretch.samples, both)


def _clean(chunk: Matrix, cleaning: Cleaning, stretches: list[Stretch], keep_means: bool) -> Matrix:
    """Clean the features in place, and return their deviation before any run is scaled."""
    options = {"detrend": False, "standardize": None} | cleaning.options
    for samples, confounds in stretches:
        mean = chunk[samples].mean(axis=0)
        try:
            part = clean(chunk[samples] - mean, confounds=confounds, **options)
        except ValueError as error:
            error.add_note(
                f"Check {confounds}: pass only the columns that you want, with no NaN."
                if isinstance(confounds, str | PathLike)
                else f"This was in cleaning a run of {samples.sum()} volumes. Filters need whole "
                "runs: clean them first with nilearn.image.clean_img, and then select volumes."
            )
            raise
        chunk[samples] = part - part.mean(axis=0) + mean * keep_means
    spread = chunk.std(axis=0)
    for samples, _ in stretches if cleaning.standardize and not keep_means else ():
        chunk[samples] /= np.maximum(chunk[samples].std(axis=0), _ROUNDING)
    return spread
