"""Permutations of a target that keep the dependence between samples.

Neighbouring volumes share their noise. A target that was shuffled volume by volume would match that
noise less than the true one can by chance, and so make anything look significant. How well a target
matches noise depends on its spectrum, so shifts, which keep that, are preferred.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..solvers.arrays import Indices
from .groups import is_constant_in

Values = NDArray[Any]
Draw = Callable[[], Indices]

# A target comes in blocks if its value lasts at least this many samples on average.
_BLOCK_LENGTH = 3
# Its squared steps over its variance are 2 in white noise, and this at an autocorrelation of 0.25.
_SMOOTH = 1.5
# Draws for each permutation asked for; small designs repeat themselves.
_TRIES = 20
# A scheme gives way to the next if it has fewer permutations than this.
_ENOUGH = 39
# In a run with fewer blocks than this, a shift that splits one changes the spectrum too much.
_SPLIT_FROM = 4

_SPLIT_BLOCKS, _REORDERED_BLOCKS = "circular shifts that split blocks", "whole blocks within runs"
#: Their targets can meet less noise than the true one does.
INEXACT_SCHEMES = _SPLIT_BLOCKS, _REORDERED_BLOCKS


def permutations(
    y: Values, groups: Indices, count: int, rng: np.random.Generator
) -> tuple[list[Indices], str]:
    """Return orders of the samples that give different targets, none y, and what was permuted.

    There are fewer than ``count`` if the design has no more. A higher count extends the list.
    """
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    for scheme, draw in _schemes(y, groups, members, rng).items():  # noqa: B007
        orders = {y.tobytes(): np.arange(len(y))}
        _extend(orders, y, draw, _ENOUGH)
        if len(orders) > _ENOUGH:
            break
    _extend(orders, y, draw, count)
    return list(orders.values())[1 : count + 1], scheme


def _extend(orders: dict[bytes, Indices], y: Values, draw: Draw, count: int) -> None:
    for _ in range(_TRIES * count):
        if len(orders) > count:
            break
        order = draw()
        orders.setdefault(y[order].tobytes(), order)


def _schemes(
    y: Values, groups: Indices, members: list[Indices], rng: np.random.Generator
) -> dict[str, Draw]:
    """Return the schemes that suit the design, the best first."""
    if is_constant_in(groups, y):
        firsts = np.array([rows[0] for rows in members])
        return {"whole groups": lambda: rng.permutation(firsts)[groups]}

    def in_each_run(rearrange: Callable[[Indices], Indices]) -> Draw:
        places = np.argsort(np.concatenate(members))
        return lambda: np.concatenate([rearrange(rows) for rows in members])[places]

    def starts(rows: Indices) -> Indices:
        return np.r_[0, 1 + np.flatnonzero(np.diff(y[rows]))]

    def shifted(rows: Indices) -> Indices:
        return np.roll(rows, rng.integers(len(rows)))

    def mirrored(rows: Indices) -> Indices:
        return shifted(np.r_[rows, rows[::-1]])[: len(rows)]

    def rotated(rows: Indices) -> Indices:
        return np.roll(rows, -rng.choice(starts(rows)))

    def reordered(rows: Indices) -> Indices:
        blocks = np.split(rows, starts(rows)[1:])
        return np.concatenate([blocks[k] for k in rng.permutation(len(blocks))])

    n_blocks = sum(len(starts(rows)) for rows in members)
    if len(y) < _BLOCK_LENGTH * n_blocks:
        # Where its ends meet, a smooth target would get a jump, and so match slow noise less well.
        steps = sum(np.sum(np.diff(y[rows]) ** 2) for rows in members)
        is_smooth = steps < _SMOOTH * sum(len(rows) * y[rows].var() for rows in members)
        return {"circular shifts within runs": in_each_run(mirrored if is_smooth else shifted)}
    schemes = {"circular shifts by whole blocks within runs": rotated}
    if n_blocks >= _SPLIT_FROM * len(members):
        schemes[_SPLIT_BLOCKS] = shifted
    return {name: in_each_run(f) for name, f in (schemes | {_REORDERED_BLOCKS: reordered}).items()}
