"""
Six estimates of an auditory response
=====================================

MNE's minimum norm, dSPM and sLORETA beside the three sparse priors, on a simulated response
with one source in each auditory cortex. The sparse ones run with their defaults. The linear
ones get ``lambda2=1``, which suits this noise better than MNE's default.
"""

# %%
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import mne
import numpy as np
import pandas as pd
from nilearn.plotting import plot_markers

import mne_sparse
from mne_sparse import simulation

mne.set_log_level("warning")
folder = TemporaryDirectory()
truth = simulation.simulate_auditory(folder.name)
evoked, forward, noise_cov = truth.evoked, truth.forward, truth.noise_cov

inverse = mne.minimum_norm.make_inverse_operator(evoked.info, forward, noise_cov)
estimates = {
    method: mne.minimum_norm.apply_inverse(evoked, inverse, lambda2=1, method=method)
    for method in ("MNE", "dSPM", "sLORETA")
}
estimates["MCE"] = mne_sparse.minimum_current(evoked, forward, noise_cov)
estimates["MxNE"] = mne_sparse.mixed_norm(evoked, forward, noise_cov)
estimates["TF-MxNE"] = mne_sparse.tf_mixed_norm(evoked, forward, noise_cov)

# %%
# Where and when
# --------------
# The left column has the points above 30% of each estimate's peak, with the true sources
# ringed. The right one has the strongest point of each hemisphere, over the dotted truth.
# MCE is silent away from the peaks but jagged, MxNE keeps noise at all times, and TF-MxNE is
# both smooth and silent.

positions = np.concatenate(
    mne.vertex_to_mni(list(truth.stc.vertices), [0, 1], "fsaverage5", folder.name)
)
figure, rows = plt.subplots(6, 2, figsize=(9, 11), width_ratios=(3, 2))
figure.subplots_adjust(left=0.01, right=0.98, top=0.97, bottom=0.05, hspace=0.5)
for (brain, panel), (name, stc) in zip(rows, estimates.items(), strict=True):
    peaks = stc.data.max(axis=1) / stc.data.max()
    shown = [point for point in np.argsort(peaks) if peaks[point] > 0.3]
    display = plot_markers(
        peaks[shown],
        positions[shown],
        node_size=25,
        node_cmap="YlOrRd",
        node_vmin=0,
        node_vmax=1,
        display_mode="lzr",
        axes=brain,
        colorbar=False,
    )
    display.add_markers(truth.truth[["x", "y", "z"]].to_numpy(), "none", 200, edgecolors="black")
    for side, data in (("left", stc.lh_data), ("right", stc.rh_data)):
        panel.plot(1e3 * stc.times, data[data.max(axis=1).argmax()] / stc.data.max(), label=side)
    panel.plot(1e3 * stc.times, abs(truth.time_courses.T) / truth.time_courses.max(), "k:")
    panel.set(title=name, ylabel="Share of peak")
rows[0, 1].legend(loc="upper left")
panel.set_xlabel("Time (ms)")

# %%
# In numbers
# ----------
# The mean over the two sources. The linear estimates can peak at the right place, but spread
# over centimetres. One simulation on the inverse's own grid flatters every method; the
# :doc:`validation </validation>` has many, off the grid.

scores = {
    "localisation error (mm)": simulation.localisation_error,
    "spatial spread (mm)": simulation.spatial_spread,
    "time-course error": simulation.time_course_error,
}
pd.DataFrame(
    {
        title: {name: score(stc, truth).mean() for name, stc in estimates.items()}
        for title, score in scores.items()
    }
).round(2)

# %%
folder.cleanup()
