"""What ICA is compared with: plain NumPy versions of its two loops, and the EEGLAB recording."""

import mne
import numpy as np
from scipy.special import erfcx, expit

from mne_sparse.solvers.independent.infomax import unmix

from .sample import FOLDER


def read_eeglab():
    folder = FOLDER.parent / "eeglab"
    raw = mne.io.read_raw_eeglab(folder / "eeglab_data.set", preload=True, verbose="error")
    return raw.filter(1, None, verbose="error")


def infomax_gain(white, W):
    """Return the log-likelihood over a normal law's, at each source's best sign and scale."""
    sources, rng = white @ W.T, np.random.default_rng(0)
    own = [unmix((s / s.std())[:, None], rng, True, 1e-5, 100).gain for s in sources.T]
    return sum(own) + np.linalg.slogdet(W)[1] - np.log(sources.std(axis=0)).sum()


def tilted(prior, g, precision, rate=0.5):
    """Return the mean, the variance and log Z of the prior times exp(g s - precision s^2 / 2)."""
    if prior == "gaussian":
        v = np.full_like(g, 1 / (1 + precision))
        return g * v, v, (g**2 * v + np.log(v)) / 2
    if prior == "binary":
        odds = g - precision / 2 + np.log(rate / (1 - rate))
        m = expit(odds)
        return m, m * (1 - m), np.log1p(-rate) + np.logaddexp(0, odds)
    if prior == "exponential":
        return one_sided(g, precision, 1.0)
    (up, v_up, log_up), (down, v_down, log_down) = (
        one_sided(s * g, precision, np.sqrt(2)) for s in (1, -1)
    )
    share = expit(log_up - log_down)
    v = share * v_up + (1 - share) * (v_down + share * (up + down) ** 2)
    return share * up - (1 - share) * down, v, np.logaddexp(log_up, log_down) - np.log(2)


def one_sided(g, precision, rate):
    a = (g - rate) / np.sqrt(precision)
    scaled = erfcx(np.maximum(-a / np.sqrt(2), -25))
    b = np.sqrt(2 / np.pi) / scaled
    log_z = np.log(rate * np.sqrt(np.pi / 2 / precision) * scaled) + np.maximum(
        a**2 / 2 - 625, 0
    ) * (a > 0)
    return (a + b) / np.sqrt(precision), (1 - b * (a + b)) / precision, log_z


def mean_field(h, J, start, prior, tol):
    """Return the means, the summed linear response and the evidence. Settled samples drop out."""
    m, others, moving = start.T.copy(), J - np.diag(J.diagonal()), np.arange(len(h))
    g, v, log_z = np.empty((3, *m.shape))
    while len(moving):
        own, fields = m[:, moving], h.T[:, moving]
        for i in range(len(J)):
            g[i, moving] = field = fields[i] - others[i] @ own
            own[i], v[i, moving], log_z[i, moving] = tilted(prior, field, J[i, i])
        moved, m[:, moving] = abs(own - m[:, moving]).max(axis=0), own
        moving = moving[moved > tol]
    response = np.eye(len(J)) + v.T[:, :, None] * others
    evidence = np.sum(log_z + (h.T - g - others @ m / 2) * m, axis=0)
    evidence -= np.linalg.slogdet(response)[1] / 2 * (prior != "binary")
    return m.T, np.einsum("tij,jt->ij", np.linalg.inv(response), v), evidence


def recur(series, B):
    """Return s(t) = series(t) - sum_l s(t - l) B_l, which has to loop over the samples."""
    n_lags, count = len(B), series.shape[1]
    out, oldest_first = np.vstack([np.zeros((n_lags, count)), series]), B[::-1].reshape(-1, count)
    for t in range(len(series)):
        out[t + n_lags] -= out[t : t + n_lags].ravel() @ oldest_first
    return out[n_lags:]


def convolutive(X, A, h):
    """Return the loss and its derivatives in A and h. Only the two recursions loop over samples."""
    (n, width), (n_lags, count, _), n_taps = X.shape, A.shape, h.shape[1]
    P = np.linalg.pinv(A[0])
    B = A[1:] @ P

    def past(series, lag):
        return np.pad(series, ((lag, 0), (0, 0)))[:n]

    s = recur(X @ P, B)
    history = np.hstack([past(s, lag) for lag in range(n_lags)])
    z, e = sum(past(s, m) * h[:, m] for m in range(n_taps)), X - history @ A.reshape(-1, width)
    noise, score = np.sum(e**2) / n / (width - count) if width > count else 1.0, np.tanh(z)
    loss = np.sum(np.log(np.pi * np.cosh(z))) / n + np.linalg.slogdet(A[0] @ A[0].T)[1] / 2
    loss += (width - count) * np.log(2 * np.pi * np.e * noise) / 2
    pull = sum(past(score[::-1], m) * h[:, m] for m in range(n_taps))
    pull -= sum(past(e[::-1] @ A[lag].T / noise, lag) for lag in range(1, n_lags))
    g = recur(pull, B.mT)[::-1]
    dA = -(history.T @ (e / noise + g @ P.T)).reshape(A.shape) / n
    dA[0] += P.T + np.linalg.solve(A[0] @ A[0].T, g.T @ e) / n
    return loss, dA, np.transpose([np.mean(score * past(s, m), axis=0) for m in range(n_taps)])
