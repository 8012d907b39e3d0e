"""For the benchmarks and the tests of atlases: peers, judges, and data drawn from the model."""

import warnings
from itertools import product

import numpy as np
from nilearn import decomposition, masking
from scipy import ndimage
from sklearn.preprocessing import scale

from mne_sparse import simulation
from mne_sparse.decomposition import MultiSubjectDictionary
from mne_sparse.resampling import match_components

PEERS = decomposition.DictLearning, decomposition.CanICA


def fit_peer(peer, imgs, mask_img, n_maps, **options):
    with warnings.catch_warnings(action="ignore"):
        return peer(n_components=n_maps, mask=mask_img, random_state=0, **options).fit(imgs)


def dual_regression(maps, Y):
    return np.linalg.pinv(scale(Y @ np.linalg.pinv(maps))) @ Y


def subject_match(made, maps):
    pairs = zip(made.subject_maps, maps, strict=True)
    return np.mean([match_components(*pair).similarity for pair in pairs])


def judge(made, **peer_options):
    """Return how well each method matches the group's maps and the subjects', and itself."""
    imgs, mask_img, count = made.imgs, made.mask_img, len(made.maps)
    parts = imgs, imgs[::2], imgs[1::2]
    ours = [MultiSubjectDictionary(count, mask=mask_img).fit(part) for part in parts]
    fits = {"Ours": (ours, subject_match(made, ours[0].subject_components_))}
    for peer in PEERS:
        models = [fit_peer(peer, part, mask_img, count, **peer_options) for part in parts]
        # Dual regression gets the best of the data as they are, standardised, and smoothed.
        matches = []
        for width, with_std in product((None, models[0].smoothing_fwhm), (False, True)):
            data = (masking.apply_mask(img, mask_img, float, width) for img in imgs)
            maps = [
                dual_regression(models[0].components_, scale(Y, with_std=with_std)) for Y in data
            ]
            matches.append(subject_match(made, maps))
        fits[peer.__name__] = models, max(matches)
    return {
        name: {
            "Group maps": match_components(made.maps, whole.components_).similarity,
            "Subject maps": subjects,
            "Halves": match_components(first.components_, second.components_).similarity,
        }
        for name, ((whole, first, second), subjects) in fits.items()
    }


def from_the_model(seed, n_maps, noise, deviation, n_subjects=10, n_volumes=100):
    """Return subjects on the plane, with white noise and white deviations of the maps."""
    rng = np.random.default_rng(seed)
    maps = simulation.simulate_networks("plane", n_networks=n_maps, n_subjects=1, rng=rng).maps
    return [
        rng.standard_normal((n_volumes, n_maps)) @ rng.normal(maps, deviation)
        + rng.normal(0, noise, (n_volumes, maps.shape[1]))
        for _ in range(n_subjects)
    ]


def compactness(maps_img):
    """Return the share of each map's sum of squares that lies in its two largest blobs.

    A blob is connected, and above a quarter of the map's peak.
    """
    shares = []
    for values in np.moveaxis(maps_img.get_fdata(), -1, 0):
        blobs, count = ndimage.label(values > values.max() / 4)
        masses = ndimage.sum_labels(values**2, blobs, np.arange(count) + 1)
        shares.append(np.sort(masses)[-2:].sum() / np.sum(values**2))
    return np.array(shares)
