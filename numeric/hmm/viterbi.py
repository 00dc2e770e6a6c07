"""The best state path, in logarithms: δ_t[j] = max_i (δ_{t−1}[i] + ln t(j|i)) + ln e(x_t|j)."""

import math

import numpy as np

from formal.models import HMM, Best, Corpus
from formal.models.table import Array, objects
from numeric.em import Floats
from numeric.hmm import viterbi_small
from numeric.hmm.lanes import LANES, inlined, item, kernel, load, load4, store
from numeric.hmm.layout import EMPTY, END, LIFT, LONG, START, WORDS, Ids, Tables, Task, blank


def best(model: HMM, corpus: Corpus) -> Best:
    """A most probable path of the corpus's only sentence. A tie goes to the earlier state."""
    task, labels = Task(model, corpus), model.prepared(_labels)
    path, log = _best_path(task, task.tables.prepared(_logarithms))
    hidden = path.astype(np.uint8).tobytes() if labels is None else labels.take(path).tolist()
    return Best(tuple(hidden), log)


def _best_path(task: Task, logs: Floats) -> tuple[Array, float]:
    n, length, width = task.n, len(task.ids), task.tables.width
    if n <= viterbi_small.MAX_STATES and length > LONG:
        path: Array = np.zeros(length, dtype=np.uint8)
        if (log := viterbi_small.search(logs, n, task.ids, path)) > -math.inf:
            return path, log
    delta, path = np.empty(length * n + width), np.empty(length, dtype=np.int32)
    rows = blank(2, width, busy=length > LONG)
    log = _search(logs, n, task.ids, rows, delta, path) if length else logs.item(n + EMPTY, 0)
    if log == -math.inf:
        alive = (delta[: length * n].reshape(length, n) > -np.inf).any(axis=1)
        raise task.model.impossible(task.corpus, 0, int(alive.sum()))
    return path, log


def _logarithms(tables: Tables) -> Floats:
    logs = np.divide(tables.table, LIFT, out=blank(*tables.table.shape))
    logs[:, tables.n :] = 1  # the logarithm of 0 is slow
    with np.errstate(divide="ignore"):
        np.log(logs, out=logs)
    logs[:, tables.n :] = -np.inf
    return logs


def _labels(model: HMM) -> Array | None:
    """None if the states are the numbers that a byte holds, which make a tuple fastest."""
    plain = all(type(q) is int and q == k < 256 for k, q in enumerate(model.states))
    return None if plain else objects(model.states)


@kernel
def _search(logs: Floats, n: int, x: Ids, rows: Floats, delta: Floats, path: Ids) -> float:
    """Fill δ and the path, and return its logarithm. `rows` holds the last two δ, aligned."""
    width = logs.shape[1]
    for j in range(0, width, LANES):
        top = load(logs, (n + START) * width + j) + load(logs, (n + WORDS + x[0]) * width + j)
        store(rows, j, top)
        store(delta, j, top)
    for t in range(1, len(x)):
        word, last, j = (n + WORDS + x[t]) * width, (~t & 1) * width, 0
        while j + 4 * LANES <= width:
            top4 = load4(logs, j) + item(rows, last)
            for i in range(1, n):
                top4 = max(top4, load4(logs, i * width + j) + item(rows, last + i))
            top4 = top4 + load4(logs, word + j)
            store(rows, width - last + j, top4)
            store(delta, t * n + j, top4)
            j += 4 * LANES
        while j < width:
            top = load(logs, j) + item(rows, last)
            for i in range(1, n):
                top = max(top, load(logs, i * width + j) + item(rows, last + i))
            top = top + load(logs, word + j)
            store(rows, width - last + j, top)
            store(delta, t * n + j, top)
            j += LANES
    return _trace(logs, n, x, delta, path)  # type: ignore[no-any-return]


@inlined
def _trace(logs: Floats, n: int, x: Ids, delta: Floats, path: Ids) -> float:
    """Fill the path from its end. Its logarithm is added up in blocks, to keep its digits."""
    width, log, block = logs.shape[1], 0.0, 0.0
    at, step = (n + END) * width, 1
    for t in range(len(x) - 1, -1, -1):
        state, top = 0, item(delta, t * n) + item(logs, at)
        for i in range(1, n):
            score = item(delta, t * n + i) + item(logs, at + i * step)
            state, top = (i, score) if score > top else (state, top)
        block += item(logs, at + state * step) + item(logs, (n + WORDS + x[t]) * width + state)
        if t & 255 == 0:
            log, block = log + block, 0.0
        path[t], at, step = state, state, width
    return log + logs[n + START, path[0]]  # type: ignore[no-any-return]
