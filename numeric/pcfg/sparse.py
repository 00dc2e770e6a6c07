"""Run the chart over sentences. This serves any grammar, at any range."""

import numpy as np

from numeric.em import Floats
from numeric.pcfg.chart import Kept, Row, Words, inside, new_row, outside
from numeric.pcfg.graph import Graph, Ints, Layout
from numeric.pcfg.weighted import Weighted, gather
from numeric.pcfg.wide import ZERO, Wide, kernel, log, over, plus, widened


def workspace(known: Layout, n: int) -> tuple[Row, Kept]:
    """Room for the inside pass over up to n words. Pages that it never reaches cost nothing."""
    g = known.graph
    kept = Kept(np.empty(_kept_size(known, n), complex), np.zeros((n + 1, len(g.rights) + 1), np.intp))
    return new_row(len(g.entry), n), kept


def _kept_size(known: Layout, n: int) -> int:
    return known.long_rights * n * (n - 1) // 2 + len(known.graph.rights) * n


def bytes_needed(known: Layout, n: int) -> int:
    """The most that the inside and outside weights of n words can take."""
    return 32 * (_kept_size(known, n) + len(known.graph.entry) * n)


def run(weighted: Weighted, ids: Words, spans: Ints, c: Floats | None) -> tuple[Floats, Wide]:
    """ln p(x) for each x = ids[start:stop], longest first, and Σ c(x) · ∂ ln p(x) / ∂factor."""
    g, w, start = weighted.layout.graph, weighted.w, weighted.start
    n = int(spans[0, 1] - spans[0, 0])
    row, kept = workspace(weighted.layout, n)
    empty = weighted.epsilon[start]
    if c is None:
        return _likelihoods(g, w, start, empty, ids, spans, row, kept), np.empty(0, complex)
    edges, slopes = np.full(len(w), ZERO), np.full(len(weighted.factors), ZERO)
    outer = new_row(len(g.entry), n), np.empty_like(kept.beta), edges
    logs, slope = _slopes(g, w, start, empty, ids, spans, row, kept, widened(c), *outer)
    slopes[start - len(g.entry)] = slope
    gather(slopes, g.factor, edges)
    return logs, slopes


@kernel
def _likelihood(
    g: Graph, w: Wide, start: int, empty: complex, words: Words, row: Row, kept: Kept
) -> complex:
    for word in words:
        if word < 0:
            return ZERO
    inside(g, w, words, row, kept, np.bool_(False))
    return row.value[start, len(words)] if len(words) else empty


@kernel
def _likelihoods(
    g: Graph, w: Wide, start: int, empty: complex, ids: Words, spans: Ints, row: Row, kept: Kept
) -> Floats:
    logs = np.empty(len(spans))
    for x in range(len(spans)):
        logs[x] = log(_likelihood(g, w, start, empty, ids[spans[x, 0] : spans[x, 1]], row, kept))
    return logs


@kernel
def _slopes(
    g: Graph,
    w: Wide,
    start: int,
    empty: complex,
    ids: Words,
    spans: Ints,
    row: Row,
    kept: Kept,
    c: Wide,
    outer: Row,
    alphas: Wide,
    edges: Wide,
) -> tuple[Floats, complex]:
    """Add the slopes of the edges to `edges`. Empty sentences give that of ε(start) instead."""
    logs, slope = np.empty(len(spans)), ZERO
    for x in range(len(spans)):
        words = ids[spans[x, 0] : spans[x, 1]]
        p, n = _likelihood(g, w, start, empty, words, row, kept), len(words)
        logs[x] = log(p)
        if p.real > 0 and n:
            outer.value[start, n], outer.end[start] = over(c[x], p), n + 1
            outside(g, w, words, row, outer, kept, alphas, edges)
        elif p.real > 0:
            slope = plus(slope, over(c[x], p))
    return logs, slope
