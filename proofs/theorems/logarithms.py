"""From the four axioms about ln and exp to the log-sum and Gibbs inequalities."""

from emverify.proofs.grades.proved import Twin, exp_positive, ln_bound, ln_exp, ln_product, proved
from emverify.proofs.kernel.terms import Term
from emverify.proofs.notation import (
    All,
    And,
    Eq,
    Implies,
    Product,
    Sum,
    exp,
    functions,
    ln,
    reals,
    size,
)
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems.sums import sum_bounds_terms, sum_linear, sum_monotone

n = size("n")
u, v, t = reals("u v t")
a, b, f = functions("a b f")


@proved(claim=Eq(ln(1), 0), example={}, twin=Twin(Eq(ln(1), 1)))
def ln_one(p: Proof) -> Hint:
    """ln 1 is 0."""
    return p.use(ln_product, u=1, v=1)


@proved(
    given=[u > 0, v > 0],
    claim=Eq(ln(u / v), ln(u) - ln(v)),
    example={"u": 2, "v": 3},
    twin=Twin(Eq(ln(u / v), ln(u) / ln(v))),
)
def ln_quotient(p: Proof) -> Hint:
    """The logarithm of a quotient is the difference of the logarithms."""
    return p.use(ln_product, u=u / v, v=v), p.have(Eq(u / v * v, u))


@proved(
    given=[u > 0, v > 0],
    claim=And(Eq(u < v, ln(u) < ln(v)), Eq(v < u, ln(v) < ln(u))),
    example={"u": 2, "v": 3},
    twin=Twin(Eq(u < v, ln(v) < ln(u))),
)
def ln_increasing(p: Proof) -> Hint:
    """ln is strictly increasing."""
    return [
        p.have(
            Implies(low < high, ln(low) < ln(high)),
            p.use(ln_quotient, u=low, v=high),
            p.use(ln_bound, u=low / high),
        )
        for low, high in [(u, v), (v, u)]
    ]


@proved(given=[u > 0], claim=Eq(exp(ln(u)), u), example={"u": 2}, twin=Twin(Eq(exp(u), u)))
def exp_ln(p: Proof) -> Hint:
    """exp undoes ln."""
    positive = p.use(exp_positive, u=ln(u))
    return p.use(ln_exp, u=ln(u)), p.use(ln_increasing, positive, v=exp(ln(u)))


@proved(claim=Eq(exp(0), 1), example={}, twin=Twin(Eq(exp(0), 0)))
def exp_zero(p: Proof) -> Hint:
    """exp 0 is 1."""
    return p.use(exp_ln, u=1), p.use(ln_one)


@proved(
    given=[u <= v],
    claim=And(exp(u) > 0, exp(u) <= exp(v)),
    example={"u": -1, "v": 2},
    twin=Twin(exp(u) < exp(v), u=0, v=0),
)
def exp_monotone(p: Proof) -> Hint:
    """exp is positive and monotone."""
    positive = p.use(exp_positive, u=u), p.use(exp_positive, u=v)
    order = p.use(ln_increasing, positive, u=exp(u), v=exp(v))
    return positive, order, p.use(ln_exp, u=u), p.use(ln_exp, u=v)


@proved(
    given=[All(n, lambda i: f(i) > 0)],
    claim=And(Product(n, f) > 0, Eq(ln(Product(n, f)), Sum(n, lambda i: ln(f(i))))),
    example={"n": 2, "f": [2, 3]},
    twin=Twin(Eq(ln(Sum(n, f)), Sum(n, lambda i: ln(f(i))))),
)
def ln_of_product(p: Proof) -> Hint:
    """The logarithm of a finite product is the sum of the logarithms."""
    return p.induct(
        n,
        lambda k: And(Product(k, f) > 0, Eq(ln(Product(k, f)), Sum(k, lambda i: ln(f(i))))),
        p.use(ln_one),
        step=lambda i, _: p.use(ln_product, u=Product(i, f), v=f(i)),
    )


@proved(
    given=[u >= 0, v >= 0, Implies(u > 0, v > 0), t > 0],
    claim=(ln(t) + 1) * u - t * v <= u * ln(u / v),
    example={"u": 2, "v": 3, "t": 5},
    twin=Twin(without=v >= 0, u=0, v=-1),
)
def ln_tangent(p: Proof) -> Hint:
    """u·ln(u/v) lies above each of its tangent planes."""
    with p.case(u > 0):
        ratio = p.have(And(u / v > 0, t / (u / v) > 0))
        quotient = p.use(ln_quotient, ratio, u=t, v=u / v)
        bound = p.have(
            ln(t) - ln(u / v) + 1 <= t / (u / v), quotient, p.use(ln_bound, ratio, u=t / (u / v))
        )
        cancel = p.have(Eq(u * (t / (u / v)), t * v))
        scaled = p.have(u * (ln(t) - ln(u / v) + 1) <= u * (t / (u / v)), bound)
        positive = p.have(p.claim, scaled, cancel)
    return positive, p.have(Implies(Eq(u, 0), p.claim))


def _term(i: Term) -> Term:
    return a(i) * ln(a(i) / b(i))


A, B, divergence = Sum(n, a), Sum(n, b), Sum(n, _term)
weights = [
    All(n, lambda i: And(a(i) >= 0, b(i) >= 0)),
    All(n, lambda i: Implies(a(i) > 0, b(i) > 0)),
]


@proved(
    given=weights,
    claim=And(Implies(A > 0, B > 0), A * ln(A / B) <= divergence),
    example={"n": 4, "a": [0, 0, 1, 3], "b": [0, 1, 2, 1]},
    twin=Twin(divergence <= A * ln(A / B)),
)
def log_sum(p: Proof) -> Hint:
    """The log-sum inequality. Terms may be zero, and 0·ln 0 is 0."""
    signs = p.termwise(And(A >= 0, B >= 0, Implies(A > 0, B > 0)))
    with p.case(Eq(A, 0)):
        zero = p.termwise(Eq(divergence, 0), p.use(sum_bounds_terms, n=n, f=a))
    with p.case(A > 0):
        ratio = p.have(And(A / B > 0, Eq(A / B * B, A)), signs)
        with p.each(n) as i:
            tangent = p.use(ln_tangent, ratio, u=a(i), v=b(i), t=A / B)
        slopes = {"a": ln(A / B) + 1, "b": 0 - A / B}
        linear = p.use(sum_linear, n=n, f=a, g=b, **slopes)
        below = p.use(
            sum_monotone, tangent, n=n, f=lambda i: slopes["a"] * a(i) + slopes["b"] * b(i), g=_term
        )
        positive = p.have(A * ln(A / B) <= divergence, ratio, linear, below)
    return signs, zero, positive


@proved(
    given=[*weights, Eq(A, 1), B <= 1],
    claim=divergence >= 0,
    example={"n": 3, "a": [0, "1/2", "1/2"], "b": ["1/4", "1/4", "1/2"]},
    twin=Twin(without=B <= 1, b=[1, 1, 1]),
)
def gibbs(p: Proof) -> Hint:
    """Gibbs' inequality: the Kullback-Leibler divergence is never negative."""
    bound = p.use(log_sum)
    positive = p.have(B > 0, bound)
    quotient = p.use(ln_quotient, positive, u=A, v=B)
    return bound, p.have(ln(A / B) >= 0, quotient, p.use(ln_bound, positive, u=B), p.use(ln_one))
