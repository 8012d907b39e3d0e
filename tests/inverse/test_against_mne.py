import mne
import numpy as np
import pytest

from benchmarks.reference import Reference, on_all_sources
from mne_sparse import InverseProblem, mixed_norm
from mne_sparse.simulation import make_forward
from tests.checks import MODELS, assert_same_estimate, support


@pytest.mark.parametrize("model", MODELS)
def test_same_support_and_an_objective_as_low(evoked, cov, forwards, model):
    kind, loose = MODELS[model]
    evoked.crop(0.06, 0.16)
    inputs = evoked, forwards[kind], cov
    options = {"alpha": 25, "loose": loose, "debias": False}
    options["pick_ori"] = None if model == "fixed" else "vector"
    theirs = mne.inverse_sparse.mixed_norm(*inputs, tol=1e-9, **options)
    ours = mixed_norm(*inputs, tol=1e-11, **options)
    reference = Reference(*inputs, loose)
    assert type(ours) is type(theirs)
    assert reference.support(ours).tolist() == reference.support(theirs).tolist()
    assert reference.objective(ours, 25) <= reference.objective(theirs, 25) * (1 + 1e-10)
    assert_same_estimate(ours, on_all_sources(theirs, forwards[kind]), 5e-3)


@pytest.mark.parametrize("options", [{}, {"depth": None}, {"depth": 1.0, "loose": 0}], ids=str)
def test_a_numeric_alpha_alone_gives_the_debiased_estimate_of_mne(evoked, forward, cov, options):
    theirs = mne.inverse_sparse.mixed_norm(evoked, forward, cov, alpha=40, tol=1e-9, **options)
    ours = mixed_norm(evoked, forward, cov, alpha=40, **options)
    assert_same_estimate(ours, on_all_sources(theirs, forward), 5e-3)
    np.testing.assert_allclose(ours.times, theirs.times)
    assert ours.subject == theirs.subject


def test_weights_from_dspm_with_a_relative_threshold(evoked, forward, cov):
    inverse = mne.minimum_norm.make_inverse_operator(evoked.info, forward, cov)
    dspm = mne.minimum_norm.apply_inverse(evoked, inverse)
    peaks = dspm.data.max(axis=1)
    theirs = mne.inverse_sparse.mixed_norm(
        evoked, forward, cov, alpha=20, weights=dspm, weights_min=0.3 * peaks.max(), tol=1e-9
    )
    for weights in (dspm, 1e-6 * peaks):
        ours = mixed_norm(evoked, forward, cov, alpha=20, weights=weights, weights_threshold=0.3)
        assert_same_estimate(ours, on_all_sources(theirs, forward), 5e-3)
    assert len(support(mixed_norm(evoked, forward, cov, weights=dspm, weights_threshold=0.3))) == 2
    assert (peaks[support(ours)] > 0.3 * peaks.max()).all()


def test_residual_and_dipoles(evoked, forward, cov, problem):
    evoked.apply_proj()
    dipoles, residual = mne.inverse_sparse.mixed_norm(
        evoked, forward, cov, alpha=40, tol=1e-10, return_as_dipoles=True, return_residual=True
    )
    fit = problem.mixed_norm(evoked, alpha=40)
    assert fit.residual.ch_names == residual.ch_names
    scale = abs(evoked.data).max(axis=1, keepdims=True)
    np.testing.assert_allclose(fit.residual.data / scale, residual.data / scale, atol=2e-3)
    assert_same_estimate(
        mne.inverse_sparse.make_stc_from_dipoles(fit.dipoles, forward["src"]), fit.active_stc
    )
    for ours, theirs in zip(fit.dipoles, dipoles, strict=True):
        np.testing.assert_allclose(ours.pos, theirs.pos)
        np.testing.assert_allclose(ours.amplitude, theirs.amplitude, rtol=0.02)
        np.testing.assert_allclose(ours.ori, theirs.ori, atol=0.02)


def test_patch_normals_are_used_where_known(info, evoked, cov, subjects_dir):
    src = mne.setup_source_space("fsaverage5", "ico2", subjects_dir=subjects_dir, add_dist="patch")
    forward = make_forward(info, subjects_dir, src=src)
    label = mne.Label(forward["src"][0]["vertno"][::2], hemi="lh", subject="fsaverage5")
    for model in (forward, mne.forward.restrict_forward_to_label(forward, label)):
        for loose in (0, 0.2):
            options = {"alpha": 50, "loose": loose, "debias": False, "tol": 1e-10}
            theirs = mne.inverse_sparse.mixed_norm(evoked, model, cov, **options)
            ours = mixed_norm(evoked, model, cov, **options)
            assert_same_estimate(ours, on_all_sources(theirs, model), 5e-3)


@pytest.mark.parametrize("diagonal", [False, True])
def test_the_whitener_is_mnes_up_to_a_rotation(evoked, forward, cov, diagonal):
    cov = cov.as_diag() if diagonal else cov
    evoked.info["bads"] = [evoked.ch_names[5], "Cz"]
    problem = InverseProblem(evoked.info, forward, cov)
    theirs, names = mne.cov.compute_whitener(cov, evoked.info, pca=True)
    assert problem.ch_names == names
    rotation = problem.whitener @ np.linalg.pinv(theirs, rtol=1e-14)
    np.testing.assert_allclose(rotation @ rotation.T, np.eye(367), atol=1e-5)
