"""Eliminate an unknown from two polynomials: their resultant vanishes wherever both do."""

import math
from collections.abc import Iterator
from itertools import count

from flint import fmpz, fmpz_mpoly, fmpz_poly, nmod_poly

from emverify.formal.models.errors import TooLargeError

MAX_SAMPLES = 400_000  # points times primes, of one resultant in two unknowns
MAX_WORK = 2_000_000  # the square of the terms that one in more unknowns may have, over 100


def unknowns(*polynomials: fmpz_mpoly) -> list[int]:
    """The numbers of the unknowns that occur."""
    return sorted({i for p in polynomials for i, degree in enumerate(p.degrees()) if degree > 0})


def resultant(f: fmpz_mpoly, g: fmpz_mpoly, y: int) -> fmpz_mpoly:
    """Res_y(f, g). Where one unknown is left, it is interpolated modulo primes.

    That is some 30 times as fast as FLINT's subresultants at degree 30.
    """
    left = [x for x in unknowns(f, g) if x != y]
    degrees = [_degree(f, g, x, y) for x in left]
    steps = min(f.degrees()[y], g.degrees()[y])
    if len(left) == 1 and steps > 2:
        coefficients = _interpolated(f, g, left[0], y).coeffs()
        power = f.context().gen(left[0]).monomial(0)
        terms = {tuple(k * e for e in power): c for k, c in enumerate(coefficients) if c}
        return f.context().from_dict(terms)
    if math.prod(degrees) * steps**2 > MAX_WORK:
        raise _too_large(max(degrees))
    return f.resultant(g, y)


def _degree(f: fmpz_mpoly, g: fmpz_mpoly, x: int, y: int) -> int:
    """A bound on the resultant's degree in x."""
    m, n = f.degrees(), g.degrees()
    return int(min(f.total_degree() * g.total_degree(), m[x] * n[y] + m[y] * n[x]))


def _too_large(degree: int) -> TooLargeError:
    return TooLargeError(f"eliminating a symbol gives a polynomial of degree up to {degree:,}")


def _interpolated(f: fmpz_mpoly, g: fmpz_mpoly, x: int, y: int) -> fmpz_poly:
    degree, rows, columns = _degree(f, g, x, y), _coefficients(f, x, y), _coefficients(g, x, y)
    squared = _norm(rows) ** (len(columns) - 1) * _norm(columns) ** (len(rows) - 1)
    bound = 2 * math.isqrt(squared) + 2  # Hadamard's, on each coefficient, doubled for its sign
    if degree * bound.bit_length() / 62 > MAX_SAMPLES:
        raise _too_large(degree)

    leading = rows[-1] * columns[-1]
    spans = (range(start, start + degree + 1) for start in count(0, degree + 1))
    points = next(span for span in spans if all(map(leading, span)))
    pairs = [[fmpz_poly([c(k) for c in p]) for p in (rows, columns)] for k in points]
    weights = [(-1) ** (degree - k) * fmpz.bin_uiui(degree, k) for k in range(degree + 1)]

    found, modulus = fmpz_poly(), 1  # by the Chinese remainder theorem, a prime at a time
    for prime in _primes():
        reduced = [(nmod_poly(a, prime), nmod_poly(b, prime)) for a, b in pairs]
        if any(len(a) < len(rows) or len(b) < len(columns) for a, b in reduced):
            continue
        values = [a.resultant(b) * w for (a, b), w in zip(reduced, weights, strict=True)]
        image = _lagrange(points, values, prime) * pow(math.factorial(degree), -1, prime)
        missing = (image - nmod_poly(found, prime)) * pow(modulus, -1, prime)
        found += fmpz_poly(list(map(int, missing.coeffs()))) * modulus
        modulus *= prime
        if modulus > bound:
            break
    return fmpz_poly([c - modulus if 2 * c > modulus else c for c in found.coeffs()])


def _coefficients(p: fmpz_mpoly, x: int, y: int) -> list[fmpz_poly]:
    """For each power of y, its coefficient as a polynomial in x."""
    found = [fmpz_poly() for _ in range(p.degrees()[y] + 1)]
    for powers, c in p.terms():
        found[powers[y]][int(powers[x])] = c
    return found


def _norm(coefficients: list[fmpz_poly]) -> int:
    """A bound on the squared length of a row of Sylvester's matrix, for |x| = 1."""
    return int(sum(sum(map(abs, c.coeffs())) ** 2 for c in coefficients))


def _primes() -> Iterator[int]:
    return (n for n in range(2**62 - 1, 0, -2) if fmpz(n).is_prime())


def _lagrange(points: range, values: list[object], prime: int) -> nmod_poly:
    """The numerator of Σ value / (x − point), added up in pairs."""
    terms = zip(points, values, strict=True)
    sums = [(nmod_poly([value], prime), nmod_poly([-k, 1], prime)) for k, value in terms]
    while len(sums) > 1:
        halves = zip(sums[::2], sums[1::2], strict=False)
        odd = sums[-1:] if len(sums) % 2 else []
        sums = [(a * d + c * b, b * d) for (a, b), (c, d) in halves] + odd
    return sums[0][0]
