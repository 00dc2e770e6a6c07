"""The best state path, in logarithms: δ_t[j] = max_i (δ_{t−1}[i] + ln t(j|i)) + ln e(x_t|j).

A tie goes to the earlier state.
"""

import math
from itertools import pairwise

import numpy as np

from emverify.formal.models import HMM, Best, Corpus
from emverify.formal.models.table import Array, objects
from emverify.numeric.compiling import kernel, phase
from emverify.numeric.em import Floats
from emverify.numeric.hmm import shards, viterbi_small
from emverify.numeric.hmm.fast import Ids, Indices
from emverify.numeric.hmm.lattice import FAR, Lattice, LogChain
from emverify.numeric.hmm.words import lattice_of
from emverify.numeric.threads import in_order
from emverify.numeric.wide import larger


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


def best_paths(lattice: Lattice) -> tuple[Ids, Floats]:
    """The state at each position, and the logarithm of each sentence's path."""
    chain, lengths = lattice.log_chain, lattice.lengths
    paths, logs = np.empty(len(lattice.ids), np.uint32), np.full(len(lengths), chain.empty)

    def deltas(which: Indices) -> Floats:
        delta = np.empty((lengths[which].max(), len(chain.start)))
        _search(chain, lattice.ids, lattice.offsets, which, paths, logs, delta)
        return delta

    def search(which: Indices) -> None:
        if 0 < len(shards.few(lattice)) <= 4:
            viterbi_small.search(chain, lattice.ids, lattice.offsets, which, paths, logs)
        else:
            deltas(which)

    list(in_order(search, shards.split(lattice, lengths.nonzero()[0], passes=2)))
    if -np.inf in logs:
        k = int(logs.argmin())
        alive = (deltas(np.array([k])) > -np.inf).any(axis=1).sum() if lengths[k] else 0
        raise lattice.impossible(k, int(alive))
    return paths, lattice.restored(logs)


@phase
def _fill(chain: LogChain, x: Ids, delta: Floats) -> None:
    """Fill δ, taking four sources i at a time."""
    start, trans, emit = chain.start, chain.trans, chain.emit
    n, width = emit.shape[1], len(start)
    top = np.empty(width)
    for t in range(len(x)):
        for j in range(width):
            top[j] = -math.inf if t else start[j]
        for k in range(width // 4 if t else 0):
            i, before = 4 * k, t - 1
            d0, d1 = delta[before, i], delta[before, i + 1]
            d2, d3 = delta[before, i + 2], delta[before, i + 3]
            for j in range(width):
                low = larger(d0 + trans[i, j], d1 + trans[i + 1, j])
                high = larger(d2 + trans[i + 2, j], d3 + trans[i + 3, j])
                top[j] = larger(top[j], larger(low, high))
        word = x[t]
        for j in range(n):
            delta[t, j] = top[j] + emit[word, j]
        for j in range(n, width):
            delta[t, j] = -math.inf
        if delta[t, 0] < FAR:
            _recentre(delta, t)


@phase
def _recentre(delta: Floats, t: int) -> None:
    best = -math.inf
    for j in range(delta.shape[1]):
        best = larger(best, delta[t, j])
    if -math.inf < best < FAR:
        for j in range(delta.shape[1]):
            delta[t, j] -= best


@phase
def _trace(chain: LogChain, x: Ids, delta: Floats, path: Ids) -> float:
    """Fill the path from its end. Its logarithm is added up in blocks, to keep its digits."""
    start, into, emit = chain.start, chain.into, chain.emit
    log, block, after = 0.0, 0.0, len(into) - 1
    for t in range(len(x) - 1, -1, -1):
        state, top = 0, -math.inf
        for i in range(emit.shape[1]):
            score = delta[t, i] + into[after, i]
            state, top = (i, score) if score > top else (state, top)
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
    paths: Ids,
    logs: Floats,
    delta: Floats,
) -> None:
    """Set the paths of the sentences `which`, none of them empty, and their logarithms."""
    for k in which:
        x = ids[offsets[k] : offsets[k + 1]]
        _fill(chain, x, delta)
        logs[k] = _trace(chain, x, delta, paths[offsets[k] :])
