"""The wide path: the textbook recurrences, on numbers whose exponent has no limit.

A far point's density can have an exponent so large that adding a small one changes nothing. So
such a row of α or β is divided by a power of two, and each position's posteriors by their own sum.
"""

import math
from typing import NamedTuple

import numpy as np

from emverify.numeric.compiling import inner, kernel, part
from emverify.numeric.em import Floats
from emverify.numeric.hmm.fast import Ids
from emverify.numeric.hmm.lattice import FAR, Flags, Lattice
from emverify.numeric.wide import ZERO, Wide, add, log, narrowed, normal, power, times, widened


class WideChain(NamedTuple):
    """A sentence's weights or counts. Position t has those of its emissions in `emit[x[t]]`."""

    moves: Wide  # laid out like `Moves.table`
    emit: Wide
    x: Ids


@part
def _top(table: Wide, t: int) -> float:
    """The largest exponent in row t."""
    top = -math.inf
    for j in range(table.shape[1]):
        top = table[t, j].imag if table[t, j].real and table[t, j].imag > top else top
    return top


@part
def _rescale(table: Wide, t: int) -> float:
    """Make row t `normal`, and divide it by 2^shift if it is far from 1. Return the shift."""
    top, shift = _top(table, t), 0.0
    if -math.inf < top < FAR:
        shift = top
        for j in range(table.shape[1]):
            table[t, j] = complex(table[t, j].real, table[t, j].imag - shift)
    for j in range(table.shape[1]):
        table[t, j] = normal(table[t, j])
    return shift


@kernel
def _forward(weights: WideChain, alpha: Wide, shifts: Floats) -> float:
    """α_t = (α_{t−1} · trans) ∘ emit[x_t], stored over 2^shifts[t]. Return ln(α_last · end)."""
    moves, emit, x = weights
    n, shift = emit.shape[1], 0.0
    for t in range(len(x)):
        for j in range(n):
            if t == 0:
                weight = complex(moves[n, j])
            else:
                weight = ZERO
                for i in range(n):
                    weight = add(weight, times(alpha[t - 1, i], moves[i, j]))
            alpha[t, j] = times(weight, emit[x[t], j])
        shift += _rescale(alpha, t)
        shifts[t] = shift
    if len(x) == 0:
        return log(complex(moves[n, n]))
    p = ZERO
    for j in range(n):
        p = normal(add(p, times(alpha[len(x) - 1, j], moves[j, n])))
    return log(complex(p.real, p.imag + shift))


@part
def _look_ahead(ahead: Wide, emit: Wide, x: Ids, beta: Wide, reached: Flags, t: int) -> float:
    """ahead[0] = emit[x_t] ∘ β_t / 2^shift, for the states that are reached. Return the shift."""
    for j in range(emit.shape[1]):
        ahead[0, j] = times(emit[x[t], j], beta[t, j]) if reached[t, j] else ZERO
    return _rescale(ahead, 0)


@kernel
def _backward(weights: WideChain, reached: Flags, beta: Wide, shifts: Floats) -> None:
    """β_last = end, and β_t = trans · (emit[x_{t+1}] ∘ β_{t+1}), stored over 2^shifts[t]."""
    moves, emit, x = weights
    n, last, shift = emit.shape[1], len(x) - 1, 0.0
    ahead = np.empty((1, n), np.complex128)
    for t in range(last, -1, -1):
        for i in range(n):
            if t == last:
                weight = complex(moves[i, n])
            else:
                weight = ZERO
                for j in range(n):
                    weight = add(weight, times(moves[i, j], ahead[0, j]))
            beta[t, i] = weight
        shifts[t] = shift
        shift += _look_ahead(ahead, emit, x, beta, reached, t)


@kernel
def _posteriors(alpha: Wide, beta: Wide) -> None:
    """Turn α into γ_t = α_t ∘ β_t / (α_t · β_t)."""
    length, n = alpha.shape
    for t in range(length):
        for j in range(n):
            alpha[t, j] = times(alpha[t, j], beta[t, j])
        top, total = _top(alpha, t), 0.0
        for j in range(n):
            total += alpha[t, j].real * power(min(alpha[t, j].imag - top, 0.0))
        for j in range(n):
            alpha[t, j] = complex(alpha[t, j].real / total, alpha[t, j].imag - top)


@inner
def _share(count: complex, term: complex, whole: complex) -> complex:
    """count · term / whole. An ordinary ratio goes into the mantissa, where it cannot be lost."""
    ratio, exponent = term.real / whole.real, term.imag - whole.imag
    if term.real and exponent > -300:
        return complex(count.real * ratio * power(exponent), count.imag)
    return times(count, complex(ratio, exponent))


@kernel
def _count(
    weights: WideChain, reached: Flags, gamma: Wide, beta: Wide, c: complex, counts: WideChain
) -> None:
    """Add c · γ_t[i] to the emissions, and share it among the moves from i. No sum is `normal`.

    The move to j has the share trans[i, j] · emit[x_{t+1}, j] · β_{t+1}[j] / β_t[i].
    """
    moves, emit, x = weights
    moved, emitted, rows = counts
    n, last = emit.shape[1], len(x) - 1
    ahead = np.empty((1, n), np.complex128)
    if not len(x):
        moved[n, n] = add(complex(moved[n, n]), c)
    for t in range(len(x)):
        if t < last:
            _look_ahead(ahead, emit, x, beta, reached, t + 1)
        for i in range(n):
            visits = times(gamma[t, i], c)
            emitted[rows[t], i] = add(emitted[rows[t], i], visits)
            if t == 0:
                moved[n, i] = add(moved[n, i], visits)
            if t == last:
                moved[i, n] = add(moved[i, n], visits)
            elif visits.real:
                for j in range(n):
                    if moves[i, j].real:
                        share = _share(visits, times(moves[i, j], ahead[0, j]), beta[t, i])
                        moved[i, j] = add(moved[i, j], share)


class Passes:
    """The wide passes over sentence k. The forward pass is done at once."""

    def __init__(self, lattice: Lattice, k: int) -> None:
        self.lattice, self.k = lattice, k
        self.weights = WideChain(widened(lattice.moves.table), *lattice.wide_emit(k))
        self.alpha = np.empty((lattice.lengths[k], lattice.n), dtype=complex)
        self.shifts = np.empty(len(self.alpha))
        self.log_likelihood = _forward(self.weights, self.alpha, self.shifts)

    def backward(self, reached: Flags) -> tuple[Wide, Floats]:
        """β over the paths that keep to the `reached` states, and the shift of each row."""
        beta, shifts = np.empty_like(self.alpha), np.empty_like(self.shifts)
        _backward(self.weights, reached, beta, shifts)
        return beta, shifts

    @np.errstate(under="ignore")
    def posteriors(self) -> Floats:
        """α ∘ β / p(x). This uses α up."""
        _posteriors(self.alpha, self.backward(self._reached())[0])
        return narrowed(self.alpha)

    def count(self, weight: complex, moves: Wide, emit: Wide) -> None:
        """Add c(x) · χ_x to the counts. This uses α up."""
        reached, x = self._reached(), self.lattice.ids[self.lattice.span(self.k)]
        beta = self.backward(reached)[0]
        _posteriors(self.alpha, beta)
        _count(self.weights, reached, self.alpha, beta, weight, WideChain(moves, emit, x))

    def _reached(self) -> Flags:
        """Where α is positive: no other state may set β's scale. The sentence must be possible."""
        reached = self.alpha.real > 0
        if self.log_likelihood == -math.inf:
            raise self.lattice.impossible(self.k, int(reached.any(axis=1).sum()))
        return reached
