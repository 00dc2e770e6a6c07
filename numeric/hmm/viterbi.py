"""The best state path, in logarithms: δ_t[j] = max_i (δ_{t−1}[i] + ln t(j|i)) + ln e(x_t|j)."""

import math

import numpy as np

from formal.models import HMM, Best, Corpus
from formal.models.table import Array, objects
from numeric.em import Floats
from numeric.hmm.lanes import LANES, item, kernel, load, load4, store
from numeric.hmm.layout import EMPTY, END, START, WORDS, Ids, Task


def best(model: HMM, corpus: Corpus) -> Best:
    """A most probable path of the corpus's only sentence. A tie goes to the earlier state."""
    task = Task(model, corpus)
    n, length = task.n, len(task.ids)
    with np.errstate(divide="ignore"):
        np.log(task.table[:, :n], out=task.table[:, :n])
    delta, path = np.empty(length * n + task.width), np.empty(length, dtype=np.intp)
    log = task.table.item(n + EMPTY, 0)
    if length:
        _fill(task.table, n, task.ids, delta)
        log = _trace(task.table, n, task.ids, delta, path)
    if not log > -math.inf:
        alive = (delta[: length * n].reshape(length, n) > -np.inf).any(axis=1)
        raise model.impossible(corpus, 0, int(alive.sum()))
    return Best(tuple(model.prepared(_labels)[path].tolist()), log)


def _labels(model: HMM) -> Array:
    return objects(model.states)


@kernel
def _fill(logs: Floats, n: int, x: Ids, delta: Floats) -> None:
    width = logs.shape[1]
    for j in range(0, width, LANES):
        first = load(logs, (n + START) * width + j)
        store(delta, j, first + load(logs, (n + WORDS + x[0]) * width + j))
    for t in range(1, len(x)):
        word, last, j = (n + WORDS + x[t]) * width, (t - 1) * n, 0
        while j + 4 * LANES <= width:
            top4 = load4(logs, j) + item(delta, last)
            for i in range(1, n):
                top4 = max(top4, load4(logs, i * width + j) + item(delta, last + i))
            store(delta, t * n + j, top4 + load4(logs, word + j))
            j += 4 * LANES
        while j < width:
            top = load(logs, j) + item(delta, last)
            for i in range(1, n):
                top = max(top, load(logs, i * width + j) + item(delta, last + i))
            store(delta, t * n + j, top + load(logs, word + j))
            j += LANES


@kernel
def _trace(logs: Floats, n: int, x: Ids, delta: Floats, path: Array) -> float:
    """Fill the path from its end, and add up its logarithm with Kahan's compensation."""
    width, log, lost = logs.shape[1], 0.0, 0.0
    at, step = (n + END) * width, 1
    for t in range(len(x) - 1, -1, -1):
        state, top = 0, -math.inf
        for i in range(n):
            score = item(delta, t * n + i) + item(logs, at + i * step)
            state, top = (i, score) if score > top else (state, top)
        term = item(logs, at + state * step) + logs[n + WORDS + x[t], state] - lost
        log, lost = log + term, (log + term - log) - term
        path[t], at, step = state, state, width
    return log + logs[n + START, path[0]]  # type: ignore[no-any-return]
