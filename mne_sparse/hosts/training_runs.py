"""What new samples must be like, for a model whose training runs were cleaned one by one.

Whole runs are cleaned in turn. Chosen samples, such as those of one class, would lose their signal
that way. They get the training statistics, which is right only if they have no offsets.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..solvers.arrays import Indices, Matrix

# A run has two thirds of the samples of the shortest training run, or this many.
_LONG_RUN = 100
# Past this mean square, offsets outweigh all else in standardised samples. A few samples may
# also exceed as many of the strongest training samples, by a margin.
_MOST_POWER, _MARGIN = 2.0, 1.5
# Features that hardly varied in training must not decide that.
_OUTLIER = 5.0


@dataclass(frozen=True)
class TrainingRuns:
    """The length of the shortest training run, and each sample's mean square, the highest first."""

    shortest: int
    powers: Matrix

    @classmethod
    def of(cls, X: Matrix, scale: Matrix, lengths: Sequence[int] | Indices) -> TrainingRuns:
        """Describe clean runs of (samples, features), whose features have these deviations."""
        powers = np.einsum("ij,ij,j->i", X, X, scale**-2.0 / len(scale))
        return cls(int(min(lengths)), np.sort(powers)[::-1].copy())

    def are_whole(self, runs: Indices) -> bool:
        """Tell whether these runs, given for each sample, are long enough to be cleaned."""
        return bool(np.bincount(runs).min() >= np.clip(2 * self.shortest / 3, 2, _LONG_RUN))

    def excess(self, standardised: Matrix) -> float:
        """Return how many times as far from the training mean samples lie; 0 if clean ones can."""
        power = np.nanmean(np.minimum(standardised**2, _OUTLIER**2))
        is_far = power > max(_MOST_POWER, _MARGIN * self.powers[: len(standardised)].mean())
        return float(np.sqrt(power)) if is_far else 0.0

    def check_no_offsets(self, standardised: Matrix) -> None:
        """Raise if samples lie further from the training mean than clean ones do."""
        if excess := self.excess(standardised):
            raise ValueError(
                f"These samples lie {excess:.1f} or more times as far from the training "
                "mean as the cleaned training runs, so they have offsets or drifts of their own. "
                "Pass whole runs, with the run of each sample as groups=. For chosen samples or "
                "cross-validation, clean each run first, as with nilearn.image.clean_img, and fit "
                "on them as one, with no temporal steps."
            )


def run_means(X: Matrix, runs: Indices) -> Matrix:
    """Return the mean of each sample's run."""
    means = [X[runs == run].mean(axis=0, dtype=float) for run in range(runs.max() + 1)]
    return np.array(means, X.dtype)[runs]
