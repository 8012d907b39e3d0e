"""Permutations of a target that keep the dependence between samples.

Neighbouring volumes share their noise. A target that was shuffled volume by volume would match that
noise less than the true one can by chance, and so make anything look significant.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .groups import Indices, is_constant_in

Values = NDArray[Any]

# A target comes in blocks if its value lasts at least this many samples on average.
_BLOCK_LENGTH = 3
# Draws for each permutation asked for; small designs repeat themselves.
_TRIES = 20


def permutations(
    y: Values, groups: Indices, count: int, rng: np.random.Generator
) -> tuple[list[Indices], str]:
    """Return orders of the samples that give different targets, none y, and what was permuted.

    There are fewer than ``count`` if the design has no more.
    """
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    draw, scheme = _scheme(y, groups, members, rng)
    orders = {y.tobytes(): np.arange(len(y))}
    for _ in range(_TRIES * count):
        if len(orders) > count:
            break
        order = draw()
        orders.setdefault(y[order].tobytes(), order)
    return list(orders.values())[1:], scheme


def _scheme(
    y: Values, groups: Indices, members: list[Indices], rng: np.random.Generator
) -> tuple[Callable[[], Indices], str]:
    firsts = np.array([rows[0] for rows in members])
    if is_constant_in(groups, y):
        return lambda: rng.permutation(firsts)[groups], "whole groups"
    blocks = [np.split(rows, 1 + np.flatnonzero(np.diff(y[rows]))) for rows in members]
    in_blocks = len(y) >= _BLOCK_LENGTH * sum(map(len, blocks))

    def draw() -> Indices:
        order = np.empty(len(y), np.intp)
        for rows, parts in zip(members, blocks, strict=True):
            if in_blocks:
                order[rows] = np.concatenate([parts[k] for k in rng.permutation(len(parts))])
            else:
                order[rows] = np.roll(rows, rng.integers(len(rows)))
        return order

    return draw, "whole blocks within runs" if in_blocks else "circular shifts within runs"
