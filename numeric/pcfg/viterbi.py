"""The best tree: the inside pass with max for +, then the way back down through the same chart."""

from emverify.numeric.compiling import inner, kernel
from emverify.numeric.pcfg.chart import Inside, Words, inside_pass, inside_row, is_zero
from emverify.numeric.pcfg.weighted import WeightedGraph
from emverify.numeric.wide import BEST, ZERO, index, ratio, times

MAX_NODES = 5_000_000
NONE = -1


@kernel
def best_factors(grammar: WeightedGraph, words: Words, inside: Inside) -> list[int]:
    """The factors of the edges of a best derivation, in preorder. Empty if there is none.

    It stops after `MAX_NODES`: empty rules can make a tree exponentially large.
    """
    g, n = grammar.graph, len(words)
    inside_pass(g, grammar.w, words, inside, BEST)
    filled = index(0)  # the row in the chart
    found = [index(0) for _ in range(0)]  # numba must know what an empty list will hold
    if is_zero(_beta(grammar, inside, grammar.start, filled, n)):
        return found
    pending = [(grammar.start, filled, n)]
    while pending and len(found) <= MAX_NODES:
        node, i, j = pending.pop()
        if filled < i < j:
            inside_row(g, grammar.w, words[i], inside, i, j, BEST)
            filled = i
        p = g.pairs.of_node[node]
        if p < len(g.pairs.entry):
            k = _best_split(grammar, inside, p, i, j)
            pending.append((index(g.rights[g.pairs.right[p]]), k, j))
            pending.append((index(g.pairs.left[p]), i, k))
            continue
        e = _best_edge(grammar, inside, g.entry[node], words[i] if j == i + 1 else NONE, i, j)
        if e != NONE:
            found.append(index(g.edges.factor[e]))
            if g.edges.source[e] < len(g.entry):
                pending.append((index(g.edges.source[e]), i, j))
    return found


@inner
def _beta(grammar: WeightedGraph, inside: Inside, node: int, i: int, j: int) -> complex:
    """β(node, i…j), where row i is in the chart."""
    beta: complex = inside.row.value[node, j] if i < j else grammar.epsilon[node]
    return beta


@inner
def _best_split(grammar: WeightedGraph, inside: Inside, p: int, i: int, j: int) -> int:
    """The k with the largest β(left, i…k) · β(right, k…j), for the halves of pair p."""
    g = grammar.graph
    left, r = index(g.pairs.left[p]), g.pairs.right[p]
    top, split = ZERO, i
    for k in range(i, j + 1):
        if k in (i, j):
            second = _beta(grammar, inside, index(g.rights[r]), k, j)
        else:
            place = inside.first[k, r] + j - k - 1
            second = inside.kept[place] if place < inside.first[k, r + 1] else ZERO
        both = times(_beta(grammar, inside, left, i, k), second)
        if ratio(both, top) > 1:
            top, split = both, k
    return split


@inner
def _best_edge(
    grammar: WeightedGraph, inside: Inside, entry: int, word: int, i: int, j: int
) -> int:
    """The edge with the largest w · β(source, i…j), or `NONE` for the node of the empty string."""
    edges, nodes = grammar.graph.edges, len(grammar.graph.entry)
    top, found = ZERO, NONE
    for e in range(len(edges.source)):
        if edges.target[e] == entry and edges.credit[e] == edges.factor[e]:
            source, weight = index(edges.source[e]), grammar.w[e]
            if source < nodes:
                weight = times(weight, _beta(grammar, inside, source, i, j))
            elif source - nodes != word:
                continue
            if ratio(weight, top) > 1:
                top, found = weight, e
    return found
