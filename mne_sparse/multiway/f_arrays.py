"""F arrays over conditions and groups of subjects.

At each point, an effect is tested within one stratum of the design: the subjects' means, or the
differences within subjects. With orthonormal contrasts D for the effect and N for the stratum's
other effect, and the stratum's data y cleared of N and scaled to unit length,

    F = (|D y|^2 / rank D) / ((1 - |D y|^2 - |N y|^2) / the error's degrees of freedom)

A permutation reorders the columns of D and N, so it costs one thin product with the data. So does
turning some subjects' signs, which unlike a permutation keeps each group's own noise.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import mne
import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats
from scipy.linalg import helmert, orth

from ..evaluation.results import Tabled
from ..hosts.labelled import as_tensor
from ..hosts.messages import log_level, name_list, warn
from ..resampling.parallel import parallel_map
from ..solvers.arrays import Array, Indices
from ..solvers.stopping import stop_if_abandoned
from .maximum import check_test, family_p_values, family_threshold

# A stratum with less than this share of the data's squares holds only rounding.
_ROUNDING = 1e-26
# All permutations of a run of points are one product, of about this many entries.
_PRODUCTS, _FEWEST_POINTS, _N_TASKS = 2**20, 64, 32
# Groups differ in their noise if a test on so many points says so at this level.
_NOISE_POINTS, _NOISE_LEVEL, _BEYOND_DOUBT = 2000, 0.05, 1e-3
# Random signs need a few subjects in each group, and noise that is about symmetric.
_FEWEST_TO_TURN, _MOST_SKEW, _ENOUGH_FOR_SKEW = 5, 0.5, 200


@dataclass(frozen=True, repr=False)
class Anova(Tabled):
    """The effects, by their names: ``"condition"``, ``"group"`` and ``"interaction"``.

    Attributes
    ----------
    f : dict of xarray.DataArray
        The F arrays, with the modes of the data other than subject and condition.
    p_values : dict of xarray.DataArray
        Corrected for all points of an effect.
    thresholds : dict of float
        The F above which a point is significant.
    degrees_of_freedom : dict of tuple
        Those of the effect, and of its error.
    level : float
        The family-wise error rate of each effect.
    """

    f: dict[str, xr.DataArray]
    p_values: dict[str, xr.DataArray]
    thresholds: dict[str, float]
    degrees_of_freedom: dict[str, tuple[int, int]]
    level: float

    def to_data_frame(self) -> pd.DataFrame:
        """Return each effect's highest F, its place and p-value, and the significant points."""
        rows = {}
        for name, F in self.f.items():
            place, p = np.unravel_index(F.values.argmax(), F.shape), self.p_values[name].values
            rows[name] = {
                "F": F.values[place],
                "threshold": self.thresholds[name],
                "p_value": p[place],
                "n_significant": np.count_nonzero(p <= self.level),
            } | {mode: F[mode].values[i] for mode, i in zip(F.dims, place, strict=True)}
        return pd.DataFrame.from_dict(rows, "index").rename_axis("effect")

    def _summary(self) -> str:
        return ", ".join(f"{name} p = {float(p.min()):.3g}" for name, p in self.p_values.items())


class _Effect(NamedTuple):
    """Orthonormal rows, over subjects by conditions, and how MNE's shuffle permutes those."""

    stratum: Array
    tested: Array
    other: Array
    permuted: Callable[[Indices], Indices]

    @property
    def contrasts(self) -> np.ndarray:
        return np.vstack([self.tested, self.other], dtype=np.float32)


