"""From Epochs to a labelled array of wavelet measures."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import mne
import numpy as np
import xarray as xr

from ..hosts.cells import Cell, Cells, Conditions
from ..hosts.labelled import labelled, units_of
from ..hosts.messages import log_level, logger, name_list, warn
from ..hosts.wavelets import Wavelets, are_live
from ..resampling.parallel import parallel_map, progress
from ..solvers.arrays import Array
from ..solvers.checks import as_count, is_auto
from ..solvers.filter_bank import Complex, phasors, powers
from ..solvers.memory import require_memory

#: Averages over each subset of the trials.
Mean = Callable[[np.ndarray], np.ndarray]


class _Measure(NamedTuple):
    """A function of the mean, the coefficients and the reference's; and its power of the units."""

    of: Callable[[Mean, Complex, Any], Array]
    power: int
    depends_on_count: bool = True


def _over_root(sizes: Array, squares: Array) -> Array:
    return sizes / np.sqrt(squares + np.finfo(float).tiny)


_MEASURES = {
    "itpc": _Measure(lambda mean, W, _: abs(mean(phasors(W))), 0),
    "itlc": _Measure(lambda mean, W, _: _over_root(abs(mean(W)), mean(powers(W))), 0),
    "ersp": _Measure(lambda mean, W, _: mean(powers(W)), 2, False),
    "evoked": _Measure(lambda mean, W, _: abs(mean(W)), 1),
    "amplitude": _Measure(lambda mean, W, _: mean(np.sqrt(powers(W))), 1, False),
    "induced": _Measure(lambda mean, W, _: (mean(np.sqrt(powers(W))) - abs(mean(W))).clip(0), 1),
    "phase_coherence": _Measure(lambda mean, W, R: abs(mean(phasors(W * R.conj()))), 0),
    "linear_coherence": _Measure(
        lambda mean, W, R: _over_root(abs(mean(W * R.conj())), mean(powers(W)) * mean(powers(R))), 0
    ),
}
_BASELINE_MODES = "ratio", "logratio", "percent", "zscore", "zlogratio", "mean"


def wavelet_measure(
    epochs: Any,
    measure: str = "itpc",
    *,
    freqs: Any = "auto",
    n_cycles: Any = "auto",
    decim: int | str = "auto",
    tmin: float | str | None = "auto",
    tmax: float | str | None = "auto",
    conditions: Conditions = "auto",
    reference: str | tuple[str, float, float] | None = None,
    n_trials: int | str | None = "auto",
    n_jobs: int | None = None,
    verbose: bool | str | int | None = None,
) -> xr.DataArray:
    """Measure each channel, frequency and time, over the trials of each subject and condition.

    Parameters
    ----------
    epochs : Epochs | list | dict
        One Epochs, a list or dict of subjects, or for each subject a list or dict of conditions.
    measure : str
        ``"itpc"``, ``"itlc"``, ``"ersp"``, ``"evoked"``, ``"amplitude"``, ``"induced"``,
        ``"phase_coherence"`` or ``"linear_coherence"``.
    freqs : "auto" | array-like
        In Hz. By default 24, on a log scale from the lowest that the epochs resolve to 40 Hz.
    n_cycles : "auto" | float | array-like
        As in MNE. By default up to 7, so that no wavelet is long beside the epochs.
    decim : "auto" | int
        The step between times, in samples. By default half the shortest wavelet's deviation.
    tmin, tmax : "auto" | float | None
        The window in s. ``"auto"`` leaves out where wavelets overhang the epochs; None keeps that.
    conditions : "auto" | list of str | None
        All events, these selections of the Epochs, or None to pool the trials.
    reference : str | (str, float, float) | None
        For coherence: a channel, at each frequency and time; or one channel, frequency and time.
    n_trials : "auto" | "subsets" | int | None
        Measures whose bias depends on the number of trials take this many from each cell, by
        default the smallest count. ``"subsets"`` averages over subsets of that count which cover
        all trials, and None takes each count as it is. Neither suits :func:`anova`.
    n_jobs : int | None
        The number of channels at once, as in joblib.
    verbose : bool | str | int | None
        MNE's log level.

    Returns
    -------
    array : xarray.DataArray
        Channel by frequency by time; by subject for a list or dict; by condition if there are
        several. Its ``attrs`` hold ``measure``, ``units``, ``n_trials`` and ``info``.
    """
    if not isinstance(measure, str) or measure.lower() not in _MEASURES:
        raise ValueError(f"measure must be one of {', '.join(_MEASURES)}, got {measure!r}.")
    kind, needs_reference = _MEASURES[measure.lower()], measure.lower().endswith("coherence")
    if reference is not None and not needs_reference:
        raise ValueError(f'{measure} takes no reference. Pass measure="phase_coherence" with it.')
    with log_level(verbose):
        cells = Cells(epochs, (mne.BaseEpochs,), conditions)
        names, grid = (
            cells.info.ch_names,
            Wavelets(cells.info, cells.times, freqs, n_cycles, decim, tmin, tmax),
        )
        source, point = grid.reference(reference) if needs_reference else (None, None)
        usable = _usable(cells, source)
        count = _common_count(cells, usable, n_trials) if kind.depends_on_count else None
        covers = is_auto(n_trials, "subsets")
        shape = *cells.shape, len(names), len(grid.freqs), len(grid.times)
        remedy = "Raise decim, or use fewer frequencies."
        require_memory(8 * np.prod(shape, dtype=float), f"An array of shape {shape}", remedy)
        values = np.full(shape, np.nan)
        for place, cell in progress("Wavelets", cells.cells.items()):
            trials = cell.trials(names)
            R = None if source is None else grid.of_reference(trials[:, source], point)
            channels = zip(trials.transpose(1, 0, 2), usable[place].T, strict=True)
            values[place] = parallel_map(
                partial(_of_channel, grid, kind, count, covers, R), channels, n_jobs=n_jobs
            )
    about = {
        "measure": measure.lower(),
        "units": units_of(cells.info, kind.power),
        "n_trials": count,
        "unequal_noise": kind.depends_on_count
        and (covers or count is None)
        and len({len(live) for live in usable.values()}) > 1,
    }
    array = labelled(values, cells.info, cells.labels, grid.axes, **about)
    return array.assign_coords(n_cycles=("frequency", grid.n_cycles))


