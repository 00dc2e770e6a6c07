"""A grammar's rules, whatever their shape, as the graph that each cell of the chart runs through.

A node is a nonterminal, a word within a longer rule, the empty string, or a *pair* (left, right):
a prefix of a right side, split before its last symbol. Rules share their prefixes. Over a span,

    β(node) = Σ_k β(left, i…k) · β(right, k…j)  +  Σ_edges weight · β(source)

A rule is an edge from its right side to its left side, weighing q. A pair has an edge from each
half whose other half can be empty, weighing that half's ε = β(empty string).

Nodes are numbered so that edges lead forwards, and one sweep finishes a cell. A cycle of edges is
unrolled with helper nodes. Each of its nodes has an *entry* for what comes from outside the cycle.
That flows through a copy of the pairs, their *relays*, to the nonterminals' entries; from those to
the nonterminals, along edges that weigh the sums over all paths; and from there to the pairs.
"""

from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models import Event, Events, TooLargeError, Word
from emverify.formal.models.events import numbering
from emverify.formal.models.grammar import productive
from emverify.numeric.components import Ints, components

Index = NDArray[np.uint32]
MAX_CYCLE = 1_000  # nonterminals


class Graph(NamedTuple):
    """Word v is the source `len(entry) + v`. The edges within cycles come after all others."""

    entry: Index  # where a node's inflow goes: the node itself, unless it lies on a cycle
    owner: Index  # the node itself, or the one that a helper helps
    edges: Index  # those from source s are edges[s] to edges[s + 1]
    source: Index
    target: Index  # for a rule, an entry
    factor: Index  # the weight's place in: q of each rule, 1, ε of each node
    credit: Index  # the factor whose uses the edge counts: 1, if it unrolls a cycle
    pairs: Index  # those with the left half s are pairs[s] to pairs[s + 1]
    pair: Index  # an entry
    right: Index  # the right half's place in `rights`
    rights: Index
    cycles: Index  # rows (first node, number of nonterminals, number of pairs), in that order


class Layout(NamedTuple):
    """The graph, and what its numbers stand for."""

    graph: Graph
    events: tuple[Event, ...]
    words: dict[Any, int]
    nonterminals: dict[Any, int]
    empty: int | None  # the node of the empty string, if a rule has it
    long_rights: int  # how many right halves can span more than one word


def layout(events: Events) -> Layout:
    """Number the nodes and list the edges. The probabilities play no part."""
    rules = tuple(events)
    nodes, words, pairs, sides = _binarised(events)
    lefts = np.repeat(np.arange(len(events.rows)), events.sizes)
    size, one = len(nodes), len(rules)
    others = [(~words[s.text], k, one) for s, k in nodes.items() if isinstance(s, Word)]
    if _EMPTY in nodes:
        nullable = _nullable(nodes[_EMPTY], pairs, lefts.tolist(), sides)
        halves = ((s, p, e) for (a, b), p in pairs.items() for s, e in [(a, b), (b, a)])
        others += [(s, p, one + 1 + e) for s, p, e in halves if e in nullable]
    edges = np.vstack([np.column_stack([sides, lefts, np.arange(one)]), _table(others)]).T
    place, cycles = _numbered(size, len(events.rows), *edges[:2])
    triples = _table([(*halves, p) for halves, p in pairs.items()]).T
    graph = _graph(edges, triples, place, cycles, len(words), one)
    long = np.append(graph.target[graph.source < len(graph.entry)], graph.pair)
    return Layout(
        graph,
        rules,
        words,
        dict(zip(events.rows, place.tolist(), strict=False)),
        int(place[nodes[_EMPTY]]) if _EMPTY in nodes else None,
        int(np.isin(graph.rights, long).sum()),
    )


_EMPTY = object()


def _binarised(events: Events) -> tuple[dict[Any, int], dict[Any, int], Any, list[int]]:
    """The nodes, the words, the pairs, and each rule's right side: a node, or ~word."""
    numbers = count(len(events.rows))
    nodes: dict[Any, int] = defaultdict(numbers.__next__, numbering(events.rows))
    pairs: dict[tuple[int, int], int] = defaultdict(lambda: nodes[object()])
    words: dict[Any, int] = defaultdict(count().__next__)

    def node_of(right: tuple[Any, ...]) -> int:
        numbered = [words[s.text] for s in right if isinstance(s, Word)]
        if len(right) == 1 and numbered:
            return ~numbered[0]
        node = nodes[right[0] if right else _EMPTY]
        for symbol in right[1:]:
            node = pairs[node, nodes[symbol]]
        return node

    rights = [right for row in events.rows.values() for right in row]
    sides = {right: node_of(right) for right in dict.fromkeys(rights)}
    return dict(nodes), dict(words), dict(pairs), list(map(sides.__getitem__, rights))


