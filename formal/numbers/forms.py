"""Closed forms: ratios of FLINT polynomials in a model's symbols."""

import math
from collections.abc import Iterable
from functools import cmp_to_key
from typing import Any

import sympy
from flint import fmpz_mpoly_ctx

from emverify.formal.models.errors import ModelError, TooLargeError
from emverify.formal.models.table import Array, objects
from emverify.formal.numbers.system import System

MAX_TERMS = 200_000  # of one polynomial
MAX_PRINTED = 2_000_000  # terms handed to sympy in one request
MAX_WORK = 100_000_000  # operations on terms in one request
GCD_WORK = 300  # for each term, in finding a common factor


class Form:
    """top / bottom in lowest terms, with a positive leading coefficient below."""

    __slots__ = ("bottom", "system", "top")

    def __init__(self, system: "Forms", top: Any, bottom: Any) -> None:
        system.spend(len(top) + len(bottom), max(len(top), len(bottom)))
        negative = bottom.leading_coefficient() < 0
        self.system, self.top, self.bottom = (
            system,
            *((-top, -bottom) if negative else (top, bottom)),
        )

    def __add__(self, other: Any) -> "Form":
        other, times, cancel = self.system.number(other), self.system.product, self.system.cancel
        if self.bottom == other.bottom:
            return Form(self.system, *cancel(self.top + other.top, self.bottom))
        mine, theirs = cancel(self.bottom, other.bottom)
        top = times(self.top, theirs) + times(other.top, mine)
        top, shared = cancel(top, self.bottom / mine)  # it shares nothing with the other factors
        return Form(self.system, top, times(times(mine, theirs), shared))

    def __mul__(self, other: Any) -> "Form":
        if not isinstance(other, Form | int):
            return NotImplemented
        other, times, cancel = self.system.number(other), self.system.product, self.system.cancel
        (a, d), (c, b) = cancel(self.top, other.bottom), cancel(other.top, self.bottom)
        return Form(self.system, times(a, c), times(b, d))

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: "Form") -> "Form":
        return self + other * -1

    def __truediv__(self, other: "Form") -> "Form":
        if other.top.is_zero():
            raise ZeroDivisionError("a closed form divides by zero")
        return self * Form(self.system, other.bottom, other.top)

    def __pow__(self, n: int) -> "Form":
        power = math.prod([self] * abs(n), start=self.system.one)
        return power if n >= 0 else self.system.one / power

    def __eq__(self, other: Any) -> bool:
        other = self.system.number(other)
        return bool(self.top == other.top and self.bottom == other.bottom)


