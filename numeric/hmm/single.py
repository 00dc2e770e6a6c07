"""The fast path, one sentence at a time. `fast` has the recurrences and the error bound.

`few` is empty, or has an entry for each state. Its length is part of its type, so that in the
second case the compiler unrolls the loops over the states. That makes a step on a million words
1.8 times as fast with two states, 1.5 times with four and 1.3 times with eight.
"""

import math

import numpy as np

from emverify.numeric.compiling import kernel, part, summing
from emverify.numeric.em import Floats
from emverify.numeric.hmm import fast
from emverify.numeric.hmm.fast import LOST, TOP, WHOLE, FastChain, Ids, Indices, Sentences, Tally

Few = tuple[int, ...]


@summing
def _product(out: Floats, m: Floats, x: Floats, few: Few) -> None:
    """out = m · x, taking four rows of m at a time."""
    width = len(few) or len(x)
    for k in range(width // 4):
        i = 4 * k
        y0 = y1 = y2 = y3 = 0.0
        for j in range(width):
            y0 += m[i, j] * x[j]
            y1 += m[i + 1, j] * x[j]
            y2 += m[i + 2, j] * x[j]
            y3 += m[i + 3, j] * x[j]
        out[i], out[i + 1], out[i + 2], out[i + 3] = y0, y1, y2, y3
    for i in range(len(few) // 4 * 4, len(few)):
        y0 = 0.0
        for j in range(width):
            y0 += m[i, j] * x[j]
        out[i] = y0


@summing
def _total(x: Floats, few: Few) -> float:
    total = 0.0
    for j in range(len(few) or len(x)):
        total += x[j]
    return total


@part
def _forward(
    chain: FastChain, x: Ids, a: Floats, r: Floats, few: Few
) -> tuple[float, float, float]:
    """Fill r, and a unless it is empty. Return ln p(x), a_last · end and the least Σ a_t."""
    start, back, end, emit = chain.start, chain.back, chain.end, chain.emit
    n = len(few) or len(start)
    arriving, now = np.zeros(len(back)), np.zeros(len(back))
    log, product, least, weight, last = 0.0, 1.0, TOP, TOP, 0.0
    for j in range(n):
        arriving[j] = start[j] * TOP
    for t in range(len(x)):
        word, scale = x[t], fast.rescale(weight)
        r[t] = scale
        product *= weight / TOP
        if product < 2.0**-300:
            log, product = log + math.log(product), 1.0
        for j in range(n):
            now[j] = arriving[j] * emit[word, j] * scale
        weight = _total(now, few)
        least = weight if weight < least else least
        _product(arriving, back, now, few)
        if len(a):
            for j in range(n):
                a[t, j] = now[j]
    for j in range(n):
        last += now[j] * end[j]
    return log + math.log(product * (last / (TOP * fast.LIFT))), last, least


@part
def _backward(
    chain: FastChain,
    x: Ids,
    a: Floats,
    r: Floats,
    last: float,
    tally: Tally,
    weight: float,
    few: Few,
) -> float:
    """Return doubt · WHOLE. On the way, count what is wanted. Posteriors take the place of a."""
    trans, end, emit, blur = chain.trans, chain.end, chain.emit, chain.blur
    starts, moves, ends, emissions, posteriors, cut = tally
    n, width = len(few) or len(end), len(few) or len(trans)
    b, v, doubt, slip = np.zeros(len(trans)), np.zeros(len(trans)), 0.0, 0.0
    for j in range(n):
        b[j] = end[j] * (WHOLE / last)
    for j in range(len(ends)):
        ends[j] += a[len(x) - 1, j] * b[j] * weight
    for t in range(len(x) - 1, -1, -1):
        word, scale = x[t], r[t]
        for j in range(n):
            b[j] += slip
            v[j] = b[j] * emit[word, j] * scale
        slip = fast.slip(n, scale, blur)
        doubt += slip * _total(b, few)
        if len(moves) and t > 0:
            for i in range(n):
                share = a[t - 1, i] * weight
                for j in range(width):
                    moves[i, j] += share * v[j]
        elif len(moves):
            for j in range(n):
                starts[j] += a[t, j] * b[j] * weight
        if len(emissions):
            for j in range(n):
                emissions[word, j] += a[t, j] * b[j] * weight
        elif len(posteriors):
            for j in range(n):
                a[t, j] = fast.posterior(a[t, j] * b[j], weight, cut)
        _product(b, trans, v, few)
    return doubt


@kernel
def sweep(
    chain: FastChain,
    sentences: Sentences,
    which: Indices,
    tally: Tally,
    space: Floats,
    r: Floats,
    few: Few,
) -> None:
    """Sweep the sentences `which`, none of them empty. Only counting words needs `space`."""
    ids, offsets, weights, logs, errors = sentences
    n, scoring = len(chain.start), not (len(tally.emit) or len(tally.posteriors))
    for k in which:
        x, error = ids[offsets[k] : offsets[k + 1]], math.inf
        a = tally.posteriors[offsets[k] :] if len(tally.posteriors) else space
        logs[k], last, least = _forward(chain, x, a, r, few)
        if last > LOST and least > LOST:
            error = fast.mixed_doubt(n, len(x), least, chain.mixing, chain.blur)
            if not (scoring and error <= fast.HARMLESS):
                doubt = _backward(chain, x, a, r, last, tally, weights[k], few)
                error = fast.error(doubt, len(x))
        errors[k] = error
