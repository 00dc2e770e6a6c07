"""The forward and backward weights against their meaning: sums over all state paths.

There are paths(t) = n^(t+1) paths through the positions 0 to t. Path y has the digits of y in base
n for its states: state(t, y, s) is the one at position s. P(t, y) is its weight so far.
"""

from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import NAT, Symbol, Term
from emverify.proofs.notation import All, And, Eq, If, Product, Sum, functions
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems.forward_backward import (
    FIRST,
    T,
    alpha,
    by_forward,
    emit,
    end,
    example,
    forward,
    n,
    passes,
    trans,
)
from emverify.proofs.theorems.m_step import Pairs, Table, Triples
from emverify.proofs.theorems.nested_sums import factor_out, multiplied, only, sides
from emverify.proofs.theorems.numbering import (
    every_pair,
    in_blocks,
    pair_number,
    upwards,
    with_range,
)
from emverify.proofs.theorems.sums import sum_grouping

paths, state = Symbol("paths", NAT, 1, "y"), Symbol("state", NAT, 3)
(P,) = functions("P", 2)
(g,) = functions("g")


def each_path(formula: Pairs) -> Term:
    return All(T + 1, lambda t: All(paths(t), partial(formula, t)))


def each_extension(formula: Triples) -> Term:
    return All(T, lambda t: All(paths(t), lambda y: All(n, partial(formula, t, y))))


def last(t: Term, y: Term) -> Term:
    return state(t, y, t)


def _same_start(t: Term, y: Term, j: Term) -> Term:
    return All(t + 1, lambda s: Eq(state(t + 1, y * n + j, s), state(t, y, s)))


digits = [
    Eq(paths(0), n),
    All(T, lambda t: Eq(paths(t + 1), paths(t) * n)),
    All(n, lambda j: Eq(state(0, j, 0), j)),
    each_extension(_same_start),
    each_extension(lambda t, y, j: Eq(last(t + 1, y * n + j), j)),
]
weights = [*digits, each_path(lambda t, y: Eq(P(t, y), passes.prefix(partial(state, t, y), t)))]


def _in_range(t: Term, y: Term) -> Term:
    return All(t + 1, lambda s: state(t, y, s) < n)


@proved(
    where=digits,
    claim=each_path(_in_range),
    example={"n": 2, "T": 2},
    twin=Twin(each_path(lambda t, y: last(t, y) + 1 < n)),
)
def path_states(p: Proof) -> Hint:
    """Each digit of a path is a state."""

    def step(t: Term) -> Hint:
        with p.each(paths(t)) as y, p.each(n) as j, p.each(t + 1 + 1) as s:
            longer = p.have(state(t + 1, y * n + j, s) < n, s)
        return p.use(
            every_pair, longer, N=paths(t + 1), a=paths(t), b=n, A=partial(_in_range, t + 1)
        )

    with p.each(paths(FIRST)) as y:
        first = p.have(_in_range(FIRST, y), y)
    return upwards(p, T, lambda t: All(paths(t), partial(_in_range, t)), first, step)


def extension(t: Term, y: Term, j: Term) -> Term:
    return Eq(P(t + 1, y * n + j), P(t, y) * (trans(last(t, y), j) * emit(t + 1, j)))


@proved(
    where=weights,
    claim=And(All(n, lambda j: Eq(P(0, j), passes.first(j))), each_extension(extension)),
    example=example,
    twin=Twin(each_extension(lambda t, y, j: Eq(P(t + 1, y * n + j), P(t, y) * emit(t + 1, j)))),
)
def path_weights(p: Proof) -> Hint:
    """One more position multiplies a path's weight by a transition and an emission."""
    with p.each(n) as j:
        first = p.have(Eq(P(0, j), passes.first(j)), FIRST, j)
    with p.each(T) as t, p.each(paths(t)) as y, p.each(n) as j:
        z = y * n + j
        old, new = partial(state, t, y), partial(state, t + 1, z)
        with p.each(t) as s:
            same = [p.have(Eq(new(u), old(u)), u) for u in (s, s + 1)]
            factor = p.combine(Eq(passes.factor(new, s), passes.factor(old, s)), *same)
        before = p.termwise(
            Eq(*(Product(t, partial(passes.factor, f)) for f in (new, old))), factor
        )
        ends = [p.have(Eq(new(u), old(u)), u) for u in (FIRST, t)]
        listed = p.have(z < paths(t + 1), p.use(pair_number, a=paths(t), b=n, y=y, j=j))
        longer = p.have(Eq(P(t + 1, z), passes.prefix(new, t + 1)), listed, t + 1, z)
        shorter = p.have(Eq(P(t, y), passes.prefix(old, t)), t)
        split = p.have(Eq(passes.prefix(new, t + 1), passes.prefix(new, t) * passes.factor(new, t)))
        kept = p.combine(Eq(passes.prefix(new, t), P(t, y)), shorter, before, *ends)
        added = p.have(Eq(passes.factor(new, t), trans(last(t, y), j) * emit(t + 1, j)), ends)
        return first, p.combine(extension(t, y, j), longer, split, multiplied(p, kept, added))


def by_last_state(t: Term, value: Table) -> Term:
    return Sum(paths(t), lambda y: P(t, y) * value(last(t, y)))


def ending_in(t: Term, j: Term) -> Term:
    return Sum(paths(t), lambda y: If(Eq(last(t, y), j), P(t, y)))


def _is_path_sum(t: Term) -> Term:
    return All(n, lambda j: Eq(alpha(t, j), ending_in(t, j)))


