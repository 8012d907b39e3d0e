"""Maximum-likelihood ICA of white data, by Picard's algorithm in single precision.

With y = W z, the loss of a sample is -log|det W| + sum_i (c y_i^2 / 2 + sign_i log cosh y_i).
Extended Infomax has c = 1 and a sign for each source, -1 if it is sub-Gaussian; plain Infomax has
c = 0 and signs of 1. Steps are relative, W <- (I + E) W. Were the sources independent, the Hessian
would couple only E_ij and E_ji, and that approximation is what L-BFGS starts from.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ..arrays import Array
from ..kernels import kernel
from ..quasi_newton import descend
from ..threads import one_blas_thread

# The integrals of exp(-y^2 / 2) over and times cosh y.
_GRID = np.linspace(-12, 12, 241)
_SUPER, _SUB = (np.trapezoid(np.exp(-(_GRID**2) / 2) * np.cosh(_GRID) ** p, _GRID) for p in (-1, 1))
_CHUNK_VALUES, _LEAST_CURVATURE, _MOST_FLIPS, _EVIDENCE = 2**16, 0.01, 4, 0.5
# A subsample needs this many samples for each source, and is solved to within its own error.
_SAMPLES_PER_SOURCE, _THINNING, _SHARE_OF_ERROR = 100, 4, 0.5


@dataclass(frozen=True)
class Unmixing:
    """W, and each source's density."""

    W: Array
    signs: Array
    extended: bool
    loss: float = np.nan
    n_iter: int = 0

    @property
    def constant(self) -> float:
        """The log of the densities' normalisers."""
        sizes = np.where(self.signs > 0, _SUPER, _SUB) if self.extended else np.pi * self.signs
        return float(np.log(sizes).sum())

    @property
    def gain(self) -> float:
        """The mean log-likelihood of the training samples, less that under a normal law."""
        return len(self.W) * np.log(2 * np.pi * np.e) / 2 - self.loss - self.constant

    def log_likelihoods(self, white: Array) -> Array:
        """Return the log-likelihood of each row."""
        y = white @ self.W.T
        terms = log_cosh(y) @ self.signs + self.extended * np.einsum("ij,ij->i", y, y) / 2
        return np.linalg.slogdet(self.W)[1] - terms - self.constant

    def resized(self, count: int) -> Unmixing:
        """Return a start for the first ``count`` white channels."""
        own = len(self.W)
        if count >= own:
            W = np.eye(count)
            W[:own, :own] = self.W
            return Unmixing(W, np.r_[self.signs, np.ones(count - own)], self.extended)
        # The sources that lean least on the lost channels stay, made uncorrelated again.
        sizes = np.linalg.norm(self.W, axis=1, keepdims=True)
        kept = np.argsort(np.linalg.norm(self.W[:, count:] / sizes, axis=1))[:count]
        rotation = linalg.polar(self.W[kept, :count] / sizes[kept])[0]
        return Unmixing(sizes[kept] * rotation, self.signs[kept], self.extended)


def log_cosh(y: Array) -> Array:
    """Return log cosh y, without overflow."""
    return abs(y) - np.log1p(abs(np.tanh(y)))


@one_blas_thread()
def unmix(
    white: NDArray[Any],
    start: Unmixing | np.random.Generator,
    extended: bool,
    tol: float,
    max_iter: int,
) -> Unmixing:
    """Fit (samples, k) of unit covariance; from a random rotation, first on growing subsamples."""
    count, strides = white.shape[1], [1]
    if isinstance(start, np.random.Generator):
        rotation = np.linalg.qr(start.standard_normal((count, count)))[0]
        start = Unmixing(rotation, np.ones(count), extended)
        while len(white) // (strides[0] * _THINNING) >= _SAMPLES_PER_SOURCE * max(count, 10):
            strides.insert(0, strides[0] * _THINNING)
    W, signs = start.W, start.signs
    for stride in strides:
        some = white[::stride]
        own_tol = tol if stride == 1 else max(tol, _SHARE_OF_ERROR / np.sqrt(len(some)))
        loss = Likelihood(some, extended, own_tol, is_white=stride == 1)
        point, n_iter = descend(loss, loss.accept(loss.at(W, signs)), max_iter)
        W, signs = point.W, point.signs
    # The flat density draws sub-Gaussian sources out of mixtures, but fits a normal one worse.
    loss.margin, loss.flips[:] = _EVIDENCE / np.sqrt(len(white)), 0
    point, n_more = descend(loss, loss.accept(point), max_iter - n_iter)
    W, signs, n_iter = point.W, point.signs, n_iter + n_more
    return Unmixing(W, signs, extended, point.loss, n_iter)


