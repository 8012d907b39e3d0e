"""Where are the currents? Sparse source estimates from MEG and EEG."""

from .estimates import minimum_current, mixed_norm
from .problem import InverseProblem
from .results import SourceFit, SourcePath

__all__ = ["InverseProblem", "SourceFit", "SourcePath", "minimum_current", "mixed_norm"]
