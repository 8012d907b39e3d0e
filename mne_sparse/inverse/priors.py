"""What sets the methods apart: each one's own options, solver and kind of fit."""

from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from ..hosts.messages import warn
from ..hosts.neighbours import SourceGraph
from ..solvers.arrays import Array, Indices
from ..solvers.checks import is_auto
from ..solvers.frame import GaborFrame, Sizes, choose_windows
from ..solvers.gabor import Gabor
from ..solvers.penalties import L1, L21
from ..solvers.relevance import RelevanceSolver
from ..solvers.screening import Gain
from ..solvers.solution import Solution, Solver
from ..solvers.time_frequency import TimeFrequencySolver
from ..solvers.working_set import WorkingSet
from .options import FitOptions
from .results import SourceFit
from .special_fits import PatchFit, TimeFrequencyFit
from .whitened import Whitened

Taper = float | tuple[float, float] | str | None

# The taper in s, and the largest share of a condition that it takes at each end by default.
_TAPER, _TAPER_SHARE = 0.02, 0.1
# l1_ratio / (1 - l1_ratio) for a frame without redundancy. One of r times as many atoms
# has r times as many coefficients, each sqrt(r) times smaller.
_ATOM_ODDS = 0.75
# l1_ratio / (1 - l1_ratio) is the spacing of the sources over this length in m, which makes
# the balance of a patch's area and its rim the same on any grid.
_PATCH_LENGTH = 0.005
# Under this share of its peak, a patch is only its faint rim.
_RIM = 0.25
# Time axes count down to this share of the first one's amplitude, and up to this number.
_AXIS_SHARE, _MAX_AXES = 0.1, 8


class Prior(ABC):
    """A prior, fitted to the shape of one set of data."""

    #: The method's name, plain and reweighted.
    names: tuple[str, ...]
    #: Whether the data matter only through MM', so that the scatter of trials can join them.
    timeless = True

    def tapered(self, M: Array) -> Array:
        """Return the data as the solver is to see them."""
        return M

    @abstractmethod
    def solver(self, gain: Gain, M: Array) -> Solver:
        """Return the solver."""

    def lam(self, alpha: float, solver: Solver) -> float:
        """Return the penalty that the user's alpha stands for."""
        return alpha / 100 * solver.lam_max

    def alpha(self, share: float, solver: Solver) -> float:
        """Return the alpha of this share of the largest useful penalty."""
        return 100 * share

    def solve(self, solver: Any, lam: float, options: FitOptions) -> Solution:
        """Solve, with reweighting if it is asked for."""
        limits = {"tol": options.tol, "maxit": options.maxit}
        if options.reweight:
            return solver.solve_reweighted(lam, options.n_reweightings, **limits)
        return solver.solve(lam, **limits)

    def groups(self, active: Indices) -> Indices | None:
        """Return a number for each set of sources to debias together; None if each is alone."""
        return None

    def lam_of_resamples(self, lam: float, solver: Solver) -> float:
        """Return the penalty for resamples of the data that were fitted with lam."""
        return lam

    def selected(self, active: Indices, strengths: Array) -> Indices:
        """Return the places in ``active`` of the sources that count as selected."""
        return np.arange(len(active))

    def fit(
        self, fields: dict[str, Any], solution: Any, condition: int, to_head: Array
    ) -> SourceFit:
        """Make one condition's fit. ``to_head`` takes the solution's rows to its moments."""
        return SourceFit(**fields)


class MixedNorm(Prior):
    """The l21 norm."""

    names = ("MxNE", "irMxNE")

    def __init__(self, data: Whitened) -> None:
        pass

    def solver(self, gain: Gain, M: Array) -> Solver:
        return WorkingSet(gain, M, L21(gain.n_orient))


class MinimumCurrent(MixedNorm):
    """The l1 norm."""

    names = ("MCE", "FOCUSS")
    timeless = False

    def solver(self, gain: Gain, M: Array) -> Solver:
        return WorkingSet(gain, M, L1(gain.n_orient))


class Relevance(Prior):
    """A variance for each source. alpha is the noise's, relative to the covariance."""

    names = ("gamma-MAP",)

    def __init__(self, data: Whitened) -> None:
        self.n_times = data.M.shape[1]
        self.nave = float(np.mean([evoked.nave for evoked in data.conditions]))

    def solver(self, gain: Gain, M: Array) -> Solver:
        return RelevanceSolver(gain, M, self.n_times)

    def lam(self, alpha: float, solver: Solver) -> float:
        return float(np.sqrt(alpha * self.nave))

    def alpha(self, share: float, solver: Solver) -> float:
        return (share * solver.lam_max) ** 2 / self.nave


