import threading
import time
import warnings

import joblib
import mne
import numpy as np
import pytest
import sklearn
from threadpoolctl import threadpool_info

from mne_sparse.multiway import Parafac
from mne_sparse.resampling import parallel, parallel_map


def test_order_and_values_do_not_depend_on_the_workers():
    def work(seed):
        A = np.random.default_rng(seed).standard_normal((200, 200))
        return (A @ A).sum()

    serial = parallel_map(work, range(8))
    assert serial == parallel_map(work, iter(range(8)), n_jobs=2)
    np.testing.assert_allclose(serial, [work(seed) for seed in range(8)])
    with joblib.parallel_config(backend="loky"):
        np.testing.assert_allclose(serial, parallel_map(work, range(8), n_jobs=2))


def test_an_interrupt_stops_the_solvers_in_other_threads():
    X, barrier = np.random.default_rng(0).random((20, 20, 20)), threading.Barrier(2, timeout=60)
    stopped = threading.Event()

    def work(is_interrupted):
        barrier.wait()
        if is_interrupted:
            raise KeyboardInterrupt
        try:
            for _ in range(10_000):
                Parafac(5).fit(X)
        except KeyboardInterrupt:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        parallel_map(work, [True, False], n_jobs=2)
    assert stopped.wait(60)
    assert parallel_map(abs, [-1, -2], n_jobs=2) == [1, 2]


def test_workers_run_at_once_with_one_blas_thread_each():
    barrier = threading.Barrier(2, timeout=30)

    def work(_):
        barrier.wait()
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    assert all(threads <= {1} for threads in parallel_map(work, range(2), n_jobs=2))


def test_an_error_ends_the_map_without_starting_the_rest():
    started = []

    def work(number):
        started.append(number)
        threading.Event().wait(0.01)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        parallel_map(work, range(10_000), n_jobs=2)
    assert len(started) < 5000


def test_joblibs_settings_give_the_number_of_threads():
    barrier = threading.Barrier(2, timeout=30)
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert sorted(parallel_map(lambda _: barrier.wait(), range(2))) == [0, 1]
    assert set(parallel_map(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}


def test_errors_reach_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda x: 1 / x, [1, 0], n_jobs=2)


@pytest.mark.parametrize(("level", "shown"), [("info", True), ("warning", False)])
def test_progress_follows_the_log_level_of_mne(level, shown, capsys, monkeypatch):
    monkeypatch.setattr(parallel, "_QUIET_SECONDS", 0)
    with mne.use_log_level(level):
        parallel_map(abs, range(3), description="Counting")
    assert ("Counting: 100%" in capsys.readouterr().err) is shown


def test_threads_that_change_the_warning_filters_leave_them_as_they_were():
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def silence(is_first):
        assert is_first or first_in.wait(30)
        with warnings.catch_warnings(action="ignore"):
            (first_in if is_first else second_in).set()
            assert (second_in if is_first else first_out).wait(30)
        first_out.set()

    before = list(warnings.filters)
    parallel_map(silence, [True, False], n_jobs=2)
    assert warnings.filters == before


def test_a_thread_that_outlasts_an_error_restores_the_warning_filters():
    inside, released, late = threading.Event(), threading.Event(), []

    def work(fails):
        assert fails or inside.wait(30)
        with warnings.catch_warnings(action="ignore"):
            if fails:
                inside.set()
                while not late:
                    time.sleep(0.001)
                raise ZeroDivisionError
            late.append(threading.current_thread())
            released.wait(30)

    before = list(warnings.filters)
    with pytest.raises(ZeroDivisionError):
        parallel_map(work, [True, False], n_jobs=2)
    released.set()
    late[0].join()
    assert warnings.filters == before


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_have_the_callers_settings_of_scikit_learn(backend):
    with joblib.parallel_config(backend), sklearn.config_context(transform_output="pandas"):
        found = parallel_map(lambda _: sklearn.get_config()["transform_output"], range(4), n_jobs=2)
    assert found == ["pandas"] * 4
