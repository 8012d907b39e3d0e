"""For the benchmarks and the tests of connectomes: judges, and the known answers."""

import numpy as np
from sklearn.covariance import LedoitWolf, log_likelihood
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler, scale

from mne_sparse.connectome import GraphLasso, GroupGraphLasso

from . import fmri

#: Log-likelihood and filling, from scikit-learn and Nilearn.
KNOWN = {
    "Ledoit-Wolf, each subject": (-146.4, 1.0),
    "Ledoit-Wolf, pooled": (-111.6, 1.0),
    "l2 at 0.5, each subject": (-114.8, 1.0),
    "l2 at 0.15, pooled": (-111.9, 1.0),
    "l1 at 0.2, each subject": (-111.5, 0.16),
    "l1 at 0.03, pooled": (-110.5, 0.35),
    "l21 at 0.0275": (-108.4, 0.52),
    "0.3 subject + 0.7 mean + 0.05 I": (-105.7, 1.0),
}


def correlations(subjects):
    """Return the subjects' correlations, and their shares of the volumes."""
    lengths = np.array([len(series) for series in subjects])
    return np.array([np.corrcoef(series.T) for series in subjects]), lengths / lengths.sum()


def objective(K, C, w, lam):
    """Return the l21 objective, which is infinite unless K is positive definite."""
    if not np.isfinite(K).all() or (values := np.linalg.eigvalsh(K)).min() <= 0:
        return np.inf
    norms = np.linalg.norm(K, axis=0) * (1 - np.eye(K.shape[1]))
    fit = np.sum(K * C, axis=(1, 2)) - np.log(values).sum(axis=1)
    return w @ fit + np.sum(np.where(norms > 0, lam, 0) * norms)


def violation(K, C, w, lam):
    """Return how far the optimality conditions are from holding, in units of correlation."""
    pull = (np.linalg.inv(K) - C) * w[:, None, None]
    norms, lam = np.linalg.norm(K, axis=0), lam * (1 - np.eye(K.shape[1]))
    on_edges = np.linalg.norm(pull - lam * K / np.where(norms > 0, norms, 1), axis=0)
    worst = np.where(norms > 0, on_edges, np.linalg.norm(pull, axis=0) - lam).max()
    return worst / np.linalg.norm(w)


def abide_table():
    """Fit 117 volumes of 20 subjects and 100 regions, and score the other 59."""
    subjects = fmri.read_abide(slice(20), 100)
    scaled = [StandardScaler().fit(series[:117]).transform(series) for series in subjects]
    train, tests = [series[:117] for series in scaled], [series[117:] for series in scaled]
    C, pooled, identity = correlations(train)[0], np.concatenate(train), np.eye(100)
    precisions = [
        [LedoitWolf().fit(series).precision_ for series in train],
        [LedoitWolf().fit(pooled).precision_] * 20,
        np.linalg.inv(C + 0.5 * identity),
        [np.linalg.inv(C.mean(axis=0) + 0.15 * identity)] * 20,
        [GraphLasso(0.2).fit(series).precision_ for series in train],
        [GraphLasso(0.03).fit(pooled).precision_] * 20,
        GroupGraphLasso(0.0275).fit(train).precisions_,
        np.linalg.inv(0.3 * C + 0.7 * C.mean(axis=0) + 0.05 * identity),
    ]
    off = identity == 0
    scatters = [test.T @ test / len(test) for test in tests]
    return {
        name: (
            np.mean(list(map(log_likelihood, scatters, K, strict=True))),
            np.mean(np.array(K)[:, off] != 0),
        )
        for name, K in zip(KNOWN, precisions, strict=True)
    }


def netsim_aucs(first=0):
    """Return the edge AUC of the defaults from 5 subjects of 50 volumes."""
    series, truth = fmri.read_netsim()
    subjects, pairs = list(map(scale, series[first : first + 5, :50])), np.triu_indices(15, 1)

    def auc(partial_correlations):
        return roc_auc_score(truth[pairs], np.linalg.norm(partial_correlations, axis=0)[pairs])

    return {
        "l1, each subject": np.mean(
            [auc([GraphLasso().fit(one).partial_correlation_]) for one in subjects]
        ),
        "l21": auc(GroupGraphLasso(shrinkage=0).fit(subjects).partial_correlations_),
        "l21 + shrinkage": auc(GroupGraphLasso().fit(subjects).partial_correlations_),
    }
