"""
A study of drawings, in five modes
==================================

Eleven subjects see meaningful and scrambled drawings. One model of channel, frequency, time,
subject and condition shows what they share, who has it, and when the conditions differ.

For your own data, replace ``subjects`` by a dict or a list with one Epochs for each subject.
"""

# %%
from tempfile import mkdtemp

import mne

import mne_sparse
from mne_sparse import evaluation, multiway, simulation

mne.set_log_level("warning")
subjects = simulation.simulate_drawings(mkdtemp())

# %%
# How many components?
# --------------------
# Each fold hides some conditions of some subjects whole, as neighbouring entries share their noise.
itpc = multiway.wavelet_measure(subjects, "itpc", decim=6)
selection = evaluation.select_order(multiway.Parafac(), itpc)
mne_sparse.plot(selection)

# %%
# The components
# --------------
# The slow wave is alike in both conditions, and the burst is stronger for meaningful drawings.
model = selection.estimator.fit(itpc)
mne_sparse.plot(model)

# %%
# A component that two halves of the subjects both show has a stability near 1.
model.split_half(itpc)

# %%
# Where do the conditions differ?
# -------------------------------
# The threshold holds for all channels, frequencies and times at once.
result = multiway.anova(itpc)
mne_sparse.plot(result)

# %%
# The F array is itself a three-way array, whose first component sums up the difference.
mne_sparse.plot(multiway.Parafac(1).fit(result.f["condition"]))

# %%
# Each subject alone
# ------------------
# Where subjects differ too much for one model, fit each, and cluster their components.
models = {name: multiway.Parafac(3).fit(itpc.sel(subject=name)) for name in subjects}
clusters = multiway.cluster_components(models)
mne_sparse.plot(clusters)
clusters.to_data_frame()
