"""Inside and outside weights of the states of H(x), from the chart, without writing H(x) out."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from emverify.formal.models import PCFG, Corpus, Events, Word
from emverify.formal.models.events import numbering
from emverify.formal.models.pcfg_spans import Rest
from emverify.numeric.compiling import kernel
from emverify.numeric.components import Ints
from emverify.numeric.em import Floats
from emverify.numeric.pcfg import chart
from emverify.numeric.pcfg.chart import Inside, Outside, Words
from emverify.numeric.pcfg.cycles import LEAK
from emverify.numeric.pcfg.graph import LabelledGraph
from emverify.numeric.pcfg.sums import words_of
from emverify.numeric.pcfg.unrolling import graph_of
from emverify.numeric.pcfg.weighted import WeightedGraph, weighted
from emverify.numeric.wide import ONE, SUMS, Wide, logarithms, widened

# H(x) has the states of impossible trees too, so a probability of 0 becomes one that no product
# of real ones comes near. What is as small as that in the end is 0.
VANISHING = complex(0.5, -(2.0**40))


class SpanTable(NamedTuple):
    """The states (symbol, i, j) of H(x), with ln β and ln α of each."""

    states: list[tuple[Hashable, int, int]]
    inside: Floats
    outside: Floats


def has_table(model: PCFG) -> bool:
    """The chart adds up α of an empty span over all positions, so it cannot serve empty rules."""
    return all(() not in row for row in model.q.events.rows.values())


def table(model: PCFG, corpus: Corpus) -> SpanTable:
    """The table of the corpus's only sentence."""
    known = model.q.events.prepared(_graph_in_stages)
    grammar, words = model.prepared(_weighted_in_stages), words_of(known, corpus)
    n, symbols = len(words), list(known.nonterminals)
    inside, outside = chart.new_inside(known, n), chart.new_outside(known, n)
    if n == 0 or (words < 0).any() or not _parse(grammar, words, inside, outside):
        return SpanTable([(model.start, 0, n)], np.array([-np.inf]), np.zeros(1))
    nodes = np.array(list(known.nonterminals.values()))
    entries = grammar.graph.entry[nodes]  # α of a node on a cycle is that of its entry
    states: list[tuple[Hashable, int, int]] = []
    beta, alpha = [], []
    for i in range(n):
        _outside_row(grammar, words, inside, outside, i)
        symbol, j = _in_some_tree(nodes, entries, inside, outside)
        states += [(symbols[s], i, end) for s, end in zip(symbol.tolist(), j.tolist(), strict=True)]
        beta.append(inside.row.value[nodes[symbol], j])
        alpha.append(outside.row.value[entries[symbol], j])
    return SpanTable(states, _logs(np.concatenate(beta)), _logs(np.concatenate(alpha)))


def _graph_in_stages(events: Events) -> LabelledGraph:
    """As in H(x), what follows the first of three or more nonterminals is a symbol of its own."""
    rests: list[Rest] = []

    def staged(right: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
        places = [m for m, symbol in enumerate(right) if not isinstance(symbol, Word)]
        if len(places) <= 2:
            return right
        rests.append(Rest(right[places[0] + 1 :]))
        return (*right[: places[0] + 1], rests[-1])

    rows = {left: numbering(map(staged, row)) for left, row in events.rows.items()}
    for rest in rests:  # the list grows meanwhile
        if rest not in rows:
            rows[rest] = {staged(rest.symbols): 0}
    return graph_of(Events(rows))


def _weighted_in_stages(model: PCFG) -> WeightedGraph:
    known = model.q.events.prepared(_graph_in_stages)
    q = np.full(len(known.events), ONE)
    q[: len(model.q)] = np.where(model.q.floats > 0, widened(model.q.floats), VANISHING)
    return weighted(known, q, known.nonterminals[model.start], best=False)


@kernel
def _parse(grammar: WeightedGraph, words: Words, inside: Inside, outside: Outside) -> bool:
    """Run the inside pass, and start the outside pass. Gives whether the sentence has a tree."""
    chart.inside_pass(grammar.graph, grammar.w, words, inside, SUMS)
    chart.start_outside(inside, outside, grammar.start, len(words), ONE)
    return not chart.is_zero(inside.row.value[grammar.start, len(words)])


@kernel
def _outside_row(
    grammar: WeightedGraph, words: Words, inside: Inside, outside: Outside, i: int
) -> None:
    chart.outside_row(grammar.graph, grammar.w, words, inside, outside, i)


def _in_some_tree(
    nodes: Ints, entries: Ints, inside: Inside, outside: Outside
) -> tuple[Ints, Ints]:
    """The symbols and ends in the chart's present row whose β and α are both positive."""
    live = np.flatnonzero(outside.row.end[entries])
    beta, alpha = inside.row.value[nodes[live]], outside.row.value[entries[live]]
    which, j = np.nonzero((beta.real > 0) & (alpha.real > 0))
    return live[which], j


def _logs(weights: Wide) -> Floats:
    logs = logarithms(weights)
    logs[weights.imag > -LEAK.imag / 2] = np.inf  # α on a cycle with no way out
    return np.where(weights.imag < VANISHING.imag / 2, -np.inf, logs)
