"""Movies of delayed sources, causal graphs, lagged correlations, and stability."""

from typing import Any

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..decomposition import Asymmetry, CausalICA, ConvolutiveICA
from ..evaluation import ComponentConsensus
from .figures import finish
from .images import add_row
from .marks import tick_counts, tick_names
from .signed_maps import draw_map, part_of

_N_SOURCES, _N_FRAMES, _N_PAIRS, _MOST_CAUSES = 4, 3, 3, 50


def plot_movies(
    model: ConvolutiveICA,
    *,
    components: ArrayLike | None = None,
    bg_img: Any = None,
    show: bool = True,
) -> Figure:
    """Draw each source's three strongest lags, on one scale, and its strength at every lag.

    The options are those of :func:`~mne_sparse.viz.components.plot_components`.
    """
    check_is_fitted(model)
    chosen = model._chosen(
        np.arange(min(model.n_components_, _N_SOURCES)) if components is None else components
    )
    figure, layout = plt.figure(figsize=(12, 2.2 * len(chosen))), model._reader.layout
    for place, k in enumerate(chosen):
        frames = model.filters_[:, k]
        sizes, row = np.linalg.norm(frames, axis=1), add_row(figure, place, len(chosen), "")
        for column, lag in enumerate(np.sort(np.argsort(-sizes)[:_N_FRAMES])):
            own = part_of(row, 0.26 * column, 0.25)
            draw_map(own, layout, frames[lag], bg_img, float(abs(frames).max()))
            height = 1 - (place + 0.1) / len(chosen)
            figure.text(0.26 * column + 0.12, height, f"Source {k}, lag {lag}", ha="center")
        axes = row((0.84, 0.25, 0.15, 0.6))
        axes.bar(np.arange(len(sizes)), sizes / sizes.max())
        axes.set(xlabel="Lag (samples)", ylabel="Strength", xlim=(-1, max(len(sizes), 3)))
        tick_counts(axes.xaxis, 4)
    return finish(figure, show)


def plot_causes(model: CausalICA, *, show: bool = True) -> Figure:
    """Draw the graph, causes above their effects, and the standardised effects in that order."""
    check_is_fitted(model)
    graph, names = model.graph_, list(model.graph_)
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
    places = {
        name: ((column + 0.5) / len(layer) + 0.04 * (-1) ** depth, -depth)
        for depth, layer in enumerate(nx.topological_generations(graph))
        for column, name in enumerate(layer)
    }
    weights = np.array([weight for *_, weight in graph.edges(data="standardised")])
    size = min(600, 9000 / len(names))
    nx.draw_networkx_nodes(graph, places, ax=left, node_color="0.9", node_size=size)
    style: dict[str, Any] = {
        "edge_color": np.where(weights > 0, "C3", "C0").tolist(),
        "width": (0.5 + 3 * abs(weights).clip(0, 1)).tolist(),
    }
    nx.draw_networkx_edges(
        graph, places, ax=left, node_size=size, connectionstyle="arc3,rad=0.15", **style
    )
    for name, place in places.items():
        left.text(*place, str(name), ha="center", va="center", parse_math=False)
    left.set_axis_off()
    top = abs(weights).max(initial=0.1)
    effects = nx.to_numpy_array(graph, names, weight="standardised").T
    figure.colorbar(
        right.imshow(effects, "RdBu_r", vmin=-top, vmax=top), label="Standardised effect"
    )
    style = {"most": _MOST_CAUSES, "fontsize": min(10, 250 / min(len(names), _MOST_CAUSES))}
    tick_names(right.xaxis, names, rotation=90, **style)
    tick_names(right.yaxis, names, **style)
    right.set(xlabel="Cause", ylabel="Effect")
    return finish(figure, show)


def plot_asymmetry(result: Asymmetry, *, show: bool = True) -> Figure:
    """Draw the cross-correlations of the most asymmetric pairs, over their mirror images."""
    pairs, n_lags = result.to_data_frame().head(_N_PAIRS), len(result.correlations) // 2
    size: Any = {"figsize": (0.8 + 3.2 * len(pairs), 3.2), "layout": "constrained"}
    figure, panels = plt.subplots(1, len(pairs), sharey=True, squeeze=False, **size)
    lags = np.arange(-n_lags, n_lags + 1)
    for axes, pair in zip(panels[0], pairs.itertuples(), strict=True):
        axes.plot(lags, result.correlations[:, pair.first, pair.second], "o-", markersize=3)
        axes.plot(
            -lags, result.correlations[:, pair.first, pair.second], "--", color="0.6", zorder=1
        )
        axes.set(
            title=f"Components {pair.first} and {pair.second}: p = {pair.p:.3g}",
            xlabel=f"Samples that {pair.first} follows {pair.second}",
        )
    panels[0, 0].set_ylabel("Correlation, and its mirror image")
    return finish(figure, show)


def plot_consensus(result: ComponentConsensus, *, show: bool = True) -> Figure:
    """Draw each component's stability, and how like it each of its versions is."""
    figure, axes = plt.subplots(figsize=(7, 3.5), layout="constrained")
    numbers = np.arange(len(result.stability))
    axes.bar(numbers, result.stability, color="0.8", label="Stability")
    spread = numbers + np.linspace(-0.25, 0.25, len(result.similarity))[:, None]
    axes.scatter(spread, result.similarity, 6, label="Correlation of a version")
    axes.set(xlabel="Component", ylim=(0, 1.03))
    tick_counts(axes.xaxis)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return finish(figure, show)
