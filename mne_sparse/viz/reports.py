"""Results as sections of an MNE report."""

import re
from html import escape
from inspect import signature
from numbers import Real
from typing import Any

import matplotlib.pyplot as plt
import mne
import pandas as pd
from matplotlib.figure import Figure
from nibabel.spatialimages import SpatialImage
from nilearn.surface import SurfaceImage

from ..inverse import SourceFit, SourceStability, TrialFits
from .methods import methods_of
from .registry import find_viewer, plot

_MOST_ROWS = 100
_TABLE = {"classes": "table table-sm table-hover w-auto", "border": 0, "justify": "left"}
_CONVERGENCE = {
    "converged": "Converged",
    "gap": "Relative duality gap",
    "n_iter": "Iterations",
    "explained_variance": "Explained variance",
    "core_consistency": "Core consistency",
    "degenerate": "Degenerate",
}


def report(
    *results: Any, into: mne.Report | None = None, title: str = "mne_sparse", **options: Any
) -> mne.Report:
    """Describe results in an MNE report: picture, table, settings, convergence and methods.

    Parameters
    ----------
    *results
        Any results of this package, or lists of them. The keys of a dict name their sections.
    into : mne.Report | None
        A report to extend. By default, a new one.
    title : str
        The title of a new report.
    **options
        For each result's plot and table, if they take it: ``subjects_dir``, ``atlas``, ``level``
        and so on.

    Returns
    -------
    report : mne.Report
        Write it with ``report.save("report.html")``.
    """
    named = [pair for result in results for pair in _named(result, None)]
    if not named:
        raise ValueError("There is nothing to report. Pass one or more results.")
    drawers = [None if isinstance(one, pd.DataFrame) else find_viewer(one)[0] for _, one in named]
    tables = [getattr(_core(result), "to_data_frame", None) for _, result in named]
    known = {name for call in drawers + tables if call for name in signature(call).parameters}
    if unknown := set(options) - known - {"subjects_dir"}:
        raise TypeError(f"No plot or table of these results takes {unknown.pop()!r}.")
    # All is drawn first, so that a failure leaves the user's report as it was.
    sections = [
        (name, *_section(result, draw, table, options))
        for (name, result), draw, table in zip(named, drawers, tables, strict=True)
    ]
    made = mne.Report(title=title, verbose="error") if into is None else into
    for name, figure, parts in sections:
        where = {"section": _unused(name, made), "tags": ("mne-sparse",)}
        if figure is not None:
            made.add_figure(figure, "Picture", image_format="png", **where)
        for heading, html in parts.items():
            made.add_html(html, heading, **where)
    return made


def _named(result: Any, name: str | None) -> list[tuple[str, Any]]:
    if isinstance(result, mne.Report):
        raise TypeError("Pass the report to extend by keyword: report(result, into=report).")
    if isinstance(result, dict):
        return [pair for key, item in result.items() for pair in _named(item, str(key))]
    if isinstance(result, list | tuple):
        return [pair for item in result for pair in _named(item, name)]
    core = _core(result)
    own = core.summary().rpartition(": ")[0] if isinstance(core, SourceFit) else type(core).__name__
    return [(name or own, result)]


def _unused(name: str, made: mne.Report) -> str:
    taken, number, own = made.get_contents()[0], 1, name
    while own in taken:
        own = f"{name} ({(number := number + 1)})"
    return own


def _core(result: Any) -> Any:
    return result.average if isinstance(result, TrialFits) else result


def _section(
    result: Any, draw: Any, table: Any, options: Any
) -> tuple[Figure | None, dict[str, str]]:
    if draw is None:
        return None, {"Table": _html(result)}
    figure = plot(result, None, **_taken(draw, options) | {"show": False})
    plt.close(figure)
    parts = {}
    # An estimate's own table has every source at every time.
    if table and type(result).__module__.split(".")[0] not in ("mne", "xarray"):
        parts["Table"] = _html(table(**_taken(table, options)))
    for heading, values in ("Settings", _settings(result)), ("Convergence", _convergence(result)):
        if values:
            parts[heading] = pd.Series(values).map(_text).to_frame().to_html(header=False, **_TABLE)
    if methods := methods_of(result):
        items = "".join(f"<li>{escape(source)}</li>" for source in methods[1])
        parts["Methods"] = f"<p>{escape(methods[0])}</p><ul>{items}</ul>"
    return figure, parts


def _taken(call: Any, options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in signature(call).parameters}


def _html(table: pd.DataFrame) -> str:
    if table.empty:
        return "<p>Nothing was found.</p>"
    shown = table.head(_MOST_ROWS).to_html(float_format="{:.4g}".format, **_TABLE)
    rest = f"<p>The first {_MOST_ROWS} of {len(table)} rows.</p>" * (len(table) > _MOST_ROWS)
    return f'<div class="table-responsive">{shown}</div>{rest}'


def _settings(result: Any) -> dict[str, Any]:
    fit = result.fit if isinstance(result, SourceStability) else _core(result)
    if isinstance(fit, SourceFit):
        names = "method", "alpha", "reweight", "l1_ratio", "wsize", "tstep", "window", "time_pca"
        return {name: getattr(fit, name) for name in names if hasattr(fit, name)} | fit.settings
    if not hasattr(result, "get_params"):
        plain = getattr(result, "__dataclass_fields__", ())
        values = {name: getattr(result, name) for name in plain}
        return {name: value for name, value in values.items() if isinstance(value, str | Real)}
    given = result.get_params(deep=False)
    return {
        name: f"{_text(getattr(result, f'{name}_'))} ({value})"
        if isinstance(value, str) and value in ("auto", "cv") and hasattr(result, f"{name}_")
        else value
        for name, value in given.items()
        if name not in ("verbose", "n_jobs")
    }


def _convergence(result: Any) -> dict[str, Any]:
    core, found = _core(result), {}
    owners = [core.fit, core] if isinstance(core, SourceStability) else [core]
    for name, label in _CONVERGENCE.items():
        for owner in owners:
            value = getattr(owner, name, getattr(owner, f"{name}_", None))
            if value is not None and not getattr(value, "ndim", 0):
                found[label] = value
    return found


def _text(value: Any) -> str:
    if isinstance(value, SpatialImage | SurfaceImage) or len(getattr(value, "shape", ())):
        return f"{type(value).__name__} of shape {value.shape}"
    if hasattr(value, "get_params"):
        return re.sub(r"\s+", " ", re.sub(r" object at 0x\w+", "", repr(value)))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
