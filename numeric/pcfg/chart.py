"""Inside and outside weights over a `Graph`, visiting only what a sentence's spans derive.

    β(node, i…j) = Σ_k β(left, i…k) · β(right, k…j)  +  Σ_edges w · β(source, i…j)
    α(node, i…j) = ∂ β(start, 0…n) / ∂ β(node, i…j)

A *row* holds the spans that start at one position i. Rows are filled from the last to the first,
and only the right halves of pairs are kept. The outside pass fills each row again when it needs it.
All arithmetic on weights is `plus`, `times`, `join`, `normal` and `is_zero`.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as unsigned  # an index for which numba need not test the sign
from numpy.typing import NDArray

from emverify.numeric.compiling import inner, kernel
from emverify.numeric.components import Ints
from emverify.numeric.pcfg.graph import Graph, LabelledGraph
from emverify.numeric.wide import SUMS, ZERO, Wide, join, normal, plus, times

Words = NDArray[np.int32]


class Row(NamedTuple):
    """`value[node, j]` weighs the span that ends at j. It is zero from j = `end[node]` on."""

    value: Wide
    end: Ints


class Inside(NamedTuple):
    """β of right half r over k…k + 1, k…k + 2, … is `kept[first[k, r] : first[k, r + 1]]`."""

    row: Row
    kept: Wide
    first: Ints


class Outside(NamedTuple):
    """α over the same row and the same kept spans, and Σ α(target) · β(source) for each edge."""

    row: Row
    kept: Wide
    slopes: Wide


def new_inside(known: LabelledGraph, n: int) -> Inside:
    """Room for up to n words. Pages that the pass never reaches cost nothing."""
    first = np.zeros((n + 1, len(known.graph.rights) + 1), np.intp)
    return Inside(_new_row(known, n), np.empty(_kept_size(known, n), complex), first)


def new_outside(known: LabelledGraph, n: int) -> Outside:
    """Room for up to n words, and slopes of 0."""
    slopes = np.full(len(known.graph.edges.source), ZERO)
    return Outside(_new_row(known, n), np.empty(_kept_size(known, n), complex), slopes)


def bytes_needed(known: LabelledGraph, n: int) -> int:
    """The most that the inside and outside weights of n words can take."""
    return 32 * (_kept_size(known, n) + known.nodes * n)


def _new_row(known: LabelledGraph, n: int) -> Row:
    return Row(np.full((known.nodes, n + 1), ZERO), np.zeros(known.nodes, np.intp))


def _kept_size(known: LabelledGraph, n: int) -> int:
    return known.long_rights * n * (n - 1) // 2 + len(known.graph.rights) * n


@inner
def is_zero(weight: complex) -> bool:
    return weight.real == 0


@inner
def clear(row: Row) -> None:
    for node in range(len(row.end)):
        for j in range(row.end[node]):
            row.value[node, j] = ZERO
        row.end[node] = 0


@inner
def inside_cell(g: Graph, w: Wide, inside: Inside, j: int, stop: int, best: bool) -> None:
    """Finish each β that ends at j. Pass it along its edges, and on to pairs that end by `stop`."""
    beta, end = inside.row
    edges, pairs, kept, first = g.edges, g.pairs, inside.kept, inside.first[j]
    for node in range(len(end)):
        if end[node] <= j or is_zero(beta[node, j]):
            continue
        own = beta[node, j] = normal(beta[node, j])
        for e in range(edges.first[node], edges.first[node + 1]):
            target = edges.target[e]
            beta[target, j] = join(beta[target, j], times(w[e], own), best)
            end[target] = max(end[target], j + 1)
        for p in range(pairs.first[node], pairs.first[node + 1]):
            pair, r = pairs.entry[p], pairs.right[p]
            widths = min(first[r + 1] - first[r], stop - j)
            for d in range(widths):
                k, right = unsigned(j + 1 + d), unsigned(first[r] + d)
                beta[pair, k] = join(beta[pair, k], times(own, kept[right]), best)
            if widths > 0:
                end[pair] = max(end[pair], j + 1 + widths)


@inner
def inside_row(g: Graph, w: Wide, word: int, inside: Inside, i: int, stop: int, best: bool) -> None:
    """β of every node over i…j, for each j up to `stop`. `word` is the word at i."""
    clear(inside.row)
    beta, end = inside.row
    source = len(g.entry) + word
    for e in range(g.edges.first[source], g.edges.first[source + 1]):
        target = g.edges.target[e]
        beta[target, i + 1], end[target] = w[e], i + 2
    for j in range(i + 1, stop + 1):
        inside_cell(g, w, inside, j, stop, best)


@inner
def inside_pass(g: Graph, w: Wide, words: Words, inside: Inside, best: bool) -> None:
    """Keep β of every right half, and leave the first row filled."""
    beta, end = inside.row
    n, used = len(words), 0
    for r in range(len(g.rights) + 1):
        inside.first[n, r] = 0
    for i in range(n - 1, -1, -1):
        inside_row(g, w, words[i], inside, i, n, best)
        inside.first[i, 0] = used
        for r, node in enumerate(g.rights):
            for j in range(i + 1, end[node]):
                inside.kept[used] = beta[node, j]
                used += 1
            inside.first[i, r + 1] = used


@kernel
def outside_cell(g: Graph, w: Wide, inside: Inside, outside: Outside, j: int) -> None:
    """`inside_cell` backwards: finish each α that ends at j, and add to the slope of each edge."""
    beta, beta_end = inside.row
    alpha, alpha_end = outside.row
    edges, pairs, slopes, first = g.edges, g.pairs, outside.slopes, inside.first[j]
    kept_beta, kept_alpha = inside.kept, outside.kept
    for node in range(len(beta_end) - 1, -1, -1):
        if beta_end[g.owner[node]] <= j or is_zero(beta[g.owner[node], j]):
            continue
        own, total = beta[node, j], alpha[node, j]
        for e in range(edges.first[node], edges.first[node + 1]):
            above = alpha[edges.target[e], j]
            if not is_zero(above):
                total = plus(total, times(above, w[e]))
                slopes[e] = plus(slopes[e], times(above, own))
        for p in range(pairs.first[node], pairs.first[node + 1]):
            pair, r = pairs.entry[p], pairs.right[p]
            for d in range(min(first[r + 1] - first[r], alpha_end[pair] - j - 1)):
                above, right = alpha[pair, unsigned(j + 1 + d)], unsigned(first[r] + d)
                total = plus(total, times(above, kept_beta[right]))
                kept_alpha[right] = plus(kept_alpha[right], times(above, own))
        if not is_zero(total):
            alpha[node, j], alpha_end[node] = normal(total), max(alpha_end[node], j + 1)
    for e in range(edges.first_loop, len(w)):
        source, target = edges.source[e], edges.target[e]
        if alpha_end[target] > j and not is_zero(beta[source, j]):
            slopes[e] = plus(slopes[e], times(alpha[target, j], beta[source, j]))


@inner
def start_outside(inside: Inside, outside: Outside, start: int, n: int, seed: complex) -> None:
    """After `inside_pass` over n words: α(start, 0…n) = seed, and every other α is 0."""
    clear(outside.row)
    outside.row.value[start, n], outside.row.end[start] = seed, n + 1
    for s in range(inside.first[0, -1]):
        outside.kept[s] = ZERO


@inner
def outside_row(g: Graph, w: Wide, words: Words, inside: Inside, outside: Outside, i: int) -> None:
    """β and α of every node over each i…j. The rows before i must have had their turn."""
    beta, (alpha, alpha_end), first = inside.row.value, outside.row, inside.first[i]
    if i > 0:
        inside_row(g, w, words[i], inside, i, len(words), SUMS)
        clear(outside.row)
        for r, node in enumerate(g.rights):
            for d in range(first[r + 1] - first[r]):
                j = i + 1 + d
                if not is_zero(beta[node, j]):
                    alpha[node, j], alpha_end[node] = outside.kept[first[r] + d], j + 1
    for j in range(len(words), i, -1):
        outside_cell(g, w, inside, outside, j)
    source = len(g.entry) + words[i]
    for e in range(g.edges.first[source], g.edges.first[source + 1]):
        outside.slopes[e] = plus(outside.slopes[e], alpha[g.edges.target[e], i + 1])
