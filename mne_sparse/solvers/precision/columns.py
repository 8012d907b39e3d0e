"""Block ascent on the dual of the l21 problem, one region at a time.

With A_s = W_s less row and column j, and c_s column j of C_s, the best column of W_s is A_s b_s,
where the regression weights b and the diagonal entries t_s = K_s,jj minimise

    sum_s w_s [t_s (1 - 2 b_s'c_s + b_s'A_s b_s) - log t_s] + 2 sum_i lam_ij |(t_s b_si)_s|.

Row j of K_s is then -t_s b_s. This is solved by coordinate descent on the edges that are or may
become active, so a sweep costs little while the graph is sparse and A well conditioned. The
steps are found in single precision, and applied to W in double.
"""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Indices
from ..kernels import kernel
from ..stopping import stop_if_abandoned
from .problem import Precisions, Problem

# A column is done when its steps are under these shares of the typical lam and of its first step.
_SHARE_OF_LAM, _SHARE_OF_FIRST = 0.03, 0.1
# Rows are padded to whole vectors of single-precision numbers.
_LANES = 8
# A linear congruential generator, so that no global random state is touched.
_MULTIPLIER, _INCREMENT = 1103515245, 12345
_ROUNDING = 2e-7
_ROUNDS, _MAX_SWEEPS = 3, 60
# The cost of the square roots and divisions for an edge and for each entry, in multiplications.
_EDGE_WORK, _ENTRY_WORK = 200, 40
# About where a sweep costs a third of what gradient ascent needs in all, for each subject.
_CUBIC_WORK, _SQUARE_WORK = 10.0, 6000.0
# Ctrl-C is heard only between calls of a kernel, so each gets columns for about this much work.
_WORK_PER_CALL = 1e9


def sweep_columns(
    problem: Problem, lam: Array, start: Precisions, tol: float, max_iter: int
) -> Precisions:
    """Sweep until the gap is under ``tol``, or until gradient ascent would be quicker."""
    n_subjects, p, _ = problem.C.shape
    bounded = lam[(lam > 0) & (lam < np.inf)]
    slack = _SHARE_OF_LAM * (bounded.mean() if len(bounded) else problem.w.min())
    budget = n_subjects * p * p * (_CUBIC_WORK * p + _SQUARE_WORK)
    W, rows = problem.covariances(start.Y), start.K.astype(float, "C")
    # The gap follows the square of a sweep's change, and costs as much to find as a sweep.
    gap_per_change = 1.0
    for n_iter in range(1, min(max_iter, _MAX_SWEEPS) + 1):
        change = _sweep(problem, W, rows, lam, slack, budget) / p
        if not change < np.inf:
            break
        if gap_per_change * change <= tol:
            K, Y = (rows + rows.swapaxes(1, 2)) / 2, problem.feasible(W)
            if (gap := problem.gap(K, problem.dual(Y))) <= tol:
                return Precisions(K, Y, gap, n_iter)
            if not change:
                break
            gap_per_change = min(gap / change, 100 * gap_per_change)
    Y = problem.feasible(W)
    return Precisions(start.K, Y if problem.dual(Y) > -np.inf else start.Y, np.inf, n_iter)


def _sweep(problem: Problem, W: Array, K: Array, lam: Array, slack: float, budget: float) -> float:
    """Update W and the rows of K. Return W's squared change, or inf when the budget is spent."""
    p, total = len(lam), 0.0
    width = max(int(p * _WORK_PER_CALL / max(budget, 1)), 1)
    for first in range(0, p, width):
        stop_if_abandoned()
        span = first, min(first + width, p)
        change, budget = _update_columns(problem.C, W, K, problem.w, lam, slack, budget, *span)
        if not (total := total + change) < np.inf:
            break
    return total


