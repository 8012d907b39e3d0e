"""
Single trials, and how far to trust a source
============================================

Two sources whose latency and strength vary over 60 trials. One is strong and near the sensors,
the other weak and deep.
"""

# %%
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import mne

import mne_sparse
from mne_sparse import simulation

mne.set_log_level("warning")
info = simulation.make_info()
with TemporaryDirectory() as subjects_dir:
    forward = simulation.make_forward(info, subjects_dir)
sources = [
    simulation.Source((30, -88, 5), peak=0.09, amplitude=90e-9),
    simulation.Source((-38, -45, -18), peak=0.16, amplitude=35e-9),
]
truth = simulation.simulate_epochs(
    info, forward, sources, n_trials=60, latency_jitter=0.01, tmax=0.25
)
epochs, places = truth.epochs, truth.truth[["x", "y", "z"]]

# %%
# One set of sources, and a time course for each trial
# ----------------------------------------------------
# Every method takes Epochs in place of an Evoked.

problem = mne_sparse.InverseProblem(epochs.info, forward, truth.noise_cov)
fits = problem.mixed_norm(epochs)
mne_sparse.plot(fits, truth=places)

# %%
# ``fits.time_courses`` is an array of trials, sources and times. ``fits[k]`` is the fit of one
# trial, and ``fits[k].stc`` its whole-brain estimate; both are made when they are read.

strongest = fits.average.time_courses.max(axis=1).argmax()
figure, panel = plt.subplots(figsize=(4.5, 4), layout="constrained")
panel.axline((90, 90), slope=1, color="0.7")
panel.scatter(
    1e9 * truth.trial_courses[:, 0].max(axis=1), 1e9 * fits.time_courses[:, strongest].max(axis=1)
)
panel.set(xlabel="True peak (nAm)", ylabel="Estimated peak (nAm)", title="The strong source")

# %%
# Stability
# ---------
# The trials are drawn with replacement and fitted again. ``found`` is the share of resamples
# with a source near the dipole, and the spread is how far from it those sources lie.

stability = problem.source_stability(epochs, n_resamples=40, n_jobs=2)
mne_sparse.plot(stability, truth=places)
stability.to_data_frame().round(2)

# %%
# Given only an average, the whitened sensors are resampled. ``stability.stc`` holds each
# location's selection frequency, for any of MNE's viewers.

stability = problem.source_stability(epochs.average(), n_resamples=40, n_jobs=2)
print(stability.stc)
stability.to_data_frame().round(2)
