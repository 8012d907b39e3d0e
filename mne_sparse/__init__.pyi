from . import inverse, resampling, simulation, solvers, viz
from .inverse import InverseProblem, SourceFit, SourcePath, minimum_current, mixed_norm
from .viz import plot

__all__ = [
    "InverseProblem",
    "SourceFit",
    "SourcePath",
    "inverse",
    "minimum_current",
    "mixed_norm",
    "plot",
    "resampling",
    "simulation",
    "solvers",
    "viz",
]
