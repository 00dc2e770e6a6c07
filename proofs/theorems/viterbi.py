"""Viterbi's algorithm: the forward pass with max for Σ, and pointers back to where each max is."""

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import NAT, Symbol, Term
from emverify.proofs.notation import All, And, Eq, Max, functions, reals, size
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems import forward_backward
from emverify.proofs.theorems.forward_backward import FIRST, T, emit, end, n, passes, trans
from emverify.proofs.theorems.m_step import Table
from emverify.proofs.theorems.nested_sums import max_bounds_terms
from emverify.proofs.theorems.numbering import downwards, upwards

(delta,) = functions("δ", 2)
(V,) = reals("V")
back, final = Symbol("back", NAT, 2), size("last")
best, path = Symbol("best", NAT, 1), Symbol("path", NAT, 1)


def _way(t: Term, j: Term) -> Table:
    return lambda i: delta(t, i) * trans(i, j)


def _ending(i: Term) -> Term:
    return delta(T, i) * end(i)


def _attains(i: Term, values: Table) -> Term:
    return And(i < n, Eq(values(i), Max(n, values)))


def weight(states: Table) -> Term:
    return passes.prefix(states, T) * end(states(T))


def _is_path(states: Table) -> Term:
    return All(T + 1, lambda t: states(t) < n)


def _next(t: Term, j: Term) -> Term:
    return Eq(delta(t + 1, j), Max(n, _way(t, j)) * emit(t + 1, j))


maxima = [
    All(n, lambda j: Eq(delta(FIRST, j), passes.first(j))),
    All(T, lambda t: All(n, lambda j: _next(t, j))),
    Eq(V, Max(n, _ending)),
]
pointers = [
    All(T, lambda t: All(n, lambda j: _attains(back(t, j), _way(t, j)))),
    _attains(final, _ending),
]
traced = [Eq(best(T), final), All(T, lambda t: Eq(best(t), back(t, best(t + 1))))]
example = {**forward_backward.example, "back": [[0, 1]], "last": 1, "path": [1, 0]}


@proved(
    given=[*passes.nonnegative(), _is_path(path)],
    where=maxima,
    claim=weight(path) <= V,
    example=example,
    twin=Twin(weight(path) >= V),
)
def viterbi_bounds_paths(p: Proof) -> Hint:
    """No path weighs more than Viterbi's maximum."""

    def step(t: Term) -> Hint:
        i, j = path(t), path(t + 1)
        states = p.have(And(i < n, j < n), t, t + 1)
        signs = p.have(And(trans(i, j) >= 0, emit(t + 1, j) >= 0), states, i, j, t + 1)
        largest = Max(n, _way(t, j))
        way = p.have(
            _way(t, j)(i) <= largest, p.use(max_bounds_terms, n=n, f=_way(t, j)), states, i
        )
        arriving = passes.prefix(path, t) * trans(i, j)
        moved = p.combine(arriving <= largest, p.have(bounded(t)), way, signs)
        emitted = p.combine(arriving * emit(t + 1, j) <= largest * emit(t + 1, j), moved, signs)
        longer = p.have(Eq(passes.prefix(path, t + 1), arriving * emit(t + 1, j)))
        return p.combine(bounded(t + 1), emitted, longer, p.have(_next(t, j), states, j))

    def bounded(t: Term) -> Term:
        return passes.prefix(path, t) <= delta(t, path(t))

    first = p.have(bounded(FIRST), FIRST, path(FIRST))
    whole = p.have(bounded(T), upwards(p, T, bounded, first, step), T)
    ends = p.have(And(path(T) < n, end(path(T)) >= 0), T, path(T))
    ended = p.combine(weight(path) <= _ending(path(T)), whole, ends)
    return ended, ends, p.use(max_bounds_terms, n=n, f=_ending), path(T)


@proved(
    given=[*passes.nonnegative(), *pointers, _is_path(path)],
    where=[*maxima, *traced],
    claim=And(_is_path(best), Eq(weight(best), V), weight(path) <= weight(best)),
    example=example,
    twin=Twin(without=pointers[0], back=[[1, 0]]),
)
def viterbi_optimal(p: Proof) -> Hint:
    """The back-pointers trace a path, whose weight is Viterbi's maximum, and no path weighs more.

    Each pointer is to any state that attains its maximum, so ties may be broken in any way.
    """
    states = downwards(p, T, lambda t: best(t) < n, (), lambda t: best(t + 1))

    def attained(t: Term) -> Term:
        return Eq(passes.prefix(best, t), delta(t, best(t)))

    def step(t: Term) -> Hint:
        i, j = best(t), best(t + 1)
        known = p.have(j < n, states, t + 1)
        way = p.have(And(Eq(_way(t, j)(i), Max(n, _way(t, j))), _next(t, j)), known, j)
        longer = p.have(
            Eq(passes.prefix(best, t + 1), passes.prefix(best, t) * passes.factor(best, t))
        )
        return p.combine(attained(t + 1), way, longer, p.have(attained(t)))

    first = p.have(attained(FIRST), states, FIRST, best(FIRST))
    whole = p.have(attained(T), upwards(p, T, attained, first, step), T)
    return states, p.have(Eq(weight(best), V), whole), p.use(viterbi_bounds_paths)
