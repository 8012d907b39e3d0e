"""What all factor models share: the way in, and the way out."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from ..hosts.estimator import MaskedEstimator
from ..hosts.messages import log_level
from ..hosts.reader import Reader
from ..hosts.samples import Samples
from ..solvers.arrays import Array, Indices


class FactorModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MaskedEstimator):
    """The base of the models in which samples are ``mean_ + scores @ components_`` plus noise.

    They read arrays and tables of (samples, features); Raw, Epochs, Evoked and source estimates,
    whose samples are time points; volume and surface images; and lists of such, as runs.

    Attributes
    ----------
    components_ : ndarray, shape (n_components, n_features)
        The maps, zero in features that were left out. If there are several channel types, each
        is in units of its own deviation; so is each feature that ICA has scaled.
    mean_ : ndarray, shape (n_features,)
        The sample whose scores are zero, in the same units.
    maps_ : Evoked | source estimate | image | ndarray
        The maps in the form and the units of the data. Component k is at a time of k seconds.
    components_img_ : image
        ``components_`` as a 4D image, if the data were images.
    time_courses_ : ndarray, shape (n_samples, n_components)
        What multiplies ``maps_`` in each training sample that was not marked as bad.
    n_components_ : int
        The number of components.
    masker_ : Nilearn masker | None
        The fitted masker, without its temporal steps.
    """

    verbose: bool | str | int | None
    _takes_rows = True
    #: The mean and the maps in the usable features, and the scores that ``maps_`` stand for.
    _mean: Array
    _patterns: Array
    _sizes: Any = 1.0

    def fit(self, X: Any, y: ArrayLike | None = None, *, groups: ArrayLike | None = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X : array-like | Raw | Epochs | Evoked | source estimate | images | list
            The data. Bad channels and spans that are annotated as bad are left out.
        y : array-like | None
            The target of a supervised model. If it has an entry for each epoch, Evoked or source
            estimate, those are the samples of any model.
        groups : array-like | None
            The run or subject of each sample, epoch or recording. By default, each recording of
            a list is one.

        Returns
        -------
        self : FactorModel
            The fitted estimator.
        """
        with log_level(self.verbose):
            samples, target = self._read_first(X, y, groups)
            self._keep(samples, self._learn(samples, target))
        return self

    def fit_transform(
        self, X: Any, y: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Array:
        """Fit, and return the scores of the training samples."""
        self.fit(X, y, groups=groups)
        if len(self.time_courses_) == self._reader.n_samples:
            return self.time_courses_ * self._sizes
        # Bad spans were not fitted, so they have no scores yet.
        return self._scores(self._read(X, groups))

    def transform(self, X: Any, *, groups: ArrayLike | None = None) -> Array:
        """Return the scores, of shape (n_samples, n_components), bad spans included."""
        return self._scores(self._read(X, groups))

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Return the samples that these scores stand for, as an array in the data's units."""
        check_is_fitted(self)
        return self._reader.full(
            (check_array(X) @ self._patterns + self._mean) * self._reader.scale
        )

    def get_sources(self, X: Any, *, groups: ArrayLike | None = None) -> Any:
        """Return the time courses that go with ``maps_``.

        They are the channels of a Raw, Epochs or Evoked if the data are such or a source estimate,
        and else the columns of a table.
        """
        courses = self._scores(self._read(X, groups)) / self._sizes
        return self._reader.layout.courses(X, courses, self._component_names())

    def time_course_table(self) -> pd.DataFrame:
        """Return ``time_courses_`` by the samples' numbers, which skip what is marked as bad."""
        check_is_fitted(self)
        samples = pd.Index(self._places[0], name="sample")
        return pd.DataFrame(self.time_courses_, samples, self._component_names())

    def back_project(
        self, X: Any, components: ArrayLike, *, groups: ArrayLike | None = None
    ) -> Any:
        """Return what these components, by number, add to the data, in its form and units."""
        part = self._contribution(self._read(X, groups), components)
        return self._reader.restore(X, part, False, self)

    def remove(self, X: Any, components: ArrayLike, *, groups: ArrayLike | None = None) -> Any:
        """Return a copy of the data without these components. Other channels are kept."""
        samples = self._read(X, groups)
        rest = self._contribution(samples, components)
        np.subtract(self._reader.whole(X, samples, groups, self), rest, out=rest)
        # The copy of the data can then take their memory.
        del samples
        return self._reader.restore(X, rest, True, self)

    def score_samples(self, X: Any, *, groups: ArrayLike | None = None) -> Array:
        """Return the log-likelihood of each sample that is not marked as bad."""
        return self._log_likelihoods(self._read(X, groups, with_bad=False))

    def score(self, X: Any, y: None = None, *, groups: ArrayLike | None = None) -> float:
        """Return the mean log-likelihood of a sample."""
        return float(self.score_samples(X, groups=groups).mean())

    @property
    def maps_(self) -> Any:
        """The maps in the form and the units of the data."""
        check_is_fitted(self)
        return self._as_maps(self._patterns)

    @property
    def components_img_(self) -> Any:
        """The components as a 4D image."""
        check_is_fitted(self)
        if self.masker_ is None:
            raise AttributeError("The model was not fitted on images. See maps_.")
        return self._reader.wrap(self._patterns)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def _read_first(self, X: Any, y: Any, groups: ArrayLike | None) -> tuple[Samples, Any]:
        self._forget()
        tags = self.__sklearn_tags__()
        target = np.asarray(y) if tags.target_tags.required and y is not None else None
        self._reader = Reader(X, self.mask, y, not tags.input_tags.positive_only)
        samples = self._reader.learn(X, groups, self, target)
        return samples, None if target is None else target[samples.rows]

    def _keep(self, samples: Samples, scores: Array) -> None:
        self.n_features_in_, self.masker_ = self._reader.n_features, self._reader.layout.masker
        self.components_, self.mean_ = map(self._reader.full, (self._patterns, self._mean))
        scores /= self._sizes
        self.time_courses_, self._places = scores, (samples.rows, samples.stretches)
        self.n_components_ = self._n_features_out = len(self._patterns)

    def _component_names(self) -> list[str]:
        return [f"C{k:03d}" for k in range(self.n_components_)]

    def _as_maps(self, patterns: Array) -> Any:
        return self._reader.wrap((patterns.T * self._sizes).T, in_units=True)

    def _learn(self, samples: Samples, y: Any) -> Array:
        """Set ``_mean`` and ``_patterns``, and return the scores."""
        raise NotImplementedError

    def _scores(self, samples: Samples) -> Array:
        raise NotImplementedError

    def _log_likelihoods(self, samples: Samples) -> Array:
        raise NotImplementedError

    def _contribution(self, samples: Samples, components: ArrayLike) -> Array:
        chosen = self._chosen(components)
        scores = self._scores(samples)[:, chosen]
        # Recordings lie channel by channel, and arrays in two orders are slow to subtract.
        return self._mix(scores, chosen, samples.stretches, np.empty_like(samples.X, float))

    def _mix(self, scores: Array, chosen: Indices, stretches: Indices, out: Array) -> Array:
        return np.matmul(scores, self._patterns[chosen], out=out)

    def _read(self, X: Any, groups: ArrayLike | None, with_bad: bool = True) -> Samples:
        check_is_fitted(self)
        with log_level(self.verbose):
            return self._reader.read(X, groups, self, with_bad=with_bad)

    def _chosen(self, components: ArrayLike) -> Indices:
        given = np.atleast_1d(components)
        if given.dtype == bool and given.shape == (self.n_components_,):
            return np.flatnonzero(given)
        if given.dtype == bool or not np.isin(given, np.arange(self.n_components_)).all():
            raise ValueError(
                f"Components are numbered 0 to {self.n_components_ - 1}, got {components!r}."
            )
        return np.unique(given).astype(np.intp)
