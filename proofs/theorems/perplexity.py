"""Perplexity.

There are N > 0 token probabilities. One zero among them makes it ∞, which is no real number, so the
theorems speak of its reciprocal G, which is then 0.
"""

from emverify.proofs.grades.proved import Twin, exp_positive, ln_bound, ln_exp, proved
from emverify.proofs.kernel.terms import Term
from emverify.proofs.notation import (
    All,
    And,
    Eq,
    If,
    Implies,
    Not,
    Product,
    Sum,
    exp,
    functions,
    ln,
    reals,
    size,
)
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems.logarithms import (
    exp_ln,
    exp_monotone,
    exp_zero,
    ln_increasing,
    ln_of_product,
    ln_one,
    ln_quotient,
    ln_tangent,
)

N = size("N")
(prob,) = functions("p")
PPL, G, ACE, H, base, V = reals("PPL G ACE H b V")

finite = All(N, lambda i: prob(i) > 0)
logs = Sum(N, lambda i: ln(prob(i)))
entropy = 0 - logs / N
tokens = [N > 0, All(N, lambda i: prob(i) >= 0), All(N, lambda i: prob(i) <= 1)]
definition = [Eq(PPL, exp(entropy)), Eq(G, If(finite, 1 / PPL))]
example = {"N": 2, "p": ["1/2", "1/8"]}
_in_base = Sum(N, lambda i: ln(prob(i)) / ln(base))


@proved(
    given=[*tokens, base > 0, Not(Eq(base, 1))],
    where=[*definition, Eq(ACE, 0 - _in_base / N)],
    claim=And(
        Eq(G, If(finite, 1 / exp(ACE * ln(base)))),
        Implies(finite, Eq(PPL, exp(0 - ln(Product(N, prob)) / N))),
    ),
    example={**example, "b": 2},
    twin=Twin(Eq(G, If(finite, 1 / exp(ACE)))),
)
def perplexity_any_base(p: Proof) -> Hint:
    """b to the power of the cross-entropy in base b is (Π p)^(−1/N), whatever the base."""
    nonzero = p.have(Not(Eq(ln(base), 0)), p.use(ln_increasing, u=base, v=1), p.use(ln_one))
    with p.each(N) as i:
        term = p.have(Eq(ln(prob(i)) / ln(base) * ln(base), ln(prob(i))), nonzero)
    summed = p.termwise(Eq(_in_base * ln(base), logs), term)
    cleared = p.have(And(Eq(ACE * N, 0 - _in_base), Eq(entropy * N, 0 - logs)))
    times_n = p.have(Eq(ACE * ln(base) * N, entropy * N), summed, cleared)
    exponent = p.have(Eq(ACE * ln(base), entropy), times_n)
    with p.case(finite):
        product = p.use(ln_of_product, n=N, f=prob)
    return exponent, product


@proved(
    given=tokens,
    where=definition,
    claim=And(G >= 0, G <= 1, Eq(G > 0, finite), Implies(finite, PPL >= 1)),
    example=example,
    twin=Twin(without=tokens[2], p=[2, 1]),
)
def perplexity_at_least_one(p: Proof) -> Hint:
    """Perplexity is at least 1, and is infinite just if some probability is 0."""
    with p.case(finite):
        with p.each(N) as i:
            bound = p.use(ln_bound, u=prob(i))
        sign = p.have(entropy >= 0, p.termwise(logs <= 0, bound))
        large = p.have(PPL >= 1, p.use(exp_monotone, sign, u=0, v=entropy), p.use(exp_zero))
    return large


@proved(
    given=[N > 0, V >= 1, All(N, lambda i: Eq(prob(i), 1 / V))],
    where=definition,
    claim=And(finite, Eq(PPL, V)),
    example={"N": 2, "V": 7, "p": ["1/7", "1/7"]},
    twin=Twin(Eq(PPL, N * V)),
)
def perplexity_uniform(p: Proof) -> Hint:
    """A uniform model's perplexity is the size of the vocabulary."""
    logarithm = p.use(ln_quotient, u=1, v=V), p.use(ln_one)
    with p.each(N) as i:
        term = p.have(Eq(ln(prob(i)), 0 - ln(V)), logarithm)
    summed = p.induct(N, lambda k: Eq(Sum(k, lambda i: ln(prob(i))), 0 - k * ln(V)), term)
    return p.have(Eq(entropy, ln(V)), summed), p.use(exp_ln, u=V)


@proved(
    given=[N > 0, All(N, lambda i: Eq(prob(i), 1))],
    where=definition,
    claim=And(finite, Eq(PPL, 1)),
    example={"N": 2, "p": [1, 1]},
    twin=Twin(Eq(PPL, 0)),
)
def perplexity_certain(p: Proof) -> Hint:
    """A model that is certain has perplexity 1."""
    return p.use(perplexity_uniform, V=1)


_inverses = Sum(N, lambda i: 1 / prob(i))
_mean = _inverses / N


@proved(
    given=tokens,
    where=[*definition, Eq(H, If(finite, 1 / _mean))],
    claim=And(Implies(finite, _mean >= PPL), H <= G),
    example=example,
    twin=Twin(G <= H),
)
def perplexity_at_most_mean(p: Proof) -> Hint:
    """Perplexity is at most the mean of 1/p. With a zero, both are infinite: H = G = 0."""

    def jensen(k: Term) -> Term:
        partial_logs, inverses = Sum(k, lambda i: ln(prob(i))), Sum(k, lambda i: 1 / prob(i))
        return PPL * (k - k * ln(PPL) - partial_logs) <= inverses

    positive = p.have(PPL > 0, p.use(exp_positive, u=entropy))
    with p.case(finite):
        with p.each(N) as i:
            inverse = p.have(1 / prob(i) > 0)
            tangent = p.use(ln_tangent, positive, inverse, u=PPL, v=1 / prob(i), t=1)
            quotient = p.use(ln_quotient, positive, inverse, u=PPL, v=1 / prob(i))
            logarithm = Eq(ln(PPL / (1 / prob(i))), ln(PPL) + ln(prob(i)))
            split = p.have(logarithm, quotient, p.use(ln_quotient, u=1, v=prob(i)), p.use(ln_one))
            bound = PPL * (1 - ln(PPL) - ln(prob(i))) <= 1 / prob(i)
            term = p.have(bound, tangent, split, p.use(ln_one))
        exponent = p.have(Eq(N * ln(PPL), 0 - logs), p.use(ln_exp, u=entropy))
        summed = p.have(_inverses >= PPL * N, p.induct(N, jensen, term), exponent)
        below = p.have(_mean >= PPL, summed)
    return below, positive
