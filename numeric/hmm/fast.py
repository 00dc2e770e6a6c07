"""The fast path: scaled forward-backward, with a bound on what underflow has cost.

    a_t = (a_{t−1} · trans) ∘ emit[x_t] · r_t          r_t rescales
    b_{t−1} = trans · (emit[x_t] ∘ b_t · r_t)          so that a_t · b_t = WHOLE at every t

Nothing is subtracted, so rounding errors stay relative, and only underflow can lose a path. An
operation that underflows loses less than 2^−1022, so one step loses less than slip_t from any
entry of a or b. The backward pass adds slip_t back. Then b is never too small, even for a state
that both passes would have lost. The forward pass is linear, so a loss from a_t[j] takes just
b_t[j] times as much from WHOLE. Together, the lost paths have at most the posterior probability

    doubt = Σ_t slip_t · Σ_j b_t[j] / WHOLE.

What the backward pass adds is smaller still, for Σ_j a_t[j] < Σ_j b_t[j], and so is what the
products in the counts lose. A count is a sum over the positions, so it is within
4 · (length + 1) · doubt of the truth. Overflow makes the doubt infinite or NaN.

The weights sit high in float64's range, with Σ a near 2^330, which puts an ordinary sentence's
doubt near 2^−1280: far below the smallest float, however small some parameters are.
"""

import math
from typing import Any

import numpy as np

from numeric.em import Floats
from numeric.hmm.lanes import LANES, full, inlined, item, kernel, load, load2, load4, store, total
from numeric.hmm.layout import EMPTY, END, LIFT, START, WORDS, Ids, Indices
from numeric.hmm.subnormals import FLUSH, swap_mode

TOP = 2.0**330
WHOLE_BITS = 690
WHOLE = 2.0**WHOLE_BITS
SLIP = 4 * LIFT * 2.0**-1022  # times n · max(1, r_t)
HARMLESS = WHOLE * 2.0**-60  # an error that does not show in ln p
INVISIBLE = math.ldexp(WHOLE, -1100)  # one that rounds to 0 in a count
CHUNK = 32  # positions whose transitions are counted together
B, V, ROW, ROWS = range(CHUNK, CHUNK + 4)  # rows of the scratch matrix, after the chunk's
SCORES, COUNTS, POSTERIORS = range(3)
ONE: Any = np.intp(1)  # a literal would have its callee compiled once more


@inlined
def _product(out: Floats, to: int, x: Floats, at: int, step: int, count: int, m: Floats) -> None:
    """out.flat[to + j] = Σ_i x.flat[at + i · step] · m[i, j], for many j at once."""
    width, j, first = m.shape[1], 0, item(x, at)
    while j + 4 * LANES <= width:
        sums4 = load4(m, j) * first
        for i in range(1, count):
            sums4 = sums4 + load4(m, i * width + j) * item(x, at + i * step)
        store(out, to + j, sums4)
        j += 4 * LANES
    if j + 2 * LANES <= width:
        sums2 = load2(m, j) * first
        for i in range(1, count):
            sums2 = sums2 + load2(m, i * width + j) * item(x, at + i * step)
        store(out, to + j, sums2)
        j += 2 * LANES
    if j < width:
        sums = load(m, j) * first
        for i in range(1, count):
            sums = sums + load(m, i * width + j) * item(x, at + i * step)
        store(out, to + j, sums)


@inlined
def _add_row(tally: Floats, k: int, scratch: Floats, weight: float) -> None:
    width = tally.shape[1]
    for j in range(0, width, LANES):
        added = load(scratch, ROW * width + j) * weight
        store(tally, k * width + j, load(tally, k * width + j) + added)


@inlined
def _forward(
    goal: int, table: Floats, n: int, x: Ids, a: Floats, r: Floats, scratch: Floats
) -> tuple[float, float, float]:
    """Fill a and r. Return ln p(x), a_last · end and the least Σ_j a_t[j]; all 0 on giving up."""
    width = table.shape[1]
    log, product, least, weight, last = 0.0, 1.0, TOP, TOP, 0.0
    for j in range(0, width, LANES):
        store(scratch, ROW * width + j, load(table, (n + START) * width + j) * TOP)
    for t in range(len(x)):
        if t:
            _product(scratch, ROW * width, scratch, V * width, ONE, n, table)
        r[t] = scale = TOP / LIFT**2 / weight
        sums, word = full(0.0), (n + WORDS + x[t]) * width
        for j in range(0, width, LANES):
            weights = load(scratch, ROW * width + j) * load(table, word + j) * scale
            store(scratch, V * width + j, weights)
            if goal != SCORES:
                store(a, t * n + j, weights)
            sums = sums + weights
        product *= weight / TOP
        if product < 2.0**-300:
            log, product = log + math.log(product), 1.0
        weight = total(sums)
        if weight < TOP * 2.0**-600:
            return 0.0, 0.0, 0.0
        least = weight if weight < least else least
    for j in range(n):
        last += scratch[V, j] * table[n + END, j]
    return log + math.log(product * (last / (TOP * LIFT))), last, least


