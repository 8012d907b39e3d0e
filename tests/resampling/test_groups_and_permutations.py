import numpy as np
import pytest

from mne_sparse.resampling.groups import group_numbers, held_out, subsample
from mne_sparse.resampling.permutations import permutations

RUNS = np.repeat(np.arange(4), 12)


def permuted(y, groups, count=30):
    orders, scheme = permutations(y, groups, count, np.random.default_rng(0))
    targets = y[np.array(orders)]
    assert len(np.unique(np.r_[[y], targets], axis=0)) == len(targets) + 1
    return targets, scheme


def test_subsamples_and_folds_keep_groups_whole():
    groups, rng = group_numbers(list("abcdefgh") * 3, 24), np.random.default_rng(0)
    assert (
        sorted(np.bincount(groups[subsample(groups, 0.75, rng)], minlength=8)) == [0] * 2 + [3] * 6
    )
    boot = np.bincount(groups[subsample(groups, None, rng)])
    assert boot.sum() == 24 and boot.max() > 3 and not (boot % 3).any()
    folds = held_out(groups)
    assert sorted(np.concatenate(folds)) == list(range(24))
    assert sum(len(set(groups[fold])) for fold in folds) == 8


def test_without_groups_folds_are_consecutive():
    groups = group_numbers(None, 20)
    assert len(set(subsample(groups, 0.75, np.random.default_rng(0)))) == 15
    np.testing.assert_array_equal(held_out(groups), np.arange(20).reshape(5, 4))


def test_bad_groups_are_refused():
    with pytest.raises(ValueError, match="each of the 4 samples"):
        group_numbers([1, 2], 4)
    with pytest.raises(ValueError, match="sample 1 is missing"):
        group_numbers([1, np.nan], 2)


def test_a_target_that_is_constant_in_groups_moves_between_them():
    targets, scheme = permuted(RUNS % 2, RUNS)
    assert (scheme, len(targets)) == ("whole groups", 5)
    assert not np.ptp(targets.reshape(5, 4, 12), axis=2).any() and (targets.sum(axis=1) == 24).all()


def test_blocks_move_whole_and_within_their_run():
    y = np.arange(48) // 4
    targets, scheme = permuted(y, RUNS)
    assert "by whole blocks" in scheme and len(targets) == 30
    assert not np.ptp(targets.reshape(-1, 4), axis=1).any()
    assert (np.sort(targets.reshape(30, 4, 12)).reshape(30, 48) == y).all()


def test_a_periodic_design_keeps_its_spectrum_if_it_can():
    y = np.arange(48) // 3 % 2
    targets, scheme = permuted(y, RUNS)
    spectra = abs(np.fft.rfft(np.r_[[y], targets].reshape(31, 4, 12)))
    assert scheme == "circular shifts that split blocks" and np.ptp(spectra, axis=0).max() < 1e-12
    np.testing.assert_array_equal(permuted(y, RUNS, 60)[0][:30], targets)
    assert permuted(y, 0 * RUNS)[1] == "whole blocks within runs"


def test_other_targets_are_shifted_within_their_run():
    y = np.arange(48.0) * (-1) ** np.arange(48)
    targets, scheme = permuted(y, RUNS)
    assert scheme.startswith("circular") and (abs(targets) // 12 == RUNS).all()
    assert (np.diff(abs(targets).reshape(-1, 12)) % 12 == 1).all()


def test_a_smooth_target_gets_no_jump():
    targets = permuted(np.arange(48.0), RUNS)[0]
    assert (targets // 12 == RUNS).all() and abs(np.diff(targets.reshape(-1, 12))).max() == 1
