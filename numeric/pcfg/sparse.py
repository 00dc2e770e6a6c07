"""Run the chart over sentences. This serves any grammar, at any range."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emverify.formal.models import PCFG
from emverify.numeric.compiling import inner, kernel
from emverify.numeric.components import Ints
from emverify.numeric.em import Floats
from emverify.numeric.pcfg.chart import (
    Inside,
    Outside,
    Words,
    inside_pass,
    new_inside,
    new_outside,
    outside_row,
    start_outside,
)
from emverify.numeric.pcfg.graph import Index
from emverify.numeric.pcfg.unrolling import graph_of
from emverify.numeric.pcfg.weighted import WeightedGraph, for_sums
from emverify.numeric.wide import SUMS, ZERO, Wide, log, over, plus, widened


class Slopes(NamedTuple):
    """`terms[k]` is a term of Σ_x c(x) · ∂ ln p(x) / ∂factor, for the factor `factors[k]`."""

    factors: Index
    terms: Wide


class BatchSums(NamedTuple):
    """ln p(x) for each sentence of a batch, and their slopes."""

    logs: Floats
    slopes: Sequence[Slopes] = ()
    doubt: float = -np.inf  # from `dense` alone: log₂ of its largest c(x) · α


def run(model: PCFG, ids: Words, spans: Ints, c: Floats | None) -> BatchSums:
    """Parse each x = ids[start:stop], the longest first. Without weights c, find no slopes."""
    known, grammar = model.q.events.prepared(graph_of), model.prepared(for_sums)
    longest = int(spans[0, 1] - spans[0, 0])
    inside = new_inside(known, longest)
    if c is None:
        return BatchSums(_log_likelihoods(grammar, ids, spans, inside))
    outside = new_outside(known, longest)
    logs, slope = _add_slopes(grammar, ids, spans, widened(c), inside, outside)
    of_edges = Slopes(grammar.graph.edges.credit, outside.slopes)
    epsilon_of_start = np.array([known.first_epsilon + grammar.start], np.uint32)
    return BatchSums(logs, [of_edges, Slopes(epsilon_of_start, np.array([slope]))])


@inner
def _likelihood(grammar: WeightedGraph, words: Words, inside: Inside) -> complex:
    """p(x) = β(start, 0…n), or ε(start) for the empty sentence."""
    inside_pass(grammar.graph, grammar.w, words, inside, SUMS)
    n = len(words)
    p: complex = inside.row.value[grammar.start, n] if n else grammar.epsilon[grammar.start]
    return p


@kernel
def _log_likelihoods(grammar: WeightedGraph, ids: Words, spans: Ints, inside: Inside) -> Floats:
    logs = np.empty(len(spans))
    for x in range(len(spans)):
        logs[x] = log(_likelihood(grammar, ids[spans[x, 0] : spans[x, 1]], inside))
    return logs


@kernel
def _add_slopes(
    grammar: WeightedGraph, ids: Words, spans: Ints, c: Wide, inside: Inside, outside: Outside
) -> tuple[Floats, complex]:
    """Run the outside pass from α = c(x) / p(x). Gives each ln p(x), and the slope of ε(start)."""
    logs, slope = np.empty(len(spans)), ZERO
    for x in range(len(spans)):
        words = ids[spans[x, 0] : spans[x, 1]]
        p = _likelihood(grammar, words, inside)
        logs[x] = log(p)
        if not logs[x] > -np.inf:
            continue
        if len(words) == 0:
            slope = plus(slope, over(c[x], p))
            continue
        start_outside(inside, outside, grammar.start, len(words), over(c[x], p))
        for i in range(len(words)):
            outside_row(grammar.graph, grammar.w, words, inside, outside, i)
    return logs, slope
