"""
Sources that come and go
========================

A simulated picture activates four areas in turn, from 50, 100, 160 and 220 ms. The last is a
burst at 20 Hz. TF-MxNE finds where each source is, when it starts, and at what frequency.
"""

# %%
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import mne
import pandas as pd

import mne_sparse
from mne_sparse import simulation

mne.set_log_level("warning")
with TemporaryDirectory() as subjects_dir:
    truth = simulation.simulate_visual(subjects_dir)
evoked = truth.evoked
problem = mne_sparse.InverseProblem(evoked.info, truth.forward, truth.noise_cov)

# %%
# Space, time and frequency
# -------------------------
# The penalty comes from the noise in the data, and the windows from the sampling rate.

fit = problem.tf_mixed_norm(evoked, pick_ori="vector")
print(f"l1_ratio {fit.l1_ratio}, windows of {fit.wsize} samples")
mne_sparse.plot(fit, truth=truth.truth[["x", "y", "z"]])

# %%
# Beside MxNE
# -----------
# MxNE finds the same places, but a source that it selects is active at all times, and carries
# noise before it starts.

plain = problem.mixed_norm(evoked, pick_ori="vector")
figure, panels = plt.subplots(2, sharex=True, sharey=True, figsize=(8, 5), layout="constrained")
for panel, result in zip(panels, (plain, fit), strict=True):
    courses = result.time_courses[result.time_courses.argmax(axis=1).argsort()]
    panel.plot(1e3 * result.times, 1e9 * courses.T)
    panel.plot(1e3 * result.times, 1e9 * truth.time_courses.T, "k:", linewidth=1)
    panel.set(title=f"{result.method}, over the dotted truth", ylabel="Moment (nAm)")
panel.set_xlabel("Time (ms)")

# %%
# The error of each source's time course, relative to the true one:

errors = {f.method: simulation.time_course_error(f.stc, truth) for f in (plain, fit)}
pd.DataFrame(errors, index=truth.truth.peak_ms).round(2)

# %%
# The coefficients
# ----------------
# There is an array of sources, axes, frequencies and steps for each window size. Few of its
# entries are in use, and the frame turns them into the moments.

for size, grid in zip(fit.wsize, fit.coefficients, strict=True):
    print(f"window {size}: shape {grid.shape}, {(grid != 0).mean():.1%} in use")
print(fit.frame.inverse(fit.coefficients).shape)

# %%
# The frame alone
# ---------------
# Soft thresholding in the same frame denoises any signal, such as a sensor's.

signals = evoked.get_data("grad", units="fT/cm")
signal = signals[abs(signals).max(axis=1).argmax()]
frame = mne_sparse.GaborFrame(len(signal), evoked.info["sfreq"])

figure, panel = plt.subplots(figsize=(8, 3), layout="constrained")
panel.plot(1e3 * evoked.times, signal, color="0.6", label="recorded")
panel.plot(1e3 * evoked.times, frame.denoise(signal), label="denoised")
panel.set(xlabel="Time (ms)", ylabel="fT/cm")
panel.legend()
