"""The wide path: the textbook recurrences, on numbers m · 2^e whose exponent has no limit.

A matrix of them is a pair (mantissas, exponents) of float matrices. Zero has the exponent −∞.
Rounding is that of float64 at any size, which a logarithm's would not be.
"""

import math
from typing import Any

import numpy as np

from numeric.em import Floats
from numeric.hmm.lanes import LANES, exponent, full, inlined, item, kernel, load, power, store
from numeric.hmm.layout import EMPTY, END, LIFT, START, WORDS, Ids, Tables, Task, blank

Wide = tuple[Floats, Floats]
Pair = tuple[Any, Any]  # one vector of mantissas, and one of exponents


def widen(x: Floats) -> Wide:
    """The same numbers."""
    m, e = np.frexp(x)
    return m, np.where(m == 0, -np.inf, e)


def narrow(m: Floats, e: Floats) -> Floats:
    """The nearest floats."""
    with np.errstate(under="ignore", over="ignore"):
        return np.ldexp(m, np.clip(e, -4000, 4000).astype(np.intc))


def log(m: Floats, e: Floats) -> Floats:
    """The natural logarithms."""
    with np.errstate(divide="ignore"):
        return np.log(m) + e * math.log(2)


def zeros(rows: int, width: int) -> Wide:
    """A matrix of zeros."""
    return blank(rows, width), np.full((rows, width), -np.inf)


@inlined
def _get(x: Wide, at: int) -> Pair:
    return load(x[0], at), load(x[1], at)


@inlined
def _put(x: Wide, at: int, value: Pair) -> None:
    shift = exponent(value[0])
    store(x[0], at, value[0] * power(shift * -1.0))
    store(x[1], at, value[1] + shift)


@inlined
def _times(x: Pair, y: Pair) -> Pair:
    return x[0] * y[0], x[1] + y[1]


@inlined
def _plus(x: Pair, y: Pair) -> Pair:
    top = max(x[1], y[1])
    return x[0] * power(x[1] - top) + y[0] * power(y[1] - top), top


@inlined
def _entry(x: Wide, at: int) -> Pair:
    return full(item(x[0], at)), full(item(x[1], at))


@kernel
def _pass(table: Wide, moves: Wide, n: int, x: Ids, way: int, before: Wide, after: Wide) -> None:
    """after_t = before_t ∘ emit[x_t] and before_{t+way} = after_t · moves, from start or end.

    Going forward, `after` is the forward weight. Going back, `before` is the backward weight.
    """
    width, t = table[0].shape[1], 0 if way > 0 else len(x) - 1
    for done in range(len(x)):
        last = (t - way) * width
        for j in range(0, width, LANES):
            weight = _get(table, (n + (START if way > 0 else END)) * width + j)
            if done:
                top, sums = full(-math.inf), full(0.0)
                for i in range(n):
                    top = max(top, load(moves[1], i * width + j) + item(after[1], last + i))
                for i in range(n):
                    term = _times(_get(moves, i * width + j), _entry(after, last + i))
                    sums = sums + term[0] * power(term[1] - top)
                weight = sums, top
            _put(before, t * width + j, weight)
            emission = _get(table, (n + WORDS + x[t]) * width + j)
            _put(after, t * width + j, _times(weight, emission))
        t += way


@inlined
def _add(tally: Wide, at: int, value: Pair) -> None:
    _put(tally, at, _plus(_get(tally, at), value))