def anova(
    array: Any,
    groups: Any = None,
    *,
    level: float = 0.05,
    n_permutations: int = 1000,
    n_jobs: int | None = None,
    rng: int | np.random.Generator | None = 0,
    verbose: bool | str | int | None = None,
) -> Anova:
    """Test each point for a difference between conditions, between groups, and their interaction.

    Conditions are repeated measures. Thresholds are those of the maximum F, under MNE's
    permutations: of the conditions within each subject, or of whole subjects. If groups differ in
    their noise, a difference between them is tested by random signs of the subjects instead.

    Parameters
    ----------
    array : xarray.DataArray | list | dict
        An array with a mode ``"subject"``, and ``"condition"`` or ``groups`` or both; or what
        :func:`as_array` makes one of.
    groups : array-like | dict | pandas.Series | None
        The group of each subject, in turn or by the subjects' labels.
    level : float
        The family-wise error rate of each effect.
    n_permutations : int
        The number of permutations.
    n_jobs : int | None
        The number of threads, as in joblib.
    rng : int | numpy.random.Generator | None
        The seed of the permutations.
    verbose : bool | str | int | None
        MNE's log level.

    Returns
    -------
    result : Anova
        The F arrays, which :class:`Parafac` can decompose, and their significance.
    """
    check_test(level, n_permutations)
    array = as_tensor(array, None)
    if "subject" not in array.dims:
        raise ValueError(
            f'Need a mode "subject", got {array.dims}. Pass a list or dict of subjects to '
            "wavelet_measure, or name the modes with xarray.DataArray."
        )
    if array.attrs.get("unequal_noise"):
        raise ValueError(
            "The cells of this array come from different numbers of trials, so their noise differs "
            'and the test would give false alarms. Measure it with n_trials="auto".'
        )
    array = array if "condition" in array.dims else array.expand_dims("condition")
    array = array.transpose("subject", "condition", ...)
    numbers = _group_numbers(groups, array)
    effects = _effects(numbers, array.shape[1])
    Y = np.asarray(array.values, float).reshape(array.shape[0] * array.shape[1], -1)
    if not (is_whole := np.isfinite(Y.sum(axis=1)).reshape(array.shape[:2]).all(axis=1)).all():
        names = name_list(list(map(str, array["subject"].values[~is_whole])))
        raise ValueError(f'Subjects {names} have missing entries. Use array.dropna("subject").')
    points, generator = array.isel(subject=0, condition=0, drop=True), np.random.default_rng(rng)
    result = Anova({}, {}, {}, {}, level)
    for name, effect in effects.items():
        seed, contrasts = int(generator.integers(2**32)), effect.contrasts
        with log_level(verbose):
            if name != "condition" and _differ_in_noise(Y, effect, numbers):
                versions = contrasts[:, None] * _signs(array.shape[:2], n_permutations, seed)
            else:
                orders = _shuffles(len(Y), n_permutations, seed)
                versions = contrasts[:, [effect.permuted(order) for order in orders]]
            F, maxima, dfs = _test(Y, effect, versions, n_jobs)
        for store, measure, values in (
            (result.f, "F", F),
            (result.p_values, "p", family_p_values(F, maxima)),
        ):
            made = points.copy(deep=False, data=values.reshape(points.shape)).rename(
                f"{measure} of {name}"
            )
            store[name] = made.assign_attrs(measure=measure, units="")
        result.thresholds[name], result.degrees_of_freedom[name] = (
            family_threshold(maxima, level),
            dfs,
        )
        if np.mean(np.isclose(maxima, maxima.max(), rtol=1e-4)) > level:
            warn(
                f"Too few subjects, or no variation: no effect of {name} can reach level {level:g}."
            )
    return result


def _group_numbers(groups: Any, array: xr.DataArray) -> Indices:
    subjects = array["subject"].values.tolist()
    if groups is None:
        return np.zeros(len(subjects), np.intp)
    groups = groups.to_series() if isinstance(groups, xr.DataArray) and groups.indexes else groups
    is_by_label = isinstance(groups, Mapping) or (
        isinstance(groups, pd.Series) and not isinstance(groups.index, pd.RangeIndex)
    )
    names = pd.Series(
        [groups.get(subject) for subject in subjects]
        if is_by_label
        else np.ravel(np.asarray(groups, object))
    )
    if len(names) != len(subjects) or names.isna().any() or names.nunique() < 2:
        raise ValueError(
            "groups needs one of two or more groups for each subject: "
            f"{name_list(list(map(str, subjects)))}. Got {name_list(list(map(str, names)))}."
        )
    return pd.factorize(names)[0]


def _effects(groups: Indices, n_conditions: int) -> dict[str, _Effect]:
    n, n_groups = len(groups), groups.max() + 1
    if n <= n_groups or n_groups == n_conditions == 1:
        raise ValueError(
            "Need two or more conditions or groups, and more subjects than groups. Got "
            f"{n_conditions} conditions, {n_groups} groups and {n} subjects."
        )
    members = np.eye(n_groups)[groups]
    between = orth(members - members.mean(axis=0), 1e-9).T if n_groups > 1 else np.empty((0, n))
    rows = helmert(n_conditions, full=True)
    mean, within, places = rows[:1], rows[1:], np.arange(n * n_conditions).reshape(n, -1)
    condition, interaction = np.kron(np.full(n, n**-0.5), within), np.kron(between, within)

    def of_conditions(order: Indices) -> Indices:
        return (places[:, :1] + order.reshape(n, -1).argsort(axis=1)).ravel()

    def of_subjects(order: Indices) -> Indices:
        return places[order[::n_conditions].argsort()].ravel()

    inside = np.kron(np.eye(n), within)
    effects = {
        "condition": _Effect(inside, condition, interaction, of_conditions),
        "group": _Effect(
            np.kron(np.eye(n), mean),
            np.kron(between, mean),
            np.kron(np.full(n, n**-0.5), mean),
            of_subjects,
        ),
        "interaction": _Effect(inside, interaction, condition, of_subjects),
    }
    return {name: effect for name, effect in effects.items() if len(effect.tested)}


