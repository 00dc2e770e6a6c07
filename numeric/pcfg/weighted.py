"""A model's graph with its weights, and the way back from the edges to the user's own rules."""

from typing import NamedTuple

import numpy as np

from emverify.formal.models import PCFG
from emverify.numeric.compiling import kernel
from emverify.numeric.pcfg.chart import Kept, Row, outside_cell
from emverify.numeric.pcfg.cycles import LEAK, edge_weights, with_empties
from emverify.numeric.pcfg.graph import Index, Layout, layout
from emverify.numeric.wide import ONE, ZERO, Wide, normal, plus, times, widened

# In the search for the best tree each rule costs this much more, so that a cycle never ties.
TOLL = 1 - 2.0**-44


class Weighted(NamedTuple):
    """`factors` are q of each rule, 1, and ε of each node. `w` is the weight of each edge."""

    layout: Layout
    start: int
    factors: Wide
    w: Wide

    @property
    def epsilon(self) -> Wide:
        return self.factors[len(self.layout.events) + 1 :]


def for_sums(model: PCFG) -> Weighted:
    return _weighted(model, best=False)


def for_best(model: PCFG) -> Weighted:
    return _weighted(model, best=True)


def _weighted(model: PCFG, best: bool) -> Weighted:
    known = model.q.events.prepared(layout)
    g, size = known.graph, len(known.graph.entry)
    factors = np.concatenate([model.prepared(_wide_q), [ONE], np.full(size, ZERO)])
    if best:
        factors.real[: len(known.events)] *= TOLL
    if known.empty is None:
        rest = np.full(size, LEAK)
        rest[g.pair] = ONE
        w = edge_weights(g, factors, np.full(size, ONE), rest, best)
    else:
        w = with_empties(g, factors, known.empty, _nothing_kept(known), best)
    return Weighted(known, known.nonterminals[model.start], factors, w)


def _nothing_kept(known: Layout) -> Kept:
    return Kept(np.empty(0, complex), np.zeros((1, len(known.graph.rights) + 1), np.intp))


@kernel
def gather(sums: Wide, places: Index, terms: Wide) -> None:
    """sums[places[k]] += terms[k]."""
    for k in range(len(terms)):
        sums[places[k]] = normal(plus(sums[places[k]], terms[k]))


def rule_counts(model: PCFG, slopes: Wide) -> Wide:
    """q · ∂/∂q for each rule, given ∂/∂factor: what depends on ε depends on q through it."""
    known, rules = model.q.events.prepared(layout), len(model.q)
    if known.empty is not None:
        weighted = model.prepared(for_sums)
        g, edges = known.graph, np.full(len(weighted.w), ZERO)
        ends, none = np.ones(len(g.entry), np.intp), _nothing_kept(known)
        row = Row(weighted.epsilon[:, None].copy(), ends)
        outer = Row(slopes[rules + 1 :, None].copy(), ends.copy())
        outside_cell(g, weighted.w, row, outer, 0, none, none.beta, edges)
        gather(slopes, g.credit, edges)
    return _products(model.prepared(_wide_q), slopes)


def _wide_q(model: PCFG) -> Wide:
    return widened(model.q.floats)


@kernel
def _products(q: Wide, slopes: Wide) -> Wide:
    for k in range(len(q)):
        slopes[k] = normal(times(q[k], slopes[k])) if q[k].real else ZERO
    return slopes[: len(q)]
