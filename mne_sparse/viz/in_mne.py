"""Sources and fields in MNE's viewers. Other options go to the viewer that is called."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import mne
import numpy as np
from matplotlib.figure import Figure

from ..hosts.anatomy import Anatomy
from ..hosts.source_space import SourcePoints
from .contents import CorticalSources, Dipoles, Field, MixedSources, Sources
from .cortex import read_cortex, widened
from .figures import finish
from .limits import color_limits, colours_of
from .sheet import COLOURS
from .sources import peak_sources

Folder = str | Path | None

_MOST_CONES = 200
_COLOUR_BAR = {"n_labels": 3, "fmt": "%.2g", "label_font_size": 10}


def brain(
    sources: Sources,
    *,
    subject: str | None = None,
    subjects_dir: Folder = None,
    forward: mne.Forward | None = None,
    time: float | None = None,
    show: bool = True,
    **options: Any,
) -> Any:
    """Open :class:`mne.viz.Brain` at ``time`` in s, by default that of the strongest peak.

    Cortical sources are widened to about 7 mm. Volume and mixed estimates need ``forward``.
    """
    _check_3d()
    anatomy = sources.anatomy(subject, subjects_dir, forward)
    folder, stc = anatomy.required_folder(), sources.stc
    sources.at(time)
    defaults = {
        "subjects_dir": folder.parent,
        "clim": color_limits(stc),
        "colormap": colours_of(sources.amplitudes),
        "initial_time": sources.peak_time if time is None else time,
        "brain_kwargs": {"show": show},
        "time_viewer": show,
        "add_data_kwargs": {"colorbar_kwargs": _COLOUR_BAR, "time_label_size": 10},
    }
    if isinstance(sources, CorticalSources):
        cortex = read_cortex(anatomy)
        parts = widened(cortex, stc.vertices, sources.amplitudes)
        vertices, firsts = zip(
            *(np.unique(h.drawn, return_index=True) for h in cortex), strict=True
        )
        data = np.vstack([part[first] for part, first in zip(parts, firsts, strict=True)])
        shown = mne.SourceEstimate(data, list(vertices), stc.tmin, stc.tstep, anatomy.subject)
        views = {"hemi": "split", "views": ["lateral", "medial"], "smoothing_steps": "nearest"}
        return shown.plot(**defaults | views | options)
    stc, src = _whole(sources, forward, anatomy)
    glass = {"src": src, "hemi": "both", "views": ["sagittal", "axial"], "alpha": 0.15}
    glass |= {"volume_options": {"resolution": 2.0, "alpha": 1.0}}
    if isinstance(sources, MixedSources):
        return stc.plot(**defaults | glass | {"surface": "white", "alpha": 0.5} | options)
    return stc.plot_3d(**defaults | glass | options)


def cones(
    sources: CorticalSources,
    *,
    subject: str | None = None,
    subjects_dir: Folder = None,
    forward: mne.Forward | None = None,
    show: bool = True,
    **options: Any,
) -> Any:
    """Draw the strongest 200 sources by :func:`mne.viz.plot_sparse_source_estimates`.

    It needs ``forward``, and no anatomy.
    """
    _check_3d()
    points, values = SourcePoints.of(_required(forward)), sources.amplitudes
    peaks = abs(values).max(axis=1)
    if not peaks.any():
        raise ValueError("There is no active source, so there are no cones to draw.")
    rows = np.sort(np.argsort(-peaks)[: min(np.count_nonzero(peaks), _MOST_CONES)])
    stc, src = sources.stc, _required(forward)["src"][:2]
    indices = points.index([*stc.vertices, *points.vertices[2:]])[rows]
    cortex = replace(points, kind="surface", vertices=points.vertices[:2])
    active = cortex.sparse_estimate(indices, values[rows], stc.tmin, stc.tstep)
    defaults = {"bgcolor": (1.0, 1.0, 1.0), "opacity": 0.1, "fontsize": 12, "show": show}
    defaults |= {"high_resolution": src[0]["use_tris"] is None, "scale_factors": (2.5, 1.0)}
    figure = mne.viz.plot_sparse_source_estimates(src, active, **defaults | options)
    mne.viz.set_3d_view(figure, azimuth=-90, elevation=30, distance="auto", focalpoint="auto")
    return figure


def volume(
    sources: Sources,
    *,
    subject: str | None = None,
    subjects_dir: Folder = None,
    forward: mne.Forward | None = None,
    time: float | None = None,
    show: bool = True,
    **options: Any,
) -> Figure:
    """Cut the MRI at the strongest source, by :func:`mne.viz.plot_volume_source_estimates`.

    It needs ``forward``, on a grid.
    """
    anatomy = sources.anatomy(subject, subjects_dir, forward)
    stc, src = _whole(sources, forward, anatomy)
    sources.at(time)
    if not stc.data.any():
        raise ValueError("There is no active source, so there is nothing to cut through.")
    defaults = {"clim": color_limits(stc), "colormap": colours_of(stc.data), "initial_time": time}
    root = anatomy.required_folder().parent
    return finish(stc.plot(src, subjects_dir=root, show=False, **defaults | options), show)


def dipoles(
    content: Dipoles,
    *,
    subjects_dir: Folder = None,
    forward: mne.Forward | None = None,
    show: bool = True,
    **options: Any,
) -> Figure:
    """Draw the strongest eight dipoles at their peaks, by :func:`mne.viz.plot_dipole_locations`."""
    fit, points = content.fit, content.fit.sources.points
    if not fit.n_sources:
        raise ValueError("There is no active source, so there are no dipoles to draw.")
    folder = Anatomy.find(points.subject, subjects_dir).required_folder()
    chosen = [fit.dipoles[k] for k in peak_sources(fit)[: len(COLOURS)]]
    peaks = [one[int(abs(one.amplitude).argmax())] for one in chosen]
    defaults: dict[str, Any] = {"mode": "outlines", "surf": "white", "head_source": "auto"}
    if options.get("mode", "outlines") == "outlines":
        defaults["color"] = COLOURS[: len(peaks)]
    figure = mne.viz.plot_dipole_locations(
        peaks, points.head_to_mri, folder.name, folder.parent, show=False, **defaults | options
    )
    return finish(figure, show)


def topomap(
    field: Field,
    *,
    time: float | None = None,
    subjects_dir: Folder = None,
    forward: mne.Forward | None = None,
    show: bool = True,
    **options: Any,
) -> Figure:
    """Draw each channel type by :meth:`mne.Evoked.plot_topomap`, by default at the peak."""
    evoked, types = field.evoked, np.array(field.evoked.get_channel_types())
    kinds = list(dict.fromkeys(types.tolist()))
    if time is None:
        powers = [np.sum(evoked.data[types == kind] ** 2, axis=0) for kind in kinds]
        time = evoked.times[np.argmax(sum(power / (power.max() or 1) for power in powers))]
    defaults: dict[str, Any] = {"time_unit": "ms"}
    if field.is_loading:
        defaults |= {"scalings": 1, "units": "", "cbar_fmt": "%.2g"}
    defaults |= {"time_format": ""} if len(evoked.times) == 1 else {}
    figure = plt.figure(figsize=(3.4 * len(kinds), 2.8), layout="constrained")
    axes = figure.subplots(1, 2 * len(kinds), width_ratios=[14, 1] * len(kinds)).reshape(-1, 2)
    for kind, pair in zip(kinds, axes, strict=True):
        evoked.plot_topomap(time, ch_type=kind, axes=pair, show=False, **defaults | options)
        pair[0].set_xlabel(kind)
    return finish(figure, show)


def _whole(sources: Sources, forward: mne.Forward | None, anatomy: Anatomy) -> tuple[Any, Any]:
    """Return the scalar estimate on all of its source space, and that."""
    points, src, stc = SourcePoints.of(_required(forward)), _required(forward)["src"], sources.stc
    if any(space["type"] == "discrete" for space in src):
        raise ValueError(
            'This viewer needs a grid, but the sources are discrete. Use "interactive".'
        )
    whole = points.full_estimate(
        points.index(stc.vertices), sources.amplitudes, stc.tmin, stc.tstep
    )
    whole.subject = anatomy.subject
    return whole, src


def _required(forward: mne.Forward | None) -> mne.Forward:
    if forward is None:
        raise ValueError("This viewer needs the source space. Pass forward=.")
    return forward


def _check_3d() -> None:
    if find_spec("pyvista") is None:
        raise ImportError(
            'This viewer needs a 3D stack: install the extra "viz3d". "surface" and "interactive" '
            "need none."
        )
