"""Viterbi for up to four states, where δ fits in registers and a step's choices in one byte.

It adds and compares in the order of the general search, and so finds the same path.
"""

from emverify.formal.models.table import Array
from emverify.numeric.compiling import kernel, part
from emverify.numeric.em import Floats
from emverify.numeric.hmm.layout import END, START, WORDS, Ids

MAX_STATES = 4
Four = tuple[float, float, float, float]


@part
def _row(table: Floats, k: int) -> Four:
    return table[k, 0], table[k, 1], table[k, 2], table[k, 3]


@part
def _plus(x: Four, y: Four) -> Four:
    return x[0] + y[0], x[1] + y[1], x[2] + y[2], x[3] + y[3]


@part
def _choose(d: Four, moves: Four) -> tuple[float, int]:
    """max_i d[i] + moves[i], and the first i that attains it."""
    s0, s1, s2, s3 = _plus(d, moves)
    low, high = s1 if s1 > s0 else s0, s3 if s3 > s2 else s2
    upper = int(high > low)
    odd = (upper & int(s3 > s2)) | (~upper & int(s1 > s0))
    return high if high > low else low, 2 * upper + odd


@kernel
def search(logs: Floats, into: Floats, n: int, x: Ids, path: Array) -> float:
    """Fill the path, of bytes, and return its logarithm. States from n on have −∞ in the tables."""
    m0, m1, m2, m3 = _row(into, 0), _row(into, 1), _row(into, 2), _row(into, 3)
    d = _plus(_row(logs, n + START), _row(logs, n + WORDS + x[0]))
    for t in range(1, len(x)):
        (d0, i0), (d1, i1) = _choose(d, m0), _choose(d, m1)
        (d2, i2), (d3, i3) = (_choose(d, m2), _choose(d, m3)) if n > 2 else ((d[2], 0), (d[3], 0))
        d = _plus((d0, d1, d2, d3), _row(logs, n + WORDS + x[t]))
        path[t] = i0 | i1 << 2 | i2 << 4 | i3 << 6
    state = _choose(d, _row(logs, n + END))[1]
    log, block, move = 0.0, 0.0, logs[n + END, state]
    for t in range(len(x) - 1, -1, -1):
        block += move + logs[n + WORDS + x[t], state]
        if t & 255 == 0:
            log, block = log + block, 0.0
        before = path[t] >> 2 * state & 3
        path[t], move, state = state, into[state, before], before
    return log + logs[n + START, path[0]]  # type: ignore[no-any-return]
