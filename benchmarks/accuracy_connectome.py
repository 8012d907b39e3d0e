"""Validate the graphical lassos: ``python -m benchmarks.accuracy_connectome [PART]``."""

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, f1_score
from sklearn.preprocessing import scale

from mne_sparse import simulation
from mne_sparse.connectome import GraphLasso, GroupGraphLasso, compare_estimators, find_communities
from mne_sparse.resampling import parallel_map

from . import fmri, graphs
from .measure import mean_and_error, run_parts, write_table

_ALPHAS = 0.01, 0.02, 0.05, 0.1, 0.2, 0.5
_SEEDS = range(100, 110)
_POPULATIONS = {
    "White": {},
    "Low-passed": {"bandwidth": 0.4},
    "Low-passed, variability 1": {"bandwidth": 0.4, "variability": 1.0},
    "Variability 1.5": {"variability": 1.5},
    "Low-passed, 3 subjects": {"bandwidth": 0.4, "n_subjects": 3},
    "Low-passed, hidden sources": {"bandwidth": 0.4},
}


def certificates():
    subjects, rows = list(map(scale, fmri.read_abide())), []
    C, w = graphs.correlations(subjects)
    for alpha in _ALPHAS:
        single = [GraphLasso(alpha).fit(series) for series in subjects]
        group = GroupGraphLasso(alpha).fit(subjects)
        cases = [(one.precision_[None], C[[s]], np.ones(1)) for s, one in enumerate(single)]
        cases.append((group.precisions_, C, w))
        rows.append(
            {
                "alpha": alpha,
                "Converged": f"{sum(one.converged_ for one in [*single, group])} of {len(cases)}",
                "Largest gap": f"{max(one.gap_ for one in [*single, group]):.1e}",
                "Smallest eigenvalue": f"{min(np.linalg.eigvalsh(K).min() for K, *_ in cases):.3f}",
                "Most iterations": max(one.n_iter_ for one in [*single, group]),
            }
        )
    write_table("graph_certificates", rows)


def known():
    rows = [
        {
            "Estimator": name,
            "Likelihood": f"{likelihood:.1f}",
            "Known": graphs.KNOWN[name][0],
            "Filling": f"{filling:.0%}",
            "Known filling": f"{graphs.KNOWN[name][1]:.0%}",
        }
        for name, (likelihood, filling) in graphs.abide_table().items()
    ]
    write_table("graph_known", rows)
    aucs = pd.DataFrame(map(graphs.netsim_aucs, range(0, 50, 5)))
    rows = [
        {"Estimator": name, "First five": f"{own[0]:.2f}", "Ten groups": mean_and_error(own)}
        for name, own in aucs.items()
    ]
    write_table("graph_netsim", rows)


def comparison():
    columns = {}
    for first, n_regions in ((0, 100), (20, 100), (20, 200)):
        table = compare_estimators(fmri.read_abide(slice(first, first + 20), n_regions), n_jobs=-1)
        cells = [
            "undefined" if np.isnan(score) else f"{score:.1f} ({filling:.0%})"
            for score, filling in zip(table.loc["likelihood"], table.loc["filling"], strict=True)
        ]
        columns["Estimator"] = [f"{name}, {level}" for level, name in table.columns]
        columns[f"Subjects {first + 1} to {first + 20}, {n_regions} regions"] = cells
    write_table("graph_comparison", columns)


def simulate(case):
    name, seed = case
    made = simulation.simulate_population(n_volumes=180, rng=seed, **_POPULATIONS[name])
    series, rng = made.series, np.random.default_rng(seed)
    if "hidden" in name:
        sources = simulation.simulate_population(n_volumes=180, bandwidth=0.4, rng=seed + 50).series
        loads = rng.normal(0.5, 0.3, (4, 60)) + rng.normal(0, 0.2, (len(series), 4, 60))
        series = list(np.array(series) + np.array(sources)[:, :, ::15] @ loads)
    table = compare_estimators(series).loc["likelihood"]
    plain, model = GroupGraphLasso(shrinkage=0).fit(series), GroupGraphLasso().fit(series)
    ours, truth = table["group", "l21 + shrinkage"], made.adjacency.ravel()
    return {
        "Population": name,
        "Gain on l21": ours - table["group", "l21"],
        "On dense shrinkage": ours - table["group", "shrinkage"],
        "On pooled l1": ours - table["pooled", "l1"],
        "Edge F1": f1_score(truth, model.adjacency_.ravel()),
        "Of l21": f1_score(truth, plain.adjacency_.ravel()),
        "Communities": adjusted_rand_score(made.communities, find_communities(model).labels),
    }


def simulations():
    cases = [(name, seed) for name in _POPULATIONS for seed in _SEEDS]
    table = pd.DataFrame(parallel_map(simulate, cases, description="Simulations"))
    summary = table.groupby("Population", sort=False).agg(mean_and_error)
    write_table("graph_simulations", summary.reset_index())


def communities():
    rows = []
    for name, graph in {
        "Karate club": nx.karate_club_graph(),
        "Les Misérables": nx.les_miserables_graph(),
        "Planted, 8 of 25 nodes": nx.planted_partition_graph(8, 25, 0.3, 0.02, seed=0),
    }.items():
        found = find_communities(nx.to_numpy_array(graph, weight=None))
        louvain = (nx.community.louvain_communities(graph, None, seed=seed) for seed in range(20))
        best = max(nx.community.modularity(graph, parts, None) for parts in louvain)
        rows.append(
            {
                "Graph": name,
                "Communities": found.n_communities,
                "Modularity": f"{found.modularity:.4f}",
                "Best of 20 Louvain runs": f"{best:.4f}",
            }
        )
    write_table("graph_communities", rows)


if __name__ == "__main__":
    run_parts(certificates, known, comparison, simulations, communities)