@inlined
def _backward(
    goal: int,
    table: Floats,
    back: Floats,
    x: Ids,
    a: Floats,
    r: Floats,
    last: float,
    scratch: Floats,
    tally: Floats,
    weight: float,
) -> float:
    """Return doubt · WHOLE. On the way, add the counts to `tally` or make a into a ∘ b."""
    n, width = back.shape
    doubt, slip, waiting = full(0.0), 0.0, ONE - 1
    for j in range(0, width, LANES):
        store(scratch, B * width + j, load(table, (n + END) * width + j) * (WHOLE / last))
    for t in range(len(x) - 1, -1, -1):
        word, scale, held = (n + WORDS + x[t]) * width, r[t], ((t - 1) & (CHUNK - 1)) * width
        lost, slip = slip, SLIP * n * (scale if scale > 1 else 1.0)
        for j in range(0, width, LANES):
            b = load(scratch, B * width + j) + lost
            doubt, v = doubt + b * slip, b * load(table, word + j) * scale
            store(scratch, V * width + j, v)
            if goal != SCORES:
                store(scratch, ROW * width + j, load(a, t * n + j) * b)
                store(scratch, held + j, v * weight)
        if t:
            _product(scratch, B * width, scratch, V * width, ONE, n, back)
        if goal == POSTERIORS:
            for j in range(n):
                a[t * n + j] = scratch[ROW, j]
        elif goal == COUNTS:
            _add_row(tally, n + WORDS + x[t], scratch, weight)
            if t == len(x) - 1:
                _add_row(tally, n + END, scratch, weight)
            if t == 0:
                _add_row(tally, n + START, scratch, weight)
            waiting += 1
            if t and not held:
                for i in range(n):
                    _product(scratch, ROW * width, a, (t - 1) * n + i, n, waiting, scratch)
                    _add_row(tally, i, scratch, 1.0)
                waiting = 0
    return total(doubt)  # type: ignore[no-any-return]


@kernel
def sweep(
    goal: int,
    table: Floats,
    back: Floats,
    mixing: float,
    ids: Ids,
    offsets: Indices,
    weights: Floats,
    which: Indices,
    a: Floats,
    r: Floats,
    scratch: Floats,
    tally: Floats,
    logs: Floats,
    errors: Floats,
) -> float:
    """Set `logs` and `errors` for the sentences `which`, and return the largest error.

    An error bounds what underflow has done to the goal. Errors and counts are times WHOLE, and
    the counts of transitions still lack their factor `table[i, j]`. If every transition and end
    has at least the probability `mixing`, no b_t[j] is over 1 / mixing times another, so that
    b_t[j] ≤ WHOLE / (mixing · Σ a_t), and scores need no backward pass.
    """
    n, mode, worst = len(back), swap_mode(FLUSH), 0.0
    for k in which:
        x, error = ids[offsets[k] : offsets[k + 1]], math.inf
        if len(x):
            logs[k], last, least = _forward(goal, table, n, x, a, r, scratch)
            if last > TOP * 2.0**-600:
                error = SLIP * n * n * len(x) * (TOP / least) * (WHOLE / (mixing * least))
                if goal != SCORES or not error <= HARMLESS:
                    error = _backward(goal, table, back, x, a, r, last, scratch, tally, weights[k])
                    error *= 4 * (len(x) + 1)
        elif table[n + EMPTY, 0] > 2.0**-900:
            logs[k], error = math.log(table[n + EMPTY, 0] / LIFT), 0.0
            if goal == COUNTS:
                tally[n + EMPTY, 0] += weights[k] * WHOLE
        errors[k] = error = error if error < math.inf else math.inf
        worst = error if error > worst else worst
    swap_mode(mode)
    if goal == POSTERIORS:
        for k in range(len(ids) * n):
            a[k] /= WHOLE
    return worst
