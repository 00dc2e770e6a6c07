"""Build a `Graph`: number the nodes so that edges lead forwards, and unroll the cycles."""

from typing import NamedTuple

import numpy as np

from emverify.formal.models import Events, TooLargeError
from emverify.numeric.components import Ints, components
from emverify.numeric.pcfg.binarising import Binarised, EdgeList, PairList, binarised, joined
from emverify.numeric.pcfg.graph import Cycles, Edges, Graph, Index, LabelledGraph, Pairs

MAX_CYCLE = 1_000  # nonterminals


class Helpers(NamedTuple):
    """Each node's entry and relay, which for a nonterminal are one, and each helper's owner."""

    entry: Ints
    relay: Ints
    owner: Ints


def graph_of(events: Events) -> LabelledGraph:
    """The graph of a grammar's rules. The probabilities play no part."""
    rules, one = binarised(events), len(events)
    place, cycles = _numbered(rules, len(events.rows))
    size = int(place.max()) + 1
    helpers = _helpers(size, cycles)
    edges = _edges(_renumbered(rules.edges, place, one), helpers, cycles, len(rules.words), one)
    pairs, rights = _pairs(rules.pairs, place, helpers.entry)
    can_be_long = np.append(edges.target[edges.source < size], pairs.entry)
    return LabelledGraph(
        graph=Graph(_index(helpers.entry), _index(helpers.owner), rights, edges, pairs, cycles),
        events=tuple(events),
        words=rules.words,
        nonterminals=dict(zip(events.rows, place.tolist(), strict=False)),
        empty=None if rules.empty is None else int(place[rules.empty]),
        long_rights=int(np.isin(rights, can_be_long).sum()),
    )


def _numbered(rules: Binarised, nonterminals: int) -> tuple[Ints, Cycles]:
    """Each node's new number, and the cycles. Below each cycle is room for its helpers."""
    between_nodes = rules.edges.where(rules.edges.source >= 0)
    part, rank = components(rules.nodes, between_nodes.target, between_nodes.source)
    order = np.lexsort((part, rank[part]))
    firsts = np.flatnonzero(np.diff(part[order], prepend=-1))
    sizes = np.diff(firsts, append=rules.nodes)
    pairs = np.add.reduceat(order >= nonterminals, firsts)
    cyclic = rank[part[order[firsts]]] % 2 == 1
    room = np.cumsum(np.where(cyclic, sizes + pairs, 0))  # an entry for each, a relay for a pair
    numbers = np.arange(rules.nodes) + np.repeat(room, sizes)
    cycles = Cycles(
        first=_index((firsts + room)[cyclic]),
        nonterminals=_index((sizes - pairs)[cyclic]),
        pairs=_index(pairs[cyclic]),
    )
    if (most := cycles.nonterminals.max(initial=0)) > MAX_CYCLE:
        raise TooLargeError(
            f"{most:,} nonterminals form one cycle of unary or empty rules, and the limit is"
            f" {MAX_CYCLE:,}"
        )
    return numbers[np.argsort(order)], cycles


def _helpers(size: int, cycles: Cycles) -> Helpers:
    """Below a cycle lie its pairs' entries, then their relays, then its nonterminals' entries."""
    entry, relay, owner = np.arange(size), np.arange(size), np.arange(size)
    for first, n, m in np.transpose(cycles).tolist():
        nonterminals, pairs = np.arange(first, first + n), np.arange(first + n, first + n + m)
        entry[nonterminals] = relay[nonterminals] = nonterminals - n
        relay[pairs] = np.arange(first - n - m, first - n)
        entry[pairs] = relay[pairs] - m
        for nodes in nonterminals, pairs:
            owner[entry[nodes]] = owner[relay[nodes]] = nodes
    return Helpers(entry, relay, owner)


def _renumbered(edges: EdgeList, place: Ints, one: int) -> EdgeList:
    """The edges in the nodes' new numbers, with the words after the nodes."""
    source, factor = edges.source.copy(), edges.factor.copy()
    from_word, weighs_epsilon = source < 0, factor > one
    source[~from_word] = place[source[~from_word]]
    source[from_word] = place.max() + 1 + ~source[from_word]
    factor[weighs_epsilon] = one + 1 + place[factor[weighs_epsilon] - one - 1]
    return EdgeList(source, place[edges.target], factor)


def _edges(edges: EdgeList, helpers: Helpers, cycles: Cycles, words: int, one: int) -> Edges:
    """Lead each edge to an entry, add those that stand in for the loops, and sort by source."""
    size = len(helpers.entry)
    is_loop = (helpers.entry[edges.target] < edges.source) & (edges.source < size)
    ways_round = _ways_round(edges.where(is_loop), helpers, cycles, one)
    every = joined([edges._replace(target=helpers.entry[edges.target]), ways_round])
    credit = np.append(edges.factor, np.full(len(ways_round.source), one))
    key = np.append(edges.source + np.where(is_loop, size + words, 0), ways_round.source)
    order = np.argsort(key, kind="stable")
    first = np.searchsorted(key[order], np.arange(size + words + 1))
    source, target, factor = map(_index, every.where(order))
    return Edges(_index(first), int(first[-1]), source, target, factor, _index(credit[order]))


def _ways_round(loops: EdgeList, helpers: Helpers, cycles: Cycles, one: int) -> EdgeList:
    """The forward edges that stand in for the loops."""
    entry, relay, _ = helpers

    def weighing_one(source: Ints, target: Ints) -> EdgeList:
        return EdgeList(source, target, np.full(len(source), one))

    is_pair = entry != relay
    pairs = np.flatnonzero(is_pair)
    ways = [weighing_one(entry[pairs], pairs), weighing_one(entry[pairs], relay[pairs])]
    for first, n, _ in np.transpose(cycles).tolist():  # `cycles.edge_weights` weighs these anew
        s, t = np.divmod(np.arange(n * n), n)
        ways.append(weighing_one(entry[first + s], first + t))
    from_pairs = loops.where(is_pair[loops.source])
    ways.append(EdgeList(relay[from_pairs.source], relay[from_pairs.target], from_pairs.factor))
    ways.append(loops.where(is_pair[loops.target]))
    return joined(ways)


def _pairs(pairs: PairList, place: Ints, entry: Ints) -> tuple[Pairs, Index]:
    """The pairs in the nodes' new numbers, sorted by their left half; and the right halves."""
    order = np.argsort(place[pairs.left], kind="stable")
    left, right, node = (place[column[order]] for column in pairs)
    rights, right = np.unique(right, return_inverse=True)
    first = np.searchsorted(left, np.arange(len(entry) + 1))
    of_node = np.full(len(entry), len(node))
    of_node[node] = np.arange(len(node))
    numbered = Pairs(
        first=_index(first),
        entry=_index(entry[node]),
        left=_index(left),
        right=_index(right),
        of_node=_index(of_node),
    )
    return numbered, _index(rights)


def _index(numbers: Ints) -> Index:
    return np.ascontiguousarray(numbers, dtype=np.uint32)
