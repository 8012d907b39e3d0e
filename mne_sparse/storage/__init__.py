"""Whole fits and fitted models in HDF5 files."""

from .files import load, save

__all__ = ["load", "save"]
