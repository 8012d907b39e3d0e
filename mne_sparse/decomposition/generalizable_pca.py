"""Probabilistic PCA whose variances and scores hold for new samples."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..hosts.samples import Samples
from ..resampling.units import Units
from ..solvers.arrays import Array
from ..solvers.checks import check_order, is_auto
from ..solvers.factors import leave_out
from ..solvers.factors.likelihood import PrincipalModel, allowed_orders, order_curve
from ..solvers.factors.spectrum import Spectrum
from ..solvers.factors.spikes import diagnose
from ..solvers.signs import peak_signs
from .base import FactorModel

_RESCALINGS = "auto", "axes", "span", None
_RESCALING_FOLDS, _FEWEST_TO_SPLIT = 10, 6


class GeneralizablePCA(FactorModel):
    """PCA that says how much of each component will be found again in new samples.

    With fewer samples than features, the training samples spread much further along their own
    axes than new samples do. Leaving samples out measures by how much, from one decomposition.

    Parameters
    ----------
    n_components : int | "auto"
        The number of components. ``"auto"`` has the highest held-out likelihood, from 1 up.
    rescale : "auto" | "axes" | "span" | None
        How the variances in new samples are found. ``"axes"`` projects each sample on the axes of
        the others. ``"span"``, the generalisable SVD, projects it on their span. ``"auto"`` is
        ``"axes"`` for independent samples, and else leaves out whole runs, epochs or blocks.
    mask : Nilearn masker | image | path-like | None
        What takes features from images.
    random_state : int | None
        The seed of the folds.
    verbose : bool | str | int | None
        MNE's log level.

    Attributes
    ----------
    components_ : ndarray, shape (n_components, n_features)
        The orthonormal axes, each with a positive peak. In ``maps_`` they have the size of one
        standard deviation of the training scores. See :class:`FactorModel` for the other outputs.
    explained_variance_ : ndarray, shape (n_components,)
        The variance along each axis in new samples.
    training_variance_ : ndarray, shape (n_components,)
        That in the training samples, which is scikit-learn's ``explained_variance_``.
    noise_variance_ : float
        The mean variance in all other directions, as the likelihood has it.
    learnable_ : ndarray of bool, shape (n_components,)
        Whether each axis stands out from those of white noise, at a level of 1%.
    snr_, overlap_, critical_samples_ : ndarray, shape (n_components,)
        The signal's variance over the noise's, the expected squared cosine between the axis and
        the true one, and the sample size under which that is zero. If the axis is not learnable
        they are 0, 0 and infinity.
    rescale_ : str | None
        ``"axes"``, ``"span"``, or what was left out: ``"groups"``, ``"epochs"`` or ``"blocks"``.
    """

    _is_pca = True

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        rescale: str | None = "auto",
        mask: Any = None,
        random_state: int | None = 0,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.n_components, self.rescale, self.mask = n_components, rescale, mask
        self.random_state, self.verbose = random_state, verbose

    def fit_transform(
        self, X: Any, y: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Array:
        """Fit, and return the training scores, shrunk to the variance that new samples will have.

        So a classifier that learns from these applies to :meth:`transform` of new samples, as in
        a pipeline. ``fit(X).transform(X)`` is not shrunk.
        """
        scores = super().fit_transform(X, y, groups=groups)
        return scores * np.sqrt(self.explained_variance_ / self.training_variance_)

    def to_data_frame(self) -> pd.DataFrame:
        """Return the variances and the diagnosis of each component."""
        check_is_fitted(self)
        names = "training_variance explained_variance learnable snr overlap critical_samples"
        table = pd.DataFrame({name: getattr(self, f"{name}_") for name in names.split()})
        return table.rename_axis("component")

    def _learn(self, samples: Samples, y: None) -> Array:
        check_order(self.n_components)
        if self.rescale not in _RESCALINGS:
            raise ValueError(f"rescale must be one of {_RESCALINGS}, got {self.rescale!r}.")
        spectrum, rng = Spectrum(samples.X), np.random.default_rng(self.random_state)
        units = Units.of(samples.X, samples.groups, samples.epochs)
        count, Q = self._order(spectrum, units, rng), spectrum.scores()
        self._model = model = PrincipalModel.of(spectrum, count)
        self._mean, self._patterns, signs = model.mean, model.axes, peak_signs(model.axes)
        self._patterns *= signs[:, None]
        self.noise_variance_ = float(model.law.noise(count))
        self.n_parameters_ = int(model.law.n_parameters(count))
        self._rescale(spectrum, Q, count, units, rng)
        self._sizes = np.sqrt(self.training_variance_)
        return Q[:, :count] * signs

    def _order(self, spectrum: Spectrum, units: Units, rng: np.random.Generator) -> int:
        if not is_auto(self.n_components):
            return int(allowed_orders(np.array([self.n_components]), spectrum.most_components)[0])
        if spectrum.n_samples < _FEWEST_TO_SPLIT:
            return int(allowed_orders(None, spectrum.most_components)[0])
        folds = units.folds(units.n_folds, rng)
        orders, _, held_out = order_curve(spectrum.compact(), spectrum.n_features, folds, None)
        return int(orders[held_out.mean(axis=0).argmax()])

    def _rescale(
        self, spectrum: Spectrum, Q: Array, count: int, units: Units, rng: np.random.Generator
    ) -> None:
        """Set the variances, and what they say of each component."""
        variances, in_folds = spectrum.powers / (len(Q) - 1), None
        if units.kind != "samples":
            folds = units.folds(_RESCALING_FOLDS, rng)
            in_folds = leave_out.in_folds(Q, folds, count, spectrum.dimension)
        self.rescale_, self.training_variance_ = self.rescale, variances[:count]
        if is_auto(self.rescale):
            self.rescale_ = "axes" if in_folds is None else units.kind
        if self.rescale_ in ("axes", "span"):
            project = leave_out.pooled_on_own_axes if self.rescale_ == "axes" else leave_out.on_span
            self.explained_variance_ = project(Q, spectrum.powers, count)
        elif in_folds is None or self.rescale is None:
            self.explained_variance_ = variances[:count]
        else:
            self.explained_variance_ = in_folds.variances
        spikes = diagnose(variances, len(Q), spectrum.dimension, in_folds)
        self.learnable_, self.snr_, self.overlap_, self.critical_samples_ = (
            values[:count] for values in spikes
        )

    def _scores(self, samples: Samples) -> Array:
        return (samples.X - self._mean) @ self._patterns.T

    def _log_likelihoods(self, samples: Samples) -> Array:
        return self._model.log_likelihoods(samples.X)
