"""Single maps of any kind as the rows of a matrix, and a row back in their kind."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..solvers.arrays import Matrix
from .images import Images, holds_images
from .layouts import listed
from .messages import warn
from .reader import layout_of
from .recordings import SENSORS, SOURCES


class Maps(NamedTuple):
    """The features that all maps have, the unit of each by number, and what wraps a row of them."""

    values: Matrix
    units: Matrix
    names: list[Any]
    wrap: Callable[[Matrix], Any]


def read_maps(maps: Any, mask: Any) -> Maps:
    """Read one map from each item. Tables are matched by their labels."""
    items = list(maps) if isinstance(maps, np.ndarray) else listed(maps)
    items = [item.squeeze() if isinstance(item, pd.DataFrame) else item for item in items]
    names = list(maps if isinstance(maps, Mapping) else range(len(items)))
    if not items:
        raise ValueError("There are no maps. Pass a list or a dict of them.")
    if mask is None and any(map(holds_images, items)):
        mask = _not_background(items)
    if mask is not None or isinstance(items[0], SENSORS + SOURCES):
        layout = layout_of(items, mask, as_trials=True)
        values, wrap, types = layout.read(items).X, layout.wrap, layout.types
    else:
        (values, wrap), types = _stacked(items), None
    if len(values) != len(items):
        raise ValueError(f"{len(items)} items hold {len(values)} maps. Pass one map in each.")
    known: Any = np.isfinite(values).all(axis=0)
    if not known.any():
        raise ValueError("No feature is finite in all maps. Check that the maps overlap.")
    if not known.all():
        warn(f"Leaving out {np.sum(~known)} features, which are NaN in some maps.")

    def wrap_known(row: Matrix) -> Any:
        whole = np.zeros(len(known))
        whole[known] = row
        return wrap(whole)

    units = np.zeros(len(known)) if types is None else pd.factorize(types)[0]
    return Maps(values[:, known], units[known], names, wrap_known)


def _stacked(items: list[Any]) -> tuple[Matrix, Callable[..., Any]]:
    if len(shapes := {np.shape(np.squeeze(item)) for item in items}) > 1:
        raise ValueError(f"The maps have the shapes {sorted(shapes)}. Give all the same features.")
    first = items[0]
    labelled = [item for item in items if isinstance(item, pd.Series)]
    if not labelled:
        return np.array([np.ravel(item) for item in items], float), lambda row: row.reshape(
            np.shape(first)
        )
    index = labelled[0].index
    rows = [
        item.reindex(index) if isinstance(item, pd.Series) else np.ravel(item) for item in items
    ]
    return np.array(rows, float), lambda row: pd.Series(row, index)


def _not_background(items: list[Any]) -> Any:
    slabs = list(Images(items).slabs())
    if len({slab.space for slab in slabs}) > 1:
        raise ValueError("The maps lie on different grids. Pass a mask, to resample them to.")
    inside = np.any([np.nan_to_num(slab.values).any(axis=-1) for slab in slabs], axis=0)
    return slabs[0].to_image(inside.astype(np.uint8))
