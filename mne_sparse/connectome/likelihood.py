"""The correlations that models are fitted to, the volumes held out from them, and their score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from ..hosts.regions import RegionSpace, Subject
from ..resampling.groups import held_out
from ..resampling.parallel import parallel_map
from ..solvers.arrays import Array, Indices
from ..solvers.precision.definite import diagonals, log_determinants

MIN_VOLUMES, _LARGEST_FOLD = 10, 2 / 3
# A region that is flat but in the held-out volumes keeps this share of its deviation.
_SMALLEST_SCALE = 0.1
# In simulations, 1 to 4 generalise alike, and the higher give sparser graphs.
_RELIEF = 3.0
_MAX_DEPENDENCIES, _GAP, _ROUNDING = 5, 0.3, 1e-6


class Series(NamedTuple):
    """A subject's volumes with each session standardised, and the statistics that were removed."""

    values: Array
    sessions: Indices
    mean: Array
    scale: Array
    is_clean: bool = False

    @classmethod
    def of(cls, subject: Subject) -> Series:
        """Standardise each session: their offsets and gains differ."""
        lengths = [len(session) for session in subject.sessions]
        means = [session.mean(axis=0) for session in subject.sessions]
        scales = [session.std(axis=0) for session in subject.sessions]
        parts = [(x - m) / s for x, m, s in zip(subject.sessions, means, scales, strict=True)]
        return cls(
            np.concatenate(parts),
            np.repeat(np.arange(len(lengths)), lengths),
            np.average(means, axis=0, weights=lengths),
            np.sqrt(np.average(np.square(scales), axis=0, weights=lengths)),
            subject.are_clean,
        )


@dataclass(frozen=True)
class Sample:
    """Each subject's correlations C and number of volumes, and any volumes held out.

    ``evidence`` is the group's for each edge, which :meth:`shrunk` turns into ``factors`` on the
    edges' penalties. The held-out volumes are not scored in the ``ignored`` directions.
    """

    C: Array
    lengths: Indices
    tests: Sequence[Array] = ()
    evidence: Array | float = 0.0
    factors: Array | float = 1.0
    ignored: Array | None = None

    @classmethod
    def of(cls, subjects: Sequence[Array]) -> Sample:
        """Take the correlations of standardised volumes."""
        C = np.empty((len(subjects), subjects[0].shape[1], subjects[0].shape[1]))
        for values, correlations in zip(subjects, C, strict=True):
            np.divide(values.T @ values, len(values), out=correlations)
        diagonals(C)[:] = 1.0
        return cls(C, np.array([len(values) for values in subjects]))

    @property
    def w(self) -> Array:
        """Each subject's share of the volumes."""
        return self.lengths / self.lengths.sum()

    def pooled(self) -> Sample:
        """Return the sample of all subjects' volumes together."""
        C = np.tensordot(self.w, self.C, 1)[None]
        diagonals(C)[:] = 1.0
        return Sample(C, self.lengths.sum(keepdims=True))

    def shrunk(self, shrinkage: float, group: Array | None = None) -> Sample:
        """Move the correlations this share of the way to the group's, and favour its edges."""
        if not shrinkage:
            return self
        C = (1 - shrinkage) * self.C
        C += shrinkage * (self.pooled().C if group is None else group)
        diagonals(C)[:] = 1.0
        return replace(self, C=C, factors=1 / (1 + _RELIEF * shrinkage * self.evidence))


def read_series(space: RegionSpace, subjects: Any, *options: Any) -> dict[Any, Series]:
    """Read and standardise each subject, with the options of :meth:`RegionSpace.read_group`."""
    named = space.read_group(subjects, *options)
    return {key: Series.of(space.varying(subject)) for key, subject in named.items()}


def hold_out(subject: Series, test: Indices) -> tuple[Series, Array]:
    """Return the other volumes and these, both standardised by the statistics of the others."""
    train = np.delete(subject.values, test, axis=0)
    mean, scale = train.mean(axis=0), np.maximum(train.std(axis=0), _SMALLEST_SCALE)
    sessions = np.unique(np.delete(subject.sessions, test), return_inverse=True)[1]
    rest = Series((train - mean) / scale, sessions, mean, scale)
    return rest, (subject.values[test] - mean) / scale


def folds(subjects: Sequence[Series], n_jobs: int | None) -> list[Sample]:
    """Hold out each subject's sessions in turn or, if it has one, blocks of consecutive volumes."""
    if (fewest := min(len(subject.values) for subject in subjects)) < MIN_VOLUMES:
        raise ValueError(
            f"Choosing alpha needs {MIN_VOLUMES} volumes of each subject, but one has {fewest} "
            "sample(s). Pass alpha or density."
        )
    tests = [_held_out(subject.sessions) for subject in subjects]
    ignored = _dependencies(subjects)

    def fold(k: int) -> Sample:
        pairs = [hold_out(one, own[k % len(own)]) for one, own in zip(subjects, tests, strict=True)]
        sample = Sample.of([rest.values for rest, _ in pairs])
        return replace(sample, tests=[test for _, test in pairs], ignored=ignored)

    return parallel_map(fold, range(max(map(len, tests))), n_jobs=n_jobs)


def _held_out(sessions: Indices) -> list[Indices]:
    tests = held_out(sessions)
    # What suits a fit to a short session says little about a fit to the whole.
    is_uneven = max(map(len, tests)) > _LARGEST_FOLD * len(sessions)
    return held_out(0 * sessions) if is_uneven else tests


def _dependencies(subjects: Sequence[Series]) -> Array:
    """Return the few directions, if any, in which the series vary far less than in all others.

    Global signal regression or a repeated region leaves one. Held-out volumes share it, so their
    likelihood would rise without end as the graph fills to describe it.
    """
    products = np.zeros((subjects[0].values.shape[1],) * 2)
    for subject in subjects:
        products += subject.values.T @ subject.values
    most = min(_MAX_DEPENDENCIES, len(products) // _MAX_DEPENDENCIES)
    variances, directions = linalg.eigh(products, subset_by_index=(0, most))
    is_gap = np.maximum(variances[:-1], _ROUNDING * products[0, 0]) < _GAP * variances[1:]
    return directions[:, : np.max(np.flatnonzero(is_gap) + 1, initial=0)]


def log_likelihood(K: Array, tests: Sequence[Array], ignored: Array | None = None) -> float:
    """Return the mean log-likelihood of a volume, under its subject's precision or the only one.

    It is marginal over the orthonormal directions that are ``ignored``.
    """
    volumes, n_dimensions = log_determinants(K), K.shape[1]
    if ignored is not None and ignored.size:
        pulls = K @ ignored
        volumes = volumes - log_determinants(ignored.T @ pulls)
        K = K - pulls @ np.linalg.solve(ignored.T @ pulls, pulls.mT)
        n_dimensions -= ignored.shape[1]
    total = sum(
        len(test) * volumes[s % len(K)] - np.vdot(test @ K[s % len(K)], test)
        for s, test in enumerate(tests)
    )
    return float(total / sum(map(len, tests)) - n_dimensions * np.log(2 * np.pi)) / 2
