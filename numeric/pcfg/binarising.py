"""A grammar's rules as nodes, pairs and edges, in no particular order yet. See `graph`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models import Events, Word
from emverify.formal.models.events import numbering
from emverify.formal.models.grammar import productive
from emverify.numeric.components import Ints

_EMPTY = object()


class EdgeList(NamedTuple):
    """Edge e leads from `source[e]` to `target[e]`, and weighs the factor `factor[e]`."""

    source: Ints
    target: Ints
    factor: Ints

    def where(self, chosen: NDArray[np.bool_] | Ints) -> "EdgeList":
        """The edges that a mask or their numbers choose."""
        return EdgeList(self.source[chosen], self.target[chosen], self.factor[chosen])


def joined(lists: Iterable[EdgeList]) -> EdgeList:
    """All these edges, in order."""
    return EdgeList(*np.hstack(list(lists)))


class PairList(NamedTuple):
    """The node `node[p]` is the pair (`left[p]`, `right[p]`)."""

    left: Ints
    right: Ints
    node: Ints


class Binarised(NamedTuple):
    """The nonterminals are the first nodes. As the source of an edge, word v is ~v."""

    nodes: int
    words: dict[Hashable, int]
    empty: int | None
    edges: EdgeList
    pairs: PairList


def binarised(events: Events) -> Binarised:
    """An edge for each rule, in their order; then those from words, and those past empty halves."""
    numbers = count(len(events.rows))
    nodes: dict[Hashable, int] = defaultdict(numbers.__next__, numbering(events.rows))
    pairs: dict[tuple[int, int], int] = defaultdict(numbers.__next__)
    words: dict[Hashable, int] = defaultdict(count().__next__)

    def source_of(right: tuple[Hashable, ...]) -> int:
        terminals = [words[s.text] for s in right if isinstance(s, Word)]
        if len(right) == 1 and terminals:
            return ~terminals[0]
        node = nodes[right[0] if right else _EMPTY]
        for symbol in right[1:]:
            node = pairs[node, nodes[symbol]]
        return node

    rights = [right for row in events.rows.values() for right in row]
    sources = {right: source_of(right) for right in dict.fromkeys(rights)}
    one, empty = len(rights), nodes.get(_EMPTY)
    rules = EdgeList(
        source=np.array([sources[right] for right in rights]),
        target=np.repeat(np.arange(len(events.rows)), events.sizes),
        factor=np.arange(one),
    )
    others = [(~words[s.text], node, one) for s, node in nodes.items() if isinstance(s, Word)]
    if empty is not None:
        nullable = _nullable(empty, rules, pairs)
        for (left, right), pair in pairs.items():
            for half, other in (left, right), (right, left):
                if other in nullable:
                    others.append((half, pair, one + 1 + other))
    return Binarised(
        nodes=len(nodes) + len(pairs),
        words=dict(words),
        empty=empty,
        edges=joined([rules, EdgeList(*_columns(others))]),
        pairs=PairList(*_columns([(left, right, p) for (left, right), p in pairs.items()])),
    )


def _columns(triples: list[tuple[int, int, int]]) -> Ints:
    return np.array(triples, dtype=np.intp).reshape(-1, 3).T


def _nullable(empty: int, rules: EdgeList, pairs: dict[tuple[int, int], int]) -> set[int]:
    """The nodes that can derive the empty string."""
    ways: list[tuple[int, None, tuple[int, ...]]] = [(empty, None, ())]
    ways += [(pair, None, halves) for halves, pair in pairs.items()]
    sources, targets, _ = rules.where(rules.source >= 0)
    ways += [(t, None, (s,)) for s, t in zip(sources.tolist(), targets.tolist(), strict=True)]
    return {node for node, _, _ in productive(ways)}
