"""Decide whether a polynomial, or a system of them, vanishes at a point of algebraic numbers."""

import math
from collections.abc import Sequence

from flint import arb, arb_mat, fmpz_mpoly

from emverify.formal.models.errors import TooLargeError
from emverify.formal.numbers.algebraic import Algebraic
from emverify.formal.numbers.balls import working_precision
from emverify.formal.solving.roots import RealRoot

LEAST_BITS, BITS_A_DEGREE = 160, 3  # terms of a high degree cancel, which costs precision
SLACK = 8  # bits by which Krawczyk's box is wider than the point's balls


def _bits(*polynomials: fmpz_mpoly) -> int:
    return LEAST_BITS + BITS_A_DEGREE * max(0, *(int(p.total_degree()) for p in polynomials))


def evaluate(polynomial: fmpz_mpoly, point: Sequence[arb]) -> arb:
    """The polynomial's value, for balls or any other numbers with + and ×."""
    degrees = zip(point, polynomial.degrees(), strict=True)
    powers = [[x**n for n in range(degree + 1)] for x, degree in degrees]
    return sum(
        math.prod((row[n] for row, n in zip(powers, monomial, strict=True)), start=int(c))
        for monomial, c in polynomial.terms()
    )


def enclose(polynomial: fmpz_mpoly, point: Sequence[RealRoot]) -> arb:
    """A ball around the polynomial's value."""
    bits = _bits(polynomial)
    with working_precision(2 * bits):
        return arb(evaluate(polynomial, [x.ball(bits) for x in point]))


def sign(polynomial: fmpz_mpoly, point: Sequence[RealRoot]) -> int:
    """The sign of the polynomial's value: from a ball if that excludes 0, and otherwise exactly."""
    value = enclose(polynomial, point)
    if value.is_zero() or not value.contains(0):
        return int(value > 0) - int(value < 0)
    field, degrees = Algebraic(), polynomial.degrees()
    numbers = [x.named() if degree > 0 else 0 for x, degree in zip(point, degrees, strict=True)]
    if any(isinstance(x, RealRoot) for x in numbers):
        degree = max(x.degree for x in point)
        raise TooLargeError(f"a degenerate solution needs algebraic numbers of degree {degree}")
    return field.sign(field.number(evaluate(polynomial, list(map(field.number, numbers)))))


def has_simple_solution(system: Sequence[fmpz_mpoly], point: Sequence[RealRoot]) -> bool:
    """Whether n equations in n unknowns certainly have a solution in a tiny box around the point.

    This is Krawczyk's test: a Newton step with a frozen Jacobian maps that box into itself.
    """
    n = len(point)
    if len(system) != n:
        return False
    bits = _bits(*system)
    with working_precision(2 * bits):
        middle = [x.ball(bits).mid() for x in point]
        spread = arb(0, arb(2) ** (SLACK - bits))
        box = [x + spread for x in middle]
        jacobian = arb_mat([[evaluate(p.derivative(i), box) for i in range(n)] for p in system])
        try:
            inverse = jacobian.mid().inv().mid()
        except ZeroDivisionError:
            return False
        identity = arb_mat([[int(i == j) for j in range(n)] for i in range(n)])
        values = arb_mat([[evaluate(p, middle)] for p in system])
        moved = (identity - inverse * jacobian) * arb_mat([[spread]] * n) - inverse * values
        return all(spread.contains_interior(x) for x in moved.entries())


def is_alone(root: RealRoot, roots: Sequence[RealRoot]) -> bool:
    """Whether the box of `has_simple_solution` around the root holds none of the other roots."""
    with working_precision(2 * LEAST_BITS):
        reach = root.ball(LEAST_BITS) + arb(0, arb(2) ** (2 + SLACK - LEAST_BITS))
        return sum(reach.overlaps(other.ball(LEAST_BITS)) for other in roots) == 1
