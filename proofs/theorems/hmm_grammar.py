"""The grammar H(x) of an HMM with n states, for a sentence with the positions 0 to T.

The grammar's states are the root s₀, Estate(t, j), which emits word t from state j, and
Tstate(t, j), which goes on from there. The events are first(j), move(i, j), stop(i), and
says(t, j) for word t from state j. In an open-ended model, stop(i) is an event of probability 1.
"""

from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import BOOL, Symbol, Term, body_at, term
from emverify.proofs.notation import (
    All,
    And,
    Eq,
    If,
    Product,
    Sum,
    functions,
    natural_functions,
    size,
)
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems import grammars
from emverify.proofs.theorems.forward_backward import FIRST, T, n
from emverify.proofs.theorems.grammars import S, WeightedGrammar, rank, root
from emverify.proofs.theorems.m_step import Pairs, Table, q
from emverify.proofs.theorems.nested_sums import others, sides
from emverify.proofs.theorems.numbering import every_pair, in_blocks, pair_number, with_range

inside, outside, f = functions("in out f")
H = grammars.H._replace(beta=inside, alpha=outside)
first, stop, label, left, right = natural_functions("first stop label left right")
move, says, emitting, moving = natural_functions("move says Estate Tstate", 2)
holds = Symbol("A", BOOL, 1)
s, e, to, own = size("s"), size("e"), size("u"), size("own")


def each_cell(formula: Pairs) -> Term:
    return All(T + 1, lambda t: All(n, partial(formula, t)))


def state_number(kind: int, t: Term, j: Term) -> Term:
    even = (t * n + j) * 2
    return even + 1 if kind else even


LAST = (T + 1) * n * 2
numbering = [
    each_cell(lambda t, j: Eq(emitting(t, j), state_number(0, t, j))),
    each_cell(lambda t, j: Eq(moving(t, j), state_number(1, t, j))),
    Eq(root, LAST),
    Eq(S, root + 1),
]


def is_leaf(H: WeightedGrammar, s: Term, own: Term) -> Term:
    """The one rule of s has the event `own` and no children."""
    return And(Eq(H.R(s), 1), Eq(H.rank(s, FIRST), 0), Eq(H.event(s, FIRST), own))


def is_fork(H: WeightedGrammar, s: Term, label: Table, left: Table, right: Table) -> Term:
    """s has a rule s → label(j)(left(j), right(j)) for each j < n."""

    def rule(j: Term) -> Term:
        children = Eq(H.child(s, j, 0), left(j)), Eq(H.child(s, j, 1), right(j))
        return And(Eq(H.event(s, j), label(j)), Eq(H.rank(s, j), 2), *children)

    return And(Eq(H.R(s), n), All(n, rule))


def rules(H: WeightedGrammar, emitting: Pairs, moving: Pairs) -> list[Term]:
    """The rules of the HMM's H(x)."""

    def enters(s: Term, label: Table, t: Term) -> Term:
        return is_fork(H, s, label, partial(emitting, t), partial(moving, t))

    return [
        enters(H.root, first, FIRST),
        All(T, lambda t: All(n, lambda i: enters(moving(t, i), partial(move, i), t + 1))),
        All(n, lambda i: is_leaf(H, moving(T, i), stop(i))),
        each_cell(lambda t, j: is_leaf(H, emitting(t, j), says(t, j))),
    ]


def at_each_position(p: Proof, formula: Pairs, *hints: Hint) -> Hint:
    """Read a formula about cells in the first and last columns, and on both sides of a move."""
    with p.each(n) as j:
        ends = p.have(And(formula(FIRST, j), formula(T, j)), hints, FIRST, T)
    with p.each(T) as t, p.each(n) as j:
        return ends, p.have(And(formula(t, j), formula(t + 1, j)), hints, t, t + 1)


def _numbered(t: Term, j: Term) -> Term:
    return And(emitting(t, j) < root, moving(t, j) < root)


@proved(
    where=numbering,
    claim=each_cell(_numbered),
    example={"n": 2, "T": 1},
    twin=Twin(each_cell(lambda t, j: moving(t, j) + 1 < root)),
)
def hmm_states(p: Proof) -> Hint:
    """Each cell of the trellis has two states of H(x), which come before the root."""
    with p.each(T + 1) as t, p.each(n) as j:
        return p.use(pair_number, a=T + 1, b=n, y=t, j=j)


_in_cells = each_cell(lambda t, j: And(holds(emitting(t, j)), holds(moving(t, j))))


