"""A grammar's rules, whatever their shape, as the graph that each cell of the chart runs through.

A node is a nonterminal, a word within a longer rule, the empty string, or a *pair* (left, right):
a prefix of a right side, split before its last symbol. Rules share their prefixes. Over a span,

    β(node) = Σ_k β(left, i…k) · β(right, k…j)  +  Σ_edges weight · β(source)

A rule is an edge from its right side to its left side, weighing q. A pair has an edge from each
half whose other half can be empty, weighing that half's ε = β(empty string). These weights are
the *factors*, in one array: q of each rule, then 1, then ε of each node.

Nodes are numbered so that edges lead forwards, and one sweep finishes a cell. A cycle of edges is
unrolled with helper nodes. Each of its nodes has an *entry* for what comes from outside the cycle.
That flows through a copy of the pairs, their *relays*, to the nonterminals' entries; from those to
the nonterminals, along edges that weigh the sums over all paths; and from there to the pairs.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models import Event

Index = NDArray[np.uint32]


class Edges(NamedTuple):
    """Those from the source s are numbered from `first[s]` up to `first[s + 1]`.

    The *loops*, edges within cycles, come last, from `first_loop` on. No sweep follows them.
    """

    first: Index
    first_loop: int
    source: Index  # a node, or for word v the number of nodes + v
    target: Index  # for a rule, an entry
    factor: Index  # the weight's place among the factors
    credit: Index  # the factor whose uses the edge counts: 1, if it unrolls a cycle


class Pairs(NamedTuple):
    """Those with the left half s are numbered from `first[s]` up to `first[s + 1]`."""

    first: Index
    entry: Index
    left: Index
    right: Index  # the right half's place in `Graph.rights`
    of_node: Index  # for each node its number here, or the number of pairs if it is none


class Cycles(NamedTuple):
    """From the node `first[c]` on, cycle c has so many nonterminals and then so many pairs."""

    first: Index
    nonterminals: Index
    pairs: Index


class Graph(NamedTuple):
    """All that a kernel knows of a grammar, but for its probabilities."""

    entry: Index  # where a node's inflow goes: the node itself, unless it lies on a cycle
    owner: Index  # the node itself, or the one that a helper helps
    rights: Index  # the nodes that are the right half of some pair
    edges: Edges
    pairs: Pairs
    cycles: Cycles


class LabelledGraph(NamedTuple):
    """The graph, and what its numbers stand for."""

    graph: Graph
    events: tuple[Event, ...]
    words: dict[Hashable, int]
    nonterminals: dict[Hashable, int]
    empty: int | None  # the node of the empty string, if a rule has it
    long_rights: int  # how many right halves can span more than one word

    @property
    def nodes(self) -> int:
        """The number of nodes, helpers included."""
        return len(self.graph.entry)

    @property
    def first_epsilon(self) -> int:
        """The place among the factors of ε of node 0."""
        return len(self.events) + 1
