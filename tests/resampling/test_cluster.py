import os
import threading
import warnings

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

from mne_sparse.resampling import parallel_map
from tests.results import MAKERS
from tests.storage.test_files import assert_equal


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as one,
    ):
        yield one


def n_tasks(client, prefix):
    def count(dask_scheduler):
        return sum(
            key.startswith(prefix) and end == "memory"
            for key, _, end, *_ in dask_scheduler.transition_log
        )

    return client.run_on_scheduler(count)


@pytest.mark.parametrize(
    "name", ["stability", "selection", "group graph", "atlas", "NPAIRS", "consensus", "Tucker"]
)
def test_a_cluster_gives_the_serial_result(name, client, results):
    serial, before = results[name], n_tasks(client, "")
    with joblib.parallel_config(backend="dask"), warnings.catch_warnings(action="ignore"):
        spread = MAKERS[name](results.inputs)
    assert n_tasks(client, "") > before
    for part in (
        "frequency",
        "scores_",
        "precisions_",
        "components_",
        "z_scores",
        "stability",
        "core_",
    ):
        assert_equal(getattr(spread, part, None), getattr(serial, part, None))


def test_a_large_array_is_sent_once_for_all_tasks_and_calls(client):
    X, before = np.random.default_rng(0).random((300, 400)).T, n_tasks(client, "array-")
    with joblib.parallel_config(backend="dask"):
        sums = parallel_map(lambda k: (X[k].sum(), X.flags.f_contiguous, os.getpid()), range(30))
        parallel_map(lambda pair: pair[0][pair[1]].sum(), [(X, k) for k in range(30)])
    assert [one[:2] for one in sums] == [(row.sum(), True) for row in X[:30]]
    assert os.getpid() not in {one[2] for one in sums}
    assert n_tasks(client, "array-") == before + 1


def test_warnings_come_back(client):
    with joblib.parallel_config(backend="dask"), pytest.warns(RuntimeWarning, match="far away"):
        parallel_map(lambda _: warnings.warn("far away", RuntimeWarning, stacklevel=1), range(2))


def test_a_lost_worker_changes_nothing(client, tmp_path, results):
    X, mark = np.random.default_rng(1).random((40, 4000)), tmp_path / "died"

    def work(row):
        if row[1] == 7 and not mark.exists():
            mark.touch()
            os._exit(1)
        return X[row[1]] @ row[0][row[1]]

    with joblib.parallel_config(backend="dask"):
        assert parallel_map(work, [(X + 1, k) for k in range(40)]) == [x @ (x + 1) for x in X]
    assert mark.exists()

    client.wait_for_workers(2, timeout=60)
    inputs, (victim, _) = results.inputs, client.run(os.getpid).values()
    before, stop, killed = n_tasks(client, "batch"), threading.Event(), []

    def kill_during_the_fit():
        while not (stop.wait(0.005) or killed):
            if n_tasks(client, "batch") > before:
                killed.append(os.kill(victim, 9))

    def fit():
        return inputs.problem().source_stability(inputs.evoked, n_resamples=150).frequency

    (killer := threading.Thread(target=kill_during_the_fit)).start()
    try:
        with joblib.parallel_config(backend="dask"):
            spread = fit()
    finally:
        stop.set()
        killer.join()
    assert killed
    np.testing.assert_array_equal(spread, fit())
