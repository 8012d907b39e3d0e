"""
A delayed response, and directed effects
========================================

One source reaches the back of the head, and the front 40 ms later. Instantaneous ICA has to split
it in two. A test tells that this has happened, and convolutive ICA keeps the source whole.

For your own data, replace ``raw`` by a Raw, Epochs or runs of images.
"""

# %%
import mne
import numpy as np
import pandas as pd

import mne_sparse
from mne_sparse import decomposition

mne.set_log_level("warning")
rng = np.random.default_rng(0)
montage = mne.channels.make_standard_montage("biosemi32")
info = mne.create_info(montage.ch_names, 100.0, "eeg").set_montage(montage)
places = np.array([channel["loc"][:3] for channel in info["chs"]])
centres = places[[info.ch_names.index(name) for name in ("Oz", "Fz")]]
back, front = np.exp(-np.sum((places - centres[:, None]) ** 2, axis=2) / 0.06**2)
source = rng.laplace(size=6004)
data = np.outer(back, source[4:]) + np.outer(front, source[:-4]) + rng.normal(0, 0.3, (32, 6000))
raw = mne.io.RawArray(1e-5 * data, info)

# %%
# Instantaneous ICA finds two sources
# -----------------------------------
mne_sparse.plot(decomposition.InfomaxICA().fit(raw))

# %%
# Under an instantaneous mixture, each cross-correlation would equal its mirror image.
mne_sparse.plot(decomposition.asymmetry_test(raw))

# %%
# Convolutive ICA finds one
# -------------------------
# BIC chooses the number of sources and the length of their filters.
model = decomposition.ConvolutiveICA().fit(raw)
print(f"{model.n_components_} source, {model.n_lags_} lags")
movie = model.movie(0)
movie.plot_topomap(movie.times, show=False)

# %%
# Effects without a delay
# -----------------------
# If variables drive each other within one sample, no lag shows the direction. Disturbances that
# are not normal do.
regions = pd.DataFrame(rng.laplace(size=(3000, 4)), columns=["V1", "V4", "MT", "IPS"])
regions["V4"] += 0.8 * regions["V1"]
regions["MT"] += 0.6 * regions["V1"]
regions["IPS"] += 0.7 * regions["MT"] - 0.5 * regions["V4"]
causes = decomposition.CausalICA().fit(regions)
mne_sparse.plot(causes)
causes.to_data_frame()
