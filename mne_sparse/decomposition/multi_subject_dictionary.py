"""Multi-subject dictionary learning, as a scikit-learn estimator."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags, TransformerTags, check_random_state
from sklearn.utils.validation import check_is_fitted

from ..hosts.atlases import strongest
from ..hosts.cohort import Cohort
from ..hosts.estimator import MaskedEstimator
from ..hosts.messages import log_level, logger, warn
from ..hosts.subjects import refuse_confounds_as
from ..resampling.parallel import parallel_map
from ..solvers.arrays import Array
from ..solvers.checks import as_count, as_number, is_auto, warn_still_falling
from ..solvers.dictionary.descent import Dictionary
from ..solvers.dictionary.learning import PRIORS, Options, learn
from ..solvers.dictionary.likelihood import MapModel
from ..solvers.dictionary.reduction import Reduced, Single
from ..solvers.memory import require_memory
from ..solvers.threads import one_blas_thread
from ..solvers.ward import as_graph

# Under this share of its peak, a map is a faint tail or noise.
_FLOOR = 0.2


class MultiSubjectDictionary(MaskedEstimator):
    """Learn an atlas of sparse maps, and each subject's version of it.

    A subject's data are their time series times their maps, plus noise. Their maps are the
    group's plus a deviation, and the group's maps are sparse and smooth.

    Parameters
    ----------
    n_components : int
        The number of maps.
    mask : Nilearn masker | image | path-like | None
        What takes features from images. By default, all voxels that vary in some subject.
    adjacency : sparse array, shape (n_features, n_features) | None
        Which features are neighbours. Voxels and vertices have theirs from the mask.
    prior : "auto" | "smooth_lasso" | "tv_l1" | "l1"
        Smooth blobs, flat patches, or only sparse. ``"auto"`` is the smooth lasso if the features
        have neighbours.
    alpha : float
        The penalty, as a threshold in standard deviations of the noise in the first maps.
    mu : "auto" | float
        The variance of the noise over that of the subjects' deviations. The higher, the closer
        each subject's maps stay to the group's. ``"auto"`` compares the halves of each run.
    positive : bool
        Whether the group's maps are non-negative.
    tol : float
        Stop when a cycle lowers the energy by less than this share of the penalty.
    max_iter : int
        The most cycles.
    n_jobs : int | None
        The number of subjects that are read at once, as in joblib. It does not change the result.
    random_state : int | numpy.random.RandomState | None
        The seed of the group ICA.
    verbose : bool | str | int | None
        MNE's log level. At ``"info"``, long work shows its progress.

    Attributes
    ----------
    components_ : ndarray, shape (n_components, n_features)
        The group's maps, the strongest first. A value is the amplitude of the map's time series
        in a feature, over the standard deviation of that feature's noise.
    subject_components_ : list of ndarray, each of shape (n_components, n_features)
        Each subject's maps.
    time_series_ : list of ndarray, each of shape (n_volumes, n_components)
        Each subject's time series, with a variance of one or a little less.
    labels_ : ndarray, shape (n_features,)
        The hard parcellation: the number, from 1, of the strongest map; 0 where no map is above
        a fifth of its peak.
    components_img_, labels_img_ : image
        The same as images, if the data were images.
    alphas_ : ndarray, shape (n_components,)
        Each map's penalty. It is under ``alpha`` for a map that was reseeded.
    mu_, prior_
        What was used.
    energies_ : ndarray
        The energy after each cycle.
    gap_, converged_, n_iter_
        The relative duality gap of the last step in the group's maps, whether the energy had
        settled, and the cycles. The whole problem is not convex.
    subjects_ : list
        The keys of the subjects, or their numbers.
    masker_ : Nilearn masker | None
        The fitted masker, without its temporal steps.
    """

    _takes_subjects = True

    def __init__(
        self,
        n_components: int = 20,
        *,
        mask: Any = None,
        adjacency: Any = None,
        prior: str = "auto",
        alpha: float = 1.25,
        mu: float | str = "auto",
        positive: bool = True,
        tol: float = 1e-4,
        max_iter: int = 500,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.n_components, self.mask, self.adjacency = n_components, mask, adjacency
        self.prior, self.alpha, self.mu, self.positive = prior, alpha, mu, positive
        self.tol, self.max_iter = tol, max_iter
        self.n_jobs, self.random_state, self.verbose = n_jobs, random_state, verbose

    def fit(self, imgs: Any, y: None = None, *, confounds: Any = None) -> Self:
        """Learn the atlas.

        Parameters
        ----------
        imgs : list | dict
            For each subject a 4D image, a ``SurfaceImage``, a path, or an array of (volumes,
            features); or a list of such runs. Lengths may differ. One recording is one subject.
        y : None
            Ignored.
        confounds : list | dict | None
            For each subject what to regress out, with a row for each volume; for runs, a list.

        Returns
        -------
        self : MultiSubjectDictionary
            The fitted estimator.
        """
        self._forget()
        refuse_confounds_as(y)
        self._had_confounds = confounds is not None
        cohort = Cohort(imgs, confounds, is_read_twice=True)
        self._space = space = cohort.space(self.mask, self.adjacency)
        options = self._options(has_neighbours=space.adjacency is not None)
        seed = check_random_state(self.random_state).randint(2**31)
        with log_level(self.verbose), one_blas_thread():
            self.n_features_in_ = p = cohort.n_features(space)
            job = f"An atlas of {p:,} features in {len(cohort.keys)} subjects"
            n_rows = 2 * options.n_maps * len(cohort.keys) + 2 * max(cohort.lengths)
            require_memory(4 * p * n_rows, job, "Use fewer maps, or a coarser mask.")
            graph = None if space.adjacency is None else as_graph(space.adjacency, p)
            read, mean_length = partial(self._each, cohort), float(np.mean(cohort.lengths))
            rng = np.random.default_rng(seed)
            self._group, data, found = learn(read, mean_length, graph, options, rng)
            self._keep(data, found)
        self.subjects_, self.prior_, self.masker_ = cohort.keys, options.prior, space.masker
        return self

    def transform(self, imgs: Any, *, confounds: Any = None) -> list[Array]:
        """Return the time series of new subjects, each of shape (n_volumes, n_components).

        The arguments are those of :meth:`fit`. The atlas is held, and each subject is on their own.
        """
        return self._new(imgs, confounds, lambda Y: self._group.fit_subject(Y)[1])

    def fit_transform(self, imgs: Any, y: None = None, *, confounds: Any = None) -> list[Array]:
        """Learn the atlas, and return ``time_series_``."""
        return self.fit(imgs, y, confounds=confounds).time_series_

    def subject_maps(self, imgs: Any, *, confounds: Any = None) -> list[Any]:
        """Return the maps of new subjects, as images if the model read images.

        The arguments are those of :meth:`fit`.
        """
        return self._new(imgs, confounds, lambda Y: self._space.wrap(self._group.fit_subject(Y)[0]))

    def score(self, imgs: Any, y: None = None, *, confounds: Any = None) -> float:
        """Return the mean log-likelihood of a standardised volume of new subjects.

        The arguments are those of :meth:`fit`. Unlike the error of a reconstruction, it falls
        when maps are added that fit only noise.
        """
        pairs = self._new(imgs, confounds, lambda Y: (self._model.log_likelihood(Y), len(Y)))
        return float(np.divide(*np.sum(pairs, axis=0)))

    @property
    def labels_(self) -> NDArray[np.int32]:
        """The hard parcellation."""
        return strongest(self._labelled().T)

    @property
    def components_img_(self) -> Any:
        """The group's maps as a 4D image."""
        return self._image("components_")

    @property
    def labels_img_(self) -> Any:
        """The hard parcellation as an image of integers."""
        return strongest(self._image("labels_", self._labelled()))

    def subject_components_img(self, subject: Any) -> Any:
        """Return a training subject's maps as a 4D image, by their entry in ``subjects_``."""
        return self._image("subject_components_", self._own_maps(subject))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "subjects_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags, tags.input_tags.allow_nan = TransformerTags([]), True
        return tags

    def _own_maps(self, subject: Any) -> Single:
        check_is_fitted(self)
        if subject not in self.subjects_:
            raise ValueError(f"There is no subject {subject!r}. For new ones, use subject_maps.")
        return self.subject_components_[self.subjects_.index(subject)]

    def _labelled(self) -> Single:
        return self._cores(_FLOOR).any(axis=0) * abs(self.components_)

    def _cores(self, share: float, subject: Any = None) -> Single:
        """Return the magnitudes of the maps where they are above this share of their peaks."""
        check_is_fitted(self)
        maps = abs(self.components_ if subject is None else self._own_maps(subject))
        return maps * (maps >= share * maps.max(axis=1, keepdims=True))

    def _options(self, has_neighbours: bool) -> Options:
        if self.prior not in ("auto", *PRIORS):
            raise ValueError(
                f"prior must be auto or one of {', '.join(PRIORS)}, got {self.prior!r}."
            )
        if not has_neighbours and self.prior not in ("auto", "l1"):
            raise ValueError(
                f"{self.prior} needs to know the neighbours. Pass adjacency, or images."
            )
        for name in ("n_components", "max_iter"):
            if not as_count(count := getattr(self, name)) >= 1:
                raise ValueError(f"{name} must be a whole number from 1, got {count!r}.")
        for name in ("alpha", "tol") if is_auto(self.mu) else ("alpha", "tol", "mu"):
            if not 0 < as_number(getattr(self, name)) < np.inf:
                raise ValueError(f"{name} must be a number above 0, got {getattr(self, name)!r}.")
        return Options(
            self.n_components,
            self.prior if self.prior != "auto" else "smooth_lasso" if has_neighbours else "l1",
            bool(self.positive),
            self.alpha,
            None if is_auto(self.mu) else float(self.mu),
            self.tol,
            self.max_iter,
        )

    def _each(self, cohort: Cohort, function: Callable[[Single], Any]) -> list[Any]:
        def apply(subject: int) -> Any:
            return function(cohort.read(self._space, subject, self.n_features_in_))

        subjects = range(len(cohort.keys))
        return parallel_map(apply, subjects, n_jobs=self.n_jobs, description="Subjects")

    def _new(self, imgs: Any, confounds: Any, function: Callable[[Single], Any]) -> list[Any]:
        check_is_fitted(self)
        if self._had_confounds and confounds is None:
            warn(
                "The fit removed confounds, but these subjects have none. Pass theirs; in "
                "cross-validation, with set_fit_request and set_score_request."
            )
        with log_level(self.verbose):
            return self._each(Cohort(imgs, confounds), function)

    def _keep(self, data: list[Reduced], found: Dictionary) -> None:
        """Set the results. Each subject's reduced data make room for their maps."""
        if not found.converged:
            warn_still_falling(self.max_iter)
        self.components_ = found.V.T * (sum(map(self._group.gains, data)) / len(data))
        self.mu_ = self._group.mu
        self.alphas_ = self.alpha * found.shares
        if n_reseeded := np.sum(found.shares < 1):
            logger.info(f"{n_reseeded} maps were reseeded, and may be noise. See alphas_.")
        self.energies_, self.n_iter_ = np.array(found.energies), len(found.energies) - 1
        self.gap_, self.converged_ = found.gap, found.converged
        self._model = MapModel.of(found.V, data, found.U)
        results = [self._group.results(data.pop(0), U) for U in found.U]
        self.subject_components_ = [maps for maps, _ in results]
        self.time_series_ = [series for _, series in results]
