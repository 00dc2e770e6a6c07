"""Cholesky's factor of a symmetric matrix, and its inverse, in every dimension D.

The square root of u is written exp(ln(u)/2). A symmetric matrix is positive definite just if its
pivots are positive.
"""

from functools import partial
from typing import NamedTuple

from emverify.proofs.grades.proved import Twin, exp_positive, ln_exp, ln_product, proved
from emverify.proofs.kernel.terms import Term
from emverify.proofs.notation import All, And, Eq, If, Implies, Sum, exp, functions, ln, reals, size
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems.logarithms import ln_increasing
from emverify.proofs.theorems.m_step import Pairs, Table
from emverify.proofs.theorems.nested_sums import with_length
from emverify.proofs.theorems.numbering import rewritten

D, k = size("D", "abd"), size("k")
S, C, new_U = functions("S C U′", 2)
pivot, f = functions("pivot f")
(u,) = reals("u")


def each_entry(formula: Pairs) -> Term:
    return All(D, lambda a: All(D, partial(formula, a)))


def dot(left: Table, right: Table, length: Term = D) -> Term:
    return Sum(length, lambda b: left(b) * right(b))


def column(matrix: Pairs, b: Term) -> Table:
    return lambda a: matrix(a, b)


def triangular(matrix: Pairs) -> Term:
    """Lower triangular, with a positive diagonal."""
    return each_entry(
        lambda a, b: And(Implies(a < b, Eq(matrix(a, b), 0)), Implies(Eq(a, b), matrix(a, b) > 0))
    )


def _root(u: Term) -> Term:
    return exp(ln(u) / 2)


class Factors(NamedTuple):
    """A matrix S, its pivots, its factor C, and the inverse of C."""

    S: Pairs
    pivot: Table
    C: Pairs
    inverse: Pairs

    def rows(self, a: Term, b: Term, length: Term = D) -> Term:
        return dot(partial(self.C, a), partial(self.C, b), length)

    def tail(self, a: Term, b: Term) -> Term:
        return Sum(D, lambda d: If(b < d, self.inverse(a, d) * self.C(d, b)))

    def undone(self, a: Term, b: Term) -> Term:
        return dot(partial(self.inverse, a), column(self.C, b))

    def algorithm(self) -> list[Term]:
        S, pivot, C, inverse = self

        def factor(a: Term, b: Term) -> Term:
            return If(Eq(a, b), _root(pivot(b)), (S(a, b) - self.rows(a, b, b)) / C(b, b))

        def solved(a: Term, b: Term) -> Term:
            return (If(Eq(a, b), 1) - self.tail(a, b)) / C(b, b)

        return [
            All(D, lambda b: Eq(pivot(b), S(b, b) - self.rows(b, b, b))),
            each_entry(lambda a, b: Eq(C(a, b), If(b <= a, factor(a, b)))),
            each_entry(lambda a, b: Eq(inverse(a, b), If(b <= a, solved(a, b)))),
        ]

    def definite(self) -> Term:
        return All(D, lambda a: self.pivot(a) > 0)

    def gives_back(self) -> Term:
        return each_entry(lambda a, b: Eq(self.S(a, b), self.rows(a, b)))

    def inverts(self) -> Term:
        return each_entry(lambda a, b: Eq(self.undone(a, b), If(Eq(a, b), 1)))


factors = Factors(S, pivot, C, new_U)
symmetric = each_entry(lambda a, b: Eq(S(a, b), S(b, a)))


@proved(
    given=[u > 0],
    claim=And(_root(u) > 0, Eq(_root(u) ** 2, u)),
    example={"u": 2},
    twin=Twin(Eq(_root(u), u)),
)
def square_root(p: Proof) -> Hint:
    """exp(ln(u)/2) is the square root of u."""
    root, positive = _root(u), p.use(exp_positive, u=ln(u) / 2)
    logs = p.use(ln_product, positive, u=root, v=root), p.use(ln_exp, u=ln(u) / 2)
    return positive, logs, p.use(ln_increasing, positive, u=u, v=root**2)


