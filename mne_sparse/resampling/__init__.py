"""Repeating work over resamples, folds and subjects."""

from .matching import match_components
from .parallel import parallel_map

__all__ = ["match_components", "parallel_map"]
