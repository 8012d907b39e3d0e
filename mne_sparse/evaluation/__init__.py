"""Does it generalise and reproduce? Order selection, NPAIRS and consensus, for any estimator."""

from ..solvers.factors.spikes import critical_sample_size, expected_overlap
from .canonical_variates import CanonicalVariates
from .learning import LearningCurves, learning_curves
from .maps import RocCurves, consensus, roc_curves
from .measures import (
    generative_log_loss,
    get_scorer,
    mutual_information,
    predictive_log_loss,
    squared_error,
)
from .order import OrderSelection, select_order
from .reproducibility import Npairs, npairs
from .restarts import ComponentConsensus, consensus_components

__all__ = [
    "CanonicalVariates",
    "ComponentConsensus",
    "LearningCurves",
    "Npairs",
    "OrderSelection",
    "RocCurves",
    "consensus",
    "consensus_components",
    "critical_sample_size",
    "expected_overlap",
    "generative_log_loss",
    "get_scorer",
    "learning_curves",
    "mutual_information",
    "npairs",
    "predictive_log_loss",
    "roc_curves",
    "select_order",
    "squared_error",
]
