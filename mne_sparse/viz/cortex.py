"""A light mesh of a subject's cortex, and sources widened on it until they can be seen."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import mne
import nibabel as nib
import numpy as np
from nilearn import datasets
from nilearn.surface import InMemoryMesh, PolyMesh, SurfaceImage
from scipy.spatial import KDTree

from ..hosts.anatomy import Anatomy
from ..solvers.arrays import Array, Indices

_SIDES = {"lh": "left", "rh": "right"}
# A source covers so many mm of FreeSurfer's sphere, whose radius is 100: more on a coarse grid.
_RADII, _SPHERE_AREA = (7.0, 12.0), 4e4 * np.pi


@cache
def template() -> dict[str, PolyMesh]:
    """Return the surfaces of fsaverage5, which Nilearn ships."""
    return dict(datasets.load_fsaverage("fsaverage5"))


@dataclass(frozen=True)
class Hemisphere:
    """All vertices on the sphere, and the 10,242 that are drawn, with their mesh and depth."""

    sphere: Array
    drawn: Indices
    mesh: InMemoryMesh
    depth: Array

    @classmethod
    def read(cls, anatomy: Anatomy, hemi: str) -> Self:
        """Read the subject's inflated surface, or else take the template's."""
        sphere, mesh = (template()[name].parts[_SIDES[hemi]] for name in ("sphere", "inflated"))
        if anatomy.folder is None and anatomy.is_template:
            depth = datasets.load_fsaverage_data("fsaverage5").data.parts[_SIDES[hemi]]
            return cls(sphere.coordinates, np.arange(len(depth)), mesh, depth)
        surf = anatomy.required_folder() / "surf"
        own, inflated = (mne.read_surface(surf / f"{hemi}.{n}")[0] for n in ("sphere", "inflated"))
        own *= 100 / np.linalg.norm(own, axis=1, keepdims=True)
        drawn = KDTree(own).query(sphere.coordinates)[1]
        shading = [path for name in ("sulc", "curv") for path in surf.glob(f"{hemi}.{name}")]
        depth = nib.freesurfer.read_morph_data(shading[0]) if shading else np.zeros(len(own))
        return cls(
            own, drawn, InMemoryMesh(inflated[drawn], mesh.faces), depth[drawn].astype(float)
        )

    def widened(self, vertices: Indices, values: Array) -> Array:
        """Give each drawn vertex the values of the nearest active source, if that is near."""
        if vertices.max(initial=0) >= len(self.sphere):
            raise ValueError(
                f"The estimate has vertices beyond the {len(self.sphere)} of this cortex. Pass the "
                "subjects_dir that holds its subject."
            )
        active = values.reshape(len(values), -1).any(axis=1) if len(values) else np.zeros(0, bool)
        radius = np.clip(0.75 * np.sqrt(_SPHERE_AREA / max(len(vertices), 1)), *_RADII)
        tree = KDTree(self.sphere[vertices[active]])
        nearest = tree.query(self.sphere[self.drawn], distance_upper_bound=radius)[1]
        return np.concatenate([values[active], np.zeros((1, *values.shape[1:]))])[nearest]


def read_cortex(anatomy: Anatomy) -> list[Hemisphere]:
    """Return the left hemisphere and the right."""
    return [Hemisphere.read(anatomy, hemi) for hemi in _SIDES]


def widened(cortex: list[Hemisphere], vertices: list[Indices], values: Array) -> list[Array]:
    """Return the values of an estimate's rows on each hemisphere."""
    rows = np.split(values, [len(vertices[0])])
    return [half.widened(vertices[k], rows[k]) for k, half in enumerate(cortex)]


def as_image(cortex: list[Hemisphere], values: list[Array]) -> SurfaceImage:
    """Return values of the drawn vertices as Nilearn's image."""
    meshes = {side: half.mesh for side, half in zip(_SIDES.values(), cortex, strict=True)}
    return SurfaceImage(meshes, dict(zip(_SIDES.values(), values, strict=True)))
