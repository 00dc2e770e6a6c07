"""A model's graph with its weights, and the way back from the edges to the user's own rules."""

from typing import NamedTuple

import numpy as np

from emverify.formal.models import PCFG
from emverify.numeric.compiling import kernel
from emverify.numeric.pcfg.chart import Row, is_zero, new_inside, new_outside, outside_cell
from emverify.numeric.pcfg.cycles import LEAK, edge_weights, with_empties
from emverify.numeric.pcfg.graph import Graph, Index, LabelledGraph
from emverify.numeric.pcfg.unrolling import graph_of
from emverify.numeric.wide import ONE, ZERO, Wide, normal, plus, times, widened

# In the search for the best tree each rule costs this much more, so that a cycle never ties.
TOLL = 1 - 2.0**-44


class WeightedGraph(NamedTuple):
    """A graph with the weight `w` of each edge, ε of each node, and the start symbol's node."""

    graph: Graph
    w: Wide
    epsilon: Wide
    start: int


def for_sums(model: PCFG) -> WeightedGraph:
    """The weights under which β is the sum over the trees."""
    known = model.q.events.prepared(graph_of)
    return weighted(known, model.prepared(_wide_q), known.nonterminals[model.start], best=False)


def for_best(model: PCFG) -> WeightedGraph:
    """The weights under which β, with max for Σ, is the best tree's."""
    known, q = model.q.events.prepared(graph_of), model.prepared(_wide_q).copy()
    q.real *= TOLL
    return weighted(known, q, known.nonterminals[model.start], best=True)


def weighted(known: LabelledGraph, q: Wide, start: int, *, best: bool) -> WeightedGraph:
    """The graph's weights for the rules' probabilities q."""
    g, factors = known.graph, np.concatenate([q, [ONE], np.full(known.nodes, ZERO)])
    if known.empty is None:
        rest = np.full(known.nodes, LEAK)
        rest[g.pairs.entry] = ONE
        w = edge_weights(g, factors, np.full(known.nodes, ONE), rest, best)
    else:
        w = with_empties(g, factors, known.empty, new_inside(known, 0), best)
    return WeightedGraph(g, w, factors[known.first_epsilon :], start)


@kernel
def add_at(sums: Wide, places: Index, terms: Wide) -> None:
    """sums[places[k]] += terms[k]."""
    for k in range(len(terms)):
        sums[places[k]] = normal(plus(sums[places[k]], terms[k]))


def rule_counts(model: PCFG, slopes: Wide) -> Wide:
    """q · ∂/∂q for each rule, given ∂/∂factor: what depends on ε depends on q through it."""
    known = model.q.events.prepared(graph_of)
    if known.empty is not None:  # the outside pass over the empty span, whose β is ε
        grammar = model.prepared(for_sums)
        inside = new_inside(known, 0)._replace(row=_empty_span(grammar.epsilon))
        outside = new_outside(known, 0)._replace(row=_empty_span(slopes[known.first_epsilon :]))
        outside_cell(grammar.graph, grammar.w, inside, outside, 0)
        add_at(slopes, grammar.graph.edges.credit, outside.slopes)
    return _products(model.prepared(_wide_q), slopes)


def _empty_span(values: Wide) -> Row:
    return Row(values[:, None].copy(), np.ones(len(values), np.intp))


def _wide_q(model: PCFG) -> Wide:
    return widened(model.q.floats)


@kernel
def _products(q: Wide, slopes: Wide) -> Wide:
    for k in range(len(q)):
        slopes[k] = ZERO if is_zero(q[k]) else normal(times(q[k], slopes[k]))
    return slopes[: len(q)]
