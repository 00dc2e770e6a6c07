"""What the outside equations say about the uses of rules.

The use of a rule is its weight times α of its state.
"""

from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import Term
from emverify.proofs.notation import All, And, Eq, If, Implies, Sum
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems.grammars import (
    H,
    R,
    S,
    alpha,
    beta,
    child,
    event,
    example,
    g,
    rank,
    root,
    rule_weights,
    signs,
)
from emverify.proofs.theorems.m_step import E, Table, covers, q
from emverify.proofs.theorems.nested_sums import (
    factor_out,
    product_split,
    sides,
    sum_pooled,
    sum_single,
    terms_within,
    without,
)


def handed_down(value: Table) -> Term:
    """Σ over the rules of their use, times the values of their children."""
    return H.over_rules(lambda s, r: H.use(s, r) * H.over_children(s, r, value))


def held(value: Table) -> Term:
    return Sum(S, lambda s: alpha(s) * (beta(s) * value(s)))


@proved(
    given=[root < S, H.shape()[2], H.outside()],
    claim=Eq(held(g), beta(root) * g(root) + handed_down(g)),
    example={**example, "g": [3, 5]},
    twin=Twin(Eq(held(g), handed_down(g))),
)
def outside_flow(p: Proof) -> Hint:
    """A state occurs, with weight α·β, as the root or as a child of a used rule."""

    def worth(s: Term) -> Term:
        return beta(s) * g(s)

    pool = partial(p.use, sum_pooled, m=S, g=worth)
    with p.each(S) as s:
        with p.each(R(s)) as r:
            with p.each(rank(s, r)) as m:
                u = child(s, r, m)
                single = p.use(sum_single, n=S, k=u, a=H.context(s, r, m), g=worth)
                whole = p.use(product_split, n=rank(s, r), k=m, f=H.below(s, r))
                place = p.combine(Eq(sides(single)[0], H.use(s, r) * g(u)), single, whole)
            places = pool(
                place,
                n=rank(s, r),
                h=partial(H.passed, s, r),
                f=lambda m: H.use(s, r) * g(child(s, r, m)),
            )
            out = factor_out(p, sides(places)[1], H.use(s, r), H.over_children(s, r, g))
            rule = p.combine(Eq(sides(places)[0], sides(out)[1]), places, out)
        state = pool(
            rule,
            n=R(s),
            h=partial(H.rule_passes, s),
            f=lambda r: H.use(s, r) * H.over_children(s, r, g),
        )
    children = pool(
        state,
        n=S,
        h=H.state_passes,
        f=lambda s: Sum(R(s), lambda r: H.use(s, r) * H.over_children(s, r, g)),
    )
    first = p.use(sum_single, n=S, k=root, a=1, g=worth)
    split = p.termwise(Eq(held(g), sides(first)[0] + sides(children)[0]))
    return p.combine(p.claim, split, first, children)


def use_signs(p: Proof) -> Hint:
    """Each rule's use is non-negative, and positive just if both of its factors are."""
    weights = p.use(rule_weights)
    with p.each(S) as s, p.each(R(s)) as r:
        factors = p.have(And(alpha(s) >= 0, H.weight(s, r) >= 0), weights)
        positive = Eq(H.use(s, r) > 0, And(alpha(s) > 0, H.weight(s, r) > 0))
        return weights, p.combine(And(H.use(s, r) >= 0, positive), factors)


def _reached(s: Term, r: Term) -> Term:
    return Implies(H.use(s, r) > 0, H.each_child(s, r, lambda u: alpha(u) > 0))


@proved(
    given=[*H.shape(), *signs, H.outside(), beta(root) > 0],
    claim=And(alpha(root) > 0, H.each_rule(_reached)),
    example=example,
    twin=without(H.outside(), {"α": [0, 1]}),
)
def outside_support(p: Proof) -> Hint:
    """The root, and each child of a used rule, has a positive outside weight."""

    def missed(s: Term) -> Term:
        return If(alpha(s) > 0, 0, 1)

    used = use_signs(p)
    with p.each(S) as s, p.each(R(s)) as r:
        children = terms_within(p, H.over_children(s, r, missed))
        sign = p.have(H.use(s, r) * H.over_children(s, r, missed) >= 0, used, children)
    rules = terms_within(p, handed_down(missed), sign)
    flow = p.use(outside_flow, g=missed), p.termwise(Eq(held(missed), 0))
    nothing = p.have(And(alpha(root) > 0, Eq(handed_down(missed), 0)), flow, rules)
    with p.each(S) as s, p.each(R(s)) as r:
        rule = p.have(H.use(s, r) * H.over_children(s, r, missed) <= 0, nothing, rules)
        none = p.combine(Implies(H.use(s, r) > 0, H.over_children(s, r, missed) <= 0), rule)
        return nothing, p.have(_reached(s, r), none, children)


def _counted(s: Term, r: Term, e: Term) -> Term:
    return Implies(Eq(event(s, r), e), H.use(s, r) <= H.uses(e))


@proved(
    given=[*H.shape()[1:], *signs],
    claim=And(
        All(E, lambda e: H.uses(e) >= 0),
        covers(q, H.uses),
        All(E, lambda e: H.each_rule(lambda s, r: _counted(s, r, e))),
    ),
    example=example,
    twin=Twin(covers(H.uses, q)),
)
def uses_support(p: Proof) -> Hint:
    """Only possible events are used, and each at least as much as any one of its rules."""
    used = use_signs(p)
    with p.each(E) as e:
        within = terms_within(p, H.uses(e), used)
        with p.case(Eq(q(e), 0)):
            with p.each(S) as s:
                state = p.termwise(Eq(H.state_uses(s, e), 0), used)
            never = p.termwise(Eq(H.uses(e), 0), state)
        rules = p.have(H.each_rule(lambda s, r: _counted(s, r, e)), within)
    return within, never, rules
