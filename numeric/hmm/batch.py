"""The fast path on LANES sentences at once. `fast` has the recurrences and the error bound.

The last axis of each array runs over the sentences, so the inner loops are long however few the
states. A sentence that has ended has weights of 0 from then on.
"""

import math

import numpy as np
from numpy.typing import NDArray

from emverify.numeric.compiling import kernel, part, phase, summing
from emverify.numeric.em import Floats
from emverify.numeric.hmm import fast
from emverify.numeric.hmm.fast import HARMLESS, LOST, TOP, WHOLE
from emverify.numeric.hmm.layout import END, LIFT, NOTHING, START, WORDS, Ids, Indices

LANES = 64
HALF = LANES // 2
LOG, LAST, LEAST = range(3)
Rows = NDArray[np.uint32]  # rows of the table; unsigned, so that indexing need not test the sign


@part
def _busy(lengths: Indices, t: int) -> int:
    """How many lanes to work on at position t."""
    return len(lengths) if lengths[HALF] > t else len(lengths) // 2


@part
def _product(out: Floats, m: Floats, x: Floats, n: int, lanes: int) -> None:
    """out = m · x, in the first n rows, taking four rows of x at a time."""
    for j in range(n):
        m0, m1, m2, m3 = m[j, 0], m[j, 1], m[j, 2], m[j, 3]
        for s in range(lanes):
            out[j, s] = m0 * x[0, s] + m1 * x[1, s] + m2 * x[2, s] + m3 * x[3, s]
        for k in range(1, len(x) // 4):
            i = 4 * k
            m0, m1, m2, m3 = m[j, i], m[j, i + 1], m[j, i + 2], m[j, i + 3]
            for s in range(lanes):
                y = out[j, s] + m0 * x[i, s] + m1 * x[i + 1, s]
                out[j, s] = y + m2 * x[i + 2, s] + m3 * x[i + 3, s]


@summing
def _add_products(tally: Floats, a: Floats, v: Floats, n: int, lanes: int) -> None:
    """tally += a · vᵀ, in the first n rows."""
    for i in range(n):
        for k in range(len(v) // 4):
            j, y0, y1, y2, y3 = 4 * k, 0.0, 0.0, 0.0, 0.0
            for s in range(lanes):
                y0 += a[i, s] * v[j, s]
                y1 += a[i, s] * v[j + 1, s]
                y2 += a[i, s] * v[j + 2, s]
                y3 += a[i, s] * v[j + 3, s]
            tally[i, j] += y0
            tally[i, j + 1] += y1
            tally[i, j + 2] += y2
            tally[i, j + 3] += y3


@part
def _emissions(out: Floats, table: Floats, words: Rows, n: int) -> None:
    for j in range(n):
        for s in range(len(words)):
            out[j, s] = table[words[s], j]


@phase
def _forward(
    table: Floats, back: Floats, n: int, x: Rows, lengths: Indices, a: Floats, r: Floats, e: Floats
) -> Floats:
    """Fill a (or reuse its rows in turn) and r. Return ln p(x), a_last · end, the least Σ a_t."""
    found, weight, product = np.empty((3, LANES)), np.empty(LANES), np.empty(LANES)
    for s in range(x.shape[1]):
        found[LOG, s], found[LAST, s], found[LEAST, s], weight[s], product[s] = 0, 0, TOP, TOP, 1
    for t in range(len(x)):
        now, lanes = a[t % len(a)], _busy(lengths, t)
        if t:
            _product(now, back, a[(t - 1) % len(a)], n, lanes)
        else:
            for j in range(n):
                for s in range(lanes):
                    now[j, s] = table[n + START, j] * TOP
        _emissions(e, table, x[t, :lanes], n)
        for s in range(lanes):
            r[t, s] = fast.rescale(weight[s] if weight[s] > LOST else LOST)
            product[s], weight[s] = product[s] * (weight[s] / TOP), 0.0
        for j in range(n):
            for s in range(lanes):
                now[j, s] = y = now[j, s] * e[j, s] * r[t, s]
                weight[s] += y
        for s in range(lanes):
            if t >= lengths[s]:
                break
            found[LEAST, s] = weight[s] if weight[s] < found[LEAST, s] else found[LEAST, s]
            if product[s] < 2.0**-300:
                found[LOG, s], product[s] = found[LOG, s] + math.log(product[s]), 1.0
            if t == lengths[s] - 1:
                for j in range(n):
                    found[LAST, s] += now[j, s] * table[n + END, j]
                found[LOG, s] += math.log(product[s] * (found[LAST, s] / (TOP * LIFT)))
    return found


@phase
def _backward(
    table: Floats,
    n: int,
    x: Rows,
    lengths: Indices,
    a: Floats,
    r: Floats,
    last: Floats,
    spare: Floats,
    tally: Floats,
    weights: Floats,
) -> Floats:
    """Return each doubt · WHOLE. On the way, add the counts to `tally` unless it is empty."""
    b, v, doubt, slip, alive = spare[0], spare[1], np.zeros(LANES), np.zeros(LANES), 0
    b[:] = 0.0
    for t in range(len(x) - 1, -1, -1):
        going, lanes = alive, _busy(lengths, t)
        while alive < lanes and lengths[alive] > t:
            doubt[alive] = slip[alive] = 0.0
            for j in range(n):
                b[j, alive] = table[n + END, j] * (WHOLE / last[alive])
            alive += 1
        _emissions(v, table, x[t, :lanes], n)
        for j in range(n):
            for s in range(lanes):
                b[j, s] = y = b[j, s] + slip[s]
                v[j, s] = y * v[j, s] * r[t, s]
        for s in range(lanes):
            slip[s] = fast.slip(n, r[t, s])
        for j in range(n):
            for s in range(lanes):
                doubt[s] += slip[s] * b[j, s]
        if len(tally):
            _count_states(tally, n, x[t, :lanes], a[t], b, weights, t == 0, going, alive)
        if t:
            _product(b, table, v, n, lanes)
        if t and len(tally):
            for j in range(n):
                for s in range(lanes):
                    v[j, s] *= weights[s]
            _add_products(tally, a[t - 1], v, n, lanes)
    return doubt


@part
def _count_states(
    tally: Floats,
    n: int,
    words: Rows,
    a: Floats,
    b: Floats,
    weights: Floats,
    first: bool,
    going: int,
    alive: int,
) -> None:
    """Count a ∘ b. The sentences from `going` to `alive` are at their last word."""
    for j in range(n):
        for s in range(len(words)):
            b[j, s] = a[j, s] * b[j, s] * weights[s]
    for s in range(alive):
        for j in range(n):
            tally[words[s], j] += b[j, s]
        for j in range(n if first else 0):
            tally[n + START, j] += b[j, s]
        for j in range(n if s >= going else 0):
            tally[n + END, j] += b[j, s]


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
    a: Floats,
    r: Floats,
    spare: Floats,
) -> float:
    """Set `logs` and `errors` for the sentences `which`, and return the largest error.

    The longest sentence comes first, and none is empty. For scores alone, `tally` is empty.
    """
    lanes, worst = r.shape[1], 0.0
    rows, lengths, shares = np.empty(r.shape, np.uint32), np.empty(lanes, np.intp), np.empty(lanes)
    for first in range(0, len(which), lanes):
        batch = which[first : first + lanes]
        x = rows[: offsets[batch[0] + 1] - offsets[batch[0]]]
        for s in range(lanes):
            k = batch[s if s < len(batch) else 0]
            lengths[s], shares[s] = offsets[k + 1] - offsets[k] if s < len(batch) else 0, weights[k]
            for t in range(len(x)):
                x[t, s] = n + (WORDS + ids[offsets[k] + t] if t < lengths[s] else NOTHING)
        found, sure = _forward(table, back, n, x, lengths, a, r, spare[0]), not len(tally)
        for s, k in enumerate(batch):
            logs[k], errors[k] = (
                found[LOG, s],
                fast.mixed_doubt(n, lengths[s], found[LEAST, s], mixing),
            )
            sure = sure and errors[k] <= HARMLESS
        if not sure:
            doubts = _backward(table, n, x, lengths, a, r, found[LAST], spare, tally, shares)
            for s, k in enumerate(batch):
                errors[k] = fast.error(doubts[s], lengths[s])
        for s, k in enumerate(batch):
            if not (found[LAST, s] > LOST and found[LEAST, s] > LOST):
                errors[k] = math.inf
            worst = errors[k] if errors[k] > worst else worst
    return worst
