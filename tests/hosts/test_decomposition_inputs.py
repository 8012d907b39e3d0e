import mne
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn import image
from nilearn.datasets import load_fsaverage
from nilearn.maskers import NiftiMasker
from nilearn.masking import apply_mask, unmask
from nilearn.surface import SurfaceImage
from sklearn.decomposition import NMF

import mne_sparse
from mne_sparse import evaluation
from mne_sparse.decomposition import Decomposition, GeneralizablePCA
from mne_sparse.simulation import simulate_blocks, simulate_factors

UNITS = {"eeg": 1e-6, "mag": 1e-13, "grad": 1e-11}


@pytest.fixture(scope="module")
def made():
    return simulate_factors(1200, 24, (90, 50, 25))


@pytest.fixture
def raw(made):
    types = [*np.repeat(list(UNITS), 8), "eog", "stim"]
    data = np.vstack([(made.X * [UNITS[kind] for kind in types[:24]]).T, np.ones((2, 1200))])
    info = mne.create_info([f"S{k}" for k in range(26)], 100.0, types)
    return mne.io.RawArray(data, info, first_samp=300)


@pytest.fixture(scope="module")
def blocks():
    return simulate_blocks(
        nib.Nifti1Image(np.ones((8, 9, 3), np.uint8), np.eye(4)), n_runs=4, contrast=3
    )


def test_mixed_channel_types_come_back_in_their_units(raw, made):
    before, model = raw.get_data(), GeneralizablePCA().fit(raw)
    maps, sources = model.maps_, model.get_sources(raw)
    assert isinstance(maps, mne.Evoked) and maps.ch_names == raw.ch_names[:24]
    np.testing.assert_array_equal(maps.times, [0, 1, 2])
    units = np.repeat(list(UNITS.values()), 8)[:, None]
    signal = maps.data @ sources.get_data() / units
    assert np.corrcoef(signal.ravel(), (made.scores @ made.components).T.ravel())[0, 1] > 0.97
    np.testing.assert_allclose(
        model.back_project(raw, [0, 1, 2]).get_data() / units, signal, atol=1e-9
    )
    rest = model.remove(raw, [0, 1, 2]).get_data()
    np.testing.assert_allclose(rest[:24] / units + signal, made.X.T, atol=1e-9)
    np.testing.assert_array_equal(rest[24:], before[24:])
    np.testing.assert_array_equal(raw.get_data(), before)
    assert (sources.first_samp, sources.info["sfreq"]) == (300, 100)


@pytest.mark.parametrize("date", [None, 1e9])
def test_bad_spans_are_not_fitted_but_are_transformed(raw, date):
    raw.set_meas_date(date).set_annotations(mne.Annotations([2], [1], ["BAD_jump"]))
    expected = GeneralizablePCA(2).fit(raw)
    raw[:3, 200:300] = 1.0
    model = GeneralizablePCA(2).fit(raw)
    np.testing.assert_array_equal(model.components_, expected.components_)
    assert len(model.time_courses_) == 1100 and len(model.fit_transform(raw)) == 1200
    assert model.score(raw) > -100
    assert model.get_sources(raw).annotations.onset == pytest.approx(raw.annotations.onset)


def test_channels_are_matched_by_name_and_flat_ones_named(raw):
    raw[2, :] = 0.0
    other = raw.copy().reorder_channels(raw.ch_names[::-1])
    other.info["bads"] = ["S5"]
    with pytest.warns(RuntimeWarning, match="S2: flat"):
        model = GeneralizablePCA(2).fit([raw, other])
    assert "S5" not in model.maps_.ch_names and not model.maps_.get_data("S2").any()
    np.testing.assert_array_equal(model.transform(raw), model.transform(other))
    cleaned = model.remove({"a": raw, "b": other}, 0)
    np.testing.assert_allclose(cleaned["a"].get_data(), cleaned["b"].get_data()[::-1])
    other.info["bads"] = ["S7"]
    with pytest.raises(ValueError, match="S7 is missing or bad"):
        model.transform(other)
    raw[4, 17] = np.nan
    for use in (model.transform, GeneralizablePCA().fit):
        with pytest.raises(ValueError, match="S4 at sample 17"):
            use(raw)


