"""Greedy detection of the sources that stand out from noise of unknown level and colour.

Write the residual R on the principal components of diffuse brain activity, the spatial
modes. That activity and whitened sensor noise are uncorrelated between modes, so flipping
the sign of each row of R at random leaves the law of the noise as it is: whatever its
level, its time structure, and its share of each mode. It scrambles a focal source. The
best match of any source to R is thus tested against its best match to flipped copies.

A few sensors can hardly tell a focal pattern from a random one, so there two more things
count as signal: a burst far above the residual's own quiet level, and a first source with
far more power than the modes that sources hardly reach.

Each detected source is regressed out, until the rest passes for noise. No test
depends on the scale of the data.
"""

import numpy as np
from scipy import ndimage, special

from .arrays import Array, Indices
from .screening import Gain
from .time_axes import principal_time_axes

_MAX_SOURCES = 20
# The nominal chance that noise passes for a first source, which decides whether the result
# is empty, and for a further one. Many sensors resolve that brain noise fits the modes only
# roughly, so there it passes more often than the nominal level says.
_FIRST_LEVEL_FEW, _FIRST_LEVEL_MANY, _FURTHER_LEVEL = 0.025, 0.01, 0.05
# Slow brain noise resembles sources even when well whitened. This makes up for it.
_MARGIN_WITHOUT_MODES = 1.15
_N_FLIPS = 199
_FLIPS_PER_BATCH = 25
# No more flips are needed once the match is this many deviations above theirs.
_OBVIOUS = 5.0
# The match looks at a time course for each band of modes, within these limits. It
# equalises them up to a factor, so that slow noise does not drown a brief response.
_MIN_TIME_COURSES, _MAX_TIME_COURSES = 3, 8
_MAX_BOOST = 3.0
_MODES_PER_BAND = 16
_FEW_SENSORS = 64
_QUIET_QUANTILE, _BURST_LEVEL = 0.2, 0.01
# The level allows for the choice among many sources, and the margin for a covariance
# that underrates brain noise.
_DOMINANCE_LEVEL, _DOMINANCE_MARGIN = 1e-3, 2.5
# A residual with this share of the data's power is rounding.
_EXPLAINED = 1e-10


