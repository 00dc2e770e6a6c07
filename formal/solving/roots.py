"""The real roots of an integer polynomial, each alone in an interval, by Descartes' rule."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import sympy
from flint import arb, arb_poly, fmpq, fmpq_poly, fmpz_poly

from emverify.formal.numbers.balls import working_precision

MAX_NAMED_DEGREE, MAX_NAMED_BITS = 16, 500  # past these, sympy's CRootOf is slow to evaluate


class RealRoot(sympy.Expr):  # type: ignore[misc]
    """The one root of an irreducible polynomial between two rationals: an exact number.

    Its arguments are the coefficients from the constant term up, and the two rationals.
    """

    is_number = is_real = is_algebraic = is_commutative = True

    @property
    def degree(self) -> int:
        """The degree of the number over the rationals."""
        return len(self.args[0]) - 1

    def ball(self, bits: int) -> arb:
        """An interval around the root, at most about 2⁻ᵇⁱᵗˢ wide."""
        low, high = _narrowed(self, 1 << max(6, (bits - 1).bit_length()))
        with working_precision(2 * bits):
            return arb(low).union(arb(high))

    def named(self) -> sympy.Expr:
        """The root as sympy writes it, as a radical or a `CRootOf`, unless that would be slow."""
        coefficients, low, _ = self.args
        height = max(int(c).bit_length() for c in coefficients)
        if self.degree == 1:
            return low
        if self.degree > MAX_NAMED_DEGREE or height > MAX_NAMED_BITS:
            return self
        polynomial = sympy.Poly(coefficients[::-1], sympy.Symbol("x"))
        return sympy.rootof(polynomial, polynomial.count_roots(None, low), radicals=True)

    def _eval_evalf(self, prec: int) -> sympy.Expr:
        return _decimal(self, prec)

    def _sympystr(self, printer: Any) -> str:
        return f"RealRoot({self.evalf(12)}…, degree {self.degree})"

    def _latex(self, printer: Any) -> str:
        return rf"{{{printer.doprint(self.evalf(12))}\ldots}}"


class Cancelling(sympy.Expr):  # type: ignore[misc]
    """A positive rational function of `RealRoot`s, whose terms may cancel to many digits.

    By itself `evalf` works with at most 100 digits, and then gives a wrong number.
    """

    is_number = is_positive = is_commutative = True

    def _eval_evalf(self, prec: int) -> sympy.Expr:
        return _decimal(self.args[0], prec)

    def _sympystr(self, printer: Any) -> str:
        return f"({self.evalf(12)}…)"

    def _latex(self, printer: Any) -> str:
        return rf"({printer.doprint(self.evalf(12))}\ldots)"


def _decimal(value: sympy.Expr, prec: int) -> sympy.Float:
    """To `prec` certain bits. The value must not be a 0 that only cancellation shows."""
    bits = max(64, prec)
    while (ball := _enclosure(value, bits)).rel_accuracy_bits() < prec:
        bits *= 2
    return sympy.Float(_rational(ball.mid().fmpq()), precision=prec)


@lru_cache(maxsize=4096)
def _enclosure(value: sympy.Expr, bits: int) -> arb:
    with working_precision(2 * bits):
        if isinstance(value, RealRoot):
            return value.ball(bits)
        if value.is_Rational:
            return arb(value.p) / value.q
        if value.is_Pow:
            return _enclosure(value.base, bits) ** int(value.exp)
        parts = [_enclosure(part, bits) for part in value.args]
        return sum(parts) if value.is_Add else math.prod(parts)


def real_roots(irreducible: fmpz_poly, *, unit: bool) -> list[RealRoot]:
    """All real roots in rising order. With `unit`, only those strictly between 0 and 1."""
    coefficients = sympy.Tuple(*map(int, irreducible.coeffs()))
    if irreducible.degree() == 1:
        root = -coefficients[0] / coefficients[1]
        return [RealRoot(coefficients, root, root)] if 0 < root < 1 or not unit else []
    bound = fmpq(2) ** (irreducible.height_bits() + 1)  # above Cauchy's
    ends = (fmpq(0), fmpq(1)) if unit else (-bound, bound)
    return [
        RealRoot(coefficients, _rational(low), _rational(high))
        for low, high in _isolate(irreducible, *ends)
    ]


def _isolate(polynomial: fmpz_poly, low: fmpq, high: fmpq) -> Iterator[tuple[fmpq, fmpq]]:
    """Halve the interval until each part has at most one root. No rational is a root."""

    def stretched(p: fmpz_poly, start: fmpq, width: fmpq) -> fmpz_poly:
        return fmpq_poly(p)(fmpq_poly([start, width])).numer()

    pending = [(stretched(polynomial, low, high - low), low, high)]
    while pending:
        p, low, high = pending.pop()
        changes = _sign_changes(p)
        if changes == 1:
            yield low, high
        elif changes > 1:
            left, middle = stretched(p, fmpq(0), fmpq(1, 2)), (low + high) / 2
            pending += [(left(fmpz_poly([1, 1])), middle, high), (left, low, middle)]


def _sign_changes(p: fmpz_poly) -> int:
    """At least the number of roots in (0, 1), and equal to it if it is 0 or 1."""
    moved = fmpz_poly(p.coeffs()[::-1])(fmpz_poly([1, 1]))
    return sum(a != b for a, b in pairwise(c > 0 for c in moved.coeffs() if c))


@lru_cache(maxsize=4096)
def _narrowed(root: RealRoot, bits: int) -> tuple[fmpq, fmpq]:
    """Bisection, cut short wherever Newton's guess is borne out by the signs on its two sides.

    Signs are taken from balls, and computed exactly where a ball is too wide.
    """
    polynomial = fmpz_poly(list(map(int, root.args[0])))
    low, high = (fmpq(end.p, end.q) for end in root.args[1:])
    with working_precision(2 * bits + 4 * root.degree):
        rough = arb_poly(polynomial.coeffs())
        slope = rough.derivative()

        def positive(x: fmpq) -> bool:
            value = rough(arb(x))
            return bool(polynomial(x) > 0 if value.contains(0) else value > 0)

        rising = positive(high)
        while (high - low) * 2**bits > 1:
            middle = (low + high) / 2
            low, high = (low, middle) if positive(middle) == rising else (middle, high)
            guess = arb(middle) - rough(arb(middle)).mid() / slope(arb(middle)).mid()
            if guess.is_finite():
                known = (high - low).q.bit_length() - (high - low).p.bit_length()
                unit = fmpq(2) ** -min(bits + 2, max(known + 4, 3 * known // 2))
                x = (guess.mid().fmpq() / unit).floor() * unit
                left, right = x - unit, x + 2 * unit
                if low < left < right < high and positive(left) != positive(right):
                    low, high = left, right
    return low, high


def _rational(x: fmpq) -> sympy.Rational:
    return sympy.Rational(int(x.p), int(x.q))
