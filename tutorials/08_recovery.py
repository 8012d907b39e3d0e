"""
Prediction is not recovery
==========================

Smooth images, and a target that depends on four small patches of them. How well a decoder
predicts it says little about how well its map shows them.

For your own data, replace the first cell by your images, mask and target.
"""

# %%
import matplotlib.pyplot as plt
import mne
import numpy as np
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVR

import mne_sparse
from mne_sparse import simulation
from mne_sparse.decoding import StabilitySelection

mne.set_log_level("warning")
truth = simulation.simulate_patches(n_samples=512, smoothing=2)
imgs, mask_img = truth.imgs.slicer[..., :256], truth.mask_img
X, X_test = np.split(truth.X, 2)
y, y_test = np.split(truth.y, 2)

# %%
# Why the lasso fails
# -------------------
# It is sure to find the support only if the mutual incoherence is under 1. Smooth images are far
# above that: an inactive pixel is nearly a mix of its active neighbours.

print(f"mutual incoherence: {simulation.mutual_incoherence(X, truth.weights):.0f}")

# %%
# Stability selection
# -------------------
# These samples are independent, so each is its own group. For fMRI, ``groups`` are the runs.

model = StabilitySelection(mask=mask_img, n_jobs=2).fit(imgs, y, groups=range(256))
mne_sparse.plot(model)

# %%
# Five maps
# ---------
# The true patches are outlined. The F-test predicts through a ridge on its best 200 pixels.

ridge = RidgeCV(np.logspace(0, 5, 11))
screened = make_pipeline(SelectKBest(f_regression, k=200), ridge).fit(X, y)
results = {"F-test": (screened[0].scores_, screened.score(X_test, y_test))}
for name, decoder in {
    "Ridge": ridge,
    "Linear SVM": LinearSVR(C=1e-3, random_state=0),
    "Lasso": LassoCV(alphas=20, eps=0.02, max_iter=5000),
}.items():
    results[name] = abs(decoder.fit(X, y).coef_), decoder.score(X_test, y_test)
results["Stability selection"] = model.scores_, model.score(truth.imgs.slicer[..., 256:], y_test)

figure, panels = plt.subplots(3, 2, figsize=(9, 7), layout="constrained")
maps = {"Truth": truth.weights} | {name: values for name, (values, _) in results.items()}
for panel, (name, values) in zip(panels.flat, maps.items(), strict=True):
    panel.imshow(values.reshape(32, 64), cmap="YlOrRd")
    panel.contour(truth.weights.reshape(32, 64) != 0, [0.5], colors="black", linewidths=0.7)
    panel.set(title=name, xticks=[], yticks=[])

# %%
# Prediction against recovery
# ---------------------------
# Recovery is the area under the precision-recall curve of the true pixels.

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
for name, (values, r2) in results.items():
    curve = truth.precision_recall(values)
    left.plot(curve.recall, curve.precision)
    right.scatter(r2, curve.average_precision, label=name)
left.set(xlabel="Recall", ylabel="Precision")
right.set(xlabel="Prediction (held-out R²)", ylabel="Recovery", xlim=(0, 1), ylim=(0, 1))
right.legend(loc="lower left")

# %%
# What is significant
# -------------------
# A separate step permutes the target, and keeps the pixels that do better than the best pixel
# of 95% of the permutations. ``model.threshold(0.05)`` gives them as an image.

mne_sparse.plot(model, level=0.05)
model.to_data_frame(level=0.05).round(2)
