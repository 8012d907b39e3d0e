"""Offline data with known truth, on template anatomy."""

from .evoked import Simulation, TrialSimulation, simulate_epochs, simulate_evoked
from .experiments import simulate_auditory, simulate_visual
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
    "Simulation",
    "Source",
    "TrialSimulation",
    "detection_f1",
    "localisation_error",
    "make_forward",
    "make_info",
    "make_subject",
    "patch_overlap",
    "simulate_auditory",
    "simulate_epochs",
    "simulate_evoked",
    "simulate_visual",
    "spatial_spread",
    "time_course_error",
]
