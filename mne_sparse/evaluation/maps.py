"""Maps from different models: their consensus, and how well each finds a known truth."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.metrics import auc, roc_auc_score, roc_curve

from ..hosts.maps import read_maps
from ..hosts.messages import logger, name_list
from ..solvers.arrays import Array
from .results import Tabled

_SIGNS = "align", "keep", "ignore"
# A map is turned over only if its disagreement with the others is beyond chance.
_STANDARD_ERRORS = 4.0
_LOW_FALSE_RATE = 0.1


def consensus(maps: Any, *, sign: str = "align", mask: Any = None) -> Any:
    """Average maps of any scales, after each is replaced by its ranks.

    Parameters
    ----------
    maps : list | dict
        Images or paths, Evoked, source estimates, or arrays of one shape: one map each, such as
        a ``z_map``, a ``scores_img_`` or a contrast of a Nilearn GLM.
    sign : "align" | "keep" | "ignore"
        ``"align"`` turns over maps that clearly run against the others; the majority, or else the
        first, sets the direction. ``"ignore"`` ranks magnitudes, which suits a mix of signed maps
        and maps of importance.
    mask : Nilearn masker | image | path-like | None
        The voxels to rank. By default, those that are not zero in all images.

    Returns
    -------
    consensus : image | Evoked | source estimate | ndarray
        The mean of ``(rank - 1/2) / n_features``, between 0 and 1. It is not a p-value.
    """
    if sign not in _SIGNS:
        raise ValueError(f"sign must be one of {', '.join(_SIGNS)}, got {sign!r}.")
    values, units, names, wrap = read_maps(maps, mask)
    if len(values) < 2:
        raise ValueError("A consensus needs at least two maps. Pass them as a list or a dict.")
    centred = np.empty(values.shape)
    for own in np.unique(units)[:, None] == units:
        ranks = stats.rankdata(abs(values[:, own]) if sign == "ignore" else values[:, own], axis=1)
        centred[:, own] = (ranks - 0.5) / own.sum() - 0.5
    if sign == "align" and (turned := _running_against(centred)).any():
        logger.info(f"Turning over {name_list([str(names[k]) for k in np.flatnonzero(turned)])}.")
        centred[turned] *= -1
    return wrap(0.5 + centred.mean(axis=0))


@dataclass(frozen=True, repr=False)
class RocCurves(Tabled):
    """The ROC curve of each map.

    Attributes
    ----------
    false_rates, true_rates : dict of ndarray
        The shares of the inactive and of the active features that are above each threshold.
    partial_areas : dict of float
        The area up to a false rate of 0.1, standardised so that chance is 0.5 and the best 1.
    """

    false_rates: dict[Any, Array]
    true_rates: dict[Any, Array]
    partial_areas: dict[Any, float]

    @property
    def areas(self) -> dict[Any, float]:
        """The area under each curve."""
        return {name: float(auc(x, self.true_rates[name])) for name, x in self.false_rates.items()}

    def to_data_frame(self) -> pd.DataFrame:
        """Return each map's ``area`` and ``partial_area``."""
        return pd.DataFrame({"area": self.areas, "partial_area": self.partial_areas})

    def _summary(self) -> str:
        return ", ".join(f"{name} {area:.3f}" for name, area in self.areas.items())


def roc_curves(maps: Any, truth: Any, *, mask: Any = None) -> RocCurves:
    """Compare maps by how they rank the features that are known to be active.

    Parameters
    ----------
    maps : list | dict
        As in :func:`consensus`. Higher must mean more active: for both signs, pass magnitudes.
    truth : image | Evoked | source estimate | array-like
        Not zero where there is signal.
    mask : Nilearn masker | image | path-like | None
        As in :func:`consensus`. Pass one if all maps are sparse.

    Returns
    -------
    curves : RocCurves
        The curves and their areas.
    """
    named = (
        maps
        if isinstance(maps, Mapping)
        else dict(enumerate(maps if isinstance(maps, list | tuple) else [maps]))
    )
    values = read_maps([*named.values(), truth], mask)[0]
    active, by_name = values[-1] != 0, dict(zip(named, values, strict=False))
    if active.all() or not active.any():
        raise ValueError("truth must be zero in some features of the mask, and not in others.")
    curves = {name: roc_curve(active, one) for name, one in by_name.items()}
    return RocCurves(
        {name: curve[0] for name, curve in curves.items()},
        {name: curve[1] for name, curve in curves.items()},
        {
            name: roc_auc_score(active, one, max_fpr=_LOW_FALSE_RATE)
            for name, one in by_name.items()
        },
    )


def _running_against(centred: Array) -> Any:
    """Tell which maps correlate negatively with the rest, once those are aligned."""
    # Normal scores stress the tails, where a sparse signal lies.
    scores = special.ndtri(centred + 0.5)
    scores -= scores.mean(axis=1, keepdims=True)
    unit = scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-300)
    correlations = unit @ unit.T
    clear = correlations * (abs(correlations) > _STANDARD_ERRORS / np.sqrt(centred.shape[1]))
    leading = np.linalg.eigh(clear)[1][:, -1]
    signs = np.sign(leading.round(9))
    return signs * (np.sign(signs.sum()) or signs[np.flatnonzero(signs)[0]]) < 0