@kernel
def _count(
    table: Wide, n: int, x: Ids, alpha: Wide, beta: Wide, ahead: Wide, m: float, e: float, to: Wide
) -> None:
    """Add m · 2^e times the weight of the paths through each event. ahead_t = β_t ∘ emit[x_t]."""
    width, share = table[0].shape[1], (full(m), full(e))
    for t in range(len(x)):
        for j in range(0, width, LANES):
            at = t * width + j
            through = _times(_times(_get(alpha, at), _get(beta, at)), share)
            _add(to, (n + WORDS + x[t]) * width + j, through)
            if t == len(x) - 1:
                _add(to, (n + END) * width + j, through)
            if t == 0:
                _add(to, (n + START) * width + j, through)
                continue
            rest = _times(_get(ahead, at), share)
            for i in range(n):
                move = _times(_entry(alpha, (t - 1) * width + i), _get(table, i * width + j))
                _add(to, i * width + j, _times(move, rest))


def _widened(tables: Tables) -> tuple[Wide, Wide]:
    return widen(tables.table / LIFT), widen(tables.back / LIFT)


class Passes:
    """The wide passes over the sentences of one task."""

    def __init__(self, task: Task) -> None:
        self.task, self.n = task, task.n
        self.table, self.back = task.tables.prepared(_widened)

    def _run(self, k: int, way: int) -> tuple[Wide, Wide]:
        x = self.task.sentence(k)
        m1, e1, m2, e2 = np.empty((4, len(x), self.task.tables.width))
        _pass(self.table, self.table if way > 0 else self.back, self.n, x, way, (m1, e1), (m2, e2))
        return (m1, e1), (m2, e2)

    def forward(self, k: int) -> Wide:
        """α_t[j] = p(x_0 … x_t, state j at t), for sentence k."""
        return self._run(k, 1)[1]

    def backward(self, k: int) -> Wide:
        """β_t[j] = p(x_{t+1} … and the end | state j at t)."""
        return self._run(k, -1)[0]

    def likelihood(self, alpha: Wide) -> tuple[float, float]:
        """p(x) = α_last · end, as (m, e)."""
        m, e = self.table
        if not len(alpha[0]):
            return m.item(self.n + EMPTY, 0), e.item(self.n + EMPTY, 0)
        return _sum(alpha[0][-1] * m[self.n + END], alpha[1][-1] + e[self.n + END])

    def log_likelihood(self, k: int) -> float:
        """ln p(x)."""
        return _log(*self.likelihood(self.forward(k)))

    def possible(self, k: int) -> tuple[Wide, float, float]:
        """α and p(x), or the error that names the word at which no path is left."""
        alpha = self.forward(k)
        m, e = self.likelihood(alpha)
        if not m:
            position = int(alpha[0].any(axis=1).sum())
            raise self.task.model.impossible(self.task.corpus, k, position)
        return alpha, m, e

    def posteriors(self, k: int) -> Floats:
        """α ∘ β / p(x)."""
        (alpha, m, e), beta, n = self.possible(k), self.backward(k), self.n
        return narrow(alpha[0][:, :n] * beta[0][:, :n] / m, alpha[1][:, :n] + beta[1][:, :n] - e)

    def count(self, k: int, tally: Wide) -> float:
        """Add c(x) · χ_x to the tally, and return ln p(x)."""
        x, (alpha, m, e) = self.task.sentence(k), self.possible(k)
        weight, shift = math.frexp(self.task.corpus.float_weights[k])
        if len(x):
            _count(self.table, self.n, x, alpha, *self._run(k, -1), weight / m, shift - e, tally)
        else:
            at = self.n + EMPTY, 0
            terms = np.array([[tally[0][at], weight], [tally[1][at], shift]])
            tally[0][at], tally[1][at] = _sum(*terms)
        return _log(m, e)


def _sum(m: Floats, e: Floats) -> tuple[float, float]:
    terms = [(x, int(k)) for x, k in zip(m.tolist(), e.tolist(), strict=True) if x]
    top = max((k for _, k in terms), default=0)
    mantissa, shift = math.frexp(sum(math.ldexp(x, k - top) for x, k in terms))
    return 2 * mantissa, float(top + shift - 1) if mantissa else -math.inf


def _log(m: float, e: float) -> float:
    return math.log(m) + e * math.log(2) if m else -math.inf
