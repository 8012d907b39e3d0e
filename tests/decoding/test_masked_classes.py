"""Classes that the highest of least-squares fits would hardly ever choose."""

import numpy as np
import pytest
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.metrics import recall_score

from mne_sparse.decoding import StabilitySelection


def fit_and_recall(levels, n_features, effect, **options):
    X = np.random.default_rng(0).standard_normal((len(levels), n_features))
    X[:, :10] += effect * levels[:, None]
    y = levels.astype(str)
    model = StabilitySelection(n_resamples=40, **options).fit(X[:120], y[:120])
    return model, recall_score(y[120:], model.predict(X[120:]), average=None)


@pytest.mark.filterwarnings("ignore:A map has no score")
@pytest.mark.parametrize("method", ["plain", "clustered", "bolasso"])
def test_a_class_between_others_is_predicted(method):
    options = {"method": method, "adjacency": grid_to_graph(20, 20)}
    model, recalls = fit_and_recall(np.arange(1000) % 3, 400, 2, **options)
    assert recalls.min() > 0.9
    assert model.coef_[0, :10].sum() < 0 < model.coef_[2, :10].sum()


def test_a_small_class_is_predicted():
    levels = (np.arange(1000) % 8 == 0) * 1
    assert fit_and_recall(levels, 2000, 1.5, adjacency=grid_to_graph(100, 20))[1].min() > 0.75
