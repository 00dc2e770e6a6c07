"""Run the chart over sentences. This serves any grammar, at any range."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emverify.numeric.compiling import inner, kernel
from emverify.numeric.components import Ints
from emverify.numeric.em import Floats
from emverify.numeric.pcfg.chart import Kept, Row, Words, inside, new_row, outside
from emverify.numeric.pcfg.graph import Graph, Index, Layout
from emverify.numeric.pcfg.weighted import Weighted
from emverify.numeric.wide import SUMS, ZERO, Wide, log, over, plus, widened


class Part(NamedTuple):
    """Each ln p(x), and terms of Σ_x c(x) · ∂ ln p(x) / ∂factor with their factors' numbers."""

    logs: Floats
    slopes: Sequence[tuple[Index, Wide]] = ()
    doubt: float = -np.inf  # from `dense` alone: log₂ of its largest c(x) · α


def workspace(known: Layout, n: int) -> tuple[Row, Kept]:
    """Room for the inside pass over up to n words. Pages that it never reaches cost nothing."""
    g = known.graph
    kept = Kept(
        np.empty(_kept_size(known, n), complex), np.zeros((n + 1, len(g.rights) + 1), np.intp)
    )
    return new_row(len(g.entry), n), kept


def _kept_size(known: Layout, n: int) -> int:
    return known.long_rights * n * (n - 1) // 2 + len(known.graph.rights) * n


def bytes_needed(known: Layout, n: int) -> int:
    """The most that the inside and outside weights of n words can take."""
    return 32 * (_kept_size(known, n) + len(known.graph.entry) * n)


def run(weighted: Weighted, ids: Words, spans: Ints, c: Floats | None) -> Part:
    """Parse each x = ids[start:stop], the longest first. Without weights c, find no slopes."""
    g, w, start = weighted.layout.graph, weighted.w, weighted.start
    n = int(spans[0, 1] - spans[0, 0])
    task = g, w, start, weighted.epsilon[start], ids, spans, *workspace(weighted.layout, n)
    if c is None:
        return Part(_likelihoods(*task))
    edges = np.full(len(w), ZERO)
    alphas = np.empty(_kept_size(weighted.layout, n), complex)
    logs, empty = _slopes(*task, widened(c), new_row(len(g.entry), n), alphas, edges)
    epsilon = np.array([len(weighted.layout.events) + 1 + start], np.uint32)
    return Part(logs, [(g.credit, edges), (epsilon, np.array([empty]))])


@inner
def _likelihood(
    g: Graph, w: Wide, start: int, empty: complex, words: Words, row: Row, kept: Kept
) -> complex:
    inside(g, w, words, row, kept, SUMS)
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
