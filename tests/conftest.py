import os
from types import SimpleNamespace

import matplotlib.pyplot as plt
import mne
import nibabel as nib
import numpy as np
import pytest

from benchmarks import sample as sample_data
from mne_sparse import InverseProblem, simulation
from tests.results import Inputs, Results

plt.switch_backend("agg")
mne.set_log_level("warning")


def pytest_xdist_setupnodes():
    # The workers fill the cores, so idle BLAS threads would only spin in their way.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def subjects_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("subjects")


@pytest.fixture(scope="session")
def info():
    return simulation.make_info()


@pytest.fixture(scope="session")
def forward(info, subjects_dir):
    return simulation.make_forward(info, subjects_dir, src="ico3")


@pytest.fixture(scope="session")
def scene(info, forward):
    sources = [
        simulation.Source((-55, -25, 8), peak=0.08, amplitude=50e-9),
        simulation.Source((30, -88, 5), peak=0.14, amplitude=50e-9),
    ]
    return simulation.simulate_evoked(info, forward, sources, nave=80, tmax=0.2)


@pytest.fixture(scope="session")
def trials(info, forward):
    sources = [
        simulation.Source((-55, -25, 8), peak=0.08, amplitude=150e-9),
        simulation.Source((30, -88, 5), peak=0.14, amplitude=150e-9),
    ]
    return simulation.simulate_epochs(
        info, forward, sources, n_trials=30, latency_jitter=0.01, tmax=0.2
    )


@pytest.fixture
def evoked(scene):
    return scene.evoked.copy()


@pytest.fixture
def cov(scene):
    return scene.noise_cov.copy()


@pytest.fixture(scope="session")
def problem(scene):
    return InverseProblem(scene.evoked.info, scene.forward, scene.noise_cov)


@pytest.fixture(scope="session")
def fit(problem, scene):
    return problem.mixed_norm(scene.evoked)


@pytest.fixture(scope="session")
def noise(info, forward):
    return simulation.simulate_evoked(info, forward, [], nave=80, tmax=0.2, rng=1).evoked


@pytest.fixture(scope="session")
def forwards(info, forward, subjects_dir):
    """A forward model for each kind of source space."""
    subject = simulation.make_subject(subjects_dir)
    skull = subjects_dir / subject / "bem" / "inner_skull.surf"
    volume = mne.setup_volume_source_space(subject, 14.0, surface=skull, subjects_dir=subjects_dir)
    cortex = mne.setup_source_space(subject, "ico3", subjects_dir=subjects_dir, add_dist=False)
    points = {
        key: np.concatenate([space[key][space["vertno"]] for space in cortex])
        for key in ("rr", "nn")
    }
    deep = mne.setup_volume_source_space(
        subject, 12.0, sphere=(0, -0.02, 0, 0.03), mri="T1.mgz", subjects_dir=subjects_dir
    )
    sources = {
        "volume": volume,
        "discrete": mne.setup_volume_source_space(subject, pos=points),
        "mixed": cortex + deep,
    }
    made = {kind: simulation.make_forward(info, subjects_dir, src=s) for kind, s in sources.items()}
    left = mne.Label(forward["src"][0]["vertno"], hemi="lh", subject=subject)
    return made | {
        "surface": forward,
        "rotated": mne.convert_forward_solution(forward, surf_ori=True),
        "fixed": mne.convert_forward_solution(forward, force_fixed=True),
        "label": mne.forward.restrict_forward_to_label(forward, left),
    }


@pytest.fixture(scope="session")
def patches():
    """One clear patch on a small grid, with a mask that leaves a margin."""
    inside = np.pad(np.ones((10, 12, 4), np.uint8), 1)
    mask = nib.Nifti1Image(inside, np.diag([3.0, 3, 3, 1]))
    return simulation.simulate_patches(mask, n_samples=96, n_patches=1, side=3, smoothing=0.8)


@pytest.fixture(scope="session")
def population():
    return simulation.simulate_population(n_subjects=4, n_regions=24, n_communities=3)


@pytest.fixture(scope="session")
def networks():
    return simulation.simulate_networks(
        "plane", n_subjects=6, n_volumes=80, n_networks=5, noise=0.7
    )


@pytest.fixture(scope="session")
def real_data():
    if not sample_data.FOLDER.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"No real data in {sample_data.FOLDER.parent}: set MNE_SPARSE_DATA.")


@pytest.fixture(scope="session")
def sample(real_data):
    conditions = sample_data.read_conditions()
    return SimpleNamespace(
        conditions=conditions,
        windows={
            name: conditions[name].copy().crop(*window)
            for name, window in sample_data.WINDOWS.items()
        },
        forward=sample_data.read_forward(),
        cov=sample_data.read_cov(),
        subjects_dir=sample_data.SUBJECTS_DIR,
    )


@pytest.fixture(scope="session")
def results(subjects_dir):
    return Results(Inputs(subjects_dir))
