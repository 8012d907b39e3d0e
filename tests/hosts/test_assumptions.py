"""What the package takes for granted of its hosts, judged by their own public functions."""

from types import SimpleNamespace

import mne
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.maskers import NiftiLabelsMasker, NiftiMasker, SurfaceLabelsMasker
from nilearn.surface import InMemoryMesh, SurfaceImage
from numpy.testing import assert_allclose, assert_array_equal
from picard import picard

from mne_sparse import InverseProblem
from mne_sparse.hosts.atlases import label_image, region_positions
from mne_sparse.hosts.features import feature_space
from mne_sparse.hosts.recordings import SensorLayout
from mne_sparse.hosts.regions import RegionSpace
from mne_sparse.resampling import parallel_map

AFFINE = nib.affines.from_matvec(np.diag([3.0, 2, 4]), [3, -5, 7])
TURN = [[1, -1], [0, 1], [2, -1]]
TABLE = pd.DataFrame({"index": [30, 2, 11, 7], "name": ["30", "2", "11", "7"]})


@pytest.fixture(scope="module")
def scene(info):
    """One source in a sphere, which takes far less time to model than the template's head."""
    info = mne.pick_info(info, mne.pick_types(info, meg="mag"))
    points = np.random.default_rng(0).uniform(-0.04, 0.04, (40, 3))
    src = mne.setup_volume_source_space(pos={"rr": points, "nn": np.tile([0.0, 0, 1], (40, 1))})
    shift = mne.transforms.translation(0, -0.01, -0.04) @ mne.transforms.rotation(0.2, 0, 0.1)
    sphere = mne.make_sphere_model((0, 0, 0.04), None)
    forward = mne.make_forward_solution(info, mne.Transform("head", "mri", shift), src, sphere)
    data = 1e-7 * np.outer(forward["sol"]["data"][:, 30], np.sin(np.arange(20)))
    evoked = mne.EvokedArray(data, info, nave=50)
    return SimpleNamespace(evoked=evoked, forward=forward, noise_cov=mne.make_ad_hoc_cov(info))


def fitted(scene, forward):
    problem = InverseProblem(scene.evoked.info, forward, scene.noise_cov)
    return problem.mixed_norm(scene.evoked, alpha=30)


@pytest.fixture
def image():
    return nib.Nifti1Image(np.random.default_rng(0).normal(100, 1, (8, 9, 6, 20)), AFFINE)


@pytest.fixture
def mask():
    return nib.Nifti1Image(np.pad(np.full((4, 7, 3), 0.3), [(1, 3), (1, 1), (1, 2)]), AFFINE)


@pytest.fixture
def raw():
    info = mne.create_info(list("abcdef"), 100.0, ["eeg"] * 4 + ["eog", "eeg"])
    return mne.io.RawArray(np.random.default_rng(0).normal(size=(6, 1000)), info, first_samp=333)


@pytest.mark.parametrize("change", ["read back", "reversed"])
def test_a_forward_model_read_back_or_reordered_gives_the_same(scene, change, tmp_path):
    forward, fit = scene.forward, fitted(scene, scene.forward)
    assert fit.n_sources
    if change == "reversed":
        forward = mne.pick_channels_forward(forward, forward.ch_names[::-1], ordered=True)
    else:
        forward.save(tmp_path / "model-fwd.fif")
        forward = mne.read_forward_solution(tmp_path / "model-fwd.fif")
    found = fitted(scene, forward)
    assert_array_equal(found.sources.indices, fit.sources.indices)
    assert_allclose(found.sources.moments, fit.sources.moments, atol=1e-11)


def test_mni_positions_of_a_subject_that_is_no_template(scene, tmp_path):
    forward, mri = scene.forward.copy(), tmp_path / "someone" / "mri"
    forward["src"][0]["subject_his_id"] = "someone"
    (mri / "transforms").mkdir(parents=True)
    (mri / "transforms" / "talairach.xfm").write_text(
        "MNI Transform File\n\nTransform_Type = Linear;\nLinear_Transform =\n"
        "1.1 0.1 0 3\n-0.1 0.9 0.05 -8\n0 0 1.2 5;\n"
    )
    nib.MGHImage(np.zeros((4, 4, 4), np.uint8), AFFINE).to_filename(mri / "T1.mgz")
    found = fitted(scene, forward)
    table = found.to_data_frame(tmp_path)
    points = [found.dipoles[j].pos[0] for j in found.sources.ranking]
    theirs = mne.head_to_mni(np.array(points), "someone", forward["mri_head_t"], tmp_path)
    assert set(table.frame) == {"MNI"}
    assert_allclose(table[list("xyz")], theirs, atol=1e-3)
    assert abs(theirs - found.to_data_frame()[list("xyz")].to_numpy()).max() > 1


def test_estimates_keep_times_that_lie_between_samples(scene, evoked, cov):
    problem = InverseProblem(evoked.info, scene.forward, cov)
    fit = problem.mixed_norm(evoked.shift_time(0.0013), alpha=30)
    for result in fit.stc, fit.residual, fit.dipoles[0]:
        assert_allclose(result.times, evoked.times, atol=1e-9)


@pytest.mark.parametrize("date", [None, 1e9])
def test_bad_samples_of_cropped_and_joined_recordings_are_mnes(raw, date):
    notes = mne.Annotations([1.004, 3.2, 5, 9.5], [1.003, 0.006, 0, 0.4], ["BAD_a", "bad"] * 2)
    raw.set_meas_date(date).set_annotations(notes).crop(1.5)
    raw = mne.concatenate_raws([raw, raw.copy()])
    theirs = np.isnan(raw.get_data(reject_by_annotation="nan")[0])
    assert theirs.any()
    assert_array_equal(SensorLayout(raw, False).read(raw).bad, theirs)


