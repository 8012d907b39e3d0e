"""The fits of methods that have more to show than sources and time courses."""

from dataclasses import dataclass

from ..solvers.frame import Coefficients, GaborFrame
from .results import SourceFit


@dataclass(frozen=True, repr=False, eq=False)
class TimeFrequencyFit(SourceFit):
    """A :class:`SourceFit` with each source's time-frequency coefficients.

    Attributes
    ----------
    l1_ratio : float
        The share of the penalty that is on single coefficients.
    window : tuple of float
        The length of the taper at the start and at the end, in s.
    frame : GaborFrame
        The frame, with the ``freqs`` and ``times`` of the coefficients.
    coefficients : list of ndarray
        For each window size, the complex coefficients of the moments along the head's axes, of
        shape (sources, 3, frequencies, steps), with sources in the order of ``active_stc``.
        ``frame.inverse(coefficients)`` gives the moments in Am.
    """

    l1_ratio: float
    window: tuple[float, float]
    frame: GaborFrame
    coefficients: Coefficients

    @property
    def wsize(self) -> tuple[int, ...]:
        """The size of each window in samples."""
        return self.frame.wsize

    @property
    def tstep(self) -> tuple[int, ...]:
        """The step of each window in samples."""
        return self.frame.tstep


@dataclass(frozen=True, repr=False, eq=False)
class PatchFit(SourceFit):
    """A :class:`SourceFit` of extended sources.

    Attributes
    ----------
    l1_ratio : float
        The share of the penalty that is on the sources; the rest is on their differences.
    time_pca : int | None
        The number of principal time courses of the data that were fitted; None is all.
    """

    l1_ratio: float
    time_pca: int | None
