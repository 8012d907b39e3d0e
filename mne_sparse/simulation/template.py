"""A FreeSurfer subject, sensors and forward models from what MNE and Nilearn ship."""

from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import mne
import nibabel as nib
import numpy as np
from nilearn import datasets, image, surface

SUBJECT = "fsaverage5"

_MNE_FSAVERAGE = Path(str(files("mne"))) / "data" / "fsaverage"
# The template has only an inner skull; the other boundaries lie this far outside it.
_SHELLS_MM = {"inner_skull": 0.0, "outer_skull": 6.0, "outer_skin": 12.0}
_IDENTITY_XFM = """MNI Transform File

Transform_Type = Linear;
Linear_Transform =
1 0 0 0
0 1 0 0
0 0 1 0;
"""


def make_subject(subjects_dir: str | Path) -> str:
    """Write a FreeSurfer subject with template anatomy, without any download.

    It has the fsaverage5 cortex, three nested head boundaries and the MNI T1 image.
    Its MRI coordinates are MNI coordinates. An existing subject is left as it is.

    Parameters
    ----------
    subjects_dir : path-like
        The folder to hold the subject. It is created if need be.

    Returns
    -------
    subject : str
        The subject's name, ``"fsaverage5"``.
    """
    target = Path(subjects_dir) / SUBJECT
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        # Built aside and renamed, so that an interrupted run leaves no half subject.
        with TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch) / SUBJECT
            _write_cortex(draft / "surf")
            _write_head(draft / "bem")
            _write_mri(draft / "mri")
            draft.rename(target)
    elif not (target / "bem" / "outer_skin.surf").exists():
        raise FileExistsError(
            f"{target} exists but has no head model, and is left as it is. "
            "Choose another subjects_dir for the simulation."
        )
    return SUBJECT


def make_info(sfreq: float = 250.0) -> mne.Info:
    """Describe 306 Neuromag sensors and 64 EEG electrodes around the template head.

    Parameters
    ----------
    sfreq : float
        The sampling rate in Hz.

    Returns
    -------
    info : mne.Info
        The sensors, with an average-reference projector for the EEG.
    """
    helmet = mne.channels.read_meg_canonical_info("neuromag", verbose="error")
    electrodes = mne.channels.make_standard_montage("biosemi64").ch_names
    info = mne.create_info(
        helmet.ch_names + electrodes, sfreq, helmet.get_channel_types() + ["eeg"] * len(electrodes)
    )
    for channel, sensor in zip(info["chs"], helmet["chs"], strict=False):
        channel.update(loc=sensor["loc"], coil_type=sensor["coil_type"])
    device_to_head = np.eye(4)
    device_to_head[:3, 3] = 0.0, 0.01, 0.05  # centres the head in the helmet
    info["dev_head_t"] = mne.Transform("meg", "head", device_to_head)
    info.set_montage("fsaverage_1005")
    blank = mne.EvokedArray(np.zeros((info["nchan"], 1)), info, verbose="error")
    return blank.set_eeg_reference(projection=True, verbose="error").info


def make_forward(
    info: mne.Info, subjects_dir: str | Path, *, src: str | mne.SourceSpaces = "ico4"
) -> mne.Forward:
    """Compute a three-layer boundary-element forward model of the template subject.

    Parameters
    ----------
    info : mne.Info
        The sensors, such as those of :func:`make_info`.
    subjects_dir : path-like
        The folder of the subject, which is written if it is not there.
    src : str | mne.SourceSpaces
        A cortical spacing for :func:`mne.setup_source_space` (``"all"`` takes every
        vertex), or any source space of the subject.

    Returns
    -------
    forward : mne.Forward
        The free-orientation forward model.
    """
    subject = make_subject(subjects_dir)
    if isinstance(src, str):
        src = mne.setup_source_space(subject, src, subjects_dir=subjects_dir, add_dist=False)
    bem = mne.make_bem_solution(mne.make_bem_model(subject, ico=3, subjects_dir=subjects_dir))
    return mne.make_forward_solution(info, "fsaverage", src, bem, mindist=5.0)


def _write_cortex(folder: Path) -> None:
    folder.mkdir(parents=True)
    shipped = datasets.fetch_surf_fsaverage("fsaverage5")
    meshes = {
        "white": "white",
        "pial": "pial",
        "inflated": "infl",
        "sphere": "sphere",
        "sphere.reg": "sphere",
    }
    for hemi, side in (("lh", "left"), ("rh", "right")):
        for name, key in meshes.items():
            mesh = surface.load_surf_mesh(shipped[f"{key}_{side}"])
            mne.write_surface(folder / f"{hemi}.{name}", mesh.coordinates, mesh.faces)
        for name in ("curv", "sulc"):
            values = surface.load_surf_data(shipped[f"{name}_{side}"])
            nib.freesurfer.write_morph_data(folder / f"{hemi}.{name}", values)


def _write_head(folder: Path) -> None:
    folder.mkdir()
    (skull,) = mne.read_bem_surfaces(_MNE_FSAVERAGE / "fsaverage-inner_skull-bem.fif")
    points = 1e3 * skull["rr"]
    outward = points - points.mean(axis=0)
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    for name, offset in _SHELLS_MM.items():
        mne.write_surface(folder / f"{name}.surf", points + offset * outward, skull["tris"])
    for name in ("head", "fiducials"):
        content = (_MNE_FSAVERAGE / f"fsaverage-{name}.fif").read_bytes()
        (folder / f"{SUBJECT}-{name}.fif").write_bytes(content)


def _write_mri(folder: Path) -> None:
    (folder / "transforms").mkdir(parents=True)
    (folder / "transforms" / "talairach.xfm").write_text(_IDENTITY_XFM)
    # FreeSurfer's axis order, centred on the origin, at 2 mm to stay small.
    affine = np.array([[-2.0, 0, 0, 128], [0, 0, 2, -128], [0, -2, 0, 128], [0, 0, 0, 1]])
    t1 = image.resample_img(
        datasets.load_mni152_template(), affine, (128,) * 3, interpolation="nearest"
    ).get_fdata()
    # The template has no skull, so it also serves as the brain that volumes are morphed by.
    for name in "T1.mgz", "brain.mgz":
        nib.MGHImage((255 * t1 / t1.max()).astype(np.uint8), affine).to_filename(folder / name)
