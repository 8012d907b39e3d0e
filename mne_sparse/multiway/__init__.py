"""Components across channel, frequency, time, subject and condition."""

from ..hosts.labelled import as_array
from .artifacts import Artifacts, find_artifacts
from .base import MultiwayModel
from .clustering import ComponentClusters, cluster_components
from .coherence import CoherenceTrack, track_coherence
from .components import ComponentModel
from .f_arrays import Anova, anova
from .measures import apply_baseline, wavelet_measure
from .parafac import Parafac
from .shifted import ShiftedParafac
from .tucker import Tucker

__all__ = [
    "Anova",
    "Artifacts",
    "CoherenceTrack",
    "ComponentClusters",
    "ComponentModel",
    "MultiwayModel",
    "Parafac",
    "ShiftedParafac",
    "Tucker",
    "anova",
    "apply_baseline",
    "as_array",
    "cluster_components",
    "find_artifacts",
    "track_coherence",
    "wavelet_measure",
]
