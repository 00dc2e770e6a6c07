"""Writing terms in Python."""

from collections.abc import Callable, Iterator
from functools import reduce

from emverify.proofs.kernel.printing import latex, show
from emverify.proofs.kernel.terms import (
    BOOL,
    NAT,
    Operand,
    ProofError,
    Symbol,
    Term,
    bind,
    index,
    make,
    term,
)

__all__ = ["BOOL", "NAT", "Operand", "Symbol", "Term", "latex", "make", "show", "subterms", "term"]
__all__ += ["functions", "natural_functions", "reals", "size"]
__all__ += ["All", "Max", "Product", "Sum", "exp", "ln"]
__all__ += ["And", "Eq", "If", "Implies", "Not", "Or"]

Body = Callable[[Term], Operand]


def reals(names: str) -> list[Term]:
    """Unknown real numbers, one for each name."""
    return [Symbol(name)() for name in names.split()]


def functions(names: str, arity: int = 1) -> list[Symbol]:
    """Unknown real functions of `arity` indices, one for each name."""
    return [Symbol(name, arity=arity) for name in names.split()]


def natural_functions(names: str, arity: int = 1) -> list[Symbol]:
    """Unknown functions whose values are natural numbers, and so can be indices and ranges."""
    return [Symbol(name, NAT, arity) for name in names.split()]


def size(name: str, letters: str = "ijkl") -> Term:
    """An unknown natural number. The indices below it are shown with `letters`."""
    return Symbol(name, NAT, letters=letters)()


def _fold(op: str) -> Callable[[Operand, Body], Term]:
    def fold(n: Operand, body: Body) -> Term:
        if not callable(body):
            raise ProofError(f"“{body}” is not a function of the index: write lambda i: …")
        i = index()
        return bind(op, n, i, body(i()))

    return fold


# Sum(n, lambda i: ...) runs over 0 ≤ i < n. Max starts from 0, so it is never negative.
Sum, Product, Max, All = map(_fold, ("sum", "product", "max", "all"))


def Eq(left: Operand, right: Operand) -> Term:
    return make("=", left, right)


def And(*formulas: Term) -> Term:
    return reduce(lambda a, b: make("and", a, b), formulas)


def Or(*formulas: Term) -> Term:
    return reduce(lambda a, b: make("or", a, b), formulas)


def Not(formula: Term) -> Term:
    return make("not", formula)


def Implies(condition: Term, formula: Term) -> Term:
    return make("=>", condition, formula)


def If(condition: Term, then: Operand, otherwise: Operand = 0) -> Term:
    return make("ite", condition, then, otherwise)


def ln(u: Operand) -> Term:
    return make("ln", u)


def exp(u: Operand) -> Term:
    return make("exp", u)


def subterms(t: Term) -> Iterator[Term]:
    """The term and its parts, without looking inside folds."""
    return t.parts(inside_folds=False)
