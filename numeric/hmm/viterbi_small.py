"""Viterbi for up to four states, where δ fits in registers and a step's choices in one byte.

On a long sentence the general search takes twice as long, which is slower than hmmlearn. This one
adds and compares in the same order, and so finds the same path.
"""

import math

from emverify.numeric.compiling import kernel, part
from emverify.numeric.em import Floats
from emverify.numeric.hmm.fast import Ids, Indices
from emverify.numeric.hmm.lattice import FAR, LogChain

Four = tuple[float, float, float, float]


@part
def _four(row: Floats) -> Four:
    return row[0], row[1], row[2], row[3]


@part
def _emitted(d: Four, emit: Floats, word: int) -> Four:
    """d + emit[word]. A state that does not exist stays at −∞, whichever column is added to it."""
    last = emit.shape[1] - 1
    d0, d1 = d[0] + emit[word, 0], d[1] + emit[word, min(1, last)]
    d2, d3 = d[2] + emit[word, min(2, last)], d[3] + emit[word, last]
    best = max(d0, d1, d2, d3) if d0 < FAR else 0.0
    if -math.inf < best < FAR:
        return d0 - best, d1 - best, d2 - best, d3 - best
    return d0, d1, d2, d3


@part
def _choose(d: Four, moves: Four) -> tuple[float, int]:
    """max_i d[i] + moves[i], and the first i that attains it."""
    s0, s1, s2, s3 = d[0] + moves[0], d[1] + moves[1], d[2] + moves[2], d[3] + moves[3]
    low, high = s1 if s1 > s0 else s0, s3 if s3 > s2 else s2
    upper = int(high > low)
    odd = (upper & int(s3 > s2)) | (~upper & int(s1 > s0))
    return high if high > low else low, 2 * upper + odd


@kernel
def search(
    chain: LogChain, ids: Ids, offsets: Indices, which: Indices, paths: Ids, logs: Floats
) -> None:
    """Set the paths of the sentences `which`, none of them empty, and their logarithms."""
    start, into, emit = chain.start, chain.into, chain.emit
    m0, m1, m2, m3 = _four(into[0]), _four(into[1]), _four(into[2]), _four(into[3])
    for k in which:
        x, path = ids[offsets[k] : offsets[k + 1]], paths[offsets[k] :]
        d = _emitted(_four(start), emit, x[0])
        for t in range(1, len(x)):
            (d0, i0), (d1, i1) = _choose(d, m0), _choose(d, m1)
            if emit.shape[1] > 2:
                (d2, i2), (d3, i3) = _choose(d, m2), _choose(d, m3)
            else:
                (d2, i2), (d3, i3) = (d[2], 0), (d[3], 0)
            d = _emitted((d0, d1, d2, d3), emit, x[t])
            path[t] = i0 | i1 << 2 | i2 << 4 | i3 << 6
        state = _choose(d, _four(into[-1]))[1]
        log, block, after = 0.0, 0.0, len(into) - 1
        for t in range(len(x) - 1, -1, -1):
            block += into[after, state] + emit[x[t], state]
            if t % 256 == 0:
                log, block = log + block, 0.0
            before = (path[t] >> 2 * state) & 3
            path[t], after, state = state, state, before
        logs[k] = log + start[after]
