import numpy as np
import pytest
from matplotlib import colormaps

from mne_sparse import plot, simulation
from mne_sparse.decoding import StabilitySelection


def n_dark_red(figure):
    """Count the pixels in the colours of the highest scores, left of the colour bar."""
    figure.canvas.draw()
    image = np.asarray(figure.canvas.buffer_rgba())[:, :, :3] / 255
    brain = image[:, : image.shape[1] * 9 // 10]
    return np.sum(abs(brain - colormaps["YlOrRd"](0.95)[:3]).max(axis=2) < 0.1)


@pytest.mark.parametrize("kind", ["volume", "slice", "array"])
def test_the_peak_is_visible(patches, kind):
    made = simulation.simulate_patches(n_samples=60, n_patches=1) if kind == "slice" else patches
    data, mask = (made.X, None) if kind == "array" else (made.imgs, made.mask_img)
    model = StabilitySelection(mask=mask, n_resamples=5).fit(data, made.y)
    assert n_dark_red(plot(model, show=False)) > 20


def test_each_class_has_a_row_and_an_empty_support_says_so(patches):
    labels = np.random.default_rng(0).choice(["a", "$\\b", "c"], 96)
    model = StabilitySelection(mask=patches.mask_img, n_resamples=3)
    figure = plot(model.fit(patches.imgs, labels), level=0.05, bg_img=patches.mask_img, show=False)
    titles = [text.get_text() for text in figure.texts]
    assert titles[0] == "Selection frequency for $\\b, family-wise error 0.05: nothing"
    assert len(titles) == 3 and n_dark_red(figure) == 0
