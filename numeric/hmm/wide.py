"""The wide path: the textbook recurrences, on numbers whose exponent has no limit.

A far point's density can have an exponent so large that adding a small one changes nothing. So
each row of α and β is divided by a power of two, and each position's posteriors by their own sum.
`moves` is laid out like `Moves.table`, and `e[t]` has the emission weights of position t.
"""

import math

import numpy as np

from emverify.numeric.compiling import inner, kernel
from emverify.numeric.em import Floats
from emverify.numeric.hmm.fast import Ids
from emverify.numeric.hmm.lattice import Lattice
from emverify.numeric.wide import (
    ZERO,
    Wide,
    log,
    narrowed,
    normal,
    over,
    plus,
    power,
    times,
    widened,
)


@inner
def _add(a: complex, b: complex) -> complex:
    """a + b, where a positive number's exponent may be below that of ZERO."""
    return a if b.real == 0 else b if a.real == 0 else plus(a, b)


@inner
def _rescale(table: Wide, t: int) -> float:
    """Divide row t by 2^top, where top is its largest exponent, and return top."""
    top = -math.inf
    for j in range(table.shape[1]):
        if table[t, j].real and table[t, j].imag > top:
            top = table[t, j].imag
    top = top if top > -math.inf else 0.0
    for j in range(table.shape[1]):
        table[t, j] = normal(complex(table[t, j].real, table[t, j].imag - top))
    return top


@kernel
def _forward(moves: Wide, e: Wide, alpha: Wide, shifts: Floats) -> float:
    """α_t = (α_{t−1} · trans) ∘ e_t, stored over 2^shifts[t]. Return ln p(x) = ln(α_last · end)."""
    length, n = e.shape
    shift = 0.0
    for t in range(length):
        for j in range(n):
            weight = ZERO if t else moves[n, j]
            for i in range(n if t else 0):
                weight = _add(weight, times(alpha[t - 1, i], moves[i, j]))
            alpha[t, j] = times(weight, e[t, j])
        shifts[t] = shift = shift + _rescale(alpha, t)
    p = ZERO if length else moves[n, n]
    for j in range(n if length else 0):
        p = _add(p, times(alpha[length - 1, j], moves[j, n]))
    p = normal(p)
    return log(complex(p.real, p.imag + shift))


@kernel
def _backward(moves: Wide, e: Wide, beta: Wide, shifts: Floats) -> None:
    """β_last = end, and β_t = trans · (e_{t+1} ∘ β_{t+1}), stored over 2^shifts[t]."""
    length, n = e.shape
    shift, ahead = 0.0, np.empty((1, n), np.complex128)
    for t in range(length - 1, -1, -1):
        for i in range(n):
            weight = ZERO if t < length - 1 else moves[i, n]
            for j in range(n if t < length - 1 else 0):
                weight = _add(weight, times(moves[i, j], ahead[0, j]))
            beta[t, i] = weight
        shifts[t] = shift
        for j in range(n):
            ahead[0, j] = times(e[t, j], beta[t, j])
        shift += _rescale(ahead, 0)


@kernel
def _posteriors(alpha: Wide, beta: Wide) -> None:
    """Turn α into γ_t = α_t ∘ β_t / (α_t · β_t)."""
    for t in range(len(alpha)):
        for j in range(alpha.shape[1]):
            alpha[t, j] = times(alpha[t, j], beta[t, j])
        _rescale(alpha, t)
        total = ZERO
        for j in range(alpha.shape[1]):
            total = _add(total, alpha[t, j])
        for j in range(alpha.shape[1]):
            alpha[t, j] = over(alpha[t, j], total)


@inner
def _share(count: complex, part: complex, whole: complex) -> complex:
    """count · part / whole. An ordinary ratio goes into the mantissa, where it cannot be lost."""
    ratio, exponent = part.real / whole.real, part.imag - whole.imag
    if part.real and exponent > -300:
        return complex(count.real * ratio * power(exponent), count.imag)
    return times(count, complex(ratio, exponent))


@kernel
def _count(
    moves: Wide, e: Wide, gamma: Wide, beta: Wide, c: complex, x: Ids, counts: Wide, emit: Wide
) -> None:
    """Add c · γ_t[i] to the emissions, and share it among the moves from i. Sums are not `normal`.

    The move to j has the share trans[i, j] · e_{t+1}[j] · β_{t+1}[j] / β_t[i].
    """
    length, n = e.shape
    ahead = np.empty((1, n), np.complex128)
    if not length:
        counts[n, n] = _add(counts[n, n], c)
    for t in range(length):
        if t < length - 1:
            for j in range(n):
                ahead[0, j] = times(e[t + 1, j], beta[t + 1, j])
            _rescale(ahead, 0)
        for i in range(n):
            count = times(gamma[t, i], c)
            emit[x[t], i] = _add(emit[x[t], i], count)
            if t == 0:
                counts[n, i] = _add(counts[n, i], count)
            if t == length - 1:
                counts[i, n] = _add(counts[i, n], count)
            elif count.real:
                for j in range(n):
                    share = _share(count, times(moves[i, j], ahead[0, j]), beta[t, i])
                    counts[i, j] = _add(counts[i, j], share)


class Passes:
    """The wide passes over sentence k. The forward pass is done at once."""

    def __init__(self, lattice: Lattice, k: int) -> None:
        self.lattice, self.k = lattice, k
        self.moves, self.e = widened(lattice.moves.table), lattice.wide_emit(k)
        self.alpha, self.shifts = np.empty_like(self.e), np.empty(len(self.e))
        self.log_likelihood = _forward(self.moves, self.e, self.alpha, self.shifts)

    def backward(self) -> tuple[Wide, Floats]:
        """β, and the power of two by which each row was divided."""
        beta, shifts = np.empty_like(self.e), np.empty(len(self.e))
        _backward(self.moves, self.e, beta, shifts)
        return beta, shifts

    @np.errstate(under="ignore")
    def posteriors(self) -> Floats:
        """α ∘ β / p(x). This uses α up."""
        return narrowed(self._gamma_and_beta()[0])

    def count(self, weight: complex, moves: Wide, emit: Wide) -> None:
        """Add c(x) · χ_x to the counts. This uses α up."""
        (gamma, beta), x = self._gamma_and_beta(), self.lattice.ids[self.lattice.span(self.k)]
        _count(self.moves, self.e, gamma, beta, weight, x, moves, emit)

    def _gamma_and_beta(self) -> tuple[Wide, Wide]:
        """γ and β, or the error that names the word at which no path is left."""
        if self.log_likelihood == -math.inf:
            raise self.lattice.impossible(self.k, int(self.alpha.real.any(axis=1).sum()))
        self.e[self.alpha.real == 0] = ZERO  # a state that no path reaches must not set β's scale
        beta = self.backward()[0]
        _posteriors(self.alpha, beta)
        return self.alpha, beta