def _table(triples: list[Any]) -> Ints:
    return np.array(triples, dtype=np.intp).reshape(-1, 3)


def _nullable(empty: int, pairs: Any, lefts: list[int], sides: list[int]) -> set[int]:
    rules = [(empty, None, ()), *((p, None, halves) for halves, p in pairs.items())]
    rules += [(left, None, (side,)) for left, side in zip(lefts, sides, strict=True) if side >= 0]
    return {node for node, _, _ in productive(rules)}


def _numbered(size: int, nonterminals: int, source: Ints, target: Ints) -> tuple[Ints, Ints]:
    """Each node's new number, and the cycles. Below each cycle is room for its helpers."""
    part, rank = components(size, target[source >= 0], source[source >= 0])
    order = np.lexsort((part, rank[part]))
    firsts = np.flatnonzero(np.diff(part[order], prepend=-1))
    sizes, cyclic = np.diff(firsts, append=size), rank[part[order[firsts]]] % 2
    pairs = np.add.reduceat(order >= nonterminals, firsts)
    room = np.cumsum(cyclic * (sizes + pairs))
    numbers = np.arange(size) + np.repeat(room, sizes)
    cycles = np.column_stack([firsts + room, sizes - pairs, pairs])[cyclic > 0]
    if (most := cycles[:, 1].max(initial=0)) > MAX_CYCLE:
        raise TooLargeError(
            f"{most:,} nonterminals form one cycle of unary or empty rules, and the limit is"
            f" {MAX_CYCLE:,}"
        )
    return numbers[np.argsort(order)], cycles


def _helpers(size: int, cycles: Ints) -> tuple[Ints, Ints, Ints]:
    """Each node's entry and relay, which for a nonterminal are one, and each helper's owner."""
    entry, relay, owner = np.tile(np.arange(size), (3, 1))
    for first, n, pairs in cycles.tolist():
        relay[first : first + n] -= n
        relay[first + n : first + n + pairs] -= 2 * n + pairs
        nodes = np.arange(first, first + n + pairs)
        entry[nodes] = relay[nodes] - pairs * (nodes >= first + n)
        owner[entry[nodes]] = owner[relay[nodes]] = nodes
    return entry, relay, owner


def _ways_round(loops: Ints, entry: Ints, relay: Ints, cycles: Ints, one: int) -> Ints:
    """The forward edges that stand in for `loops`, the edges within cycles."""
    is_pair = entry != relay
    from_pair, pairs = loops[:, is_pair[loops[0]]], np.flatnonzero(is_pair)
    units = [(entry[pairs], pairs), (entry[pairs], relay[pairs])]
    for first, n, _ in cycles.tolist():
        s, t = np.divmod(np.arange(n * n), n)
        units.append((first - n + s, first + t))
    ways = [np.array([s, t, np.full(len(s), one)]) for s, t in units]
    return np.hstack([*ways, [*relay[from_pair[:2]], from_pair[2]], loops[:, is_pair[loops[1]]]])


def _graph(edges: Ints, pairs: Ints, place: Ints, cycles: Ints, words: int, one: int) -> Graph:
    """Renumber the edges (source, target, factor) and the pairs (left, right, pair), and sort."""
    size = place.max() + 1
    entry, relay, owner = _helpers(size, cycles)
    edges = np.array(
        [
            np.append(place, size + np.arange(words)[::-1])[edges[0]],
            place[edges[1]],
            np.append(np.arange(one + 1), one + 1 + place)[edges[2]],
        ]
    )
    looping = (entry[edges[1]] < edges[0]) & (edges[0] < size)
    ways = _ways_round(edges[:, looping], entry, relay, cycles, one)
    edges[1] = entry[edges[1]]
    key = np.append(edges[0] + (size + words) * looping, ways[0])
    order = np.argsort(key, kind="stable")
    credit = np.append(edges[2], np.full(ways.shape[1], one))
    left, right, pair = place[pairs[:, np.argsort(place[pairs[0]], kind="stable")]]
    rights, right = np.unique(right, return_inverse=True)
    arrays = (
        *(entry, owner, np.searchsorted(key[order], np.arange(size + words + 1))),
        *(*np.hstack([edges, ways])[:, order], credit[order]),
        *(np.searchsorted(left, np.arange(size + 1)), entry[pair], right, rights, cycles),
    )
    return Graph(*(np.ascontiguousarray(array, dtype=np.uint32) for array in arrays))