@proved(
    given=[holds(root), _in_cells],
    where=numbering,
    claim=All(S, holds),
    example={"n": 1, "T": 1, "A": [True] * 5},
    twin=Twin(without=holds(root), A=[True] * 4 + [False]),
)
def every_hmm_state(p: Proof) -> Hint:
    """H(x) has no states but the root and those of the cells."""

    def both(k: Term) -> Term:
        return And(holds(k * 2), holds(k * 2 + 1))

    cells = p.use(every_pair, N=(T + 1) * n, a=T + 1, b=n, A=both)
    with p.each(S) as s:
        return p.have(holds(s), cells, s // 2)


def over_states(value: Table) -> Term:
    return value(root) + Sum(T + 1, partial(column, value))


def column(value: Table, t: Term) -> Term:
    return Sum(n, lambda j: value(emitting(t, j)) + value(moving(t, j)))


@proved(
    where=numbering,
    claim=Eq(Sum(S, f), over_states(f)),
    example={"n": 1, "T": 1, "f": [1, 2, 4, 8, 16]},
    twin=Twin(Eq(Sum(S, f), Sum(T + 1, partial(column, f)))),
)
def sum_over_hmm_states(p: Proof) -> Hint:
    """A sum over the states of H(x) takes the root, and then the trellis column by column."""
    pairs = in_blocks(p, Sum(root, f), (T + 1) * n, 2)
    cells = in_blocks(p, sides(pairs)[1], T + 1, n)
    with p.each(T + 1) as t:
        same = p.termwise(Eq(body_at(sides(cells)[1], t), column(f, t)))
    columns = p.termwise(Eq(sides(cells)[1], Sum(T + 1, partial(column, f))), same)
    return with_range(p, Sum(S, f), root + 1), pairs, cells, columns


def hit(s: Term, to: Term, value: Term) -> Term:
    return If(Eq(s, to), value)


_one_rule = {"s": 0, "e": 1, "u": 1, "q": ["1/2", "1/4"], "in": [1, 2, 3], "out": [5]}


@proved(
    given=[is_leaf(H, s, own)],
    claim=And(
        Eq(H.total(s), q(own)),
        Eq(H.state_passes(s, to), 0),
        Eq(H.state_uses(s, e), hit(own, e, outside(s) * q(own))),
    ),
    example={**_one_rule, "own": 1, "R": [1], "rank": [[0]], "event": [[1]]},
    twin=Twin(Eq(H.total(s), 1)),
)
def leaf_state(p: Proof) -> Hint:
    """What a state with one rule and no children adds to the inside, the outside and the counts."""
    sums = H.total(s), H.state_passes(s, to), H.state_uses(s, e)
    folds = Product(rank(s, FIRST), H.below(s, FIRST)), H.rule_passes(s, FIRST, to)
    return [with_range(p, t, 1) for t in sums], [with_range(p, t, 0) for t in folds]


def _fork_weight(j: Term) -> Term:
    return q(label(j)) * (inside(left(j)) * inside(right(j)))


def handed(left: Term, right: Term, to: Term) -> Term:
    """Each of two children, if it is `to`, is handed the inside weight of the other."""
    return hit(left, to, inside(right)) + hit(right, to, inside(left))


def _fork_passes(j: Term) -> Term:
    return outside(s) * (q(label(j)) * handed(left(j), right(j), to))


def _fork_uses(j: Term) -> Term:
    return hit(label(j), e, outside(s) * _fork_weight(j))


_fork_sums = [
    (H.total(s), _fork_weight),
    (H.state_passes(s, to), _fork_passes),
    (H.state_uses(s, e), _fork_uses),
]


@proved(
    given=[is_fork(H, s, label, left, right)],
    claim=And(*(Eq(total, Sum(n, part)) for total, part in _fork_sums)),
    example={
        **_one_rule,
        **{"n": 1, "label": [1], "left": [1], "right": [2]},
        **{"R": [1], "rank": [[2]], "event": [[1]], "child": [[[1, 2]]]},
    },
    twin=Twin(Eq(H.state_passes(s, to), H.state_uses(s, e))),
)
def fork_state(p: Proof) -> Hint:
    """What a state with n rules of two children adds to the inside, the outside and the counts."""
    with p.each(n) as j:
        children = Product(rank(s, j), H.below(s, j))
        both = p.have(Eq(children, inside(left(j)) * inside(right(j))), with_range(p, children, 2))
        siblings = [others(rank(s, j), H.below(s, j), m) for m in (term(0), term(1))]
        other = [
            p.have(Eq(product, inside(sibling(j))), with_range(p, product, 2))
            for product, sibling in zip(siblings, (right, left), strict=True)
        ]
        places = with_range(p, H.rule_passes(s, j, to), 2)
        passed = p.have(Eq(H.rule_passes(s, j, to), _fork_passes(j)), places, other)
    steps = []
    for total, part in _fork_sums:
        ranged = with_range(p, total, n)
        steps += [ranged, p.termwise(Eq(sides(ranged)[1], Sum(n, part)), both, passed)]
    return steps
