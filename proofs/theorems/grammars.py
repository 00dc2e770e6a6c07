"""The inside and outside equations of one tree grammar H(x), of any rank and with any cycles.

State s < S has the rules r < R(s). A rule has an event, and children child(s, r, m) for
m < rank(s, r). A rule that needs no event has one that is alone in its row. No tree is listed.
With a cycle the equations define nothing, so they are hypotheses: α and β are any real, and hence
finite, solutions.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

from emverify.proofs.grades.proved import proved
from emverify.proofs.kernel.terms import NAT, Operand, Symbol, Term
from emverify.proofs.notation import All, And, Eq, If, Implies, Product, Sum, functions, ln, size
from emverify.proofs.tactics import Hint, Proof, Value
from emverify.proofs.theorems.m_step import E, Pairs, Table, q
from emverify.proofs.theorems.nested_sums import (
    Named,
    others,
    weighted_product,
    without,
)


class WeightedGrammar(NamedTuple):
    """A tree grammar H(x), with the probabilities q of its events and weights for its states."""

    S: Term
    root: Term
    R: Table
    rank: Pairs
    child: Callable[[Term, Term, Operand], Term]
    event: Pairs
    q: Table
    beta: Table
    alpha: Table

    def under(self, q: Table, beta: Table) -> Self:
        return self._replace(q=q, beta=beta)

    def symbols(self) -> dict[str, Value]:
        """The shape, as values for the symbols of a lemma."""
        return dict(zip(["S", "s₀", "R", "rank", "child", "event"], self, strict=False))

    def each_rule(self, formula: Pairs) -> Term:
        return All(self.S, lambda s: All(self.R(s), partial(formula, s)))

    def over_rules(self, value: Pairs) -> Term:
        return Sum(self.S, lambda s: Sum(self.R(s), partial(value, s)))

    def each_child(self, s: Term, r: Term, formula: Table) -> Term:
        return All(self.rank(s, r), lambda m: formula(self.child(s, r, m)))

    def over_children(self, s: Term, r: Term, value: Table) -> Term:
        return Sum(self.rank(s, r), lambda m: value(self.child(s, r, m)))

    def below(self, s: Term, r: Term) -> Table:
        return lambda m: self.beta(self.child(s, r, m))

    def weight(self, s: Term, r: Term) -> Term:
        return self.q(self.event(s, r)) * Product(self.rank(s, r), self.below(s, r))

    def use(self, s: Term, r: Term) -> Term:
        return self.alpha(s) * self.weight(s, r)

    def context(self, s: Term, r: Term, m: Term) -> Term:
        siblings = others(self.rank(s, r), self.below(s, r), m)
        return self.alpha(s) * self.q(self.event(s, r)) * siblings

    def passed(self, s: Term, r: Term, m: Term, to: Term) -> Term:
        """What child m of a rule adds to the outside weight of the state `to`."""
        return If(Eq(self.child(s, r, m), to), self.context(s, r, m))

    def rule_passes(self, s: Term, r: Term, to: Term) -> Term:
        return Sum(self.rank(s, r), lambda m: self.passed(s, r, m, to))

    def state_passes(self, s: Term, to: Term) -> Term:
        return Sum(self.R(s), lambda r: self.rule_passes(s, r, to))

    def received(self, to: Term) -> Term:
        return Sum(self.S, lambda s: self.state_passes(s, to))

    def state_uses(self, s: Term, e: Term) -> Term:
        return Sum(self.R(s), lambda r: If(Eq(self.event(s, r), e), self.use(s, r)))

    def uses(self, e: Term) -> Term:
        """β(s₀)·χ(e)."""
        return Sum(self.S, lambda s: self.state_uses(s, e))

    def shape(self) -> list[Term]:
        return [
            self.root < self.S,
            self.each_rule(lambda s, r: self.event(s, r) < E),
            self.each_rule(lambda s, r: self.each_child(s, r, lambda u: u < self.S)),
        ]

    def nonnegative(self, weights: Table) -> Term:
        return All(self.S, lambda s: weights(s) >= 0)

    def total(self, s: Term) -> Term:
        return Sum(self.R(s), partial(self.weight, s))

    def inside_at(self, s: Term) -> Term:
        return Eq(self.beta(s), self.total(s))

    def inside(self) -> Term:
        return All(self.S, self.inside_at)

    def outside(self) -> Term:
        return All(self.S, lambda s: Eq(self.alpha(s), If(Eq(self.root, s), 1) + self.received(s)))

    def grounded(self, height: Table) -> list[Term]:
        """A state with some inside weight has a finite tree with some, of that height at most."""
        return [
            All(self.S, lambda s: And(height(s) >= 0, height(s) <= self.S)),
            All(self.S, lambda s: Implies(self.beta(s) > 0, self.descending(height, s) > 0)),
        ]

    def descends(self, height: Table, s: Term, r: Term) -> Term:
        return self.each_child(s, r, lambda u: height(u) + 1 <= height(s))

    def descending(self, height: Table, s: Term) -> Term:
        return Sum(self.R(s), lambda r: If(self.descends(height, s, r), self.weight(s, r)))


S, root = size("S", "su"), size("s₀")
R, rank = Symbol("R", NAT, 1, "r"), Symbol("rank", NAT, 2, "ml")
child, event = Symbol("child", NAT, 3), Symbol("event", NAT, 2)
alpha, beta, g = functions("α β g")
H = WeightedGrammar(S, root, R, rank, child, event, q, beta, alpha)
q_nonnegative = All(E, lambda e: q(e) >= 0)
signs = [q_nonnegative, H.nonnegative(beta), H.nonnegative(alpha)]
# The empty sentence under S → A, and A → A A | A | empty: a polynomial and a unary cycle.
example = {
    "E": 5,
    "S": 2,
    "s₀": 1,
    "R": [3, 1],
    "rank": [[2, 1, 0], [1]],
    "child": [[[0, 0], [0], []], [[0]]],
    "event": [[0, 1, 2], [4]],
    "q": ["1/4", "1/8", "3/8", "1/4", 1],
    "β": ["1/2", "1/2"],
    "α": ["8/5", 1],
}


def _weight_facts(s: Term, r: Term) -> Term:
    weight, probability = H.weight(s, r), q(event(s, r))
    logs = ln(probability) + H.over_children(s, r, lambda u: ln(beta(u)))
    return And(
        weight >= 0,
        Eq(weight > 0, And(probability > 0, H.each_child(s, r, lambda u: beta(u) > 0))),
        Implies(weight > 0, Eq(ln(weight), logs)),
    )


@proved(
    given=[*H.shape()[1:], *signs[:2]],
    claim=H.each_rule(_weight_facts),
    example=example,
    twin=without(signs[1], {"β": [-1, 1]}),
)
def rule_weights(p: Proof) -> Hint:
    """A rule's weight is positive just if its probability and its children's weights are."""
    with p.each(S) as s, p.each(R(s)) as r:
        with p.each(rank(s, r)) as m:
            children = p.have(beta(child(s, r, m)) >= 0, child(s, r, m))
        own = p.have(q(event(s, r)) >= 0, event(s, r))
        rule: Named = {"a": q(event(s, r)), "n": rank(s, r), "f": H.below(s, r)}
        return p.use(weighted_product, own, children, **rule)
