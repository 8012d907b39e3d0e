"""The result of a source fit, and a path of them."""

# Signatures must be readable before pandas is imported.
from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mne
import numpy as np

from ..hosts.anatomy import Anatomy
from ..hosts.evoked import with_data
from ..hosts.source_space import Estimate, SourcePoints
from ..solvers.arrays import Array, Indices

if TYPE_CHECKING:
    import pandas as pd

MAX_HTML_ROWS = 20


@dataclass(frozen=True)
class ActiveSources:
    """The active sources of one condition, in the order of the source space."""

    points: SourcePoints
    indices: Indices
    head_positions: Array
    moments: Array  # (sources, 3, times), in Am along the head's axes
    normals: Array | None  # (sources, 3), if orientations are fixed
    gof: Array  # (sources, times), in percent

    @cached_property
    def amplitudes(self) -> Array:
        """Signed along a fixed normal, else the length of the moment."""
        if self.normals is None:
            return np.linalg.norm(self.moments, axis=1)
        return self.along(self.normals)

    @cached_property
    def ranking(self) -> Indices:
        """The order from the strongest peak to the weakest."""
        return np.argsort(-abs(self.amplitudes).max(axis=1), kind="stable")

    def main_axes(self, scatter: Array) -> Array:
        """Return the fixed normals, or else the main axis of each source's 3 by 3 scatter.

        Such an axis is turned so that the peak along it is positive.
        """
        if self.normals is not None:
            return self.normals
        axes = np.linalg.eigh(scatter)[1][:, :, -1]
        courses = self.along(axes)
        return axes * np.where(courses.max(axis=1) >= -courses.min(axis=1), 1, -1)[:, None]

    def along(self, axes: Array) -> Array:
        """Return each source's moment along its axis."""
        return np.einsum("jx,jxt->jt", axes, self.moments)

    @property
    def scatter(self) -> Array:
        """Each source's sum over time of its moment's outer product."""
        return self.moments @ self.moments.transpose(0, 2, 1)


