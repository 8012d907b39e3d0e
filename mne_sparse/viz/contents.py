"""What a result holds that a host's viewer can draw: sources, fields, maps, an atlas or a graph."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mne
import numpy as np
from nibabel.spatialimages import SpatialImage
from nilearn.image import index_img
from nilearn.surface import SurfaceImage
from sklearn.utils.validation import check_is_fitted

from ..connectome import Communities
from ..connectome.base import GraphModel
from ..connectome.graph import Graph
from ..decoding import StabilitySelection
from ..decomposition import FactorModel, MultiSubjectDictionary
from ..evaluation import CanonicalVariates, ComponentConsensus, Npairs
from ..hosts.anatomy import Anatomy
from ..hosts.evoked import with_data
from ..hosts.labelled import sensors_of
from ..hosts.layouts import Layout
from ..hosts.recordings import SOURCES
from ..hosts.source_space import Estimate, SourcePoints, magnitudes
from ..inverse import SourceFit, SourceStability, TrialFits
from ..multiway import MultiwayModel
from ..solvers.arrays import Array, Indices
from .signed_maps import are_placed


@dataclass(frozen=True)
class Quantity:
    """What values are, and the factor that takes them to the unit in that label."""

    label: str = ""
    factor: float = 1.0


_UNKNOWN, _MOMENT, _SHARE = (
    Quantity(),
    Quantity("Moment (nAm)", 1e9),
    Quantity("Selection frequency"),
)


@dataclass(frozen=True)
class Sources:
    """A source estimate, and if they are known, its points and what its values are."""

    stc: Estimate
    points: SourcePoints | None = None
    quantity: Quantity = _UNKNOWN

    def anatomy(
        self, subject: str | None, subjects_dir: str | Path | None, forward: mne.Forward | None
    ) -> Anatomy:
        """Find the subject, which an estimate from a file does not name."""
        theirs = None if forward is None else SourcePoints.of(forward).subject
        if not (name := subject or self.stc.subject or theirs):
            raise ValueError("The estimate does not name its subject. Pass subject=, or forward=.")
        return Anatomy.find(name, subjects_dir)

    @property
    def amplitudes(self) -> Array:
        """The signed values of a scalar estimate, or the lengths of a vector one."""
        return self.stc.data if self.stc.data.ndim == 2 else magnitudes(self.stc)

    def at(self, time: float | None) -> Array:
        """Return each source's value at a time in s, or else at its own peak."""
        values, times = self.amplitudes, self.stc.times
        if time is None:
            return values[np.arange(len(values)), abs(values).argmax(axis=1)]
        if not times[0] - self.stc.tstep < time < times[-1] + self.stc.tstep:
            raise ValueError(f"time must be from {times[0]:g} to {times[-1]:g} s, got {time!r}.")
        return values[:, abs(times - time).argmin()]

    @property
    def peak_time(self) -> float:
        """The time of the strongest peak, in s."""
        return float(self.stc.times[abs(self.amplitudes).max(axis=0, initial=0).argmax()])


class CorticalSources(Sources):
    """Sources on the two hemispheres."""


class VolumeSources(Sources):
    """Sources in a volume, on a grid or not."""


class MixedSources(Sources):
    """Sources on the hemispheres and in volumes."""


@dataclass(frozen=True)
class Dipoles:
    """The point sources of a fit."""

    fit: SourceFit


@dataclass(frozen=True)
class Field:
    """Values at placed sensors. A loading has one time, and no physical unit."""

    evoked: mne.Evoked
    is_loading: bool = True


@dataclass(frozen=True)
class VolumeMap:
    """One volume."""

    image: Any


@dataclass(frozen=True)
class SurfaceMap:
    """One value at each vertex."""

    image: SurfaceImage


@dataclass(frozen=True)
class Atlas:
    """Several maps, as a 4D image."""

    image: Any


