import numpy as np
import pytest
from nilearn.masking import apply_mask

from mne_sparse import plot
from mne_sparse.decomposition import MultiSubjectDictionary


@pytest.mark.parametrize("subject", [None, 1])
@pytest.mark.parametrize("as_images", [True, False])
def test_both_rows_show_maps(networks, as_images, subject):
    imgs, mask = networks.imgs[:3], networks.mask_img
    data = imgs if as_images else [apply_mask(img, mask) for img in imgs]
    model = MultiSubjectDictionary(5, mask=mask if as_images else None).fit(data)
    figure = plot(model, subject=subject, show=False)
    figure.canvas.draw()
    for row in np.split(np.asarray(figure.canvas.buffer_rgba())[:, :, :3], 2):
        _, counts = np.unique(row[np.ptp(row, axis=2) > 60], axis=0, return_counts=True)
        assert counts.sum() > 3000 and (not as_images or np.sum(counts > 300) == 5)
