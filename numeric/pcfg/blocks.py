"""A dense grammar as matrices: one whose rules are A → B C, A → B and A → word."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models import PCFG, Events, Word
from emverify.formal.models.events import numbering
from emverify.numeric.components import Ints
from emverify.numeric.em import Floats
from emverify.numeric.pcfg.chart import Words
from emverify.numeric.pcfg.cycles import LEAK, close
from emverify.numeric.pcfg.graph import Index, LabelledGraph
from emverify.numeric.pcfg.unrolling import graph_of
from emverify.numeric.wide import ONE, narrowed, widened

Kind = tuple[bool, bool]  # of a split: whether each child spans one word
LIFT = 256  # `dense` keeps its numbers near 2^LIFT, not 1, to have more room below them
MIN_RULES = 200  # binary ones
MAX_EMPTINESS = 12  # entries of the matrices for each binary rule


class Block(NamedTuple):
    """`rules[B·|right| + C, A]` numbers A → B C, for these ranges of symbols B and C."""

    left: slice
    right: slice
    rules: Index


class Blocks(NamedTuple):
    """Tables of rule numbers, in which the number of rules stands for no rule.

    Symbols that can only span several words come first, and those that can only span one last.
    """

    symbols: dict[object, int]
    parents: Ints  # the left sides of binary rules
    binary: dict[Kind, Block]
    unary: Index  # [B, A] for A → B
    lexical: Index  # [word, A]


class Matrices(NamedTuple):
    """The probabilities in the shapes of `blocks`. `chains[B, A]` is 2^LIFT · Σ p(A → … → B)."""

    blocks: Blocks
    start: int
    binary: dict[Kind, Floats]
    chains: Floats
    lexical: Floats


def blocks(events: Events) -> Blocks | None:
    """The tables, or None for a grammar that has other rules or would leave them mostly empty."""
    known, no_rule, size = events.prepared(graph_of), len(events), len(events.rows)
    sides = _right_sides(known)
    if sides is None:
        return None
    a, (b, c) = np.repeat(np.arange(size), events.sizes), sides  # each rule is A → B C
    binary = np.flatnonzero(c >= 0)
    unary = np.flatnonzero((b >= 0) & (c < 0))
    lexical = np.flatnonzero(b < 0)
    entries = len(np.unique(a[binary])) * size**2
    if len(binary) < max(MIN_RULES, entries / MAX_EMPTINESS):
        return None
    if size * len(known.words) > 10 * MAX_EMPTINESS * len(events):
        return None

    can_be_long = _above(a[binary], a[unary], b[unary], size)
    can_be_short = _above(a[lexical], a[unary], b[unary], size)
    only_long, only_short = can_be_long & ~can_be_short, can_be_short & ~can_be_long
    place = np.argsort(np.lexsort((only_short, ~only_long)))
    parents, parent = np.unique(place[a[binary]], return_inverse=True)

    cube = np.full((size, size, len(parents)), no_rule, np.uint32)
    cube[place[b[binary]], place[c[binary]], parent] = binary
    tables = Blocks(
        symbols=dict(zip(events.rows, place.tolist(), strict=True)),
        parents=parents,
        binary=_cut(cube, int(only_long.sum()), int(only_short.sum())),
        unary=np.full((size, size), no_rule, np.uint32),
        lexical=np.full((len(known.words), size), no_rule, np.uint32),
    )
    tables.unary[place[b[unary]], place[a[unary]]] = unary
    tables.lexical[~b[lexical], place[a[lexical]]] = lexical
    return tables


def _right_sides(known: LabelledGraph) -> Ints | None:
    """Each rule's two symbols: ~v for word v, and −1 for no second one. None for other shapes."""
    codes = numbering(known.nonterminals) | {Word(word): ~v for word, v in known.words.items()}
    sides = {right: [codes[s] for s in right] for right in {e[0] for e in known.events}}
    if not all(len(side) == 1 or (len(side) == 2 and min(side) >= 0) for side in sides.values()):
        return None
    padded = {right: (*side, -1)[:2] for right, side in sides.items()}
    return np.array([padded[right] for right, _ in known.events]).T


def _cut(cube: Index, only_long: int, only_short: int) -> dict[Kind, Block]:
    """A block for each kind of split, or one for all if that takes fewer multiplications."""
    size, _, parents = cube.shape
    spans = {False: slice(0, size - only_short), True: slice(only_long, size)}
    if (size - only_short) * (3 * size - only_short - 2 * only_long) >= size**2:
        spans = {False: slice(0, size)}
    return {
        (x, y): Block(left, right, cube[left, right].reshape(-1, parents))
        for (x, left), (y, right) in product(spans.items(), repeat=2)
    }


def _above(seeds: Ints, left: Ints, right: Ints, size: int) -> NDArray[np.bool_]:
    """For each symbol, whether steps left → right lead from it to a seed."""
    found = np.bincount(seeds, minlength=size) > 0
    while len(new := left[found[right] & ~found[left]]):
        found[new] = True
    return found


@np.errstate(over="ignore")  # a cycle with no way out: `dense` gives up at its infinite sum
def matrices(model: PCFG) -> Matrices | None:
    """The model's probabilities in its `blocks`, if it has them."""
    tables = model.q.events.prepared(blocks)
    if tables is None:
        return None
    q, size = np.append(model.q.floats, 0), len(tables.symbols)
    others = q.copy()
    others[tables.unary] = 0
    rest = np.empty(size)
    rest[list(tables.symbols.values())] = np.add.reduceat(others, model.q.events.offsets[:-1])
    chains = widened(q[tables.unary])
    close(chains, np.full(size, ONE), np.where(rest > 0, widened(rest), LEAK), False)
    binary = {key: q[block.rules] for key, block in tables.binary.items()}
    start = tables.symbols[model.start]
    return Matrices(tables, start, binary, narrowed(chains, -LIFT), q[tables.lexical])


def can_occur(model: PCFG, m: Matrices, words: Words) -> NDArray[np.bool_]:
    """False for each row whose symbol leads to none of the words, or is not below the start."""
    tables, positive = m.blocks, np.append(model.q.floats > 0, False)
    seeds = np.union1d(tables.parents, np.flatnonzero(m.lexical[np.unique(words)].any(axis=0)))
    right, left = np.nonzero(positive[tables.unary])
    fertile, below = _above(seeds, left, right, len(m.chains)), positive[tables.unary]
    for key, block in tables.binary.items():
        used = (m.binary[key] > 0).reshape(len(below[block.left]), len(below[block.right]), -1)
        below[block.left, tables.parents] |= used.any(axis=1)
        below[block.right, tables.parents] |= used.any(axis=0)
    child, parent = np.nonzero(below)
    reached = _above(np.array([m.start]), child, parent, len(below))
    return (fertile & reached)[list(tables.symbols.values())]
