import numpy as np
import pytest
from sklearn.preprocessing import scale

from benchmarks import fmri, graphs
from mne_sparse.connectome import GraphLasso

pytestmark = pytest.mark.usefixtures("real_data")


@pytest.mark.parametrize(("subject", "alpha"), [(0, 0.01), (13, 0.05), (26, 0.2), (39, 0.5)])
def test_band_passed_series_are_certified(subject, alpha):
    series = scale(fmri.read_abide(slice(subject, subject + 1))[0])
    model = GraphLasso(alpha).fit(series)
    assert model.converged_ and np.linalg.eigvalsh(model.precision_).min() > 0
    assert graphs.violation(model.precision_[None], *graphs.correlations([series]), alpha) < 0.02


def test_the_known_table_of_abide():
    for name, (likelihood, filling) in graphs.abide_table().items():
        assert likelihood == pytest.approx(graphs.KNOWN[name][0], abs=0.3), name
        assert filling == pytest.approx(graphs.KNOWN[name][1], abs=0.02), name


def test_the_group_finds_the_edges_of_netsim():
    aucs = graphs.netsim_aucs()
    assert aucs["l1, each subject"] < 0.86
    assert min(aucs["l21"], aucs["l21 + shrinkage"]) > 0.89
