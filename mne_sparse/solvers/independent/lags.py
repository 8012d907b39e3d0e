"""Series at earlier times. No lag reaches into another stretch: each starts from zeros."""

import numpy as np

from ..arrays import Array, Indices

_RIDGE = 1e-12


def ages(stretches: Indices) -> Indices:
    """Return how many samples of its own stretch precede each."""
    return np.arange(len(stretches)) - np.searchsorted(stretches, stretches)


def delayed(series: Array, lag: int, age: Indices) -> Array:
    """Return the rows ``lag`` samples earlier."""
    earlier = np.zeros_like(series)
    earlier[lag:] = series[: max(len(series) - lag, 0)]
    earlier[age < lag] = 0
    return earlier


def lagged_products(series: Array, lag: int, age: Indices) -> Array:
    """Return the mean of x(t) x(t - lag)' over the pairs that lie in one stretch."""
    late, early = series[lag:], series[: len(series) - lag]
    across = np.flatnonzero(age[lag:] < lag)
    return (late.T @ early - late[across].T @ early[across]) / (len(late) - len(across))


def history_products(series: Array, order: int, age: Indices) -> Array:
    """Return each column's mean products between its lags from 0, as (columns, lags, lags)."""
    products, past = [], np.zeros((order + 1, len(series)))
    too_young = np.nonzero(age < np.arange(order + 1)[:, None])
    for column in series.T:
        past[0] = column
        for lag in range(1, order + 1):
            past[lag, lag:] = past[0, :-lag]
        past[too_young] = 0
        products.append(past @ past.T / len(column))
    return np.array(products)


def autoregression(products: Array) -> tuple[Array, Array]:
    """Return the filters (1, -a_1, ...) that whiten, by least squares, and the variances left."""
    past, size = products[..., 1:, 1:], products[..., :1, :1]
    weights = np.linalg.solve(past + _RIDGE * size * np.eye(past.shape[-1]), products[..., 1:, :1])
    filters = np.insert(-weights[..., 0], 0, 1.0, axis=-1)
    left = np.sum(filters * products[..., 0], axis=-1)
    return filters, np.maximum(left, _RIDGE * size[..., 0, 0])


def filtered(series: Array, filters: Array, age: Indices) -> Array:
    """Apply one filter to all columns, or a row of ``filters`` to each."""
    return sum((delayed(series, lag, age) * taps for lag, taps in enumerate(filters.T)), 0 * series)


def convolved(sources: Array, filters: Array, age: Indices, out: Array | None = None) -> Array:
    """Return the channels of these sources, for filters of (lags, sources, channels)."""
    past = np.hstack([delayed(sources, lag, age) for lag in range(len(filters))])
    return np.matmul(past, filters.reshape(-1, filters.shape[-1]), out=out)
