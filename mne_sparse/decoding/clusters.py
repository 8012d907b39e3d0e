"""The connected parts of a map, as a table."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..hosts.features import ArraySpace
from ..solvers.arrays import Array


def cluster_table(
    scores: Array, weights: Array, shown: NDArray[np.bool_], space: ArraySpace
) -> pd.DataFrame:
    """List the connected parts of the shown features of one map, the highest peak first."""
    features = np.flatnonzero(shown)
    features = features[np.lexsort((-abs(weights[features]), -scores[features]))]
    parts = np.arange(len(features))
    if space.adjacency is not None and len(features):
        links = sparse.csr_array(space.adjacency)[features][:, features] != 0
        parts = sparse.csgraph.connected_components(links, directed=False)[1]
    firsts = np.sort(np.unique(parts, return_index=True)[1])
    peaks, sizes = features[firsts], np.bincount(parts)[parts[firsts]]
    columns = {"score": scores[peaks], "size": sizes, "sign": np.sign(weights[peaks]).astype(int)}
    return pd.DataFrame(space.locate(peaks) | columns)