@dataclass(frozen=True, repr=False, eq=False)
class SourceFit:
    """The sparse source estimate of one condition, and how it was reached.

    Attributes
    ----------
    method : str
        ``"MxNE"``, ``"irMxNE"``, ``"MCE"``, ``"FOCUSS"``, ``"TF-MxNE"``, ``"irTF-MxNE"``,
        ``"gamma-MAP"`` or ``"TV"``.
    alpha : float
        The penalty in percent of the smallest one that gives no source; for gamma-MAP, the
        noise variance.
    reweight : bool | int
        The reweighting used. Passing it back with ``alpha`` reproduces the fit.
    gap : float
        The duality gap of the last convex problem, before debiasing, divided by its
        objective: a bound on the objective's relative error.
    converged : bool
        Whether every convex problem reached ``tol``, and the reweighting settled.
    explained_variance : float
        The fraction of the whitened data's sum of squares that the sources explain.
    settings : dict
        The channels, rank, source space, ``loose``, ``depth`` and options that were used.
    """

    method: str
    alpha: float
    reweight: bool | int
    gap: float
    converged: bool
    explained_variance: float
    settings: dict[str, Any]
    sources: ActiveSources
    _evoked: mne.Evoked = field(repr=False)
    _ch_names: list[str] = field(repr=False)
    _residual: Array = field(repr=False)
    _vector: bool = field(repr=False)

    @property
    def n_sources(self) -> int:
        """The number of active sources."""
        return len(self.sources.indices)

    @property
    def times(self) -> Array:
        """The times of the samples in s."""
        return self._evoked.times

    @cached_property
    def time_courses(self) -> Array:
        """The signed moments in Am, of shape (sources, times), in the order of ``active_stc``.

        Each source is read along its normal if orientations are fixed. Otherwise it is read along
        its main axis, turned so that its peak is positive.
        """
        return self.sources.along(self.sources.main_axes(self.sources.scatter))

    @cached_property
    def stc(self) -> Estimate:
        """The estimate in Am on the whole source space, zero where inactive."""
        return self.sources.points.full_estimate(*self._estimate_arguments())

    @cached_property
    def active_stc(self) -> Estimate:
        """The active sources alone, for :func:`mne.viz.plot_sparse_source_estimates`."""
        return self.sources.points.sparse_estimate(*self._estimate_arguments())

    @cached_property
    def residual(self) -> mne.Evoked:
        """The data that the sources leave, on the channels used, with projectors applied."""
        return with_data(self._evoked, self._ch_names, self._residual)

    @cached_property
    def dipoles(self) -> list[mne.Dipole]:
        """An :class:`mne.Dipole` for each source, in the order of ``active_stc``.

        Its ``gof`` is that source's share of the goodness of fit; the shares add up to
        the percentage of the whitened data explained at each time.
        """
        sources, dipoles = self.sources, []
        for j in range(self.n_sources):
            amplitude = sources.amplitudes[j].copy()
            # A silent sample has no orientation of its own, and takes the peak's.
            at = np.where(amplitude != 0, np.arange(len(amplitude)), abs(amplitude).argmax())
            orientation = np.tile([0.0, 0.0, 1.0], (len(at), 1))
            # A source that conditions share can be silent throughout one of them.
            if amplitude.any():
                orientation = sources.moments[j].T[at] / amplitude[at, None]
            position = np.tile(sources.head_positions[j], (len(amplitude), 1))
            gof = sources.gof[j].copy()
            dipoles.append(mne.Dipole(self.times.copy(), position, amplitude, orientation, gof))
        return dipoles

    def to_data_frame(self, subjects_dir: str | Path | None = None) -> pd.DataFrame:
        """List the sources, strongest first.

        Parameters
        ----------
        subjects_dir : path-like | None
            The FreeSurfer subjects folder, for MNI positions and labels. By default
            MNE's ``SUBJECTS_DIR``, if the subject is there.

        Returns
        -------
        table : pandas.DataFrame
            The columns are ``space`` (lh, rh or vol), ``vertex``, ``label`` (empty without
            a parcellation), ``x``, ``y``, ``z`` in mm, their ``frame`` (MNI, or the
            subject's MRI frame without the anatomy), ``peak_ms``, ``amplitude_nAm``, and
            ``gof``, the source's share of the goodness of fit at its peak in percent.
        """
        import pandas as pd  # takes as long to import as a fit takes to run

        points, order = self.sources.points, self.sources.ranking
        indices, magnitudes = self.sources.indices[order], abs(self.sources.amplitudes[order])
        anatomy = Anatomy.find(points.subject, subjects_dir)
        positions, frame = anatomy.to_best_frame(points.mri_positions[indices])
        parts, vertices = points.locate(indices)
        peaks = magnitudes.argmax(axis=1)
        return pd.DataFrame(
            {
                "space": points.part_names()[parts],
                "vertex": vertices,
                "label": anatomy.labels(points, indices),
                **dict(zip("xyz", positions.T, strict=True)),
                "frame": frame,
                "peak_ms": 1e3 * self.times[peaks],
                "amplitude_nAm": 1e9 * magnitudes.max(axis=1),
                "gof": self.sources.gof[order, peaks],
            }
        )

    def summary(self) -> str:
        """Describe the fit in one line."""
        condition = f" of {self._evoked.comment}" if self._evoked.comment else ""
        return (
            f"{self.method}{condition}: {self.n_sources} source{'' if self.n_sources == 1 else 's'}"
            f", alpha {self.alpha:.3g}, {self.explained_variance:.0%} explained, gap {self.gap:.0e}"
            f"{'' if self.converged else ', NOT CONVERGED'}"
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} | {self.summary()}>"

    def _repr_html_(self) -> str:
        table = self.to_data_frame().round(1).to_html(max_rows=MAX_HTML_ROWS)
        return f"<p>{escape(self.summary())}</p>{table if self.n_sources else ''}"

    def _estimate_arguments(self) -> tuple[Indices, Array, float, float]:
        data = self.sources.moments if self._vector else self.sources.amplitudes
        return self.sources.indices, data.copy(), self.times[0], 1 / self._evoked.info["sfreq"]


class SourcePath(Sequence[SourceFit]):
    """A sequence of :class:`SourceFit`, one for each alpha, in the order given."""

    def __init__(self, fits: Sequence[SourceFit]) -> None:
        self._fits = list(fits)

    def __len__(self) -> int:
        return len(self._fits)

    def __getitem__(self, index: Any) -> Any:
        return SourcePath(self._fits[index]) if isinstance(index, slice) else self._fits[index]

    @property
    def alphas(self) -> Array:
        """The alpha of each fit."""
        return np.array([fit.alpha for fit in self])

    def to_data_frame(self) -> pd.DataFrame:
        """List each fit's alpha, number of sources, explained variance and gap."""
        import pandas as pd  # takes as long to import as a fit takes to run

        columns = "alpha", "n_sources", "explained_variance", "gap", "converged"
        return pd.DataFrame({name: [getattr(fit, name) for fit in self] for name in columns})

    def __repr__(self) -> str:
        span = f", from {self[0].alpha:.3g} to {self[-1].alpha:.3g}" if self else ""
        return f"<SourcePath | {len(self)} alphas{span}>"

    def _repr_html_(self) -> str:
        return self.to_data_frame().to_html(max_rows=MAX_HTML_ROWS)
