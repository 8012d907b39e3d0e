"""Solvers for sparse least squares: arrays in, arrays out.

The modules that Numba compiles, such as ``ward`` and ``lasso``, are imported by name.
"""

from .duality import duality_gap
from .frame import GaborFrame
from .least_squares import debias
from .penalties import L1, L21, GroupNorm
from .proximal_gradient import fista, ista
from .solution import Solution
from .sparse_group import L21L1
from .working_set import working_set

__all__ = [
    "L1",
    "L21",
    "L21L1",
    "GaborFrame",
    "GroupNorm",
    "Solution",
    "debias",
    "duality_gap",
    "fista",
    "ista",
    "working_set",
]
