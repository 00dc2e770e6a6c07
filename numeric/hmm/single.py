"""The fast path, one sentence at a time. `fast` has the recurrences and the error bound.

`few` is empty, or as long as the table is wide. Its length is part of its type, so that in the
second case the compiler unrolls the loops over the states.
"""

import math

import numpy as np

from emverify.numeric.compiling import kernel, part, summing
from emverify.numeric.em import Floats
from emverify.numeric.hmm import fast
from emverify.numeric.hmm.fast import COUNTS, HARMLESS, LOST, POSTERIORS, SCORES, TOP, WHOLE
from emverify.numeric.hmm.layout import EMPTY, END, LIFT, START, WORDS, Ids, Indices

Few = tuple[int, ...]


@summing
def _product(out: Floats, m: Floats, x: Floats, few: Few) -> None:
    """out = m · x."""
    width = len(few) or len(x)
    if len(few) == 2:
        out[0], out[1] = m[0, 0] * x[0] + m[0, 1] * x[1], m[1, 0] * x[0] + m[1, 1] * x[1]
    for k in range(width // 4):
        i = 4 * k
        y0 = y1 = y2 = y3 = 0.0
        for j in range(width):
            y0 += m[i, j] * x[j]
            y1 += m[i + 1, j] * x[j]
            y2 += m[i + 2, j] * x[j]
            y3 += m[i + 3, j] * x[j]
        out[i], out[i + 1], out[i + 2], out[i + 3] = y0, y1, y2, y3


@summing
def _total(x: Floats, few: Few) -> float:
    total = 0.0
    for j in range(len(few) or len(x)):
        total += x[j]
    return total


@part
def _forward(
    goal: int, table: Floats, back: Floats, n: int, x: Ids, a: Floats, r: Floats, few: Few
) -> tuple[float, float, float]:
    """Fill a and r. Return ln p(x), a_last · end and the least Σ a_t."""
    width = len(few) or len(back)
    before, now = np.empty(width), np.empty(width)
    log, product, least, weight, last = 0.0, 1.0, TOP, TOP, 0.0
    for j in range(width):
        before[j] = table[n + START, j] * TOP
    for t in range(len(x)):
        word, scale = np.uintp(n + WORDS + x[t]), fast.rescale(weight)
        r[t] = scale
        for j in range(width):
            now[j] = before[j] * table[word, j] * scale
        if goal != SCORES:
            for j in range(width):
                a[t, j] = now[j]
        product *= weight / TOP
        if product < 2.0**-300:
            log, product = log + math.log(product), 1.0
        weight = _total(now, few)
        least = weight if weight < least else least
        _product(before, back, now, few)
    for j in range(width):
        last += now[j] * table[n + END, j]
    return log + math.log(product * (last / (TOP * LIFT))), last, least


@part
def _backward(
    goal: int,
    table: Floats,
    n: int,
    x: Ids,
    a: Floats,
    r: Floats,
    last: float,
    tally: Floats,
    weight: float,
    few: Few,
) -> float:
    """Return doubt · WHOLE. On the way, add the counts to `tally` or make a into posteriors."""
    width = len(few) or table.shape[1]
    b, v, doubt, slip = np.empty(width), np.empty(width), 0.0, 0.0
    for j in range(width):
        b[j] = table[n + END, j] * (WHOLE / last)
    for t in range(len(x) - 1, -1, -1):
        word, scale = np.uintp(n + WORDS + x[t]), r[t]
        for j in range(width):
            b[j] += slip
            v[j] = b[j] * table[word, j] * scale
        slip = fast.slip(n, scale)
        doubt += slip * _total(b, few)
        if goal == POSTERIORS:
            for j in range(width):
                a[t, j] = a[t, j] * b[j] / WHOLE
        elif goal == COUNTS:
            for j in range(width):
                tally[word, j] += a[t, j] * b[j] * weight
            if t == 0:
                for j in range(width):
                    tally[n + START, j] += a[t, j] * b[j] * weight
            else:
                for i in range(len(few) or n):
                    share = a[t - 1, i] * weight
                    for j in range(width):
                        tally[i, j] += share * v[j]
            if t == len(x) - 1:
                for j in range(width):
                    tally[n + END, j] += a[t, j] * b[j] * weight
        _product(b, table, v, few)
    return doubt


@kernel
def sweep(
    table: Floats,
    back: Floats,
    n: int,
    mixing: float,
    ids: Ids,
    offsets: Indices,
    weights: Floats,
    which: Indices,
    tally: Floats,
    logs: Floats,
    errors: Floats,
    goal: int,
    a: Floats,
    r: Floats,
    few: Few,
) -> float:
    """Set `logs` and `errors` for the sentences `which`, and return the largest error."""
    worst = 0.0
    for k in which:
        x, error = ids[offsets[k] : offsets[k + 1]], math.inf
        if len(x):
            logs[k], last, least = _forward(goal, table, back, n, x, a, r, few)
            if last > LOST and least > LOST:
                error = fast.mixed_doubt(n, len(x), least, mixing)
                if goal != SCORES or not error <= HARMLESS:
                    doubt = _backward(goal, table, n, x, a, r, last, tally, weights[k], few)
                    error = fast.error(doubt, len(x))
        elif table[n + EMPTY, 0] > 2.0**-900:
            logs[k], error = math.log(table[n + EMPTY, 0] / LIFT), 0.0
            if goal == COUNTS:
                tally[n + EMPTY, 0] += weights[k] * WHOLE
        errors[k], worst = error, error if error > worst else worst
    return worst
