"""
When can a component be learnt?
===============================

With many features, a weak component is not learnt a little from few samples: it is not learnt at
all, until their number passes a critical one. We watch PCA, NMF and k-means cross that point, and
then ask the data themselves how many components they hold.

For your own data, pass a Raw, Epochs, images or an array in place of ``X`` in the last two cells.
"""

# %%
import matplotlib.pyplot as plt
import mne
import numpy as np
from scipy.linalg import orth
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA

import mne_sparse
from mne_sparse import decomposition, evaluation, simulation

mne.set_log_level("warning")
rng = np.random.default_rng(0)
n_features, snr = 400, 2.0

# %%
# Three models, one transition
# ----------------------------
# Two clusters lie at ``6 ± sqrt(snr) * u`` in white noise. Each model finds a plane, and we measure
# how much of ``u`` lies in it. k-means follows a little late, as it stops in local minima.
models = {
    "PCA": PCA(2),
    "NMF": NMF(2, init="nndsvda", tol=1e-3, max_iter=2000),
    "k-means": KMeans(2, n_init=5),
}
sizes, overlaps = [25, 50, 100, 150, 250, 400, 800], {name: [] for name in models}
for size in np.repeat(sizes, 4):
    u = orth(rng.standard_normal((n_features, 1)))[:, 0]
    X = np.sqrt(snr) * np.outer(rng.choice([-1, 1], size), u) + rng.normal(6, 1, (size, n_features))
    for name, model in models.items():
        plane = decomposition.Decomposition(model).fit(X.clip(0)).components_
        overlaps[name].append(np.sum((u @ orth(plane.T)) ** 2))

_, axes = plt.subplots(figsize=(6, 4), layout="constrained")
grid = np.linspace(10, 800, 300)
axes.plot(grid, evaluation.expected_overlap(snr, grid, n_features), "k", label="Theory for PCA")
for name, values in overlaps.items():
    axes.plot(sizes, np.reshape(values, (len(sizes), -1)).mean(axis=1), "o", label=name)
axes.axvline(evaluation.critical_sample_size(snr, n_features), color="0.5", linestyle=":")
axes.set(xlabel="Samples", ylabel="Squared overlap with the true axis")
axes.legend()

# %%
# What do these data support?
# ---------------------------
# Four components are planted, but the weakest needs 400 samples and we have 150. The diagnosis
# comes from the data alone.
truth = simulation.simulate_factors(150, n_features, snr=[30, 15, 8, 1])
X = truth.X
pca = decomposition.GeneralizablePCA(5).fit(X)
pca.to_data_frame().assign(true_overlap=np.sum((pca.components_ @ truth.components.T) ** 2, axis=1))

# %%
# The training loss falls with every component. The loss of held-out samples turns at three.
mne_sparse.plot(evaluation.select_order(pca, X))
