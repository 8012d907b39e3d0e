"""The posterior of noisy sources, one at a time.

With J = A Sigma^-1 A' and h = A Sigma^-1 x, the posterior of source i is p(s) exp(g s - l s^2 / 2)
over Z, where l = J_ii, g = h_i - sum_(j != i) J_ij m_j, and m are the posterior means. Their
variances v give the covariance by linear response, (diag(1 / v) + Jo)^-1, where Jo is J without its
diagonal.

A sample's log-likelihood is at least log N(x; 0, Sigma) + sum log Z + (h - g)'m - m'Jo m / 2. That
ignores the correlations, which add -log det(I + diag(v) Jo) / 2: exactly for normal sources, and
nearly for any prior with one mode.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Indices
from ..kernels import kernel
from .tilted import binary, mixed, one_sided, tailed_normalisers, two_sided, weigh_gaussians

#: The first three have one mode. All have unit variance, but for binary sources of 0 or 1.
PRIORS = "laplace", "exponential", "gaussian", "binary", "mixture"
_LAPLACE, _EXPONENTIAL, _GAUSSIAN, _BINARY = range(4)
# Samples go through side by side, since each step of one must wait for the last.
_BLOCK, _MAX_SWEEPS, _LEAST_PIVOT = 256, 2000, 1e-9
# The product of this many normalisers cannot overflow.
_FACTORS = 8


class Posterior(NamedTuple):
    """The means; the sum of the covariances; each sample's log p, less log N(x; 0, Sigma).

    ``moments`` are the sums of 1, s and s^2 in each Gaussian of each source: (3, sources, parts).
    """

    means: Array
    covariance: Array
    evidence: Array
    moments: Array
    n_unsettled: int


def mean_field(
    h: Array, J: Array, start: Array, prior: str, shape: Array, responds: bool, tol: float
) -> Posterior:
    """Sweep until no mean moves by ``tol``.

    ``shape`` is the weights, means and variances of mixtures, as (3, sources, parts). A binary
    source has two parts, at 0 and 1.
    """
    code, own, others = PRIORS.index(prior), J.diagonal().copy(), J - np.diag(J.diagonal())
    laws = np.array(shape.transpose(1, 0, 2), float, order="C")
    means, covariance, moments = (
        np.array(start, float, order="C"),
        np.zeros_like(J),
        np.zeros_like(laws),
    )
    evidence, n_unsettled, h = np.empty(len(h)), 0, np.ascontiguousarray(h)
    for first in range(0, len(h), _BLOCK):
        part = slice(first, first + _BLOCK)
        state, order, n_moving = _settle(h[part], means[part], own, others, code, laws, tol)
        bound = _bound(state, own, others, code, laws, moments)
        correction = _add_covariances(state[3], others, responds, covariance)
        evidence[part][order] = bound + correction * (code <= _GAUSSIAN)
        n_unsettled += n_moving
    return Posterior(means, covariance, evidence, moments.transpose(1, 0, 2), n_unsettled)


@kernel
def _settle(
    h: Array, means: Array, own: Array, others: Array, prior: int, laws: Array, tol: float
) -> tuple[Array, Indices, int]:
    """Update the means. Return h, g, m and v as (4, sources, samples), in the order of settling."""
    size, count = h.shape
    state, order, moving = np.empty((4, count, size)), np.arange(size), size
    new, moved, work = np.empty(size), np.empty(size), np.empty((2 * laws.shape[2] + 2, size))
    for n in range(size):
        for i in range(count):
            state[0, i, n], state[2, i, n] = h[n, i], means[n, i]
    for _ in range(_MAX_SWEEPS):
        moved[:] = 0
        for i in range(count):
            g, m, v = state[1, i, :moving], state[2, i], state[3, i]
            for n in range(moving):
                g[n] = state[0, i, n]
            for j in range(count):
                weight = others[i, j]
                for n in range(moving):
                    g[n] -= weight * state[2, j, n]
            if prior == _LAPLACE:
                two_sided(g, own[i] ** -0.5, new, v)
            elif prior == _EXPONENTIAL:
                one_sided(g, own[i] ** -0.5, new, v)
            elif prior == _BINARY:
                binary(g, own[i], laws[i, 0, 1], new, v)
            else:
                mixed(g, own[i], laws[i], work, new, v)
            for n in range(moving):
                change = abs(new[n] - m[n])
                moved[n], m[n] = change if change > moved[n] else moved[n], new[n]
        moving = _retire(state.reshape(4 * count, size), order, moved[:moving], tol)
        if not moving:
            break
    for n in range(size):
        for i in range(count):
            means[order[n], i] = state[2, i, n]
    return state, order, moving


@kernel
def _retire(rows: Array, order: Indices, moved: Array, tol: float) -> int:
    """Swap the settled samples to the end, and return the number of the others."""
    first, last = 0, len(moved) - 1
    while True:
        while first <= last and moved[first] > tol:
            first += 1
        while first <= last and not moved[last] > tol:
            last -= 1
        if first > last:
            return first
        for row in range(len(rows)):
            rows[row, first], rows[row, last] = rows[row, last], rows[row, first]
        order[first], order[last] = order[last], order[first]
        first, last = first + 1, last - 1


@kernel
def _bound(
    state: Array, own: Array, others: Array, prior: int, laws: Array, moments: Array
) -> Array:
    """Return each sample's bound, and add the moments in each Gaussian."""
    _, count, size = state.shape
    logs, factors, work = np.zeros(size), np.ones(size), np.empty((2 * laws.shape[2] + 2, size))
    for i in range(count):
        h, g, m = state[0, i], state[1, i], state[2, i]
        for n in range(size):
            logs[n] += (h[n] - g[n]) * m[n]
        for j in range(i):
            weight = others[i, j]
            for n in range(size):
                logs[n] -= weight * m[n] * state[2, j, n]
        if prior <= _EXPONENTIAL:
            tailed_normalisers(g, own[i] ** -0.5, prior == _LAPLACE, logs, factors)
        else:
            weigh_gaussians(g, own[i], laws[i], work)
            _add_moments(work, laws[i, 2] / (1 + own[i] * laws[i, 2]), moments[i])
            for n in range(size):
                logs[n], factors[n] = logs[n] + work[-2, n], factors[n] * work[-1, n]
        if (count - 1 - i) % _FACTORS == 0:
            for n in range(size):
                logs[n], factors[n] = logs[n] + np.log(factors[n]), 1.0
    return logs


