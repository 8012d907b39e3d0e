import mne
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from mne_sparse import InverseProblem, simulation, source_stability
from tests.checks import support


def test_trial_resamples_are_fits_of_the_resampled_epochs(problem, trials):
    epochs, options = trials.epochs[:8], {"reweight": False, "debias": False}
    stability = problem.source_stability(
        epochs, method="minimum_current", alpha=60, n_resamples=4, rng=5, **options
    )

    def largest_penalty(evoked):
        scores = problem.gain.T @ problem.whitener @ evoked.data
        return np.linalg.norm(scores.reshape(-1, 3, len(evoked.times)), axis=1).max()

    selected, places = np.zeros_like(stability.frequency), stability.fit.sources.head_positions
    found = np.zeros(len(places))
    for counts in np.random.default_rng(5).multinomial(8, [1 / 8] * 8, 4):
        evoked = epochs[np.repeat(range(8), counts)].average()
        alpha = 60 * largest_penalty(epochs.average()) / largest_penalty(evoked)
        fit = problem.minimum_current(evoked, alpha=alpha, **options)
        selected[support(fit.stc)] += 1 / 4
        distances = cdist(fit.sources.head_positions, places)
        found[np.unique(distances.argmin(axis=1)[distances.min(axis=1) <= 0.03])] += 1 / 4
    np.testing.assert_allclose(stability.frequency, selected)
    np.testing.assert_allclose(stability.found, found)


@pytest.mark.parametrize("resampled", ["trials", "sensors"])
def test_true_sources_return(trials, resampled):
    data = trials.epochs if resampled == "trials" else trials.evoked
    stability = source_stability(data, trials.forward, trials.noise_cov, n_resamples=10)
    assert (stability.resampled, stability.converged) == (resampled, True)
    assert stability.found.tolist() == [1, 1] and stability.spread.max() < 10
    assert isinstance(stability.stc, mne.SourceEstimate)
    assert set(np.argsort(-stability.stc.data[:, 0])[:2]) == set(support(trials.stc))
    assert list(stability.to_data_frame())[-2:] == ["found", "spread_mm"]


def test_the_spread_grows_with_the_noise(info, forward):
    source, spreads = simulation.Source((40, -45, -20), amplitude=60e-9, radius=15), []
    for nave in (20, 10**5):
        made = simulation.simulate_evoked(info, forward, [source], nave=nave, tmin=0.05, tmax=0.15)
        stability = source_stability(made.evoked, forward, made.noise_cov, n_resamples=20)
        spreads.append(stability.to_data_frame().spread_mm[0])
    assert spreads[1] < spreads[0] < 30


@pytest.mark.parametrize("method", ["mixed_norm", "tf_mixed_norm", "gamma_map", "total_variation"])
def test_the_number_of_workers_does_not_matter(problem, evoked, method):
    evoked.crop(0.05, 0.17)
    one, two = (
        problem.source_stability(evoked, method=method, n_resamples=4, n_jobs=n) for n in (1, 2)
    )
    np.testing.assert_array_equal(one.frequency, two.frequency)
    np.testing.assert_allclose(one.spread, two.spread, atol=1e-3)
    assert one.frequency.max() == 1


def test_patches_return_without_flooding_the_cortex(info, trials):
    stability = InverseProblem(info, trials.forward, trials.noise_cov).source_stability(
        trials.epochs, method="total_variation", n_resamples=4
    )
    steady = trials.forward["source_rr"][stability.frequency >= 0.5]
    distances = cdist(steady, trials.forward["source_rr"][support(trials.stc)])
    assert distances.min(axis=1).max() < 0.03 and distances.min(axis=0).max() == 0
    strongest = stability.to_data_frame().iloc[0]
    assert stability.converged and strongest.found == 1 and strongest.spread_mm < 10


def test_the_map_suits_the_source_space_and_the_weights(evoked, cov, forwards):
    forward = forwards["volume"]
    weights = 1.0 * (forward["source_rr"][:, 0] > 0)
    stability = source_stability(evoked, forward, cov, n_resamples=4, weights=weights, alpha=60)
    assert isinstance(stability.stc, mne.VolSourceEstimate)
    assert stability.frequency.any() and not stability.frequency[weights == 0].any()


def test_pure_noise_gives_an_empty_map(noise, forward, cov):
    stability = InverseProblem(noise.info, forward, cov).source_stability(noise)
    assert not stability.stc.data.any() and not len(stability.to_data_frame())


def test_bad_input_names_its_cause(problem, evoked, trials):
    with pytest.raises(ValueError, match="n_resamples must"):
        problem.source_stability(evoked, n_resamples=1)
    with pytest.raises(ValueError, match="method must be one of"):
        problem.source_stability(evoked, method="dSPM")
    with pytest.raises(TypeError, match="wsize"):
        problem.source_stability(evoked, wsize=16)
    with pytest.raises(TypeError, match="for each condition"):
        problem.source_stability([evoked, evoked])
    with pytest.raises(ValueError, match="3 trials are too few"):
        problem.source_stability(trials.epochs[:3])
