"""Inside and outside weights over a `Graph`, visiting only what a sentence's spans derive.

A *row* holds the spans that start at one position i. Rows are filled from the last to the first,
and only the right halves of pairs are kept. The outside pass fills each row again when it needs it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.numeric.compiling import inner, kernel
from emverify.numeric.components import Ints
from emverify.numeric.pcfg.graph import Graph
from emverify.numeric.wide import SUMS, ZERO, Wide, join, normal, plus, times

Words = NDArray[np.int32]


class Row(NamedTuple):
    """`value[node, j]` weighs the span that ends at j. It is zero from j = `end[node]` on."""

    value: Wide
    end: Ints


class Kept(NamedTuple):
    """β of right half r over k…k + 1, k…k + 2, … is `beta[first[k, r] : first[k, r + 1]]`."""

    beta: Wide
    first: Ints


def new_row(nodes: int, length: int) -> Row:
    return Row(np.full((nodes, length + 1), ZERO), np.zeros(nodes, np.intp))


@inner
def clear(row: Row) -> None:
    for node in range(len(row.end)):
        for j in range(row.end[node]):
            row.value[node, j] = ZERO
        row.end[node] = 0


@inner
def inside_cell(g: Graph, w: Wide, row: Row, j: int, kept: Kept, stop: int, best: bool) -> None:
    """Finish each β that ends at j. Pass it along its edges, and on to pairs that end by `stop`."""
    value, end = row
    first = kept.first[j]
    for node in range(len(end)):
        if end[node] <= j or value[node, j].real == 0:
            continue
        beta = value[node, j] = normal(value[node, j])
        for e in range(g.edges[node], g.edges[node + 1]):
            t = g.target[e]
            value[t, j] = join(value[t, j], times(w[e], beta), best)
            end[t] = max(end[t], j + 1)
        for p in range(g.pairs[node], g.pairs[node + 1]):
            t, r = g.pair[p], g.right[p]
            size = min(first[r + 1] - first[r], stop - j)
            for d in range(size):
                k, s = np.uint64(j + 1 + d), np.uint64(first[r] + d)
                value[t, k] = join(value[t, k], times(beta, kept.beta[s]), best)
            end[t] = max(end[t], (j + 1 + size) * (size > 0))


@kernel
def outside_cell(
    g: Graph, w: Wide, row: Row, outer: Row, j: int, kept: Kept, alphas: Wide, slopes: Wide
) -> None:
    """`inside_cell` backwards: finish each α that ends at j, and add to ∂/∂w of each edge."""
    value, end = outer
    first = kept.first[j]
    for node in range(len(end) - 1, -1, -1):
        if row.end[g.owner[node]] <= j or row.value[g.owner[node], j].real == 0:
            continue
        beta, alpha = row.value[node, j], value[node, j]
        for e in range(g.edges[node], g.edges[node + 1]):
            above = value[g.target[e], j]
            if above.real != 0:
                alpha = plus(alpha, times(above, w[e]))
                slopes[e] = plus(slopes[e], times(above, beta))
        for p in range(g.pairs[node], g.pairs[node + 1]):
            t, r = g.pair[p], g.right[p]
            for d in range(min(first[r + 1] - first[r], end[t] - j - 1)):
                above, s = value[t, np.uint64(j + 1 + d)], np.uint64(first[r] + d)
                alpha = plus(alpha, times(above, kept.beta[s]))
                alphas[s] = plus(alphas[s], times(above, beta))
        if alpha.real != 0:
            value[node, j], end[node] = normal(alpha), max(end[node], j + 1)
    for e in range(g.edges[-1], len(w)):
        if end[g.target[e]] > j and row.value[g.source[e], j].real != 0:
            slopes[e] = plus(slopes[e], times(value[g.target[e], j], row.value[g.source[e], j]))


@inner
def inside_row(
    g: Graph, w: Wide, word: int, row: Row, i: int, kept: Kept, stop: int, best: bool
) -> None:
    """β of every node over i…j, for each j up to `stop`. `word` is the word at i."""
    clear(row)
    source = len(g.entry) + word
    for e in range(g.edges[source], g.edges[source + 1]):
        row.value[g.target[e], i + 1], row.end[g.target[e]] = w[e], i + 2
    for j in range(i + 1, stop + 1):
        inside_cell(g, w, row, j, kept, stop, best)


@inner
def inside(g: Graph, w: Wide, words: Words, row: Row, kept: Kept, best: bool) -> None:
    """Fill `kept`, and leave the first row in `row`."""
    n, used = len(words), 0
    for r in range(len(g.rights) + 1):
        kept.first[n, r] = 0
    for i in range(n - 1, -1, -1):
        inside_row(g, w, words[i], row, i, kept, n, best)
        kept.first[i, 0] = used
        for r in range(len(g.rights)):
            for j in range(i + 1, row.end[g.rights[r]]):
                kept.beta[used] = row.value[g.rights[r], j]
                used += 1
            kept.first[i, r + 1] = used


@inner
def outside(
    g: Graph, w: Wide, words: Words, row: Row, outer: Row, kept: Kept, alphas: Wide, slopes: Wide
) -> None:
    """Add to ∂/∂w of each edge, from the first row in `row` and α of the root in `outer`."""
    n = len(words)
    for s in range(kept.first[0, -1]):
        alphas[s] = ZERO
    for i in range(n):
        if i:
            inside_row(g, w, words[i], row, i, kept, n, SUMS)
        for r in range(len(g.rights) * (i > 0)):
            for d in range(kept.first[i, r + 1] - kept.first[i, r]):
                if row.value[g.rights[r], i + 1 + d].real != 0:
                    outer.value[g.rights[r], i + 1 + d] = alphas[kept.first[i, r] + d]
                    outer.end[g.rights[r]] = i + 2 + d
        for j in range(n, i, -1):
            outside_cell(g, w, row, outer, j, kept, alphas, slopes)
        source = len(g.entry) + words[i]
        for e in range(g.edges[source], g.edges[source + 1]):
            slopes[e] = plus(slopes[e], outer.value[g.target[e], i + 1])
        clear(outer)
