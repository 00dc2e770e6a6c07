"""Theorems of the grade `identity`: closed forms whose difference is identically zero."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

import sympy

from emverify.formal.models import Model
from emverify.formal.models.labels import shorten
from emverify.proofs.kernel.terms import ProofError
from emverify.proofs.ratios import Field, Ratio, unknowns
from emverify.proofs.results import Result, Theorem


@dataclass(frozen=True)
class Equation:
    """left = right, between two exact expressions or, entry by entry, two tables of them.

    With `rows_of`, it need hold only where the rows of that symbolic model sum to 1.
    """

    label: str
    left: Any
    right: Any
    rows_of: Model | None = None

    @cached_property
    def entries(self) -> list[tuple[str, Any, Any]]:
        """Each pair of values, with its label. An entry that one table lacks is 0 there."""
        if not (isinstance(self.left, Mapping) and isinstance(self.right, Mapping)):
            return [(self.label, _exact(self.left), _exact(self.right))]
        left, right = dict(self.left.items()), dict(self.right.items())
        pairs = ((key, left.get(key, 0), right.get(key, 0)) for key in left | right)
        return [(f"{self.label} at {key}", _exact(a), _exact(b)) for key, a, b in pairs]


_INEXACT = sympy.Float, sympy.nan, sympy.zoo, sympy.oo, -sympy.oo
Equations = Callable[[bool], Iterable[Equation]]


class Identity(Theorem):
    """Equations for a number of shapes, and a false equation that the same test must reject."""

    grade = "identity"

    def __init__(
        self, equations: Equations, scope: Callable[[bool], str], twin: Callable[[], Equation]
    ) -> None:
        super().__init__(equations)
        self.equations, self.scope, self.twin = equations, scope, twin

    def _evidence(self, deep: bool) -> dict[str, Any]:
        count = _verified(self.equations(deep))
        twin = self.twin()
        if not (found := _first_fault(twin)) or not found.witnessed:
            raise ProofError("the twin is not shown to be false")
        steps = (f"{count:,} differences are identically zero",)
        return {"scope": self.scope(deep), "obligations": count, "steps": steps, "twin": found.text}


def identity(
    *, scope: str | Callable[[bool], str], twin: Callable[[], Equation]
) -> Callable[[Equations], Identity]:
    """Decorate a function that yields `Equation`s, for larger shapes if its argument is true."""
    described = scope if callable(scope) else lambda _: scope
    return lambda equations: Identity(equations, described, twin)


def identical(left: Any, right: Any, *, rows_of: Model | None = None) -> Result:
    """Check that two closed forms, or two tables of them, are equal wherever both are defined.

    With `rows_of`, each row of that model's symbols is taken to sum to 1. The result is true if
    they are equal. If not, its `error` gives values at which they differ.

    >>> p = sympy.Symbol("p")
    >>> bool(identical((1 - p**2) / (1 - p), 1 + p))
    True
    """
    equation, scope = Equation("left = right", left, right, rows_of), "all values"
    if not equation.entries:
        raise ValueError("both tables are empty")
    scope += "" if rows_of is None else " at which the rows sum to 1"
    if fault := _first_fault(equation):
        return Result("identical", "identity", equation.label, status="failed", error=fault.text)
    return Result("identical", "identity", equation.label, scope)


@dataclass(frozen=True)
class _Fault:
    text: str
    witnessed: bool


def _verified(equations: Iterable[Equation]) -> int:
    count, trivial = 0, True
    for equation in equations:
        if fault := _first_fault(equation):
            raise ProofError(fault.text)
        count += len(equation.entries)
        trivial = trivial and all(left == 0 for _, left, _ in equation.entries)
    if trivial:
        raise ProofError("there is no equation but 0 = 0")
    return count


def _first_fault(equation: Equation) -> _Fault | None:
    entries, rows = equation.entries, {} if equation.rows_of is None else _rows(equation.rows_of)
    shared = next((v.field for _, *sides in entries for v in sides if isinstance(v, Ratio)), None)
    for label, left, right in entries:
        if shared is None and left == right:
            continue
        field = shared or Field(set().union(*map(unknowns, [left, right, *rows, *rows.values()])))
        _check_exact(field.symbols)
        difference = field(left) - field(right)
        difference = field.substituted(difference, rows) if rows else difference
        if difference != 0 and (fault := _fault(label, difference.expression(), rows)):
            return fault
    return None


def _fault(label: str, difference: Any, rows: dict[Any, Any]) -> _Fault | None:
    """Roots and logarithms have counted as unknowns so far. With them, sympy may still find 0."""
    difference, random = difference.xreplace(rows), Random(0)
    symbols = sorted(difference.free_symbols, key=sympy.default_sort_key)
    for attempt in range(20):
        point = {s: _allowed(s, random, 8 + attempt**2) for s in symbols}
        value = difference.xreplace(point)
        if value.is_finite and value.is_zero is False and not value.equals(0):
            values = ", ".join(f"{s} = {v}" for s, v in point.items())
            text = f"“{label}” is false: the sides differ by {value}"
            return _Fault(f"{text} at {values}" if values else text, witnessed=True)
    if sympy.simplify(sympy.expand_log(difference, factor=True)) == 0:
        return None
    return _Fault(f"“{label}” is undecided: {shorten(str(difference), 200)} is left", False)


def _allowed(symbol: Any, random: Random, size: int) -> Any:
    """A value that meets the symbol's assumptions, small enough for a probability if it can be."""
    k = sympy.Integer(random.randint(2, size))
    choices = [1 / k, k, -1 / k, -k, 2 * k, 2 * k + 1, sympy.S.Zero]
    facts = symbol.assumptions0.items()
    return next((v for v in choices if all(getattr(v, f"is_{f}") == t for f, t in facts)), symbol)


def _rows(model: Model) -> dict[Any, Any]:
    """For each row of the model, one of its symbols in terms of the others."""
    solved: dict[Any, Any] = {}
    for b in model.q.events.rows:
        total = sympy.Add(*map(_exact, model.q.exact[model.q.events.span(b)]))
        if (excess := sympy.cancel(total.xreplace(solved) - 1)) != 0:
            free = [s for s in sympy.ordered(excess.free_symbols) if excess.diff(s).is_Rational]
            if not free or not excess.is_polynomial():
                raise ValueError(f"{model.row_name(b)} is not linear in any of its symbols")
            last = {free[-1]: sympy.expand(free[-1] - excess / excess.diff(free[-1]))}
            solved = {s: sympy.expand(v.xreplace(last)) for s, v in solved.items()} | last
    return solved


def _exact(value: Any) -> Any:
    """A side as a `Ratio` or a sympy expression. Text is never evaluated."""
    if isinstance(value, Ratio):
        return value
    if isinstance(value, numbers.Rational):
        return sympy.Rational(int(value.numerator), int(value.denominator))
    if not isinstance(value, sympy.Expr):
        raise ValueError(f"{shorten(repr(value))} is not an exact number or a sympy expression")
    _check_exact(part for part in sympy.Mul.make_args(value) if part.is_Atom)
    return value


def _check_exact(parts: Iterable[Any]) -> None:
    if inexact := [part for part in parts if not part.is_Symbol and part.has(*_INEXACT)]:
        raise ValueError(f"{shorten(str(inexact[0]))} is not exact and finite: use fractions")
