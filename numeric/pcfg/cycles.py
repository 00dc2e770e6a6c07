"""The weight of each edge: sums over the paths of cycles, and ε, the weight of deriving nothing.

Nothing here subtracts, so a cycle of weight 1 − 1e-20 loses no digits. Each row of q sums to 1, so
ν = 1 − ε satisfies ν = Σ_edges weight · ν(source) + rest with a known rest ≥ 0, and 1 minus the
weight of a loop is the sum of all that is not the loop, as in the elimination of Grassmann, Taksar
and Heyman.
"""

import numpy as np

from emverify.numeric.compiling import inner, kernel
from emverify.numeric.pcfg.chart import Inside, Row, inside_cell, is_zero
from emverify.numeric.pcfg.graph import Graph
from emverify.numeric.wide import ONE, ZERO, Wide, index, join, normal, over, plus, ratio, times

# Each node loses this share of ν, so that a cycle with no way out has a finite sum too.
LEAK = complex(0.5, -100_000)
# Newton's method gains one bit a step while it nears a cycle of weight 1. Past this many steps
# the rounding of q has left the cycle's sum about 8 digits, and the sum becomes NaN.
MAX_SLOW_STEPS = 26


@kernel
def edge_weights(g: Graph, factors: Wide, nu: Wide, rest: Wide, best: bool) -> Wide:
    """The weights, given `factors` (q, 1, ε). `rest` is used up."""
    edges, nodes = g.edges, len(nu)
    w = np.empty(len(edges.factor), np.complex128)
    for e in range(len(w)):
        w[e] = factors[edges.factor[e]]
    for e in range(edges.first_loop):  # what enters a cycle from outside is part of its rest
        source, target = edges.source[e], edges.target[e]
        if source >= nodes:
            rest[target] = plus(rest[target], w[e])
        elif g.owner[source] == source:
            rest[target] = plus(rest[target], times(w[e], nu[source]))
    e = edges.first_loop
    for c in range(len(g.cycles.first)):
        first, n = index(g.cycles.first[c]), index(g.cycles.nonterminals[c])
        size = n + index(g.cycles.pairs[c])
        steps = np.full((size, n), ZERO)  # [t, s]: from nonterminal s to t through pairs alone
        while e < len(w) and edges.source[e] < first + size:
            source, target = edges.source[e], edges.target[e]
            s, t = source - first, g.owner[target] - first
            if s < n:
                steps[t, s] = normal(join(steps[t, s], w[e], best))
            else:
                for k in range(n):
                    steps[t, k] = normal(join(steps[t, k], times(w[e], steps[s, k]), best))
                rest[target] = normal(plus(rest[target], times(w[e], rest[g.entry[source]])))
            e += 1
        entries = first - n
        paths = w[edges.first[entries] : edges.first[first]].reshape((n, n))
        for s in range(n):
            for t in range(n):
                paths[s, t] = steps[t, s]
        close(paths, nu[first : first + n], rest[entries:first], best)
    return w


@kernel
def close(a: Wide, nu: Wide, rest: Wide, best: bool) -> None:
    """Turn a[s, t], the edges from s to t, into all paths: 1 + a + a² + …, by elimination."""
    n = len(nu)
    for k in range(n):
        out = rest[k] = normal(rest[k])  # (1 − a[k, k]) · ν(k), as the sum of all else
        for s in range(n):
            a[s, k] = normal(a[s, k])
            if s > k:
                out = plus(out, times(a[s, k], nu[s]))
        star = a[k, k] = ONE if best else over(nu[k], out)
        for t in range(n):
            if t != k:
                a[k, t] = normal(times(star, a[k, t]))
                rest[t] = plus(rest[t], times(a[k, t], rest[k]))
        for s in range(n):
            if s != k and not is_zero(a[s, k]):
                into = a[s, k]
                a[s, k] = ZERO
                for t in range(n):
                    a[s, t] = join(a[s, t], times(into, a[k, t]), best)
    for s in range(n):
        for t in range(n):
            a[s, t] = normal(a[s, t])


@inner
def _products(g: Graph, x: Wide, leaking: Wide) -> Wide:
    """At each pair's entry x(left) · x(right), and at each node's entry what leaks from it."""
    found = np.full(len(x), ZERO)
    for node in range(len(x)):
        if g.owner[node] == node:
            found[g.entry[node]] = times(LEAK, leaking[node])
    for left in range(len(x)):
        for p in range(g.pairs.first[left], g.pairs.first[left + 1]):
            pair, right = g.pairs.entry[p], g.rights[g.pairs.right[p]]
            found[pair] = plus(found[pair], times(x[left], x[right]))
    return found


@inner
def _solved(g: Graph, w: Wide, b: Wide, no_words: Inside, best: bool) -> Wide:
    """The x with x = b + Σ_edges weight · x(source), in place of b."""
    row = Row(b.reshape((-1, 1)), np.ones(len(b), np.intp))
    inside_cell(g, w, Inside(row, no_words.kept, no_words.first), index(0), index(0), best)
    return b


@kernel
def with_empties(g: Graph, factors: Wide, empty: int, no_words: Inside, best: bool) -> Wide:
    """The edge weights at the least ε, which replaces the zeros at the end of `factors`.

    The edges are the Jacobian of the equations of ε. Newton's step δ solves them for the residual,
    and leaves the residual δ(left) · δ(right). The next ν solves them for ν(left) · ν(right).
    """
    size = len(g.entry)
    epsilon, nu, residual = factors[-size:], np.full(size, ONE), np.full(size, ZERO)
    residual[empty] = ONE
    w = np.full(len(g.edges.factor), ZERO)
    slow = np.zeros(len(w), np.intp)
    moving = True
    while moving:
        inflow, rest = _products(g, nu, nu), residual.copy()
        for node in range(size):
            rest[node] = plus(rest[node], inflow[node])
        old, moving = w, False
        w = edge_weights(g, factors, nu, rest, best)
        for e in range(len(w)):
            growth = ratio(w[e], old[e])
            slow[e] += growth > 1.05
            moving |= growth > 1 + 1e-9 and slow[e] <= MAX_SLOW_STEPS
            if g.edges.source[e] >= size:  # a word
                inflow[g.edges.target[e]] = plus(inflow[g.edges.target[e]], w[e])
        delta = _solved(g, w, residual, no_words, best)
        nu = _solved(g, w, inflow, no_words, best)
        residual = _products(g, delta, delta)
        for node in range(size):
            moving |= ratio(delta[node], epsilon[node]) > 2.0**-56
            epsilon[node] = normal(join(epsilon[node], delta[node], best))
    for e in range(len(w)):
        if slow[e] > MAX_SLOW_STEPS and not best:
            w[e] = complex(np.nan, 0)
    return w
