"""From q to any q′, one sentence gains at least Σ χ·(ln q′ − ln q), with χ from the equations.

β′ is any non-negative solution of the inside equations for q′, such as the least one.
"""

from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import Term
from emverify.proofs.notation import All, And, Eq, If, Implies, Sum, functions, ln
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems import grammars
from emverify.proofs.theorems.grammars import (
    H,
    R,
    S,
    alpha,
    beta,
    child,
    event,
    g,
    rank,
    root,
    rule_weights,
    signs,
)
from emverify.proofs.theorems.logarithms import ln_increasing
from emverify.proofs.theorems.m_step import E, Table, covers, new, q, score
from emverify.proofs.theorems.nested_sums import (
    Named,
    factor_out,
    sides,
    sum_gain,
    sum_pooled,
    sum_single,
    without,
)
from emverify.proofs.theorems.outside_weights import (
    handed_down,
    held,
    outside_flow,
    outside_support,
    use_signs,
    uses_support,
)

new_beta, height, chi = functions("β′ height χ")
after = H.under(new, new_beta)
new_nonnegative = All(E, lambda e: new(e) >= 0)
solved = [*H.shape(), *signs, H.inside(), H.outside(), *H.grounded(height), beta(root) > 0]
solved_again = [H.nonnegative(new_beta), after.inside()]
covered = covers(new, H.uses)
example = {
    **grammars.example,
    "height": [0, 1],
    "q′": ["1/4", "1/8", "5/8", 0, 1],
    "β′": [1, 1],
}


@proved(
    given=[H.shape()[1]],
    claim=Eq(
        Sum(E, lambda e: H.uses(e) * g(e)), H.over_rules(lambda s, r: H.use(s, r) * g(event(s, r)))
    ),
    example={**example, "g": [1, 2, 3, 4, 5]},
    twin=Twin(without=H.shape()[1], E=4),
)
def uses_by_rule(p: Proof) -> Hint:
    """A sum over the uses of the events is a sum over the uses of the rules."""

    def of_rule(s: Term, r: Term, e: Term) -> Term:
        return If(Eq(event(s, r), e), H.use(s, r))

    def worth(s: Term, r: Term) -> Term:
        return H.use(s, r) * g(event(s, r))

    with p.each(S) as s:
        with p.each(R(s)) as r:
            rule = p.use(sum_single, n=E, k=event(s, r), a=H.use(s, r), g=g)
        state = p.use(
            sum_pooled, rule, n=R(s), m=E, h=partial(of_rule, s), g=g, f=partial(worth, s)
        )
    return p.use(
        sum_pooled,
        state,
        n=S,
        m=E,
        h=H.state_uses,
        g=g,
        f=lambda s: Sum(R(s), partial(worth, s)),
    )


def _stays(s: Term, r: Term) -> Term:
    return Implies(H.use(s, r) > 0, after.weight(s, r) > 0)


