"""MNI positions and anatomical labels, from a FreeSurfer subject."""

from dataclasses import dataclass
from pathlib import Path

import mne
import nibabel as nib
import numpy as np

from ..solvers.arrays import Array, Indices
from .source_space import SourcePoints

# Their MRI coordinates are MNI coordinates.
_TEMPLATES = ("fsaverage", "fsaverage3", "fsaverage4", "fsaverage5", "fsaverage6")


@dataclass(frozen=True)
class Anatomy:
    """What is known of a subject; ``folder`` is None if its files were not given."""

    subject: str | None
    folder: Path | None

    @classmethod
    def find(cls, subject: str | None, subjects_dir: str | Path | None) -> Anatomy:
        """Look in ``subjects_dir``, where the subject must be, or else in MNE's default."""
        root = subjects_dir or mne.get_config("SUBJECTS_DIR")
        if root and subject and (folder := Path(root).expanduser() / subject).is_dir():
            return cls(subject, folder)
        if subjects_dir and subject:
            raise FileNotFoundError(
                f"subjects_dir={str(subjects_dir)!r} has no folder {subject!r}. "
                "Pass the folder that holds the FreeSurfer subject."
            )
        return cls(subject, None)

    @property
    def is_template(self) -> bool:
        """Whether the subject is fsaverage, at any resolution."""
        return self.subject in _TEMPLATES

    def required_folder(self) -> Path:
        """Return the subject's folder, or raise if it was not found."""
        if self.folder is None:
            raise ValueError(
                f"This needs the anatomy of {self.subject!r}, which was not found. Pass the "
                "subjects_dir that holds it."
            )
        return self.folder

    def to_best_frame(self, mri_positions: Array) -> tuple[Array, str]:
        """Return positions in mm and their frame: ``"MNI"`` if it is known, else ``"MRI"``."""
        if self.is_template:
            return 1e3 * mri_positions, "MNI"
        if self.folder is None or not (self.folder / "mri/transforms/talairach.xfm").exists():
            return 1e3 * mri_positions, "MRI"
        mri_to_mni = mne.read_talxfm(self.subject, self.folder.parent)
        return 1e3 * mne.transforms.apply_trans(mri_to_mni, mri_positions), "MNI"

    def cortex(self, vertices: list[Indices]) -> SourcePoints:
        """Return the given vertices of the white surfaces."""
        if self.subject is None:
            raise ValueError("The estimate does not name its subject. Pass subject=, or forward=.")
        if self.folder is None:
            raise ValueError(
                f"An estimate does not hold the positions of its sources, and the anatomy of "
                f"{self.subject!r} was not found. Pass subjects_dir=, or forward=."
            )
        points = [
            mne.read_surface(self.folder / "surf" / f"{hemi}.white")[0][used]
            for hemi, used in zip(("lh", "rh"), vertices, strict=True)
        ]
        return SourcePoints("surface", self.subject, vertices, 1e-3 * np.concatenate(points))

    def labels(self, points: SourcePoints, sources: Indices) -> list[str]:
        """Name each source's region from ``aparc`` or ``aseg``; ``""`` if there is none."""
        parts, vertices = points.locate(sources)
        part_names = points.part_names()[parts]
        labels = np.full(len(sources), "", object)
        if self.folder is not None:
            for part in set(part_names):
                members = part_names == part
                if part == "vol":
                    labels[members] = _segments(self.folder, points.mri_positions[sources[members]])
                else:
                    labels[members] = _parcels(self.folder, part, vertices[members])
        return labels.tolist()


def _parcels(folder: Path, hemi: str, vertices: Indices) -> list[str] | str:
    path = folder / "label" / f"{hemi}.aparc.annot"
    if not path.exists():
        return ""
    parcel, _, names = nib.freesurfer.read_annot(path)
    return [f"{names[index].decode()}-{hemi}" if index >= 0 else "" for index in parcel[vertices]]


def _segments(folder: Path, mri_positions: Array) -> list[str] | str:
    paths = [path for name in ("aparc+aseg", "aseg") for path in folder.glob(f"mri/{name}.mgz")]
    if not paths:
        return ""
    image = nib.MGHImage.from_filename(paths[0])
    to_voxel = np.linalg.inv(image.header.get_vox2ras_tkr())
    voxels = np.rint(nib.affines.apply_affine(to_voxel, 1e3 * mri_positions)).astype(int)
    voxels = np.clip(voxels, 0, np.array(image.shape[:3]) - 1)
    names = {code: name for name, code in mne.read_freesurfer_lut()[0].items() if code}
    return [names.get(code, "") for code in np.asarray(image.dataobj)[tuple(voxels.T)]]
