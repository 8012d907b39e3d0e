"""The correlations that models are fitted to, the volumes held out from them, and their score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..hosts.regions import RegionSpace, Subject
from ..resampling.groups import held_out
from ..solvers.penalties import Array, Indices
from ..solvers.precision.definite import diagonals, log_determinants

_MIN_VOLUMES = 10
# A region that is flat but in the held-out volumes keeps this share of its deviation.
_SMALLEST_SCALE = 0.1
# In simulations, 1 to 4 generalise alike, and the higher give sparser graphs.
_RELIEF = 3.0


class Series(NamedTuple):
    """A subject's volumes with each session standardised, and the statistics that were removed."""

    values: Array
    sessions: Indices
    mean: Array
    scale: Array

    @classmethod
    def of(cls, subject: Subject) -> "Series":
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
        )


@dataclass(frozen=True)
class Sample:
    """Each subject's correlations C and number of volumes, and any volumes held out.

    ``evidence`` is the group's for each edge, which :meth:`shrunk` turns into ``factors`` on the
    edges' penalties.
    """

    C: Array
    lengths: Indices
    tests: Sequence[Array] = ()
    evidence: Array | float = 0.0
    factors: Array | float = 1.0

    @classmethod
    def of(cls, subjects: Sequence[Array], tests: Sequence[Array] = ()) -> "Sample":
        """Take the correlations of standardised volumes."""
        C = np.empty((len(subjects), subjects[0].shape[1], subjects[0].shape[1]))
        for values, correlations in zip(subjects, C, strict=True):
            np.divide(values.T @ values, len(values), out=correlations)
        diagonals(C)[:] = 1.0
        return cls(C, np.array([len(values) for values in subjects]), tests)

    @property
    def w(self) -> Array:
        """Each subject's share of the volumes."""
        return self.lengths / self.lengths.sum()

    def pooled(self) -> "Sample":
        """Return the sample of all subjects' volumes together."""
        C = np.tensordot(self.w, self.C, 1)[None]
        diagonals(C)[:] = 1.0
        return Sample(C, self.lengths.sum(keepdims=True), self.tests)

    def shrunk(self, shrinkage: float, group: Array | None = None) -> "Sample":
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


def folds(subjects: Sequence[Series]) -> list[Sample]:
    """Hold out each subject's sessions in turn or, if it has one, blocks of consecutive volumes."""
    if (fewest := min(len(subject.values) for subject in subjects)) < _MIN_VOLUMES:
        raise ValueError(
            f"Choosing alpha needs {_MIN_VOLUMES} volumes of each subject, but one has {fewest} "
            "sample(s). Pass alpha or density."
        )
    tests = [held_out(subject.sessions) for subject in subjects]
    samples = []
    for k in range(max(map(len, tests))):
        pairs = [hold_out(one, own[k % len(own)]) for one, own in zip(subjects, tests, strict=True)]
        samples.append(Sample.of([rest.values for rest, _ in pairs], [test for _, test in pairs]))
    return samples


def log_likelihood(K: Array, tests: Sequence[Array]) -> float:
    """Return the mean log-likelihood of a volume, under its subject's precision or the only one."""
    volumes = np.broadcast_to(log_determinants(K), len(tests))
    total = sum(
        len(test) * volume - np.vdot(test @ precision, test)
        for test, volume, precision in zip(
            tests, volumes, np.broadcast_to(K, (len(tests), *K.shape[1:])), strict=True
        )
    )
    return float(total / sum(map(len, tests)) - K.shape[1] * np.log(2 * np.pi)) / 2
