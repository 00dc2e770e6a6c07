"""The weight of each edge: sums over the paths of cycles, and ε, the weight of deriving nothing.

Nothing here subtracts, so a cycle of weight 1 − 1e-20 loses no digits. Each row of q sums to 1, so
ν = 1 − ε satisfies ν = Σ_edges weight · ν(source) + rest with a known rest ≥ 0, and 1 minus the
weight of a loop is the sum of all that is not the loop, as in the elimination of Grassmann, Taksar
and Heyman.
"""

import numpy as np

from emverify.numeric.compiling import inner, kernel
from emverify.numeric.pcfg.chart import Kept, Row, inside_cell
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
    w, size = np.empty(len(g.factor), np.complex128), len(nu)
    for e in range(len(w)):
        s, t, w[e] = index(g.source[e]), index(g.target[e]), factors[g.factor[e]]
        if e < g.edges[-1] and (s >= size or g.owner[s] == s):
            rest[t] = plus(rest[t], times(w[e], nu[s]) if s < size else w[e])
    e = index(g.edges[-1])
    for c in range(len(g.cycles)):
        first, n, pairs = index(g.cycles[c, 0]), index(g.cycles[c, 1]), index(g.cycles[c, 2])
        a = np.full((n + pairs) * n, ZERO)  # [t·n + s]: from nonterminal s to t through pairs alone
        while e < len(w) and g.source[e] < first + n + pairs:
            s, t = g.source[e] - first, g.owner[g.target[e]] - first
            if s < n:
                a[t * n + s] = normal(join(a[t * n + s], w[e], best))
            else:
                for k in range(n):
                    a[t * n + k] = normal(join(a[t * n + k], times(w[e], a[s * n + k]), best))
                through = times(w[e], rest[g.entry[g.source[e]]])
                rest[g.target[e]] = normal(plus(rest[g.target[e]], through))
            e += 1
        paths = w[g.edges[first - n] : g.edges[first]]
        for k in range(n * n):
            paths[k] = a[k % n * n + k // n]
        close(paths, nu[first : first + n], rest[first - n : first], best)
    return w


@kernel
def close(a: Wide, nu: Wide, rest: Wide, best: bool) -> None:
    """Turn a[s·n + t], the edges from s to t, into all paths: 1 + a + a² + …, by elimination."""
    n = len(nu)
    for k in range(n):
        out = rest[k] = normal(rest[k])
        for s in range(n):
            a[s * n + k] = normal(a[s * n + k])
            if s > k:
                out = plus(out, times(a[s * n + k], nu[s]))
        star = a[k * n + k] = ONE if best else over(nu[k], out)
        for t in range(n):
            if t != k:
                a[k * n + t] = normal(times(star, a[k * n + t]))
                rest[t] = plus(rest[t], times(a[k * n + t], rest[k]))
        for s in range(n):
            if s != k and a[s * n + k].real:
                into = a[s * n + k]
                a[s * n + k] = ZERO
                for t in range(n):
                    a[s * n + t] = join(a[s * n + t], times(into, a[k * n + t]), best)
    for k in range(n * n):
        a[k] = normal(a[k])


@inner
def _products(g: Graph, x: Wide, leaking: Wide) -> Wide:
    """At each pair's entry x(left) · x(right), and at each node's entry what leaks from it."""
    found = np.full(len(x), ZERO)
    for node in range(len(x)):
        if g.owner[node] == node:
            found[g.entry[node]] = times(LEAK, leaking[node])
    for node in range(len(x)):
        for p in range(g.pairs[node], g.pairs[node + 1]):
            found[g.pair[p]] = plus(found[g.pair[p]], times(x[node], x[g.rights[g.right[p]]]))
    return found


@inner
def _solved(g: Graph, w: Wide, b: Wide, none: Kept, best: bool) -> Wide:
    """The x with x = b + Σ_edges weight · x(source), in place of b."""
    row = Row(b.reshape((-1, 1)), np.ones(len(b), np.intp))
    inside_cell(g, w, row, index(0), none, index(0), best)
    return b


@kernel
def with_empties(g: Graph, factors: Wide, empty: int, none: Kept, best: bool) -> Wide:
    """The edge weights at the least ε, which replaces the zeros at the end of `factors`.

    The edges are the Jacobian of the equations of ε. Newton's step δ solves them for the residual,
    and leaves the residual δ(left) · δ(right). The next ν solves them for ν(left) · ν(right).
    """
    size = len(g.entry)
    epsilon, nu, residual = factors[-size:], np.full(size, ONE), np.full(size, ZERO)
    residual[empty] = ONE
    w, slow = np.full(len(g.factor), ZERO), np.zeros(len(g.factor), np.intp)
    moving = True
    while moving:
        inflow, rest = _products(g, nu, nu), residual.copy()
        for node in range(size):
            rest[node] = plus(rest[node], inflow[node])
        old, w, moving = w, edge_weights(g, factors, nu, rest, best), False
        for e in range(len(w)):
            growth = ratio(w[e], old[e])
            slow[e] += growth > 1.05
            moving |= growth > 1 + 1e-9 and slow[e] <= MAX_SLOW_STEPS
            if g.source[e] >= size:
                inflow[g.target[e]] = plus(inflow[g.target[e]], w[e])
        delta, nu = _solved(g, w, residual, none, best), _solved(g, w, inflow, none, best)
        residual = _products(g, delta, delta)
        for node in range(size):
            moving |= ratio(delta[node], epsilon[node]) > 2.0**-56
            epsilon[node] = normal(join(epsilon[node], delta[node], best))
    for e in range(len(w)):
        if slow[e] > MAX_SLOW_STEPS and not best:
            w[e] = complex(np.nan, 0)
    return w
