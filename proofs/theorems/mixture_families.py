"""Mixtures of products, such as Poissons or Bernoullis with independent coordinates.

Point i has the coordinates x(i, a) for a < D. A component with no weight keeps its parameters.
"""

from collections.abc import Callable
from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import NAT, Symbol, Term, body_at
from emverify.proofs.notation import All, And, Eq, If, Product, Sum, functions, ln
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems import estimates, mixtures
from emverify.proofs.theorems.cholesky import D
from emverify.proofs.theorems.count_estimates import (
    bernoulli,
    bernoulli_m_step,
    is_chance,
    poisson,
    poisson_m_step,
    poisson_mass,
)
from emverify.proofs.theorems.e_step import L, new_L
from emverify.proofs.theorems.estimates import (
    allows,
    fit,
    improves,
    n,
    weighted,
)
from emverify.proofs.theorems.logarithms import ln_of_product
from emverify.proofs.theorems.m_step import Pairs, Table, Triples
from emverify.proofs.theorems.mixtures import (
    K,
    N,
    afterwards,
    e_step,
    each_pair,
    f,
    mixture,
    mixture_monotone,
    never_lower,
    new_f,
    of,
    possible,
    responsibilities,
)
from emverify.proofs.theorems.nested_sums import sides, without
from emverify.proofs.theorems.sums import product_positive, sum_associative

g, new_g = functions("g g′", 2)
number = Symbol("x", NAT, 2)
rate, new_rate, chance, new_chance = functions("λ λ′ θ θ′", 2)
example = {**mixtures.example, "D": 1}


def _joint(masses: Pairs) -> Table:
    return lambda i: Product(D, partial(masses, i))


def _each_value(formula: Pairs) -> Term:
    return All(n, lambda i: All(D, partial(formula, i)))


_coordinates_improve = All(D, lambda a: improves(of(a, g), of(a, new_g)))


@proved(
    given=[
        estimates.weights[0],
        All(D, lambda a: allows(of(a, g))),
        _coordinates_improve,
    ],
    claim=improves(_joint(g), _joint(new_g)),
    example={"n": 2, "D": 2, "r": [1, 0], "g": [[1, 2], [0, 1]], "g′": [[2, 3], [1, 0]]},
    twin=without(_coordinates_improve, {"g′": [[2, "1/2"], [1, 0]]}),
)
def independent_coordinates(p: Proof) -> Hint:
    """A product of distributions fits no worse if none of its factors does."""
    r = estimates.r

    def by_coordinates(masses: Pairs) -> tuple[Step, Step]:
        turn = p.use(sum_associative, n=n, m=D, w=r, h=lambda i, a: ln(masses(i, a)), g=1)
        with p.each(n) as i:
            with p.case(r(i) > 0):
                logs = p.use(ln_of_product, n=D, f=partial(masses, i))
            terms = body_at(sides(turn)[0], i).args[1]
            same = p.termwise(Eq(terms, Sum(D, lambda a: ln(masses(i, a)))))
        before = p.termwise(Eq(fit(_joint(masses)), sides(turn)[0]), logs, same)
        return logs, p.combine(Eq(sides(before)[0], sides(turn)[1]), before, turn)

    (_, old), (positive, new) = by_coordinates(g), by_coordinates(new_g)
    return positive, old, new, p.termwise(sides(old)[1] <= sides(new)[1])


def each_parameter(formula: Pairs) -> Term:
    return All(K, lambda k: All(D, partial(formula, k)))


def estimate(new: Symbol, old: Symbol, total: Pairs) -> Term:
    return each_parameter(lambda k, a: Eq(new(k, a), If(N(k) > 0, total(k, a) / N(k), old(k, a))))


def sum_of(x: Pairs) -> Pairs:
    return lambda k, a: weighted(of(a, x), of(k))


def _product(mass: Triples) -> Pairs:
    return lambda i, k: Product(D, partial(mass, i, k))


def _products(masses: Symbol, mass: Triples) -> Term:
    return each_pair(lambda i, k: Eq(masses(i, k), _product(mass)(i, k)))


def product_em(old: Triples, new: Triples, *m_step: Term) -> list[Term]:
    return [_products(f, old), *e_step, *m_step, _products(new_f, new), *afterwards]


def product_signs(p: Proof, mass: Triples, sign: Callable[[Term, Term, Term], Hint]) -> Step:
    with p.each(n) as i, p.each(K) as k:
        with p.each(D) as a:
            each = p.have(mass(i, k, a) >= 0, sign(i, k, a))
        return p.use(product_positive, each, n=D, f=partial(mass, i, k))


