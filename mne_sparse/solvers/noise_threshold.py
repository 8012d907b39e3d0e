"""The automatic penalty: above the noise in the data, and below its weakest source.

A source enters the estimate when its score, the dual norm of G_j'R, exceeds lam. With the
detected sources regressed out, R is noise, and its highest score is the lam that just
keeps noise out. The penalty is put halfway, on a log scale, between that and the score of
the weakest detected source. This holds for any norm.
"""

import numpy as np

from .detection import Detector, regress_out
from .penalties import Array, GroupNorm

# The margin over the noise: a shrunken fit leaves a little more than a regression does,
# while a higher penalty would only shrink more.
_MIN_MARGIN, _MAX_MARGIN = 1.05, 1.2
# No forward model is good enough to show a source far weaker than the strongest,
# and one that was detected must not be shrunk away.
_MIN_SHARE, MAX_SHARE = 0.05, 0.95


def noise_threshold(
    detector: Detector, M: Array, penalty: GroupNorm, rng: np.random.Generator
) -> float:
    """Return lam as a share of the smallest that gives no source: 1 if M is noise."""
    gain, found = detector.gain, detector.detect(M, rng)
    if not len(found):
        return 1.0
    noise = gain.top_scores(regress_out(gain, found, M), penalty).max()
    weakest = min(
        penalty.dual_norm(gain.columns(found[[k]]).T @ regress_out(gain, np.delete(found, k), M))
        for k in range(len(found))
    )
    lam = np.clip(np.sqrt(noise * weakest), _MIN_MARGIN * noise, _MAX_MARGIN * noise)
    return float(np.clip(lam / gain.top_scores(M, penalty).max(), _MIN_SHARE, MAX_SHARE))
