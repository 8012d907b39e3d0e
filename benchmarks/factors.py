"""What the factor models are compared with: the plain loops, and other models' maps."""

import warnings

import numpy as np
from nilearn.glm.first_level import FirstLevelModel
from nilearn.masking import apply_mask, unmask
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from mne_sparse import evaluation


def leave_one_out(X, count, form, samples=None):
    """Return the variances from an SVD for each sample; ``span`` is the talk's loop."""
    U, s, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    Q, squares = (U * s)[:, s > 1e-9 * s[0]], np.zeros(count)
    for j in range(len(X)) if samples is None else samples:
        squares += left_out(Q, j, form)[:count] ** 2
    return squares / (len(X) - 1)


def left_out(Q, j, form):
    others = np.delete(Q, j, axis=0)
    _, sizes, B = np.linalg.svd(others - others.mean(axis=0), full_matrices=False)
    B = B[sizes > 1e-9 * sizes[0]]
    z = B @ (Q[j] - others.mean(axis=0))
    return z @ B if form == "span" else z


def npairs_loop(X, y, splits, orders, *, shares_pca=True, solver="full"):
    """Prediction, reproducibility and Z of two classes, as (splits, orders), from scikit-learn."""
    P, r = np.zeros((2, len(splits), len(orders)))
    z = np.zeros((len(orders), X.shape[1]))
    for i, split in enumerate(splits):
        maps = np.empty((2, *z.shape))
        for own, (train, test) in zip(maps, (split, split[::-1]), strict=True):
            for k, order in enumerate(orders):
                if not (shares_pca and k):
                    pca = PCA(max(orders) if shares_pca else order, svd_solver=solver)
                    seen, unseen = pca.fit_transform(X[train]), pca.transform(X[test])
                fisher = LinearDiscriminantAnalysis().fit(seen[:, :order], y[train])
                posteriors = fisher.predict_proba(unseen[:, :order])
                P[i, k] += posteriors[fisher.classes_ == y[test, None]].mean() / 2
                own[k] = fisher.coef_[0] @ pca.components_[:order]
        a, b = maps / maps.std(axis=2, keepdims=True)
        r[i] = np.mean(a * b, axis=1) - a.mean(axis=1) * b.mean(axis=1)
        z += (a + b) / (a - b).std(axis=1, keepdims=True) / len(splits)
    return P, r, z


def member_maps(made):
    """Return the maps of five models of one simulated block design."""
    glm = FirstLevelModel(t_r=made.t_r, mask_img=made.mask_img, reports=False)
    with warnings.catch_warnings(action="ignore"):
        glm.fit(made.imgs, [made.events] * len(made.imgs))
        maps = {"GLM": glm.compute_contrast("task")}
    runs = [apply_mask(img, made.mask_img) for img in made.imgs]
    X = np.concatenate([run - run.mean(axis=0) for run in runs])
    weights = {
        "Canonical variates": evaluation.CanonicalVariates().fit(X, made.y, groups=made.runs).maps_,
        "Logistic regression": LogisticRegression(alpha=100).fit(X, made.y).coef_[0],
        "Difference of means": X[made.y == "task"].mean(axis=0) - X[made.y == "rest"].mean(axis=0),
        "Random forest": RandomForestClassifier(random_state=0).fit(X, made.y).feature_importances_,
    }
    return maps | {name: unmask(one, made.mask_img) for name, one in weights.items()}
