"""
Localise an evoked response
===========================

From an average, a forward model and a noise covariance to a few sources, with no tuning.

For your own data, replace the first cell by :func:`mne.read_evokeds` (with a baseline),
:func:`mne.read_forward_solution` and :func:`mne.read_cov`.
"""

# %%
from tempfile import TemporaryDirectory

import mne

import mne_sparse

mne.set_log_level("warning")
folder = TemporaryDirectory()
subjects_dir = folder.name
simulation = mne_sparse.simulation.simulate_auditory(subjects_dir)
evoked, forward, noise_cov = simulation.evoked, simulation.forward, simulation.noise_cov

limits = {"mag": (-450, 450), "grad": (-140, 140), "eeg": (-6, 6)}
evoked.plot(ylim=limits)

# %%
# One call
# --------
# The result is a plain :class:`mne.SourceEstimate` in Am, zero where inactive.

stc = mne_sparse.mixed_norm(evoked, forward, noise_cov)
mne_sparse.plot(stc, subjects_dir=subjects_dir)

# %%
# The whole fit
# -------------
# An :class:`~mne_sparse.InverseProblem` whitens and weights the gain once. Its methods
# return a :class:`~mne_sparse.SourceFit`, which holds the chosen alpha, the duality gap,
# dipoles and the residual.

problem = mne_sparse.InverseProblem(evoked.info, forward, noise_cov)
fit = problem.mixed_norm(evoked)
print(fit)
fit.to_data_frame(subjects_dir).round(1)

# %%
# These are the sources that were simulated. An estimate can lie a little further out and
# be weaker, because the default depth weighting does not remove all of the depth bias.

simulation.truth.round(1)

# %%
# Little of the response is left in the residual. The explained variance is low all the
# same: it counts every sensor and sample, and most of them hold only noise.

fit.residual.plot(ylim=limits)

# %%
# Noise gives nothing
# -------------------

print(problem.mixed_norm(evoked.copy().crop(None, 0)))

# %%
folder.cleanup()