_zero_after = All(D, lambda a: Implies(k < a, Eq(f(a), 0)))


@proved(
    given=[k < D, _zero_after],
    claim=Eq(Sum(D, f), Sum(k, f) + f(k)),
    example={"D": 3, "k": 1, "f": [1, 2, 0]},
    twin=Twin(without=_zero_after, f=[1, 2, 3]),
)
def sum_cut_short(p: Proof) -> Hint:
    """A sum may stop at its last term that is not 0."""

    def reached(a: Term, _: Step) -> Hint:
        with p.case(Eq(a, k)):
            return rewritten(p, lambda length: Sum(length, f), a, k)

    return p.induct(D, lambda a: Implies(k < a, Eq(Sum(a, f), Sum(k, f) + f(k))), step=reached)


@proved(
    given=[symmetric, factors.definite()],
    where=factors.algorithm()[:2],
    claim=And(triangular(C), factors.gives_back()),
    example={"D": 2, "S": [[1, 2], [2, 7]]},
    twin=Twin(without=symmetric, S=[[1, 0], [2, 7]]),
)
def cholesky_factor(p: Proof) -> Hint:
    """A symmetric matrix with positive pivots is C·Cᵀ, for a triangular C."""
    with p.each(D) as b:
        root = p.use(square_root, u=pivot(b))
        diagonal = p.have(And(C(b, b) > 0, Eq(C(b, b) ** 2, pivot(b))), root)
    shape = p.have(triangular(C), diagonal)
    with p.each(D) as a, p.each(D) as b, p.case(b <= a):
        before = factors.rows(a, b, b)
        cut = p.use(sum_cut_short, shape, k=b, f=lambda d: C(a, d) * C(b, d))
        last = Eq(C(a, b) * C(b, b), S(a, b) - before)
        with p.case(Eq(a, b)):
            same = rewritten(p, lambda row: factors.rows(row, b, b), a, b)
            on = p.have(last, same, diagonal)
        with p.case(b < a):
            entry = p.have(And(Eq(C(a, b), (S(a, b) - before) / C(b, b)), C(b, b) > 0), diagonal)
            below = p.combine(last, entry)
        lower = p.combine(Eq(S(a, b), factors.rows(a, b)), cut, on, below, p.have(b <= a))
    with p.each(D) as a, p.each(D) as b:
        return shape, lower, p.termwise(Eq(factors.rows(a, b), factors.rows(b, a)))


@proved(
    given=[triangular(C)],
    where=factors.algorithm()[2:],
    claim=And(triangular(new_U), factors.inverts()),
    example={"D": 2, "C": [[1, 0], [2, 3]]},
    twin=Twin(without=triangular(C), C=[[1, 1], [2, 3]]),
)
def triangular_inverse(p: Proof) -> Hint:
    """Back substitution gives the inverse of a triangular matrix, which is triangular too."""
    with p.each(D) as a, p.each(D) as b:
        tail, own, undone = factors.tail(a, b), new_U(a, b) * C(b, b), factors.undone(a, b)
        upper = p.have(All(D, lambda d: Implies(a < d, Eq(new_U(a, d), 0))))
        split = p.induct(
            D, lambda d: Eq(with_length(undone, d), If(b < d, own) + with_length(tail, d))
        )
        empty = p.termwise(Implies(a <= b, Eq(tail, 0)), upper)
        solved = Eq(new_U(a, b), If(b <= a, (If(Eq(a, b), 1) - tail) / C(b, b)))
        known = p.have(And(solved, C(b, b) > 0, b < D))
        product = p.combine(Eq(undone, If(Eq(a, b), 1)), split, empty, known)
        return product, upper, p.combine(Implies(Eq(a, b), new_U(a, b) > 0), empty, known)
