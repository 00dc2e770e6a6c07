"""The best state path, in logarithms: δ_t[j] = max_i (δ_{t−1}[i] + ln t(j|i)) + ln e(x_t|j)."""

import math

import numpy as np

from emverify.formal.models import HMM, Best, Corpus
from emverify.formal.models.table import Array, objects
from emverify.numeric.compiling import kernel, part
from emverify.numeric.em import Floats
from emverify.numeric.hmm import viterbi_small
from emverify.numeric.hmm.layout import (
    EMPTY,
    END,
    LIFT,
    LONG,
    START,
    WORDS,
    Ids,
    Tables,
    Task,
    blank,
)


def best(model: HMM, corpus: Corpus) -> Best:
    """A most probable path of the corpus's only sentence. A tie goes to the earlier state."""
    task, labels = Task(model, corpus), model.prepared(_labels)
    path, log = _best_path(task, *task.tables.prepared(_logarithms))
    hidden = path.astype(np.uint8).tobytes() if labels is None else labels.take(path).tolist()
    return Best(tuple(hidden), log)


def _best_path(task: Task, logs: Floats, into: Floats) -> tuple[Array, float]:
    n, length, width = task.n, len(task.ids), task.tables.width
    if n <= viterbi_small.MAX_STATES and length > LONG:
        path: Array = np.zeros(length, dtype=np.uint8)
        if (log := viterbi_small.search(logs, into, n, task.ids, path)) > -math.inf:
            return path, log
    delta, path = np.empty((length, width)), np.empty(length, dtype=np.int32)
    log = _search(logs, into, n, task.ids, delta, path) if length else logs.item(n + EMPTY, 0)
    if log == -math.inf:
        alive = (delta > -np.inf).any(axis=1)
        raise task.model.impossible(task.corpus, 0, int(alive.sum()))
    return path, log


def _logarithms(tables: Tables) -> tuple[Floats, Floats]:
    """The table's logarithms, and those of the transitions into each state."""
    n, logs = tables.n, np.divide(tables.table, LIFT, out=blank(*tables.table.shape))
    logs[:, n:] = 1  # the logarithm of 0 is slow
    with np.errstate(divide="ignore"):
        np.log(logs, out=logs)
    logs[:, n:] = -np.inf
    return logs, logs[: tables.width].T.copy()


def _labels(model: HMM) -> Array | None:
    """None if the states are the numbers that a byte holds, which make a tuple fastest."""
    plain = all(type(q) is int and q == k < 256 for k, q in enumerate(model.states))
    return None if plain else objects(model.states)


@part
def _larger(x: float, y: float) -> float:
    return x if x > y else y


@kernel
def _search(logs: Floats, into: Floats, n: int, x: Ids, delta: Floats, path: Ids) -> float:
    """Fill δ, four sources at a time, and the path. Return the path's logarithm."""
    width = logs.shape[1]
    top = np.empty(width)
    for t in range(len(x)):
        for j in range(width):
            top[j] = -math.inf if t else logs[n + START, j]
        for k in range(width // 4 if t else 0):
            i = 4 * k
            d0, d1, d2, d3 = (
                delta[t - 1, i],
                delta[t - 1, i + 1],
                delta[t - 1, i + 2],
                delta[t - 1, i + 3],
            )
            for j in range(width):
                low = _larger(d0 + logs[i, j], d1 + logs[i + 1, j])
                high = _larger(d2 + logs[i + 2, j], d3 + logs[i + 3, j])
                top[j] = _larger(top[j], _larger(low, high))
        word = np.uintp(n + WORDS + x[t])
        for j in range(width):
            delta[t, j] = top[j] + logs[word, j]
    return _trace(logs, into, n, x, delta, path)


@part
def _trace(logs: Floats, into: Floats, n: int, x: Ids, delta: Floats, path: Ids) -> float:
    """Fill the path from its end. Its logarithm is added up in blocks, to keep its digits."""
    log, block, moves = 0.0, 0.0, logs[n + END]
    for t in range(len(x) - 1, -1, -1):
        state, top = 0, -math.inf
        for i in range(n):
            score = delta[t, i] + moves[i]
            state, top = (i, score) if score > top else (state, top)
        block += moves[state] + logs[n + WORDS + x[t], state]
        if t & 255 == 0:
            log, block = log + block, 0.0
        path[t], moves = state, into[state]
    return log + logs[n + START, path[0]]  # type: ignore[no-any-return]
