"""
Why PCA cannot find the rotation
================================

Any rotation of uncorrelated sources is uncorrelated too, so covariances alone cannot tell which
one is true. ICA needs one more thing: sources that are not normal, or that differ in time.

For your own data, pass a Raw, Epochs or an array in place of ``raw`` in the last cells.
"""

# %%
import matplotlib.pyplot as plt
import mne
import numpy as np

import mne_sparse
from mne_sparse import decomposition, evaluation, simulation

mne.set_log_level("warning")
rng = np.random.default_rng(0)
mixing = np.array([[1.0, 0.3], [0.5, 1.0]])

# %%
# Three kinds of sources under one mixing
# ---------------------------------------
# The true directions are grey. PCA's axes are always at right angles. Infomax finds sparse sources,
# Molgedey-Schuster finds normal ones with different autocorrelations, and nothing finds white,
# normal ones.
kinds = {
    "Sparse": ("laplace", 0),
    "Normal, slow and fast": ("gaussian", [0.8, -0.3]),
    "Normal and white": ("gaussian", 0),
}
models = {
    "PCA": decomposition.GeneralizablePCA(2),
    "Infomax": decomposition.InfomaxICA(2),
    "Molgedey-Schuster": decomposition.MolgedeySchusterICA(2),
}
_, panels = plt.subplots(3, 3, figsize=(8, 8), sharex=True, sharey=True, layout="constrained")
for row, (kind, (law, memory)) in zip(panels, kinds.items(), strict=True):
    X = (
        simulation.simulate_mixture(3000, 2, [law] * 2, autocorrelations=memory, rng=1).sources
        @ mixing
    )
    for axes, (name, model) in zip(row, models.items(), strict=True):
        axes.plot(*X.T, ".", markersize=1, color="C0", alpha=0.4)
        for true, found in zip(mixing, model.fit(X).components_, strict=True):
            axes.axline((0, 0), true, color="0.7", linewidth=5, zorder=0)
            axes.axline((0, 0), found, color="C3", linewidth=1)
        axes.set(title=name * (kind == "Sparse"), ylabel=kind * (name == "PCA"), aspect="equal")

# %%
# Removing a blink
# ----------------
# Here are a blink, line noise and two normal background sources on 32 electrodes. BIC counts four.
montage = mne.channels.make_standard_montage("biosemi32")
info = mne.create_info(montage.ch_names, 200.0, "eeg").set_montage(montage)
places, times = np.array([channel["loc"][:3] for channel in info["chs"]]), np.arange(12_000) / 200
centres = places[[info.ch_names.index(name) for name in ("Fp1", "T8", "Oz", "C3")]]
fields = np.exp(-np.sum((places - centres[:, None]) ** 2, axis=2) / 0.06**2)
blink = np.convolve(rng.random(len(times)) < 0.002, 12 * np.hanning(60), "same")
sources = np.array([blink, np.sin(2 * np.pi * 60 * times), *rng.standard_normal((2, len(times)))])
raw = mne.io.RawArray(1e-5 * (fields.T @ sources + rng.normal(0, 0.1, (32, len(times)))), info)

ica = decomposition.InfomaxICA().fit(raw)
clean = ica.remove(raw, ica.kurtosis_.argmax())
print(f"Fp1 spans {np.ptp(raw['Fp1'][0]):.1e} V, and then {np.ptp(clean['Fp1'][0]):.1e} V")
mne_sparse.plot(ica)

# %%
# Which components can be trusted?
# --------------------------------
# The two normal sources turn differently in each half of the data.
mne_sparse.plot(evaluation.consensus_components(ica, raw))
