"""Sparse inverse covariances: the graphical lasso, for one subject or a group."""

from .penalties import EdgeNorm, EdgeRidge
from .problem import Precisions, Problem
from .solve import graphical_lasso, graphical_ridge

__all__ = ["EdgeNorm", "EdgeRidge", "Precisions", "Problem", "graphical_lasso", "graphical_ridge"]
