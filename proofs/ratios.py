"""Rational functions on FLINT polynomials, in which being identically zero is decided exactly.

They share no code with `formal`'s closed forms, so that a fault there cannot hide itself.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from typing import TypeAlias

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx


class Ratio:
    """top / bottom, not always in lowest terms."""

    def __init__(self, field: "RatioField", top: fmpq_mpoly, bottom: fmpq_mpoly) -> None:
        if bottom.is_zero():
            raise ValueError("a denominator is identically zero")
        self.field, self.top, self.bottom = field, top, bottom

    def _cofactors(self, other: "Ratio") -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """The two denominators without their common factor."""
        if self.bottom == other.bottom:
            return self.field.unit, self.field.unit
        common = self.bottom.gcd(other.bottom)
        return self.bottom / common, other.bottom / common

    def __add__(self, value: "Rational") -> "Ratio":
        if isinstance(value, int) and value == 0:
            return self
        other = self.field(value)
        if self.bottom == other.bottom:
            return Ratio(self.field, self.top + other.top, self.bottom)
        mine, theirs = self._cofactors(other)
        return Ratio(self.field, self.top * theirs + other.top * mine, self.bottom * theirs)

    def __mul__(self, value: "Rational") -> "Ratio":
        other = self.field(value)
        bottom = self.bottom if other.bottom is self.field.unit else self.bottom * other.bottom
        return Ratio(self.field, self.top * other.top, bottom)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, value: "Rational") -> "Ratio":
        return self + self.field(value) * -1

    def __truediv__(self, value: "Rational") -> "Ratio":
        other = self.field(value)
        mine, theirs = self._cofactors(other)
        return Ratio(self.field, self.top * theirs, other.top * mine)

    def __rtruediv__(self, value: "Rational") -> "Ratio":
        return self.field(value) / self

    def __pow__(self, n: int) -> "Ratio":
        if n >= 0 and self.bottom is self.field.unit:
            return Ratio(self.field, self.top**n, self.bottom)
        top, bottom = (self.top, self.bottom) if n >= 0 else (self.bottom, self.top)
        return Ratio(self.field, top ** abs(n), bottom ** abs(n))

    def __eq__(self, value: object) -> bool:
        if isinstance(value, int) and value == 0:
            return bool(self.top.is_zero())
        other = self.field(value)
        mine, theirs = self._cofactors(other)
        return bool(self.top * theirs == other.top * mine)

    def derivative(self, symbol: sympy.Symbol) -> "Ratio":
        """∂/∂symbol."""
        top, bottom = (f.derivative(self.field.places[symbol]) for f in (self.top, self.bottom))
        return Ratio(self.field, top * self.bottom - self.top * bottom, self.bottom**2)

    def expression(self) -> sympy.Expr:
        """The sympy expression, in lowest terms."""
        common = self.top.gcd(self.bottom)
        return self._written(self.top / common) / self._written(self.bottom / common)

    def _written(self, polynomial: fmpq_mpoly) -> sympy.Expr:
        terms = (
            sympy.Mul(
                sympy.Rational(int(c.p), int(c.q)), *map(pow, self.field.symbols, map(int, m))
            )
            for m, c in polynomial.terms()
        )
        return sympy.Add(*terms)


Rational: TypeAlias = Ratio | sympy.Expr | Fraction | fmpq | int


class RatioField:
    """The rational functions of some symbols. A call converts a number or an expression."""

    def __init__(self, symbols: Iterable[sympy.Expr]) -> None:
        self.symbols = sorted(symbols, key=sympy.default_sort_key)
        self.places = {symbol: k for k, symbol in enumerate(self.symbols)}
        self.ring = fmpq_mpoly_ctx.get(("x", len(self.symbols)), "lex")
        self.unit, self._generators = self.ring.constant(1), self.ring.gens()
        self._converted = cache(self._convert)

    def __call__(self, value: "Rational") -> Ratio:
        if isinstance(value, Ratio):
            if value.field is not self and value.field.symbols != self.symbols:
                raise ValueError("the two sides belong to different fields")
            return value
        if isinstance(value, sympy.Basic):
            return self._converted(value)
        number = fmpq(value.numerator, value.denominator)
        return Ratio(self, self.ring.constant(number), self.unit)

    def _convert(self, value: sympy.Expr) -> Ratio:
        if value in self.places:
            return Ratio(self, self._generators[self.places[value]], self.unit)
        if value.is_Rational:
            return Ratio(self, self.ring.constant(fmpq(value.p, value.q)), self.unit)
        if value.is_Pow and value.exp.is_Integer:
            return self._converted(value.base) ** int(value.exp)
        parts = [self._converted(arg) for arg in value.args]
        if value.is_Mul:
            bottoms = (part.bottom for part in parts if part.bottom is not self.unit)
            top = math.prod((part.top for part in parts), start=self.unit)
            return Ratio(self, top, math.prod(bottoms, start=self.unit))
        if value.is_Add:
            return _total(parts)
        raise ValueError(f"{value} is not a rational function of {self.symbols}")

    def substituted(self, ratio: Ratio, polynomials: dict[sympy.Symbol, sympy.Expr]) -> Ratio:
        """The ratio with polynomials for some of the symbols."""
        images = [self(polynomials.get(symbol, symbol)).top for symbol in self.symbols]
        return Ratio(self, ratio.top.compose(*images), ratio.bottom.compose(*images))


def _total(parts: list[Ratio]) -> Ratio:
    """The sum, taken in halves so that its cost is not quadratic."""
    half = len(parts) // 2
    return _total(parts[:half]) + _total(parts[half:]) if half else parts[0]


def unknowns(value: sympy.Expr) -> set[sympy.Expr]:
    """The parts of a sympy expression that it is a rational function of: symbols, roots, logs."""
    found, seen, pending = set(), set(), [value]
    while pending:
        if (part := pending.pop()) not in seen:
            seen.add(part)
            if part.is_Add or part.is_Mul or (part.is_Pow and part.exp.is_Integer):
                pending += part.args
            elif not part.is_Rational:
                found.add(part)
    return found
