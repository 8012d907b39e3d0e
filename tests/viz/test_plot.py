import subprocess
import sys
from zipfile import ZipFile

import mne
import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.colors import to_rgb

from mne_sparse import InverseProblem, plot, simulation, viewers
from mne_sparse.viz.sheet import COLOURS


def marker_pixels(figure, colour=COLOURS[0]):
    """Return the columns of the pixels of a colour in the brain views."""
    figure.canvas.draw()
    image = np.asarray(figure.canvas.buffer_rgba())[:, :, :3] / 255
    top = image[: len(image) * 45 // 100]
    return np.nonzero(abs(top - to_rgb(colour)).max(axis=2) < 0.02)[1] / image.shape[1]


def test_each_source_is_drawn_in_its_hemisphere_with_its_time_course(fit):
    figure = plot(fit, show=False)
    for rank, side in enumerate(fit.to_data_frame().space):
        columns = marker_pixels(figure, COLOURS[rank])
        # The first of the four views shows the left hemisphere, the third the right.
        assert (columns < 0.25).any() == (side == "lh")
        assert ((columns > 0.5) & (columns < 0.75)).any() == (side == "rh")
    lines = figure.axes[-1].lines
    for line, dipole in zip(
        lines, sorted(fit.dipoles, key=lambda d: -d.amplitude.max()), strict=True
    ):
        np.testing.assert_allclose(line.get_ydata(), 1e9 * dipole.amplitude)


def test_a_plain_surface_estimate_needs_only_the_subjects_folder(fit, subjects_dir, tmp_path):
    expected = marker_pixels(plot(fit, show=False))
    for stc in (fit.stc, fit.active_stc):
        figure = plot(stc, subjects_dir=subjects_dir, show=False)
        np.testing.assert_allclose(marker_pixels(figure).mean(), expected.mean(), atol=0.01)
    with pytest.raises(ValueError, match="Pass subjects_dir"):
        plot(fit.stc)
    fit.stc.save(tmp_path / "saved")
    saved = mne.read_source_estimate(tmp_path / "saved")
    with pytest.raises(ValueError, match="Pass subject="):
        plot(saved, subjects_dir=subjects_dir)
    assert len(marker_pixels(plot(saved, subject="fsaverage5", subjects_dir=subjects_dir)))
    with pytest.raises(FileNotFoundError, match="no folder 'fsaverage5'"):
        plot(fit, subjects_dir=subjects_dir / "nowhere")


@pytest.mark.parametrize("pick_ori", [None, "vector"])
@pytest.mark.parametrize("kind", ["surface", "volume", "mixed"])
def test_every_kind_of_estimate_is_visible(evoked, cov, forwards, kind, pick_ori):
    fit = InverseProblem(evoked.info, forwards[kind], cov).mixed_norm(evoked, pick_ori=pick_ori)
    assert len(marker_pixels(plot(fit.stc, forward=forwards[kind], show=False))) > 100


def test_without_anatomy_sources_are_drawn_on_the_source_space(evoked, cov, forward):
    forward = forward.copy()
    forward["src"][0]["subject_his_id"] = "unknown"
    evoked.comment = "costs $5 or $\\oops"
    figure = plot(InverseProblem(evoked.info, forward, cov).mixed_norm(evoked), show=False)
    assert len(marker_pixels(figure)) > 100
    assert figure.axes[-1].get_legend().get_title().get_text() == "MRI, mm"


def test_the_path_shows_the_number_of_sources(problem, evoked):
    path = problem.mixed_norm_path(evoked, alphas=[100, 50, 20])
    (figure,) = plot([path], show=False)
    assert list(figure.axes[1].lines[0].get_ydata()) == [fit.n_sources for fit in path]


def images(figure):
    """Return the times, the rows and the values of each image panel."""
    meshes = [axes.collections[0] for axes in figure.axes if axes.get_title("left")]
    corners = [mesh.get_coordinates() for mesh in meshes]
    centres = [(grid[1:, 1:] + grid[:-1, :-1]) / 2 for grid in corners]
    return [(c[0, :, 0], c[:, 0, 1], m.get_array()) for c, m in zip(centres, meshes, strict=True)]


def test_a_burst_is_drawn_at_its_time_and_frequency(info, forward, problem):
    burst = simulation.Source((-55, -25, 8), 0.15, 60e-9, 0.04, frequency=25)
    fit = problem.tf_mixed_norm(simulation.simulate_evoked(info, forward, [burst], nave=200).evoked)
    figure = plot(fit, n_sources=1, show=False)
    ((times, freqs, values),) = images(figure)
    row, column = np.unravel_index(values.argmax(), values.shape)
    assert (times[column], freqs[row]) == (pytest.approx(150, abs=20), pytest.approx(25, abs=5))
    assert (marker_pixels(figure) < 0.25).any()
    with pytest.raises(ValueError, match="n_sources must"):
        plot(fit, n_sources=9)


def test_each_trial_is_a_row_of_the_image(info, trials):
    fits = InverseProblem(info, trials.forward, trials.noise_cov).mixed_norm(trials.epochs)
    for (_, _, values), j in zip(images(plot(fits)), fits.average.sources.ranking, strict=True):
        np.testing.assert_allclose(values, 1e9 * fits.time_courses[:, j])


def test_maps_show_in_colour_with_their_details_below(problem, evoked):
    stability = problem.source_stability(evoked, n_resamples=4)
    figures = plot([problem.total_variation(evoked), stability], show=False)
    for figure in figures:
        assert len(marker_pixels(figure, colormaps["YlOrRd"](1.0))) > 100
    assert len(figures[0].axes[-1].lines) >= 2
    widths = [bar.get_width() for bar in figures[1].axes[-1].patches]
    assert widths == stability.to_data_frame().found.tolist()


def test_empty_results_say_so(info, forward, problem, noise):
    epochs = simulation.simulate_epochs(info, forward, [], n_trials=6).epochs
    calls = problem.tf_mixed_norm, problem.total_variation, problem.source_stability
    for figure in plot([problem.mixed_norm(epochs), *(call(noise) for call in calls)], show=False):
        assert [text.get_text() for text in figure.axes[-1].texts] == ["No active source"]


def test_another_package_can_add_viewers(tmp_path, monkeypatch, fit):
    class Child(complex):
        pass

    with pytest.raises(TypeError, match=r"no viewer for Child.*SourceFit"):
        plot(Child())
    points = "complex", "SourceFit.tiny", "CorticalSources.flat"
    files = {
        "tiny_viewer.py": "def draw(result, **options): return result, options",
        "tiny_viewer-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny-viewer\nVersion: 1",
        "tiny_viewer-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
        "tiny_viewer-1.dist-info/RECORD": "",
        "tiny_viewer-1.dist-info/entry_points.txt": "[mne_sparse.viewers]\n"
        + "".join(f"{name} = tiny_viewer:draw\n" for name in points),
    }
    with ZipFile(wheel := tmp_path / "tiny_viewer-1-py3-none-any.whl", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    install = "-m", "pip", "install", "--no-index", "--target", tmp_path / "site", wheel
    subprocess.run([sys.executable, *install], check=True, capture_output=True)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert plot(Child(), colour="red") == (0, {"colour": "red"})
    assert {"tiny", "flat", "brain"} <= set(viewers(fit))
    assert plot(fit, "tiny")[0] is fit and plot(fit, "flat")[0].stc is fit.stc
