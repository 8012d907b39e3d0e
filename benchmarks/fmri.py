"""The real fMRI data, for the benchmarks and the tests."""

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn import image
from scipy.io import loadmat

from .sample import FOLDER

HAXBY, EMOTION = FOLDER.parent / "haxby_slice", FOLDER.parent / "emotion_maps"
ABIDE, NETSIM = FOLDER.parent / "abide_nyu", FOLDER.parent / "netsim"
HAXBY_PEAKS = [(14, 15, 0), (14, 14, 0)]
EMOTION_PEAK_MM = np.array([52, 24, 22])


def read_haxby(categories=("face", "house")):
    """Return those volumes, each run detrended and z-scored, with their labels and runs."""
    table = pd.read_csv(HAXBY / "labels.txt", sep=" ", names=["label", "run"])
    runs = [
        image.clean_img(path, detrend=True, standardize="zscore_sample")
        for path in sorted(HAXBY.glob("run-*_bold.nii.gz"))
    ]
    kept = table[table.label.isin(categories)]
    volumes = image.iter_img(image.index_img(image.concat_imgs(runs), kept.index))
    return list(volumes), kept.label.to_numpy(str), kept.run.to_numpy()


def read_emotion():
    return EMOTION / "contrasts.nii.gz", pd.read_csv(EMOTION / "behaviour.csv").X_RVLPFC


def read_abide(subjects=slice(None), n_regions=200):
    paths = sorted((ABIDE / "timeseries").glob("*.npy"))[subjects]
    return [np.load(path)[:, :n_regions].astype(float) for path in paths]


def read_abide_slices():
    """Return the sagittal slice of two subjects, and the mask that they share."""
    files = [np.load(path) for path in sorted((FOLDER.parent / "abide_slices").glob("*.npz"))]
    affine, inside = np.diag([2.0, 2, 2, 1]), np.all([file["mask"] for file in files], axis=0)
    imgs = [nib.Nifti1Image(file["bold"][None], affine) for file in files]
    return imgs, nib.Nifti1Image(inside[None].astype(np.uint8), affine)


def read_netsim():
    """Return the series of 50 subjects, and the true edges."""
    content = loadmat(NETSIM / "sim3.mat")
    directed = (content["net"] != 0).any(axis=0) & ~np.eye(15, dtype=bool)
    return content["ts"].reshape(50, 200, 15), directed | directed.T


def peak_voxel(img):
    return tuple(map(int, np.unravel_index(img.get_fdata().argmax(), img.shape)))
