"""The best state path, in logarithms: δ_t[j] = max_i (δ_{t−1}[i] + ln t(j|i)) + ln e(x_t|j).

A tie goes to the earlier state. `few` is as in `single`.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models import HMM, Best, Corpus
from emverify.formal.models.table import Array, objects
from emverify.numeric.compiling import kernel, part
from emverify.numeric.em import Floats
from emverify.numeric.hmm import shards
from emverify.numeric.hmm.fast import Ids, Indices
from emverify.numeric.hmm.lattice import Lattice
from emverify.numeric.hmm.single import Few
from emverify.numeric.hmm.words import lattice_of
from emverify.numeric.threads import in_order

Path = NDArray[np.uint32]
FAR = -(2.0**24)  # once δ is below this it is moved back to 0, to keep the digits that decide


class LogChain(NamedTuple):
    """An HMM's logarithms. All but `emit` are padded with −∞ to a multiple of four states."""

    start: Floats
    trans: Floats
    into: Floats  # the transpose of `trans`, and then a row for the end
    emit: Floats


def best_of_each(model: HMM, corpus: Corpus) -> list[Best]:
    """A most probable path of each sentence."""
    lattice = lattice_of(model, corpus)
    paths, logs = best_paths(lattice)
    labels = model.prepared(_labels)
    states = paths.astype(np.uint8).tobytes() if labels is None else labels.take(paths).tolist()
    spans = pairwise(lattice.offsets.tolist())
    return [Best(tuple(states[i:j]), log) for (i, j), log in zip(spans, logs.tolist(), strict=True)]


def _labels(model: HMM) -> Array | None:
    """None if the states are the numbers that a byte holds, which make a tuple fastest."""
    plain = all(type(q) is int and q == k < 256 for k, q in enumerate(model.states))
    return None if plain else objects(model.states)


@np.errstate(divide="ignore")
def best_paths(lattice: Lattice) -> tuple[Path, Floats]:
    """The state at each position, and the logarithm of each sentence's path."""
    n, width, moves = lattice.n, -(-lattice.n // 4) * 4, np.log(lattice.moves.table)
    start, into = np.full(width, -np.inf), np.full((width + 1, width), -np.inf)
    start[:n], into[:n, :n], into[-1, :n] = moves[n, :n], moves[:n, :n].T, moves[:n, n]
    chain = LogChain(start, into[:-1].T.copy(), into, lattice.log_emit)
    paths, logs = np.empty(len(lattice.ids), np.uint32), np.full(len(lattice.lengths), moves[n, n])
    few = shards.few(lattice)

    def search(which: Indices) -> Floats:
        delta = np.empty((lattice.lengths[which].max(), len(few) or width))
        _search(chain, lattice.ids, lattice.offsets, which, delta, paths, logs, few)
        return delta

    for _ in in_order(search, shards.split(lattice, np.flatnonzero(lattice.lengths), passes=2)):
        pass
    if logs.min(initial=0) == -np.inf:
        k = int(logs.argmin())
        alive = search(np.array([k])) > -np.inf if lattice.lengths[k] else np.empty((0, n))
        raise lattice.impossible(k, int(alive.any(axis=1).sum()))
    return paths, lattice.restored(logs)


@part
def _larger(x: float, y: float) -> float:
    return x if x > y else y


@part
def _arrive(top: Floats, delta: Floats, t: int, trans: Floats, few: Few) -> None:
    """top[j] = max_i δ_t[i] + trans[i, j], taking four sources i at a time."""
    width = len(few) or len(top)
    for j in range(width):
        top[j] = -math.inf
    for k in range(width // 4):
        i = 4 * k
        d0, d1, d2, d3 = delta[t, i], delta[t, i + 1], delta[t, i + 2], delta[t, i + 3]
        for j in range(width):
            low = _larger(d0 + trans[i, j], d1 + trans[i + 1, j])
            high = _larger(d2 + trans[i + 2, j], d3 + trans[i + 3, j])
            top[j] = _larger(top[j], _larger(low, high))
    for j in range(len(few) % 4):
        best = -math.inf
        for i in range(width):
            best = _larger(best, delta[t, i] + trans[i, j])
        top[j] = best


@part
def _fill(chain: LogChain, x: Ids, delta: Floats, few: Few) -> None:
    start, trans, _, emit = chain
    n, width = len(few) or emit.shape[1], len(few) or len(start)
    top = np.empty(width)
    for j in range(width):
        top[j] = start[j]
    for t in range(len(x)):
        word = x[t]
        for j in range(n):
            delta[t, j] = top[j] + emit[word, j]
        for j in range(n, width):
            delta[t, j] = -math.inf
        if delta[t, 0] < FAR:
            _recentre(delta, t)
        _arrive(top, delta, t, trans, few)


@part
def _recentre(delta: Floats, t: int) -> None:
    best = -math.inf
    for j in range(delta.shape[1]):
        best = _larger(best, delta[t, j])
    if -math.inf < best < FAR:
        for j in range(delta.shape[1]):
            delta[t, j] -= best


@part
def _trace(chain: LogChain, x: Ids, delta: Floats, path: Path, few: Few) -> float:
    """Fill the path from its end. Its logarithm is added up in blocks, to keep its digits."""
    start, _, into, emit = chain
    log, block, after = 0.0, 0.0, np.uintp(len(into) - 1)
    for t in range(len(x) - 1, -1, -1):
        state, top = np.uintp(0), -math.inf
        for i in range(len(few) or emit.shape[1]):
            score = delta[t, i] + into[after, i]
            state, top = np.uintp(i) if score > top else state, _larger(score, top)
        block += into[after, state] + emit[x[t], state]
        if t % 256 == 0:
            log, block = log + block, 0.0
        path[t] = after = state
    return float(log + start[after])


@kernel
def _search(
    chain: LogChain,
    ids: Ids,
    offsets: Indices,
    which: Indices,
    delta: Floats,
    paths: Path,
    logs: Floats,
    few: Few,
) -> None:
    """Set the paths of the sentences `which`, none of them empty, and their logarithms."""
    for k in which:
        x = ids[offsets[k] : offsets[k + 1]]
        _fill(chain, x, delta, few)
        logs[k] = _trace(chain, x, delta, paths[offsets[k] :], few)
