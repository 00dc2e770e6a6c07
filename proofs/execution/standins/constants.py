"""The real number that a float in the code stands for: one that rounds to it, or all but."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache

from flint import fmpq

from emverify.proofs.execution.algebra.nodes import (
    Node,
    constant,
    exp,
    inverse,
    log,
    multiply,
    pi,
)


def _tau() -> Node:
    return multiply(constant(2), pi())


_NAMED: dict[float, Callable[[], Node]] = {
    math.pi: pi,
    math.pi**2: lambda: multiply(pi(), pi()),
    math.sqrt(math.tau): lambda: exp(multiply(constant(fmpq(1, 2)), log(_tau()))),
    math.log(math.tau): lambda: log(_tau()),
    math.e: lambda: exp(constant(1)),
    math.log(2): lambda: log(constant(2)),
    math.log(10): lambda: log(constant(10)),
}


def meaning(x: float) -> Node:
    """ln n, a simple fraction, a small multiple of 2ⁿ, of π or the like, or else its decimal."""
    if 0.5 < x < 10 and abs(math.log(n := round(math.exp(x))) - x) <= 2 * math.ulp(x):
        return log(constant(n))
    ratio, name, inverted = _recognised(x)
    if name is None:
        return constant(ratio)
    return multiply(constant(ratio), inverse(_NAMED[name]()) if inverted else _NAMED[name]())


@lru_cache(maxsize=1024)
def _recognised(x: float) -> tuple[fmpq, float | None, bool]:
    decimal = Fraction(repr(x))
    short = float(f"{x:.12g}") == x
    if not short and (math.frexp(x)[0] * 2**16).is_integer():
        return fmpq(*x.as_integer_ratio()), None, False
    if not short and 1e-4 < abs(x) < 1e4:
        if float(simple := decimal.limit_denominator(10_000)) == x:
            return fmpq(*simple.as_integer_ratio()), None, False
        for name in _NAMED:
            for inverted, ratio in (False, x / name), (True, x * name):
                simple = Fraction(ratio).limit_denominator(12)
                if abs(simple - ratio) <= 2 * math.ulp(ratio):
                    return fmpq(*simple.as_integer_ratio()), name, inverted
    return fmpq(*decimal.as_integer_ratio()), None, False
