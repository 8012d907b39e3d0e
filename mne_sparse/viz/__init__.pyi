from .limits import color_limits
from .registry import plot, viewers
from .reports import report

__all__ = ["color_limits", "plot", "report", "viewers"]
