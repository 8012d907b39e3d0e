"""From the lassos' mean weights to weights that predict, and their decisions."""

from dataclasses import dataclass

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_predict

from ..hosts.cleaning import Cleaning, Standardised, clean_runs, in_chunks
from ..hosts.messages import warn
from ..hosts.training_runs import TrainingRuns
from ..solvers.arrays import Array, Indices, Matrix
from ..solvers.clustered_lasso import Single
from ..solvers.sparse_group import ratio
from .targets import Target

# Bolasso refits the features that are in this share of its supports.
_BOLASSO_SHARE = 0.9
_N_FOLDS, _STANDARD_ERRORS = 5, 1.5


@dataclass(frozen=True)
class Predictor:
    """A row of weights for each map, and the statistics and the runs of its training data."""

    coef: Array
    intercepts: Array
    mean: Matrix
    scale: Matrix
    usable: Indices
    runs: TrainingRuns | None

    def standardised(self, raw: Matrix, features: Indices) -> Array:
        """Return these features under the training statistics."""
        centred = raw.take(features, axis=1) - self.mean[features]
        return np.divide(centred, self.scale[features], out=centred)

    def decide(self, raw: Matrix, cleaning: Cleaning, runs: Indices | None) -> Array:
        """Return (samples, maps). If whole ``runs`` are given, each is cleaned first."""
        decisions, gaps = np.tile(self.intercepts, (len(raw), 1)), []
        for features in in_chunks(np.flatnonzero(self.coef.any(axis=0)), len(raw)):
            data = self.standardised(raw, features)
            if (missing := ~np.isfinite(data)).any():
                gaps.append(missing[:, missing.any(axis=0)])
            if runs is not None:
                clean_runs(data, cleaning, runs)
            data[missing] = 0.0
            decisions += data @ self.coef[:, features].T
        if gaps:
            missing = np.hstack(gaps)
            warn(
                f"{missing.any(axis=1).sum()} samples are NaN in {missing.shape[1]} features that "
                "the model uses. The training mean stands in for them."
            )
        return decisions


def predictor(data: Standardised, target: Target, weights: Array, unseen: Array) -> Predictor:
    """Return the predictor of the lassos' mean weights.

    ``weights`` are those of the usable features, and ``unseen`` their fits of left-out samples.
    """
    rows = target.rows()
    fits, intercepts = _fits(data.X, weights), rows.mean(axis=1)
    # The factor that fits each target best undoes the shrinkage of the lassos.
    factors = ratio(np.sum(fits * (rows - intercepts[:, None]), axis=1), np.sum(fits**2, axis=1))
    weights, known = weights * factors[:, None], np.isfinite(unseen[0])
    if target.classes is not None:
        decisions, labels = unseen[:, known].T * factors, target.values[known]
        if found := _better_rule(decisions, intercepts, labels, len(target.classes)):
            weights, intercepts = found[0] @ weights, found[1]
    coef = np.zeros((len(weights), len(data.mean)))
    coef[:, data.usable] = weights
    # New samples are standardised as the whole runs were.
    coef /= data.sizes
    intercepts = intercepts - np.sum(coef * data.offsets, axis=1)
    return Predictor(coef, intercepts, data.mean, data.scale, data.usable, data.runs)


def predictor_of_bolasso(data: Standardised, target: Target, scores: Array) -> Predictor:
    """Return the :func:`predictor` of least squares on the features that Bolasso keeps."""
    weights = np.zeros_like(scores)
    for row, y, kept in zip(weights, target.rows(), scores >= _BOLASSO_SHARE, strict=True):
        row[kept] = np.linalg.lstsq(data.X[kept].T.astype(float), y - y.mean())[0]
    if not weights.any(axis=1).all():
        warn("A map has no score of 0.9, so Bolasso fits it by a constant. Try another method.")
    # So few features fit new samples much as they fit these.
    return predictor(data, target, weights, _fits(data.X, weights))


def chosen_classes(decisions: Array) -> Indices:
    """Return the class of each row of decisions; a single decision is for the second of two."""
    table = decisions.reshape(len(decisions), -1)
    return (table[:, 0] > 0) * 1 if table.shape[1] == 1 else table.argmax(axis=1)


def _fits(X: Single, weights: Array) -> Array:
    return (weights.astype(X.dtype) @ X).astype(float)


def _better_rule(
    decisions: Array, means: Array, labels: Indices, n_classes: int
) -> tuple[Array, Array] | None:
    """Return Fisher's discriminant of left-out decisions, as their mixture and the intercepts.

    The highest of least-squares fits masks a small class, and one that lies between others.
    """
    if np.bincount(labels, minlength=n_classes).min() < _N_FOLDS or not decisions.any():
        return None
    fisher = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(decisions, labels)
    mixing = fisher.coef_ - fisher.coef_.mean(axis=0) * (n_classes > 2)
    # A rule that turns the maps over has learnt only chance.
    if not (size := mixing.diagonal().mean()) > 0:
        return None
    if n_classes > 2:
        # So many parameters must earn their place.
        is_right = cross_val_predict(fisher, decisions, labels, cv=_N_FOLDS) == labels
        gains = 1 * is_right - (chosen_classes(decisions + means) == labels)
        if gains.sum() <= _STANDARD_ERRORS * np.linalg.norm(gains):
            return None
    return mixing / size, fisher.intercept_ / size
