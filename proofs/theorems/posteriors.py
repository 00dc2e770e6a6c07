"""γ and ξ are posterior probabilities: shares of the sum over all state paths."""

from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import Term, term
from emverify.proofs.notation import And, Eq, If, Implies, Sum, functions, reals, size
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems.forward_backward import (
    T,
    WeightedChain,
    alpha,
    backward,
    beta,
    by_forward,
    end,
    example,
    forward,
    n,
    passes,
    trans,
)
from emverify.proofs.theorems.m_step import Pairs, Table, Triples
from emverify.proofs.theorems.nested_sums import factor_out, only, sides
from emverify.proofs.theorems.numbering import rewritten
from emverify.proofs.theorems.paths import (
    P,
    by_last_state,
    ending_in,
    extension,
    forward_is_path_sum,
    last,
    one_more,
    path_states,
    path_weights,
    paths,
    state,
    weights,
)

u, k = size("u"), size("k")
f, gamma = functions("f γ", 2)
(xi,) = functions("ξ", 3)
(likelihood,) = reals("p")


def posteriors(hmm: WeightedChain, whole: Term, gamma: Pairs, xi: Triples) -> list[Term]:
    """The equations that define γ and ξ, for a sentence of the probability `whole`."""
    return [
        hmm.each_cell(lambda t, i: Eq(gamma(t, i), hmm.visit(t, i) / whole)),
        hmm.each_move(lambda t, i, j: Eq(xi(t, i, j), hmm.move(t, i, j) / whole)),
    ]


def _marked(t: Term, rest: Table, y: Term, u: Term = u, k: Term = k, f: Pairs = f) -> Term:
    return f(state(t, y, u), state(t, y, k)) * P(t, y) * rest(last(t, y))


def _so_far(t: Term) -> Term:
    return Sum(paths(t), partial(_marked, t, partial(beta, t)))


@proved(
    given=[u <= k, k <= T],
    where=[*backward, *weights],
    claim=Eq(Sum(paths(T), partial(_marked, T, end)), _so_far(k)),
    example={**example, "u": 0, "k": 0, "f": [[1, 2], [3, 4]]},
    twin=Twin(Eq(Sum(paths(T), partial(_marked, T, end)), Sum(paths(k), partial(_marked, k, end)))),
)
def backward_is_path_sum(p: Proof) -> Hint:
    """In a sum over paths that looks no further than position k, β(k, ·) sums all that follows."""
    extended, states = p.use(path_weights), p.use(path_states)

    def step(t: Term, _: Step) -> Hint:
        longer, shorter = (partial(_marked, s, partial(beta, s)) for s in (t + 1, t))
        with p.case(k <= t):
            with p.each(paths(t)) as y:
                i, before = last(t, y), f(state(t, y, u), state(t, y, k)) * P(t, y)
                with p.each(n) as j:
                    z = y * n + j
                    kept = [p.have(Eq(state(t + 1, z, s), state(t, y, s)), s) for s in (u, k)]
                    added = p.have(And(Eq(last(t + 1, z), j), extension(t, y, j)), extended)
                    onward = trans(i, j) * passes.ahead(t, j)
                    each = p.combine(Eq(longer(z), before * onward), added, *kept)
                extensions = Sum(n, lambda j: longer(y * n + j))
                out = factor_out(p, extensions, before, passes.leaving(t, i), each)
                rest = p.have(Eq(beta(t, i), passes.leaving(t, i)), p.have(i < n, states, t), i)
                path = p.combine(Eq(extensions, shorter(y)), out, rest)
            same = one_more(p, t, longer, shorter, path)
        with p.case(Eq(t + 1, k)):
            return same, rewritten(p, _so_far, t + 1, k)

    with p.case(Eq(k, 0)):
        first = rewritten(p, _so_far, term(0), k)
    constant = p.induct(T, lambda t: Implies(k <= t, Eq(_so_far(t), _so_far(k))), first, step=step)
    with p.each(paths(T)) as y:
        ends = p.have(
            Eq(beta(T, last(T, y)), end(last(T, y))), p.have(last(T, y) < n, states, T), last(T, y)
        )
    return constant, p.termwise(Eq(Sum(paths(T), partial(_marked, T, end)), _so_far(T)), ends)


