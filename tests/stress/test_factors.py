"""Each awkward recording or array through each decomposition."""

import mne
import numpy as np
import pytest
from sklearn.decomposition import PCA, FactorAnalysis

from mne_sparse import decomposition, evaluation, multiway, simulation
from tests.checks import assert_close, result_of

d = decomposition


def by_command(raw):
    raw.save("s_raw.fif", overwrite=True)
    return result_of("decompose s_raw.fif -n 3")


MODELS = {
    type(model).__name__: model.fit
    for model in (
        d.GeneralizablePCA(3),
        d.InfomaxICA(3),
        d.MolgedeySchusterICA(3),
        d.MeanFieldICA(3),
        d.IndependentFactorAnalysis(3),
        d.ConvolutiveICA(3, n_lags=0, n_source_lags=1),
        d.Decomposition(FactorAnalysis(3)),
    )
} | {
    "consensus": lambda raw: evaluation.consensus_components(d.InfomaxICA(3), raw, n_runs=3).model,
    "command": by_command,
}


@pytest.fixture(scope="module")
def mixture():
    return simulation.simulate_mixture(2000, 16, autocorrelations=(0.2, 0.6, 0.9), noise=0.1)


def spoilt(X):
    """Return two types of channel, an average reference and a flat channel, and the operator."""
    operator = np.diag(np.repeat([1e-13, 1e-5], 8))
    operator[8:, 8:] -= 1e-5 / 8
    operator[2] = 0
    info = mne.create_info(16, 100.0, ["mag"] * 8 + ["eeg"] * 8)
    return mne.io.RawArray(operator @ X.T, info), operator


@pytest.mark.parametrize("way", MODELS)
def test_lost_rank_a_flat_channel_and_mixed_types(way, mixture):
    raw, operator = spoilt(mixture.X)
    with pytest.warns(RuntimeWarning, match="Leaving out 2: flat"):
        maps = MODELS[way](raw).maps_.data
    units = np.repeat([1e-13, 1e-5], 8)[:, None]
    maps, truth = maps / units, operator @ np.linalg.svd(mixture.X.T)[0][:, :3] / units
    assert_close(maps @ np.linalg.lstsq(maps, truth)[0], truth, 0.1)


@pytest.mark.filterwarnings("ignore:Leaving out 2")
@pytest.mark.parametrize(
    "model", [d.GeneralizablePCA(), d.InfomaxICA(), PCA(), FactorAnalysis(max_iter=5000)], ids=str
)
@pytest.mark.parametrize("criterion", ["likelihood", "bic"])
def test_the_order_of_a_spoilt_autocorrelated_recording(model, criterion, mixture):
    chosen = evaluation.select_order(
        model, spoilt(mixture.X)[0], orders=range(1, 7), criterion=criterion
    )
    losses = chosen.held_out.mean(axis=0)
    # Held-out likelihood is nearly flat past the true order.
    assert losses[2] - losses.min() < 0.02 * (losses[1] - losses[2])


@pytest.fixture(scope="module")
def tensor():
    rng, times = np.random.default_rng(0), np.arange(30)
    courses = np.exp(-(((times[:, None] - [10, 20]) / 3) ** 2))
    return 1000 * np.einsum("ir,jr,kr->ijk", rng.random((9, 2)), courses, rng.random((8, 2)))


ARRAY_MODELS = [
    multiway.Parafac(2),
    multiway.Parafac(2, loss="kl"),
    multiway.Tucker(2),
    multiway.Tucker(2, non_negative=True),
    multiway.ShiftedParafac(2, n_init=2),
]


@pytest.mark.parametrize("model", ARRAY_MODELS, ids=repr)
def test_tiny_single_whole_and_missing_entries(model, tensor):
    missing = np.random.default_rng(1).random(tensor.shape) < 0.2
    for unit, given in (
        (1e-16, (1e-16 * tensor).astype(np.float32)),
        (1, tensor.round().astype(np.int16)),
        (1, np.where(missing, np.nan, tensor)),
    ):
        assert_close(model.fit(given).reconstruct().values / unit, tensor, 0.02)


@pytest.mark.parametrize("kind", [multiway.Parafac, multiway.Tucker])
def test_negative_values_are_refused_by_a_non_negative_model(kind, tensor):
    with pytest.raises(ValueError, match=r"(?i)negative"):
        kind(2, non_negative=True).fit(tensor - 100)