@dataclass(frozen=True)
class Network:
    """A graph, and its regions' communities if they are known."""

    graph: Graph
    labels: Indices | None = None


def contents(result: Any, component: int = 0) -> list[Any]:
    """Return all that a result holds, with one of its maps if it has several."""
    if hasattr(result, "fit") and hasattr(result, "get_params"):
        check_is_fitted(result)
    match result:
        case TrialFits():
            return contents(result.average, component)
        case SourceFit():
            found = _of_estimate(result.stc, result.sources.points, _MOMENT)
            return _only(
                [*found, Dipoles(result), *_of_field(_explained(result), False)], component
            )
        case SourceStability():
            points = result.fit.sources.points
            return _only(_of_estimate(result.stc, points, _SHARE), component)
        case StabilitySelection() if result.masker_ is not None:
            return contents(result.scores_img_, component)
        case MultiSubjectDictionary() if result.masker_ is not None:
            return contents(result.components_img_, component)
        case FactorModel() | CanonicalVariates():
            return _of_maps(result._reader.layout, result.components_, component)
        case ComponentConsensus():
            return _of_maps(result.model._reader.layout, result.components, component)
        case Npairs():
            return _of_maps(result._reader.layout, result.z_scores, component)
        case MultiwayModel() if "channel" in result.modes_:
            if (info := sensors_of(factor := result.factor("channel"))) is not None:
                values = factor.values[:, [_checked(component, factor.shape[1])]]
                return _of_field(mne.EvokedArray(values, info, verbose="error"), True)
        case GraphModel():
            return _only([Network(result._graph())], component)
        case Communities():
            return _only([Network(result._graph, result.labels)], component)
        case SpatialImage() | SurfaceImage():
            return _of_image(result, component)
    return _only(_of_estimate(result), component) if isinstance(result, SOURCES) else []


def _of_estimate(
    stc: Estimate, points: SourcePoints | None = None, quantity: Quantity = _UNKNOWN
) -> list[Any]:
    if isinstance(stc, mne.MixedSourceEstimate | mne.MixedVectorSourceEstimate):
        return [
            MixedSources(stc, points, quantity),
            CorticalSources(stc.surface(), points, quantity),
        ]
    is_cortical = isinstance(stc, mne.SourceEstimate | mne.VectorSourceEstimate)
    return [(CorticalSources if is_cortical else VolumeSources)(stc, points, quantity)]


def _of_field(evoked: mne.Evoked, is_loading: bool) -> list[Any]:
    return [Field(evoked, is_loading)] if are_placed(evoked.info) else []


def _of_image(image: Any, component: int) -> list[Any]:
    on_surface = isinstance(image, SurfaceImage)
    is_one = len(image.shape) == (1 if on_surface else 3)
    _checked(component, 1 if is_one else image.shape[-1])
    one = image if is_one else index_img(image, component)
    if on_surface:
        return [SurfaceMap(one)]
    return [VolumeMap(one)] + ([] if is_one or image.shape[-1] == 1 else [Atlas(image)])


def _of_maps(layout: Layout, maps: Array, component: int) -> list[Any]:
    if isinstance(one := layout.wrap(maps[_checked(component, len(maps))]), mne.Evoked):
        return _of_field(one, True)
    is_volume = isinstance(one, SpatialImage) and len(maps) > 1
    return contents(one) + ([Atlas(layout.wrap(maps))] if is_volume else [])


def _explained(fit: SourceFit) -> mne.Evoked:
    """Return the field of the sources."""
    data = fit._evoked.get_data(fit._ch_names)
    field = with_data(fit._evoked, fit._ch_names, data)
    field.data -= fit.residual.data
    return field


def _only(found: list[Any], component: int) -> list[Any]:
    _checked(component, 1)
    return found


def _checked(component: int, count: int) -> int:
    if component not in range(count):
        raise ValueError(f"component must be from 0 to {count - 1}, got {component!r}.")
    return int(component)
