"""scikit-learn's decompositions on the hosts' objects."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from ..evaluation.adapted import Adapted, is_non_negative, is_supervised
from ..evaluation.measures import has_likelihood
from ..hosts.samples import Samples
from ..solvers.arrays import Array
from .base import FactorModel


class Decomposition(FactorModel):
    """Give one of scikit-learn's models the inputs and outputs of a :class:`FactorModel`.

    Parameters
    ----------
    estimator : estimator
        Such as ``PCA(5)``, ``FactorAnalysis(5)``, ``NMF(5)``, ``KMeans(5)`` or
        ``PLSRegression(2)``. A seeded clone is fitted. All but PCA see the data at a mean variance
        of one, so neither their tolerances nor their penalties depend on the units.
    mask : Nilearn masker | image | path-like | None
        What takes features from images.
    verbose : bool | str | int | None
        MNE's log level.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone. See :class:`FactorModel` for the rest: the components of k-means are its
        centres, with scores of 0 and 1, and those of PLS its loadings.
    """

    _is_wrapper = True

    def __init__(
        self, estimator: Any, *, mask: Any = None, verbose: bool | str | int | None = None
    ) -> None:
        self.estimator, self.mask, self.verbose = estimator, mask, verbose

    @available_if(has_likelihood)
    def score_samples(self, X: Any, *, groups: ArrayLike | None = None) -> Array:
        """Return each sample's log-likelihood, if the model has one."""
        return super().score_samples(X, groups=groups)

    @available_if(has_likelihood)
    def score(self, X: Any, y: None = None, *, groups: ArrayLike | None = None) -> float:
        """Return the mean log-likelihood, which holds with fewer samples than features too."""
        return super().score(X, groups=groups)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = is_non_negative(self.estimator)
        tags.target_tags.required = is_supervised(self.estimator)
        return tags

    def _learn(self, samples: Samples, y: Any) -> Array:
        self._model = Adapted(self.estimator).fit(samples.X, y)
        self.estimator_, scores = self._model.estimator_, self._scores(samples)
        self._patterns, self._mean = self._model.components_, self._model.mean_
        is_centred = not (
            self._model.is_clusters or self.__sklearn_tags__().input_tags.positive_only
        )
        spreads = scores.std(axis=0)
        self._sizes = np.where(spreads > 0, spreads, 1.0) if is_centred else 1.0
        return scores

    def _scores(self, samples: Samples) -> Array:
        return np.asarray(self._model.transform(samples.X))

    def _log_likelihoods(self, samples: Samples) -> Array:
        return self._model.score_samples(samples.X)
