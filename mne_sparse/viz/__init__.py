"""Results to the hosts' viewers."""

from .registry import plot

__all__ = ["plot"]
