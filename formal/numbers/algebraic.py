"""Real algebraic numbers, such as the solutions of polynomial cycles. Signs are exact."""

import math
from functools import cmp_to_key
from typing import Any

import sympy
from flint import fmpq, fmpq_poly

from emverify.formal.models.errors import TooLargeError
from emverify.formal.numbers import roots
from emverify.formal.numbers.fields import Field, digits
from emverify.formal.numbers.system import System

MAX_DEGREE = 32  # of the field that holds all the roots of one request
MAX_DIGITS, MAX_FIELD_DIGITS = 20_000, 3000  # of a number, and of a root's polynomial, in all
MAX_NAMED_DIGITS = 250  # of a coefficient in a CRootOf, which sympy converts to a float
MAX_CANCELLED = 60  # digits. By default sympy evaluates with at most 100, and says nothing

Root = tuple[Field, Any, Any]  # as `Field.roots` gives it


class Number:
    """A number of the field that its system had after `stage` extensions."""

    __slots__ = ("stage", "system", "written")

    def __init__(self, system: "Algebraic", polynomial: Any) -> None:
        _check(digits(polynomial) * len(polynomial), MAX_DIGITS, "digits")
        self.system, self.stage, self.written = system, len(system.thetas), polynomial

    @property
    def polynomial(self) -> Any:
        """The number in the system's present field."""
        for theta, least in self.system.thetas[self.stage :]:
            self.stage, self.written = self.stage + 1, self.written(theta) % least
        return self.written

    def __add__(self, other: Any) -> "Number":
        return Number(self.system, self.polynomial + self.system.number(other).polynomial)

    def __mul__(self, other: Any) -> "Number":
        if not isinstance(other, Number | int):
            return NotImplemented
        product = self.polynomial * self.system.number(other).polynomial
        return Number(self.system, product % self.system.field.least)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Number":
        return self * -1

    def __sub__(self, other: "Number") -> "Number":
        return self + -other

    def __truediv__(self, other: "Number") -> "Number":
        return self * Number(self.system, self.system.field.inverse(other.polynomial))

    def __pow__(self, n: int) -> "Number":
        power = math.prod([self] * abs(n), start=self.system.one)
        return power if n >= 0 else self.system.one / power

    def __eq__(self, other: Any) -> bool:
        return bool(self.polynomial == self.system.number(other).polynomial)


