import matplotlib.pyplot as plt
import mne
import nibabel as nib
import numpy as np
import pytest
from matplotlib.figure import Figure

from mne_sparse import plot, viewers, viz
from mne_sparse.cli.view import screenshot
from tests import pixels
from tests.checks import support
from tests.results import FITTING, MAKERS, PLACE, options_for

# A colour bar would pass for a source.
BARE = dict.fromkeys(
    ("brain", "stat_map", "glass_brain", "atlas", "connectome"), {"colorbar": False}
)


def shown(result, viewer, folder, **options):
    options |= BARE.get(viewer, {})
    if viewer == "interactive" and "volume" not in viewers(result):
        options["colorbar"] = False
    drawn = plot(result, viewer, show=False, **options)
    if hasattr(drawn, "save_as_html"):
        drawn.save_as_html(folder / "page.html")
        picture = pixels.browse(folder / "page.html")[1]
        # The page's buttons and sliders are blue.
        return np.where(picture[..., 2:] > picture[..., :1], 1.0, picture)
    if not isinstance(drawn, Figure):
        return screenshot(drawn)[..., :3] / 255
    bars = [axes for axes in drawn.axes if axes.bbox.height > 4 * axes.bbox.width]
    for axes in {"surface": drawn.axes[-1:], "topomap": drawn.axes[1::2], "volume": bars}.get(
        viewer, ()
    ):
        axes.set_visible(False)
    return pixels.of_figure(drawn)


@pytest.mark.parametrize("name", MAKERS)
def test_the_viewers_that_fit_each_result(name, results):
    assert viewers(results[name]) == sorted(FITTING[name].split())


@pytest.mark.screen
@pytest.mark.parametrize(
    ("name", "viewer"), [(name, one) for name, own in FITTING.items() for one in own.split()]
)
def test_every_viewer_shows_the_source(name, viewer, results, tmp_path):
    picture = shown(results[name], viewer, tmp_path, **options_for(name, viewer, results.inputs))
    plt.imsave(tmp_path / "shown.png", picture)
    marked = pixels.coloured(picture)
    assert marked.sum() > 15
    if viewer not in ("topomap", "connectome"):
        assert marked.mean() < 0.1
    if viewer == "brain" and name not in ("volume fit", "mixed fit"):
        left, right = np.array_split(marked, 2, axis=1)
        assert left.sum() > right.sum()


@pytest.mark.screen
@pytest.mark.parametrize("viewer", ["brain", "surface"])
def test_a_weak_source_shows_beside_a_strong_one_and_none_shows_nothing(viewer, results, tmp_path):
    root, stc = results.inputs.subjects_dir, results["fit"].stc * 0
    assert not pixels.coloured(shown(stc, viewer, tmp_path, subjects_dir=root)).any()
    stc.data[support(results["fit"].stc)[0]] = 1e-7
    alone = pixels.coloured(shown(stc, viewer, tmp_path, subjects_dir=root)).sum()
    stc.data[-100] = -2e-9
    assert pixels.coloured(shown(stc, viewer, tmp_path, subjects_dir=root)).sum() > alone + 15


def test_an_estimate_draws_on_the_left_cortex_with_no_anatomy_files(results, tmp_path):
    upper, lower = np.array_split(
        pixels.coloured(shown(results["estimate"], "surface", tmp_path)), 2
    )
    third = upper.shape[1] * 3 // 10
    assert upper[:, :third].sum() > 15 and not lower[:, : 2 * third].any()


@pytest.mark.parametrize(
    ("name", "label", "factor"),
    [("fit", "Moment (nAm)", 1e9), ("stability", "Selection frequency", 1), ("estimate", "", 1)],
)
def test_the_cortex_names_its_values_if_they_are_known(name, label, factor, results):
    bar = plot(results[name], "surface", show=False).axes[-1]
    peak = abs(getattr(results[name], "stc", results[name]).data).max()
    top = float(bar.yaxis.get_major_formatter()(bar.get_ylim()[1]))
    assert bar.get_ylabel() == label and top == pytest.approx(factor * peak, rel=1e-4)


def test_one_voxel_draws_on_the_cortex_and_a_deep_one_warns(tmp_path):
    def voxel(place):
        affine = nib.affines.from_matvec(3 * np.eye(3), np.subtract(place, 6))
        return nib.Nifti1Image(np.pad(np.ones((1, 1, 1)), 2), affine)

    assert pixels.coloured(shown(voxel(PLACE), "surface", tmp_path)).sum() > 15
    with pytest.warns(RuntimeWarning, match="not on the cortex"):
        plot(voxel((25, -65, -45)), "surface", show=False)


def test_mistakes_name_the_remedy(results):
    for name, viewer, options, message in [
        ("fit", "atlas", {}, "It has brain, cones"),
        ("order", "brain", {}, "only its summary"),
        ("fit", "dipoles", {}, "subjects_dir"),
        ("volume fit", "volume", {}, "forward="),
        ("fit", "surface", {"time": 100}, "time must be from"),
        ("PCA", "topomap", {"component": 2}, "from 0 to 1"),
        ("graph", "connectome", {}, "atlas="),
    ]:
        with pytest.raises(ValueError, match=message):
            plot(results[name], viewer, **options)


def test_colour_limits_lie_between_zero_and_the_weakest_source(fit):
    low, middle, high = viz.color_limits(fit.stc)["lims"]
    peaks = fit.active_stc.data.max(axis=1)
    assert 0 < low < middle < peaks.min() and high == peaks.max()


@pytest.mark.parametrize(
    "name", [name for name in MAKERS if "fit" in name] + ["trials", "stability"]
)
def test_every_estimate_morphs_and_gives_label_time_courses(name, results, tmp_path):
    result, root = results[name], results.inputs.subjects_dir
    stc = result.stcs[0] if name == "trials" else result.stc
    src = options_for(name, None, results.inputs)["forward"]["src"]
    for subject in "fsaverage5", "other":
        (tmp_path / subject).symlink_to(root / "fsaverage5")
    options = {"subject_to": "other", "subjects_dir": tmp_path, "verbose": "error"}
    if src.kind == "surface":
        options |= {"spacing": 4, "smooth": "nearest"}
    else:
        options |= {"src_to": src.copy(), "zooms": 16, "niter_affine": (1,), "niter_sdr": (1,)}
        for space in options["src_to"]:
            space["subject_his_id"] = "other"
    if src.kind == "surface" or pytest.importorskip("dipy"):
        moved = mne.compute_source_morph(src, **options).apply(stc)
        assert moved.subject == "other" and 0.1 < abs(moved.data).max() / abs(stc.data).max() < 1.01
    if src.kind == "volume":
        image = nib.load(root / "fsaverage5" / "mri" / "T1.mgz")
        nib.MGHImage(np.ones(image.shape, np.int32), image.affine).to_filename(tmp_path / "all.mgz")
        labels = mne.read_vol_labels(
            "fsaverage5", tmp_path / "all.mgz", {"all": 1}, subjects_dir=root
        )
        extra = {"mri_resolution": False}
    else:
        labels, extra = [mne.Label(src[0]["vertno"], hemi="lh", subject="fsaverage5")], {}
    course = mne.extract_label_time_course(stc, labels, src, mode="mean", **extra)[0]
    rows = stc.data if src.kind == "volume" else stc.data[: src[0]["nuse"]]
    np.testing.assert_allclose(course, rows.mean(axis=0), atol=1e-6 * abs(rows).max())
