"""Inside and outside weights of grammars with no cycle: one sweep over the rules for each.

Weights come and go as logarithms. In between they are wide numbers whose exponent moves only when
the mantissa leaves [1 / RANGE, RANGE], so that most sums are one addition of floats.
"""

import math
from typing import NamedTuple

import numpy as np

from emverify.numeric import wide
from emverify.numeric.compiling import inner, kernel
from emverify.numeric.components import Ints
from emverify.numeric.em import Floats
from emverify.numeric.wide import ZERO, Wide

RANGE = 2.0**250
LN2 = math.log(2)


class NumberedRules(NamedTuple):
    """Rule r is `head[r]` → `event[r]`(`child[first[r] : first[r + 1]]`)."""

    states: int
    head: Ints
    event: Ints
    first: Ints
    child: Ints


@kernel
def top_down(rules: NumberedRules) -> Ints:
    """The rules, each before those of its children. Those in or below a cycle are left out."""
    parents = np.zeros(rules.states, np.intp)
    for s in rules.child:
        parents[s] += 1
    latest, previous = np.full(rules.states, -1), np.empty(len(rules.head), np.intp)
    for r, s in enumerate(rules.head):
        previous[r], latest[s] = latest[s], r
    order, done = np.empty(len(rules.head), np.intp), 0
    ready = [s for s in range(rules.states) if parents[s] == 0]
    while ready:
        r = latest[ready.pop()]
        while r >= 0:
            order[done] = r
            done += 1
            for k in range(rules.first[r], rules.first[r + 1]):
                parents[rules.child[k]] -= 1
                if parents[rules.child[k]] == 0:
                    ready.append(rules.child[k])
            r = previous[r]
    return order[:done]


@kernel
def inside(rules: NumberedRules, order: Ints, log_q: Floats) -> tuple[Wide, Wide]:
    """β(s) = Σ q(a|b) · β(s₁) ⋯ β(s_k), and the term of each rule in that sum."""
    q = _exponentials(log_q)
    beta, terms = np.full(rules.states, ZERO), np.empty(len(order), np.complex128)
    for r in order[::-1]:
        term = q[rules.event[r]]
        for k in range(rules.first[r], rules.first[r + 1]):
            term = _times(term, beta[rules.child[k]])
        terms[r] = term
        beta[rules.head[r]] = _plus(beta[rules.head[r]], term)
    return beta, terms


@kernel
def log_counts(
    rules: NumberedRules, order: Ints, beta: Wide, terms: Wide, starts: Ints, log_c: Floats, n: int
) -> Floats:
    """ln Σ α(s) · q(a|b) · β(s₁) ⋯ β(s_k) for each of n events, where α(s₀) = c(x) / β(s₀)."""
    alpha, counts = np.full(rules.states, ZERO), np.full(n, ZERO)
    for k, c in enumerate(_exponentials(log_c)):
        alpha[starts[k]] = _over(c, beta[starts[k]])
    for r in order:
        uses = _times(alpha[rules.head[r]], terms[r])
        if uses.real > 0:
            counts[rules.event[r]] = _plus(counts[rules.event[r]], uses)
            for k in range(rules.first[r], rules.first[r + 1]):
                s = rules.child[k]
                alpha[s] = _plus(alpha[s], _over(uses, beta[s]))
    return logarithms(counts)


@kernel
def logarithms(numbers: Wide) -> Floats:
    """ln of each."""
    logs = np.empty(len(numbers))
    for k, x in enumerate(numbers):
        logs[k] = np.log(x.real) + x.imag * LN2
    return logs


@inner
def _exponentials(logs: Floats) -> Wide:
    numbers = np.full(len(logs), ZERO)
    for k, log in enumerate(logs):
        if abs(log) < math.log(RANGE):
            numbers[k] = math.exp(log)
        elif log != -np.inf:
            exponent = np.floor(log / LN2)
            numbers[k] = complex(2 ** (log / LN2 - exponent), exponent)
    return numbers


@inner
def _in_range(x: complex) -> complex:
    return x if 1 / RANGE < x.real < RANGE else wide.normal(x)


@inner
def _times(x: complex, y: complex) -> complex:
    return _in_range(wide.times(x, y))


@inner
def _over(x: complex, y: complex) -> complex:
    return _in_range(complex(x.real / y.real, x.imag - y.imag))


@inner
def _plus(x: complex, y: complex) -> complex:
    if x.imag == y.imag:
        return complex(x.real + y.real, x.imag)
    return y if x.real == 0 else x if y.real == 0 else wide.plus(x, y)
