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

from emverify.proofs.kernel.definitions import clause
from emverify.proofs.kernel.terms import BOOL, FOLDS, NAT, Bound, ProofError, Symbol, Term

UNKNOWN = arb("nan")
Value = Any  # a truth value or None, or a number of any system with + − · /: exact, ball or `Ratio`
Values = Mapping[str, Any]
Indices = tuple[int, ...]
Cell = tuple[Symbol, Indices]


class Structure:
    """Values for symbols, by name: a number, a fraction as a string, nested lists or a function.

    The equations of `where`, ∀i: f(i) = …, give the values of further symbols, in any order.
    """

    def __init__(self, values: Values, where: Iterable[Term] = ()) -> None:
        self._values = values
        self._cells: dict[Cell, Value] = {}
        self._lines: dict[Symbol, list[Term]] = {}  # of the symbols whose cells are not listed yet
        self._waiting: dict[Cell, tuple[Term, Indices]] = {}  # listed, and not yet evaluated
        for line in where:
            self._lines.setdefault(clause(line).symbol, []).append(line)
        for symbol in list(self._lines):
            self._list_cells(symbol)
            for defined, args in list(self._waiting):
                self.cell(defined, *args)

    def truth(self, formula: Term) -> bool | None:
        """Whether a formula holds, or None if that is left open."""
        truth: bool | None = self(formula)
        return truth

    def __call__(self, t: Term, indices: Indices = ()) -> Value:
        op = t.op
        if isinstance(op, Bound):
            return indices[op.depth]
        if isinstance(op, Symbol):
            return self.cell(op, *[self(arg, indices) for arg in t.args])
        if isinstance(op, int):
            return op
        if op in FOLDS:
            terms = (self(t.args[1], (i, *indices)) for i in range(self(t.args[0], indices)))
            return reduce(_FOLDS[op][0], terms, _FOLDS[op][1])
        if op == "ite":
            condition = self(t.args[0], indices)
            return UNKNOWN if condition is None else self(t.args[1 if condition else 2], indices)
        if op in ("=>", "and"):
            guard = self(t.args[0], indices)  # if it is false, what it guards may have no value
            return _OPERATORS[op](guard, None if guard is False else self(t.args[1], indices))
        return _OPERATORS[op](*[self(arg, indices) for arg in t.args])

    def cell(self, symbol: Symbol, *args: int) -> Value:
        """The value of symbol(args)."""
        cell = symbol, args
        if cell not in self._cells:
            self._list_cells(symbol)
            value = self(*self._waiting.pop(cell)) if cell in self._waiting else self._given(*cell)
            self._cells[cell] = _checked(symbol, value)
        return self._cells[cell]

    def _given(self, symbol: Symbol, args: Indices) -> Value:
        try:
            value = self._values[symbol.name]
            return value(*args) if callable(value) else reduce(operator.getitem, args, value)
        except (LookupError, TypeError):
            raise ProofError(f"the example has no value for {symbol(*args)}") from None

    def _list_cells(self, symbol: Symbol) -> None:
        for equation, indices in self.instances(self._lines.pop(symbol, ())):
            left, right = equation.args
            cell = symbol, tuple(self(arg, indices) for arg in left.args)
            if cell in self._waiting:
                raise ProofError(f"{symbol} is defined twice")
            if symbol.name in self._values:
                raise ProofError(f"{symbol} is defined twice: by `where`, and in the example")
            self._waiting[cell] = right, indices

    def sides(self, equations: Iterable[Term]) -> Iterator[tuple[Value, Value]]:
        """The values of both sides of each instance of each ∀i: a = b."""
        for equation, indices in self.instances(equations):
            if equation.op != "=":
                raise ProofError("an equation has the form ∀i: a = b")
            yield self(equation.args[0], indices), self(equation.args[1], indices)

    def instances(
        self, formulas: Iterable[Term], indices: Indices = ()
    ) -> Iterator[tuple[Term, Indices]]:
        """What stands under each formula's ∀, with each value of the indices."""
        for formula in formulas:
            if formula.op == "all":
                for i in range(self(formula.args[0], indices)):
                    yield from self.instances(formula.args[1:], (i, *indices))
            else:
                yield formula, indices


def _checked(symbol: Symbol, value: Value) -> Value:
    """The value as an exact number of the symbol's sort."""
    if type(value) is int and value >= 0 and symbol.sort is not BOOL:
        return value
    if isinstance(value, str | Fraction):
        return _checked(symbol, fmpq(*Fraction(value).as_integer_ratio()))
    if isinstance(value, float):
        raise ProofError(f"{symbol} cannot be the float {value}: write a fraction, as in '1/2'")
    if value is None and symbol.sort is BOOL:
        return None
    if isinstance(value, bool) != (symbol.sort is BOOL) or isinstance(value, list | tuple):
        raise ProofError(f"{symbol.name} cannot be {value!r}")
    if symbol.sort is NAT:
        raise ProofError(f"{symbol.name} must be a natural number, not {value!r}")
    return value


def _decided(holds: bool, fails: bool) -> bool | None:
    return True if holds else False if fails else None


def _not(a: bool | None) -> bool | None:
    return _decided(a is False, a is True)


def _and(a: bool | None, b: bool | None) -> bool | None:
    return _decided(a is True and b is True, a is False or b is False)


def _equal(a: Value, b: Value) -> bool | None:
    return None if a is None or b is None else _decided(a == b, a != b)


def _times(a: Value, b: Value) -> Value:
    return 0 if a == 0 or b == 0 else a * b


def _over(a: Value, b: Value) -> Value:
    return UNKNOWN if b == 0 else (fmpq(a) if isinstance(a, int) else a) / b


def _larger(a: Value, b: Value) -> Value:
    return a if a >= b else b if b >= a else UNKNOWN


_OPERATORS: dict[object, Callable[..., Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": _times,
    "/": _over,
    "div": lambda a, b: a // b if b else UNKNOWN,
    "mod": lambda a, b: a % b if b else UNKNOWN,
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
_FOLDS: dict[object, tuple[Callable[[Value, Value], Value], int]] = {
    "sum": (operator.add, 0),
    "product": (_times, 1),
    "max": (_larger, 0),
    "all": (_and, True),
}
