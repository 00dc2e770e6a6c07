"""Terms over truth values, natural numbers and reals, with sums over ranges of any length.

A term has a value once each of its symbols has one. A fold `(op, n, body)` runs over i < n. Its
index has no name, only a de Bruijn number, so substitution cannot capture it. x/0, and ln x for
x ≤ 0, are reals about which nothing is known: what is proved holds whichever values they have.
Likewise k div 0 and k mod 0 are unknown natural numbers. Equal terms are one object, so `is`
compares them, up to the names of indices.
"""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, reduce

from emverify.proofs.kernel.printing import latex, latex_name, show
from emverify.proofs.kernel.syntax import (
    BOOL,
    FOLDS,
    NAT,
    REAL,
    Bound,
    Declaration,
    Operator,
    ProofError,
    Syntax,
    signature,
)

__all__ = ["BOOL", "FOLDS", "NAT", "REAL", "Bound", "ProofError"]
__all__ += ["Operand", "Symbol", "Template", "Term"]
__all__ += ["bind", "body_at", "index", "make", "substitute", "term"]


class Symbol(Declaration):
    """An unknown. Calling it with its indices, if it has any, gives a term."""

    def __call__(self, *args: Operand) -> Term:
        return make(self, *args)

    def __repr__(self) -> str:
        return self.name

    def _repr_latex_(self) -> str:
        return f"${latex_name(self.name)}$"


@dataclass(frozen=True, eq=False, repr=False)
class Term(Syntax):
    """A formula or a number. Python's operators combine terms, and `a == b` is the equation."""

    symbols: frozenset[Symbol]
    loose: int  # how many folds must surround the term to bind all of its indices

    def __repr__(self) -> str:
        return show(self)

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {latex(self)}$"

    def __bool__(self) -> bool:
        raise ProofError(
            f"“{self}” has no truth value in Python: write And, Or, Not and If "
            "for and, or, not and if, and And(a < b, b < c) for a < b < c"
        )

    __hash__ = object.__hash__

    def __eq__(self, other: Operand) -> Term:  # type: ignore[override]
        return make("=", self, other) if isinstance(other, _NUMBERS) else NotImplemented

    def __ne__(self, other: Operand) -> Term:  # type: ignore[override]
        return make("not", self == other) if isinstance(other, _NUMBERS) else NotImplemented

    def __neg__(self) -> Term:
        return make("-", 0, self)

    def __pow__(self, exponent: Operand) -> Term:
        if isinstance(exponent, int) and exponent < 0:
            return 1 / self**-exponent
        if isinstance(exponent, int) and 0 < exponent <= 8:
            return reduce(Term.__mul__, [self] * exponent)
        if term(exponent).sort is not NAT:
            raise ProofError(f"the power {exponent} is not whole: for x**y write exp(y * ln(x))")
        return make("product", exponent, self)

    def __rpow__(self, base: Operand) -> Term:
        return term(base) ** self

    def __add__(self, other: Operand) -> Term:
        return make("+", self, other)

    def __sub__(self, other: Operand) -> Term:
        return make("-", self, other)

    def __mul__(self, other: Operand) -> Term:
        return make("*", self, other)

    def __truediv__(self, other: Operand) -> Term:
        return make("/", self, other)

    def __floordiv__(self, other: Operand) -> Term:
        return make("div", self, other)

    def __mod__(self, other: Operand) -> Term:
        return make("mod", self, other)

    def __radd__(self, other: Operand) -> Term:
        return make("+", other, self)

    def __rmul__(self, other: Operand) -> Term:
        return make("*", other, self)

    def __rsub__(self, other: Operand) -> Term:
        return make("-", other, self)

    def __rtruediv__(self, other: Operand) -> Term:
        return make("/", other, self)

    def __lt__(self, other: Operand) -> Term:
        return make("<", self, other)

    def __le__(self, other: Operand) -> Term:
        return make("<=", self, other)

    def __gt__(self, other: Operand) -> Term:
        return make("<", other, self)

    def __ge__(self, other: Operand) -> Term:
        return make("<=", other, self)


