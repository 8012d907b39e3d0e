"""
NPAIRS, and a consensus of maps
===============================

A model of a block design should predict the task, and its map should be the same in other runs.
The two pull apart as the model grows. We choose between them, and then pool several models' maps.

For your own data, replace the first cell by your runs, their labels and a mask.
"""

# %%
import mne
from nilearn.glm.first_level import FirstLevelModel
from nilearn.maskers import NiftiMasker
from sklearn.linear_model import LogisticRegression

import mne_sparse
from mne_sparse import decomposition, evaluation, simulation

mne.set_log_level("warning")
truth = simulation.simulate_blocks(contrast=1.2)
imgs, y, mask_img, events, t_r = truth.imgs, truth.y, truth.mask_img, truth.events, truth.t_r

# %%
# What is in the data?
# --------------------
# The strongest components are spontaneous networks, and not the task.
pca = decomposition.GeneralizablePCA(10, mask=mask_img).fit(imgs)
mne_sparse.plot(pca, components=[0, 1])

# %%
# Each gets a reproducibility, between halves of the runs.
mne_sparse.plot(evaluation.npairs(pca, imgs, n_splits=10))

# %%
# Prediction against reproducibility
# ----------------------------------
# The built-in model is Fisher's discriminant of the first components. The labels give their
# number, and the red point is nearest to the ideal, the cross.
variates = evaluation.npairs(evaluation.CanonicalVariates(mask=mask_img), imgs, y)
mne_sparse.plot(variates)

# %%
# Any estimator with a map will do, and any of its parameters.
logistic = evaluation.npairs(
    LogisticRegression(),
    imgs,
    y,
    mask=mask_img,
    parameter="alpha",
    values=[1, 1e2, 1e4],
    n_splits=10,
)
logistic.to_data_frame()

# %%
# A consensus
# -----------
# Ranks put the maps on one scale. Without knowing which model is best, their mean does better
# than the typical one.
glm = FirstLevelModel(t_r=t_r, mask_img=NiftiMasker(mask_img).fit()).fit(imgs, [events] * len(imgs))
maps = {
    "GLM": glm.compute_contrast(["task"] * len(imgs)),
    "Canonical variates": variates.z_map,
    "Logistic regression": logistic.z_map,
}
maps["Consensus"] = evaluation.consensus(maps, mask=mask_img)
mne_sparse.plot(evaluation.roc_curves(maps, truth.active_img, mask=mask_img))
