"""The M-steps of the Poisson and Bernoulli distributions.

Point i < n has the count x(i) and the weight r(i) ≥ 0. A rival that makes a weighted point
impossible scores −∞, and loses anyway.
"""

from emverify.proofs.grades.proved import Twin, exp_positive, ln_exp, ln_product, proved
from emverify.proofs.kernel.terms import NAT, Symbol, Term
from emverify.proofs.notation import (
    All,
    And,
    Eq,
    If,
    Implies,
    Or,
    Product,
    Sum,
    exp,
    ln,
    reals,
    size,
)
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems.estimates import (
    N,
    allows,
    fit,
    improves,
    ln_peak,
    n,
    r,
    sample,
    total,
    weighted,
    weights,
)
from emverify.proofs.theorems.logarithms import ln_one, ln_quotient
from emverify.proofs.theorems.m_step import Table
from emverify.proofs.theorems.nested_sums import sides, terms_within
from emverify.proofs.theorems.sums import sum_bounds_terms

k, number = size("k", "j"), Symbol("x", NAT, 1)
rate, new_rate, chance, new_chance = reals("λ λ′ θ θ′")


def _factorial(x: Term) -> Term:
    return Product(x, lambda j: j + 1)


def poisson(x: Term, rate: Term) -> Term:
    return exp(-rate) * Product(x, lambda _: rate) / _factorial(x)


@proved(
    given=[rate >= 0],
    claim=And(
        poisson(k, rate) >= 0,
        Eq(poisson(k, rate) > 0, Or(rate > 0, Eq(k, 0))),
        Implies(
            poisson(k, rate) > 0, Eq(ln(poisson(k, rate)), k * ln(rate) - rate - ln(_factorial(k)))
        ),
    ),
    example={"k": 2, "λ": 3},
    twin=Twin(poisson(k, rate) > 0, λ=0),
)
def poisson_mass(p: Proof) -> Hint:
    """The sign and the logarithm of a Poisson probability. The rate 0 allows only the count 0."""

    def powers(j: Term) -> Term:
        power = Product(j, lambda _: rate)
        logarithm = Implies(power > 0, Eq(ln(power), j * ln(rate)))
        return And(power >= 0, Eq(power > 0, Or(rate > 0, Eq(j, 0))), logarithm)

    def one_more(j: Term, _: object) -> Hint:
        with p.case(And(Product(j, lambda _: rate) > 0, rate > 0)):
            return p.use(ln_product, u=Product(j, lambda _: rate), v=rate)

    power, decay = Product(k, lambda _: rate), exp(-rate)
    facts = p.induct(k, powers, p.use(ln_one), step=one_more)
    signs = p.use(exp_positive, u=-rate), p.termwise(_factorial(k) > 0)
    mass = poisson(k, rate)
    sign = p.have(And(mass >= 0, Eq(mass > 0, power > 0)), signs, p.have(power >= 0, facts))
    with p.case(power > 0):
        product = p.use(ln_product, signs, u=decay, v=power)
        quotient = p.use(ln_quotient, signs, u=decay * power, v=_factorial(k))
    return facts, sign, product, quotient, p.use(ln_exp, u=-rate)


def _poissons(rate: Term) -> Table:
    return lambda i: poisson(number(i), rate)


def _poisson_fit(p: Proof, rate: Term, *hints: Hint) -> Step:
    with p.each(n) as i:
        mass = p.use(poisson_mass, hints, k=number(i), **{"λ": rate})
        logarithm = number(i) * ln(rate) - rate - ln(_factorial(number(i)))
        either = p.have(Or(Eq(r(i), 0), Eq(ln(poisson(number(i), rate)), logarithm)), mass, hints)
        term = p.combine(Eq(r(i) * ln(poisson(number(i), rate)), r(i) * logarithm), either)
    parts = ln(rate) * weighted(number) - rate * Sum(n, r) - fit(lambda i: _factorial(number(i)))
    return p.termwise(Eq(fit(_poissons(rate)), parts), term)


