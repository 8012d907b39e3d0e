"""
What the hosts already do
=========================

Some classic methods need no plugin: the dipole fit, the linear SVM, partial least squares, factor
analysis and the clustering of voxels. Here they run beside ours, on the same objects.

For your own data, replace the first cell by a list of runs, their labels and a mask, and by an
average, its covariance and a head model.
"""

# %%
from tempfile import TemporaryDirectory

import mne
import numpy as np
from nilearn.maskers import NiftiMasker
from nilearn.masking import apply_mask
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import FactorAnalysis
from sklearn.feature_selection import f_classif
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

import mne_sparse
from mne_sparse import decoding, decomposition, evaluation, simulation

mne.set_log_level("warning")
made = simulation.simulate_blocks()
imgs, y, runs, mask = made.imgs, made.y, made.runs, made.mask_img

info = simulation.make_info()
with TemporaryDirectory() as subjects_dir:
    forward = simulation.make_forward(info, subjects_dir, src="ico3")
response = simulation.simulate_evoked(info, forward, [simulation.Source((-55, -25, 8), 0.1, 60e-9)])
evoked, noise_cov = response.evoked.copy().pick("meg"), response.noise_cov
sphere = mne.make_sphere_model((0, 0.01, 0.04), None)

# %%
# One dipole
# ----------
# A dipole fit must be told the number of sources. With one, it agrees with the sparse estimate, up
# to the grid and the spherical head.

dipole, _ = mne.fit_dipole(evoked.copy().crop(0.1, 0.1), noise_cov, sphere)
fit = mne_sparse.InverseProblem(evoked.info, forward, noise_cov).mixed_norm(evoked)
print(f"{1e3 * np.linalg.norm(dipole.pos[0] - fit.dipoles[0].pos[0]):.0f} mm apart")

# %%
# A linear SVM
# ------------
# It predicts, but its weights need not mark the voxels that carry the signal.

masker = NiftiMasker(mask, detrend=True, standardize="zscore_sample").fit()
X = np.vstack([masker.transform(run) for run in imgs])
active = apply_mask(made.active_img, mask) > 0
svm = LinearSVC(C=0.01)
print(f"Accuracy {cross_val_score(svm, X, y, groups=runs, cv=LeaveOneGroupOut()).mean():.2f}")

maps = {
    "SVM": abs(svm.fit(X, y).coef_[0]),
    "F-test": f_classif(X, y)[0],
    "Stability": decoding.StabilitySelection(mask=masker).fit(imgs, y, groups=runs).scores_,
}
mne_sparse.plot(evaluation.roc_curves(maps, active))

# %%
# Partial least squares and factor analysis
# -----------------------------------------
# :class:`~mne_sparse.decomposition.Decomposition` gives scikit-learn's models our inputs and
# plots. PLS finds the pattern that covaries with the task. Factor analysis is not told of the task,
# and gives each voxel its own noise.

task = 1.0 * (y != y[0])
mne_sparse.plot(decomposition.Decomposition(PLSRegression(1), mask=masker).fit(imgs, task))
mne_sparse.plot(decomposition.Decomposition(FactorAnalysis(3), mask=masker).fit(imgs))

# %%
# Clusters of voxels
# ------------------
# With voxels as the samples, k-means groups those whose mean responses are alike. On their values
# in several maps, it finds where the analyses agree.

mean_run = X.reshape(len(imgs), -1, X.shape[1]).mean(axis=0)
for name, features in ("series", mean_run.T), ("maps", scale(np.transpose(list(maps.values())))):
    labels = KMeans(4, n_init=5, random_state=0).fit_predict(features)
    shares = [f"{active[labels == k].mean():.0%}" for k in range(4)]
    print(f"Truly active in each cluster of {name}: {', '.join(shares)}")
