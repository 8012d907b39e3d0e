"""The fixed-orientation solver alone, beside skglm, scikit-learn and MNE."""

from functools import partial

import numpy as np
import skglm
from mne.inverse_sparse.mxne_optim import mixed_norm_solver
from sklearn import linear_model

from mne_sparse.solvers import L1, L21, working_set

from .measure import fastest, race, seconds, times

# A peer runs at its loosest tolerance that comes this close to our objective.
ACCURACY = 1e-6


def skglm_l21(G, M, lam, tol):
    model = skglm.MultiTaskLasso(lam / len(G), fit_intercept=False, tol=tol * lam / len(G))
    return model.fit(G, M).coef_.T


def skglm_l1(G, M, lam, tol):
    model = skglm.Lasso(lam / len(G), fit_intercept=False, tol=tol * lam / len(G), warm_start=True)
    return np.column_stack([model.fit(G, column).coef_.copy() for column in M.T])


def sklearn_fit(estimator, G, M, lam, tol):
    model = estimator(lam / len(G), fit_intercept=False, tol=tol, max_iter=100_000)
    return model.fit(G, M).coef_.T


def mne_l21(G, M, lam, tol):
    X, active, _ = mixed_norm_solver(M, G, lam, tol=tol * np.sum(M**2), debias=False)
    dense = np.zeros((G.shape[1], M.shape[1]))
    dense[active] = X
    return dense


PEERS = {
    L21(): {
        "skglm": skglm_l21,
        "scikit-learn": partial(sklearn_fit, linear_model.MultiTaskLasso),
        "MNE": mne_l21,
    },
    L1(): {"skglm": skglm_l1, "scikit-learn": partial(sklearn_fit, linear_model.Lasso)},
}


def loosest_call(peer, G, M, lam, penalty, best):
    for tol in np.logspace(-1, -10, 10):
        X = peer(G, M, lam, tol)
        if np.sum((M - G @ X) ** 2) / 2 + lam * penalty.value(X) <= best * (1 + ACCURACY):
            return partial(peer, G, M, lam, tol)
    raise RuntimeError(f"{peer} did not reach the objective.")


def race_solvers(G, M):
    G, M = np.asfortranarray(G / np.linalg.norm(G, axis=0).max()), np.asfortranarray(M)
    floor = fastest(lambda: G.T @ M)
    rows = []
    for penalty, alphas in ((L21(), (80, 60, 40, 20)), (L1(), (60, 20))):
        for alpha in alphas:
            lam = alpha / 100 * penalty.dual_norm(G.T @ M)
            call = partial(working_set, G, M, lam, penalty)
            best = call().objective
            peers = PEERS[penalty]
            rivals = [loosest_call(peer, G, M, lam, penalty, best) for peer in peers.values()]
            ours, *theirs = race(call, *rivals)
            rows.append(
                {
                    "Case": f"{type(penalty).__name__.lower()}, alpha {alpha}",
                    "Ours": seconds(ours),
                    **dict(zip(peers, map(seconds, theirs), strict=True)),
                    "Ratio to the fastest": times(min(theirs) / ours),
                    "Target": "" if penalty.per_sample else "2x",
                    "Ours / floor": times(ours / floor),
                }
            )
    return rows
