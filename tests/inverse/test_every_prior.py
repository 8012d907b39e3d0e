"""What the time-frequency, Bayesian and patch priors owe the user, as the mixed norm does."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import mne_sparse
from mne_sparse import InverseProblem, simulation
from tests.checks import assert_same_estimate, support

RESOLVED = {
    "tf_mixed_norm": ("alpha", "reweight", "l1_ratio", "wsize", "tstep", "window"),
    "gamma_map": ("alpha",),
    "total_variation": ("alpha", "l1_ratio", "time_pca"),
}
pytestmark = pytest.mark.parametrize("method", RESOLVED)


@pytest.mark.parametrize("kind", ["surface", "fixed", "label", "volume", "discrete", "mixed"])
def test_every_source_space_works_with_defaults(scene, noise, forwards, method, kind):
    call = getattr(InverseProblem(noise.info, forwards[kind], scene.noise_cov), method)
    fit, empty = call(scene.evoked), call(noise)
    errors = simulation.localisation_error(fit.stc, scene, forward=forwards[kind])
    assert fit.converged and errors[: 1 if kind == "label" else 2].max() < 20
    assert len(fit.dipoles) == len(fit.to_data_frame()) == len(fit.time_courses) == fit.n_sources
    assert (empty.n_sources, empty.converged, empty.stc.data.shape) == (0, True, fit.stc.shape)


def test_the_resolved_options_and_the_function_reproduce_the_fit(problem, scene, method):
    first = getattr(problem, method)(scene.evoked)
    options = {name: getattr(first, name) for name in RESOLVED[method]}
    stc = getattr(mne_sparse, method)(scene.evoked, scene.forward, scene.noise_cov, **options)
    np.testing.assert_array_equal(stc.data, first.stc.data)


def test_units_and_channel_order_do_not_matter(problem, evoked, forward, cov, method):
    expected = getattr(problem, method)(evoked).stc
    evoked.reorder_channels(evoked.ch_names[::-1]).data *= 1e3
    cov["data"] *= 1e-3
    before = evoked.data.copy()
    stc = getattr(mne_sparse, method)(evoked, forward, cov)
    np.testing.assert_allclose(stc.data / 1e3, expected.data, atol=1e-2 * expected.data.max())
    np.testing.assert_array_equal(evoked.data, before)


def test_conditions_share_their_sources_and_count_by_their_nave(problem, evoked, method):
    halved = evoked.copy()
    halved.data, halved.nave = evoked.data / 2, 4 * evoked.nave
    full, half = getattr(problem, method)([evoked, halved])
    assert_same_estimate(half.stc * 2, full.stc)


@pytest.mark.parametrize("tmax", [0.08, 0.084, 0.088, 0.1])
def test_one_sample_and_short_data_work(problem, evoked, scene, method, tmax):
    fit = getattr(problem, method)(evoked.crop(0.08, tmax))
    assert simulation.localisation_error(fit.stc, scene)[0] < 15
    assert fit.stc.data[:, 0].any() and fit.explained_variance > 0.1


def test_data_nearly_free_of_noise_converge(info, forward, method):
    sources = [simulation.Source((-55, -25, 8), 0.08), simulation.Source((30, -88, 5), 0.14)]
    clean = simulation.simulate_evoked(info, forward, sources, nave=10**10, tmin=0, tmax=0.2)
    fit = getattr(InverseProblem(info, forward, clean.noise_cov), method)(clean.evoked)
    assert fit.converged and fit.explained_variance > 0.95
    assert set(support(clean.stc)) <= set(support(fit.stc))


def test_stopping_early_is_never_silent(problem, evoked, method):
    alpha = 0.01 if method == "gamma_map" else 8
    with pytest.warns(ConvergenceWarning, match="maxit"):
        fit = getattr(problem, method)(evoked, alpha=alpha, maxit=1, verbose="error")
    assert not fit.converged and "NOT CONVERGED" in repr(fit)