@dataclass(frozen=True)
class Point:
    """W with the means, over the samples, that the loss and its derivatives need."""

    W: Array
    signs: Array
    #: c E[y y'], E[log cosh y], E[tanh(y) y'], E[sech^2 y] and E[sech^2(y) (y^2)'].
    C: Array
    log_cosh: Array
    products: Array
    slopes: Array
    curvatures: Array

    @cached_property
    def loss(self) -> float:
        """The mean loss of a sample."""
        return float(self.C.trace() / 2 + self.signs @ self.log_cosh - np.linalg.slogdet(self.W)[1])

    @cached_property
    def gradient(self) -> Array:
        """The derivative in E."""
        return self.C + self.signs[:, None] * self.products - np.eye(len(self.W))


class Likelihood:
    """The loss on some samples, in pieces that stay in the cache."""

    def __init__(self, white: NDArray[Any], extended: bool, tol: float, is_white: bool) -> None:
        self.n_samples, count = white.shape
        step = max(_CHUNK_VALUES // count, 256)
        starts = range(0, len(white), step)
        self.chunks = [np.ascontiguousarray(white[i : i + step].T, np.float32) for i in starts]
        self.covariance = np.eye(count) if is_white else white.T @ white / len(white)
        self.extended, self.tol, self.flips, self.margin = extended, tol, np.zeros(count), 0.0

    def at(self, W: Array, signs: Array) -> Point:
        """Return the point at W."""
        single, sums = W.astype(np.float32), np.zeros((2, len(W)))
        products, curvatures = np.zeros((2, *W.shape))
        for chunk in self.chunks:
            y = single @ chunk
            t = np.tanh(y)
            products += t @ y.T
            _sum_and_square(y, t, sums)
            curvatures += t @ y.T
        means = (values / self.n_samples for values in (sums[0], products, sums[1], curvatures))
        return Point(W, signs, self.extended * W @ self.covariance @ W.T, *means)

    def step(self, point: Point, direction: Array) -> Point:
        """Take a relative step."""
        return self.at(point.W + direction @ point.W, point.signs)

    def solve(self, point: Point, gradient: Array) -> Array:
        """Solve each 2 by 2 block, after its eigenvalues are raised to a floor."""
        h = point.C.diagonal() + point.signs[:, None] * point.curvatures
        own = np.maximum(h.diagonal() + 1, _LEAST_CURVATURE)
        h += np.maximum(_LEAST_CURVATURE - (h + h.T - np.sqrt((h - h.T) ** 2 + 4)) / 2, 0)
        direction = (h.T * gradient - gradient.T) / (h * h.T - 1)
        np.fill_diagonal(direction, gradient.diagonal() / own)
        return direction

    def accept(self, point: Point) -> Point:
        """Give each source the sign that makes it stable, a few times at most."""
        excess = point.slopes * point.C.diagonal() - point.products.diagonal()
        signs = np.where(excess < -self.margin, -1.0, 1.0)
        turned = (signs != point.signs) & (self.flips < _MOST_FLIPS)
        if not (self.extended and turned.any()):
            return point
        self.flips += turned
        return replace(point, signs=np.where(turned, signs, point.signs))

    def is_done(self, point: Point) -> bool:
        """Tell whether the gradient is within the tolerance."""
        return bool(abs(point.gradient).max() <= self.tol)


@kernel
def _sum_and_square(y: NDArray[np.float32], t: NDArray[np.float32], sums: Array) -> None:
    """Add up log cosh y and sech^2 y, given t = tanh y, and leave y^2 in y and sech^2 y in t."""
    for i in range(len(y)):
        for start in range(0, y.shape[1], 512):
            own_y, own_t = y[i, start : start + 512], t[i, start : start + 512]
            # log cosh y = |y| - log(1 + |t|), and a product of 512 needs only one logarithm.
            size, product, slope = 0.0, 1.0, 0.0
            for n in range(len(own_y)):
                size += abs(own_y[n])
                product *= 1.0 + abs(own_t[n])
                own_t[n] = np.float32(1) - own_t[n] * own_t[n]
                own_y[n] *= own_y[n]
                slope += own_t[n]
            sums[0, i] += size - np.log(product)
            sums[1, i] += slope
