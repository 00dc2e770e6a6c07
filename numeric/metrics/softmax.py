"""ln softmax(x)[target] = −ln Σ exp(x − x[target]), in float64 and in one pass over the logits."""

import math
from typing import Any

import numpy as np

from emverify.numeric.compiling import kernel, part, summing

LN_2 = math.log(2)
LIMIT, OVERFLOWED = 700.0, 1e300  # exp(LIMIT) is a float, and above OVERFLOWED
ROUNDER = 1.5 * 2**52 + 1023  # added to x, it leaves round(x) + 1023 in the low bits
TAYLOR = tuple(1 / math.factorial(n) for n in range(12, -1, -1))  # within 2e-16 for |r| ≤ ½ ln 2


@kernel
def log_softmax_at(rows: Any, targets: Any) -> Any:
    """ln p of each row's target. It is NaN for a row that holds NaN or +∞, or is all −∞."""
    logs = np.empty(len(rows))
    for i in range(len(rows)):
        shift = chosen = np.float64(rows[i, targets[i]])
        total = _sum_of_exps(rows[i], shift)
        if not total < OVERFLOWED:
            shift = np.float64(rows[i].max())
            total = _sum_of_exps(rows[i], shift)
        logs[i] = chosen - shift - math.log(total)
    return logs


@summing
def _sum_of_exps(row: Any, shift: float) -> float:
    total = 0.0
    for j in range(len(row)):
        total += _exp(row[j], shift)
    return total


@part
def _exp(logit: float, shift: float) -> Any:
    """exp(logit − shift) as 2ᵏ · exp(r). Unlike a call of libm's exp, a loop over it vectorises."""
    x = logit - shift
    x = -LIMIT if x < -LIMIT else LIMIT if x > LIMIT else x  # NaN stays NaN
    rounded = np.float64(x * (1 / LN_2) + ROUNDER)
    r, series = x - (rounded - ROUNDER) * LN_2, 0.0
    for coefficient in TAYLOR:
        series = series * r + coefficient
    return series * np.int64(rounded.view(np.int64) << 52).view(np.float64)
