"""Rabiner's scaling: both passes are divided by the sum of the forward weights at each position.

a and b are the scaled forward and backward weights. Z is the probability of stopping at the end,
which is 1 in an open-ended model.
"""

from functools import partial
from typing import NamedTuple

from emverify.proofs.grades.proved import Twin, ln_product, proved
from emverify.proofs.kernel.terms import Term
from emverify.proofs.notation import All, And, Eq, Implies, Product, Sum, functions, ln, reals
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems.forward_backward import (
    FIRST,
    T,
    WeightedChain,
    alpha,
    backward,
    beta,
    by_backward,
    end,
    example,
    forward,
    forward_backward,
    forward_nonnegative,
    n,
    passes,
    scale,
    scaling,
    trans,
)
from emverify.proofs.theorems.m_step import Pairs, Table, Triples
from emverify.proofs.theorems.nested_sums import factor_out
from emverify.proofs.theorems.numbering import downwards, upwards
from emverify.proofs.theorems.posteriors import gamma, likelihood, posteriors, xi


class Scaled(NamedTuple):
    """An HMM with scaled weights in place of α and β."""

    hmm: WeightedChain
    scale: Table
    Z: Term

    def forward(self) -> list[Term]:
        hmm, scale = self.hmm, self.scale

        def divided(t: Term, weight: Table) -> Term:
            return All(n, lambda j: Eq(hmm.alpha(t, j), weight(j) / scale(t)))

        return [
            Eq(scale(FIRST), Sum(n, hmm.first)),
            divided(FIRST, hmm.first),
            All(hmm.T, lambda t: Eq(scale(t + 1), Sum(n, partial(hmm.following, t)))),
            All(hmm.T, lambda t: divided(t + 1, partial(hmm.following, t))),
        ]

    def backward(self) -> list[Term]:
        hmm, scale = self.hmm, self.scale
        return [
            All(n, lambda i: Eq(hmm.beta(hmm.T, i), hmm.end(i) / scale(hmm.T))),
            All(
                hmm.T, lambda t: All(n, lambda i: Eq(hmm.beta(t, i), hmm.leaving(t, i) / scale(t)))
            ),
        ]

    def passes(self) -> list[Term]:
        return [*self.forward(), *self.backward(), Eq(self.Z, self.hmm.by_forward())]

    def posteriors(self, gamma: Pairs, xi: Triples) -> list[Term]:
        hmm, scale, Z = self
        return [
            hmm.each_cell(lambda t, i: Eq(gamma(t, i), hmm.visit(t, i) * scale(t) / Z)),
            hmm.each_move(lambda t, i, j: Eq(xi(t, i, j), hmm.move(t, i, j) / Z)),
        ]


a, b = functions("a b", 2)
Z, u, v, w = reals("Z u v w")
small = passes._replace(alpha=a, beta=b)
scaled = Scaled(small, scale, Z)


def _factor(t: Term) -> Term:
    """The product of the scales before position t."""
    return Product(t, scale)


def _forward_at(t: Term) -> Term:
    proportional = All(n, lambda j: Eq(alpha(t, j), _factor(t + 1) * a(t, j)))
    return And(scale(t) > 0, _factor(t + 1) > 0, proportional)


@proved(
    given=[*passes.nonnegative(), by_backward > 0],
    where=[*forward, *backward, *scaled.forward()],
    claim=All(T + 1, _forward_at),
    example=example,
    twin=Twin(All(T + 1, lambda t: Eq(Sum(n, partial(alpha, t)), scale(t)))),
)
def scaled_forward(p: Proof) -> Hint:
    """A possible sentence has positive scales, and α is a times the scales so far."""
    whole, signs = p.use(forward_backward), p.use(forward_nonnegative)
    with p.each(T + 1) as t:
        mass = Sum(n, partial(alpha, t))
        some = p.termwise(And(mass >= 0, Implies(passes.through(t) > 0, mass > 0)), signs)
        alive = p.have(mass > 0, some, whole)

    def rescaled(t: Term, weight: Table, *hints: Hint) -> Step:
        """The claim at t, if α(t, ·) is `weight` times the earlier scales."""
        earlier, mass = p.have(_factor(t) > 0), Sum(n, partial(alpha, t))
        summed = factor_out(p, mass, _factor(t), Sum(n, weight), hints)
        known = p.have(Eq(scale(t), Sum(n, weight))), p.have(mass > 0, alive, t)
        positive = p.combine(scale(t) > 0, summed, earlier, *known)
        longer = p.have(Eq(_factor(t + 1), _factor(t) * scale(t)))
        with p.each(n) as j:
            divided = p.combine(
                Eq(weight(j), scale(t) * a(t, j)),
                p.have(Eq(a(t, j), weight(j) / scale(t))),
                positive,
            )
            old = p.have(Eq(alpha(t, j), _factor(t) * weight(j)), hints)
            each = p.combine(Eq(alpha(t, j), _factor(t + 1) * a(t, j)), old, divided, longer)
        return p.have(
            _forward_at(t), positive, p.combine(_factor(t + 1) > 0, longer, earlier, positive), each
        )

    def step(t: Term) -> Hint:
        with p.each(n) as j:
            arriving = factor_out(p, passes.arriving(t, j), _factor(t + 1), small.arriving(t, j))
            old = p.have(Eq(alpha(t + 1, j), passes.following(t, j)))
            each = p.combine(
                Eq(alpha(t + 1, j), _factor(t + 1) * small.following(t, j)), old, arriving
            )
        return rescaled(t + 1, partial(small.following, t), each)

    return upwards(p, T, _forward_at, rescaled(FIRST, passes.first), step)


