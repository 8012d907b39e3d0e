"""
ISTA, FISTA and the working set
===============================

Three solvers race on one l21 problem. The duality gap bounds how far each is from the
optimum, so no reference solution is needed.
"""

# %%
import warnings
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import mne
import numpy as np
from sklearn.exceptions import ConvergenceWarning

import mne_sparse
from mne_sparse import solvers

mne.set_log_level("warning")
with TemporaryDirectory() as subjects_dir:
    simulation = mne_sparse.simulation.simulate_auditory(subjects_dir)
evoked, forward, noise_cov = simulation.evoked, simulation.forward, simulation.noise_cov

# %%
# The solvers take arrays: the whitened gain G and the whitened data M. No source is active
# once the penalty reaches the dual norm of G'M.

problem = mne_sparse.InverseProblem(evoked.info, forward, noise_cov)
G = problem.gain
M = problem.whitener @ evoked.get_data(problem.ch_names, tmin=0.07, tmax=0.13)
penalty = solvers.L21(problem.n_orient)
lam = 0.3 * penalty.dual_norm(G.T @ M)

# %%
# ISTA and FISTA multiply by the whole gain twice in every step, and neighbouring sources
# are so alike that they need hundreds of steps. They are stopped after 500 here. The working
# set multiplies by it once in a round, and solves a small problem exactly in between.

solutions = {"Working set": solvers.working_set(G, M, lam, penalty)}
with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
    solutions["FISTA"] = solvers.fista(G, M, lam, penalty, maxit=500)
    solutions["ISTA"] = solvers.ista(G, M, lam, penalty, maxit=500)

figure, axes = plt.subplots(layout="constrained")
for name, solution in solutions.items():
    seconds, gaps = np.transpose(solution.history)
    axes.loglog(seconds, gaps, marker=".", label=f"{name}: {len(solution.active)} sources")
axes.set(xlabel="Time (s)", ylabel="Relative duality gap")
axes.legend()
plt.show()
