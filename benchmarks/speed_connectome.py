"""Time the graphical lassos: ``python -m benchmarks.speed_connectome [PART]``."""

import contextlib
import io
import warnings
from functools import partial
from time import perf_counter

import numpy as np
from nilearn import connectome
from sklearn import covariance
from sklearn.preprocessing import scale

import mne_sparse
from mne_sparse import simulation
from mne_sparse.connectome import GraphLasso, GroupGraphLasso, compare_estimators, find_communities
from mne_sparse.solvers.threads import one_blas_thread

from . import fmri, graphs
from .measure import in_new_process, peak_megabytes, race, run_parts, seconds, times, write_table

# A peer succeeds once its objective is within this of the minimum, for each region.
_CLOSE = 1e-5
_TOLERANCES = 10.0 ** -np.arange(2, 10)
_GIVE_UP_SECONDS = 30
_FIRST_FIT = """
from time import perf_counter
from benchmarks import fmri
series = fmri.read_abide(slice(1))[0]
start = perf_counter()
from mne_sparse.connectome import GraphLasso
GraphLasso(verbose="error").fit(series)
print(perf_counter() - start)
"""


@contextlib.contextmanager
def quiet():
    # Every peer is quicker on one BLAS thread than on two.
    with (
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stdout(io.StringIO()),
        one_blas_thread(),
    ):
        yield


def group_peers(subjects, alpha):
    from gglasso.solver.admm_solver import ADMM_MGL

    C = graphs.correlations(subjects)[0]
    start = np.array([np.eye(C.shape[1])] * len(C))
    return {
        "Nilearn": lambda tol: connectome.group_sparse_covariance(subjects, alpha, tol=tol)[1].T,
        "GGLasso": lambda tol: ADMM_MGL(
            C, 1e-12, alpha * len(C), "GGL", start, tol=tol / 10, rtol=tol
        )[0]["Theta"],
    }


def single_peers(subjects, alpha):
    import skein_glm
    import skglm
    from gglasso.solver.single_admm_solver import block_SGL

    series, C = subjects[0], graphs.correlations(subjects)[0][0]
    skglm.GraphicalLasso(0.5).fit(series[:, :5])
    peers = {
        "scikit-learn": lambda tol: covariance.GraphicalLasso(alpha, tol=tol, enet_tol=tol),
        "skglm": lambda tol: skglm.GraphicalLasso(alpha, tol=tol, inner_tol=tol),
        "skein-glm": lambda tol: skein_glm.GraphicalLasso(
            alpha, diag_offset=0.0, tol=tol, inner_tol=tol / 100
        ),
    }
    return {
        name: lambda tol, make=make: make(tol).fit(series).precision_[None]
        for name, make in peers.items()
    } | {
        "GGLasso": lambda tol: block_SGL(C, alpha, np.eye(len(C)), tol=tol / 10, rtol=tol)["Theta"][
            None
        ]
    }


def loosest(peer, excess):
    """Return the peer at the loosest tolerance that succeeds, or else why there is none."""
    outcome = "raises"
    for tol in _TOLERANCES:
        start = perf_counter()
        with contextlib.suppress(FloatingPointError, np.linalg.LinAlgError, ValueError):
            if (above := excess(peer(tol))) <= _CLOSE:
                return partial(peer, tol), above
            outcome = "indefinite" if above == np.inf else f"{above:.0e} above"
        if (taken := perf_counter() - start) > _GIVE_UP_SECONDS:
            return None, f"{outcome} after {seconds(taken)}"
    return None, outcome


def contest(case, subjects, alpha, peers, targets):
    subjects = list(map(scale, subjects))
    C, w = graphs.correlations(subjects)
    exact = GroupGraphLasso(alpha, tol=1e-11).fit(subjects).precisions_

    def excess(K):
        return (graphs.objective(K, C, w, alpha) - graphs.objective(exact, C, w, alpha)) / len(C[0])

    def ours():
        if len(subjects) == 1:
            return GraphLasso(alpha).fit(subjects[0]).precision_[None]
        return GroupGraphLasso(alpha).fit(subjects).precisions_

    for name, peer in peers(subjects, alpha).items():
        row = {"Case": f"{case}, alpha {alpha}", "Peer": name}
        with quiet():
            call, above = loosest(peer, excess)
            taken = race(ours, call) if call else None
        if taken is None:
            yield row | {"Peer's time": above}
            continue
        yield row | {
            "Peer's time": seconds(taken[1]),
            "Ours": seconds(taken[0]),
            "Ratio": times(taken[1] / taken[0]),
            "Target": targets.get(name, "2x"),
            "Excess: ours, peer's": f"{excess(ours()):.0e}, {above:.0e}",
        }