def _differ_in_noise(Y: Array, effect: _Effect, groups: Indices) -> bool:
    """Tell whether the residuals' size depends on the group. Warn if signs will not mend that."""
    counts, fitted = np.bincount(groups), np.vstack([effect.tested, effect.other])
    some = Y[:, :: 1 + Y.shape[1] // _NOISE_POINTS]
    residuals = (effect.stratum.T @ effect.stratum - fitted.T @ fitted) @ some
    residuals = residuals[:, _squares(residuals) > _ROUNDING * _squares(some)]
    residuals /= np.sqrt(_squares(residuals))
    sizes = (residuals**2).reshape(len(groups), -1).sum(axis=1)
    levels = [
        np.log(sizes[groups == k] * count / (count - 1) + _ROUNDING)
        for k, count in enumerate(counts)
        if count > 1
    ]
    p = stats.f_oneway(*levels).pvalue if len(levels) > 1 and any(map(np.ptp, levels)) else 1.0
    if p < _BEYOND_DOUBT:
        _warn_if_signs_fail(residuals, counts)
    return bool(p < _NOISE_LEVEL)


def _warn_if_signs_fail(residuals: Array, counts: Indices) -> None:
    if counts.min() < _FEWEST_TO_TURN:
        warn(
            f"The groups differ in noise, and one has under {_FEWEST_TO_TURN} subjects, so false "
            "alarms can far exceed the level. Add subjects, or leave that group out."
        )
    elif residuals.size >= _ENOUGH_FOR_SKEW and abs(stats.skew(residuals, axis=None)) > _MOST_SKEW:
        warn(
            "The groups differ in noise, and the noise is skewed, so false alarms can far exceed "
            "the level. For power or amplitude, test the logarithm."
        )


def _signs(shape: tuple[int, ...], count: int, seed: int) -> np.ndarray:
    """Return versions of a sign for each subject, over their conditions; the first turns none."""
    signs = np.random.default_rng(seed).choice(np.array([-1, 1], np.float32), (count, shape[0]))
    signs[0] = 1
    return signs.repeat(shape[1], axis=1)


def _test(
    Y: Array, effect: _Effect, versions: np.ndarray, n_jobs: int | None
) -> tuple[Array, Array, tuple[int, int]]:
    """Return F at each point, its maximum under each version, and the degrees of freedom.

    ``versions`` are the contrasts, as (contrasts, versions, observations); the data's own is first.
    """
    stratum, tested, other, _ = effect
    dfs = len(tested), len(stratum) - len(tested) - len(other)
    rest, shuffled = stratum.T @ stratum - other.T @ other, versions.reshape(-1, len(Y))

    def of_points(part: slice) -> tuple[Array, Array]:
        y, floor = rest @ Y[:, part], _ROUNDING * _squares(Y[:, part]) + np.finfo(float).tiny
        y *= (totals := _squares(y)) > floor
        effects = tested @ y
        F = _squares(effects) / np.maximum(_squares(y - tested.T @ effects), floor)
        unit = (y / np.sqrt(totals + floor)).astype(np.float32)
        products = (shuffled @ unit).reshape(*versions.shape[:2], -1)
        shares = _squares(products[: dfs[0]])
        if len(other):
            shares /= np.maximum(1 - _squares(products[dfs[0] :]), np.float32(1e-6))
        return F * dfs[1] / dfs[0], shares.max(axis=1)

    def of_task(points: range) -> tuple[Array, Array]:
        parts, shares = [], np.zeros(versions.shape[1])
        for start in points[::step]:
            stop_if_abandoned()
            F, highest = of_points(slice(start, min(start + step, points.stop)))
            parts.append(F)
            np.maximum(shares, highest, out=shares)
        return np.concatenate(parts), shares

    step, points = max(_PRODUCTS // len(shuffled), _FEWEST_POINTS), range(Y.shape[1])
    size = max(-(-len(points) // _N_TASKS), step)
    tasks = [points[start : start + size] for start in points[::size]]
    found = parallel_map(of_task, tasks, n_jobs=n_jobs, description="Points")
    F, shares = np.concatenate([own for own, _ in found]), np.max([own for _, own in found], axis=0)
    maxima = shares / np.maximum(1 - shares, 1e-30) * dfs[1] / dfs[0]
    # Rounding in single precision must not part the data from the permutations that equal them.
    return F, np.where(np.isclose(shares, shares[0], rtol=1e-5), F.max(), maxima), dfs


def _shuffles(n_observations: int, count: int, seed: int) -> list[Any]:
    """Return the orders in which MNE's test would take the observations, their own first."""
    orders = []

    def note(*halves: Array) -> Array:
        orders.append(np.concatenate(halves).ravel())
        # MNE only permutes if it has found a cluster, and would measure any in the permutations.
        return np.full(1, float(len(orders) == 1))

    numbers = np.array_split(np.arange(n_observations, dtype=float)[:, None], 2)
    options = {"threshold": 0.5, "tail": 1, "buffer_size": None, "out_type": "indices"}
    # MNE would report the made-up cluster as a finding.
    with mne.use_log_level("error"):
        mne.stats.permutation_cluster_test(
            numbers, stat_fun=note, n_permutations=count, rng=seed, n_jobs=1, **options
        )
    return orders


def _squares(rows: np.ndarray) -> Array:
    return np.einsum("i...,i...->...", rows, rows)
