"""The loops of the convolutive likelihood. Series are rows, with zeros around each stretch."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..kernels import kernel

Single = NDArray[np.float32]

_CHUNK = 512


@kernel
def recur(series: Array, inside: Array, weights: Array, backward: bool) -> Array:
    """Subtract from each sample the weighted results before it, or after it, in place."""
    count, n_lags, size = weights.shape[0], weights.shape[1], series.shape[1]
    flat, rows = np.zeros(series.size), weights.reshape(count, n_lags * count)
    for step in range(size):
        t = size - 1 - step if backward else step
        if not inside[t]:
            series[:, t] = 0
            continue
        # Unsigned indices need no test for counting from the end.
        first = np.uint64((t + 1 if backward else t - n_lags) * count)
        for i in range(count):
            total = series[i, t]
            for n in range(np.uint64(n_lags * count)):
                total -= rows[i, n] * flat[first + n]
            series[i, t] = flat[t * count + i] = total
    return series


@kernel
def own_filter(series: Array, inside: Array, h: Array, backward: bool) -> Array:
    """Filter each row with its row of h, or with that reversed in time."""
    out, reach = np.zeros_like(series), h.shape[1] - 1
    for i in range(len(h)):
        for start in range(reach, series.shape[1] - reach, _CHUNK):
            own = out[i, start : min(start + _CHUNK, series.shape[1] - reach)]
            for m in range(reach + 1):
                other, tap = series[i, start + (m if backward else -m) :], h[i, m]
                for n in range(len(own)):
                    own[n] += tap * other[n]
            kept = inside[start:]
            for n in range(len(own)):
                own[n] *= kept[n]
    return out


@kernel
def own_products(s: Array, y: Array, n_lags: int) -> Array:
    """Return the sums of y_i(t) s_i(t - m), as (sources, lags)."""
    sums = np.zeros((len(s), n_lags))
    for i in range(len(s)):
        for start in range(n_lags - 1, s.shape[1], _CHUNK):
            late = y[i, start : start + _CHUNK]
            for m in range(n_lags):
                early, total = s[i, start - m :], 0.0
                for n in range(len(late)):
                    total += late[n] * early[n]
                sums[i, m] += total
    return sums


@kernel
def subtract_mixed(e: Single, s: Single, inside: Array, filters: Single) -> float:
    """Subtract the sources under (channels, lags by sources) from e, and return its new power."""
    past, power = np.empty((filters.shape[1], _CHUNK), np.float32), 0.0
    for start in range(len(past) // len(s) - 1, s.shape[1], _CHUNK):
        _fill_past(past, s, start)
        mixed, kept = filters @ past, inside[start : start + _CHUNK].astype(np.float32)
        for d in range(len(e)):
            own, other, part = e[d, start:], mixed[d], np.float32(0)
            for n in range(len(kept)):
                own[n] = (own[n] - other[n]) * kept[n]
                part += own[n] * own[n]
            power += float(part)
    return power


@kernel
def pull_back(g: Array, e: Single, filters: Single) -> None:
    """Subtract from g the later samples of e under (lags from 1 by sources, channels)."""
    part = np.empty((len(e), _CHUNK), np.float32)
    for start in range(len(filters) // len(g), g.shape[1], _CHUNK):
        size = _fill_past(part, e, start)
        pulls = filters @ part
        for row in range(len(pulls)):
            own, other = g[row % len(g), start - 1 - row // len(g) :], pulls[row]
            for n in range(size):
                own[n] -= other[n]


@kernel
def lag_products(
    s: Single, e: Single, g: Single, P: Single, weight: float, n_lags: int
) -> tuple[Array, Array]:
    """Sum s(t - l)' (weight e + g P')(t), as (lags by sources, channels), and g'e."""
    past, own = (
        np.empty((n_lags * len(s), _CHUNK), np.float32),
        np.empty((len(g), _CHUNK), np.float32),
    )
    u, sums, turns = (
        np.empty((len(e), _CHUNK), np.float32),
        np.zeros((len(past), len(e))),
        np.zeros((len(g), len(e))),
    )
    for start in range(n_lags - 1, s.shape[1], _CHUNK):
        _fill_past(past, s, start)
        _fill_past(own, g, start)
        _fill_past(u, e, start)
        turns += own @ u.T
        sums += past @ (np.float32(weight) * u + P @ own).T
    return sums, turns


@kernel
def _fill_past(past: Single, series: Single, start: int) -> int:
    """Fill the rows with the series at lags from 0, and return how many columns are not padding."""
    size = min(_CHUNK, series.shape[1] - start)
    for row in range(len(past)):
        own, source = past[row], series[row % len(series), start - row // len(series) :]
        for n in range(size):
            own[n] = source[n]
        own[size:] = 0
    return size
