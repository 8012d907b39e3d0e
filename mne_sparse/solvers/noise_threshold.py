"""The automatic penalty: above the noise in the data, and below its weakest source.

A source enters the estimate when its score, the dual norm of G_j'R, exceeds lam. With the
detected sources regressed out, R is noise, and its highest score is the lam that just
keeps noise out. The penalty is put halfway, on a log scale, between that and the score of
the weakest detected source. This holds for any norm.
"""

import numpy as np

from .arrays import Indices
from .detection import regress_out
from .solution import Solver

# The margin over the noise: a shrunken fit leaves a little more than a regression does,
# while a higher penalty would only shrink more.
_MIN_MARGIN, _MAX_MARGIN = 1.05, 1.2
# No forward model is good enough to show a source far weaker than the strongest,
# and one that was detected must not be shrunk away.
_MIN_SHARE, MAX_SHARE = 0.05, 0.95


def noise_threshold(solver: Solver, found: Indices) -> float:
    """Return lam as a share of the smallest that gives no source: 1 if none was detected."""
    if not len(found):
        return 1.0
    gain, M = solver.gain, solver.M
    noise = solver.largest(regress_out(gain, found, M))
    weakest = min(
        solver.score(regress_out(gain, np.delete(found, k), M), source)
        for k, source in enumerate(found.tolist())
    )
    lam = np.clip(np.sqrt(noise * weakest), _MIN_MARGIN * noise, _MAX_MARGIN * noise)
    return float(np.clip(lam / solver.lam_max, _MIN_SHARE, MAX_SHARE))
