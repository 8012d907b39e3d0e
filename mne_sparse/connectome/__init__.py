"""Which regions are connected? From their time series to graphs and communities."""

from .communities import Communities, find_communities
from .comparison import compare_estimators
from .graph_lasso import GraphLasso
from .group_graph_lasso import GroupGraphLasso

__all__ = [
    "Communities",
    "GraphLasso",
    "GroupGraphLasso",
    "compare_estimators",
    "find_communities",
]
