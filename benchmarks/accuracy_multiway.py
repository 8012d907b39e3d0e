"""Planted factors, ranks and shifts, and the error rates of the multiway tests.

Run as ``python -m benchmarks.accuracy_multiway [ranks shifts levels]``.
"""

import warnings

import mne
import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter

from mne_sparse import multiway

from . import tensors
from .measure import run_parts, write_table

_DRAWS, _NULL_DRAWS = 30, 300


def _smooth(seed):
    X, true = tensors.planted((30, 30, 10, 4), 3, seed=seed)
    noise = np.random.default_rng(seed + 100).standard_normal(X.shape)
    noise = gaussian_filter(noise, (2, 2, 0, 0), mode="wrap")
    return X + 0.5 * X.std() * noise / noise.std(), true


def ranks():
    def case(shape, rank, **options):
        return lambda seed: tensors.planted(shape, rank, seed=seed, **options), options.get(
            "positive", False
        )

    cases = {
        "20 x 20 x 20, rank 4, noise 1": case((20, 20, 20), 4, noise=1.0),
        "The same, 30% missing": case((20, 20, 20), 4, noise=1.0, missing=0.3),
        "Non-negative, rank 4, noise 0.2, 30% missing": case(
            (20, 20, 20), 4, noise=0.2, missing=0.3, positive=True
        ),
        "12 x 10 x 8 x 6 x 3, rank 5, noise 1, 30% missing": case(
            (12, 10, 8, 6, 3), 5, noise=1.0, missing=0.3
        ),
        "30 x 30 x 10 x 4, rank 3, smooth noise 0.5": (_smooth, False),
    }
    rows = []
    for name, (make, positive) in cases.items():
        right, cosines = [], []
        for X, true in map(make, range(_DRAWS)):
            rank = true[0].shape[1]
            right.append(multiway.Parafac(non_negative=positive).fit(X).n_components_ == rank)
            cosines.append(
                tensors.recovery(
                    true, multiway.Parafac(rank, non_negative=positive).fit(X).factors_
                )
            )
        rows.append(
            {
                "Array": name,
                "Rank found": f"{np.mean(right):.0%}",
                "Worst cosine, median": f"{np.median(cosines):.3f}",
                "Lowest": f"{min(cosines):.3f}",
            }
        )
    write_table("multiway_ranks", rows)


def shifts():
    rows = []
    for noise, missing in (0, 0), (0, 0.3), (1, 0), (1, 0.3), (2, 0):
        scores = []
        for seed in range(_DRAWS):
            X, true, planted = tensors.planted_shifts(3, noise=noise, missing=missing, seed=seed)
            shifted, plain = multiway.ShiftedParafac(3).fit(X), multiway.Parafac(3, tol=1e-6).fit(X)
            cosines = (tensors.recovery(true, model.factors_[::2]) for model in (shifted, plain))
            chosen = multiway.ShiftedParafac("auto").fit(X).n_components_ if seed < 5 else np.nan
            scores.append((tensors.shifts_found(shifted, true, planted), *cosines, chosen))
        exact, ours, theirs, chosen = np.transpose(scores)
        rows.append(
            {
                "Noise": noise,
                "Missing": f"{missing:.0%}",
                "Exact shifts": f"{exact.mean():.0%}",
                "Worst cosine": f"{ours.mean():.3f}",
                "Without shifts": f"{theirs.mean():.3f}",
                "Rank found": f"{np.sum(chosen == 3)} of 5",
            }
        )
    write_table("multiway_shifts", rows)


def levels():
    info, alarms = mne.create_info(12, 100.0, "eeg"), []
    wave = 2 * np.sin(np.arange(100) * 0.6) * np.hanning(100)
    for seed in range(_NULL_DRAWS):
        rng = np.random.default_rng(seed)
        mixed = rng.standard_normal((12, 12)) @ rng.standard_normal((30, 12, 100)) / 3
        epochs = mne.EpochsArray(mixed + rng.standard_normal((12, 1)) * wave, info)
        values = gaussian_filter(
            rng.standard_normal((14, 3, 12, 20)), (0, 0, 1, 2)
        ) ** 2 + rng.random((14, 1, 12, 20))
        array = xr.DataArray(values, dims=("subject", "condition", "channel", "time"))
        found = multiway.anova(
            array, np.arange(14) < 5, n_permutations=200, rng=seed
        ).to_data_frame()
        row = {f"`anova`, {name}": count > 0 for name, count in found.n_significant.items()}
        noisy = rng.standard_normal(array.shape) * np.repeat([2, 1], [5, 9])[:, None, None, None]
        found = multiway.anova(
            array.copy(data=noisy), np.arange(14) < 5, n_permutations=200, rng=seed
        )
        for name in "group", "interaction":
            row[f"`anova`, {name}, twice the noise in the group of five"] = (
                found.p_values[name].min() <= 0.05
            ).item()
        row["`track_coherence`"] = (
            multiway.track_coherence(epochs, "0", n_permutations=200).significant.any().item()
        )
        row["`find_artifacts`, for a trial"] = len(multiway.find_artifacts(epochs).rejected) / 30
        alarms.append(row)
    write_table(
        "multiway_levels",
        [
            {"Test": name, "False alarms": f"{np.mean([row[name] for row in alarms]):.1%}"}
            for name in alarms[0]
        ],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(ranks, shifts, levels)