_whole = _factor(T + 1)


def _backward_cell(t: Term, i: Term) -> Term:
    return Eq(_factor(t) * beta(t, i), _whole * b(t, i))


_scales_positive = All(T + 1, lambda t: scale(t) > 0)


@proved(
    given=[_scales_positive],
    where=[*backward, *scaled.backward()],
    claim=passes.each_cell(_backward_cell),
    example={**example, "scale": ["3/8", "7/18"]},
    twin=Twin(passes.each_cell(lambda t, i: Eq(_factor(t + 1) * beta(t, i), _whole * b(t, i)))),
)
def scaled_backward(p: Proof) -> Hint:
    """β is b times the scales from its position on."""

    def step(t: Term) -> Hint:
        positive = p.have(scale(t) > 0, t)
        with p.each(n) as i:
            with p.each(n) as j:
                old, new = (trans(i, j) * hmm.ahead(t, j) for hmm in (passes, small))
                each = p.combine(
                    Eq(_factor(t + 1) * old, _whole * new), p.have(_backward_cell(t + 1, j))
                )
            terms = Sum(n, lambda j: _factor(t + 1) * (trans(i, j) * passes.ahead(t, j)))
            sums = (
                factor_out(p, terms, _factor(t + 1), passes.leaving(t, i)),
                factor_out(p, terms, _whole, small.leaving(t, i), each),
            )
            divided = p.have(Eq(b(t, i), small.leaving(t, i) / scale(t)))
            undivided = p.combine(Eq(small.leaving(t, i), scale(t) * b(t, i)), divided, positive)
            known = p.have(
                And(Eq(beta(t, i), passes.leaving(t, i)), Eq(_factor(t + 1), _factor(t) * scale(t)))
            )
            left, right = _backward_cell(t, i).args
            multiple = p.combine(Eq(scale(t) * left, scale(t) * right), sums, known, undivided)
            return p.combine(_backward_cell(t, i), multiple, positive)

    with p.each(n) as i:
        divided = p.have(And(Eq(b(T, i), end(i) / scale(T)), scale(T) > 0), T)
        ends = p.combine(Eq(end(i), scale(T) * b(T, i)), divided)
        old = p.have(And(Eq(beta(T, i), end(i)), Eq(_whole, _factor(T) * scale(T))))
        last = p.combine(_backward_cell(T, i), ends, old)
    return downwards(p, T, lambda t: All(n, partial(_backward_cell, t)), last, step)


@proved(
    given=[u > 0, Z > 0, Eq(likelihood, u * Z), Eq(v, u * w)],
    claim=Eq(w / Z, v / likelihood),
    example={"u": 2, "Z": 3, "p": 6, "v": 10, "w": 5},
    twin=Twin(Eq(w / Z, v)),
)
def factor_cancels(p: Proof) -> Hint:
    """A common factor cancels from a fraction."""
    share = p.combine(Eq(w, w / Z * Z), p.have(Z > 0))
    return p.have(Eq(v, w / Z * likelihood), share), p.have(likelihood > 0)


@proved(
    given=[*passes.nonnegative(), likelihood > 0],
    where=[
        *forward,
        *backward,
        Eq(likelihood, by_backward),
        *scaled.passes(),
        *scaled.posteriors(gamma, xi),
    ],
    claim=And(
        _scales_positive,
        Z > 0,
        Eq(ln(likelihood), Sum(T + 1, lambda t: ln(scale(t))) + ln(Z)),
        *posteriors(passes, likelihood, gamma, xi),
    ),
    example=example,
    twin=Twin(passes.each_cell(lambda t, i: Eq(gamma(t, i), small.visit(t, i) / Z))),
)
def rabiner_scaling(p: Proof) -> Hint:
    """The scaled passes never divide by 0 on a possible sentence, and give its ln p, γ and ξ."""
    forwards = p.use(scaled_forward)
    positive = p.have(_scales_positive, forwards)
    backwards, whole = p.use(scaled_backward, positive), p.have(_whole > 0, forwards, T)
    totals = p.use(scaling, positive, a=a)
    product = p.have(Eq(likelihood, _whole * Z), totals, p.use(forward_backward))
    stops = p.combine(Z > 0, product, whole, p.have(likelihood > 0))
    cancel = partial(p.use, factor_cancels, whole, stops, product, u=_whole)

    def proportional(t: Term, i: Term) -> Step:
        return p.have(Eq(alpha(t, i), _factor(t + 1) * a(t, i)), forwards, t)

    with p.each(T + 1) as t, p.each(n) as i:
        old, new = passes.visit(t, i), small.visit(t, i) * scale(t)
        before = p.have(Eq(alpha(t, i), _factor(t) * scale(t) * a(t, i)), proportional(t, i))
        same = p.combine(Eq(old, _whole * new), before, p.have(_backward_cell(t, i), backwards))
        visits = p.have(Eq(gamma(t, i), old / likelihood), cancel(same, v=old, w=new))
    with p.each(T) as t, p.each(n) as i, p.each(n) as j:
        old, new = passes.move(t, i, j), small.move(t, i, j)
        after = p.have(_backward_cell(t + 1, j), backwards, t + 1)
        same = p.combine(Eq(old, _whole * new), proportional(t, i), after)
        moves = p.have(Eq(xi(t, i, j), old / likelihood), cancel(same, v=old, w=new))
    logs = p.use(ln_product, whole, stops, u=_whole, v=Z)
    return positive, stops, totals, product, logs, visits, moves
