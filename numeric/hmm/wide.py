"""The wide path: the textbook recurrences, on numbers whose exponent has no limit."""

import numpy as np

from emverify.numeric.compiling import kernel
from emverify.numeric.em import Floats
from emverify.numeric.hmm.layout import EMPTY, END, LIFT_BITS, START, WORDS, Ids, Tables, Task
from emverify.numeric.wide import ZERO, Wide, log, narrowed, normal, over, plus, times, widened


@kernel
def _forward(table: Wide, x: Ids, alpha: Wide) -> tuple[complex, float]:
    """α_t = (α_{t−1} · trans) ∘ emit[x_t]. Return p(x) = α_last · end, and its logarithm."""
    n = table.shape[1]
    for t in range(len(x)):
        for j in range(n):
            weight = ZERO if t else table[n + START, j]
            for i in range(n if t else 0):
                if table[i, j].real:
                    weight = plus(weight, times(alpha[t - 1, i], table[i, j]))
            alpha[t, j] = normal(times(weight, table[n + WORDS + x[t], j]))
    p = ZERO if len(x) else table[n + EMPTY, 0]
    for j in range(n if len(x) else 0):
        p = normal(plus(p, times(alpha[len(x) - 1, j], table[n + END, j])))
    return p, log(p)


@kernel
def _backward(table: Wide, x: Ids, beta: Wide) -> None:
    """β_last = end, and β_t = trans · (emit[x_{t+1}] ∘ β_{t+1})."""
    n, last = table.shape[1], len(x) - 1
    for t in range(last, -1, -1):
        for i in range(n):
            weight = ZERO if t < last else table[n + END, i]
            for j in range(n if t < last else 0):
                if table[i, j].real:
                    ahead = times(table[n + WORDS + x[t + 1], j], beta[t + 1, j])
                    weight = plus(weight, times(table[i, j], ahead))
            beta[t, i] = normal(weight)


@kernel
def _count(table: Wide, x: Ids, alpha: Wide, beta: Wide, c: complex, p: complex, to: Wide) -> None:
    """Add c / p times the weight of the paths through each event. The sums are not `normal`."""
    n, share = table.shape[1], over(c, p)
    if not len(x):
        to[n + EMPTY, 0] = plus(to[n + EMPTY, 0], c)
    for t in range(len(x)):
        word = n + WORDS + x[t]
        for j in range(n):
            ahead = times(beta[t, j], share)
            through, arrival = times(alpha[t, j], ahead), times(table[word, j], ahead)
            to[word, j] = plus(to[word, j], through)
            if t == 0:
                to[n + START, j] = plus(to[n + START, j], through)
            if t == len(x) - 1:
                to[n + END, j] = plus(to[n + END, j], through)
            for i in range(n if t else 0):
                if table[i, j].real:
                    to[i, j] = plus(to[i, j], times(times(alpha[t - 1, i], table[i, j]), arrival))


def _widened(tables: Tables) -> Wide:
    return widened(tables.table[:, : tables.n], -LIFT_BITS)


class Passes:
    """The wide passes over the sentences of one task."""

    def __init__(self, task: Task) -> None:
        self.task, self.table = task, task.tables.prepared(_widened)

    def forward(self, k: int) -> tuple[Wide, complex, float]:
        """α, p(x) and ln p(x) for sentence k."""
        x = self.task.sentence(k)
        alpha = np.empty((len(x), self.task.n), dtype=complex)
        return alpha, *_forward(self.table, x, alpha)

    def backward(self, k: int) -> Wide:
        """β for sentence k."""
        x = self.task.sentence(k)
        beta = np.empty((len(x), self.task.n), dtype=complex)
        _backward(self.table, x, beta)
        return beta

    def log_likelihood(self, k: int) -> float:
        """ln p(x)."""
        return self.forward(k)[2]

    def possible(self, k: int) -> tuple[Wide, complex, float]:
        """`forward`, or the error that names the word at which no path is left."""
        alpha, p, log_p = self.forward(k)
        if not p.real:
            position = int(alpha.real.any(axis=1).sum())
            raise self.task.model.impossible(self.task.corpus, k, position)
        return alpha, p, log_p

    def posteriors(self, k: int) -> Floats:
        """α ∘ β / p(x)."""
        (alpha, p, _), beta = self.possible(k), self.backward(k)
        alpha.real *= beta.real / p.real
        with np.errstate(under="ignore"):
            return narrowed(alpha, p.imag - beta.imag)

    def count(self, k: int, weight: complex, tally: Wide) -> float:
        """Add c(x) · χ_x to the tally, and return ln p(x)."""
        alpha, p, log_p = self.possible(k)
        _count(self.table, self.task.sentence(k), alpha, self.backward(k), weight, p, tally)
        return log_p