def grouped(p: Proof, t: Term, value: Table, *hints: Hint) -> Step:
    """Σ P·value(last state) = Σ α·value, if the hints say that α(t, ·) sums the paths."""
    with p.each(paths(t)) as y:
        states = p.have(last(t, y) < n, p.use(path_states), t)
    labels = {"label": partial(last, t), "w": partial(P, t)}
    by_state = p.use(sum_grouping, states, n=paths(t), m=n, g=value, **labels)
    whole = Sum(n, lambda i: alpha(t, i) * value(i))
    same = p.termwise(Eq(sides(by_state)[1], whole), hints)
    return p.combine(Eq(by_last_state(t, value), whole), by_state, same)


def one_more(p: Proof, t: Term, longer: Table, shorter: Table, *hints: Hint) -> Step:
    """A sum over the paths up to t + 1 as one up to t, if the hints sum each path's extensions."""
    blocks = in_blocks(p, Sum(paths(t + 1), longer), paths(t), n)
    same = p.termwise(Eq(sides(blocks)[1], Sum(paths(t), shorter)), hints)
    return p.combine(Eq(sides(blocks)[0], sides(same)[1]), blocks, same)


@proved(
    where=[*forward, *weights],
    claim=And(All(T + 1, _is_path_sum), Eq(by_forward, by_last_state(T, end))),
    example=example,
    twin=Twin(Eq(by_forward, Sum(paths(T), partial(P, T)))),
)
def forward_is_path_sum(p: Proof) -> Hint:
    """α(t, j) sums the paths that reach state j at t, and the forward pass sums all whole paths."""
    extended = p.use(path_weights)
    with p.each(n) as j:
        listed = with_range(p, ending_in(FIRST, j), n)
        single = only(p, sides(listed)[1], j, passes.first(j), extended)
        first = p.have(Eq(alpha(FIRST, j), ending_in(FIRST, j)), listed, single)

    def step(t: Term) -> Hint:
        with p.each(n) as j:

            def ending(z: Term) -> Term:
                return If(Eq(last(t + 1, z), j), P(t + 1, z))

            def moved(y: Term) -> Term:
                return P(t, y) * trans(last(t, y), j)

            with p.each(paths(t)) as y:
                extensions = Sum(n, lambda i: ending(y * n + i))
                single = only(p, extensions, j, emit(t + 1, j) * moved(y), extended)
            longer = one_more(p, t, ending, lambda y: emit(t + 1, j) * moved(y), single)
            out = factor_out(p, sides(longer)[1], emit(t + 1, j), Sum(paths(t), moved))
            arriving = grouped(p, t, lambda i: trans(i, j))
            following = p.have(Eq(alpha(t + 1, j), passes.following(t, j)))
            goal = Eq(alpha(t + 1, j), ending_in(t + 1, j))
            return p.combine(goal, longer, out, arriving, following)

    sums = upwards(p, T, _is_path_sum, first, step)
    return sums, grouped(p, T, end, p.have(_is_path_sum(T), sums, T))


wanted = Symbol("path", NAT, 1)
_is_path = All(T + 1, lambda t: wanted(t) < n)


def _matches(y: Term) -> Term:
    return If(All(T + 1, lambda s: Eq(state(T, y, s), wanted(s))), 1)


@proved(
    given=[_is_path],
    where=digits,
    claim=Eq(Sum(paths(T), _matches), 1),
    example={"n": 2, "T": 2, "path": [1, 0, 1]},
    twin=Twin(without=_is_path, path=[1, 2, 1]),
)
def paths_listed_once(p: Proof) -> Hint:
    """Every sequence of states is exactly one of the numbered paths."""

    def agrees(t: Term, y: Term) -> Term:
        return All(t + 1, lambda s: Eq(state(t, y, s), wanted(s)))

    def counted(t: Term, y: Term) -> Term:
        return If(agrees(t, y), 1)

    def step(t: Term) -> Hint:
        is_state = p.have(wanted(t + 1) < n, t + 1)
        with p.each(paths(t)) as y:
            with p.each(n) as j:
                both = And(agrees(t, y), Eq(j, wanted(t + 1)))
                with p.case(both), p.each(t + 1 + 1) as s:
                    enough = p.have(Eq(state(t + 1, y * n + j, s), wanted(s)), s)
                with p.case(agrees(t + 1, y * n + j)):
                    with p.each(t + 1) as s:
                        before = p.have(Eq(state(t, y, s), wanted(s)), s)
                    needed = p.have(both, before, p.have(Eq(j, wanted(t + 1)), t + 1))
                same = p.combine(Eq(agrees(t + 1, y * n + j), both), enough, needed)
            extensions = Sum(n, lambda j: counted(t + 1, y * n + j))
            single = only(p, extensions, wanted(t + 1), counted(t, y), same, is_state)
        return one_more(p, t, partial(counted, t + 1), partial(counted, t), single, is_state)

    with p.each(n) as j:
        with p.case(Eq(j, wanted(0))):
            enough = p.have(agrees(FIRST, j))
        same = p.have(Eq(agrees(FIRST, j), Eq(j, wanted(0))), enough, FIRST)
    listed = with_range(p, Sum(paths(FIRST), partial(counted, FIRST)), n)
    first = listed, only(p, sides(listed)[1], wanted(FIRST), 1, same, FIRST)
    return upwards(p, T, lambda t: Eq(Sum(paths(t), partial(counted, t)), 1), first, step), T
