"""Validate PCA, order selection and NPAIRS: ``python -m benchmarks.accuracy_factors [PART]``."""

import warnings

import numpy as np
import pandas as pd
from nilearn.maskers import NiftiMasker
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA, FactorAnalysis

from mne_sparse import evaluation
from mne_sparse.decomposition import GeneralizablePCA
from mne_sparse.resampling import parallel_map
from mne_sparse.simulation import simulate_blocks, simulate_factors

from . import factors, fmri
from .measure import mean_and_error, run_parts, write_table

# Models, their data, and the criteria that apply.
ORDER_CASES = {
    "PCA, 200 x 20": (PCA(), (200, 20, (24, 15, 8)), "gaussian"),
    "PCA, 300 x 2,000": (PCA(), (300, 2000, (600, 400, 250)), "gaussian"),
    "PCA near its limit, 120 x 1,000": (PCA(), (120, 1000, (200, 120, 70)), "gaussian"),
    "Factor analysis, 300 x 40": (FactorAnalysis(), (300, 40, (25, 16, 9)), "gaussian"),
    "NMF, 300 x 60": (NMF(max_iter=1000), (300, 60, (200, 150, 100)), "parts"),
    "k-means, 300 x 40": (KMeans(n_init=3), (300, 40, (12, 12, 12)), "clusters"),
}


def overlaps():
    rows = []
    for n_samples in (60, 125, 250, 400, 1000, 2000):
        found = []
        for seed in range(40):
            made = simulate_factors(n_samples, 1000, [2.0], rng=seed)
            model = GeneralizablePCA(1).fit(made.X)
            true = (model.components_ @ made.components.T).item() ** 2
            found.append((true, model.overlap_[0], model.learnable_[0]))
        table = pd.DataFrame(found, columns=["true", "told", "learnable"])
        rows.append(
            {
                "Samples": n_samples,
                "Theory": f"{evaluation.expected_overlap(2, n_samples, 1000):.2f}",
                "Simulated": mean_and_error(table.true),
                "`overlap_`": mean_and_error(table.told),
                "`learnable_`": f"{table.learnable.mean():.0%}",
            }
        )
    write_table("factor_overlaps", rows)


def inflation():
    rows = []
    for rho in (0.0, 0.6):
        found = {}
        for seed in range(100):
            made = simulate_factors(2100, 2000, (200, 80, 40), autocorrelation=rho, rng=seed)
            for form in ("span", "axes", "auto"):
                model = GeneralizablePCA(6, rescale=form).fit(made.X[:60])
                found.setdefault(f'`"{form}"`', []).append(model.explained_variance_)
            own = {
                "Training": model.training_variance_,
                "New samples": np.mean(model.transform(made.X[100:]) ** 2, axis=0),
                "Share learnable": model.learnable_,
                "True overlap": np.sum((model.components_ @ made.components.T) ** 2, axis=1),
                "`overlap_`": model.overlap_,
            }
            for name, values in own.items():
                found.setdefault(name, []).append(values)
        for name in ("Training", "New samples", *list(found)[:3], *list(found)[5:]):
            means = np.mean(found[name], axis=0)
            columns = {f"Component {k}": f"{means[k]:#.3g}".rstrip(".") for k in (0, 1, 2, 3, 5)}
            rows.append({"Autocorrelation": rho, "": name} | columns)
    write_table("factor_inflation", rows)


def share_right(case, criterion, rho, seeds):
    model, size, kind = ORDER_CASES[case]

    def is_right(seed):
        X = simulate_factors(*size, kind=kind, autocorrelation=rho, rng=seed).X
        orders = None if isinstance(model, PCA) else range(1, 8)
        return evaluation.select_order(model, X, orders=orders, criterion=criterion).best == 3

    return np.mean(parallel_map(is_right, seeds))