class Detector:
    """Detects sources of a gain, given orthonormal modes (columns), strongest first.

    A region's own modes are of no use, as its signal would pass for background in them.
    With ``modes=None`` the whitened sensors stand in, and a match needs a margin.
    """

    def __init__(self, gain: Gain, modes: Array | None) -> None:
        self.gain, self.covers_brain = gain, modes is not None
        self.modes = np.eye(len(gain.matrix)) if modes is None else modes
        self.margin = 1.0 if self.covers_brain else _MARGIN_WITHOUT_MODES
        blocks = gain.rough_product(self.modes).reshape(gain.n_sources, gain.n_orient, -1)
        self.mode_power = np.einsum("jom,jom->jm", blocks, blocks)

    def detect(self, M: Array, rng: np.random.Generator) -> Indices:
        """Return the sources that stand out from the noise in M, in the order found."""
        found = np.empty(0, np.intp)
        R, few_sensors = M, len(M) <= _FEW_SENSORS
        first_level = _FIRST_LEVEL_FEW if few_sensors else _FIRST_LEVEL_MANY
        # Half of the dimensions are kept for the noise.
        limit = min(max(len(M) // (2 * self.gain.n_orient), 1), _MAX_SOURCES)
        while len(found) < limit and np.vdot(R, R) > _EXPLAINED * np.vdot(M, M):
            by_mode = self.modes.T @ R
            spread = _band_amplitudes(by_mode)
            standardised = by_mode / spread
            matcher = _Matcher(self, standardised, spread)
            matches = matcher.matches(np.ones((1, len(M))))[:, 0]
            matches[found] = 0.0
            if not matches.any():
                break
            extended = np.append(found, matches.argmax())
            rest = regress_out(self.gain, extended, M)
            level = _FURTHER_LEVEL if len(found) else first_level
            blatant = few_sensors and (
                _has_burst(standardised) or (not len(found) and self._dominates(R, rest))
            )
            if not (blatant or _beats_flips(matches.max() / self.margin, matcher, level, rng)):
                break
            found, R = extended, rest
        return found

    def _dominates(self, R: Array, rest: Array) -> bool:
        """Tell whether the source taken out of R has far more power than the weak modes."""
        n_orient, weak = self.gain.n_orient, self.modes[:, len(R) // 2 :].T @ rest
        if len(weak) <= n_orient or not weak.any():
            return False
        spectrum = np.linalg.svd(weak / np.linalg.norm(weak), compute_uv=False) ** 2
        # Independent samples, halved because brain noise is slower than the weak modes' noise.
        n_times = max(1, 0.5 / np.sum(spectrum**2))
        by_chance = special.fdtri(n_orient * n_times, len(weak) * n_times, 1 - _DOMINANCE_LEVEL)
        power = (np.vdot(R, R) - np.vdot(rest, rest)) / n_orient
        return bool(power > _DOMINANCE_MARGIN * by_chance * np.vdot(weak, weak) / len(weak))


def regress_out(gain: Gain, sources: Indices, M: Array) -> Array:
    """Return the part of M that these sources cannot produce."""
    basis, strengths, _ = np.linalg.svd(gain.columns(sources), full_matrices=False)
    # A silent orientation, such as the radial one in a sphere, spans only rounding.
    basis = basis[:, strengths > 1e-6 * strengths.max(initial=0.0)]
    return M - basis @ (basis.T @ M)


class _Matcher:
    """Matches each source to a residual, in units of what flipped copies give on average.

    Everything but the last product is blind to the signs of the rows, so the test is exact.
    """

    def __init__(self, detector: Detector, standardised: Array, spread: Array) -> None:
        self.gain, self.modes, mode_power = detector.gain, detector.modes, detector.mode_power
        reach = mode_power.sum(axis=0, dtype=float)[:, None] / spread**2
        relevance = np.sqrt(reach / (reach + np.median(reach) + np.finfo(float).tiny))
        n_axes = np.clip(len(spread) // _MODES_PER_BAND, _MIN_TIME_COURSES, _MAX_TIME_COURSES)
        axes = principal_time_axes(standardised * relevance)[1][:, :n_axes]
        patterns, strengths, _ = np.linalg.svd(standardised @ axes, full_matrices=False)
        self.probe = patterns * np.minimum(1, _MAX_BOOST * strengths / strengths[0]) / spread
        power = np.sum(self.probe**2, axis=1)
        self.probe /= np.sqrt(power.max())
        typical = np.sqrt(mode_power @ (power / power.max()).astype(np.float32))
        self.typical = np.where(typical > 0, typical, np.inf)[:, None]

    def matches(self, signs: Array) -> Array:
        """Return the match of each source (rows) for each row of signs (columns)."""
        flipped = (self.probe[:, :, None] * signs.T[:, None]).reshape(len(self.probe), -1)
        products = self.gain.rough_product(self.modes @ flipped)
        blocks = products.reshape(self.gain.n_sources, -1, len(signs))
        return np.sqrt(np.einsum("jis,jis->js", blocks, blocks)) / self.typical


def _band_amplitudes(by_mode: Array) -> Array:
    """Return the amplitude of each row, averaged with its neighbours', the largest being 1."""
    width = max(5, len(by_mode) // _MODES_PER_BAND)
    power = ndimage.uniform_filter1d(np.sum(by_mode**2, axis=1), width)
    return np.sqrt(np.maximum(power / power.max(), _EXPLAINED))[:, None]


def _beats_flips(match: float, matcher: _Matcher, level: float, rng: np.random.Generator) -> bool:
    signs = rng.choice(np.array([-1.0, 1.0]), (_N_FLIPS, len(matcher.probe)))
    by_chance = np.empty(0)
    for start in range(0, _N_FLIPS, _FLIPS_PER_BATCH):
        batch = matcher.matches(signs[start : start + _FLIPS_PER_BATCH])
        by_chance = np.append(by_chance, batch.max(axis=0))
        if 1 + np.sum(by_chance >= match * (1 - 1e-4)) > level * (1 + _N_FLIPS):
            return False
        if match > by_chance.mean() + _OBVIOUS * by_chance.std():
            break
    return True


def _has_burst(standardised: Array) -> bool:
    """Tell whether the power over time peaks higher than stationary noise would."""
    power = np.sum(standardised**2, axis=0)
    # A filter leaves more noise at the edges of the data.
    if power.argmax() in (0, len(power) - 1):
        return False
    # Real noise is less even than white noise, so it is allowed far fewer degrees of freedom.
    freedom = np.clip(len(standardised) / 3, 1, 10)
    peak = special.chdtri(freedom, _BURST_LEVEL / len(power))
    quiet = special.chdtri(freedom, 1 - _QUIET_QUANTILE)
    return bool(power.max() * quiet > np.quantile(power[power > 0], _QUIET_QUANTILE) * peak)
