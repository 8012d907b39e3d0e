"""
Patches, and sparse Bayesian learning
=====================================

A patch of cortex with a radius of 20 mm, as three priors see it.
"""

# %%
from tempfile import TemporaryDirectory

import mne
import pandas as pd

import mne_sparse
from mne_sparse import simulation

mne.set_log_level("warning")
folder = TemporaryDirectory()
info = simulation.make_info()
forward = simulation.make_forward(info, folder.name)
patch = simulation.Source((-45, -20, 45), amplitude=150e-9, radius=20)
truth = simulation.simulate_evoked(info, forward, [patch], nave=80, tmax=0.2)
problem = mne_sparse.InverseProblem(info, forward, truth.noise_cov)

mne_sparse.plot(truth.stc, subjects_dir=folder.name)

# %%
# Total variation
# ---------------
# Neighbours are pulled to the same current, so the estimate is a flat patch with a faint rim.

fits = [problem.total_variation(truth.evoked)]
mne_sparse.plot(fits[-1])

# %%
# Focal priors
# ------------
# The mixed norm explains the same data about as well with a few strong points. The data alone
# hardly tell a patch from a point: the choice of prior says which you expect.

fits.append(problem.mixed_norm(truth.evoked))
mne_sparse.plot(fits[-1])

# %%
# Gamma-MAP learns a variance for each source, and most of them become zero. It is focal too.
# Its alpha is the noise variance, here a few times ``1 / nave``.

fits.append(problem.gamma_map(truth.evoked))
mne_sparse.plot(fits[-1])

# %%
# The overlap with the truth is the Dice coefficient of the points above 25% of the peak.

pd.DataFrame(
    {
        "method": fit.method,
        "explained variance": fit.explained_variance,
        "overlap": simulation.patch_overlap(fit.stc, truth),
    }
    for fit in fits
).round(2)

# %%
folder.cleanup()
