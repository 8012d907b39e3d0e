import mne
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from mne_sparse import InverseProblem, plot
from mne_sparse.viz.sheet import COLOURS


def marker_pixels(figure, rank):
    """Return the columns of the pixels of a source's colour in the brain views."""
    figure.canvas.draw()
    image = np.asarray(figure.canvas.buffer_rgba())[:, :, :3] / 255
    top = image[: len(image) * 45 // 100]
    return np.nonzero(abs(top - to_rgb(COLOURS[rank])).max(axis=2) < 0.02)[1] / image.shape[1]


def test_each_source_is_drawn_in_its_hemisphere_with_its_time_course(fit):
    figure = plot(fit, show=False)
    for rank, side in enumerate(fit.to_data_frame().space):
        columns = marker_pixels(figure, rank)
        # The first of the four views shows the left hemisphere, the third the right.
        assert (columns < 0.25).any() == (side == "lh")
        assert ((columns > 0.5) & (columns < 0.75)).any() == (side == "rh")
    lines = figure.axes[-1].lines
    for line, dipole in zip(
        lines, sorted(fit.dipoles, key=lambda d: -d.amplitude.max()), strict=True
    ):
        np.testing.assert_allclose(line.get_ydata(), 1e9 * dipole.amplitude)


def test_a_plain_surface_estimate_needs_only_the_subjects_folder(fit, subjects_dir, tmp_path):
    expected = marker_pixels(plot(fit, show=False), 0)
    for stc in (fit.stc, fit.active_stc):
        figure = plot(stc, subjects_dir=subjects_dir, show=False)
        np.testing.assert_allclose(marker_pixels(figure, 0).mean(), expected.mean(), atol=0.01)
    with pytest.raises(ValueError, match="Pass subjects_dir"):
        plot(fit.stc)
    fit.stc.save(tmp_path / "saved")
    saved = mne.read_source_estimate(tmp_path / "saved")
    with pytest.raises(ValueError, match="Pass subject="):
        plot(saved, subjects_dir=subjects_dir)
    assert len(marker_pixels(plot(saved, subject="fsaverage5", subjects_dir=subjects_dir), 0))
    with pytest.raises(FileNotFoundError, match="no folder 'fsaverage5'"):
        plot(fit, subjects_dir=subjects_dir / "nowhere")


@pytest.mark.parametrize("pick_ori", [None, "vector"])
@pytest.mark.parametrize("kind", ["surface", "volume", "mixed"])
def test_every_kind_of_estimate_is_visible(evoked, cov, forwards, kind, pick_ori):
    fit = InverseProblem(evoked.info, forwards[kind], cov).mixed_norm(evoked, pick_ori=pick_ori)
    assert len(marker_pixels(plot(fit.stc, forward=forwards[kind], show=False), 0)) > 100


def test_without_anatomy_sources_are_drawn_on_the_source_space(evoked, cov, forward):
    forward = forward.copy()
    forward["src"][0]["subject_his_id"] = "unknown"
    evoked.comment = "costs $5 or $\\oops"
    figure = plot(InverseProblem(evoked.info, forward, cov).mixed_norm(evoked), show=False)
    assert len(marker_pixels(figure, 0)) > 100
    assert figure.axes[-1].get_legend().get_title().get_text() == "MRI, mm"


def test_the_path_shows_the_number_of_sources(problem, evoked):
    path = problem.mixed_norm_path(evoked, alphas=[100, 50, 20])
    (figure,) = plot([path], show=False)
    assert list(figure.axes[1].lines[0].get_ydata()) == [fit.n_sources for fit in path]


def test_another_package_can_add_a_viewer(tmp_path, monkeypatch):
    class Child(complex):
        pass

    with pytest.raises(TypeError, match=r"no viewer for Child.*SourceFit"):
        plot(Child())
    (tmp_path / "tiny_viewer.py").write_text("def draw(result, **options): return options\n")
    record = tmp_path / "tiny_viewer-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: tiny-viewer\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[mne_sparse.viewers]\ncomplex = tiny_viewer:draw\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert plot(Child(), colour="red") == {"colour": "red"}
