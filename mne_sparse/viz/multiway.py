"""Each component of a multiway model, in all its modes."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from ..multiway import ComponentClusters, MultiwayModel, ShiftedParafac, Tucker
from .figures import finish
from .images import Row, add_row
from .marks import tick_counts
from .modes import BOX, draw_mode
from .signed_maps import part_of

_N_SHOWN, _WIDTH, _HEIGHT = 6, 2.4, 2.1


def plot_multiway(model: MultiwayModel, *, components: Any = None, show: bool = True) -> Figure:
    """Draw each component's topography, spectrum, time course, and its other modes.

    Parameters
    ----------
    model : Parafac | ShiftedParafac | Tucker
        The fitted estimator. Shifts get a histogram, and Tucker's core a row of its own.
    components : int | list of int | None
        Which to draw. By default the first six.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The figure, with a row for each component. The loadings have unit length.
    """
    check_is_fitted(model)
    factors = [model.factor(mode) for mode in model.modes_]
    count = min(max(factor.shape[1] for factor in factors), _N_SHOWN)
    chosen = np.arange(count) if components is None else model._chosen(components)
    n_rows = len(chosen) + isinstance(model, Tucker)
    n_columns = len(factors) + isinstance(model, ShiftedParafac)
    figure = plt.figure(figsize=(_WIDTH * max(n_columns, 3), _HEIGHT * n_rows))
    for place, k in enumerate(chosen):
        panels = _panels(add_row(figure, place, n_rows, _title(model, k)), n_columns)
        for panel, factor in zip(panels, factors, strict=False):
            if k < factor.shape[1]:
                draw_mode(panel, factor.isel(component=k))
        if isinstance(model, ShiftedParafac):
            _draw_shifts(panels[-1](BOX), model, k)
    if isinstance(model, Tucker):
        _draw_core(add_row(figure, n_rows - 1, n_rows, "The largest entries of the core"), model)
    return finish(figure, show)


def plot_clusters(
    clusters: ComponentClusters, *, n_clusters: int = _N_SHOWN, show: bool = True
) -> Figure:
    """Draw the centres of the first clusters that several subjects share, over their members."""
    table, modes = clusters.to_data_frame()[:n_clusters], list(clusters.loadings)
    table = table[: max((table.n_subjects > 1).sum(), 1)]
    figure = plt.figure(figsize=(_WIDTH * max(len(modes), 3), _HEIGHT * len(table)))
    for row in table.itertuples():
        title = f"Cluster {row.Index}: {row.n_components} components of {row.n_subjects} subjects"
        panels = _panels(add_row(figure, row.Index, len(table), title), len(modes))
        for panel, mode in zip(panels, modes, strict=True):
            members = clusters.loadings[mode].values.T[clusters.members.cluster == row.Index]
            draw_mode(panel, clusters.centres(mode).isel(cluster=row.Index), members)
    return finish(figure, show)


def _panels(row: Row, count: int) -> list[Row]:
    return [part_of(row, column / count, 1 / count) for column in range(count)]


def _title(model: Any, k: int) -> str:
    if isinstance(model, Tucker):
        return f"Component {k} of each mode"
    size = f"weight {model.weights_[k]:.3g} {model.units_}".strip()
    verdict = " (degenerate fit)" if model.degenerate_ else ""
    return f"Component {k}: {size}, {model._shares[k]:.1%} of the squares{verdict}"


def _draw_shifts(axes: Any, model: ShiftedParafac, k: int) -> None:
    steps = np.round(model.shifts_[:, k] / model._step)
    edges = np.arange(steps.min(), steps.max() + 2 + np.ptp(steps) // 20, 1 + np.ptp(steps) // 20)
    axes.hist(model.shifts_[:, k], (edges - 0.5) * model._step, color="C1")
    axes.set_xlabel("Shift (s)" if "time" in model._labels.indexes else "Shift", fontsize="small")
    axes.xaxis.set_major_locator(MaxNLocator(3))
    tick_counts(axes.yaxis, 3)
    axes.tick_params(labelsize="x-small")


def _draw_core(row: Row, model: Tucker) -> None:
    axes, core = row((0.1, 0.3, 0.87, 0.52)), model.core_
    largest = np.argsort(-abs(core), axis=None)[:12]
    names = [",".join(map(str, np.unravel_index(entry, core.shape))) for entry in largest]
    axes.bar(names, core.ravel()[largest])
    axes.set_xlabel(", ".join(map(str, model.modes_)), fontsize="small", parse_math=False)
    axes.set_ylabel(model.units_, parse_math=False)
    axes.tick_params(labelsize="x-small")
