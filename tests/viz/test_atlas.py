import nibabel as nib
import numpy as np
import pytest
from nilearn.masking import apply_mask

from mne_sparse import plot
from mne_sparse.decomposition import MultiSubjectDictionary
from tests.pixels import coloured, of_figure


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


def test_the_cuts_pass_through_a_map_far_from_the_centre():
    values = np.random.default_rng(0).standard_normal((2, 12, 12, 12, 60))
    values[:, :3, :3, :3] += 4 * np.random.default_rng(1).laplace(size=60)
    mask = nib.Nifti1Image(np.ones((12, 12, 12), np.uint8), np.diag([4.0, 4, 4, 1]))
    imgs = [nib.Nifti1Image(one, mask.affine) for one in values]
    figure = plot(MultiSubjectDictionary(1, mask=mask).fit(imgs), show=False)
    cuts = coloured(of_figure(figure))[:300, :780]
    assert all(third.sum() > 500 for third in np.split(cuts, 3, axis=1))