@proved(
    given=[*solved, new_nonnegative, *solved_again, covered],
    claim=And(new_beta(root) > 0, H.each_rule(_stays)),
    example=example,
    twin=without(covered, {"q′": ["1/2", "1/2", 0, 0, 1], "β′": [0, 0]}),
)
def used_rules_stay_possible(p: Proof) -> Hint:
    """If q′ keeps every used event possible, it keeps every used rule and the sentence possible."""

    def alive(s: Term) -> Term:
        return Implies(And(alpha(s) > 0, beta(s) > 0), new_beta(s) > 0)

    def up_to(level: Term) -> Term:
        return All(S, lambda s: Implies(height(s) < level, alive(s)))

    used, reached, counted = use_signs(p), p.use(outside_support), p.use(uses_support)
    weights = p.use(rule_weights, q=new, **{"β": new_beta})
    with p.each(S) as s, p.each(R(s)) as r, p.case(H.use(s, r) > 0):
        possible = p.have(new(event(s, r)) > 0, counted, event(s, r))
        with p.case(H.each_child(s, r, alive)):
            children = p.have(H.each_child(s, r, lambda u: new_beta(u) > 0), used, reached)
            rule = p.have(after.weight(s, r) > 0, possible, children, weights)

    def higher(level: Term, lower: Step) -> Hint:
        with p.each(S) as s, p.case(And(height(s) < level + 1, alpha(s) > 0)):
            with p.each(R(s)) as r, p.case(H.descends(height, s, r)):
                with p.each(rank(s, r)) as m:
                    each = p.have(alive(child(s, r, m)), lower, child(s, r, m))
                children = p.have(H.each_child(s, r, alive), each)
                kept = p.have(
                    Implies(H.weight(s, r) > 0, after.weight(s, r) > 0), children, rule, used
                )
            total = after.total(s)
            some = Implies(H.descending(height, s) > 0, total > 0)
            return p.termwise(And(total >= 0, some), kept, weights)

    states = p.have(All(S, alive), p.induct(S + 1, up_to, step=higher))
    with p.each(S) as s, p.each(R(s)) as r:
        with p.each(rank(s, r)) as m:
            each = p.have(alive(child(s, r, m)), states, child(s, r, m))
        rules = p.have(_stays(s, r), p.have(H.each_child(s, r, alive), each), rule)
    return p.have(new_beta(root) > 0, states, p.have(alpha(root) > 0, reached), root), rules


def _gain(e: Term) -> Term:
    return ln(new(e)) - ln(q(e))


def _rise(s: Term) -> Term:
    return ln(new_beta(s)) - ln(beta(s))


def _logs(weights: Table, s: Term, r: Term) -> Term:
    return H.over_children(s, r, lambda u: ln(weights(u)))


def _own(s: Term) -> Term:
    return Sum(R(s), lambda r: H.use(s, r) * _gain(event(s, r)))


def _handed(s: Term) -> Term:
    return Sum(R(s), lambda r: H.use(s, r) * H.over_children(s, r, _rise))


@proved(
    given=[
        *H.shape()[1:],
        *signs,
        H.inside(),
        new_nonnegative,
        *solved_again,
        H.each_rule(_stays),
    ],
    claim=All(S, lambda s: _own(s) + _handed(s) <= alpha(s) * (beta(s) * _rise(s))),
    example=example,
    twin=Twin(All(S, lambda s: Eq(_own(s) + _handed(s), alpha(s) * (beta(s) * _rise(s))))),
)
def state_gain(p: Proof) -> Hint:
    """At each state, ln β gains at least what its rules' events and children gain, on average."""
    used, weights = use_signs(p), p.use(rule_weights, q=new, **{"β": new_beta})
    with p.each(S) as s:
        goal = _own(s) + _handed(s) <= alpha(s) * (beta(s) * _rise(s))
        with p.case(Eq(alpha(s), 0)):
            unused = p.termwise(Eq(_own(s) + _handed(s), 0))
        with p.case(alpha(s) > 0):
            with p.each(R(s)) as r:
                old, later, rise = H.weight(s, r), after.weight(s, r), H.over_children(s, r, _rise)
                support = p.have(Implies(old > 0, later > 0), used)
                logs = [_logs(b, s, r) for b in (new_beta, beta)]
                parts = p.termwise(Eq(rise, logs[0] - logs[1]))
                change = Eq(ln(later) - ln(old), _gain(event(s, r)) + rise)
                split = p.have(Implies(old > 0, change), support, parts, used, weights)
                shares = H.use(s, r) * _gain(event(s, r)) + H.use(s, r) * rise
                whole = alpha(s) * (old * (ln(later) - ln(old)))
                rule = p.combine(Eq(shares, whole), split, p.have(old >= 0, used))
            terms = {"f": partial(H.weight, s), "g": partial(after.weight, s)}
            jensen = p.use(sum_gain, support, used, weights, n=R(s), **terms)
            mean = sides(jensen)[1].args[0]
            summed = p.termwise(Eq(_own(s) + _handed(s), alpha(s) * mean), rule)
            equations = p.have(And(H.inside_at(s), after.inside_at(s), alpha(s) > 0))
            bound = p.combine(mean <= beta(s) * _rise(s), jensen, equations)
            reached = p.combine(goal, summed, bound, p.have(alpha(s) > 0))
        return p.have(goal, unused, reached)


