"""Working with numbered things: pairs as single numbers, and induction along a sentence."""

from collections.abc import Callable
from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import BOOL, Operand, Symbol, Term, body_at, term
from emverify.proofs.notation import All, And, Eq, Implies, Not, Sum, functions, size
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems.m_step import Table
from emverify.proofs.theorems.nested_sums import with_length

a, b, N, T = size("a", "y"), size("b", "j"), size("N", "k"), size("T", "ts")
y, j = size("y"), size("j")
(f,) = functions("f")
holds = Symbol("A", BOOL, 1)


@proved(
    given=[Eq(a, b)],
    claim=Eq(f(a), f(b)),
    example={"a": 1, "b": 1, "f": [2, 3]},
    twin=Twin(without=Eq(a, b), a=0),
)
def equal_indices(p: Proof) -> Hint:
    """Equal indices give equal values, also inside a sum or as its range."""
    return ()


def rewritten(p: Proof, value: Table, old: Term, new: Operand, *hints: Hint) -> Step:
    """value(old) = value(new). z3 cannot see that for itself where the index is part of a sum."""
    return p.use(equal_indices, hints, f=value, a=old, b=new)


def with_range(p: Proof, fold: Term, length: Operand, *hints: Hint) -> Step:
    """A sum or a product equals itself with its range written another way."""
    return rewritten(p, partial(with_length, fold), fold.args[0], length, hints)


@proved(
    given=[j < b],
    claim=And(Eq((y * b + j) // b, y), Eq((y * b + j) % b, j), Implies(y < a, y * b + j < a * b)),
    example={"a": 3, "b": 2, "y": 2, "j": 1},
    twin=Twin(without=j < b, j=2),
)
def pair_number(p: Proof) -> Hint:
    """The number y·b + j gives back y and j."""
    k = y * b + j
    parts = p.have(And(Eq(k, k // b * b + k % b), k % b < b))

    def fewer(low: Term, high: Term) -> Step:
        return p.combine(Implies(low < high, low * b + b <= high * b))

    quotient = p.have(Eq(k // b, y), parts, fewer(y, k // b), fewer(k // b, y))
    return quotient, p.combine(Eq(k % b, j), parts, quotient), fewer(y, a)


_each_pair = All(a, lambda y: All(b, lambda j: holds(y * b + j)))


@proved(
    given=[Eq(N, a * b), _each_pair],
    claim=All(N, holds),
    example={"a": 2, "b": 1, "N": 2, "A": [True, True, False]},
    twin=Twin(without=Eq(N, a * b), N=3),
)
def every_pair(p: Proof) -> Hint:
    """Every number below a·b is y·b + j for some y < a and j < b."""
    with p.each(N) as k:
        positive = p.have(b > 0)
        parts = p.combine(And(Eq(k, k // b * b + k % b), k % b < b), positive)
        more = p.combine(Implies(a <= k // b, a * b <= k // b * b))
        below = p.combine(k // b < a, parts, more, p.have(k < a * b))
        return p.have(holds(k), parts, below, k // b, k % b)


def _blocks(length: Term) -> Term:
    return Sum(length, lambda y: Sum(b, lambda j: f(y * b + j)))


@proved(
    given=[Eq(N, a * b)],
    claim=Eq(Sum(N, f), _blocks(a)),
    example={"a": 2, "b": 2, "N": 4, "f": [1, 2, 3, 4]},
    twin=Twin(without=Eq(N, a * b), N=3),
)
def sum_in_blocks(p: Proof) -> Hint:
    """A sum of a·b terms is a sum of a blocks of b terms."""

    def one_block(y: Term, _: Step) -> Hint:
        def begun(j: Term) -> Term:
            return Eq(Sum(y * b + j, f), Sum(y * b, f) + Sum(j, lambda i: f(y * b + i)))

        def one_term(j: Term, _: Step) -> Hint:
            return with_range(p, Sum(y * b + (j + 1), f), y * b + j + 1)

        block = p.induct(b, begun, with_range(p, Sum(y * b + 0, f), y * b), step=one_term)
        return block, with_range(p, Sum((y + 1) * b, f), y * b + b)

    none = with_range(p, Sum(term(0) * b, f), 0)
    whole = p.induct(a, lambda k: Eq(Sum(k * b, f), _blocks(k)), none, step=one_block)
    return whole, with_range(p, Sum(N, f), a * b)


def in_blocks(p: Proof, total: Term, blocks: Term, length: Operand, *hints: Hint) -> Step:
    """`sum_in_blocks` for the sum `total`."""
    terms = partial(body_at, total)
    return p.use(sum_in_blocks, hints, N=total.args[0], a=blocks, b=length, f=terms)


@proved(
    given=[holds(0), All(T, lambda t: Implies(holds(t), holds(t + 1)))],
    claim=All(T + 1, holds),
    example={"T": 1, "A": [True, True]},
    twin=Twin(without=holds(0), A=[False, True]),
)
def forward_induction(p: Proof) -> Hint:
    """What holds at the first position, and passes to the next, holds at all of them."""
    with p.each(T + 1) as t:
        return p.induct(t, holds, step=lambda s, _: s)


@proved(
    given=[holds(T), All(T, lambda t: Implies(holds(t + 1), holds(t)))],
    claim=All(T + 1, holds),
    example={"T": 1, "A": [True, True]},
    twin=Twin(without=holds(T), A=[True, False]),
)
def backward_induction(p: Proof) -> Hint:
    """What holds at the last position, and passes to the one before, holds at all of them."""
    with p.each(T + 1) as t:
        return p.induct(T, lambda s: Implies(And(t <= s, Not(holds(t))), Not(holds(s))))


def upwards(p: Proof, last: Term, claim: Table, base: Hint, step: Callable[[Term], Hint]) -> Step:
    """claim(t) for all t ≤ last. `step(t)` may assume claim(t), and gives claim(t + 1)."""
    with p.each(last) as t, p.case(claim(t)):
        passed = p.have(claim(t + 1), step(t))
    return p.use(forward_induction, base, passed, T=last, A=claim)


def downwards(p: Proof, last: Term, claim: Table, base: Hint, step: Callable[[Term], Hint]) -> Step:
    """claim(t) for all t ≤ last. `step(t)` may assume claim(t + 1), and gives claim(t)."""
    with p.each(last) as t, p.case(claim(t + 1)):
        passed = p.have(claim(t), step(t))
    return p.use(backward_induction, base, passed, T=last, A=claim)
