"""Viterbi for up to four states, where δ fits in registers and a step's choices in one byte.

It adds and compares in the order of the general search, and so finds the same path.
"""

from formal.models.table import Array
from numeric.em import Floats
from numeric.hmm.lanes import LANES, inlined, item, kernel
from numeric.hmm.layout import END, START, WORDS, Ids

MAX_STATES = 4
Four = tuple[float, float, float, float]


@inlined
def _choose(d: Four, logs: Floats, at: int, step: int) -> tuple[float, int]:
    """max_i d[i] + logs.flat[at + i · step], and the first i that attains it."""
    s0, s1 = d[0] + item(logs, at), d[1] + item(logs, at + step)
    s2, s3 = d[2] + item(logs, at + 2 * step), d[3] + item(logs, at + 3 * step)
    low, high = s1 if s1 > s0 else s0, s3 if s3 > s2 else s2
    upper = int(high > low)
    odd = (upper & int(s3 > s2)) | (~upper & int(s1 > s0))
    return high if high > low else low, 2 * upper + odd


@inlined
def _emit(d: Four, logs: Floats, row: int) -> Four:
    at = row * LANES
    e0, e1, e2, e3 = item(logs, at), item(logs, at + 1), item(logs, at + 2), item(logs, at + 3)
    return d[0] + e0, d[1] + e1, d[2] + e2, d[3] + e3


@kernel
def search(logs: Floats, n: int, x: Ids, path: Array) -> float:
    """Fill the path, of bytes, and return its logarithm. States from n on have −∞ in `logs`."""
    d = _emit(_emit((0.0, 0.0, 0.0, 0.0), logs, n + START), logs, n + WORDS + x[0])
    for t in range(1, len(x)):
        (d0, i0), (d1, i1) = _choose(d, logs, 0, LANES), _choose(d, logs, 1, LANES)
        (d2, i2), (d3, i3) = (d[2], 0), (d[3], 0)
        if n > 2:
            (d2, i2), (d3, i3) = _choose(d, logs, 2, LANES), _choose(d, logs, 3, LANES)
        d, path[t] = (
            _emit((d0, d1, d2, d3), logs, n + WORDS + x[t]),
            i0 | i1 << 2 | i2 << 4 | i3 << 6,
        )
    state = _choose(d, logs, (n + END) * LANES, 1)[1]
    log, block, move = 0.0, 0.0, item(logs, (n + END) * LANES + state)
    for t in range(len(x) - 1, -1, -1):
        block += move + item(logs, (n + WORDS + x[t]) * LANES + state)
        if t & 255 == 0:
            log, block = log + block, 0.0
        before = path[t] >> 2 * state & 3
        path[t], move, state = state, item(logs, before * LANES + state), before
    return log + logs[n + START, path[0]]  # type: ignore[no-any-return]