def _share(condition: Table) -> Term:
    """The weight of the whole paths that meet a condition."""
    return Sum(paths(T), lambda y: If(condition(y), P(T, y) * end(last(T, y))))


def _in_state(t: Term, i: Term) -> Term:
    return _share(lambda y: Eq(state(T, y, t), i))


def _in_states(t: Term, i: Term, j: Term) -> Term:
    return _share(lambda y: And(Eq(state(T, y, t), i), Eq(state(T, y, t + 1), j)))


_all_paths = by_last_state(T, end)
_definitions = [*forward, *backward, *weights, Eq(likelihood, by_forward)]
_gamma, _xi = posteriors(passes, likelihood, gamma, xi)


def _reaching(p: Proof, t: Term, i: Term, total: Term, onward: Term, *hints: Hint) -> Step:
    """total = α(t, i)·onward, if each path that reaches state i at t adds its weight times that."""
    reaching = p.have(Eq(alpha(t, i), ending_in(t, i)), hints, t)
    out = factor_out(p, total, onward, ending_in(t, i))
    return p.combine(Eq(total, alpha(t, i) * onward), out, reaching)


@proved(
    given=[likelihood > 0],
    where=[*_definitions, _gamma],
    claim=passes.each_cell(lambda t, i: Eq(gamma(t, i), _in_state(t, i) / _all_paths)),
    example=example,
    twin=Twin(passes.each_cell(lambda t, i: Eq(alpha(t, i), _in_state(t, i)))),
)
def gamma_is_posterior(p: Proof) -> Hint:
    """γ(t, i) = α·β/p is the probability of state i at position t, given the sentence."""
    sums = p.use(forward_is_path_sum)
    with p.each(T + 1) as t, p.each(n) as i:
        cut = p.use(backward_is_path_sum, u=t, k=t, f=lambda _, now: If(Eq(now, i), 1))
        whole, so_far = sides(cut)
        same = p.termwise(Eq(_in_state(t, i), whole))
        split = _reaching(p, t, i, so_far, beta(t, i), sums)
        share = p.combine(Eq(_in_state(t, i), passes.visit(t, i)), same, cut, split)
        return share, sums


@proved(
    given=[likelihood > 0],
    where=[*_definitions, _xi],
    claim=passes.each_move(lambda t, i, j: Eq(xi(t, i, j), _in_states(t, i, j) / _all_paths)),
    example=example,
    twin=Twin(passes.each_move(lambda t, i, j: Eq(xi(t, i, j), _in_states(t, j, i) / _all_paths))),
)
def xi_is_posterior(p: Proof) -> Hint:
    """ξ(t, i, j) is the probability of a move from i to j after position t, given the sentence."""
    sums, extended = p.use(forward_is_path_sum), p.use(path_weights)
    with p.each(T) as t, p.each(n) as i, p.each(n) as j:

        def both(now: Term, then: Term) -> Term:
            return If(And(Eq(now, i), Eq(then, j)), 1)

        def longer(z: Term) -> Term:
            return _marked(t + 1, partial(beta, t + 1), z, t, t + 1, both)

        def shorter(y: Term) -> Term:
            return onward * If(Eq(last(t, y), i), P(t, y))

        onward = trans(i, j) * passes.ahead(t, j)
        cut = p.use(backward_is_path_sum, u=t, k=t + 1, f=both)
        same = p.termwise(Eq(_in_states(t, i, j), sides(cut)[0]))
        with p.each(paths(t)) as y:
            with p.each(n) as m:
                z = y * n + m
                ends = And(Eq(state(t + 1, z, t), last(t, y)), Eq(last(t + 1, z), m))
                added = p.have(ends, t), p.have(extension(t, y, m), extended)
                each = p.combine(Eq(longer(z), If(Eq(m, j), shorter(y))), *added)
            single = only(p, Sum(n, lambda m: longer(y * n + m)), j, shorter(y), each)
        shortened = one_more(p, t, longer, shorter, single)
        split = _reaching(p, t, i, Sum(paths(t), shorter), onward, sums)
        share = p.combine(
            Eq(_in_states(t, i, j), passes.move(t, i, j)), same, cut, shortened, split
        )
        return share, sums