@kernel
def _update_columns(
    C: Array,
    W: Array,
    K: Array,
    w: Array,
    lam: Array,
    slack: float,
    budget: float,
    first: int,
    last: int,
) -> tuple[float, float]:
    """Do part of a sweep. Return its change, and the budget that is left."""
    n_subjects, p, _ = C.shape
    column, pull = np.empty((n_subjects, p)), np.empty(p)
    active, in_use, block = np.empty(p, np.intp), np.empty(p, np.bool_), np.empty(0, np.float32)
    change = 0.0
    for j in range(first, last):
        in_use.fill(False)
        column.fill(0.0)
        for s in range(n_subjects):
            for i in range(p):
                if i != j and K[s, j, i] != 0:
                    in_use[i] = True
                    b = -K[s, j, i] / K[s, j, j]
                    for m in range(p):
                        column[s, m] += b * W[s, i, m]
        for round_ in range(_ROUNDS):
            pull.fill(0.0)
            for s in range(n_subjects):
                for i in range(p):
                    pull[i] += (w[s] * (C[s, j, i] - column[s, i])) ** 2
            d, is_settled = 0, round_ > 0
            for i in range(p):
                if i != j and (in_use[i] or pull[i] > lam[j, i] ** 2):
                    is_settled &= in_use[i] or pull[i] <= (lam[j, i] + slack) ** 2
                    active[d] = i
                    d += 1
            if is_settled:
                break
            width = -(-d // _LANES) * _LANES
            if len(block) < d * n_subjects * width:
                block = np.zeros(2 * d * n_subjects * width, np.float32)
            A = block[: d * n_subjects * width].reshape(d, n_subjects, width)
            budget -= _fit_column(C, W, K, w, lam[j], j, active[:d], column, A, slack, budget)
            if not budget > 0:
                return np.inf, budget
            for a in range(d):
                in_use[active[a]] = True
        for s in range(n_subjects):
            column[s, j] = 1.0
            for i in range(p):
                change += w[s] * (W[s, j, i] - column[s, i]) ** 2
                W[s, j, i] = column[s, i]
            for i in range(p):
                W[s, i, j] = column[s, i]
    return change, budget


@kernel
def _fit_column(
    C: Array,
    W: Array,
    K: Array,
    w: Array,
    lam: Array,
    j: int,
    active: Indices,
    column: Array,
    A: NDArray[np.float32],
    slack: float,
    budget: float,
) -> float:
    """Improve row j of K on the active edges, keep ``column`` = A b, and return the work done."""
    n_subjects, d = len(w), len(active)
    b, c = np.empty((d, n_subjects)), np.empty((d, n_subjects))
    residual = np.zeros(A.shape[1:], np.float32)
    t, free, steps = np.empty(n_subjects), np.empty(n_subjects), np.empty(n_subjects)
    weights, order, state = np.empty(d), np.arange(d), j
    for s in range(n_subjects):
        t[s] = K[s, j, j]
        for a in range(d):
            i = np.uintp(active[a])
            for m in range(d):
                A[a, s, m] = W[s, i, np.uintp(active[m])]
            b[a, s], c[a, s] = -K[s, j, i] / t[s], C[s, j, i]
            residual[s, a] = c[a, s] - column[s, i]
    work, enough = 4.0 * n_subjects * d * d, -1.0
    while work < budget:
        work += d * (n_subjects * (d + _ENTRY_WORK) + _EDGE_WORK)
        largest = 0.0
        # In a fixed order, descent crawls when all regions are correlated, as they are in a brain.
        for a in range(d - 1):
            state = (state * _MULTIPLIER + _INCREMENT) % 2**31
            other = a + (state * (d - a) >> 31)
            order[a], order[other] = order[other], order[a]
        for place in range(d):
            a = order[place]
            limit, pull, size, moved = lam[active[a]], 0.0, 0.0, 0.0
            for s in range(n_subjects):
                free[s] = residual[s, a] + b[a, s]
                pull += (w[s] * free[s]) ** 2
                size += (t[s] * b[a, s]) ** 2
            kept, weight = pull > limit * limit, 0.0
            if kept and n_subjects == 1:
                weight = limit / (t[0] * max(np.sqrt(pull) - limit, 1e-300))
            elif kept and limit:
                weight = limit / _edge_size(free, t, w, limit, np.sqrt(size))
            weights[a] = weight
            for s in range(n_subjects):
                steps[s] = kept * free[s] * w[s] / (w[s] + weight * t[s]) - b[a, s]
                b[a, s] += steps[s]
                moved += (w[s] * steps[s]) ** 2
            largest = max(largest, moved)
            for s in range(n_subjects if moved else 0):
                step = np.float32(steps[s])
                for m in range(A.shape[2]):
                    residual[s, m] -= step * A[a, s, m]
        is_definite = True
        for s in range(n_subjects):
            fit, rest, penalty = 1.0, 0.0, 0.0
            for a in range(d):
                fit -= b[a, s] * c[a, s]
                rest += b[a, s] * residual[s, a]
                penalty += weights[a] * b[a, s] ** 2
            # A majorisation step: the plain 1 / (1 - b'Ab) diverges in a group.
            t[s] = 1 / (fit - rest + 2 * penalty * t[s] / w[s])
            is_definite &= fit + rest > 0
        if enough < 0:
            enough = max(min(_SHARE_OF_FIRST**2 * largest, slack**2), _ROUNDING**2 / n_subjects)
        if is_definite and largest <= enough:
            break
    for s in range(n_subjects):
        for a in range(d):
            i = np.uintp(active[a])
            step = b[a, s] + K[s, j, i] / K[s, j, j]
            for m in range(W.shape[1] if step else 0):
                column[s, m] += step * W[s, i, m]
            K[s, j, i] = -t[s] * b[a, s]
        K[s, j, j] = t[s]
    return work


@kernel
def _edge_size(free: Array, t: Array, w: Array, lam: float, size: float) -> float:
    """Improve the ``size`` |t b| of an edge's best b, whose unpenalised value is ``free``."""
    # The size solves f = 1, and 1 / sqrt(f) is so nearly linear that one Newton step tracks it.
    for _ in range(1 if size > 0 else 3):
        f, slope = 0.0, 0.0
        for s in range(len(w)):
            share = w[s] / (w[s] * size + lam * t[s])
            term = (share * t[s] * free[s]) ** 2
            f += term
            slope += term * share
        size = max(size + f * (np.sqrt(f) - 1) / slope, size / 10)
    return size
