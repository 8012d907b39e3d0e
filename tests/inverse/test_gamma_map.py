import mne
import pytest

from benchmarks.reference import Reference, on_all_sources
from mne_sparse import gamma_map
from tests.checks import assert_same_estimate


@pytest.mark.parametrize("loose", [0.0, 1.0])
def test_an_objective_as_low_as_mnes(evoked, forward, cov, loose):
    inputs = evoked.crop(0.06, 0.16).pick("meg"), forward, cov
    options = {"alpha": 0.15, "loose": loose, "pick_ori": "vector" if loose else None}
    ours, theirs = gamma_map(*inputs, **options), mne.inverse_sparse.gamma_map(*inputs, **options)
    reference = Reference(*inputs, loose)
    assert reference.evidence(ours, 0.15) <= reference.evidence(theirs, 0.15) * (1 + 1e-8)
    if not loose:  # with free orientations MNE stops at a higher objective
        difference = ours.data - on_all_sources(theirs, forward).data
        assert abs(difference).max() < 1e-2 * abs(ours.data).max()


def test_the_noise_level_comes_from_the_data(problem, evoked, forward, cov):
    fit = problem.gamma_map(evoked)
    # The covariance is that of one trial, and the noisiest source sees a few times the mean.
    assert 1 < fit.alpha * evoked.nave < 10
    evoked.nave = 1
    assert problem.gamma_map(evoked).alpha == pytest.approx(fit.alpha)
    assert_same_estimate(gamma_map(evoked, forward, cov), fit.stc)


def test_depth_weighting_has_no_effect(evoked, forward, cov):
    estimates = [gamma_map(evoked, forward, cov, alpha=0.06, depth=depth) for depth in (None, 1.0)]
    assert_same_estimate(*estimates, 1e-3)


def test_alpha_is_a_variance(problem, evoked):
    assert problem.gamma_map(evoked, alpha=1000).n_sources == 0
    with pytest.raises(ValueError, match="a noise variance above 0"):
        problem.gamma_map(evoked, alpha=0)