class Forms(System):
    """Rational functions of `symbols`. One instance serves one request, and bounds its work."""

    def __init__(self, symbols: Iterable[Any], *, log10_trees: float = 0) -> None:
        self.symbols = sorted(symbols, key=sympy.default_sort_key)
        self.ring = fmpz_mpoly_ctx.get(("x", len(self.symbols)), "lex")
        self.log10_trees, self.work, self.printed = log10_trees, 0, 0
        self.unit = self.ring.constant(1)
        self.known = {
            s: Form(self, x, self.unit) for s, x in zip(self.symbols, self.ring.gens(), strict=True)
        }
        self.zero, self.one = self.number(0), self.number(1)
        self.written: dict[str, Any] = {}

    def spend(self, work: int, terms: int = 0) -> None:
        """Refuse the request once it is past a limit."""
        self.work += work
        if terms > MAX_TERMS:
            cause = f"one of its polynomials has over {MAX_TERMS:,} terms"
        elif self.printed > MAX_PRINTED:
            cause = f"its polynomials have over {MAX_PRINTED:,} terms in all"
        elif self.work > MAX_WORK:
            cause = f"adding and cancelling its fractions takes over {MAX_WORK:,} steps"
        else:
            return
        if self.log10_trees >= 3:
            cause += f", as it is a sum over up to 10^{math.ceil(self.log10_trees)} hidden trees"
        raise TooLargeError(
            f"the closed form is too large: multiplied out in {len(self.symbols)} symbols, {cause}."
            " Use shorter sentences, fewer symbols or simpler entries, or give the symbols values"
            " with model.subs(…) and use `formal.certify` or `numeric`"
        )

    def cancel(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Two polynomials without their common factor, which is slow to find if there is one."""
        if y.is_one() or (common := x.gcd(y)).is_one():
            return x, y
        self.spend(GCD_WORK * max(min(len(x), len(y)) - len(common), 0) * (len(common) > 1))
        return x / common, y / common

    def scaled(self, xs: Array, c: Any, y: Any) -> Array:
        """The first entries show whether all of them can be afforded."""
        found, before = [], self.work
        for x in xs:
            found.append(x / y * c)
            if len(found) > 1 and (self.work - before) * len(xs) > MAX_WORK * len(found):
                self.spend(MAX_WORK)
        return objects(found)

    def product(self, x: Any, y: Any) -> Any:
        """x · y for polynomials, if it can be afforded."""
        if x.is_one() or y.is_one():
            return y if x.is_one() else x
        pairs = len(x) * len(y)
        if pairs > 100 * MAX_TERMS:
            degrees = zip(x.degrees(), y.degrees(), strict=True)
            self.spend(0, math.prod(int(i + j) + 1 for i, j in degrees) // 100)
        self.spend(pairs // 10)
        return x * y

    def number(self, value: Any) -> Any:
        if isinstance(value, Form):
            return value
        if hasattr(value, "denominator"):
            top, bottom = int(value.numerator), int(value.denominator)
            return Form(self, self.ring.constant(top), self.ring.constant(bottom))
        if value.is_Add or value.is_Mul:
            parts = map(self.number, value.args)
            return sum(parts, self.zero) if value.is_Add else math.prod(parts, start=self.one)
        return self.number(value.base) ** int(value.exp) if value.is_Pow else self.known[value]

    def cleared(self, values: Array) -> tuple[Array, Any]:
        d = self.unit
        for x in values.flat:
            d = self.product(d, x.bottom / d.gcd(x.bottom))
        tops = (Form(self, self.product(x.top, d / x.bottom), self.unit) for x in values.flat)
        return objects(tops).reshape(values.shape), Form(self, d, self.unit)

    def sign(self, x: Any) -> int | None:
        constant = x.top.is_constant() and x.bottom.is_constant()
        return super().sign(x.top.leading_coefficient()) if constant else None

    def key(self, x: Any) -> Any:
        raise ModelError("the best hidden tree depends on the symbols: use model.subs(…) first")

    def result(self, x: Any) -> Any:
        if x.bottom.is_constant():
            return self._polynomial(x.top, int(x.bottom.leading_coefficient()))
        key = str(x.bottom)  # the counts of a sentence share their denominator
        if key not in self.written:
            self.written[key] = self._polynomial(x.bottom)
        return self._polynomial(x.top) / self.written[key]

    def _polynomial(self, polynomial: Any, divisor: int = 1) -> Any:
        """The sympy sum. Ranking the factors once saves sympy from sorting them in every term."""
        self.printed += len(polynomial)
        self.spend(0)
        monomials = [[f for f in enumerate(map(int, m)) if f[1]] for m in polynomial.monoms()]
        numbers = list(map(int, polynomial.coeffs()))
        factors = {f: self.symbols[f[0]] ** f[1] for f in set().union(*monomials)}
        order = sorted(factors, key=lambda f: _IN_SYMPY_ORDER(factors[f]))
        ranked, rank = [factors[f] for f in order], {f: k for k, f in enumerate(order)}
        ranks = (sorted(map(rank.__getitem__, m)) for m in monomials)
        terms = []
        for _, c, ks in sorted(
            (len(ks) + (c != divisor), c, ks) for c, ks in zip(numbers, ranks, strict=True)
        ):
            front = [] if c == divisor else [sympy.Rational(c, divisor)]
            terms.append(sympy.Mul(*front, *(ranked[k] for k in ks), evaluate=False))
        return sympy.Add(*sorted(terms, key=_IN_SYMPY_ORDER), evaluate=False)


_IN_SYMPY_ORDER = cmp_to_key(sympy.Basic.compare)


def is_rational_function(value: Any) -> bool:
    """Whether `Forms` can hold the value."""
    if hasattr(value, "denominator") or value.is_Symbol:
        return True
    if value.is_Pow:
        return bool(value.exp.is_Integer) and is_rational_function(value.base)
    return (value.is_Add or value.is_Mul) and all(map(is_rational_function, value.args))
