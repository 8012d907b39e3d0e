"""Where are the currents? Sparse source estimates from MEG and EEG."""

from .estimates import (
    gamma_map,
    minimum_current,
    mixed_norm,
    source_stability,
    tf_mixed_norm,
    total_variation,
)
from .problem import InverseProblem
from .results import SourceFit, SourcePath
from .special_fits import PatchFit, TimeFrequencyFit
from .stability import SourceStability
from .trials import TrialFits

__all__ = [
    "InverseProblem",
    "PatchFit",
    "SourceFit",
    "SourcePath",
    "SourceStability",
    "TimeFrequencyFit",
    "TrialFits",
    "gamma_map",
    "minimum_current",
    "mixed_norm",
    "source_stability",
    "tf_mixed_norm",
    "total_variation",
]
