"""Validate the multi-subject dictionary: ``python -m benchmarks.accuracy_atlas [PART]``."""

import numpy as np
import pandas as pd
from nilearn import datasets, maskers
from sklearn.feature_extraction.image import grid_to_graph

from mne_sparse import simulation
from mne_sparse.decomposition import MultiSubjectDictionary
from mne_sparse.resampling import match_components

from . import atlases, fmri
from .measure import mean_and_error, run_parts, write_table

_NOISES, _SEEDS, _N_MAPS = (0.5, 1.0, 2.0), range(100, 103), 12
_COUNTS = 8, 10, 11, 12, 13, 14, 16, 20


def simulate(noise, seed):
    mask = datasets.load_mni152_brain_mask(6)
    return simulation.simulate_networks(mask, n_networks=_N_MAPS, noise=noise, rng=seed)


def recovery():
    rows = []
    for noise in (0.25, *_NOISES):
        for seed in _SEEDS:
            made = simulate(noise, seed)
            scores = atlases.judge(made, smoothing_fwhm=8)
            for prior in ("tv_l1", "l1"):
                model = MultiSubjectDictionary(_N_MAPS, mask=made.mask_img, prior=prior)
                scores[f"Ours, `{prior}`"] = {
                    "Group maps": match_components(
                        made.maps, model.fit(made.imgs).components_
                    ).similarity,
                    "Subject maps": atlases.subject_match(made, model.subject_components_),
                }
            for peer in atlases.PEERS:
                maps = atlases.fit_peer(peer, made.imgs, made.mask_img, _N_MAPS).components_
                similarity = match_components(made.maps, maps).similarity
                scores[f"{peer.__name__}, its default"] = {"Group maps": similarity}
            model = MultiSubjectDictionary(_N_MAPS, mask=made.mask_img).fit(made.imgs)
            shared = atlases.subject_match(made, [model.components_] * len(made.imgs))
            scores["Our group maps, for every subject"] = {"Subject maps": shared}
            rows += [{"Noise": noise, "Method": name} | own for name, own in scores.items()]
    table = pd.DataFrame(rows).groupby(["Noise", "Method"], sort=False).agg(mean_and_error)
    write_table("atlas_recovery", table.replace("nan ± nan", "").reset_index())


def order():
    def curve(subjects, **options):
        models = (MultiSubjectDictionary(count, **options).fit(subjects[:8]) for count in _COUNTS)
        return pd.Series([model.score(subjects[8:]) for model in models], _COUNTS)

    cases, plane = {}, grid_to_graph(32, 64)
    for noise, deviation in ((0.3, 0.05), (1, 0.15), (2, 0.1)):
        drawn = (
            atlases.from_the_model(seed, _N_MAPS, noise, deviation, 12) for seed in range(100, 105)
        )
        cases[f"The model, noise {noise}"] = [curve(one, adjacency=plane) for one in drawn]
    for noise in _NOISES:
        made = (simulate(noise, seed) for seed in _SEEDS[:2])
        cases[f"Warped, noise {noise:g}"] = [curve(one.imgs, mask=one.mask_img) for one in made]
    rows = [
        {"Data": name}
        | {str(k): f"{np.mean([own[k] - own[_N_MAPS] for own in curves]):.1f}" for k in _COUNTS}
        | {"Peaks": ", ".join(str(own.idxmax()) for own in curves)}
        for name, curves in cases.items()
    ]
    write_table("atlas_order", rows)


def real():
    (imgs, mask), rows = fmri.read_abide_slices(), []
    smoothing = maskers.NiftiMasker(mask, smoothing_fwhm=6)
    models = {
        "Ours": MultiSubjectDictionary(10, mask=mask).fit(imgs),
        "Ours, `tv_l1`": MultiSubjectDictionary(10, mask=mask, prior="tv_l1").fit(imgs),
        "Ours, smoothed by 6 mm": MultiSubjectDictionary(10, mask=smoothing).fit(imgs),
    }
    for peer in atlases.PEERS:
        models[peer.__name__] = atlases.fit_peer(peer, imgs, mask, 10, smoothing_fwhm=None)
        models[f"{peer.__name__}, smoothed by 6 mm"] = atlases.fit_peer(
            peer, imgs, mask, 10, smoothing_fwhm=6
        )
    for name, model in models.items():
        shares = atlases.compactness(model.components_img_)
        row = {"Method": name, "Empty maps": int(np.sum(~model.components_.any(axis=1)))}
        row["Compactness: median"] = f"{np.median(shares):.2f}"
        rows.append(row | {"Least": f"{shares.min():.2f}", "Most": f"{shares.max():.2f}"})
    write_table("atlas_real", rows)


if __name__ == "__main__":
    run_parts(real, order, recovery)
