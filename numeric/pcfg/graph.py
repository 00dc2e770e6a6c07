"""A grammar's rules, whatever their shape, as the graph that each cell of the chart runs through.

A node is a nonterminal, a word within a longer rule, the empty string, or a *pair* (left, right):
a prefix of a right side, split before its last symbol. Rules share their prefixes. Over a span,

    β(node) = Σ_k β(left, i…k) · β(right, k…j)  +  Σ_edges weight · β(source)

A rule is an edge from its right side to its left side, weighing q. A pair has an edge from each
half whose other half can be empty, weighing that half's ε = β(empty string). Nodes are numbered
so that edges lead forwards. For that, each node of a cycle gets an *entry* that collects what
comes from outside the cycle, and edges from all entries that weigh the sums over all paths.
"""

from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from formal.models import Event, Events, Word
from formal.models.events import numbering
from formal.models.grammar import productive
from numeric.components import Ints, components

Index = NDArray[np.uint32]


class Graph(NamedTuple):
    """Word v is the source `len(entry) + v`. The edges within cycles come after all others."""

    entry: Index  # where a node's inflow goes: the node itself, unless it lies on a cycle
    owner: Index  # the node whose entry this is
    edges: Index  # those from source s are edges[s] to edges[s + 1]
    source: Index
    target: Index  # an entry
    factor: Index  # the weight's place in: q of each rule, 1, ε of each node
    pairs: Index  # those with the left half s are pairs[s] to pairs[s + 1]
    pair: Index  # an entry
    right: Index  # the right half's place in `rights`
    rights: Index
    cycles: Index  # rows (first entry, size); the nodes follow their entries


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
    place, entry, cycles = _numbered(size, *edges[:2])
    triples = place[_table([(*halves, p) for halves, p in pairs.items()])].T
    graph = _graph(_edges(edges, place, entry, one), triples, entry, cycles, len(words), one)
    long = np.union1d(graph.target[graph.source < len(entry)], graph.pair)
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


def _numbered(size: int, source: Ints, target: Ints) -> tuple[Ints, Ints, Ints]:
    """Each node's new number, the entry of each new number, and the cycles."""
    part, rank = components(size, target[source >= 0], source[source >= 0])
    order = np.lexsort((part, rank[part]))
    firsts = np.flatnonzero(np.diff(part[order], prepend=-1))
    sizes = np.diff(firsts, append=size)
    entries = sizes * (rank[part[order[firsts]]] % 2)
    before = np.cumsum(entries)
    numbers = np.arange(size) + np.repeat(before, sizes)
    entry = np.arange(size + before[-1])
    entry[numbers] -= np.repeat(entries, sizes)
    cycles = np.column_stack([firsts + before - entries, sizes])[entries > 0]
    return numbers[np.argsort(order)], entry, cycles


def _edges(edges: Ints, place: Ints, entry: Ints, one: int) -> Ints:
    """The rows (source, target, factor) in the new numbers."""
    source, target, factor = edges
    source = np.where(source < 0, len(entry) + ~source, place[np.maximum(source, 0)])
    epsilon = one + 1 + place[np.maximum(factor - one - 1, 0)]
    return np.array([source, entry[place[target]], np.where(factor > one, epsilon, factor)])


def _graph(edges: Ints, pairs: Ints, entry: Ints, cycles: Ints, words: int, one: int) -> Graph:
    sources = len(entry) + words
    paths = [(f + s, f + n + t, one) for f, n in cycles.tolist() for s, t in np.ndindex(n, n)]
    edges = np.hstack([edges, _table(paths).T])
    backward = (edges[1] < edges[0]) & (edges[0] < len(entry))
    key = edges[0] + sources * backward
    order = np.argsort(key, kind="stable")
    left, right, pair = pairs[:, np.argsort(pairs[0], kind="stable")]
    rights, right = np.unique(right, return_inverse=True)
    owner = np.arange(len(entry))
    np.maximum.at(owner, entry, np.arange(len(entry)))
    arrays = (
        *(entry, owner, np.searchsorted(key[order], np.arange(sources + 1)), *edges[:, order]),
        *(np.searchsorted(left, np.arange(len(entry) + 1)), entry[pair], right, rights, cycles),
    )
    return Graph(*(np.ascontiguousarray(array, dtype=np.uint32) for array in arrays))
