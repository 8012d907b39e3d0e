"""Is instantaneous mixing enough? The test of lagged cross-correlations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..evaluation.results import Tabled
from ..hosts.messages import log_level
from ..hosts.reader import Reader
from ..solvers.arrays import Array
from ..solvers.checks import as_count, check_order, is_auto
from ..solvers.factors.likelihood import allowed_orders
from ..solvers.factors.spectrum import Spectrum
from ..solvers.independent.asymmetry import asymmetry_terms, flipped_statistics
from ..solvers.independent.lags import ages, lagged_products
from ..solvers.independent.problem import Mixture

_MOST_COMPONENTS = 10


@dataclass(frozen=True, repr=False)
class Asymmetry(Tabled):
    """Whether some principal components lead others.

    Attributes
    ----------
    p_value : float
        Under an instantaneous mixture of sources that are uncorrelated at all lags.
    correlations : ndarray, shape (2 * n_lags + 1, n_components, n_components)
        That of the row's component with the column's, from ``n_lags`` later to as many earlier.
    statistics, p_values : ndarray, shape (n_pairs,)
        Each pair's sum of squared differences between opposite lags, and its family-wise p-value.
    """

    p_value: float
    correlations: Array
    statistics: Array
    p_values: Array

    def to_data_frame(self) -> pd.DataFrame:
        """List the pairs, the most asymmetric first."""
        first, second = np.triu_indices(self.correlations.shape[1], 1)
        columns = {
            "first": first,
            "second": second,
            "statistic": self.statistics,
            "p": self.p_values,
        }
        return pd.DataFrame(columns).sort_values("statistic", ascending=False, ignore_index=True)

    def _summary(self) -> str:
        n_lags, count = len(self.correlations) // 2, self.correlations.shape[1]
        return f"p = {self.p_value:.3g}, {count} components, {n_lags} lags"


def asymmetry_test(
    X: Any,
    *,
    n_lags: int = 10,
    n_components: int | str = "auto",
    n_permutations: int = 999,
    groups: ArrayLike | None = None,
    mask: Any = None,
    rng: int | np.random.Generator | None = 0,
    verbose: bool | str | int | None = None,
) -> Asymmetry:
    """Test whether cross-correlations differ between opposite lags, which only delays can cause.

    A small p-value speaks for :class:`ConvolutiveICA`. Slice timing, and sources that drive each
    other, give one too.

    Parameters
    ----------
    X, groups
        As in :meth:`FactorModel.fit`. No lag crosses the end of a stretch.
    n_lags : int
        The longest lag, in samples.
    n_components : int | "auto"
        How many principal components are compared. ``"auto"`` is one more than BIC finds, up to 10.
    n_permutations : int
        The number of random changes of sign.
    mask : Nilearn masker | image | path-like | None
        What takes features from images.
    rng : int | numpy.random.Generator | None
        The seed.
    verbose : bool | str | int | None
        MNE's log level.

    Returns
    -------
    asymmetry : Asymmetry
        The p-value, and the correlations.
    """
    check_order(n_components)
    with log_level(verbose):
        samples = Reader(X, mask).learn(X, groups)
    age, mixture = (
        ages(samples.stretches),
        Mixture(Spectrum(samples.X), samples.stretches, len(samples.X)),
    )
    if not (1 <= as_count(n_lags) <= age.max() // 2 and as_count(n_permutations) >= 1):
        raise ValueError(
            f"Need n_lags from 1 to half a run or epoch, {age.max() // 2}, and n_permutations from "
            f"1, got {n_lags!r} and {n_permutations!r}."
        )
    # With few channels BIC cannot tell the last source from noise.
    count = (
        min(mixture.normal_order() + 1, _MOST_COMPONENTS, mixture.spectrum.rank)
        if is_auto(n_components)
        else int(n_components)
    )
    white = mixture.white(allowed_orders(np.array([max(count, 2)]), mixture.spectrum.rank)[0])
    terms = asymmetry_terms(white, samples.stretches, n_lags)
    statistics = flipped_statistics(terms, n_permutations, np.random.default_rng(rng))
    totals, highest = statistics.sum(axis=1), statistics.max(axis=1, keepdims=True)
    later = np.array([lagged_products(white, lag, age) for lag in range(n_lags + 1)])
    correlations = np.concatenate([later[:0:-1].mT, later])
    each = np.mean(highest >= statistics[0], axis=0)
    return Asymmetry(float(np.mean(totals >= totals[0])), correlations, statistics[0], each)