def orders():
    rows = []
    warnings.simplefilter("ignore")
    for case, (model, size, kind) in ORDER_CASES.items():
        has_law = kind == "gaussian"
        for criterion in ("likelihood", "bic") * has_law + ("entries", "stability"):
            if not (criterion == "entries" and has_law):
                seeds = range(100 if isinstance(model, PCA) else 30)
                shares = [share_right(case, criterion, rho, seeds) for rho in (0, 0.7)]
                white, slow = (f"{share:.0%}" for share in shares)
                rows.append(
                    {"Model": case, "Criterion": criterion, "White": white, "Autocorrelated": slow}
                )
        if isinstance(model, PCA) and size[0] > size[1]:
            row = {"Model": case, "Criterion": 'scikit-learn\'s `"mle"`'}
            for name, rho in (("White", 0), ("Autocorrelated", 0.7)):
                data = (simulate_factors(*size, autocorrelation=rho, rng=s).X for s in range(100))
                row[name] = f"{np.mean([PCA('mle').fit(X).n_components_ == 3 for X in data]):.0%}"
            rows.append(row)
    write_table("factor_orders", rows)


def noise():
    rows = []
    for name, model, n_classes in (
        ("Two classes", evaluation.CanonicalVariates(10), 2),
        ("Four classes", evaluation.CanonicalVariates(10), 4),
        ("Three principal components", GeneralizablePCA(3), 0),
    ):
        y = np.arange(80) % n_classes if n_classes else None
        found = [
            evaluation.npairs(model, simulate_factors(80, 5000, [], rng=seed).X, y, n_splits=1)
            for seed in range(100)
        ]
        variances = pd.Series(np.ravel([one.z_scores.var(axis=1) for one in found]))
        r = pd.Series(np.ravel([one.component_reproducibility for one in found]))
        row = {"Model": name, "Variance of Z": mean_and_error(variances, 3)}
        row["Range"] = f"{variances.min():.2f} to {variances.max():.2f}"
        rows.append(row | {"Reproducibility": mean_and_error(r, 3)})
    write_table("npairs_noise", rows)


def consensus():
    columns = {}
    for contrast in (0.4, 0.8):
        table = pd.DataFrame(consensus_areas(contrast, seed) for seed in range(20))
        column = {name: mean_and_error(table[name], 3) for name in table}
        wins = np.mean(table.Consensus > table["Median member"])
        columns[f"Contrast {contrast}"] = column | {"Draws in which it beats that": f"{wins:.0%}"}
    write_table("consensus", pd.DataFrame(columns).reset_index(names="Map"))


def consensus_areas(contrast, seed):
    made = simulate_blocks(n_runs=4, contrast=contrast, rng=seed)
    maps = factors.member_maps(made)
    maps["Consensus"] = evaluation.consensus(maps, mask=made.mask_img)
    areas = evaluation.roc_curves(maps, made.active_img, mask=made.mask_img).areas
    return areas | {"Median member": np.median(list(areas.values())[:-1])}


def haxby():
    imgs, y, runs = fmri.read_haxby()
    mask, paths = fmri.HAXBY / "mask.nii.gz", sorted(fmri.HAXBY.glob("run-*_bold.nii.gz"))
    model = evaluation.CanonicalVariates(mask=mask)
    table = evaluation.npairs(model, imgs, y, groups=runs, values=[2, 10, 100]).to_data_frame()
    known = {2: "0.89, 0.73", 10: "0.94, 0.58", 100: "0.98, 0.33"}
    rows = [
        {"": f"NPAIRS at {k} components", "Ours": "{:.2f}, {:.2f}".format(*row), "Known": known[k]}
        for k, row in table.iterrows()
    ]
    best = evaluation.npairs(model, imgs, y, groups=runs)
    rows.append({"": "Its best order", "Ours": best.best, "Known": "2 to 5"})
    rows.append(
        {
            "": "The peak of Z",
            "Ours": fmri.peak_voxel(best.z_map),
            "Known": "(14, 15, 0) or (14, 14, 0)",
        }
    )
    masker = NiftiMasker(mask, detrend=True, standardize="zscore_sample")
    first_then_second = [(np.arange(121), np.arange(121, 242))]
    order = evaluation.select_order(GeneralizablePCA(mask=masker), paths[:2], cv=first_then_second)
    rows.append({"": "PCA's order, from run 1 to run 2", "Ours": order.best, "Known": "8"})
    write_table("factor_real", rows)


if __name__ == "__main__":
    run_parts(overlaps, inflation, orders, noise, consensus, haxby)
