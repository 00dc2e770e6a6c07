"""Share each point among a mixture's components, with no underflow."""

import math

import numpy as np

from emverify.numeric.compiling import kernel
from emverify.numeric.distributions.blocks import in_ranges
from emverify.numeric.em import Floats

BLOCK = 256


def share(logs: Floats, weights: Floats) -> Floats:
    """Turn ln f_k(x_t) in `logs[k, t]` into w_k f_k(x_t) / p(x_t), and return ln p(x_t).

    An impossible point has ln p = −∞, and no shares.
    """
    totals = np.empty(logs.shape[1])
    with np.errstate(divide="ignore"):
        log_weights = np.log(weights)
    in_ranges(lambda i, j: _share(logs, log_weights, totals, i, j), len(totals), 16 * len(logs))
    return totals


@kernel
def _share(logs: Floats, log_weights: Floats, totals: Floats, first: int, last: int) -> None:
    """The largest ln f is taken off first, since that of a far point would swallow ln w."""
    peaks, tops, sums = np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK)
    for start in range(first, last, BLOCK):
        m = min(BLOCK, last - start)
        peaks[:], tops[:], sums[:] = -1.7e308, -1.7e308, 0.0
        for k in range(len(logs)):
            row = logs[k, start : start + m]
            if log_weights[k] > -np.inf:
                for t in range(m):
                    peaks[t] = row[t] if row[t] > peaks[t] else peaks[t]
        for k in range(len(logs)):
            row, log_weight = logs[k, start : start + m], log_weights[k]
            for t in range(m):
                below = row[t] - peaks[t]
                row[t] = (below if below < 0 else 0.0) + log_weight
                tops[t] = row[t] if row[t] > tops[t] else tops[t]
        for k in range(len(logs)):
            row = logs[k, start : start + m]
            for t in range(m):
                below = row[t] - tops[t] + 1  # exp branches off for an argument of 0, which is slow
                row[t] = math.exp(below) if below > -746 else 0.0
            for t in range(m):
                sums[t] += row[t]
        for t in range(m):
            totals[start + t] = peaks[t] + (tops[t] + (math.log(sums[t]) - 1))
        for t in range(m):
            sums[t] = 1 / sums[t] if sums[t] > 0 else 0.0
        for k in range(len(logs)):
            row = logs[k, start : start + m]
            for t in range(m):
                row[t] *= sums[t]