def _bounded(counts: Table, before: Term, later: Term) -> Term:
    return And(later > 0, score(new, counts) - score(q, counts) <= ln(later) - ln(before))


def gains(counts: Table, before: Term, later: Term) -> Term:
    """What EM needs of one sentence's expected counts, and of its likelihoods under q and q′."""
    return And(
        All(E, lambda e: counts(e) >= 0),
        covers(q, counts),
        Implies(And(new_nonnegative, covers(new, counts)), _bounded(counts, before, later)),
    )


@proved(
    given=[*solved, *solved_again],
    where=[All(E, lambda e: Eq(chi(e), H.uses(e) / beta(root)))],
    claim=gains(chi, beta(root), new_beta(root)),
    example=example,
    twin=without(H.outside(), {"α": [50, 1]}),
)
def inside_outside_bound(p: Proof) -> Hint:
    """ln p′(x) − ln p(x) ≥ Σ χ·(ln q′ − ln q), with χ from the inside and outside equations."""
    counted = p.use(uses_support)
    with p.each(E) as e:
        known = p.have(And(Eq(chi(e), H.uses(e) / beta(root)), beta(root) > 0))
        scaled = p.combine(Eq(H.uses(e), beta(root) * chi(e)), known)
        same_sign = And(Eq(chi(e) > 0, H.uses(e) > 0), Eq(chi(e) >= 0, H.uses(e) >= 0))
        sign = p.combine(same_sign, known)
    with p.case(And(new_nonnegative, covers(new, chi))):
        stay = p.use(used_rules_stay_possible, sign)
        own = H.over_rules(lambda s, r: H.use(s, r) * _gain(event(s, r)))
        states = p.termwise(own + handed_down(_rise) <= held(_rise), p.use(state_gain, stay))
        flow, by_event = p.use(outside_flow, g=_rise), p.use(uses_by_rule, g=_gain)
        mean = Sum(E, lambda e: chi(e) * _gain(e))
        with p.each(E) as e:
            term = p.have(Eq(H.uses(e) * _gain(e), beta(root) * (chi(e) * _gain(e))), scaled)
        out = factor_out(p, sides(by_event)[0], beta(root), mean, term)
        weighted = p.combine(
            beta(root) * mean <= beta(root) * _rise(root), states, flow, by_event, out
        )
        bound = p.combine(mean <= _rise(root), weighted, p.have(beta(root) > 0))
        scores = p.termwise(Eq(mean, score(new, chi) - score(q, chi)))
        gain = p.combine(_bounded(chi, beta(root), new_beta(root)), stay, bound, scores)
    return counted, sign, gain


_another = [H.nonnegative(new_beta), H.under(q, new_beta).inside()]


@proved(
    given=[*solved, *_another],
    claim=beta(root) <= new_beta(root),
    example={**grammars.example, "height": [0, 1], "β′": [3, 3]},
    twin=without(signs[2], {"β": [3, 3], "α": ["-8/5", 1], "β′": ["1/2", "1/2"]}),
)
def inside_is_least(p: Proof) -> Hint:
    """Under those hypotheses β(s₀) is p(x): no solution of the inside equations has less there."""
    counts: Named = {"χ": lambda e: H.uses(e) / beta(root), "q′": q}
    bound = p.use(inside_outside_bound, **counts)
    return bound, p.use(ln_increasing, bound, u=beta(root), v=new_beta(root))