@kernel
def _add_moments(work: Array, variances: Array, moments: Array) -> None:
    for q in range(len(variances)):
        weights, means, size, first, second = work[2 * q], work[2 * q + 1], 0.0, 0.0, 0.0
        for n in range(len(weights)):
            size += weights[n]
            first += weights[n] * means[n]
            second += weights[n] * means[n] ** 2
        moments[0, q] += size
        moments[1, q] += first
        moments[2, q] += second + size * variances[q]


@kernel
def _add_covariances(v: Array, others: Array, responds: bool, total: Array) -> Array:
    """Add each sample's covariance, and return its share of the log-likelihood.

    The linear response grows one source at a time. Where it is not positive definite, v stands in.
    """
    count, size = v.shape
    chi, pulls = np.empty((count * (count + 1) // 2, size)), np.empty((count, size))
    left, determinants = np.empty(size), np.full(size, 1.0 * responds)
    for k in range(count * responds):
        left[:], pulls[:k] = 1, 0
        for i in range(k):
            for j in range(k):
                row, weight = max(i, j) * (max(i, j) + 1) // 2 + min(i, j), others[k, j]
                for n in range(size):
                    pulls[i, n] += chi[row, n] * weight
            weight = others[k, i]
            for n in range(size):
                left[n] -= v[k, n] * pulls[i, n] * weight
        last = k * (k + 1) // 2
        for n in range(size):
            is_definite = left[n] > _LEAST_PIVOT
            determinants[n] *= left[n] if is_definite else 0.0
            chi[last + k, n] = v[k, n] / left[n] if is_definite else 0.0
        for i in range(k):
            for n in range(size):
                chi[last + i, n] = -chi[last + k, n] * pulls[i, n]
            for j in range(i + 1):
                row = i * (i + 1) // 2 + j
                for n in range(size):
                    chi[row, n] -= chi[last + i, n] * pulls[j, n]
    for i in range(count):
        for j in range(i + 1):
            row, part, naive = i * (i + 1) // 2 + j, 0.0, 1.0 * (i == j)
            for n in range(size):
                part += chi[row, n] if determinants[n] > 0 else naive * v[i, n]
            total[i, j] = total[j, i] = total[i, j] + part
    for n in range(size):
        left[n] = -np.log(determinants[n]) / 2 if determinants[n] > 0 else 0.0
    return left
