"""The graphical lasso of one subject, as a scikit-learn estimator."""

from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from ..solvers.precision.definite import inverse
from .base import GraphModel
from .graph import partial_correlations
from .likelihood import Series


class GraphLasso(GraphModel):
    """Estimate a sparse inverse covariance, which is always positive definite.

    The penalty applies to the standardised series, so the graph does not depend on their units.

    Parameters
    ----------
    alpha : "auto" | float
        The penalty, as in scikit-learn. ``"auto"`` has the highest likelihood on held-out sessions
        or, with one session, on held-out blocks of consecutive volumes.
    density : float | None
        In place of alpha, the share of the pairs of regions that have an edge.
    weights : array-like, shape (n_regions, n_regions) | None
        A factor on each edge's penalty. Zero frees an edge and infinity forbids it.
    mask : Nilearn region masker | image | path-like | None
        What takes series from images: a masker of labels, maps or spheres, or an atlas.
    tol : float
        The duality gap, per region, at which to stop.
    max_iter : int
        The most iterations of a fit.
    n_jobs : int | None
        The number of threads for the folds, as in joblib. It does not change the result.
    verbose : bool | str | int | None
        MNE's log level. At ``"info"``, a long search shows its progress.

    Attributes
    ----------
    precision_, covariance_ : ndarray, shape (n_regions, n_regions)
        The estimate, with exact zeros, and its inverse, in the units of the series.
    partial_correlation_ : ndarray, shape (n_regions, n_regions)
        The correlation of each pair given all other regions.
    location_ : ndarray, shape (n_regions,)
        The mean of the series.
    adjacency_ : ndarray of bool, shape (n_regions, n_regions)
        The edges.
    alpha_, density_ : float
        The penalty, which reproduces the fit if passed back, and the share of pairs with an edge.
    path_ : pandas.DataFrame | None
        For an automatic alpha, each ``alpha`` that was tried with its held-out ``score``, the
        score of each fold, and the ``density`` and the largest ``gap`` of their fits.
    gap_, converged_, n_iter_
        The duality gap per region, whether it is under ``tol``, and the iterations.
    region_names_ : list of str | None
        From a table's columns or an atlas's labels.
    masker_ : Nilearn masker | None
        The fitted copy of ``mask``, without its temporal steps.
    """

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        density: float | None = None,
        weights: Any = None,
        mask: Any = None,
        tol: float = 1e-7,
        max_iter: int = 5000,
        n_jobs: int | None = None,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.alpha, self.density, self.weights, self.mask = alpha, density, weights, mask
        self.tol, self.max_iter, self.n_jobs, self.verbose = tol, max_iter, n_jobs, verbose

    def fit(
        self,
        X: Any,
        y: None = None,
        *,
        sessions: Any = None,
        confounds: Any = None,
        sample_mask: Any = None,
    ) -> Self:
        """Learn the graph.

        Parameters
        ----------
        X : array-like, shape (n_volumes, n_regions) | pandas.DataFrame | image | list
            A recording in the order of time, or a list with one for each session.
        y : None
            Ignored.
        sessions : array-like, shape (n_volumes,) | None
            The session of each volume, if one recording holds several. Each session is cleaned
            and standardised on its own.
        confounds : array-like | pandas.DataFrame | list | None
            What to regress out, with a row for each volume; for a list of sessions, a list.
        sample_mask : array-like | list | None
            The volumes to keep, as in Nilearn; for a list of sessions, a list.

        Returns
        -------
        self : GraphLasso
            The fitted estimator.
        """
        space = self._begin()
        subject = space.varying(space.read(X, sessions, confounds, sample_mask))
        self._learn(space, [Series.of(subject)], 0.0)
        units = self._units()[0]
        self.precision_, self.covariance_ = self._K[0] / units, inverse(self._K)[0] * units
        self.partial_correlation_, self.location_ = partial_correlations(self._K)[0], self._means[0]
        return self

    def score(
        self,
        X: Any,
        y: None = None,
        *,
        sessions: Any = None,
        confounds: Any = None,
        sample_mask: Any = None,
    ) -> float:
        """Return the mean log-likelihood of a standardised volume.

        The arguments are those of :meth:`fit`. Whole sessions, which are images, the items of a
        list or what ``sessions`` labels, are standardised each on its own. A plain array or table
        continues the training data, and is standardised by their statistics unless either has
        been cleaned.
        """
        check_is_fitted(self)
        space = self._space.copy()
        return self._score(space, {0: space.read(X, sessions, confounds, sample_mask)})
