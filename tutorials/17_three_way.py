"""
One visual response, by channel, frequency and time
===================================================

A wavelet measure of one subject is a three-way array. PARAFAC splits it into a few components, each
with one topography, one spectrum and one time course.

For your own data, replace ``epochs``. EEGLAB's files come in through ``mne.read_epochs_eeglab``.
"""

# %%
from tempfile import mkdtemp

import mne
import numpy as np

import mne_sparse
from mne_sparse import multiway, simulation

mne.set_log_level("warning")
subjects_dir = mkdtemp()
epochs = simulation.simulate_drawings(subjects_dir, n_subjects=1, n_trials=80)["sub-01"][
    "meaningful"
]

# %%
# Reject artifacts
# ----------------
# We spoil one trial with a burst of muscle activity, which is then the only one to stand out.
data = epochs.get_data()
data[12, :3, 100:140] += 60e-6 * np.sin(2 * np.pi * 35 * epochs.times[100:140])
epochs = mne.EpochsArray(data, epochs.info, epochs.events, epochs.tmin, epochs.event_id)

artifacts = multiway.find_artifacts(epochs)
mne_sparse.plot(artifacts)
epochs = artifacts.apply(epochs)

# %%
# Measure and decompose
# ---------------------
# Inter-trial phase coherence is high where the stimulus fixes the phase. The frequencies and the
# window suit the epochs.
itpc = multiway.wavelet_measure(epochs, "itpc")
mne_sparse.plot(itpc)

# %%
# The model is non-negative, as the measure is. One component is the floor that any finite number of
# trials leaves, and the others are the two responses.
model = multiway.Parafac(3).fit(itpc)
mne_sparse.plot(model)
print(
    f"Explained: {model.explained_variance_:.2f}, core consistency: {model.core_consistency_:.0f}"
)
model.to_data_frame()

# %%
# Follow the coherence
# --------------------
# We let a frontal channel repeat an occipital one 12 ms later, for a while. The test finds that
# link, and not the many channels that merely see the same sources.
data, window = epochs.get_data(), np.exp(-(((epochs.times - 0.45) / 0.08) ** 2))
data[:, epochs.ch_names.index("F4")] += (
    2 * window * np.roll(data[:, epochs.ch_names.index("O1")], 3, axis=1)
)
track = multiway.track_coherence(mne.EpochsArray(data, epochs.info, tmin=epochs.tmin), "O1")
mne_sparse.plot(track)
track.to_data_frame()

# %%
# Latencies, and sources
# ----------------------
# A topography of coherence or power is not linear in the sources. To localise, decompose the signal
# itself. Here the latency varies by 25 ms from trial to trial, which flattens the average.
forward = simulation.make_forward(epochs.info, subjects_dir, src="ico3")
source = simulation.Source((25, -90, 8), peak=0.15, amplitude=300e-9)
trials = simulation.simulate_epochs(epochs.info, forward, [source], latency_jitter=0.025, tmax=0.4)

shifted = multiway.ShiftedParafac(1).fit(trials.epochs)
mne_sparse.plot(shifted)

# %%
# The component's Evoked is the mean of the aligned trials, in volts.
evoked = shifted.to_evoked(0)
fit = mne_sparse.InverseProblem(evoked.info, forward, trials.noise_cov).mixed_norm(evoked)
mne_sparse.plot(fit, subjects_dir=subjects_dir, truth=trials.truth[["x", "y", "z"]])
