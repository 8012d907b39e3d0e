"""
From images to an atlas, a graph and its communities
====================================================

Resting-state images of a population, whose networks lie a little differently in each subject.
We learn their atlas, take each network's series, and find which networks belong together.

For your own data, replace the first cell by the paths of your images and a mask.
"""

# %%
import matplotlib.pyplot as plt
import mne
from nilearn import datasets, maskers, plotting

import mne_sparse
from mne_sparse import connectome, decomposition, simulation
from mne_sparse.resampling import match_components

mne.set_log_level("warning")
mask_img = datasets.load_mni152_brain_mask(6)
truth = simulation.simulate_networks(mask_img, n_subjects=12, n_networks=15, noise=0.5)
imgs = truth.imgs

# %%
# How many networks?
# ------------------
# The likelihood of subjects that the fit has not seen rises up to the true number, 15,
# and more slowly after it: further maps still describe the smooth noise.
counts, scores = [6, 9, 12, 15, 18, 21], []
for count in counts:
    trial = decomposition.MultiSubjectDictionary(count, mask=mask_img).fit(imgs[:8])
    scores.append(trial.score(imgs[8:]))
_, axes = plt.subplots(figsize=(5, 3), layout="constrained")
axes.plot(counts, scores, "o-")
axes.set(xlabel="Number of maps", ylabel="Held-out log-likelihood", xticks=counts)

# %%
# The atlas
# ---------
atlas = decomposition.MultiSubjectDictionary(15, mask=mask_img).fit(imgs)
print(f"Match to the truth: {match_components(truth.maps, atlas.components_).similarity:.2f}")
plotting.plot_prob_atlas(atlas.components_img_, view_type="filled_contours", draw_cross=False)

# %%
# Each subject has their own version of it.
mne_sparse.plot(atlas, subject=0)

# %%
# The networks' graph
# -------------------
# The atlas goes into Nilearn's masker, and that into the graphical lasso of the group.
masker = maskers.NiftiMapsMasker(atlas.components_img_, detrend=True)
graph = connectome.GroupGraphLasso(mask=masker).fit(imgs)
communities = connectome.find_communities(graph)
mne_sparse.plot(communities)

# %%
# The communities that were found, beside those that were planted.
pairs = match_components(atlas.components_, truth.maps)
print("Found:  ", communities.labels[pairs.first])
print("Planted:", truth.population.communities[pairs.second] + 1)