class TimeFrequency(Prior):
    """The l21 + l1 norm of Gabor coefficients."""

    names = ("TF-MxNE", "irTF-MxNE")
    timeless = False

    def __init__(
        self, data: Whitened, l1_ratio: float | str, wsize: Sizes, tstep: Sizes, window: Taper
    ) -> None:
        rates = [evoked.info["sfreq"] for evoked in data.conditions]
        if not np.allclose(rates, rates[0]):
            raise ValueError(
                f"The conditions are sampled at {sorted(set(rates))} Hz, but share their windows. "
                "Resample them to one rate."
            )
        self.sfreq, lengths = rates[0], data.lengths
        self.wsize, self.tstep = choose_windows(min(lengths), self.sfreq, wsize, tstep)
        self.frame = Gabor(lengths, self.wsize, self.tstep)
        odds = _ATOM_ODDS / np.sqrt(np.sum(np.divide(self.wsize, self.tstep)))
        self.l1_ratio = _l1_ratio(l1_ratio, odds, allow_zero=True)
        self.window = _taper_lengths(window, min(lengths) / self.sfreq)
        self.taper = np.concatenate([_taper(n, self.window, self.sfreq) for n in lengths])

    def tapered(self, M: Array) -> Array:
        return M * self.taper

    def solver(self, gain: Gain, M: Array) -> Solver:
        return TimeFrequencySolver(gain, M, self.frame, self.l1_ratio)

    def fit(
        self, fields: dict[str, Any], solution: Any, condition: int, to_head: Array
    ) -> SourceFit:
        times, n_windows = fields["_evoked"].times, len(self.wsize)
        parts = list(self.frame.by_lattice(solution.Z))[n_windows * condition :][:n_windows]
        shape = solution.n_orient, len(solution.active)
        grids = (p.spectra(part).T.reshape(*shape, p.n_freqs, p.n_steps) for p, part in parts)
        coefficients = [np.einsum("jxo,ojfs->jxfs", to_head, grid) for grid in grids]
        frame = GaborFrame(
            len(times), self.sfreq, wsize=self.wsize, tstep=self.tstep, tmin=times[0]
        )
        return TimeFrequencyFit(
            **fields,
            l1_ratio=self.l1_ratio,
            window=self.window,
            frame=frame,
            coefficients=coefficients,
        )


class Patches(Prior):
    """Total variation plus the l21 norm."""

    names = ("TV",)

    def __init__(self, data: Whitened, l1_ratio: float | str, time_pca: int | str | None) -> None:
        self.graph: SourceGraph = data.model.graph
        self.l1_ratio = _l1_ratio(l1_ratio, self.graph.spacing / _PATCH_LENGTH, allow_zero=False)
        is_number = isinstance(time_pca, Integral) and not isinstance(time_pca, bool)
        if not (time_pca is None or is_auto(time_pca) or (is_number and int(time_pca) >= 1)):
            raise ValueError(
                f'time_pca must be "auto", a number of time courses, or None, got {time_pca!r}.'
            )
        # Whether the data choose it or the user does, resamples keep the number of the full fit.
        self.time_pca: Any = time_pca

    def solver(self, gain: Gain, M: Array) -> Solver:
        # Importing Numba takes longer than the other methods take to run.
        from ..solvers.graph_norm import GraphNorm
        from ..solvers.patches import PatchSolver

        if is_auto(self.time_pca):
            strengths = np.linalg.svd(M, compute_uv=False)
            self.time_pca = min(int(np.sum(strengths >= _AXIS_SHARE * strengths[0])), _MAX_AXES)
        norm = GraphNorm(self.graph.edges, self.graph.factors, self.l1_ratio)
        return PatchSolver(gain, M, norm, self.graph.lift, int(self.time_pca or len(M)))

    def groups(self, active: Indices) -> Indices:
        edges = self.graph.edges[np.isin(self.graph.edges, active).all(axis=1)]
        links = np.ones(len(edges)), tuple(np.searchsorted(active, edges).T)
        graph = sparse.coo_array(links, shape=(len(active), len(active)))
        return sparse.csgraph.connected_components(graph, directed=False)[1]

    def lam_of_resamples(self, lam: float, solver: Solver) -> float:
        # A resample has twice the noise variance. Where focal priors then gain a few weak sources,
        # a patch would flood the cortex.
        return float(np.sqrt(lam * min(2 * lam, solver.lam_max)))

    def selected(self, active: Indices, strengths: Array) -> Indices:
        patches = self.groups(active)
        peaks = np.zeros(len(active))
        np.maximum.at(peaks, patches, strengths)
        return np.flatnonzero(strengths >= _RIM * peaks[patches])

    def fit(
        self, fields: dict[str, Any], solution: Any, condition: int, to_head: Array
    ) -> SourceFit:
        return PatchFit(**fields, l1_ratio=self.l1_ratio, time_pca=self.time_pca)


def _l1_ratio(value: float | str, default_odds: float, *, allow_zero: bool) -> float:
    if is_auto(value):
        return round(float(default_odds / (1 + default_odds)), 3)
    if not (isinstance(value, Real) and 0 <= value <= 1 and (allow_zero or value)):
        lowest = "from 0" if allow_zero else "above 0 and up"
        raise ValueError(f'l1_ratio must be "auto" or a number {lowest} to 1, got {value!r}.')
    return float(value)


def _taper_lengths(window: Taper, duration: float) -> tuple[float, float]:
    if is_auto(window):
        window = min(_TAPER, _TAPER_SHARE * duration)
    lengths = np.ravel(0.0 if window is None else window)
    if (
        lengths.dtype.kind not in "iuf"
        or len(lengths) not in (1, 2)
        or not 0 <= lengths.min() <= lengths.max() < np.inf
    ):
        raise ValueError(
            f'window must be "auto", None, or one or two lengths in s, got {window!r}.'
        )
    if lengths.max() > duration:
        warn(f"window={window} is in seconds, and longer than the data. All of them are tapered.")
    # Tapers that do not fit shrink until they meet.
    left, right = lengths[[0, -1]] * (duration / max(lengths[[0, -1]].sum(), duration))
    return float(left), float(right)


def _taper(n_times: int, lengths: tuple[float, float], sfreq: float) -> Array:
    """Return MNE's taper: half a Hann window at each end."""
    taper = np.ones(n_times)
    # A ramp starts at zero, so two of them would leave nothing of two samples.
    counts = [int(length * sfreq) if n_times > 2 else 0 for length in lengths]
    for end, count in zip((taper, taper[::-1]), counts, strict=True):
        end[:count] *= np.hanning(2 * count)[:count]
    return taper
