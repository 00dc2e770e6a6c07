"""Theorems of the grade `identity`: closed forms whose difference is identically zero."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Any

import sympy

from emverify.formal.models import Model
from emverify.formal.models.labels import shorten
from emverify.proofs.grades.sides import Exact, check_exact, exact, pairs
from emverify.proofs.kernel.terms import ProofError
from emverify.proofs.ratios import Ratio, RatioField, unknowns
from emverify.proofs.results import Theorem, TheoremResult


@dataclass(frozen=True)
class Equation:
    """left = right, between two exact expressions or, entry by entry, two tables of them.

    With `rows_of`, it need hold only where the rows of that symbolic model sum to 1.
    """

    label: str
    left: object
    right: object
    rows_of: Model | None = None

    @cached_property
    def entries(self) -> list[tuple[str, Exact, Exact]]:
        """Each pair of values, with its label."""
        return list(pairs(self.label, self.left, self.right))


Equations = Callable[[bool], Iterable[Equation]]
Substitution = dict[sympy.Symbol, sympy.Expr]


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


def identical(left: object, right: object, *, rows_of: Model | None = None) -> TheoremResult:
    """Check that two closed forms, or two tables of them, are equal wherever both are defined.

    A table is a mapping, a trellis, a model, a matrix, an array or nested lists.
    With `rows_of`, each row of that model's symbols is taken to sum to 1. The result is true if
    they are equal. If not, its `error` gives values at which they differ.

    >>> p = sympy.Symbol("p")
    >>> bool(identical((1 - p**2) / (1 - p), 1 + p))
    True
    """
    equation = Equation("left = right", left, right, rows_of)
    result = TheoremResult("identical", "identity", equation.label)
    try:
        if not equation.entries:
            raise ValueError("both tables are empty")
    except ProofError as error:
        return replace(result, status="failed", error=str(error))
    if fault := _first_fault(equation):
        return replace(result, status="failed", error=fault.text)
    rows = "" if rows_of is None else " at which the rows sum to 1"
    return replace(result, scope=f"all values{rows}")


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
        field = shared or RatioField(
            set().union(*map(unknowns, [left, right, *rows, *rows.values()]))
        )
        check_exact(field.symbols)
        difference = field(left) - field(right)
        difference = field.substituted(difference, rows) if rows else difference
        if difference != 0 and (fault := _fault(label, difference.expression(), rows)):
            return fault
    return None


def _fault(label: str, difference: sympy.Expr, rows: Substitution) -> _Fault | None:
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


def _allowed(symbol: sympy.Symbol, random: Random, size: int) -> sympy.Expr:
    """A value that meets the symbol's assumptions, small enough for a probability if it can be."""
    k = sympy.Integer(random.randint(2, size))
    choices = [1 / k, k, -1 / k, -k, 2 * k, 2 * k + 1, sympy.S.Zero]
    facts = symbol.assumptions0.items()
    return next((v for v in choices if all(getattr(v, f"is_{f}") == t for f, t in facts)), symbol)


def _rows(model: Model) -> Substitution:
    """For each row of the model, one of its symbols in terms of the others."""
    solved: Substitution = {}
    for b in model.q.events.rows:
        total = sympy.Add(*map(exact, model.q.exact[model.q.events.span(b)]))
        if (excess := sympy.cancel(total.xreplace(solved) - 1)) != 0:
            free = [s for s in sympy.ordered(excess.free_symbols) if excess.diff(s).is_Rational]
            if not free or not excess.is_polynomial():
                raise ValueError(f"{model.row_name(b)} is not linear in any of its symbols")
            last = {free[-1]: sympy.expand(free[-1] - excess / excess.diff(free[-1]))}
            solved = {s: sympy.expand(v.xreplace(last)) for s, v in solved.items()} | last
    return solved
