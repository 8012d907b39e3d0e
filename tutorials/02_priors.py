"""
Penalties, reweighting and priors
=================================

What alpha and reweighting do, how the l1 prior differs from the l21 prior, and how to
guide the fit with another estimate.
"""

# %%
from tempfile import TemporaryDirectory

import mne

import mne_sparse

mne.set_log_level("warning")
with TemporaryDirectory() as subjects_dir:
    simulation = mne_sparse.simulation.simulate_auditory(subjects_dir)
evoked, forward, noise_cov = simulation.evoked, simulation.forward, simulation.noise_cov
truth = simulation.truth[["x", "y", "z"]]

# %%
# A path over alphas
# ------------------
# As alpha falls, points at and around the true sources enter first, and then noise.

problem = mne_sparse.InverseProblem(evoked.info, forward, noise_cov)
mne_sparse.plot(problem.mixed_norm_path(evoked))

# %%
# Reweighting
# -----------
# A numeric alpha gives the convex estimate, which splits a source among neighbours...

mne_sparse.plot(problem.mixed_norm(evoked, alpha=35), truth=truth)

# %%
# ...and reweighting gathers them.

mne_sparse.plot(problem.mixed_norm(evoked, alpha=35, reweight=True), truth=truth)

# %%
# A support for each sample
# -------------------------
# The minimum current estimate treats each sample on its own. Sources are silent outside
# their peaks, but hop between neighbouring points.

mne_sparse.plot(problem.minimum_current(evoked), truth=truth)

# %%
# Weights from dSPM
# -----------------
# Weights lower the penalty where another method sees activity. The threshold drops the
# sources under 30% of the dSPM peak.

inverse = mne.minimum_norm.make_inverse_operator(evoked.info, forward, noise_cov)
dspm = mne.minimum_norm.apply_inverse(evoked, inverse)
guided = mne_sparse.InverseProblem(
    evoked.info, forward, noise_cov, weights=dspm, weights_threshold=0.3
)
mne_sparse.plot(guided.mixed_norm(evoked), truth=truth)
