"""The error of a multiway model on entries that it was not given.

Wavelets and volume conduction make neighbouring entries share their noise, so a model that fits
noise would predict a single hidden entry well. Entries are therefore hidden together along such
modes: wholly, while two modes remain to place the holes, and otherwise in blocks.
"""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..evaluation.criteria import HIGHEST_ORDER, Curve
from ..hosts.messages import warn
from ..resampling.parallel import parallel_map, progress
from ..solvers.arrays import Array, Indices
from ..solvers.tensor.parafac import LeastSquares
from ..solvers.tensor.unfolded import Unfolded, khatri_rao

_LOSS = "Squared error of an entry"
# A mode is smooth if neighbouring residuals of a model of this rank correlate so much.
_PROBE_RANK, _CORRELATED, _PROBE_ENTRIES = 8, 0.2, 500_000
_ROUGH, _FULL, _PATIENCE = (1e-4, 30), (1e-6, 300), 2
# Smaller errors, as a share of the mean square, are the solver's.
_EXACT = 1e-9
# A surplus component raises a fold's error by far less than this factor.
_WILD = 1.5


def entry_curve(
    model: Any,
    array: xr.DataArray,
    tensor: Unfolded,
    orders: Indices | None,
    n_folds: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Curve, str]:
    """Return the errors, and what was hidden together. By default, orders rise while they help."""
    if sum(size > 1 for size in array.shape) < 2:
        raise ValueError(f"An array of shape {array.shape} has one component. Pass n_components=1.")
    whole, in_blocks = _smooth_modes(array, tensor, rng)
    folds = _folds(array.shape, whole, in_blocks, n_folds, rng)
    tasks = list(zip(np.unique(folds), rng.integers(2**32, size=n_folds), strict=False))
    tried = orders
    if tried is None:
        # There are at least two entries for each parameter.
        affordable = int(tensor.observed_share * array.size) // (2 * sum(array.shape))
        highest = max(min(model._highest_order(), affordable, HIGHEST_ORDER), 1)
        tried = 1 + np.arange(
            model._highest_trusted(tensor, highest, rng) if in_blocks else highest
        )
    errors: list[Any] = []
    for order in progress("Orders", tried.tolist()):
        errors.append(
            parallel_map(partial(_errors, model, tensor, folds, order), tasks, n_jobs=n_jobs)
        )
        past_best = len(errors) - 1 - simplest_place(np.transpose(errors)[0])
        if orders is None and past_best == _PATIENCE:
            break
    if orders is None and len(errors) == HIGHEST_ORDER and not past_best:
        warn(f"The best order is the highest that was tried, {HIGHEST_ORDER}. Pass higher orders.")
    held_out, training = np.transpose(errors, (2, 1, 0))
    is_used = ~np.isnan(held_out[:, 0])
    curve = Curve(tried[: len(errors)], held_out[is_used], training[is_used], _LOSS)
    notes = [
        f"{way} along {' and '.join(str(array.dims[n]) for n in modes)}"
        for way, modes in (("whole", whole), ("in blocks", in_blocks))
        if modes
    ]
    return curve, ", ".join(["entries", *notes])


def simplest_place(held_out: Array) -> int:
    """Return the first column of (folds, orders) within a standard error of the lowest mean.

    A fold that hides all that a subject shows of a component leaves that loading arbitrary. Its one
    wild error would outweigh the other folds, so it counts as that of the order before.
    """
    table = pd.DataFrame(held_out, copy=True)
    for before, own in pairwise(table):
        table[own] = table[own].mask(table[own] > _WILD * table[before], table[before])
    means = table.mean()
    return int((means <= means.min() + table.sem().fillna(0)[means.idxmin()]).idxmax())


def _errors(
    model: Any, tensor: Unfolded, folds: np.ndarray, order: int, task: Any
) -> tuple[float, float]:
    """Return the mean squared error of a fold's entries, and that of the others."""
    part, rng = tensor.without(folds == task[0]), np.random.default_rng([task[1], order])
    n_seen, n_all = (one.observed_share * one.matrix.size for one in (part, tensor))
    if n_seen == n_all or not part.energy:
        return np.nan, np.nan
    problem, descent = model._best_start(part, model._checked_order(order), rng, _ROUGH, _FULL, 1)
    seen, whole = (problem.error(descent.state, one) for one in (part, tensor))
    return max((whole - seen) / (n_all - n_seen), _EXACT * tensor.energy / n_all), seen / n_seen


def _smooth_modes(
    array: xr.DataArray, tensor: Unfolded, rng: np.random.Generator
) -> tuple[list[int], list[int]]:
    """Return the modes along which entries are hidden wholly, and those where blocks are."""
    smoothness, is_long = (
        np.array(tensor.theirs(_smoothness(tensor, rng))),
        np.array(array.shape) > 1,
    )
    if smoothness.max() > _CORRELATED:
        # Neighbours on the scalp need not be neighbours in the list.
        smoothness[[mode == "channel" for mode in array.dims]] += _CORRELATED + 0.1
    smooth = [int(n) for n in np.argsort(-smoothness) if smoothness[n] > _CORRELATED and is_long[n]]
    return smooth[: is_long.sum() - 2], smooth[is_long.sum() - 2 :]


def _folds(
    shape: tuple[int, ...],
    whole: list[int],
    in_blocks: list[int],
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return each entry's fold, to broadcast. In Latin squares, no slice is all hidden."""
    folds = np.zeros([1] * len(shape), np.int16)
    for n, size in enumerate(shape):
        if n not in whole:
            places = np.arange(size) * min(count, size) // size
            steps = rng.permutation(count)[places if n in in_blocks else rng.permutation(places)]
            folds = folds + steps.astype(np.int16).reshape(-1, *[1] * (len(shape) - n - 1))
            folds %= count
    return folds


def _smoothness(tensor: Unfolded, rng: np.random.Generator) -> list[float]:
    """Return the correlation of neighbouring residuals along each mode, in a part of the tensor."""
    X = tensor.matrix.reshape(tensor.shape)
    while X.size > _PROBE_ENTRIES:
        X = np.array_split(X, 3, int(np.argmax(X.shape)))[1]
    part = Unfolded(np.array(X, float, order="C"))
    if not part.energy > 0:
        return [0.0] * X.ndim
    rank = int(np.clip(X.size // (10 * sum(X.shape)), 1, _PROBE_RANK))
    problem = LeastSquares(part, rank, False)
    fit = problem.fit(problem.descend(problem.start(rng, 0), 1e-4, 50).state)
    residual = np.nan_to_num(X - (fit.core @ khatri_rao(fit.factors)).reshape(X.shape))
    return [_correlation(np.moveaxis(residual, n, 0)) for n in range(X.ndim)]


def _correlation(R: Array) -> float:
    return float(np.sum(R[1:] * R[:-1]) / (np.sum(R**2) or 1.0))
