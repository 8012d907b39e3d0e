"""Offline data with known truth, on template anatomy."""

from .blocks import BlockSimulation, simulate_blocks
from .evoked import Simulation, TrialSimulation, simulate_epochs, simulate_evoked
from .experiments import simulate_auditory, simulate_drawings, simulate_visual
from .factors import FactorSimulation, simulate_factors
from .mixtures import MixtureSimulation, amari_index, simulate_mixture
from .networks import NetworkSimulation, simulate_networks
from .patches import PatchSimulation, PrecisionRecall, mutual_incoherence, simulate_patches
from .population import Population, simulate_population
from .scoring import (
    detection_f1,
    localisation_error,
    patch_overlap,
    spatial_spread,
    time_course_error,
)
from .sources import Source
from .template import make_forward, make_info, make_subject

__all__ = [
    "BlockSimulation",
    "FactorSimulation",
    "MixtureSimulation",
    "NetworkSimulation",
    "PatchSimulation",
    "Population",
    "PrecisionRecall",
    "Simulation",
    "Source",
    "TrialSimulation",
    "amari_index",
    "detection_f1",
    "localisation_error",
    "make_forward",
    "make_info",
    "make_subject",
    "mutual_incoherence",
    "patch_overlap",
    "simulate_auditory",
    "simulate_blocks",
    "simulate_drawings",
    "simulate_epochs",
    "simulate_evoked",
    "simulate_factors",
    "simulate_mixture",
    "simulate_networks",
    "simulate_patches",
    "simulate_population",
    "simulate_visual",
    "spatial_spread",
    "time_course_error",
]
