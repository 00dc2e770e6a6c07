"""Sums of products of factors, and their exact collapse into one product, on the simplex.

A factor is an atom or a polynomial in atoms. An atom is a variable, or anything else that is
treated as one: what holds for independent atoms holds for dependent ones too.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from random import Random

from flint import fmpq, fmpz_mpoly

from emverify.proofs.execution.algebra.nodes import (
    ANY,
    NEGATIVE,
    PLUS,
    POSITIVE,
    TIMES,
    ZERO,
    Node,
    sign_of,
)
from emverify.proofs.execution.algebra.polynomials import SimplexRing, compares_products
from emverify.proofs.execution.context import TooMuchWork, current

Exponent = int | Fraction  # a fraction only on a positive factor
Monomial = tuple[tuple[int, Exponent], ...]  # the numbers of factors, in order, with exponents
Terms = dict[Monomial, fmpq]  # a sum, with no coefficient 0

MAX_EXPONENT = 2_000
MAX_FACTORED = 400
MAX_INSPECTED = 300  # terms of a polynomial whose sign is looked for one by one


def monomial(powers: Iterable[tuple[int, Exponent]]) -> Monomial:
    total: dict[int, Exponent] = {}
    for f, e in powers:
        total[f] = total.get(f, 0) + e
    return tuple(
        sorted([(f, e.numerator if e.denominator == 1 else e) for f, e in total.items() if e])
    )


def total(terms: Iterable[tuple[Monomial, fmpq]]) -> Terms:
    found: Terms = {}
    for m, c in terms:
        found[m] = found[m] + c if m in found else c
    return {m: c for m, c in found.items() if c}


@dataclass
class Factor:
    name: Hashable  # None for a polynomial
    signs: int
    maxima: frozenset[Node]  # the unopened maxima that it depends on
    polynomial: fmpz_mpoly | None = None  # an atom gets a generator when a sum first needs it
    fingerprint: int = 0  # its value at one integer point whose rows sum to 1: a hint, no more
    equals: tuple[fmpq, Monomial] | None = None  # for an atom that is there for its roots


class FactorTable:
    """The factors met so far. Each of the `rows` is positive variables that sum to 1."""

    def __init__(self, rows: Sequence[Sequence[Node]]) -> None:
        self.all: list[Factor] = []
        self.atoms: dict[Hashable, int] = {}
        self.generators: list[int] = []
        self._alike: dict[int, list[int]] = defaultdict(list)  # by the size of the fingerprint
        self._divisors: list[tuple[int, int]] = []  # the same for polynomials, to divide by
        self._irreducible: dict[int, tuple[int, list[tuple[int, int]]]] = {}
        self._random = Random(0)
        self.ring = SimplexRing(list(map(len, rows)))
        for row in rows:
            values = [self._random.getrandbits(40) for _ in row[1:]]
            for node, value in zip(row, [*values, 1 - sum(values)], strict=True):
                self._generate(self.atom(node, POSITIVE), value)

    def __getitem__(self, f: int) -> Factor:
        return self.all[f]

    def atom(self, name: Hashable, signs: int, maxima: Iterable[Node] = ()) -> int:
        if name not in self.atoms:
            self.atoms[name] = len(self.all)
            self.all.append(Factor(name, signs, frozenset(maxima)))
        return self.atoms[name]

    def maxima(self, factors: Iterable[int]) -> frozenset[Node]:
        return frozenset().union(*(self.all[f].maxima for f in factors))

    def _generate(self, f: int, fingerprint: int) -> None:
        self[f].polynomial = self.ring.generator(len(self.generators))
        self[f].fingerprint = fingerprint
        self._alike[abs(fingerprint)].append(f)
        self.generators.append(f)

    def polynomial(self, f: int) -> fmpz_mpoly:
        factor = self.all[f]
        assert factor.polynomial is not None
        factor.polynomial = self.ring.current(factor.polynomial)
        return factor.polynomial

    def terms(self, f: int) -> Iterator[tuple[Monomial, fmpq]]:
        """A polynomial factor as a sum of products of atoms."""
        current.get().spend(10 * len(self.polynomial(f)))
        for exponents, c in self.polynomial(f).terms():
            powers = zip(self.generators, exponents, strict=False)
            yield monomial((g, int(e)) for g, e in powers if e), fmpq(c)

    def collapsed(self, terms: Terms) -> Terms:
        """The same value as one term, or as none if it is 0 on the whole simplex."""
        terms = total(self._plain(m, c) for m, c in terms.items())
        if len(terms) < 2:
            return terms
        groups: dict[Monomial, Terms] = defaultdict(dict)  # by denominator, which keeps sums small
        for m, c in terms.items():
            groups[tuple((f, e) for f, e in m if e < 0 and self[f].name is None)][m] = c
        if len(groups) > 1:
            terms = total(term for group in groups.values() for term in self._sum(group).items())
        return self._sum(terms)

    def _plain(self, m: Monomial, c: fmpq) -> tuple[Monomial, fmpq]:
        """The term, with the whole powers of each atom that `equals` something written out."""
        for f, e in m:
            if (equal := self.all[f].equals) and (n := _bounded(math.floor(e))):
                inner = ((g, k * n) for g, k in equal[1])
                return self._plain(monomial([*m, (f, -n), *inner]), c * equal[0] ** n)
        return m, c

    def _sum(self, terms: Terms) -> Terms:
        if len(terms) < 2:
            return terms
        powers = [dict(m) for m in terms]
        common = {f: min(p.get(f, 0) for p in powers) for m in terms for f, _ in m}
        rests = [self._whole({f: p.get(f, 0) - e for f, e in common.items()}) for p in powers]
        scale = math.lcm(*(int(c.q) for c in terms.values()))
        polynomial, fingerprint, signs = self.ring.context.constant(0), 0, ZERO
        for rest, c in zip(rests, terms.values(), strict=True):
            value = int(c * scale)
            term, sign = self.ring.context.constant(value), sign_of(value)
            for f, e in rest:
                for _ in range(e):
                    term = self.ring.times(term, self.polynomial(f))
                value *= self[f].fingerprint ** e
                sign = TIMES[sign][power_signs(self[f].signs, e)]
            polynomial, fingerprint, signs = (
                polynomial + term,
                fingerprint + value,
                PLUS[signs][sign],
            )
        current.get().spend(30 + 12 * len(terms) + len(self.all) / 8 + len(polynomial) / 4)
        if polynomial.is_zero() or (fingerprint == 0 and self.ring.vanishes(polynomial)):
            return {}
        content, found = self._factored(polynomial, fingerprint, signs)
        return {monomial([*common.items(), *found]): fmpq(content, scale)}

    def _whole(self, powers: dict[int, Exponent]) -> list[tuple[int, int]]:
        """Whole powers of factors that have polynomials. A root becomes an atom of its own."""
        whole = [(f, _bounded(math.floor(e))) for f, e in powers.items() if e >= 1]
        for f, e in powers.items():
            if e.denominator != 1:
                whole.append((self.atom(("root", f, e % 1), POSITIVE, self[f].maxima), 1))
        for f, _ in whole:
            if self[f].polynomial is None:
                self._generate(f, self._random.getrandbits(40))
        return whole

    def _factored(
        self, polynomial: fmpz_mpoly, fingerprint: int, signs: int
    ) -> tuple[int, list[tuple[int, int]]]:
        """A number and powers of factors, of which at most one is new."""
        content, polynomial = polynomial.primitive()
        fingerprint, found = fingerprint // int(content), []
        signs = TIMES[signs][sign_of(content)]
        if not (shared := polynomial.term_content()).is_one():
            polynomial /= shared
            found = [
                (g, int(e)) for g, e in zip(self.generators, shared.degrees(), strict=False) if e
            ]
            fingerprint //= math.prod(self[g].fingerprint ** e for g, e in found)
            signs = signs if all(self[g].signs == POSITIVE for g, _ in found) else ANY
        for value, f in self._divisors if len(polynomial) > 2 else ():
            while fingerprint and fingerprint % value == 0 and abs(fingerprint) != value:
                current.get().spend(len(polynomial) * len(self.polynomial(f)) / 50)
                quotient, remainder = divmod(polynomial, self.polynomial(f))
                if not remainder.is_zero():
                    break
                polynomial, fingerprint = quotient, fingerprint // self[f].fingerprint
                signs = signs if self[f].signs == POSITIVE else ANY
                found.append((f, 1))
        if abs(fingerprint) < 2**20 and self.ring.vanishes(polynomial - fingerprint):
            return int(content) * fingerprint, found
        sign, f = self._known(polynomial, fingerprint) or self._new(polynomial, fingerprint, signs)
        return int(content) * sign, [*found, (f, 1)]

    def irreducible(self, f: int) -> tuple[int, list[tuple[int, int]]]:
        """±1 and the powers of a polynomial's own factors, so that like conditions look alike."""
        factor = self[f]
        if factor.name is not None or factor.signs == POSITIVE:
            return 1, [(f, 1)]
        if not 2 < len(self.polynomial(f)) <= MAX_FACTORED:
            return 1, [(f, 1)]
        if f not in self._irreducible:
            current.get().spend(100 + 15 * len(self.polynomial(f)))
            values = [self[g].fingerprint for g in self.generators]
            values += [0] * (self.ring.context.nvars() - len(values))
            (sign, pieces), powers = self.polynomial(f).factor(), []
            for piece, e in pieces:
                value = int(piece(*values))
                own, g = self._known(piece, value) or self._new(piece, value, ANY)
                sign *= own**e
                powers.append((g, int(e)))
            self._irreducible[f] = int(sign), powers
        return self._irreducible[f]

    def _known(self, polynomial: fmpz_mpoly, fingerprint: int) -> tuple[int, int] | None:
        """±1 and a factor. A difference of two products stays as it is: its logarithms compare."""
        for f in self._alike[abs(fingerprint)]:
            sign = 1 if fingerprint == self[f].fingerprint else -1
            rest = polynomial - sign * self.polynomial(f)
            if rest.is_zero() or (not compares_products(polynomial) and self.ring.vanishes(rest)):
                return sign, f
        return None

    def _new(self, polynomial: fmpz_mpoly, fingerprint: int, signs: int) -> tuple[int, int]:
        used = [g for g, d in zip(self.generators, polynomial.degrees(), strict=False) if d]
        if signs not in (POSITIVE, NEGATIVE):
            signs &= self._evident(polynomial, used)
        sign, f = 1 if signs & POSITIVE else -1, len(self.all)
        signs = TIMES[signs][sign_of(sign)]
        self.all.append(
            Factor(None, signs, self.maxima(used), sign * polynomial, sign * fingerprint)
        )
        self._alike[abs(fingerprint)].append(f)
        if abs(fingerprint) > 1:
            self._divisors.append((abs(fingerprint), f))
        return sign, f

    def _evident(self, polynomial: fmpz_mpoly, used: list[int]) -> int:
        """The signs that its coefficients leave possible, if its atoms are positive."""
        if any(self[g].signs != POSITIVE for g in used) or compares_products(polynomial):
            return ANY
        signs = set(map(sign_of, polynomial.coeffs()))
        if len(signs) > 1 and len(polynomial) <= MAX_INSPECTED:
            signs = set(map(sign_of, self.ring.homogeneous(polynomial).coeffs()))
        return signs.pop() if len(signs) == 1 else ANY


def power_signs(signs: int, e: Exponent) -> int:
    """The signs of a power, for an exponent other than 0."""
    if e < 0:
        signs &= ~ZERO
    return signs if e % 2 else TIMES[signs][signs] & ~NEGATIVE


def _bounded(exponent: int) -> int:
    if abs(exponent) > MAX_EXPONENT:
        raise TooMuchWork("its closed form is too large")
    return exponent
