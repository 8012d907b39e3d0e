"""The MxNE objective built from MNE's public functions alone, to judge any estimate by."""

import mne
import numpy as np


def on_all_sources(stc, forward):
    """Fill in the zeros that MNE's sparse estimates leave out."""
    vertices = [space["vertno"] for space in forward["src"]]
    data = np.zeros((forward["nsource"], *stc.data.shape[1:]))
    data[np.concatenate(list(map(np.isin, vertices, stc.vertices)))] = stc.data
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

    def support(self, stc):
        return np.flatnonzero(self._norms(self.coefficients(stc)))

    def _norms(self, X):
        return np.linalg.norm(X.reshape(self.forward["nsource"], -1), axis=1)
