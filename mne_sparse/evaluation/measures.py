"""Four measures of how a fitted estimator generalises, each a mean over new samples."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from sklearn import metrics
from sklearn.base import is_classifier

from ..solvers.arrays import Array
from .adapted import is_supervised, log_likelihoods


def predictive_log_loss(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Return the mean of -log p(y | x), in nats, for a classifier with ``predict_proba``."""
    return float(
        -np.log(np.maximum(true_class_posterior(estimator, X, y), np.finfo(float).eps)).mean()
    )


def generative_log_loss(estimator: Any, X: Any, y: None = None) -> float:
    """Return the mean of -log p(x), in nats; right for scikit-learn's PCA with few samples."""
    if not has_likelihood(estimator):
        raise TypeError(
            f"{type(getattr(estimator, 'estimator', estimator)).__name__} has no likelihood. Judge "
            'it with select_order and criterion="entries".'
        )
    if not hasattr(estimator, "score_samples"):
        return -estimator.score(X)
    return -float(log_likelihoods(estimator, X).mean())


def squared_error(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Return the mean squared error of the prediction.

    For classes it is half the Brier score, which without ``predict_proba`` is the error rate.
    """
    if not is_classifier(estimator):
        return float(metrics.mean_squared_error(y, estimator.predict(X)))
    if not hasattr(estimator, "predict_proba"):
        return float(metrics.zero_one_loss(y, estimator.predict(X)))
    truth = np.asarray(y)[:, None] == estimator.classes_
    return float(np.sum((estimator.predict_proba(X) - truth) ** 2, axis=1).mean() / 2)


def mutual_information(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Return the mean of log p(y | x) / p(y), in nats, with the classes' frequencies in ``y``.

    Higher is better. It is a lower bound, and negative for an overconfident classifier.
    """
    entropy = stats.entropy(pd.Series(np.asarray(y)).value_counts())
    return float(entropy - predictive_log_loss(estimator, X, y))


MEASURES: dict[str, Callable[..., float]] = {
    measure.__name__: measure
    for measure in (predictive_log_loss, generative_log_loss, squared_error, mutual_information)
}


def get_scorer(measure: str) -> Callable[..., float]:
    """Return a measure as ``scoring`` for scikit-learn, which negates the losses.

    Parameters
    ----------
    measure : str
        The name of one of the four measures, or of one of scikit-learn's scorers.

    Returns
    -------
    scorer : callable
        Takes ``(estimator, X, y)``. Higher is better.
    """
    if measure not in (*MEASURES, *metrics.get_scorer_names()):
        raise ValueError(
            f"measure must be one of {', '.join(MEASURES)} or a scorer of scikit-learn, such as "
            f"accuracy, got {measure!r}."
        )
    return partial(_score, measure) if measure in MEASURES else metrics.get_scorer(measure)


def is_loss(measure: str) -> bool:
    """Tell whether lower is better."""
    return measure in MEASURES and measure != "mutual_information"


def natural_measure(estimators: list[Any]) -> str:
    """Return the measure that says most about all of these estimators."""
    if not all(map(is_supervised, estimators)):
        return "generative_log_loss"
    have_posteriors = all(hasattr(estimator, "predict_proba") for estimator in estimators)
    return "predictive_log_loss" if have_posteriors else "squared_error"


def has_likelihood(estimator: Any) -> bool:
    """Tell whether the estimator has a law for the samples. The score of k-means is none."""
    inner = getattr(estimator, "estimator", estimator)
    return hasattr(inner, "score_samples") or getattr(inner, "_takes_subjects", False)


def true_class_posterior(estimator: Any, X: Any, y: ArrayLike) -> Array:
    """Return the probability that the classifier gives to each sample's own class."""
    if not hasattr(estimator, "predict_proba"):
        raise TypeError(
            f"{type(estimator).__name__} gives no probabilities. Use squared_error, or wrap it in "
            "sklearn.calibration.CalibratedClassifierCV."
        )
    truth = np.asarray(y)[:, None] == estimator.classes_
    return np.sum(estimator.predict_proba(X) * truth, axis=1)


def _score(measure: str, estimator: Any, X: Any, y: Any = None) -> float:
    return MEASURES[measure](estimator, X, y) * (-1 if is_loss(measure) else 1)
