"""The fast path on LANES sentences at once. `fast` has the recurrences and the error bound.

The last axis of each array runs over the sentences, so the inner loops are long however few the
states. The longest sentence comes first, and one that has ended has weights of 0 from then on.
"""

import math
from typing import NamedTuple

import numpy as np

from emverify.numeric.compiling import kernel, part, phase, summing
from emverify.numeric.em import Floats
from emverify.numeric.hmm import fast
from emverify.numeric.hmm.fast import LOST, TOP, WHOLE, FastChain, Ids, Indices, Sentences, Tally

LANES = 64
HALF = LANES // 2


class Lanes(NamedTuple):
    """The sentences of a batch: `x[t, s]` is word t in lane s."""

    x: Ids
    firsts: Indices  # positions in the corpus
    lengths: Indices
    weights: Floats


class Space(NamedTuple):
    """Arrays to work in, by position (a and r), padded state (a, b and v) and lane."""

    a: Floats
    r: Floats
    b: Floats
    v: Floats


@part
def _busy(lengths: Indices, t: int) -> int:
    """How many lanes to work on at position t."""
    return len(lengths) if lengths[HALF] > t else len(lengths) // 2


@part
def _product(out: Floats, m: Floats, x: Floats, n: int, busy: int) -> None:
    """out = m · x, in the first n rows, taking four rows of x at a time."""
    for j in range(n):
        m0, m1, m2, m3 = m[j, 0], m[j, 1], m[j, 2], m[j, 3]
        for s in range(busy):
            out[j, s] = m0 * x[0, s] + m1 * x[1, s] + m2 * x[2, s] + m3 * x[3, s]
        for k in range(1, len(x) // 4):
            i = 4 * k
            m0, m1, m2, m3 = m[j, i], m[j, i + 1], m[j, i + 2], m[j, i + 3]
            for s in range(busy):
                y = out[j, s] + m0 * x[i, s] + m1 * x[i + 1, s]
                out[j, s] = y + m2 * x[i + 2, s] + m3 * x[i + 3, s]


@summing
def _add_products(tally: Floats, a: Floats, v: Floats, n: int, busy: int) -> None:
    """tally += a · vᵀ, in the first n rows."""
    for i in range(n):
        for k in range(len(v) // 4):
            j, y0, y1, y2, y3 = 4 * k, 0.0, 0.0, 0.0, 0.0
            for s in range(busy):
                y0 += a[i, s] * v[j, s]
                y1 += a[i, s] * v[j + 1, s]
                y2 += a[i, s] * v[j + 2, s]
                y3 += a[i, s] * v[j + 3, s]
            tally[i, j] += y0
            tally[i, j + 1] += y1
            tally[i, j + 2] += y2
            tally[i, j + 3] += y3


@part
def _emissions(out: Floats, emit: Floats, words: Ids) -> None:
    for j in range(emit.shape[1]):
        for s in range(len(words)):
            out[j, s] = emit[words[s], j]


@phase
def _forward(chain: FastChain, lanes: Lanes, space: Space) -> tuple[Floats, Floats, Floats]:
    """Fill a (or reuse its rows in turn) and r. Return ln p(x), a_last · end, the least Σ a_t."""
    start, back, end, emit, n = chain.start, chain.back, chain.end, chain.emit, len(chain.start)
    x, lengths, a, r, e = lanes.x, lanes.lengths, space.a, space.r, space.v
    log, last, least = np.empty(LANES), np.empty(LANES), np.empty(LANES)
    weight, product, alive = np.empty(LANES), np.empty(LANES), 0
    for s in range(len(lengths)):
        log[s], last[s], least[s], weight[s], product[s] = 0.0, 0.0, TOP, TOP, 1.0
        alive += lengths[s] > 0
    for t in range(len(x)):
        now, busy = a[t % len(a)], _busy(lengths, t)
        if t:
            _product(now, back, a[(t - 1) % len(a)], n, busy)
        else:
            for j in range(n):
                for s in range(busy):
                    now[j, s] = start[j] * TOP
        _emissions(e, emit, x[t, :busy])
        for s in range(busy):
            r[t, s] = fast.rescale(weight[s] if weight[s] > LOST else LOST)
            product[s], weight[s] = product[s] * (weight[s] / TOP), 0.0
        for j in range(n):
            for s in range(busy):
                now[j, s] = y = now[j, s] * e[j, s] * r[t, s]
                weight[s] += y
        small = False
        for s in range(alive):
            least[s] = weight[s] if weight[s] < least[s] else least[s]
            small |= product[s] < 2.0**-300
        if small:
            for s in range(alive):
                log[s], product[s] = log[s] + math.log(product[s]), 1.0
        while alive and lengths[alive - 1] == t + 1:
            alive -= 1
            for j in range(n):
                last[alive] += now[j, alive] * end[j]
            log[alive] += math.log(product[alive] * (last[alive] / (TOP * fast.LIFT)))
    return log, last, least


@phase
def _backward(chain: FastChain, lanes: Lanes, space: Space, last: Floats, tally: Tally) -> Floats:
    """Return each doubt · WHOLE. On the way, count what is wanted."""
    trans, end, emit, n = chain.trans, chain.end, chain.emit, len(chain.end)
    x, firsts, lengths, weights = lanes
    a, r, b, v = space
    starts, moves, ends, emissions, posteriors, cut = tally
    doubt, slip, alive = np.zeros(LANES), np.zeros(LANES), 0
    b[:] = 0.0
    for t in range(len(x) - 1, -1, -1):
        busy = _busy(lengths, t)
        while alive < busy and lengths[alive] > t:
            doubt[alive] = slip[alive] = 0.0
            for j in range(n):
                b[j, alive] = end[j] * (WHOLE / last[alive])
            for j in range(len(ends)):
                ends[j] += a[t, j, alive] * b[j, alive] * weights[alive]
            alive += 1
        _emissions(v, emit, x[t, :busy])
        for j in range(n):
            for s in range(busy):
                b[j, s] = y = b[j, s] + slip[s]
                v[j, s] = y * v[j, s] * r[t, s]
        for s in range(busy):
            slip[s] = fast.slip(n, r[t, s], chain.blur)
        for j in range(n):
            for s in range(busy):
                doubt[s] += slip[s] * b[j, s]
        if t == 0:
            for j in range(len(starts)):
                for s in range(alive):
                    starts[j] += a[t, j, s] * b[j, s] * weights[s]
        if len(emissions):
            _count_words(emissions, x[t, :alive], a[t], b, weights)
        elif len(posteriors):
            _set_posteriors(posteriors[t:], firsts[:alive], a[t], b, weights, cut)
        if t:
            _product(b, trans, v, n, busy)
        if t and len(moves):
            for j in range(n):
                for s in range(busy):
                    v[j, s] *= weights[s]
            _add_products(moves, a[t - 1], v, n, busy)
    return doubt


@part
def _count_words(emissions: Floats, words: Ids, a: Floats, b: Floats, weights: Floats) -> None:
    """Add a ∘ b to each word's row. This uses b up."""
    for j in range(emissions.shape[1]):
        for s in range(len(words)):
            b[j, s] = a[j, s] * b[j, s] * weights[s]
    for s in range(len(words)):
        for j in range(emissions.shape[1]):
            emissions[words[s], j] += b[j, s]


@part
def _set_posteriors(
    posteriors: Floats, rows: Indices, a: Floats, b: Floats, weights: Floats, cut: float
) -> None:
    """Write a ∘ b in each of the rows. This uses b up."""
    for j in range(posteriors.shape[1]):
        for s in range(len(rows)):
            b[j, s] = fast.posterior(a[j, s] * b[j, s], weights[s], cut)
    for s in range(len(rows)):
        for j in range(posteriors.shape[1]):
            posteriors[rows[s], j] = b[j, s]


@phase
def _lay_out(sentences: Sentences, batch: Indices, width: int, nothing: int) -> Lanes:
    """The sentences side by side, filled up with the word `nothing`."""
    ids, offsets = sentences.ids, sentences.offsets
    x = np.empty((offsets[batch[0] + 1] - offsets[batch[0]], width), np.uint32)
    firsts, lengths, weights = np.empty(width, np.intp), np.empty(width, np.intp), np.empty(width)
    for s in range(width):
        k = batch[s if s < len(batch) else 0]
        firsts[s], weights[s] = offsets[k], sentences.weights[k]
        lengths[s] = offsets[k + 1] - offsets[k] if s < len(batch) else 0
        words = ids[firsts[s] : firsts[s] + lengths[s]]
        for t in range(len(x)):
            x[t, s] = words[t] if t < len(words) else nothing
    return Lanes(x, firsts, lengths, weights)


@kernel
def sweep(
    chain: FastChain, sentences: Sentences, which: Indices, tally: Tally, space: Space
) -> None:
    """Sweep the sentences `which`. The longest comes first, and none is empty."""
    logs, errors, n, width = sentences.logs, sentences.errors, len(chain.start), space.r.shape[1]
    for first in range(0, len(which), width):
        batch = which[first : first + width]
        lanes = _lay_out(sentences, batch, width, len(chain.emit) - 1)
        log, last, least = _forward(chain, lanes, space)
        done = not (len(tally.emit) or len(tally.posteriors))
        for s, k in enumerate(batch):
            logs[k] = log[s]
            errors[k] = fast.mixed_doubt(n, lanes.lengths[s], least[s], chain.mixing, chain.blur)
            done = done and errors[k] <= fast.HARMLESS
        if not done:
            doubts = _backward(chain, lanes, space, last, tally)
            for s, k in enumerate(batch):
                errors[k] = fast.error(doubts[s], lanes.lengths[s])
        for s, k in enumerate(batch):
            if not (last[s] > LOST and least[s] > LOST):
                errors[k] = math.inf
