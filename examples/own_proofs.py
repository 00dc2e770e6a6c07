"""Three theorems for `emverify prove`. The last lacks a hypothesis, and fails."""

from fractions import Fraction

from emverify import proofs
from emverify.proofs.notation import All, Sum, functions, ln, reals, size

n, (x,), (f,) = size("n"), reals("x"), functions("f")
nonnegative = All(n, lambda i: f(i) >= 0)


@proofs.proved(
    claim=Sum(n, lambda i: f(i) * (1 - f(i))) <= n * Fraction(1, 4),
    example={"n": 2, "f": ["1/2", "1/3"]},
    twin=proofs.Twin(Sum(n, lambda i: f(i) * (1 - f(i))) <= n * Fraction(1, 5)),
)
def variance_of_heads(p):
    """The number of heads of n independent coins has a variance of at most n/4."""
    return p.induct(n, lambda k: Sum(k, lambda i: f(i) * (1 - f(i))) <= k * Fraction(1, 4))


@proofs.proved(
    given=[nonnegative, Sum(n, f) == 1],
    claim=Sum(n, lambda i: f(i) ** 2) <= 1,
    example={"n": 2, "f": ["1/4", "3/4"]},
    twin=proofs.Twin(without=nonnegative, f=[-1, 2]),
)
def collision_probability(p):
    """Two draws from one distribution agree with a probability of at most 1."""
    bounds = p.use(proofs.theorem("sum_bounds_terms"))
    with p.each(n) as i:
        smaller = p.have(f(i) ** 2 <= f(i), bounds)
    return p.termwise(Sum(n, lambda i: f(i) ** 2) <= Sum(n, f), smaller)


@proofs.proved(given=[x >= 0], claim=ln(x) < x, example={"x": 2}, twin=proofs.Twin(ln(x) < 0))
def ln_is_below_its_argument(p):
    """ln x is less than x."""
    return p.use(proofs.Axiom("ln_bound"), u=x)
