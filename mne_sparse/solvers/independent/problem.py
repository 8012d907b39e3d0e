"""The samples that a model is fitted to.

Every fitted model has a ``mean``, a ``mixing`` of (sources, channels), the mean ``log_likelihood``
of its training samples, ``n_parameters``, ``n_iter`` and ``converged``; and gives the ``sources``
and the ``log_likelihoods`` of new samples and their stretches.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, Indices
from ..factors.likelihood import PrincipalLaw, PrincipalModel, bic_penalty
from ..factors.spectrum import Spectrum


@dataclass(frozen=True)
class Mixture:
    """Samples, their stretches of unbroken time, and how many independent ones they are worth."""

    spectrum: Spectrum
    stretches: Indices
    n_independent: float
    #: Whether the model explains the dependence of the samples, which then all count.
    is_series: bool = False

    def penalty(self, n_parameters: float) -> float:
        """Return what BIC adds to the model's loss of a sample."""
        return float(bic_penalty(n_parameters, self.n_counted))

    @property
    def n_counted(self) -> float:
        """The number of samples in the model's BIC."""
        return len(self.stretches) if self.is_series else self.n_independent

    @cached_property
    def law(self) -> PrincipalLaw:
        """The normal laws that the sources have to improve on."""
        return PrincipalLaw.of(self.spectrum)

    def white(self, count: int) -> Array:
        """Return the first principal components, each of unit variance."""
        return self._white[:, :count]

    def principal(self, count: int) -> PrincipalModel:
        """Return probabilistic PCA of this order."""
        return PrincipalModel.of(self.spectrum, count)

    def normal_order(self) -> int:
        """Return the order of probabilistic PCA, by BIC."""
        orders = self.spectrum.sound_orders
        penalties = bic_penalty(self.law.n_parameters(orders), self.n_independent)
        return int(orders[np.argmin(penalties - self.law.training_likelihood(orders))])

    @cached_property
    def _white(self) -> Array:
        scores = self.spectrum.scores()
        scores /= np.sqrt(self.law.variances)
        return scores
