"""Picking out one term, and working inside sums of sums."""

from collections.abc import Callable
from functools import partial

from emverify.proofs.evaluate import Values
from emverify.proofs.grades.proved import Twin, ln_product, proved
from emverify.proofs.kernel.terms import Operand, Term, bind, body_at, index, make
from emverify.proofs.notation import (
    All,
    And,
    Eq,
    If,
    Implies,
    Max,
    Product,
    Sum,
    functions,
    ln,
    reals,
    size,
)
from emverify.proofs.tactics import Hint, Proof, Step, Value
from emverify.proofs.theorems.logarithms import ln_of_product, ln_quotient, log_sum
from emverify.proofs.theorems.m_step import Table
from emverify.proofs.theorems.sums import product_positive, sum_bounds_terms, sum_exchange

n, m, k = size("n"), size("m", "jl"), size("k")
a, b, c, d = reals("a b c d")
f, g = functions("f g")
(h,) = functions("h", 2)
Named = dict[str, Value]  # values for some symbols of a lemma
f_nonnegative = All(n, lambda i: f(i) >= 0)


def without(hypothesis: Term, changes: Values) -> Twin:
    """A twin that lacks a hypothesis, for changes to symbols whose names are not Python's."""
    return Twin(without=hypothesis, **changes)


def for_all(length: Term, formulas: Callable[[Term], list[Term]]) -> list[Term]:
    """Each of some formulas about an index, for all of its values."""
    i = index()
    return [bind("all", length, i, formula) for formula in formulas(i())]


def sides(step: Step) -> tuple[Term, ...]:
    """The two sides of the equation or the inequality that a step shows."""
    return step.claim.args


def operands(t: Term) -> list[Term]:
    """a, b and c, for a + b + c or for "a and b and c"."""
    rest, last = t.args
    return [*operands(rest), last] if rest.op == t.op else [rest, last]


def with_length(fold: Term, length: Term) -> Term:
    """A sum or a product of the same terms over another range."""
    return make(str(fold.op), length, fold.args[1])


def terms_within(p: Proof, total: Term, *hints: Hint) -> Hint:
    """`sum_bounds_terms` at each level of a sum of sums. The hints give the signs of the terms."""
    with p.each(total.args[0]) as i:
        part = body_at(total, i)
        inner = terms_within(p, part, hints) if part.op == "sum" else ()
    return inner, p.use(sum_bounds_terms, inner, hints, n=total.args[0], f=partial(body_at, total))


@proved(
    given=[Eq(a, b), Eq(c, d)],
    claim=Eq(a * c, b * d),
    example={"a": 2, "b": 2, "c": 3, "d": 3},
    twin=Twin(Eq(a * b, c * d)),
)
def equal_factors(p: Proof) -> Hint:
    """Equal factors give equal products."""
    return ()


def multiplied(p: Proof, left: Step, right: Step) -> Step:
    """The product of two equations. It spares z3 a search where the factors are large."""
    factors = dict(zip("abcd", [*sides(left), *sides(right)], strict=True))
    return p.use(equal_factors, left, right, **factors)


def times(p: Proof, equation: Step, factor: Term) -> Step:
    """Both sides of an equation, times a factor."""
    return multiplied(p, p.combine(Eq(factor, factor)), equation)


@proved(
    given=[All(n, lambda i: Eq(f(i), a * g(i)))],
    claim=Eq(Sum(n, f), a * Sum(n, g)),
    example={"n": 2, "a": 2, "f": [2, 6], "g": [1, 3]},
    twin=Twin(Eq(Sum(n, f), a + Sum(n, g))),
)
def sum_scaled(p: Proof) -> Hint:
    """A common factor comes out of a sum."""
    return p.termwise(p.claim)


def factor_out(p: Proof, total: Term, factor: Term, rest: Term, *hints: Hint) -> Step:
    """total = factor·rest, for two sums, or sums of sums, whose terms the hints relate that way."""
    with p.each(total.args[0]) as i:
        parts = body_at(total, i), body_at(rest, i)
        nested = all(part.op == "sum" for part in parts)
        inner = factor_out(p, parts[0], factor, parts[1], hints) if nested else hints
    terms = {"f": partial(body_at, total), "g": partial(body_at, rest)}
    return p.use(sum_scaled, inner, n=total.args[0], a=factor, **terms)


def only(p: Proof, total: Term, j: Term, value: Operand, *hints: Hint) -> Step:
    """total = value, if the hints say that term j is that value, and each other term is 0."""
    found = p.induct(total.args[0], lambda k: Eq(with_length(total, k), If(j < k, value)), hints)
    return p.have(Eq(total, value), found, hints)


def _picked(length: Term) -> Term:
    return Sum(length, lambda i: If(Eq(k, i), a) * g(i))


@proved(
    given=[k < n],
    claim=Eq(_picked(n), a * g(k)),
    example={"n": 2, "k": 1, "a": 2, "g": [3, 5, 7]},
    twin=Twin(without=k < n, k=2),
)
def sum_single(p: Proof) -> Hint:
    """An indicator picks one term out of a sum."""
    return p.induct(n, lambda i: Eq(_picked(i), If(k < i, a * g(k))))


