from . import connectome, decoding, decomposition, inverse, resampling, simulation, solvers, viz
from .inverse import (
    InverseProblem,
    PatchFit,
    SourceFit,
    SourcePath,
    SourceStability,
    TimeFrequencyFit,
    TrialFits,
    gamma_map,
    minimum_current,
    mixed_norm,
    source_stability,
    tf_mixed_norm,
    total_variation,
)
from .solvers import GaborFrame
from .viz import plot

__all__ = [
    "GaborFrame",
    "InverseProblem",
    "PatchFit",
    "SourceFit",
    "SourcePath",
    "SourceStability",
    "TimeFrequencyFit",
    "TrialFits",
    "connectome",
    "decoding",
    "decomposition",
    "gamma_map",
    "inverse",
    "minimum_current",
    "mixed_norm",
    "plot",
    "resampling",
    "simulation",
    "solvers",
    "source_stability",
    "tf_mixed_norm",
    "total_variation",
    "viz",
]
