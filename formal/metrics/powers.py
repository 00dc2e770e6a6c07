"""Products of powers, Π baseᵉ, in a form that sympy can build, print and evaluate quickly.

Asked for (2/3)^0.3333333333333333 or the 1000th root of a long product, sympy computes integers
with as many digits as the exponent's denominator is large. It does not when the bases are primes.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeAlias

import flint
import sympy

from emverify.formal.models import values
from emverify.formal.models.arguments import Value

Expr: TypeAlias = sympy.Expr
Powers = dict[Expr, Expr]

MAX_BITS = 2048  # of all the bases of a closed form, and of its rational factor
MERGED_BITS = 8192  # well below the 4,300 digits that Python prints
SMOOTH_BITS = 20  # primes up to about this size are split off


class HeldExp(sympy.Function):  # type: ignore[misc]
    """exp(x) that stays as it is written, where sympy's would multiply a sum of logarithms out."""

    def _eval_evalf(self, precision: int) -> Expr:
        return sympy.exp(self.args[0], evaluate=False).evalf(precision // 3 + 5)

    def _eval_is_extended_positive(self) -> bool:
        return True

    def _eval_is_finite(self) -> bool:
        return True

    def _eval_rewrite_as_exp(self, argument: Expr, **_: Any) -> Expr:
        return sympy.exp(argument)

    def _printable(self) -> Expr:
        """The argument, its long integers spelt by flint: Python's str stops at 4,300 digits."""
        long = [n for n in self.atoms(sympy.Integer) if n.p.bit_length() > MAX_BITS]
        return self.args[0].xreplace({n: sympy.Symbol(str(flint.fmpz(n.p))) for n in long})

    def _sympystr(self, printer: Any) -> str:
        return f"exp({printer.doprint(self._printable())})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = rf"\exp\left({printer._print(self._printable())}\right)"
        return text if exp is None else f"{text}^{{{exp}}}"


def exact(value: Value) -> Expr:
    """A value that is not negative, as a sympy object. A float is the decimal that it prints as."""
    return sympy.sympify(values.exact(value), strict=True)


def product(powers: Iterable[tuple[Expr, Expr]]) -> Expr:
    """Π baseᵉ over positive bases: radicals if they are short, else exp(Σ e ln base)."""
    integers, others = _separate(powers)
    rest = sympy.Mul(*(base**exponent for base, exponent in others.items()))
    primes = _factor(integers)
    if primes is None or _whole_bits(primes) > MAX_BITS:
        return HeldExp(_sum_of_logs(_merged(integers))) * rest
    return sympy.Mul(*(sympy.Integer(p) ** exponent for p, exponent in primes.items())) * rest


def logarithm(powers: Iterable[tuple[Expr, Expr]], base: Expr) -> Expr:
    """log_base Π bᵉ = Σ e ln b / ln base, as a rational if it is one."""
    integers, others = _separate(powers)
    primes = _factor(integers)
    if base.is_Rational and primes is not None and not others:
        unit = _factor(_separate([(base, sympy.S.One)])[0]) or {}
        if primes.keys() == unit.keys() and len(ratios := {primes[p] / unit[p] for p in unit}) == 1:
            return ratios.pop()
    rest = sympy.Add(*(exponent * sympy.log(b) for b, exponent in others.items()))
    return (_sum_of_logs(_merged(integers) if primes is None else primes) + rest) / sympy.log(base)


def _separate(powers: Iterable[tuple[Expr, Expr]]) -> tuple[Powers, Powers]:
    """The rational powers of integers, and all other powers."""
    integers: Powers = defaultdict(int)
    others: Powers = defaultdict(int)
    for base, exponent in powers:
        if base.is_Rational and exponent.is_Rational:
            integers[base.p] += exponent
            integers[base.q] -= exponent
        else:
            others[base] += exponent
    return {n: e for n, e in integers.items() if n != 1 and e != 0}, others


def _factor(integers: Powers) -> Powers | None:
    """The same product over primes and what is hard to factor, or None if that is too long."""
    primes: Powers = defaultdict(int)
    bits = 0
    for integer, exponent in integers.items():
        for prime, multiplicity in _factors(integer):
            bits += 0 if prime in primes else prime.bit_length()
            primes[prime] += multiplicity * exponent
        if bits > MAX_BITS:
            return None
    return {prime: exponent for prime, exponent in primes.items() if exponent != 0}


def _factors(integer: int) -> list[tuple[int, int]]:
    bits = SMOOTH_BITS if integer.bit_length() <= MAX_BITS else 12
    return [(int(p), int(k)) for p, k in flint.fmpz(integer).factor_smooth(bits, 0)]


def _merged(integers: Powers) -> Powers:
    """The same product in fewer factors, for sympy's time goes by their number: aᵉbᵉ = (ab)ᵉ."""
    runs: dict[Expr, list[int]] = defaultdict(list)
    for integer, exponent in integers.items():
        run = runs[exponent]
        fits = run and run[-1].bit_length() + integer.bit_length() <= MERGED_BITS
        run.append(run.pop() * integer if fits else integer)
    merged: Powers = defaultdict(int)
    for exponent, run in runs.items():
        for integer in run:
            merged[integer] += exponent
    return merged


def _whole_bits(primes: Powers) -> int:
    return sum(abs(e.p) // e.q * (p.bit_length() - 1) for p, e in primes.items())


def _sum_of_logs(integers: Powers) -> Expr:
    return sympy.Add(*(e * sympy.log(n, evaluate=False) for n, e in integers.items()))