def test_epochs_and_evoked_give_their_own_kind(raw):
    epochs = mne.make_fixed_length_epochs(raw, 0.5)
    model = GeneralizablePCA(3).fit(epochs)
    assert model.rescale_ == "epochs" and not epochs.preload
    sources = model.get_sources(epochs)
    assert sources.get_data().shape == (24, 3, 50)
    average = model.get_sources(epochs.average())
    np.testing.assert_allclose(average.data, sources.get_data().mean(axis=0), atol=1e-12)
    np.testing.assert_allclose(
        model.remove(epochs, [1]).average().data, model.remove(epochs.average(), [1]).data
    )
    assert GeneralizablePCA(3).fit(epochs, groups=np.arange(24) // 6).rescale_ == "groups"


def test_trials_are_the_samples_if_each_has_a_target(raw):
    data, y = 1e-6 * np.random.default_rng(0).standard_normal((60, 6, 10)), np.arange(60) % 2
    data[y == 1, 2, 7] += 5e-6
    epochs = mne.EpochsArray(data, mne.create_info(6, 50.0, "eeg"), tmin=-0.1)
    z = evaluation.npairs(evaluation.CanonicalVariates(), epochs, y, n_splits=5).z_map
    assert z.get_peak() == ("2", pytest.approx(0.04))
    model = evaluation.CanonicalVariates(2).fit(epochs, y)
    assert model.predict(epochs[y == 1].average()) == 1 and model.score(epochs, y) > 0.9


@pytest.mark.parametrize("kind", [mne.SourceEstimate, mne.VectorSourceEstimate])
def test_source_estimates(made, kind):
    is_vector = kind is mne.VectorSourceEstimate
    data, count = (made.X.T.reshape(8, 3, -1), 4) if is_vector else (made.X.T, 12)
    stc = kind(1e-9 * data, [np.arange(count)] * 2, 0.1, 0.01, "someone")
    model = GeneralizablePCA().fit(stc)
    assert type(model.maps_) is kind and model.maps_.subject == "someone"
    np.testing.assert_allclose(
        model.maps_.data.reshape(24, 3).T * 1e9, GeneralizablePCA().fit(made.X).maps_
    )
    both = model.remove(stc, 0) + model.back_project(stc, 0)
    np.testing.assert_allclose(both.data, stc.data, atol=1e-20)
    assert model.get_sources(stc).times[0] == pytest.approx(0.1)
    with pytest.raises(ValueError, match="vertices"):
        model.transform(kind(data, [np.arange(count) + 1] * 2, 0, 0.01))


def test_tables_are_matched_by_name(made):
    table = pd.DataFrame(made.X).add_prefix("r")
    model, turned = GeneralizablePCA(2).fit(table), table.iloc[:, ::-1]
    np.testing.assert_allclose(model.transform(turned), model.transform(table))
    pd.testing.assert_frame_equal(model.remove(turned, 0)[table.columns], model.remove(table, 0))


def test_runs_lose_their_offsets_unless_the_model_needs_them(blocks):
    runs = [apply_mask(img, blocks.mask_img) for img in blocks.imgs]
    model = GeneralizablePCA(3, mask=blocks.mask_img).fit(blocks.imgs)
    plain = GeneralizablePCA(3).fit([run - run.mean(axis=0) for run in runs])
    found = apply_mask(model.components_img_, blocks.mask_img)
    np.testing.assert_allclose(found, plain.components_, atol=1e-4)
    np.testing.assert_allclose(
        model.get_sources(blocks.imgs[1]), model.time_courses_[64:128], atol=1e-4
    )
    with pytest.raises(ValueError, match="whole runs"):
        model.transform(unmask(runs[0][0] + 20, blocks.mask_img))
    parts = Decomposition(NMF(1, init="random"), mask=blocks.mask_img).fit(blocks.imgs)
    assert parts.back_project(blocks.imgs, 0)[0].get_fdata().mean() == pytest.approx(100, abs=1)


def test_a_masker_that_only_smooths_leaves_no_offsets_in_the_runs(blocks):
    masker = NiftiMasker(blocks.mask_img, smoothing_fwhm=2, standardize=None)
    runs = [masker.fit_transform(img) for img in blocks.imgs]
    plain = GeneralizablePCA(3).fit([run - run.mean(axis=0) for run in runs])
    model = GeneralizablePCA(3, mask=masker).fit(blocks.imgs)
    np.testing.assert_allclose(model.components_, plain.components_, atol=1e-4)


def test_runs_of_arrays_lose_their_offsets_and_get_them_back(made):
    runs = [run + 50 * k for k, run in enumerate(np.split(made.X, 4))]
    model = GeneralizablePCA().fit(runs)
    assert model.n_components_ == 3
    interleaved = GeneralizablePCA(3).fit(runs, groups=np.arange(1200) % 5)
    np.testing.assert_allclose(interleaved.components_, model.components_)
    np.testing.assert_allclose(model.remove(runs, 0)[2] + model.back_project(runs[2], 0), runs[2])


def test_a_maskers_steps_apply_to_each_run(blocks):
    masker = NiftiMasker(blocks.mask_img, detrend=True, standardize="zscore_sample")
    plain = GeneralizablePCA(3).fit([masker.fit_transform(img) for img in blocks.imgs])
    whole = image.concat_imgs(blocks.imgs)
    for data, groups in ((blocks.imgs, None), (whole, blocks.runs)):
        model = GeneralizablePCA(3, mask=masker).fit(data, groups=groups)
        np.testing.assert_allclose(model.components_, plain.components_, atol=1e-4)
    classifier = evaluation.CanonicalVariates(60, mask=masker).fit(
        whole, blocks.y, groups=blocks.runs
    )
    assert np.mean(classifier.predict(whole, groups=blocks.runs) == blocks.y) > 0.7
    with pytest.raises(ValueError, match="whole runs"):
        classifier.predict(image.math_img("img + 20", img=whole))


def test_a_few_samples_keep_their_scores_however_they_come(made):
    runs = [run - run.mean(axis=0) for run in np.split(made.X[:, :6], 4)]
    model = GeneralizablePCA(2).fit(runs)
    strongest = np.argsort(-np.linalg.norm(runs[0], axis=1))
    for count in 1, 2, 30:
        for groups in None, np.zeros(count):
            found = model.transform(runs[0][strongest[:count]], groups=groups)
            np.testing.assert_allclose(found, model.transform(runs[0])[strongest[:count]])


def test_samples_without_offsets_need_no_runs(blocks):
    runs = [apply_mask(img, blocks.mask_img) for img in blocks.imgs]
    imgs = [unmask(run - run.mean(axis=0) + 100, blocks.mask_img) for run in runs]
    classifier = evaluation.CanonicalVariates(20, mask=blocks.mask_img).fit(imgs, blocks.y)
    whole, chosen = image.concat_imgs(imgs), blocks.y == "task"
    np.testing.assert_allclose(
        classifier.transform(image.index_img(whole, chosen)),
        classifier.transform(whole, groups=blocks.runs)[chosen],
        atol=1e-3,
    )


def test_one_volume_is_standardised_as_the_training_ones(blocks):
    masker = NiftiMasker(blocks.mask_img, standardize="zscore_sample")
    model = GeneralizablePCA(2, mask=masker).fit(blocks.imgs[0])
    one = model.get_sources(image.index_img(blocks.imgs[0], 5))
    np.testing.assert_allclose(one, model.time_courses_[5:6], atol=1e-4)


def test_missing_voxels_are_left_out(blocks):
    values = blocks.imgs[0].get_fdata().copy()
    values[1, 2, 0, 10:20] = np.nan
    with pytest.warns(RuntimeWarning, match="1 of 216"):
        model = GeneralizablePCA(2, mask=blocks.mask_img).fit(nib.Nifti1Image(values, np.eye(4)))
    assert not model.maps_.get_fdata()[1, 2, 0].any()


def test_surface_images():
    mesh, made = load_fsaverage()["pial"], simulate_factors(30, 20484, [3000])
    parts = dict(zip(("left", "right"), np.split(made.X.T, 2), strict=True))
    model = GeneralizablePCA().fit(SurfaceImage(mesh, parts))
    left = model.maps_.data.parts["left"].ravel()
    assert abs(np.corrcoef(left, made.components[0, :10242])[0, 1]) > 0.8


def test_each_kind_is_drawn(raw, made, blocks, trials):
    for data, mask in (
        (raw, None),
        (made.X, None),
        (blocks.imgs, blocks.mask_img),
        (trials.epochs, None),
    ):
        model = GeneralizablePCA(2, mask=mask).fit(data)
        figure = mne_sparse.plot(model, components=[1], show=False)
        courses = [line.get_ydata() for axes in figure.axes for line in axes.lines]
        assert any(np.array_equal(course, model.time_courses_[:3000, 1]) for course in courses)
    assert sum(len(axes.images) for axes in figure.axes) == len(
        set(model.maps_.get_channel_types())
    )
