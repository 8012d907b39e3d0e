"""Randomized clustered stability selection, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..hosts.cleaning import (
    Standardised,
)
from ..hosts.estimator import MaskedEstimator
from ..hosts.features import feature_space
from ..hosts.messages import log_level, warn
from ..hosts.subjects import Session
from ..resampling.groups import group_numbers
from ..solvers.arrays import Array, Indices, Matrix
from ..solvers.checks import is_auto
from ..solvers.clustered_lasso import Tally
from ..solvers.ward import as_graph
from .clusters import cluster_table
from .ensemble import METHODS, Ensemble, choose_lasso, count_of
from .predictor import Predictor, chosen_classes, predictor, predictor_of_bolasso
from .significance import PermutationTest, p_values
from .targets import Target
from .training import Training, prepare

# By default, the level lets this many permutations pass, the true target among them.
_PASSING = 5
# A mean of weights settles sooner than the scores do.
_PREDICTING_RESAMPLES = 20


class StabilitySelection(MaskedEstimator):
    """Find the voxels that carry a target, and predict it from them.

    Each resample takes part of the samples, scales each voxel at random, joins similar
    neighbours into clusters, and fits lassos to those. A voxel's score is the share of all
    lassos that select its cluster, and its weight is their mean.

    Parameters
    ----------
    mask : Nilearn masker | image | path-like | None
        What takes features from images. By default, all that is not background. The masker is
        not changed. Its temporal steps apply run by run; see :meth:`predict`.
    adjacency : sparse array, shape (n_features, n_features) | None
        Which features are neighbours. Voxels and vertices have theirs from the mask.
    task : "auto" | "regression" | "classification"
        ``"auto"`` takes for classes any text, any two values, and with a warning integers that
        look like labels: up to ten values, or each at least three times.
    method : "auto" | "clustered" | "plain" | "bolasso"
        ``"auto"`` is clustered if the features have neighbours, and plain stability selection
        otherwise. Bolasso fits bootstraps, and refits the features with a score from 0.9.
    n_clusters : "auto" | "cv" | int | sequence of int
        The numbers of clusters to average over. ``"auto"`` halves the number of features four
        times, and on while 400 remain. ``"cv"`` is the one number that predicts best.
    alpha : "auto" | "cv" | float | sequence of float
        The penalties to average over, as shares of the smallest that selects nothing.
        ``"auto"`` is 0.4, 0.2 and 0.08, or for Bolasso ``"cv"``: the one that predicts best.
    n_resamples : int | "auto"
        ``"auto"`` is 50 for a whole brain and up to 200 for smaller data; for Bolasso, from 128.
    n_jobs : int | None
        The number of threads, as in joblib. It does not change the result.
    random_state : int | numpy.random.RandomState | None
        The seed of the resamples and the permutations.
    verbose : bool | str | int | None
        MNE's log level. At ``"info"``, long work shows its progress.

    Attributes
    ----------
    scores_ : ndarray, shape (n_features,) or (n_classes, n_features)
        The selection frequencies. More than two classes have a map each, against the rest.
    weighted_scores_ : ndarray, in the shape of ``scores_``
        What :meth:`threshold` tests: the same, with each selection counted by the absolute
        correlation of its cluster with the target.
    coef_ : ndarray, in the shape of ``scores_``
        The weights of the standardised features. With two classes, positive is ``classes_[1]``.
    scores_img_, coef_img_ : image
        The same as images, if the data were images.
    intercept_ : float | ndarray, shape (n_classes,)
        The decision for the mean of the training samples.
    mean_, scale_ : ndarray, shape (n_features,)
        The training statistics by which any sample is standardised.
    classes_ : ndarray
        The classes, in classification.
    task_, method_, n_clusters_, alpha_, n_resamples_
        What was used. Passing them back reproduces the fit.
    gap_ : float
        The largest relative duality gap of any lasso.
    masker_ : Nilearn masker | None
        The fitted masker, without its temporal steps.
    """

    def __init__(
        self,
        *,
        mask: Any = None,
        adjacency: Any = None,
        task: str = "auto",
        method: str = "auto",
        n_clusters: Any = "auto",
        alpha: Any = "auto",
        n_resamples: int | str = "auto",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.mask, self.adjacency, self.task, self.method = mask, adjacency, task, method
        self.n_clusters, self.alpha, self.n_resamples = n_clusters, alpha, n_resamples
        self.n_jobs, self.random_state, self.verbose = n_jobs, random_state, verbose

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        confounds: Any = None,
        sample_mask: ArrayLike | None = None,
    ) -> Self:
        """Score the features, and learn to predict.

        Parameters
        ----------
        X : images | array-like, shape (n_samples, n_features)
            A 4D image, a ``SurfaceImage``, a path, a list of such or of 3D images, or an array.
        y : array-like, shape (n_samples,)
            Numbers, or class labels.
        groups : array-like, shape (n_samples,) | None
            The run or the subject of each sample. Resamples and folds keep groups whole.
            None stands for one run, in the order of time. For the scores, runs with offsets are
            centred, if the target varies mostly within them.
        confounds : array-like | pandas.DataFrame | list | None
            What to regress out of the training data, with a row for each sample; or a list with
            one such for each 4D image.
        sample_mask : array-like | None
            The samples to learn from, as booleans or numbers, such as those of two classes. Runs
            are cleaned whole before they are chosen, and the others' ``y`` is ignored.

        Returns
        -------
        self : StabilitySelection
            The fitted estimator.
        """
        self._forget("_test")
        with log_level(self.verbose):
            self._learn(self._read(X, y, groups, confounds, sample_mask))
        return self

    @property
    def scores_img_(self) -> Any:
        """The scores as an image."""
        return self._image("scores_")

    @property
    def coef_img_(self) -> Any:
        """The weights as an image."""
        return self._image("coef_")

    def threshold(self, level: float = 0.05, *, n_permutations: int | str = "auto") -> Any:
        """Return the support: the scores that are significant over all features and classes.

        The fit is repeated on permuted targets, with the same resamples and trees, and
        ``weighted_scores_`` are compared with the highest of each. Whole groups are permuted if the
        target is constant in each; otherwise it is shifted in a circle within each group, by whole
        blocks if it has enough of them.

        Parameters
        ----------
        level : float
            The family-wise error: how often a target unrelated to the data gives any support.
        n_permutations : int | "auto"
            ``"auto"`` is 99 at a level of 0.05 or above, and more in proportion below it. Their
            scores are kept, so that another level needs no new fits.

        Returns
        -------
        support : image | ndarray
            The scores, with zero where they are not significant. An image if the data were images.
        """
        support = self.get_support(level, n_permutations=n_permutations)
        return self._space.wrap(self.scores_ * support)

    def get_support(
        self, level: float = 0.05, *, n_permutations: int | str = "auto"
    ) -> NDArray[np.bool_]:
        """Tell which of ``scores_`` are significant, as in :meth:`threshold`."""
        return self._p_values(level, n_permutations) <= level

    def to_data_frame(
        self, level: float | None = None, *, n_permutations: int | str = "auto"
    ) -> pd.DataFrame:
        """List the connected clusters of each map, the highest peak first.

        Parameters
        ----------
        level : float | None
            The family-wise error, as in :meth:`threshold`. None needs no permutations, and lists
            what is above half of each map's highest score, significant or not.
        n_permutations : int | "auto"
            As in :meth:`threshold`.

        Returns
        -------
        table : pandas.DataFrame
            The peak's ``feature`` number, its ``x``, ``y``, ``z`` in mm and on a surface its
            ``hemisphere`` and ``vertex``; its ``score``; the cluster's ``size`` in features; the
            ``sign`` of the peak's weight; with a level, the peak's family-wise ``p``; and with
            several maps, the ``class``.
        """
        check_is_fitted(self)
        scores, weights = np.atleast_2d(self.scores_, self._mean_weights)
        shown, p = scores > scores.max(axis=1, keepdims=True) / 2, None
        if level is not None:
            p = np.atleast_2d(self._p_values(level, n_permutations))
            shown = p <= level
        tables = [
            cluster_table(*row, self._space) for row in zip(scores, weights, shown, strict=True)
        ]
        for k, table in enumerate(tables):
            if p is not None:
                table["p"] = p[k, table.feature]
            if len(tables) > 1:
                table.insert(0, "class", self.classes_[k])
        return pd.concat(tables, ignore_index=True)

    def predict(self, X: Any, *, groups: ArrayLike | None = None) -> NDArray[Any]:
        """Return the class or the value of each sample.

        Parameters
        ----------
        X : images | array-like
            The samples, as in :meth:`fit`.
        groups : array-like, shape (n_samples,) | None
            The run of each sample, if X holds whole runs. They are then centred, and detrended or
            filtered, as the training runs were. With None, or with short groups, each sample is
            treated on its own. Offsets that a masker took from the training runs are then refused.

        Returns
        -------
        y : ndarray, shape (n_samples,)
            The predictions.
        """
        decisions = self._decide(X, groups)
        if self.task_ == "regression":
            return decisions
        return self.classes_[chosen_classes(decisions)]

    @available_if(lambda self: self._task() != "regression")
    def decision_function(self, X: Any, *, groups: ArrayLike | None = None) -> Array:
        """Return each sample's decision for each class; with two, for ``classes_[1]``."""
        return self._decide(X, groups)

    def score(self, X: Any, y: ArrayLike, *, groups: ArrayLike | None = None) -> float:
        """Return the accuracy in classification, and R² in regression."""
        predicted = self.predict(X, groups=groups)
        return float((r2_score if self.task_ == "regression" else accuracy_score)(y, predicted))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "scores_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        if self._task() == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        elif self._task() == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    def _read(
        self, X: Any, y: Any, groups: ArrayLike | None, confounds: Any, sample_mask: Any
    ) -> Training:
        self._space = feature_space(X, self.mask, self.adjacency)
        raw = self._space.read(self, X, reset=True)
        kept = Session(X, None, sample_mask).kept(len(raw))
        return prepare(raw, self._space.cleaning, kept, y, self.task, groups, confounds)

    def _learn(self, training: Training) -> None:
        data, scored, target, groups = training
        name, rows = self._choose_method(), target.rows()
        method = METHODS[name]
        count = count_of("n_resamples", self.n_resamples, method.resamples(*scored.X.shape))
        seed, test_seed = check_random_state(self.random_state).randint(2**31, size=2)
        alpha = method.alpha if is_auto(self.alpha) else self.alpha
        ensemble = self._ensemble(scored, training, self.n_clusters, alpha)
        tally, unseen = ensemble.fit(rows, groups, method, seed, count, self.n_jobs)
        lasso, maps = ensemble.lasso, np.zeros((3, len(rows), len(data.mean)))
        maps[:, :, scored.usable] = tally.counts, tally.evidence, tally.weights
        self.gap_, self._predictor = tally.gap, self._predictor_of(scored, target, tally, unseen)
        self._centred: Predictor | None = None
        if scored is not data:
            # Single samples come with their offsets, which only lassos that saw some can cancel.
            few = count if name == "bolasso" else min(count, _PREDICTING_RESAMPLES)
            second = self._ensemble(data, training, lasso.n_clusters, lasso.shares)
            tally, unseen = second.fit(rows, groups, method, seed, few, self.n_jobs)
            self._centred = self._predictor
            self._predictor = self._predictor_of(data, target, tally, unseen)
            self.gap_ = max(self.gap_, tally.gap)

        own = 0 if len(rows) == 1 else slice(None)
        self.scores_, self.weighted_scores_, self._mean_weights = maps[:, own]
        self.coef_, self.intercept_ = self._predictor.coef[own], self._predictor.intercepts[own]
        self.mean_, self.scale_ = data.mean, data.scale
        self.task_ = "regression" if target.classes is None else "classification"
        if target.classes is not None:
            self.classes_ = target.classes
        self.method_, self.n_resamples_, self.masker_ = name, count, self._space.masker
        self.n_clusters_, self.alpha_ = tuple(lasso.n_clusters), tuple(lasso.shares.tolist())
        self._test = PermutationTest(ensemble, target, groups, test_seed)

    def _ensemble(
        self, data: Standardised, training: Training, n_clusters: Any, alpha: Any
    ) -> Ensemble:
        graph, rows = None, training.target.rows()
        if self._choose_method() == "clustered":
            graph = as_graph(self._space.adjacency, len(data.mean))[data.usable][:, data.usable]
        return Ensemble(
            choose_lasso(data.X, graph, n_clusters, alpha, rows, training.groups, self.n_jobs)
        )

    def _predictor_of(
        self, data: Standardised, target: Target, tally: Tally, unseen: Array
    ) -> Predictor:
        if self._choose_method() == "bolasso":
            return predictor_of_bolasso(data, target, tally.counts)
        return predictor(data, target, tally.weights, unseen)

    def _task(self) -> str:
        return getattr(self, "task_", self.task)

    def _choose_method(self) -> str:
        has_neighbours = self._space.adjacency is not None
        if self.method not in ("auto", *METHODS):
            raise ValueError(
                f"method must be auto or one of {', '.join(METHODS)}, got {self.method!r}."
            )
        if self.method == "clustered" and not has_neighbours:
            raise ValueError("Clustering needs to know the neighbours. Pass adjacency, or images.")
        if self.method == "auto":
            return "clustered" if has_neighbours else "plain"
        return self.method

    def _p_values(self, level: float, n_permutations: int | str) -> Array:
        check_is_fitted(self)
        if not 0 < level < 1:
            raise ValueError(f"level is a family-wise error between 0 and 1, got {level!r}.")
        count = count_of("n_permutations", n_permutations, round(_PASSING / min(level, 0.05)) - 1)
        with log_level(self.verbose):
            null = self._test.null_scores(level, count, self.n_jobs)
        return p_values(self.weighted_scores_, null)

    def _decide(self, X: Any, groups: ArrayLike | None) -> Array:
        check_is_fitted(self)
        raw = self._space.read(self, X)
        runs = None if groups is None else group_numbers(groups, len(raw))
        chosen = self._for_these(raw, runs)
        if chosen.runs is None:
            runs = None
        elif runs is None or not chosen.runs.are_whole(runs):
            chosen.runs.check_no_offsets(chosen.standardised(raw, chosen.usable))
            runs = None
        decisions = chosen.decide(raw, self._space.cleaning, runs)
        return decisions[:, 0] if decisions.shape[1] == 1 else decisions

    def _for_these(self, raw: Matrix, runs: Indices | None) -> Predictor:
        """Take the predictor of centred runs only if offsets outweigh what centring may remove."""
        own = self._centred
        if own and own.runs and own.runs.excess(own.standardised(raw, own.usable)):
            if runs is not None and own.runs.are_whole(runs):
                return own
            warn(
                "These samples have offsets, which cost accuracy. To remove them, pass whole runs, "
                "none much shorter than those of the training data, with their groups=."
            )
        return self._predictor