def _row(i: Term) -> Term:
    return Sum(m, lambda j: h(i, j) * g(j))


def _column(j: Term) -> Term:
    return Sum(n, lambda i: h(i, j))


@proved(
    given=[All(n, lambda i: Eq(_row(i), f(i)))],
    claim=Eq(Sum(m, lambda j: _column(j) * g(j)), Sum(n, f)),
    example={"n": 2, "m": 2, "h": [[1, 2], [3, 4]], "g": [1, 2], "f": [5, 11]},
    twin=Twin(Eq(Sum(m, _column), Sum(n, f))),
)
def sum_pooled(p: Proof) -> Hint:
    """The product of g with a sum of vectors is the sum of its products with each."""
    exchange = p.use(sum_exchange, n=n, m=m, h=lambda i, j: h(i, j) * g(j))
    by_rows, by_columns = sides(exchange)
    with p.each(m) as j:
        column = p.termwise(Eq(_column(j) * g(j), Sum(n, lambda i: h(i, j) * g(j))))
    left = p.termwise(Eq(p.claim.args[0], by_columns), column)
    return left, exchange, p.termwise(Eq(by_rows, Sum(n, f)))


def others(length: Term, factor: Table, left_out: Term) -> Term:
    """The product of all the factors but one."""
    return Product(length, lambda i: If(Eq(i, left_out), 1, factor(i)))


@proved(
    given=[k < n],
    claim=Eq(others(n, f, k) * f(k), Product(n, f)),
    example={"n": 2, "k": 1, "f": [2, 3, 5]},
    twin=Twin(without=k < n, k=2),
)
def product_split(p: Proof) -> Hint:
    """A product is one of its factors times the others."""
    return p.induct(n, lambda i: Eq(others(i, f, k) * If(k < i, f(k), 1), Product(i, f)))


_weight = a * Product(n, f)


@proved(
    given=[a >= 0, f_nonnegative],
    claim=And(
        _weight >= 0,
        Eq(_weight > 0, And(a > 0, All(n, lambda i: f(i) > 0))),
        Implies(_weight > 0, Eq(ln(_weight), ln(a) + Sum(n, lambda i: ln(f(i))))),
    ),
    example={"n": 2, "a": "1/2", "f": [2, 3]},
    twin=Twin(Eq(_weight > 0, a > 0), f=[2, 0]),
)
def weighted_product(p: Proof) -> Hint:
    """The sign and the logarithm of a·Π f, which is the form of a rule's weight."""
    factors = p.use(product_positive, n=n, f=f)
    sign = p.have(And(_weight >= 0, Eq(_weight > 0, And(a > 0, Product(n, f) > 0))), factors)
    with p.case(_weight > 0):
        outer = p.use(ln_product, sign, u=a, v=Product(n, f))
        inner = p.use(ln_of_product, sign, factors, n=n, f=f)
    return factors, sign, outer, inner, p.have(p.claim.args[0].args[1], sign, factors)


@proved(
    claim=All(n, lambda i: f(i) <= Max(n, f)),
    example={"n": 2, "f": [1, 2]},
    twin=Twin(All(n, lambda i: f(i) < Max(n, f))),
)
def max_bounds_terms(p: Proof) -> Hint:
    """A maximum is at least each of its terms."""
    with p.each(n) as i:
        return p.induct(n, lambda j: Implies(i < j, f(i) <= Max(j, f)))


_F, _G = Sum(n, f), Sum(n, g)
_gain = Sum(n, lambda i: f(i) * (ln(g(i)) - ln(f(i))))
_same_support = All(n, lambda i: Implies(f(i) > 0, g(i) > 0))


@proved(
    given=[All(n, lambda i: And(f(i) >= 0, g(i) >= 0)), _same_support],
    claim=And(Implies(_F > 0, _G > 0), _gain <= _F * (ln(_G) - ln(_F))),
    example={"n": 3, "f": [0, 1, 3], "g": [1, 2, 1]},
    twin=Twin(_F * (ln(_G) - ln(_F)) <= _gain),
)
def sum_gain(p: Proof) -> Hint:
    """The logarithm of a sum gains at least the weighted mean of what those of its terms gain."""

    def turned(old: Term, new: Term, *hints: Hint) -> Step:
        with p.case(old > 0):
            quotient = p.use(ln_quotient, hints, u=old, v=new)
        return p.have(Eq(old * (ln(new) - ln(old)) + old * ln(old / new), 0), quotient, hints)

    bound = p.use(log_sum, n=n, a=f, b=g)
    with p.each(n) as i:
        term = turned(f(i), g(i))
    divergence = Sum(n, lambda i: f(i) * ln(f(i) / g(i)))
    whole = turned(_F, _G, bound, p.termwise(_F >= 0))
    return p.combine(p.claim, bound, whole, p.termwise(Eq(_gain + divergence, 0), term))