def apply_baseline(
    array: xr.DataArray,
    baseline: tuple[float | None, float | None] | str = "auto",
    mode: str = "ratio",
) -> xr.DataArray:
    """Return a copy of a labelled array, relative to its mean over some times.

    Parameters
    ----------
    array : xarray.DataArray
        Any array with a mode ``"time"``.
    baseline : "auto" | tuple
        The first and the last time in s, where None is the array's own end. ``"auto"`` is the time
        before 0 s, less two deviations of each wavelet, so that the response does not leak in.
    mode : "ratio" | "logratio" | "percent" | "zscore" | "zlogratio" | "mean"
        As in :func:`mne.baseline.rescale`. Only the ratio stays non-negative.

    Returns
    -------
    array : xarray.DataArray
        The corrected copy. What is zero throughout stays zero.
    """
    if (
        not isinstance(array, xr.DataArray)
        or "time" not in array.indexes
        or mode not in _BASELINE_MODES
    ):
        raise ValueError(
            f"Need a DataArray with times, and a mode out of {', '.join(_BASELINE_MODES)}."
        )
    ordered = array.transpose(*(["frequency"] if "frequency" in array.dims else []), ..., "time")
    times, values = array["time"].values, ordered.values.astype(float)
    if mode not in ("mean", "zscore") and (values < 0).any():
        raise ValueError(
            f'A {mode} needs values that are not negative. Use mode="mean" or "zscore".'
        )
    is_flat, rows = ~values.any(axis=-1), values if "frequency" in array.dims else values[None]
    spans = _spans(array, baseline, len(rows), 1 + mode.startswith("z"))
    with np.errstate(invalid="ignore", divide="ignore"):
        for row, span in zip(rows, spans, strict=True):
            mne.baseline.rescale(row, times, span, mode, copy=False, verbose="error")
    values[is_flat] = 0.0
    corrected = ordered.copy(deep=False, data=values).transpose(*array.dims)
    if mode == "mean":
        return corrected
    return corrected.assign_attrs(
        units="", measure=f"{array.attrs.get('measure', 'values')} {mode}"
    )


