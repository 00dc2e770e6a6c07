"""The best tree: the inside pass with max for +, then the way back down through the same chart."""

from emverify.numeric.compiling import inner, kernel
from emverify.numeric.pcfg.chart import Kept, Row, Words, inside, inside_row
from emverify.numeric.pcfg.graph import Graph
from emverify.numeric.wide import BEST, ZERO, Wide, index, ratio, times

MAX_NODES = 5_000_000


@kernel
def best_factors(
    g: Graph, w: Wide, epsilon: Wide, start: int, words: Words, row: Row, kept: Kept
) -> list[int]:
    """The factors of the edges of a best derivation, in preorder. Empty if there is none.

    It stops after `MAX_NODES`: empty rules can make a tree exponentially large.
    """
    n = len(words)
    inside(g, w, words, row, kept, BEST)
    found, pending, filled = [0][:0], [(start, 0, n)], 0
    possible = _beta(epsilon, row, start, filled, n).real > 0
    while possible and len(pending) and len(found) <= MAX_NODES:
        node, i, j = pending.pop()
        if filled < i < j:
            inside_row(g, w, words[i], row, i, kept, j, BEST)
            filled = i
        left, right, k = _best_split(g, epsilon, row, kept, g.entry[node], i, j)
        if k >= 0:
            pending.append((right, k, j))
            pending.append((left, i, k))
            continue
        e = _best_edge(g, w, epsilon, row, g.entry[node], words[i] if j == i + 1 else -1, i, j)
        if e >= 0:
            found.append(index(g.factor[e]))
            if g.source[e] < len(g.entry):
                pending.append((index(g.source[e]), i, j))
    return found


@inner
def _beta(epsilon: Wide, row: Row, node: int, i: int, j: int) -> complex:
    return row.value[node, j] if i < j else epsilon[node]  # type: ignore[no-any-return]


@inner
def _best_split(
    g: Graph, epsilon: Wide, row: Row, kept: Kept, entry: int, i: int, j: int
) -> tuple[int, int, int]:
    """A pair's halves and where they meet. For any other node, −1."""
    top, split = ZERO, (-1, -1, -1)
    for p in range(len(g.pair)):
        if g.pair[p] != entry:
            continue
        left, r = 0, g.right[p]
        while g.pairs[left + 1] <= p:
            left += 1
        right = index(g.rights[r])
        for k in range(i, j + 1):
            s = kept.first[k, r] + j - k - 1
            second = kept.beta[s] if i < k < j and s < kept.first[k, r + 1] else ZERO
            if k in (i, j):
                second = _beta(epsilon, row, right, k, j)
            both = times(_beta(epsilon, row, left, i, k), second)
            if ratio(both, top) > 1:
                top, split = both, (left, right, k)
    return split


@inner
def _best_edge(
    g: Graph, w: Wide, epsilon: Wide, row: Row, entry: int, word: int, i: int, j: int
) -> int:
    """The edge that brings a node the most, or −1 for the node of the empty string."""
    top, found = ZERO, -1
    for e in range(len(w)):
        if g.target[e] == entry and g.credit[e] == g.factor[e]:
            source, weight = index(g.source[e]), w[e]
            if source < len(g.entry):
                weight = times(weight, _beta(epsilon, row, source, i, j))
            elif source - len(g.entry) != word:
                continue
            if ratio(weight, top) > 1:
                top, found = weight, e
    return found
