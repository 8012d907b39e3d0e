"""
Viewers, files and a report
===========================

One fit in the hosts' viewers, in a file and in a report. None of this needs a 3D stack.

For your own data, replace the first cell by :func:`mne.read_evokeds` (with a baseline),
:func:`mne.read_forward_solution` and :func:`mne.read_cov`.
"""

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

import mne

import mne_sparse

mne.set_log_level("warning")
folder = TemporaryDirectory()
subjects_dir = Path(folder.name)
simulation = mne_sparse.simulation.simulate_auditory(subjects_dir)
evoked, forward, noise_cov = simulation.evoked, simulation.forward, simulation.noise_cov

# %%
# The viewers
# -----------

fit = mne_sparse.InverseProblem(evoked.info, forward, noise_cov).mixed_norm(evoked)
print(mne_sparse.viewers(fit))

# %%
# On Nilearn's surfaces, each source is widened so that it can be seen.

mne_sparse.plot(fit, "surface", subjects_dir=subjects_dir)

# %%
# MNE draws the dipoles at their peaks, and the field that they give.

mne_sparse.plot(fit, "dipoles", subjects_dir=subjects_dir)
mne_sparse.plot(fit, "topomap")

# %%
# A file
# ------
# The estimate alone goes to MNE's format, and the whole fit to HDF5.

fit.stc.save(subjects_dir / "auditory")
mne_sparse.save(fit, subjects_dir / "auditory.h5")
print(mne_sparse.load(subjects_dir / "auditory.h5"))

# %%
# A report
# --------
# It is an :class:`mne.Report`, so MNE can add to it.

report = mne_sparse.report(fit, title="Tones", subjects_dir=subjects_dir)
report.add_covariance(noise_cov, info=evoked.info, title="Noise")
report.save(subjects_dir / "report.html", open_browser=False)
print(report.get_contents()[0])

# %%
folder.cleanup()
