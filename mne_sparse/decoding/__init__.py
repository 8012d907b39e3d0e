"""Which voxels carry the signal? From images and a target to a score image."""

from .stability_selection import StabilitySelection

__all__ = ["StabilitySelection"]