def group():
    subjects, rows = fmri.read_abide(slice(20), 137), []
    for alpha in (0.05, 0.02):
        rows += contest("20 x 137", subjects, alpha, group_peers, {"Nilearn": "10x"})
    write_table("speed_graph_group", rows)


def single():
    large = simulation.simulate_population(
        n_subjects=1, n_regions=1000, n_volumes=600, n_communities=20
    )
    cases = [("200 regions", fmri.read_abide(slice(1)), alpha) for alpha in (0.3, 0.1, 0.02)]
    cases += [("1,000 regions", large.series, alpha) for alpha in (0.2, 0.1)]
    rows = [row for case in cases for row in contest(*case, single_peers, {})]
    write_table("speed_graph_single", rows)


def automatic():
    subjects = fmri.read_abide(slice(10), 60)
    train, tests = [series[:140] for series in subjects], [series[140:] for series in subjects]
    scaled = list(map(scale, train))
    peer, ours = connectome.GroupSparseCovarianceCV(), GroupGraphLasso()
    plain = GroupGraphLasso(shrinkage=0)
    with quiet():
        taken = race(*(partial(model.fit, scaled) for model in (peer, ours, plain)))
    models = {
        "`GroupSparseCovarianceCV`": GroupGraphLasso(peer.alpha_),
        "Ours": ours,
        "Ours, `shrinkage=0`": plain,
    }
    rows = [
        {"Estimator": name, "Time": seconds(own), "Ratio": times(taken[0] / own)}
        | {"Held-out likelihood": f"{model.fit(train).score(tests):.2f}"}
        | {"Density": f"{model.density_:.0%}"}
        for (name, model), own in zip(models.items(), taken, strict=True)
    ]
    write_table("speed_graph_automatic", rows)


def scaling():
    made = simulation.simulate_population(
        n_subjects=200, n_regions=400, n_volumes=300, n_communities=10, bandwidth=0.4
    )
    rows = []
    for count in (20, 50, 200):
        model = GroupGraphLasso(0.15 / np.sqrt(count))
        call = partial(model.fit, made.series[:count])
        row = {
            "Subjects": count,
            "Time": seconds(race(call)[0]),
            "Density": f"{model.density_:.1%}",
        }
        row["Peak memory"] = f"{peak_megabytes(call)} MB"
        start = perf_counter()
        peak = peak_megabytes(partial(GroupGraphLasso().fit, made.series[:count]))
        rows.append(row | {"Automatic": seconds(perf_counter() - start), "Its peak": f"{peak} MB"})
    write_table("scaling_graph", rows)


def interfaces():
    subjects, made = fmri.read_abide(), simulation.simulate_population(n_regions=100)
    model, imgs = GroupGraphLasso(density=0.1).fit(subjects[:20]), made.imgs
    found, atlas = find_communities(model), fmri.ABIDE / "cc200_atlas_2mm.nii.gz"
    measure = connectome.ConnectivityMeasure(GraphLasso(0.1), kind="partial correlation")
    cases = {
        "Defaults, 20 subjects": partial(GroupGraphLasso().fit, subjects[:20]),
        "The same, `n_jobs=2`": partial(GroupGraphLasso(n_jobs=2).fit, subjects[:20]),
        "`density=0.1`, 20 subjects": partial(model.fit, subjects[:20]),
        "`transfer` of 20 others": partial(model.transfer, subjects[20:]),
        "`ConnectivityMeasure`, 40 subjects, alpha 0.1": partial(measure.fit_transform, subjects),
        "`compare_estimators`, 20 subjects": partial(compare_estimators, subjects[:20]),
        "`find_communities`": partial(find_communities, model),
        "`plot` of them, with the atlas": partial(mne_sparse.plot, found, atlas=atlas, show=False),
        "Defaults, 10 simulated images, 100 regions": partial(
            GroupGraphLasso(mask=made.atlas).fit, imgs
        ),
        "Defaults, one subject": partial(GraphLasso().fit, subjects[0]),
    }
    rows = [
        {"Call": name, "Time": seconds(race(call)[0]), "Peak memory": f"{peak_megabytes(call)} MB"}
        for name, call in cases.items()
    ]
    for name, compiled in (("The same, first call", True), ("With nothing compiled yet", False)):
        rows.append({"Call": name, "Time": seconds(in_new_process(_FIRST_FIT, compiled=compiled))})
    write_table("interfaces_graph", rows)


if __name__ == "__main__":
    run_parts(group, single, automatic, scaling, interfaces)