@proved(
    given=[*weights, rate >= 0, allows(_poissons(rate))],
    where=[total, Eq(new_rate, weighted(number) / N)],
    claim=And(new_rate >= 0, improves(_poissons(rate), _poissons(new_rate))),
    example={**sample, "x": [0, 7, 3], "λ": 2},
    twin=Twin(fit(_poissons(rate)) <= fit(_poissons(Sum(n, number) / n))),
)
def poisson_m_step(p: Proof) -> Hint:
    """No Poisson rate fits weighted counts better than their mean does. Either may be 0."""
    counts = weighted(number)
    within = p.use(sum_bounds_terms, n=n, f=lambda i: r(i) * number(i))
    estimate = p.have(And(Eq(counts, N * new_rate), Eq(N, Sum(n, r)), N > 0))
    sign = p.have(And(new_rate >= 0, Eq(new_rate > 0, counts > 0)), estimate, within)
    with p.each(n) as i:
        old, new = (p.use(poisson_mass, sign, k=number(i), **{"λ": f}) for f in (rate, new_rate))
        seen = p.have(Implies(And(r(i) > 0, number(i) > 0), And(counts > 0, rate > 0)), within, old)
        allowed = p.have(Implies(r(i) > 0, poisson(number(i), new_rate) > 0), seen, sign, new)
    support = p.termwise(Implies(Eq(rate, 0), Eq(counts, 0)), seen)
    peak = p.use(ln_peak, sign, support, u=rate, z=new_rate)
    scaled = p.combine(N * sides(peak)[0] <= N * sides(peak)[1], peak, estimate)
    fits = _poisson_fit(p, rate), _poisson_fit(p, new_rate, sign, allowed)
    better = fit(_poissons(rate)) <= fit(_poissons(new_rate))
    return sign, allowed, p.combine(better, *fits, scaled, estimate)


def bernoulli(x: Term, chance: Term) -> Term:
    return If(Eq(x, 1), chance, 1 - chance)


def is_chance(chance: Term) -> Term:
    return And(chance >= 0, chance <= 1)


def _coins(chance: Term) -> Table:
    return lambda i: bernoulli(number(i), chance)


def _weight_of(x: int) -> Term:
    return Sum(n, lambda i: If(Eq(number(i), x), r(i)))


_binary = All(n, lambda i: number(i) <= 1)


@proved(
    given=[*weights, _binary, is_chance(chance), allows(_coins(chance))],
    where=[total, Eq(new_chance, weighted(number) / N)],
    claim=And(is_chance(new_chance), improves(_coins(chance), _coins(new_chance))),
    example={**sample, "x": [0, 1, 1], "θ": "1/2"},
    twin=Twin(without=_binary, x=[2, 1, 1]),
)
def bernoulli_m_step(p: Proof) -> Hint:
    """No probability fits weighted zeros and ones better than their mean does, be it 0 or 1."""
    ones, zeros = _weight_of(1), _weight_of(0)
    within = [terms_within(p, counted) for counted in (ones, zeros)]
    split = p.termwise(And(Eq(weighted(number), ones), Eq(Sum(n, r), ones + zeros)))
    shares = p.have(And(Eq(ones, N * new_chance), Eq(zeros, N * (1 - new_chance)), N > 0), split)
    supports = And(Eq(new_chance > 0, ones > 0), Eq(new_chance < 1, zeros > 0))
    signs = p.combine(
        And(is_chance(new_chance), supports), shares, p.have(And(ones >= 0, zeros >= 0), within)
    )
    seen = p.termwise(And(Implies(ones > 0, chance > 0), Implies(zeros > 0, chance < 1)))
    heads = p.use(ln_peak, signs, seen, u=chance, z=new_chance)
    tails = p.use(ln_peak, signs, seen, u=1 - chance, z=1 - new_chance)
    old, new = (new_chance * ln(f) + (1 - new_chance) * ln(1 - f) for f in (chance, new_chance))
    scaled = p.combine(N * old <= N * new, p.combine(old <= new, heads, tails), p.have(N > 0))
    fits = [
        p.termwise(Eq(fit(_coins(f)), ln(f) * ones + ln(1 - f) * zeros))
        for f in (chance, new_chance)
    ]
    better = fit(_coins(chance)) <= fit(_coins(new_chance))
    return signs, within, p.combine(better, *fits, scaled, shares)
