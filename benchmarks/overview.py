"""One line for each method, from the tables that the other benchmarks wrote."""

import pandas as pd

from .measure import read_table, times, write_table

_COLUMNS = "Job", "Ours", "Peer", "Its time", "Ratio", "Accuracy", "Of ours", "Of the peer"


def _row(table, *cells):
    """Return the first row of a table that has all these cells."""
    return next(row for _, row in read_table(table).iterrows() if set(cells) <= set(row))


def _sources():
    for job, table, case in (
        ("`mixed_norm`, alpha 40", "speed", "alpha 40"),
        ("`tf_mixed_norm`, alpha 50", "speed_priors", "TF-MxNE, alpha 50, window 16"),
        ("`gamma_map`", "speed_priors", "gamma-MAP, free, alpha 0.2"),
    ):
        row = _row(table, case)
        accuracy = "Objective, over ours ↓", "0", row["MNE's objective over ours"]
        yield job, row.Ours, "MNE", row.MNE, row.Ratio, *accuracy


def _images():
    row = _row("speed_decoding", "Images to score image, `n_jobs=1`")
    accuracy = "Average precision ↑", *row["Average precision"].split(", ")
    yield "`StabilitySelection`", row.Ours, *row.Peer.split(": "), row.Ratio, *accuracy
    row = _row("speed_atlas", "Images")
    accuracy = "Match to the truth ↑", *row["Match to the truth"].split(", ")
    yield "`MultiSubjectDictionary`", row.Ours, "Nilearn", row.DictLearning, row.Ratio, *accuracy


def _graphs():
    for job, *place in (
        ("`GraphLasso`", "speed_graph_single", "200 regions, alpha 0.1", "GGLasso"),
        ("`GroupGraphLasso`", "speed_graph_group", "20 x 137, alpha 0.02", "GGLasso"),
    ):
        row = _row(*place)
        accuracy = "Excess objective ↓", *row["Excess: ours, peer's"].split(", ")
        yield f"{job}, {row.Case}", row.Ours, row.Peer, row["Peer's time"], row.Ratio, *accuracy
    ours, peer = (_row("speed_graph_automatic", n) for n in ("Ours", "`GroupSparseCovarianceCV`"))
    accuracy = "Held-out likelihood ↑", *(row["Held-out likelihood"] for row in (ours, peer))
    yield "`GroupGraphLasso`, defaults", ours.Time, "Nilearn", peer.Time, ours.Ratio, *accuracy


def _components():
    row = _row("speed_factors", "Rescaled PCA, 20 components, float64")
    accuracy = "Training scores' inflation ↓", *row["Inflation: ours, peer's"].split(", ")
    yield "`GeneralizablePCA`", row.Ours, "scikit-learn", row["Its time"], row.Ratio, *accuracy
    solvers = "Ours", "Picard, a plain call"
    ours, peer = (_row("speed_infomax", "64 x 300,000", solver) for solver in solvers)
    accuracy = "Likelihood ↑", ours.Likelihood, peer.Likelihood
    yield f"`InfomaxICA`, {ours.Data}", ours.Time, "Picard", peer.Time, peer.Ratio, *accuracy


def _arrays():
    for name, kinds in (
        ("Parafac", ("free", "non-negative")),
        ("Tucker", ("orthogonal", "non-negative")),
    ):
        for kind in kinds:
            row = _row(f"{name.lower()}_speed", f"{kind}, 6")
            pair = row["Ours to the default `tol`"], row.TensorLy.partition(" (")[0]
            ours, theirs = (float(time.removesuffix(" s")) for time in pair)
            accuracy = "Relative error ↓", row["Our error"], row["Its error"]
            yield f"`{name}`, {kind}", pair[0], "TensorLy", pair[1], times(theirs / ours), *accuracy
    row = _row("wavelet_speed")
    accuracy = "Difference from MNE ↓", row["Largest difference"], "0"
    yield "`wavelet_measure`", row.Ours, "MNE", row.MNE, row.Ratio, *accuracy


def write_overview():
    parts = _sources, _images, _graphs, _components, _arrays
    write_table(
        "overview", pd.DataFrame([row for part in parts for row in part()], columns=_COLUMNS)
    )


if __name__ == "__main__":
    write_overview()
