"""Colour limits that show sparse sources. The hosts' percentiles of mostly zeros do not."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from ..hosts.source_space import Estimate, magnitudes
from ..solvers.arrays import Array

# Up to this many values are separate sources, each of which must show.
_FEW = 50
# Of more, those under this share of the highest are left out.
_FAINT = 0.1
# The weakest value is as saturated as the strongest, so that it stands out from grey anatomy.
_WARM, _COLD = ["#ffd000", "#ff5000", "#b00000"], ["#0000b0", "#0060ff", "#00d0ff"]
_POSITIVE = LinearSegmentedColormap.from_list("warm", _WARM)
_SIGNED = LinearSegmentedColormap.from_list(
    "cold_warm", list(zip([0, 0.25, 0.5, 0.5, 0.75, 1], _COLD + _WARM, strict=True))
)


def lowest_shown(values: Array) -> float:
    """Return the magnitude under which nothing is drawn."""
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    if not sizes.size:
        return 0.5
    faint = _FAINT * sizes.max()
    return float(min(sizes.min() / 2, faint) if sizes.size <= _FEW else faint)


def highest_shown(values: Array) -> float:
    """Return the end of the colour scale."""
    return float(abs(values[np.isfinite(values)]).max(initial=0)) or 1.0


def color_limits(stc: Estimate) -> dict[str, Any]:
    """Return a ``clim`` under which MNE's viewers show every source of a sparse estimate.

    Parameters
    ----------
    stc : source estimate
        Of any kind.

    Returns
    -------
    clim : dict
        For ``stc.plot(clim=...)``. The weakest of a few sources is opaque at its peak.
    """
    peaks = magnitudes(stc).max(axis=1)
    low, is_signed = lowest_shown(peaks), stc.data.ndim == 2 and (stc.data < 0).any()
    limits = [low, 1.5 * low, highest_shown(peaks)]
    return {"kind": "value", "pos_lims" if is_signed else "lims": limits}


def colours_of(values: Array) -> LinearSegmentedColormap:
    """Return warm colours, and cold ones too if there are negative values."""
    return _SIGNED if (values < 0).any() else _POSITIVE


def scale_of(values: Array) -> dict[str, Any]:
    """Return Nilearn's options for a map's colours."""
    top, is_signed = highest_shown(values), bool((values < 0).any())
    return {
        "threshold": lowest_shown(values),
        "vmax": top,
        "vmin": -top if is_signed else 0.0,
        "cmap": colours_of(values),
    }
