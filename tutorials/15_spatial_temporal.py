"""
Spatial against temporal ICA
============================

In fMRI, either the maps or the time courses can be taken for independent. We look for the response
to a block design both ways, without telling either model of the task, and ask which reproduces.

For your own data, replace the first cell by your runs, a mask and the expected response.
"""

# %%
import mne
import numpy as np
import pandas as pd

import mne_sparse
from mne_sparse import decomposition, evaluation, simulation
from mne_sparse.resampling import match_components

mne.set_log_level("warning")
truth = simulation.simulate_blocks(contrast=3)
imgs, mask_img, response = truth.imgs, truth.mask_img, np.tile(truth.response, len(truth.imgs))

# %%
# The component that follows the task
# -----------------------------------
# Spatial ICA has thousands of voxels to learn from, and the activation is sparse. Temporal ICA has
# only the volumes, in which the blocks are sub-Gaussian and the other networks normal.
rows = {}
for mode in ("spatial", "temporal"):
    model = decomposition.InfomaxICA(7, mode=mode, mask=mask_img)
    agreed = evaluation.consensus_components(model, imgs)
    task = match_components(response, agreed.model.time_courses_.T)
    k = task.second[0]
    mne_sparse.plot(agreed.model, components=[k]).suptitle(f"{mode.capitalize()} ICA", x=0.1)
    halves = evaluation.npairs(model, imgs, n_splits=10).component_reproducibility
    rows[mode] = {
        "Correlation with the task": task.similarity,
        "Its map between halves": np.median(halves[:, k]),
        "Its stability": agreed.stability[k],
        "Stability of the others": np.delete(agreed.stability, k).mean(),
    }

# %%
# Reproducibility
# ---------------
# Both find the task. Only spatial ICA also pins down the other networks.
pd.DataFrame(rows).round(2)
