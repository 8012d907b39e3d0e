import mne
import networkx as nx
import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import mne_sparse
from benchmarks import accuracy_ica as validation
from mne_sparse.decomposition import CausalICA, ConvolutiveICA, InfomaxICA, asymmetry_test
from mne_sparse.simulation import amari_index, simulate_mixture


@pytest.fixture(scope="module")
def echo():
    """One source, in half of the channels at once and in the others three samples later."""
    rng, filters = np.random.default_rng(0), np.zeros((4, 24))
    filters[0, :12], filters[3, 12:] = 1.0, 1.3
    source = rng.laplace(0, np.sqrt(0.5), 1503)
    X = sum(np.outer(source[3 - lag : 1503 - lag], row) for lag, row in enumerate(filters))
    return X + rng.normal(0, 0.3, X.shape), filters


def test_a_delayed_response_stays_whole(echo):
    X, filters = echo
    raw = mne.io.RawArray(1e-6 * X.T, mne.create_info(24, 50.0, "eeg"))
    assert InfomaxICA().fit(raw).n_components_ == 2 and asymmetry_test(raw).p_value == 0.001
    model = ConvolutiveICA().fit(raw)
    movie = model.movie(0)
    assert model.n_components_ == 1 and movie.times == pytest.approx([0, 0.02, 0.04, 0.06])
    np.testing.assert_allclose(1e6 * movie.data.T, filters, atol=0.1)
    assert model.remove(raw, 0).get_data().std() < 0.33e-6
    assert "Source 0, lag 3" in [
        text.get_text() for text in mne_sparse.plot(model, show=False).texts
    ]


def test_the_movie_of_images_has_their_repetition_time(echo):
    img = nib.Nifti1Image(echo[0].T.reshape(4, 6, 1, -1), np.eye(4))
    img.header.set_zooms((1, 1, 1, 2.0))
    mask = nib.Nifti1Image(np.ones((4, 6, 1), np.uint8), np.eye(4))
    movie = ConvolutiveICA(1, n_lags=3, mask=mask).fit(img).movie(0)
    np.testing.assert_allclose(movie.get_fdata().reshape(24, 4).T, echo[1], atol=0.1)
    assert movie.header.get_zooms()[3] == 2


def test_no_lag_leaves_a_bad_span(echo):
    raw = mne.io.RawArray(echo[0].T, mne.create_info(24, 50.0, "eeg"), copy="both")
    model = ConvolutiveICA(1, n_lags=3).fit(raw.set_annotations(mne.Annotations(10, 2, "BAD")))
    expected = model.remove(raw, 0).get_data(start=600)
    raw[:, 500:600] = 1e3
    np.testing.assert_array_equal(model.remove(raw, 0).get_data(start=600), expected)


def test_low_passed_data_are_refused_until_they_are_resampled():
    made = simulate_mixture(20_000, 8, noise=0.2)
    raw = mne.io.RawArray(made.X.T, mne.create_info(8, 250.0, "eeg")).filter(None, 60)
    with pytest.raises(ValueError, match=r"Resample to 1[23]\d Hz"):
        ConvolutiveICA().fit(raw)
    model = ConvolutiveICA().fit(raw.resample(125))
    assert (model.n_components_, model.n_lags_) == (3, 0)
    assert amari_index(model.components_, made.filters[0]) < 0.06


def test_filters_stay_stable_when_the_truth_is_not():
    source = np.random.default_rng(0).laplace(size=(2000, 1))
    model = ConvolutiveICA(1, n_lags=1, n_source_lags=0).fit(np.diff(source, axis=0))
    assert 0.9 < abs(model.filters_[1] / model.filters_[0]).item() < 1


def test_the_asymmetry_is_that_of_the_correlations(echo):
    found = asymmetry_test(echo[0], n_components=2, n_lags=5)
    differences = found.correlations[6:, 0, 1] - found.correlations[4::-1, 0, 1]
    assert found.statistics.item() == pytest.approx(np.sum(differences**2), rel=0.02)
    line = mne_sparse.plot(found, show=False).axes[0].lines[0]
    assert abs(line.get_xdata()[abs(line.get_ydata()).argmax()]) == 3


@pytest.mark.parametrize("case", validation.NULLS)
def test_the_asymmetry_test_keeps_its_level_and_has_power(case):
    share = validation.rejections(case, range(100), 39)
    assert share > 0.95 if "Delays" in case else share <= 0.1


def test_a_chain_is_recovered_in_any_units():
    a, b, c = np.random.default_rng(0).laplace(size=(3, 5000))
    b += 0.8 * a
    c -= 0.6 * b
    table = pd.DataFrame({"$c$": 1e-9 * c, "a": a, "b": 1e3 * b})
    model = CausalICA().fit(table)
    assert model.causal_order_.tolist() == [1, 2, 0] and list(model.graph_.edges) == [
        ("a", "b"),
        ("b", "$c$"),
    ]
    np.testing.assert_allclose(
        model.to_data_frame().set_index("cause").weight[["a", "b"]], [800, -6e-13], rtol=0.05
    )
    np.testing.assert_allclose(model.inverse_transform(model.transform(table)), table)
    mixing = model.components_.T / model.components_.diagonal()
    units = table.std().to_numpy() / table.std().to_numpy()[:, None]
    np.testing.assert_allclose(
        np.eye(3) - np.linalg.inv(mixing * units), model.effects_ * units, atol=1e-9
    )
    assert model.score(table) == pytest.approx(model.log_likelihood_, abs=1e-4)
    assert {text.get_text() for text in mne_sparse.plot(model, show=False).axes[0].texts} == set(
        table
    )


@pytest.mark.parametrize("seed", range(4))
def test_random_structures_are_recovered(seed):
    X, B = validation.random_structure(8, 3000, seed)
    model = CausalICA().fit(X)
    np.testing.assert_allclose(model.effects_, B, atol=0.07)
    assert nx.is_directed_acyclic_graph(model.graph_)


def test_what_breaks_the_causal_model_is_reported():
    rng = np.random.default_rng(0)
    with pytest.warns(RuntimeWarning, match="look normal"):
        CausalICA().fit(rng.standard_normal((2000, 3)).cumsum(axis=1))
    with pytest.warns(RuntimeWarning, match="cycles"):
        CausalICA().fit(rng.laplace(size=(5000, 2)) @ np.linalg.inv([[1, -0.6], [0.5, 1]]))
    with pytest.raises(ValueError, match="rank of 3"):
        CausalICA().fit(simulate_mixture(500, 4, noise=0).X)


def test_strong_sources_are_counted_even_if_they_are_normal():
    assert ConvolutiveICA().fit(simulate_mixture(2000, 8, ["gaussian"] * 3).X).n_components_ == 3
