"""scikit-learn's factor analysis of long data, at the cost and in the span of their covariance."""

import numpy as np
from scipy.linalg import helmert, orth
from sklearn.decomposition import FactorAnalysis

from ..solvers.arrays import Array
from ..solvers.factors.likelihood import factor_likelihood
from ..solvers.factors.spectrum import Spectrum
from ..solvers.threads import one_blas_thread

# Up to so many features, an exact SVD takes less time than a randomised one.
_FEW_FEATURES = 100


def fit_by_covariance(model: FactorAnalysis, X: Array) -> Array | None:
    """Fit to a few rows with the mean and covariance of X, as the iterations read nothing else.

    Returns an orthonormal basis of the data if they have lost rank.
    """
    (n_samples, n_features), given = X.shape, model.get_params()
    deviations = X.std(axis=0)
    spectrum = Spectrum(X / np.where(deviations, deviations, 1.0))
    axes, share = spectrum.axes() * deviations, (n_features + 1) / n_samples
    rows = helmert(n_features + 1)[: len(axes)].T * np.sqrt(share * spectrum.powers) @ axes
    model.set_params(tol=model.tol * share)
    if n_features <= _FEW_FEATURES:
        model.set_params(svd_method="lapack")
    with one_blas_thread():
        model.fit(rows + X.mean(axis=0)).set_params(**given)
    model.loglike_ = [value / share for value in model.loglike_]
    return orth(axes.T) if len(axes) < n_features else None


def factor_likelihoods(model: FactorAnalysis, X: Array, span: Array | None) -> Array:
    """Return each sample's log-likelihood.

    Outside the ``span`` of the data it would have no bound, and would favour spare factors.
    """
    centred, loadings, noise = X - model.mean_, model.components_, model.noise_variance_
    if span is None:
        return factor_likelihood(centred, loadings, noise)
    turn, sizes, _ = np.linalg.svd(span.T * np.sqrt(noise), full_matrices=False)
    return factor_likelihood(centred @ span @ turn, loadings @ span @ turn, sizes**2)