@pytest.mark.parametrize("kind", ["raw", "epochs", "evoked"])
def test_values_go_back_to_their_channels_in_any_order(raw, kind):
    raw.info["bads"] = ["b"]
    epochs = mne.make_fixed_length_epochs(raw, preload=True)
    data = {"raw": raw, "epochs": epochs, "evoked": epochs.average("all")}[kind]
    layout, turned = SensorLayout(data, False), data.copy().reorder_channels(list("fedcba"))
    restored = layout.restore(turned, 2 * layout.read(turned).X, keep_rest=True)
    assert_allclose(restored.get_data(list("acdf")), 2 * data.get_data(list("acdf")))
    assert_allclose(restored.get_data(list("be")), data.get_data(list("be")))


@pytest.mark.filterwarnings("ignore:imgs are being resampled")
@pytest.mark.parametrize("form", ["turned image", "turned mask", "oblique", "scaled integers"])
def test_voxels_and_their_positions_are_nilearns(image, mask, form, tmp_path):
    if form == "turned image":
        image = image.as_reoriented(TURN)
    elif form == "turned mask":
        mask = mask.as_reoriented(TURN)
    elif form == "oblique":
        affine = mne.transforms.rotation(0.3, -0.2, 0.5) @ AFFINE
        image, mask = (nib.Nifti1Image(one.get_fdata(), affine) for one in (image, mask))
    else:
        image.to_filename(tmp_path / "run.nii.gz", dtype=np.int16)
        image = tmp_path / "run.nii.gz"
    space, theirs = feature_space(image, mask, None), NiftiMasker(mask, standardize=None).fit()
    assert_allclose(space.read(None, image), theirs.transform(image), rtol=1e-6)
    one = theirs.inverse_transform(np.eye(theirs.n_elements_)[17])
    place = nib.affines.apply_affine(one.affine, np.argwhere(one.get_fdata())[0])
    assert_allclose([space.locate(np.array([17]))[axis][0] for axis in "xyz"], place)


@pytest.mark.filterwarnings("ignore:After (applying mask|resampling the label)")
@pytest.mark.parametrize("case", ["unsorted table", "masked", "cropped", "other background"])
def test_names_series_and_places_of_labels_share_one_order(image, case):
    labels = np.zeros(image.shape[:3], np.int32)
    labels[:2, :4], labels[2:4, :4], labels[4:6, 4:], labels[6:, 4:] = 7, 2, 30, 11
    image = nib.Nifti1Image(image.get_fdata() + labels[..., None], AFFINE)
    options = {"lut": TABLE}
    if case == "masked":
        options["mask_img"] = nib.Nifti1Image((labels != 7).astype(np.uint8), AFFINE)
    elif case == "cropped":
        image = image.slicer[2:]
    elif case == "other background":
        labels[labels == 0], options = 99, {"background_label": 99}
    space = RegionSpace(NiftiLabelsMasker(nib.Nifti1Image(labels, AFFINE), **options))
    series = space.read(image).sessions[0]
    codes = np.array(space.names, int)
    assert_allclose(series.mean(axis=0), 100 + codes, atol=0.3)
    centres = [nib.affines.apply_affine(AFFINE, np.argwhere(labels == k).mean(0)) for k in codes]
    assert_allclose(region_positions(space.masker), centres)
    assert_array_equal(
        label_image(space.masker, codes).get_fdata(),
        space.masker.inverse_transform(codes.astype(float)).get_fdata(),
    )


def test_the_order_in_which_hemispheres_are_given_does_not_matter():
    rng = np.random.default_rng(0)
    labels = {"left": np.array([0, 7, 7, 2]), "right": np.array([30, 0, 11, 11])}
    mesh = {side: InMemoryMesh(rng.normal(size=(4, 3)), np.array([[0, 1, 2]])) for side in labels}
    values = {side: own[:, None] + rng.normal(0, 0.1, (4, 20)) for side, own in labels.items()}
    image = SurfaceImage(dict(reversed(mesh.items())), dict(reversed(values.items())))
    masker = SurfaceLabelsMasker(SurfaceImage(mesh, labels), lut=TABLE, standardize=None)
    space = RegionSpace(masker)
    series = space.read(image).sessions[0]
    assert_allclose(series, masker.fit_transform(SurfaceImage(mesh, values)), rtol=1e-5)
    assert_allclose(series.mean(axis=0), np.array(space.names, int), atol=0.1)


def test_threads_can_share_a_masker(image, mask):
    masker = NiftiMasker(mask, smoothing_fwhm=4, standardize=None).fit()
    space = feature_space(image, masker, None)
    images = [image.slicer[..., start:] for start in range(8)]
    found = parallel_map(lambda one: space.read(None, one), images, n_jobs=2)
    for ours, one in zip(found, images, strict=True):
        assert_allclose(ours, masker.transform(one), rtol=1e-5)


def test_picard_is_seeded_unmixes_uncentred_data_and_warns_in_known_words():
    X = np.random.default_rng(0).exponential(size=(3, 500))
    options = {"ortho": False, "extended": False, "centering": False, "max_iter": 1}
    with pytest.warns(UserWarning, match="^Picard did not converge"):
        (whitener, unmixing, sources), again = (
            picard(X, random_state=np.int64(5), **options) for _ in range(2)
        )
    assert_array_equal(sources, again[2])
    assert_allclose(unmixing @ whitener @ X, sources, atol=1e-10)
