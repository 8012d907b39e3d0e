"""Offline data with known truth, on template anatomy."""

from .evoked import Simulation, Source, simulate_auditory, simulate_evoked
from .scoring import detection_f1
from .template import make_forward, make_info, make_subject

__all__ = [
    "Simulation",
    "Source",
    "detection_f1",
    "make_forward",
    "make_info",
    "make_subject",
    "simulate_auditory",
    "simulate_evoked",
]
