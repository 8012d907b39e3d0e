"""Bias-variance curves, learning curves and ROC curves."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from ..evaluation import LearningCurves, OrderSelection, RocCurves
from .figures import finish
from .marks import tick_counts

# The loss of far too high an order would flatten the rest of the curve.
_LEAST_SHOWN, _SHOWN_PAST_BEST = 20, 2.5


def plot_order(selection: OrderSelection, *, axes: Any = None, show: bool = True) -> Figure:
    """Draw the training and the held-out loss against the order.

    The band is the standard error of the difference from the best order. ``axes`` are Matplotlib
    axes to draw in.
    """
    axes, table = _own(axes), selection.to_data_frame()
    table = table.iloc[
        : max(_LEAST_SHOWN, int(_SHOWN_PAST_BEST * table.index.get_loc(selection.best)))
    ]
    label = {"bic": "With the penalty", "stability": None}.get(selection.criterion, "Held out")
    _draw_band(axes, table.index, table.held_out, table.error, label)
    if table.training.notna().any():
        axes.plot(table.training, "o--", markersize=3, color="0.5", label="Training")
    axes.axvline(selection.best, color="C3", linewidth=1, label=f"Best: {selection.best}")
    axes.set(xlabel="Number of components", ylabel=selection.loss)
    tick_counts(axes.xaxis)
    axes.legend()
    return finish(axes.figure, show)


def plot_learning(curves: LearningCurves, *, axes: Any = None, show: bool = True) -> Figure:
    """Draw each model's held-out measure against the training size, with its standard error."""
    axes = _own(axes)
    for name, values in curves.held_out.items():
        _draw_band(axes, curves.sizes, values.mean(axis=0), pd.DataFrame(values).sem(), str(name))
    axes.set(
        xscale="log",
        xlabel="Training samples",
        ylabel=curves.measure.replace("_", " ").capitalize(),
    )
    axes.set_xticks(curves.sizes, map(str, curves.sizes))
    axes.xaxis.set_minor_formatter(NullFormatter())
    _plain_legend(axes)
    return finish(axes.figure, show)


def plot_roc(curves: RocCurves, *, axes: Any = None, show: bool = True) -> Figure:
    """Draw each map's true against its false rate, which is on a square-root scale."""
    axes = _own(axes)
    for name, area in curves.areas.items():
        rates = np.union1d(curves.false_rates[name], np.linspace(0, 1, 101) ** 2)
        found = np.interp(rates, curves.false_rates[name], curves.true_rates[name])
        axes.plot(rates, found, label=f"{name} ({area:.3f})")
    chance = np.linspace(0, 1, 101) ** 2
    axes.plot(chance, chance, ":", color="0.5")
    axes.set_xscale("function", functions=(lambda x: np.sqrt(abs(x)), np.square))
    axes.set(xlim=(0, 1), xticks=(0, 0.01, 0.1, 0.25, 0.5, 1))
    axes.set(xlabel="Share of inactive features found", ylabel="Share of active features found")
    _plain_legend(axes)
    return finish(axes.figure, show)


def _own(axes: Any) -> Any:
    return plt.subplots(figsize=(6, 4), layout="constrained")[1] if axes is None else axes


def _draw_band(axes: Any, x: Any, mean: Any, error: Any, label: str | None) -> None:
    (line,) = axes.plot(x, mean, "o-", markersize=4, label=label)
    axes.fill_between(x, mean - error, mean + error, color=line.get_color(), alpha=0.2, linewidth=0)


def _plain_legend(axes: Any) -> None:
    for text in axes.legend().get_texts():
        text.set_parse_math(False)
