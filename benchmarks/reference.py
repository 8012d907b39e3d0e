"""The objectives, built from MNE's public functions alone, to judge any estimate by."""

import re
from contextlib import redirect_stdout
from io import StringIO

import mne
import numpy as np
from scipy.optimize import brentq


def on_all_sources(stc, forward):
    """Fill in the zeros that MNE's sparse estimates leave out."""
    vertices = [space["vertno"] for space in forward["src"]]
    data = np.zeros((forward["nsource"], *stc.data.shape[1:]))
    data[np.concatenate(list(map(np.isin, vertices, stc.vertices, strict=True)))] = stc.data
    return type(stc)(data, vertices, stc.tmin, stc.tstep, stc.subject)


class Reference:
    def __init__(self, evoked, forward, noise_cov, loose="auto", depth=0.8):
        bads = {*evoked.info["bads"], *noise_cov["bads"]}
        names = [name for name in forward.ch_names if name in set(evoked.ch_names) - bads]
        evoked = evoked.copy().pick(names)
        forward = mne.pick_channels_forward(forward, names)
        forward = mne.convert_forward_solution(forward, surf_ori=True, force_fixed=loose == 0)
        prior = mne.forward.compute_orient_prior(forward, loose)
        if depth:
            prior *= mne.forward.compute_depth_prior(
                forward, evoked.info, depth, None, "whiten", "fro", noise_cov
            )
        whitener, _ = mne.cov.compute_whitener(noise_cov, evoked.info, pca=True)
        self.forward, self.deviations = forward, np.sqrt(prior)
        self.n_orient = len(prior) // forward["nsource"]
        self.G = whitener @ forward["sol"]["data"] * self.deviations
        self.M = whitener @ evoked.data
        self.lam_max = self._norms(self.G.T @ self.M).max()

    def coefficients(self, stc):
        """Return X for a vector estimate or, with fixed orientations, a signed one."""
        data = on_all_sources(stc, self.forward).data
        if self.n_orient == 3:
            data = (self.forward["source_nn"].reshape(-1, 3, 3) @ data).reshape(-1, data.shape[-1])
        return data / self.deviations[:, None]

    def objective(self, stc, alpha):
        X = self.coefficients(stc)
        penalty = alpha / 100 * self.lam_max * self._norms(X).sum()
        return np.sum((self.M - self.G @ X) ** 2) / 2 + penalty

    def evidence(self, stc, alpha):
        """Return what gamma-MAP minimises, at the variances whose posterior mean ``stc`` is."""
        X, active = self.coefficients(stc), self.support(stc)
        variances = np.zeros(self.forward["nsource"])
        pulls = self._norms(self.G.T @ (self.M - self.G @ X))
        variances[active] = alpha * self._norms(X)[active] / pulls[active]
        C = alpha * np.eye(len(self.M)) + self.G * np.repeat(variances, self.n_orient) @ self.G.T
        misfit = np.vdot(self.M, np.linalg.solve(C, self.M)) / self.M.shape[1]
        return misfit + np.linalg.slogdet(C / alpha)[1]

    def time_frequency_objective(self, fit):
        """Return TF-MxNE's objective at the coefficients of a convex fit, not debiased."""
        n_times, share = self.M.shape[1], len(fit.wsize) ** -0.5
        n_left, n_right = (int(length / np.diff(fit.times)[0] + 1e-9) for length in fit.window)
        M = self.M.copy()
        M[:, :n_left] *= np.hanning(2 * n_left)[:n_left]
        M[:, n_times - n_right :] *= np.hanning(2 * n_right)[n_right:]

        active = self.support(fit.stc)
        rows = (self.n_orient * active[:, None] + np.arange(self.n_orient)).ravel()
        axes = self.forward["source_nn"][rows].reshape(-1, self.n_orient, 3)
        axes = axes / self.deviations[rows].reshape(-1, self.n_orient, 1)
        grids = [np.einsum("jox,jxfs->jofs", axes, grid) for grid in fit.coefficients]
        X = share * sum(
            mne.time_frequency.istft(grid.reshape(len(rows), *grid.shape[2:]), step, n_times)
            for grid, step in zip(grids, fit.tstep, strict=True)
        )
        penalty = 0.0
        for j in range(len(active)):
            sizes = _two_sided([grid[j] for grid in grids])
            penalty += fit.l1_ratio * sizes.sum() + (1 - fit.l1_ratio) * np.linalg.norm(sizes)

        U, lam_max = (self.G.T @ M).reshape(-1, self.n_orient, n_times), 0.0
        bounds = self._norms(U)
        for j in np.argsort(-bounds):
            if bounds[j] < lam_max:
                break
            pairs = zip(fit.wsize, fit.tstep, strict=True)
            sizes = _two_sided([share * mne.time_frequency.stft(U[j], *pair) for pair in pairs])
            lam_max = max(lam_max, _dual_norm(sizes, fit.l1_ratio))
        return np.sum((M - self.G[:, rows] @ X) ** 2) / 2 + fit.alpha / 100 * lam_max * penalty

    def support(self, stc):
        return np.flatnonzero(self._norms(self.coefficients(stc)))

    def _norms(self, X):
        return np.linalg.norm(X.reshape(self.forward["nsource"], -1), axis=1)


def peer_tf_mixed_norm(*inputs, **options):
    """Return MNE's TF-MxNE estimate and its objective, which only its log tells."""
    with redirect_stdout(StringIO()) as log:
        stc = mne.inverse_sparse.tf_mixed_norm(*inputs, **options, verbose="info")
    return stc, float(re.findall(r"p_obj ([\d.]+)", log.getvalue())[-1])


def _two_sided(grids):
    """List the moduli over orientations of one source's atoms, negative frequencies included."""
    sizes = [np.linalg.norm(grid, axis=0) for grid in grids]
    return np.concatenate([np.r_[part, part[1:-1]].ravel() for part in sizes])


def _dual_norm(sizes, l1_ratio):
    def excess(t):
        return np.linalg.norm(np.maximum(sizes - t * l1_ratio, 0)) - t * (1 - l1_ratio)

    top = 2 * np.linalg.norm(sizes)
    return brentq(excess, 0, top, xtol=1e-15 * top, rtol=1e-15)
