"""Raw runs differ in their means, and no one has asked to remove that."""

import warnings

import nibabel as nib
import numpy as np
import pytest

from mne_sparse.decoding import StabilitySelection
from mne_sparse.decoding.training import offsets_hide_signal

RUNS, Y = np.repeat(np.arange(6), 20), np.tile([0, 1], 60)


def make(offsets, y=Y, runs=RUNS):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((len(y), 180))
    X[:, :4] += 1.5 * y[:, None]
    return 100 + X + offsets * rng.standard_normal((runs.max() + 1, 180))[runs]


def fit(X, y=Y, **options):
    return StabilitySelection(n_resamples=30).fit(X, y, **options)


def best(model):
    return set(np.argsort(-model.scores_)[:4])


@pytest.mark.parametrize("runs", [RUNS, np.arange(120) // 2], ids=["runs", "pairs"])
@pytest.mark.parametrize("confounds", [None, np.cos(np.arange(120))])
def test_the_size_of_the_offsets_does_not_matter(runs, confounds):
    X = make(30, runs=runs)
    given = X.copy()
    small, large = (fit(one, groups=runs, confounds=confounds) for one in (make(2, runs=runs), X))
    np.testing.assert_allclose(small.scores_, large.scores_, atol=0.04)
    np.testing.assert_array_equal(X, given)
    assert best(large) == {0, 1, 2, 3} and (large.to_data_frame().sign[:1] == 1).all()


def test_a_list_of_images_names_its_runs():
    mask = nib.Nifti1Image(np.ones((6, 6, 5), np.uint8), np.eye(4))
    imgs = [nib.Nifti1Image(run.T.reshape(6, 6, 5, 20), np.eye(4)) for run in np.split(make(10), 6)]
    assert best(StabilitySelection(mask=mask, method="plain").fit(imgs, Y)) == {0, 1, 2, 3}


def test_a_target_that_differs_between_groups_keeps_its_signal():
    y, groups = np.arange(120) // 4 % 2, np.arange(120) // 4
    y[0] = 1
    assert best(fit(make(0.6, y, groups), y, groups=groups)) == {0, 1, 2, 3}


def test_clean_runs_are_left_as_they_are():
    X = make(0)
    assert not offsets_hide_signal(X, RUNS, Y[None], np.ones(120, bool))
    assert offsets_hide_signal(make(0.5), RUNS, Y[None], np.ones(120, bool))


def test_new_volumes_are_predicted_despite_a_common_offset():
    runs, y = np.repeat(np.arange(12), 20), np.tile([0, 1], 120)
    X = make(0, y, runs) + 1.5 * np.random.default_rng(1).standard_normal(12)[runs, None]
    model = fit(X[:160], y[:160], groups=runs[:160])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "These samples have offsets")
        assert model.score(X[160:], y[160:]) > 0.8


def test_whole_runs_lose_large_offsets_and_other_samples_get_a_warning():
    runs, y = np.repeat(np.arange(12), 20), np.tile([0, 1], 120)
    X = make(10, y, runs)
    model = fit(X[:160], y[:160], groups=runs[:160])
    assert model.score(X[160:], y[160:], groups=runs[160:]) > 0.85
    with pytest.warns(RuntimeWarning, match="offsets.*groups="):
        decisions = model.decision_function(X[160:])
    expected = (X[160:] - model.mean_) / model.scale_ @ model.coef_ + model.intercept_
    np.testing.assert_allclose(decisions, expected, atol=1e-10)


def test_small_offsets_do_not_cost_a_group_of_one_class_its_signal():
    model = fit(X := make(0.5), groups=RUNS)
    assert model.score(X[Y == 1], Y[Y == 1], groups=np.zeros(60)) > 0.85
    np.testing.assert_array_equal(model.predict(X, groups=RUNS), model.predict(X))