def component_improves(p: Proof, k: Term, old: Pairs, new: Pairs, better: Step) -> Step:
    """That component k improves, with its masses f and f′ written by name."""
    same = [
        p.termwise(Eq(fit(of(k, named), of(k)), fit(of(k, written), of(k))))
        for named, written in [(f, old), (new_f, new)]
    ]
    return p.have(improves(of(k, f), of(k, new_f), of(k)), better, same)


def coordinatewise(
    p: Proof, old: Triples, new: Triples, signs: Hint, m_step: Callable[[Term, Term, Hint], Step]
) -> Hint:
    """Each coordinate's M-step, and that each component with some weight improves."""
    shares = p.use(responsibilities, signs)
    with p.each(K) as k, p.case(N(k) > 0):
        weights = p.have(All(n, lambda i: of(k)(i) >= 0), shares)
        with p.each(D) as a:
            allowed = p.have(allows(lambda i: old(i, k, a), of(k)), shares, signs)
            each = m_step(k, a, (weights, allowed))
        masses = {"g": lambda i, a: old(i, k, a), "g′": lambda i, a: new(i, k, a)}
        better = p.use(independent_coordinates, weights, allowed, each, r=of(k), **masses)
        return each, component_improves(p, k, _product(old), _product(new), better)


def _poissons(rate: Symbol) -> Triples:
    return lambda i, k, a: poisson(number(i, a), rate(k, a))


@proved(
    given=[*mixture, each_parameter(lambda k, a: rate(k, a) >= 0), possible],
    where=product_em(
        _poissons(rate), _poissons(new_rate), estimate(new_rate, rate, sum_of(number))
    ),
    claim=And(each_parameter(lambda k, a: new_rate(k, a) >= 0), never_lower),
    example={**example, "x": [[0], [1], [3]], "λ": [[0], [2], [5]]},
    twin=Twin(new_L <= L),
)
def poisson_mixture_monotone(p: Proof) -> Hint:
    """EM never lowers the likelihood of a mixture of Poissons. A rate may be 0."""

    def signs(rates: Symbol, *hints: Hint) -> Step:
        def sign(i: Term, k: Term, a: Term) -> Hint:
            return p.use(poisson_mass, hints, k=number(i, a), **{"λ": rates(k, a)})

        return product_signs(p, _poissons(rates), sign)

    def m_step(k: Term, a: Term, hints: Hint) -> Step:
        values = {s.name: s(k, a) for s in (rate, new_rate)}
        return p.use(poisson_m_step, hints, r=of(k), N=N(k), x=of(a, number), **values)

    before = signs(rate)
    steps = coordinatewise(p, _poissons(rate), _poissons(new_rate), before, m_step)
    valid = p.have(each_parameter(lambda k, a: new_rate(k, a) >= 0), steps)
    return valid, p.use(mixture_monotone, before, signs(new_rate, valid), steps)


def _coins(chance: Symbol) -> Triples:
    return lambda i, k, a: bernoulli(number(i, a), chance(k, a))


@proved(
    given=[
        *mixture,
        _each_value(lambda i, a: number(i, a) <= 1),
        each_parameter(lambda k, a: is_chance(chance(k, a))),
        possible,
    ],
    where=product_em(
        _coins(chance), _coins(new_chance), estimate(new_chance, chance, sum_of(number))
    ),
    claim=And(each_parameter(lambda k, a: is_chance(new_chance(k, a))), never_lower),
    example={**example, "x": [[0], [1], [1]], "θ": [[0], ["1/2"], [1]]},
    twin=Twin(new_L <= L),
)
def bernoulli_mixture_monotone(p: Proof) -> Hint:
    """EM never lowers the likelihood of a mixture of Bernoullis. A probability may be 0 or 1."""

    def m_step(k: Term, a: Term, hints: Hint) -> Step:
        values = {s.name: s(k, a) for s in (chance, new_chance)}
        return p.use(bernoulli_m_step, hints, r=of(k), N=N(k), x=of(a, number), **values)

    before = product_signs(p, _coins(chance), lambda i, k, a: ())
    steps = coordinatewise(p, _coins(chance), _coins(new_chance), before, m_step)
    valid = p.have(each_parameter(lambda k, a: is_chance(new_chance(k, a))), steps)
    after = product_signs(p, _coins(new_chance), lambda i, k, a: valid)
    return valid, p.use(mixture_monotone, before, after, steps)
