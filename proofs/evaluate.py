"""The value of a term in a finite structure, found without z3.

Rationals stay exact, and ln and exp give balls. x/0 and ln 0 are unknown, though 0 times them is
0. A formula is True, False, or None when the balls or the unknowns leave it open.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import reduce
from typing import Any

from flint import arb, fmpq

from emverify.proofs.kernel.terms import BOOL, FOLDS, NAT, Bound, ProofError, Symbol, Term

UNKNOWN = arb("nan")


class Structure:
    """Values for symbols, by name: a number, a fraction as a string, nested lists or a function.

    Each equation of `where`, ∀i: f(i) = …, fills in the values of f that are not there yet.
    """

    def __init__(self, values: Mapping[str, Any], where: Iterable[Term] = ()) -> None:
        self._values = values
        self._cells: dict[tuple[Symbol, tuple[int, ...]], Any] = {}
        for instance in self._instances(where):
            self._define(*instance)

    def __call__(self, t: Term, indices: tuple[int, ...] = ()) -> Any:
        op = t.op
        if isinstance(op, int):
            return op
        if isinstance(op, Bound):
            return indices[op.depth]
        if op in FOLDS:
            terms = (self(t.args[1], (i, *indices)) for i in range(self(t.args[0], indices)))
            return reduce(_FOLDS[op][0], terms, _FOLDS[op][1])
        if op == "ite":
            condition = self(t.args[0], indices)
            return UNKNOWN if condition is None else self(t.args[1 if condition else 2], indices)
        args = tuple(self(arg, indices) for arg in t.args)
        return self.cell(op, *args) if isinstance(op, Symbol) else _OPERATORS[op](*args)

    def cell(self, symbol: Symbol, *args: int) -> Any:
        """The value of symbol(args)."""
        if (symbol, args) not in self._cells:
            self._cells[symbol, args] = _checked(symbol, self._given(symbol, args))
        return self._cells[symbol, args]

    def _given(self, symbol: Symbol, args: tuple[int, ...]) -> Any:
        try:
            value = self._values[symbol.name]
            return value(*args) if callable(value) else reduce(operator.getitem, args, value)
        except LookupError:
            raise ProofError(f"no value for {symbol.name} at {args}") from None

    def sides(self, equations: Iterable[Term]) -> Iterator[tuple[Any, Any]]:
        """The values of both sides of each instance of each ∀i: a = b."""
        return ((self(a, at), self(b, at)) for a, b, at in self._instances(equations))

    def _instances(
        self, equations: Iterable[Term], indices: tuple[int, ...] = ()
    ) -> Iterator[tuple[Term, Term, tuple[int, ...]]]:
        for equation in equations:
            if equation.op == "all":
                for i in range(self(equation.args[0], indices)):
                    yield from self._instances(equation.args[1:], (i, *indices))
            elif equation.op == "=":
                yield equation.args[0], equation.args[1], indices
            else:
                raise ProofError("an equation has the form ∀i: a = b")

    def _define(self, left: Term, right: Term, indices: tuple[int, ...]) -> None:
        if not isinstance(left.op, Symbol):
            raise ProofError("a definition has the form ∀i: f(i) = …")
        cell, value = (left.op, tuple(self(a, indices) for a in left.args)), self(right, indices)
        if cell in self._cells or left.op.name in self._values:
            raise ProofError(f"{left.op.name} is defined twice")
        self._cells[cell] = _checked(left.op, value)


def _checked(symbol: Symbol, value: Any) -> Any:
    """The value as an exact number of the symbol's sort."""
    if isinstance(value, str | Fraction):
        return _checked(symbol, fmpq(*Fraction(value).as_integer_ratio()))
    natural = type(value) is int and value >= 0
    if isinstance(value, bool) != (symbol.sort is BOOL) or isinstance(value, float):
        raise ProofError(f"{symbol.name} cannot be {value!r}")
    if symbol.sort is NAT and not natural:
        raise ProofError(f"{symbol.name} must be a natural number, not {value!r}")
    return value


def _decided(holds: bool, fails: bool) -> bool | None:
    return True if holds else False if fails else None


def _not(a: bool | None) -> bool | None:
    return _decided(a is False, a is True)


def _and(a: bool | None, b: bool | None) -> bool | None:
    return _decided(a is True and b is True, a is False or b is False)


def _equal(a: Any, b: Any) -> bool | None:
    return None if a is None or b is None else _decided(a == b, a != b)


def _times(a: Any, b: Any) -> Any:
    return 0 if a == 0 or b == 0 else a * b


def _over(a: Any, b: Any) -> Any:
    return UNKNOWN if b == 0 else (fmpq(a) if isinstance(a, int) else a) / b


def _larger(a: Any, b: Any) -> Any:
    return a if a >= b else b if b >= a else UNKNOWN


_OPERATORS: dict[object, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": _times,
    "/": _over,
    "ln": lambda u: arb(u).log() if u > 0 else UNKNOWN,
    "exp": lambda u: arb(u).exp(),
    "=": _equal,
    "<": lambda a, b: _decided(a < b, a >= b),
    "<=": lambda a, b: _decided(a <= b, a > b),
    "not": _not,
    "and": _and,
    "or": lambda a, b: _not(_and(_not(a), _not(b))),
    "=>": lambda a, b: _not(_and(a, _not(b))),
}
_FOLDS: dict[object, tuple[Callable[[Any, Any], Any], Any]] = {
    "sum": (operator.add, 0),
    "product": (_times, 1),
    "max": (_larger, 0),
    "all": (_and, True),
}
