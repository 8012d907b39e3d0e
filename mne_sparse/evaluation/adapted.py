"""scikit-learn's decompositions as linear models: data = mean + scores @ components."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_clusterer
from sklearn.decomposition import PCA, FactorAnalysis, IncrementalPCA, TruncatedSVD
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from ..solvers.arrays import Array
from ..solvers.factors.likelihood import PrincipalLaw, PrincipalModel
from ..solvers.factors.spectrum import Spectrum
from .factor_analysis import factor_likelihoods, fit_by_covariance

# These do not mind the units, which their scores carry.
_ORTHOGONAL = PCA, IncrementalPCA, TruncatedSVD


class Adapted(BaseEstimator):
    """An estimator that sees the data at unit variance, as several have absolute tolerances."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Array, y: Any = None, **options: Any) -> Self:
        """Fit a seeded clone."""
        if get_tags(self.estimator).input_tags.positive_only and X.min() < 0:
            raise ValueError(
                f"Negative values in data, down to {X.min():.3g}: {type(self.estimator).__name__} "
                "needs none. Decompose magnitudes or power, without centring or detrending."
            )
        self.unit_ = 1.0 if isinstance(self.estimator, _ORTHOGONAL) else spread(X)
        self.estimator_, self._span = seeded(self.estimator), None
        if isinstance(self.estimator, FactorAnalysis) and len(X) > X.shape[1] + 1:
            self._span = fit_by_covariance(self.estimator_, self._seen(X))
        else:
            self.estimator_.fit(self._seen(X), y, **options)
        self._dimension = X.shape[1] if self._span is None else self._span.shape[1]
        if isinstance(self.estimator, PCA):
            self._dimension = Spectrum(X).dimension
        self.data_mean_ = X.mean(axis=0, dtype=float)
        return self

    def transform(self, X: Array) -> Array:
        """Return the scores; for clusters, 1 for the nearest centre and 0 for the others."""
        if self.is_clusters:
            return np.eye(len(self.components_))[self.estimator_.predict(self._seen(X))]
        return self.estimator_.transform(self._seen(X))

    def score_samples(self, X: Array) -> Array:
        """Return each sample's log-likelihood, in the units of the data."""
        own = log_likelihoods(self.estimator_, self._seen(X), self._dimension, self._span)
        return own - self._dimension * np.log(self.unit_)

    @property
    def is_clusters(self) -> bool:
        """Whether each sample belongs to one component."""
        return _centres(self.estimator_) is not None

    @property
    def components_(self) -> Array:
        """What a score of one adds to a sample."""
        return self._linear_model()[0]

    @property
    def mean_(self) -> Array:
        """The sample whose scores are all zero."""
        return self._linear_model()[1]

    def _seen(self, X: Array) -> Array:
        # NMF and k-means refuse new data of another precision than the first.
        return np.asarray(X, float) if self.unit_ == 1 else np.divide(X, self.unit_, dtype=float)

    def _linear_model(self) -> tuple[Array, Array]:
        model, zero = self.estimator_, np.zeros_like(self.data_mean_)
        if (centres := _centres(model)) is not None:
            return centres * self.unit_, zero
        if hasattr(model, "inverse_transform"):
            count = model.transform(self._seen(self.data_mean_[None])).shape[-1]
            # Large scores keep their digits beside a large mean.
            size = max(float(abs(self.data_mean_).max()) / self.unit_, 1.0)
            images = model.inverse_transform(size * np.eye(count + 1, count)) * self.unit_
            return (images[:-1] - images[-1]) / size, images[-1]
        if not hasattr(model, "components_"):
            raise TypeError(
                f"{type(model).__name__} has no components, centres or inverse_transform, so it "
                "has no maps. Use a linear model, such as PCA, FactorAnalysis, NMF or KMeans."
            )
        return model.components_ * self.unit_, getattr(model, "mean_", zero) * self.unit_


def log_likelihoods(
    model: Any, X: Any, dimension: int | None = None, span: Array | None = None
) -> Array:
    """Return each sample's log-likelihood, with no matrix of features by features.

    scikit-learn's PCA averages the noise over the samples' rank and not over all features, so
    with few samples its own score has no best order. ``dimension`` is the features' rank, and
    ``span`` their basis, if known.
    """
    if isinstance(model, Pipeline):
        return log_likelihoods(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if isinstance(model, FactorAnalysis):
        return factor_likelihoods(model, np.asarray(X, float), span)
    if not isinstance(model, PCA):
        return model.score_samples(X)
    variances, count = model.explained_variance_.astype(float), model.n_components_
    rest = variances[0] / model.explained_variance_ratio_[0] - variances.sum()
    dimension = dimension or model.n_features_in_
    if count != dimension and min(rest, variances[-1]) < 1e-10 * variances[0]:
        raise ValueError(f"{count} components leave no noise, so no likelihood. Ask for fewer.")
    law = PrincipalLaw(np.r_[variances, rest] * (1 - 1 / model.n_samples_), dimension)
    return PrincipalModel(model.mean_, model.components_, law, None).log_likelihoods(
        np.asarray(X, float)
    )


def is_non_negative(estimator: Any) -> bool:
    """Tell whether the estimator takes only data, and gives only scores, of one sign."""
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    return get_tags(last).input_tags.positive_only


def is_supervised(estimator: Any) -> bool:
    """Tell whether the estimator learns from a target."""
    tags = get_tags(estimator)
    return tags.target_tags.required or tags.estimator_type in ("classifier", "regressor")


def seeded(estimator: Any) -> Any:
    """Return a clone that gives the same answer each time."""
    given = estimator.get_params().items()
    unset = [name for name, value in given if name.endswith("random_state") and value is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, 0))


def spread(X: Array) -> float:
    """Return the root of the features' mean variance."""
    return float(np.sqrt(X.var(axis=0, dtype=float).mean())) or 1.0


def _centres(model: Any) -> Array | None:
    if isinstance(model, Pipeline):
        centres = _centres(model[-1])
        return (
            centres if centres is None or len(model) == 1 else model[:-1].inverse_transform(centres)
        )
    return getattr(model, "cluster_centers_" if is_clusterer(model) else "means_", None)