def _spans(array: xr.DataArray, baseline: Any, count: int, fewest: int) -> list[Any]:
    """Return the baseline of each frequency, if it holds enough of the array's times."""
    times, reach = array["time"].values, np.zeros(count)
    if not is_auto(baseline) and np.shape(baseline) != (2,):
        raise ValueError(f'baseline must be "auto" or (start, stop) in s, got {baseline!r}.')
    if is_auto(baseline) and {"n_cycles", "frequency"} <= set(array.coords):
        reach = reach + (array["n_cycles"] / (np.pi * array["frequency"])).values
    start, stop = (None, 0) if is_auto(baseline) else baseline
    start, stops = (
        times[0] if start is None else start,
        (times[-1] if stop is None else stop) - reach,
    )
    is_short = np.sum((times >= start) & (times <= stops[:, None]), axis=1) < fewest
    if is_short.any() and reach.any():
        raise ValueError(
            f"Up to {np.atleast_1d(array['frequency'])[is_short].max():.3g} Hz, the wavelets reach "
            f"past 0 s from the array's first times, at {times[0]:.3g} s. Cut epochs that start "
            f"before {-2.5 * reach.max():.2g} s, select higher frequencies, or pass "
            "baseline=(None, 0) and accept that the response leaks into it."
        )
    if is_short.any():
        raise ValueError(
            f"The baseline {baseline} holds {('none', 'under two')[fewest - 1]} of the array's "
            f"times, {times[0]:.3g} to {times[-1]:.3g} s. Cut epochs that start earlier, or use "
            "fewer cycles."
        )
    return [(start, min(own, times[-1])) for own in stops]


def _of_channel(
    grid: Wavelets,
    kind: _Measure,
    count: int | None,
    covers: bool,
    R: Any,
    channel: tuple[Array, np.ndarray],
) -> Array:
    trials, usable = channel
    out = np.zeros((len(grid.freqs), len(grid.times)))
    if not (n := int(usable.sum())):
        return out
    shares, spectra = _subsets(n, count or n)[: None if covers else 1], grid.spectra(trials[usable])

    def mean(values: np.ndarray) -> np.ndarray:
        means = shares @ values.reshape(n, -1).view(float)
        return means.view(values.dtype).reshape(-1, *values.shape[1:])

    for batch in grid.bank.batches(n):
        W = grid.bank.coefficients(spectra, batch)
        out[batch] = kind.of(mean, W, None if R is None else R[usable, batch]).mean(axis=0)
    return out


@lru_cache
def _subsets(n: int, size: int) -> Array:
    """Return rows that each average ``size`` of n trials, and together cover them all."""
    members = np.resize(np.random.default_rng(0).permutation(n), (-(-n // size), size))
    shares = np.zeros((len(members), n))
    np.put_along_axis(shares, members, 1 / size, axis=1)
    return shares


def _usable(cells: Cells, source: int | None) -> dict[tuple[int, ...], np.ndarray]:
    """Return which trials of each channel count: not flat ones, and none if most are flat."""
    names, usable, lost = np.array(cells.info.ch_names), {}, []
    for place, cell in cells.cells.items():
        live = are_live(cell.trials(names.tolist()))
        if not live.any():
            raise ValueError(f"All trials are flat{_where(cell)}. Leave that recording out.")
        dead = 2 * live.sum(axis=0) < live.any(axis=1).sum()
        lost += [f"{name}{_where(cell)}" for name in names[dead]]
        if source is not None and dead[source]:
            raise ValueError(
                f"The reference {names[source]} is flat{_where(cell)}. Choose another."
            )
        usable[place] = live & ~dead & (True if source is None else live[:, [source]])
    if lost:
        warn(f"Zero stands for what is flat in most trials: {name_list(lost)}. Mark it as bad.")
    return usable


def _common_count(
    cells: Cells, usable: dict[tuple[int, ...], np.ndarray], asked: Any
) -> int | None:
    counts = {place: live.sum(axis=0) for place, live in usable.items()}
    least = {place: int(own[own > 0].min()) for place, own in counts.items()}
    place = min(least, key=least.__getitem__)
    has = f"There are only {least[place]} usable trials{_where(cells.cells[place])}"
    remedy = "Leave those out with conditions=[...], or pool the events with conditions=None."
    if least[place] < 2:
        raise ValueError(f"{has}, and this measure needs two. {remedy}")
    if asked is None:
        return None
    if not (is_auto(asked) or is_auto(asked, "subsets")):
        if not 2 <= as_count(asked) <= least[place]:
            raise ValueError(
                f'{has}. n_trials must be "auto", "subsets", None, or 2 to that, got {asked!r}.'
            )
        return asked
    if 2 * least[place] < np.median(list(least.values())):
        warn(f"{has}, which raises the noise floor of all. {remedy}")
    logger.info(f"Taking {least[place]} trials at a time from each subject and condition.")
    return least[place]


def _where(cell: Cell) -> str:
    return f" in {cell.name}" if cell.name else ""
