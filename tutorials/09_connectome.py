"""
One graph for a group, and its communities
==========================================

Ten subjects, each with too few volumes for a connectome of their own. They share a graph,
but not its weights.

For your own data, replace the first cell by your images and an atlas, or by a list of arrays.
"""

# %%
import matplotlib.pyplot as plt
import mne
from nilearn import plotting
from nilearn.maskers import NiftiLabelsMasker

import mne_sparse
from mne_sparse import connectome, simulation

mne.set_log_level("warning")
truth = simulation.simulate_population(n_subjects=11, n_regions=50, bandwidth=0.4, variability=0.8)
*imgs, new_img = truth.imgs
masker = NiftiLabelsMasker(truth.atlas, detrend=True)

# %%
# The group's graph
# -----------------
# Held-out blocks of volumes choose the penalty, and how much each subject borrows from the group.
# The duality gap bounds how far the fit is from the minimum.
model = connectome.GroupGraphLasso(mask=masker).fit(imgs)
print(f"alpha {model.alpha_:.3f}, shrinkage {model.shrinkage_}, gap {model.gap_:.0e}")
mne_sparse.plot(model)
model.to_data_frame().head()

# %%
# A new subject
# -------------
# On the group's graph, a new subject's weights are much nearer the truth than on a graph of
# their own.
alone = connectome.GraphLasso(mask=masker).fit(new_img)
K = truth.precisions[-1]
matrices = {
    "Truth": -K / (K.diagonal()[:, None] * K.diagonal()) ** 0.5,
    "Alone": alone.partial_correlation_,
    "On the group's graph": model.transfer([new_img]).partial_correlations_[0],
}
_, panels = plt.subplots(1, 3, figsize=(9, 3.8), layout="constrained")
for axes, (name, matrix) in zip(panels, matrices.items(), strict=True):
    axes.imshow(abs(matrix), "Reds", vmin=0, vmax=0.4)
    axes.set(title=f"{name}\nedge AUC {truth.edge_auc(matrix):.2f}", xticks=[], yticks=[])

# %%
# Which estimator generalises?
# ----------------------------
# One subject's data are too noisy, and pooling ignores how subjects differ.
connectome.compare_estimators(imgs, mask=masker).T.round(2)

# %%
# Communities
# -----------
communities = connectome.find_communities(model)
mne_sparse.plot(communities)
plotting.plot_roi(communities.to_image(), cmap="tab10", colorbar=False, draw_cross=False)

# %%
# Regions share much more information within a community than communities do with each other.
print("Within:", communities.integration().mean(axis=0).round(2))
print("Between:", communities.mutual_information().mean(axis=0).round(2), sep="\n")