class Algebraic(System):
    """The rationals, extended by each root that one request meets."""

    def __init__(self) -> None:
        self.field = Field(fmpq_poly([0, 1]), 0)
        self.thetas: list[tuple[Any, Any]] = []  # for each extension: the old θ, and its modulus
        self.known: dict[Any, Any] = {}
        self.zero, self.one = self.number(0), self.number(1)
        self.basis = [(self.one, sympy.S.One)]  # products of the roots, and how they are written
        self.to_basis = self.field.columns([self.one.polynomial])

    def number(self, value: Any) -> Any:
        if isinstance(value, Number):
            return value
        if hasattr(value, "denominator"):
            return Number(self, fmpq_poly([fmpq(int(value.numerator), int(value.denominator))]))
        if value not in self.known:
            self.known[value] = self._read(value)
        return self.known[value]

    def _read(self, value: Any) -> Any:
        if value.is_Add or value.is_Mul:
            parts = list(map(self.number, value.args))
            return sum(parts, self.zero) if value.is_Add else math.prod(parts, start=self.one)
        if not value.is_Pow:
            coefficients = list(map(self.number, value.poly.all_coeffs()[::-1]))
            return self._extend(self._roots(coefficients)[value.index], value)
        base, (top, n) = self.number(value.base), map(int, value.exp.as_numer_denom())
        if n == 1:
            return base**top
        if top != 1:
            return self.number(sympy.Pow(value.base, sympy.Rational(1, n), evaluate=False)) ** top
        return self._extend(self._roots([-base, *[self.zero] * (n - 1), self.one])[-1], value)

    def result(self, x: Any) -> Any:
        """A sum over the basis, or 1 over such a sum if sympy could not evaluate the first."""
        total, lost = self._written(x)
        if lost <= MAX_CANCELLED:
            return total
        inverse, lost_there = self._written(self.one / x)
        _check(min(lost, lost_there), MAX_CANCELLED, "digits that cancel")
        return 1 / inverse

    def _written(self, x: Any) -> tuple[Any, float]:
        """x as a sum over the basis, and the digits that cancel in it."""
        weights = (self.to_basis * self.field.columns([x.polynomial])).entries()
        terms = [(c, y, name) for c, (y, name) in zip(weights, self.basis, strict=True) if c]
        total = sympy.Add(*(sympy.Rational(int(c.p), int(c.q)) * name for c, _, name in terms))
        sizes = [self._log10(y.polynomial * c) for c, y, _ in terms]
        return total, max(sizes) - self._log10(x.polynomial) if sizes else 0

    def _log10(self, polynomial: Any) -> float:
        return float(abs(self.field.rough(polynomial)).log()) / math.log(10)

    def sign(self, x: Any) -> int:
        return self.field.sign(x.polynomial)

    def key(self, x: Any) -> Any:
        return cmp_to_key(self._order)(x)

    def _order(self, x: Any, y: Any) -> int:
        return self.sign(x - y)

    def least_root(self, equations: dict[Any, Any]) -> dict[Any, Any]:
        return roots.least_root(self, equations, self.root)

    def root(self, coefficients: list[Any]) -> Any:
        """The least positive root of a polynomial, or None if its degree is too high."""
        if len(coefficients) > roots.MAX_DEGREE + 1:
            return None
        key = tuple(map(self.result, coefficients))  # a cycle comes again at each position
        if key not in self.known:
            self.known[key] = self._least_positive(coefficients)
        return self.known[key]

    def _least_positive(self, coefficients: list[Any]) -> Any:
        if len(coefficients) == 3:
            c, b, a = coefficients
            if self.sign(b) < 0 <= self.sign(square := b * b - 4 * a * c):
                return 2 * c / (self.number(sympy.sqrt(self.result(square))) - b)
        else:
            for field, theta, root in self._roots(coefficients):
                if field.sign(root) > 0:
                    return self._extend((field, theta, root), _name(field, root))
        raise ValueError("the sum over the hidden trees diverges")

    def _roots(self, coefficients: list[Any]) -> list[Root]:
        """`Field.roots`, from the smallest up."""
        _check(self.field.degree * (len(coefficients) - 1), MAX_DEGREE, "conjugates")
        monic = [(c / coefficients[-1]).polynomial for c in coefficients]
        _check(self.field.degree * max(map(digits, monic)), MAX_FIELD_DIGITS, "digits")
        return sorted(self.field.roots(monic), key=cmp_to_key(_compare))

    def _extend(self, found: Root, name: Any) -> Any:
        """Go on in the larger field, and return its new root."""
        field, theta, root = found
        powers = range(field.degree // self.field.degree)
        self.field = field
        self.thetas.append((theta, field.least))
        x = Number(self, root)
        self.basis = [
            (y * x**j, sympy.expand_mul(text * name**j, deep=False))
            for j in powers
            for y, text in self.basis
        ]
        self.to_basis = field.columns([y.polynomial for y, _ in self.basis]).inv()
        return x


def _compare(left: Root, right: Root) -> int:
    """The order of two different numbers, each in a field of its own."""
    pairs = zip(left[0].balls(left[2]), right[0].balls(right[2]), strict=True)
    return next(-1 if a < b else 1 for a, b in pairs if not a.overlaps(b))


def _name(field: Field, x: Any) -> Any:
    """x as sympy writes the root of a polynomial."""
    least = field.multiplying(x).minpoly()
    _check(digits(least), MAX_NAMED_DIGITS, "digits in a coefficient of their polynomial")
    polynomial = sympy.Poly(list(map(int, least.numer().coeffs()[::-1])), sympy.Symbol("x"))
    return sympy.CRootOf(polynomial, field.conjugate(x, least), radicals=True)


def _check(size: float, limit: int, unit: str) -> None:
    if size > limit:
        raise TooLargeError(
            f"the exact result needs algebraic numbers with {size:,.0f} {unit}; the limit is"
            f" {limit:,}. Use `formal.certify` for certified digits, or `numeric`"
        )


def is_algebraic(value: Any) -> bool:
    """Whether `Algebraic` can hold the value."""
    if hasattr(value, "denominator"):
        return True
    if value.is_Pow:
        real = value.exp.is_Integer or (value.exp.is_Rational and not value.base.is_negative)
        return bool(real) and is_algebraic(value.base)
    if value.is_Add or value.is_Mul:
        return all(map(is_algebraic, value.args))
    return isinstance(value, sympy.CRootOf) and bool(value.is_real)
