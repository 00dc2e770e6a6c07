"""The M-step of a Gaussian in one dimension.

Point i < n has the value x(i) and the weight r(i) ≥ 0. The parameters with a prime are the
estimates, and those without are any rival's. Nothing depends on the value of π.
"""

from emverify.proofs.grades.proved import Twin, exp_positive, ln_bound, ln_exp, proved
from emverify.proofs.kernel.terms import Term
from emverify.proofs.notation import (
    All,
    And,
    Eq,
    Implies,
    Sum,
    exp,
    functions,
    ln,
    reals,
    size,
)
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems.logarithms import ln_quotient
from emverify.proofs.theorems.m_step import Table
from emverify.proofs.theorems.nested_sums import Named, sides

n = size("n")
r, value, y = functions("r x y")
N, u, z, pi, shift = reals("N u z π δ")
mean, new_mean, variance, new_variance = reals("μ μ′ v v′")


def weighted(f: Table, weight: Table = r) -> Term:
    return Sum(n, lambda i: weight(i) * f(i))


def fit(f: Table, weight: Table = r) -> Term:
    """The weighted log-likelihood of the masses or densities f."""
    return weighted(lambda i: ln(f(i)), weight)


def allows(f: Table, weight: Table = r) -> Term:
    return All(n, lambda i: Implies(weight(i) > 0, f(i) > 0))


def improves(old: Table, new: Table, weight: Table = r) -> Term:
    return And(allows(new, weight), fit(old, weight) <= fit(new, weight))


weights = [All(n, lambda i: r(i) >= 0), N > 0]
total = Eq(N, Sum(n, r))
sample = {"n": 3, "r": [1, 0, "1/2"]}


@proved(
    given=[u >= 0, z >= 0, Implies(z > 0, u > 0)],
    claim=z * ln(u) - u <= z * ln(z) - z,
    example={"u": 2, "z": 3},
    twin=Twin(without=u >= 0, u=-1, z=0),
)
def ln_peak(p: Proof) -> Hint:
    """z·ln u − u is largest at u = z."""
    with p.case(z > 0):
        quotient, bound = p.use(ln_quotient, u=u, v=z), p.use(ln_bound, u=u / z)
        scaled = p.have(z * (ln(u) - ln(z)) <= z * (u / z - 1), quotient, bound)
        return p.combine(z * ln(u) - u <= z * ln(z) - z, scaled, p.have(Eq(z * (u / z), u)))


_about_zero = weighted(lambda i: y(i) ** 2)
_shifted = weighted(lambda i: (y(i) + shift) ** 2)


@proved(
    given=[weights[0], Eq(weighted(y), 0)],
    claim=_about_zero <= _shifted,
    example={**sample, "y": [1, 5, -2], "δ": 3},
    twin=Twin(without=Eq(weighted(y), 0), y=[-3, 5, -3]),
)
def mean_minimises_squares(p: Proof) -> Hint:
    """Weighted squared distances are least about the weighted mean."""
    expanded = _about_zero + 2 * shift * weighted(y) + shift**2 * Sum(n, r)
    return p.termwise(Eq(_shifted, expanded)), p.termwise(Sum(n, r) >= 0)


def _gaussian_exponent(x: Term, mean: Term, variance: Term) -> Term:
    return -(ln(2 * pi) + ln(variance) + (x - mean) ** 2 / variance) / 2


def gaussian(x: Term, mean: Term, variance: Term) -> Term:
    return exp(_gaussian_exponent(x, mean, variance))


def spread(about: Term, x: Table = value, weight: Table = r) -> Term:
    return weighted(lambda i: (x(i) - about) ** 2, weight)


def _gaussians(mean: Term, variance: Term) -> Table:
    return lambda i: gaussian(value(i), mean, variance)


def _gaussian_fit(p: Proof, mean: Term, variance: Term) -> Step:
    """−2·v·(the log-likelihood + N·(ln 2π + ln v)/2) is the spread about the mean."""
    constant = ln(2 * pi) + ln(variance)
    with p.each(n) as i:
        exponent, distance = _gaussian_exponent(value(i), mean, variance), (value(i) - mean) ** 2
        excess = variance * (2 * ln(exp(exponent)) + constant) + distance
        point = p.combine(Eq(excess, 0), p.use(ln_exp, u=exponent), p.have(variance > 0))
        term = p.combine(Eq(r(i) * excess, 0), point)
    whole = 2 * fit(_gaussians(mean, variance)) + constant * Sum(n, r)
    return p.termwise(Eq(variance * whole + spread(mean), 0), term)


@proved(
    given=[*weights, variance > 0, new_variance > 0],
    where=[total, Eq(new_mean, weighted(value) / N), Eq(new_variance, spread(new_mean) / N)],
    claim=improves(_gaussians(mean, variance), _gaussians(new_mean, new_variance)),
    example={**sample, "x": [1, 7, 4], "μ": 1, "v": 3, "π": "22/7"},
    twin=Twin(
        fit(_gaussians(mean, variance)) <= fit(_gaussians(new_mean, spread(new_mean) / (N - 1))),
        μ=2,
    ),
)
def gaussian_m_step(p: Proof) -> Hint:
    """No Gaussian fits weighted points better than their mean and their variance about it do.

    That variance must be positive: otherwise the likelihood has no maximum.
    """
    sums = p.have(And(Eq(weighted(value), N * new_mean), Eq(spread(new_mean), N * new_variance)))
    centred = weighted(lambda i: value(i) - new_mean)
    balance = p.termwise(Eq(centred, weighted(value) - new_mean * Sum(n, r)))
    centre: Named = {"y": lambda i: value(i) - new_mean, "δ": new_mean - mean}
    least = p.use(mean_minimises_squares, balance, sums, **centre)
    same = p.termwise(Eq(sides(least)[1], spread(mean)))
    wider = p.combine(N * new_variance <= spread(mean), sums, least, same)
    signs = p.have(And(Eq(N, Sum(n, r)), N > 0, variance > 0, new_variance > 0))
    peak = p.use(ln_peak, u=new_variance, z=variance)
    scaled = p.combine(N * sides(peak)[0] <= N * sides(peak)[1], peak, signs)
    old, new = fit(_gaussians(mean, variance)), fit(_gaussians(new_mean, new_variance))
    top = -N * (ln(2 * pi) + ln(new_variance) + 1)
    below = p.combine(
        variance * (2 * old) <= variance * top,
        _gaussian_fit(p, mean, variance),
        wider,
        scaled,
        signs,
    )
    at = _gaussian_fit(p, new_mean, new_variance)
    reached = p.combine(Eq(new_variance * (2 * new), new_variance * top), at, sums, signs)
    fits = p.combine(2 * old <= top, below, signs), p.combine(Eq(2 * new, top), reached, signs)
    with p.each(n) as i:
        positive = p.use(exp_positive, u=_gaussian_exponent(value(i), new_mean, new_variance))
    return positive, p.combine(old <= new, *fits)
