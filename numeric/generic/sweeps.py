"""Inside and outside weights of grammars with no cycle: one sweep over the rules for each.

Weights come and go as logarithms. In between they are wide numbers whose exponent moves only when
the mantissa leaves [1 / RANGE, RANGE], so that most sums are one addition of floats.
"""

import math
from typing import NamedTuple

import numpy as np

from emverify.numeric import wide
from emverify.numeric.compiling import kernel, part
from emverify.numeric.components import Ints
from emverify.numeric.em import Floats
from emverify.numeric.wide import ZERO, Wide

RANGE = 2.0**250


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
    states, head, _, first, child = rules
    parents = np.zeros(states, np.intp)
    for s in child:
        parents[s] += 1
    latest, previous = np.full(states, -1), np.empty(len(head), np.intp)
    for r, s in enumerate(head):
        previous[r], latest[s] = latest[s], r
    order, done = np.empty(len(head), np.intp), 0
    ready = [s for s in range(states) if parents[s] == 0]
    while ready:
        r = latest[ready.pop()]
        while r >= 0:
            order[done] = r
            done += 1
            for k in range(first[r], first[r + 1]):
                parents[child[k]] -= 1
                if parents[child[k]] == 0:
                    ready.append(child[k])
            r = previous[r]
    return order[:done]


@kernel
def inside(rules: NumberedRules, order: Ints, q: Wide) -> tuple[Wide, Wide]:
    """β(s) = Σ q(a|b) · β(s₁) ⋯ β(s_k), and each rule's term of that sum."""
    states, head, event, first, child = rules
    beta, terms = np.full(states, ZERO), np.empty(len(head), np.complex128)
    for r in order[::-1]:
        term = q[event[r]]
        for k in range(first[r], first[r + 1]):
            term = _times(term, beta[child[k]])
        beta[head[r]], terms[r] = _plus(beta[head[r]], term), term
    return beta, terms


@kernel
def counts(
    rules: NumberedRules, order: Ints, beta: Wide, terms: Wide, starts: Ints, c: Wide, events: int
) -> Wide:
    """The expected uses of each event, and last those of the rules with none.

    A start state is visited c(x) times, and a state's visits α(s) · β(s) / β(s₀) are shared among
    its rules as their terms are. Those shares sum to 1 even where a far point's density has an
    exponent too large for float64 to hold exactly, which would spoil α itself.
    """
    states, head, event, first, child = rules
    visits, count = np.full(states, ZERO), np.full(events + 1, ZERO)
    for k, start in enumerate(starts):
        visits[start] = c[k]
    for r in order:
        if terms[r].real > 0:
            uses = _times(visits[head[r]], _over(terms[r], beta[head[r]]))
            count[event[r]] = _plus(count[event[r]], uses)
            for k in range(first[r], first[r + 1]):
                visits[child[k]] = _plus(visits[child[k]], uses)
    return count


def exponentials(logs: Floats) -> Wide:
    """exp of each, with the exponent 0 wherever that is in range."""
    with np.errstate(over="ignore"):
        numbers = np.exp(logs).astype(complex)
    far = np.flatnonzero((abs(logs) > math.log(RANGE)) & (logs > -np.inf))
    numbers[far] = wide.exponentials(logs[far])
    return numbers


@part
def _in_range(x: complex) -> complex:
    return x if 1 / RANGE < x.real < RANGE else wide.normal(x)


@part
def _times(x: complex, y: complex) -> complex:
    return _in_range(wide.times(x, y))


@part
def _over(x: complex, y: complex) -> complex:
    return _in_range(complex(x.real / y.real, x.imag - y.imag))


@part
def _plus(x: complex, y: complex) -> complex:
    if x.imag == y.imag:
        return complex(x.real + y.real, x.imag)
    return wide.add(x, y)
