"""What the kernels take for granted of Numba, under the options that they are compiled with."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from mne_sparse.solvers.kernels import kernel


@kernel
def count_until_told(state, counter, flag):
    for step in range(1, 10**10):
        state[counter] = step
        if state[flag]:
            return True
    return False


@kernel
def judge_quotient(a, b):
    quotient = a / b
    return np.isnan(quotient), not quotient < np.inf


@kernel
def total(values):
    result = 0.0
    for value in values:
        result += value
    return result


def test_other_threads_run_beside_a_kernel():
    state = np.zeros(2, np.int64)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(count_until_told, state, 0, 1)
        while not (state[0] or running.done()):
            pass
        state[1] = 1
    assert running.result()


def test_division_by_zero_gives_infinity_or_nan_and_a_kernel_can_tell():
    assert judge_quotient(1.0, 2.0) == (False, False)
    assert judge_quotient(1.0, 0.0) == (False, True)
    assert judge_quotient(0.0, 0.0) == (True, True)


def test_a_sum_that_starts_from_a_literal_is_in_double_precision():
    values = np.r_[2**25, np.ones(10_001)].astype(np.float32)
    assert total(values) == 2**25 + 10_001


def test_a_reordered_sum_does_not_depend_on_where_its_array_lies():
    values = np.random.default_rng(0).standard_normal(1001)
    copies = [np.r_[np.zeros(shift), values][shift:] for shift in range(8)]
    assert len(set(map(total, copies))) == 1
