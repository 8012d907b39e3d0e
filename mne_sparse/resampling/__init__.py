"""Repeating work over resamples, folds and subjects."""

from .parallel import parallel_map

__all__ = ["parallel_map"]
