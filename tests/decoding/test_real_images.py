from itertools import compress

import numpy as np
import pandas as pd
import pytest
from nilearn import image
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score

from benchmarks import fmri
from mne_sparse.decoding import StabilitySelection

pytestmark = pytest.mark.usefixtures("real_data")


def test_face_against_house():
    imgs, y, runs = fmri.read_haxby()
    model = StabilitySelection(mask=fmri.HAXBY / "mask.nii.gz")
    assert fmri.peak_voxel(model.fit(imgs, y, groups=runs).scores_img_) in fmri.HAXBY_PEAKS
    cv = {"groups": runs, "cv": LeaveOneGroupOut(), "params": {"groups": runs}}
    assert cross_val_score(model, imgs, y, **cv).mean() >= 0.95
    halves = [
        model.fit(list(compress(imgs, half)), y[half], groups=runs[half]).scores_
        for half in (runs < 6, runs >= 6)
    ]
    assert np.corrcoef(halves)[0, 1] >= 0.75


def test_the_emotion_maps_peak_where_the_target_was_read():
    model = StabilitySelection(mask=fmri.EMOTION / "mask.nii.gz").fit(*fmri.read_emotion())
    peak = model.to_data_frame().iloc[0]
    assert np.linalg.norm(peak[["x", "y", "z"]] - fmri.EMOTION_PEAK_MM) <= 8


def test_raw_runs_and_a_plain_mask_give_the_map_of_centred_runs():
    table = pd.read_csv(fmri.HAXBY / "labels.txt", sep=" ", names=["label", "run"])
    paths = sorted(fmri.HAXBY.glob("run-*_bold.nii.gz"))
    centred = [image.math_img("run - run.mean(axis=-1, keepdims=True)", run=path) for path in paths]
    model = StabilitySelection(mask=fmri.HAXBY / "mask.nii.gz", n_resamples=40)
    options = {"groups": table.run, "sample_mask": table.label.isin(["cat", "shoe"])}
    raw, clean = (model.fit(runs, table.label, **options).scores_ for runs in (paths, centred))
    assert np.corrcoef(raw, clean)[0, 1] > 0.99


def test_raw_runs_and_a_plain_mask_tell_cats_from_shoes():
    table = pd.read_csv(fmri.HAXBY / "labels.txt", sep=" ", names=["label", "run"])
    bold = image.concat_imgs(sorted(fmri.HAXBY.glob("run-*_bold.nii.gz")))
    table = table[table.label.isin(["cat", "shoe"])]
    model, scores = StabilitySelection(mask=fmri.HAXBY / "mask.nii.gz", n_resamples=40), []
    for fold in range(4):
        train, test = table[table.run % 4 != fold], table[table.run % 4 == fold]
        model.fit(image.index_img(bold, train.index), train.label, groups=train.run)
        scores.append(model.score(image.index_img(bold, test.index), test.label, groups=test.run))
    assert np.mean(scores) > 0.8
