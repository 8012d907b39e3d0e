"""Graphs of regions and their communities, on Nilearn's glass brain and as matrices."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from nilearn import plotting

from ..connectome import Communities
from ..connectome.base import GraphModel
from ..connectome.graph import Graph
from ..hosts.atlases import region_positions
from ..solvers.arrays import Array, Indices
from .figures import distinct_colours, finish
from .marks import draw_matrix, tick_counts, tick_names, tick_ratios

_COLOURS, _MAX_NAMES = "RdBu_r", 40
# More edges than this for each region hide the brain.
_EDGES_PER_REGION = 1.5


def plot_graph(
    model: GraphModel, *, atlas: Any = None, coords: Any = None, show: bool = True
) -> Figure:
    """Draw the partial correlations as a matrix and on the glass brain, and the choice of alpha.

    Parameters
    ----------
    model : GraphLasso | GroupGraphLasso
        The fitted estimator. For a group, the mean over subjects is drawn.
    atlas : Nilearn region masker | image | path-like | None
        Where the regions are, if the model did not read images.
    coords : array-like, shape (n_regions, 3) | None
        The same as points in MNI space, in mm. With neither, there is no glass brain.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The figure. The brain shows the strongest edges, three for every two regions.
    """
    graph = model._graph()
    figure, left, right = _layout(graph, atlas, coords, node_colours(None), model.path_ is not None)
    _draw_matrix(left, graph, np.arange(len(graph.weights)))
    left.set_title(f"alpha {model.alpha_:.3g}, density {model.density_:.1%}")
    if right is not None and model.path_ is not None:
        for shrinkage, rows in model.path_.groupby("shrinkage"):
            right.plot(rows.alpha, rows.merit, "o-", label=f"{shrinkage:g}")
        right.axvline(model.alpha_, color="0.5", linestyle=":")
        tick_ratios(right.xaxis)
        price = ",\nless the edges' price" if model.path_.shrinkage.any() else ""
        right.set(xlabel="alpha", title=f"Held-out log-likelihood{price}")
        if model.path_.shrinkage.any():
            right.legend(title="Shrinkage", fontsize="small")
    return finish(figure, show)


def plot_communities(
    communities: Communities, *, atlas: Any = None, coords: Any = None, show: bool = True
) -> Figure:
    """Draw the matrix sorted by community, the graph on the glass brain, and the modularity.

    Parameters
    ----------
    communities : Communities
        The partition.
    atlas, coords, show
        As in :func:`plot_graph`.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The figure. Regions with no edge are grey.
    """
    graph, labels = communities._graph, communities.labels
    colours = node_colours(labels)
    figure, left, right = _layout(graph, atlas, coords, colours, True)
    order = np.argsort(np.where(labels, labels, len(labels)), kind="stable")
    _draw_matrix(left, graph, order)
    for label in range(1, communities.n_communities + 1):
        places = np.flatnonzero(labels[order] == label)
        corner, colour = (places[0] - 0.5,) * 2, colours[order[places[0]]]
        left.add_patch(Rectangle(corner, len(places), len(places), fill=False, ec=colour, lw=1.5))
    left.set_title(f"{communities.n_communities} communities, Q = {communities.modularity:.3f}")
    right.plot(communities.path, "o-", color="0.25")
    tick_counts(right.xaxis)
    right.set(xlabel="Number of communities", title="Modularity")
    return finish(figure, show)


def places_of(graph: Graph, atlas: Any, coords: Any) -> Array | None:
    """Return a point for each region, if anything tells where they are."""
    if coords is None and not (atlas is None and graph.masker is None):
        masker, order = graph.in_atlas(atlas)
        coords = region_positions(masker)[np.argsort(order)]
    if coords is not None and np.shape(coords) != (len(graph.weights), 3):
        raise ValueError(f"coords needs x, y, z for each of the {len(graph.weights)} regions.")
    return None if coords is None else np.asarray(coords, float)


def node_colours(labels: Indices | None) -> Any:
    """Return the colour of each region's community, or one for all."""
    if labels is None:
        return "#404040"
    return np.vstack([np.full(3, 0.7), distinct_colours(int(labels.max()))])[labels]


def strongest_edges(graph: Graph) -> Array:
    """Return the weights, less those that would hide the brain."""
    sizes, count = abs(graph.weights), len(graph.weights)
    weakest = np.sort(sizes, axis=None)[-min(2 * round(_EDGES_PER_REGION * count), sizes.size)]
    return np.where(sizes >= weakest, graph.weights, 0.0)


def connectome_options(graph: Graph, colours: Any) -> dict[str, Any]:
    """Return the style of Nilearn's glass brain."""
    return {
        "node_color": colours,
        "node_size": np.clip(2000 / len(graph.weights), 6, 40),
        "edge_cmap": _COLOURS,
        "edge_vmin": -_limit(graph.weights),
        "edge_vmax": _limit(graph.weights),
        "edge_kwargs": {"linewidth": 1.0},
    }


def _layout(
    graph: Graph, atlas: Any, coords: Any, colours: Any, has_curve: bool
) -> tuple[Figure, Axes, Any]:
    """Draw the brain on top if the regions have places, and return the axes below it."""
    coords = places_of(graph, atlas, coords)
    lower = 1.0 if coords is None else 0.6
    figure = plt.figure(figsize=(10, 4.6 / lower))
    if coords is not None:
        axes = figure.add_axes((0.02, lower, 0.96, 0.98 - lower))
        options = connectome_options(graph, colours) | {"axes": axes, "colorbar": False}
        plotting.plot_connectome(strongest_edges(graph), coords, **options)
    bottom, height = 0.17 * lower, 0.71 * lower
    left = figure.add_axes((0.1 if has_curve else 0.3, bottom, 0.42, height))
    return figure, left, figure.add_axes((0.66, bottom, 0.31, height)) if has_curve else None


def _draw_matrix(axes: Axes, graph: Graph, order: Any) -> None:
    limit = _limit(graph.weights)
    weights = graph.weights[np.ix_(order, order)]
    image = draw_matrix(axes, weights, cmap=_COLOURS, vmin=-limit, vmax=limit)
    label = "Weight" if graph.K is None else "Partial correlation"
    axes.figure.colorbar(image, ax=axes, label=label)
    if graph.names is not None and len(order) <= _MAX_NAMES:
        tick_names(axes.xaxis, graph.nodes[order], _MAX_NAMES, rotation=90, fontsize=6)
        tick_names(axes.yaxis, graph.nodes[order], _MAX_NAMES, fontsize=6)
    else:
        axes.set(xlabel="Regions", xticks=[], yticks=[])


def _limit(weights: Array) -> float:
    """Return the end of the colour scale, which a few strong edges do not stretch."""
    return float(np.quantile(abs(weights[weights != 0]), 0.98)) if weights.any() else 1.0
