"""The components that recur from subject to subject."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.metrics import silhouette_score

from ..evaluation.results import Tabled
from ..hosts.layouts import listed
from ..resampling.matching import unit_rows
from ..solvers.arrays import Array, Indices
from ..solvers.checks import as_count, is_auto
from ..solvers.tensor.unfolded import khatri_rao
from .components import ComponentModel

_OWN_MODES = "trial", "subject", "condition"
# Components that all correlate above this are one cluster.
_ALIKE = 0.7


@dataclass(frozen=True, repr=False)
class ComponentClusters(Tabled):
    """Clusters of components, that of the most subjects first.

    Attributes
    ----------
    members : pandas.DataFrame
        Each ``subject`` and ``component``, its ``cluster``, and its mean ``similarity`` to the
        cluster's other members.
    loadings : dict of xarray.DataArray
        For each mode that was compared, the members' loadings with their signs made alike, as
        (mode, member).
    """

    members: pd.DataFrame
    loadings: dict[Any, xr.DataArray]

    def centres(self, mode: Any) -> xr.DataArray:
        """Return the mean loadings of each cluster, as (mode, cluster)."""
        return self.loadings[mode].groupby("cluster").mean()

    def to_data_frame(self) -> pd.DataFrame:
        """Return each cluster's size, its number of subjects, its similarity, and its peaks."""
        table = self.members.groupby("cluster").agg(
            n_components=("component", "size"),
            n_subjects=("subject", "nunique"),
            similarity=("similarity", "mean"),
        )
        for mode in self.loadings:
            centres = abs(self.centres(mode))
            table[f"peak {mode}"] = centres[mode].values[centres.argmax(mode).values]
        return table

    def _summary(self) -> str:
        return f"{len(self.members)} components in {self.members.cluster.nunique()} clusters"


def cluster_components(
    models: Any, *, n_clusters: int | str = "auto", modes: Any = None
) -> ComponentClusters:
    """Cluster the components of several subjects' models, by average linkage.

    The similarity of two components is the mean of two correlations: of their topographies, and of
    their signatures over the other modes, such as time and frequency. Signs do not count.

    Parameters
    ----------
    models : list | dict of Parafac or ShiftedParafac
        A fitted model for each subject. They may differ in their numbers of components.
    n_clusters : int | "auto"
        The number of clusters. ``"auto"`` has the best silhouette.
    modes : list | None
        The modes to compare, the topography first. By default all but trials, subjects and
        conditions. Channels are matched by name.

    Returns
    -------
    clusters : ComponentClusters
        The members and the centres.
    """
    named = dict(models) if isinstance(models, Mapping) else dict(enumerate(listed(models)))
    if len(named) < 2 or not all(
        isinstance(m, ComponentModel) and hasattr(m, "weights_") for m in named.values()
    ):
        raise ValueError(
            "Need a list or dict of two or more fitted Parafac or ShiftedParafac models."
        )
    if modes is None:
        modes = [mode for mode in next(iter(named.values())).modes_ if mode not in _OWN_MODES]
        modes.sort(key=lambda mode: mode != "channel")
    loadings = [
        _side_by_side([model.factor(mode) for model in named.values()])
        for mode in np.atleast_1d(modes).tolist()
    ]
    rows = [one.values.T for one in loadings]
    parts = [unit_rows(rows[0])] + ([unit_rows(khatri_rao(rows[1:]))] if rows[1:] else [])
    similarity = np.mean([abs(part @ part.T) for part in parts], axis=0).clip(max=1)
    pairs = [(name, k) for name, model in named.items() for k in range(model.n_components_)]
    members = pd.DataFrame(pairs, columns=["subject", "component"])
    labels = _cut(similarity, n_clusters)
    order = (
        members.groupby(labels).subject.nunique().sort_values(ascending=False, kind="stable").index
    )
    labels = order.get_indexer(labels)
    same = (labels == labels[:, None]) & ~np.eye(len(labels), dtype=bool)
    support = np.sum(similarity * same, axis=1)
    members = members.assign(
        cluster=labels, similarity=support / np.where(same.any(axis=1), same.sum(axis=1), np.nan)
    )
    medoids = pd.Series(support).groupby(labels).idxmax().to_numpy()[labels]
    signed = [
        one * np.where(np.sum(U * U[medoids], axis=1) < 0, -1, 1)
        for one, U in zip(loadings, rows, strict=True)
    ]
    return ComponentClusters(
        members, {one.dims[0]: one.assign_coords(cluster=("member", labels)) for one in signed}
    )


def _side_by_side(factors: list[xr.DataArray]) -> xr.DataArray:
    """Return a mode's loadings for all components, on the channels that all subjects have."""
    first, mode = factors[0], factors[0].dims[0]
    if mode == "channel":
        factors = list(xr.align(*factors, join="inner"))
        first = factors[0]
    for other in factors:
        ours, theirs = first[mode].values, other[other.dims[0]].values
        is_same = ours.shape == theirs.shape and (
            np.allclose if ours.dtype.kind == "f" else np.array_equal
        )(ours, theirs)
        if not is_same or len(ours) < 2:
            raise ValueError(
                f"The models differ in {mode}, or it has one label. Measure them alike, or leave "
                "it out of modes."
            )
    values = np.hstack([factor.values for factor in factors])
    return xr.DataArray(
        values, first.isel(component=0, drop=True).coords, (mode, "member"), attrs=first.attrs
    )


def _cut(similarity: Array, n_clusters: Any) -> Indices:
    count, distances = len(similarity), (1 - similarity) * (1 - np.eye(len(similarity)))
    if not (is_auto(n_clusters) or 1 <= as_count(n_clusters) <= count):
        raise ValueError(f'n_clusters must be "auto" or from 1 to {count}, got {n_clusters!r}.')
    tree = hierarchy.linkage(squareform(distances, checks=False), "average")
    cuts = hierarchy.cut_tree(tree).T[::-1]
    if not is_auto(n_clusters):
        return cuts[n_clusters - 1]
    if tree[-1, 2] < 1 - _ALIKE:
        return cuts[0]
    return max(
        cuts[1:-1],
        key=lambda cut: silhouette_score(distances, cut, metric="precomputed"),
        default=cuts[-1],
    )