_NUMBERS = Term, Symbol, numbers.Number
Operand = Term | int | Fraction
Template = tuple[tuple[Symbol, ...], Term]  # a function, as its parameters and its body


def term(value: Operand) -> Term:
    """A term as it is, or the term for a whole number or a fraction."""
    if isinstance(value, Term):
        return value
    if isinstance(value, Symbol):
        raise ProofError(
            f"{value} needs its indices, as in {value}({', '.join('ijkl'[: value.arity])})"
        )
    if isinstance(value, float):
        raise ProofError(f"{value} is a float: write a fraction as Fraction(1, 2), or x / 2")
    if isinstance(value, bool) or not isinstance(value, numbers.Rational):
        raise ProofError(f"{value!r} is not a term, a whole number or a fraction")
    top, bottom = _interned(abs(int(value.numerator)), ()), int(value.denominator)
    size = top if bottom == 1 else top / bottom
    return -size if value < 0 else size


def make(op: str | Symbol | Bound, *args: Operand) -> Term:
    """The term op(args), if it is well sorted."""
    return _interned(op, tuple(map(term, args)))


@cache
def _interned(op: Operator, args: tuple[Term, ...]) -> Term:
    sort = signature(op, args)[-1]
    symbols = frozenset([op] if isinstance(op, Symbol) else []).union(*(a.symbols for a in args))
    loose = [op.depth + 1] if isinstance(op, Bound) else [arg.loose for arg in args]
    if op in FOLDS:
        loose[1] -= 1
    return Term(op, args, sort, symbols, max(loose, default=0))


def index(name: str = "i") -> Symbol:
    """A natural number that no existing term mentions."""
    return Symbol(name, NAT)


def bind(op: str, size: Operand, i: Symbol, body: Operand) -> Term:
    """The fold of `body` over i < size."""
    return make(op, size, _closed(term(body), i(), 0))


def body_at(fold: Term, i: Operand) -> Term:
    """The body of a fold, with `i` for its index."""
    if fold.op not in FOLDS or fold.loose or term(i).loose or term(i).sort is not NAT:
        raise ProofError("a fold is opened at a natural number")
    return _opened(fold.args[1], term(i), 0)


def _closed(t: Term, i: Term, depth: int) -> Term:
    """Put the index of the fold that lies `depth` folds out in the place of the symbol i."""
    if t.symbols.isdisjoint(i.symbols):
        return t
    return make(Bound(depth)) if t is i else _mapped(_closed, t, i, depth)


def _opened(t: Term, i: Term, depth: int) -> Term:
    """The reverse: put i in the place of that index, which is the outermost one in the term."""
    if t.loose <= depth:
        return t
    return i if isinstance(t.op, Bound) else _mapped(_opened, t, i, depth)


def _mapped(change: Callable[[Term, Term, int], Term], t: Term, i: Term, depth: int) -> Term:
    """Change each argument. The body of a fold lies one fold deeper."""
    if t.op in FOLDS:
        return _interned(t.op, (change(t.args[0], i, depth), change(t.args[1], i, depth + 1)))
    return _interned(t.op, tuple(change(arg, i, depth) for arg in t.args))


def substitute(t: Term, templates: Mapping[Symbol, Template]) -> Term:
    """Replace symbols by terms, and function symbols by functions, all at once."""
    if t.symbols.isdisjoint(templates):
        return t
    if t.op in FOLDS:
        i = index()
        size, body = substitute(t.args[0], templates), substitute(body_at(t, i()), templates)
        return bind(str(t.op), size, i, body)
    args = tuple(substitute(arg, templates) for arg in t.args)
    if isinstance(t.op, Symbol) and t.op in templates:
        parameters, body = templates[t.op]
        return substitute(body, {p: ((), a) for p, a in zip(parameters, args, strict=True)})
    return _interned(t.op, args)
