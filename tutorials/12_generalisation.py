"""
Variance inflation, and learning curves that cross
==================================================

Two things that the training samples hide: they spread further along their own principal axes than
new samples do, and the best model depends on how many of them there are.

For your own data, replace ``X`` and ``y``; images and Epochs go in as they are.
"""

# %%
import matplotlib.pyplot as plt
import mne
import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import recall_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mne_sparse
from mne_sparse import decomposition, evaluation

mne.set_log_level("warning")
rng = np.random.default_rng(0)
y = np.arange(1072) % 6 == 0
X = rng.standard_normal((len(y), 10_000))
X[y, :100] += 2.0
train, test = slice(72), slice(72, None)

# %%
# An unbalanced classifier
# ------------------------
# One sample in six is a patient, and there are 72 to learn from. New samples shrink towards the
# mean, which lies among the controls, so the patients fall short of the boundary.
# ``GeneralizablePCA.fit_transform`` shrinks the training scores to match.
figure, panels = plt.subplots(1, 2, figsize=(9, 3.2), sharex=True, layout="constrained")
for axes, pca in zip(panels, (PCA(1), decomposition.GeneralizablePCA(1)), strict=True):
    seen, new = pca.fit_transform(X[train]), pca.transform(X[test])
    fisher = LinearDiscriminantAnalysis().fit(seen, y[train])
    axes.scatter(seen, rng.uniform(1.2, 1.8, len(seen)), 10, y[train], cmap="coolwarm")
    axes.scatter(new, rng.uniform(0.2, 0.8, len(new)), 10, y[test], cmap="coolwarm")
    axes.axvline(-fisher.intercept_[0] / fisher.coef_[0, 0], color="k")
    found = recall_score(y[test], fisher.predict(new))
    axes.set(title=f"{type(pca).__name__}: {found:.0%} of new patients found", xlabel="Score")
    axes.set_yticks([0.5, 1.5], ["New", "Training"])

# %%
# Fisher against a perceptron
# ---------------------------
# Here the boundary between the classes is curved. A multilayer perceptron can follow it, but it
# has more to learn, so Fisher's straight line wins until there are enough samples.
y = np.arange(2000) % 2
X = rng.standard_normal((len(y), 30))
X[:, :2] *= 2
X[:, 1] += 4 * y + 0.5 * X[:, 0] ** 2
perceptron = MLPClassifier(6, "tanh", solver="lbfgs", alpha=0.1, tol=2e-3, max_iter=2000)
models = {
    "Fisher": evaluation.CanonicalVariates(4),
    "Perceptron": make_pipeline(PCA(4), StandardScaler(), perceptron),
}
sizes = [20, 40, 80, 160, 320, 640]
curves = evaluation.learning_curves(models, X, y, sizes=sizes, measure="squared_error", n_splits=10)
mne_sparse.plot(curves)
