"""Arithmetic on the real numbers, ±∞ and NaN, with IEEE's rules for the last three.

Where an operation leaves the reals, the real operation is run on numbers of the same signs. So
it gives the same value, warning or exception as it does for the code's own floats.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from emverify.proofs.execution.algebra import nodes
from emverify.proofs.execution.algebra.nodes import NEGATIVE, POSITIVE, ZERO, Node, NodeValues
from emverify.proofs.execution.context import current, refuse
from emverify.proofs.execution.standins.constants import meaning


@dataclass(frozen=True)
class Arbitrary:
    """A value of which nothing is known. It may be computed with, but nothing may depend on it."""

    origin: str


Extended = Node | float | Arbitrary  # a float is never finite
Kind = Callable[[float], Any]  # float or numpy.float64, which differ in dividing by zero


def read(x: Any) -> Extended:
    """A number of Python's or NumPy's."""
    if hasattr(x, "denominator"):
        whole = x.denominator == 1
        return nodes.constant(int(x) if whole else fmpq(x.numerator, x.denominator))
    x = float(x)
    return meaning(x) if math.isfinite(x) else x


def definite(x: Extended) -> Node | float:
    if isinstance(x, Arbitrary):
        refuse(f"it depends on {x.origin}")
    return x


def concrete(x: Extended, use: str) -> float:
    """The float of a value that depends on no parameter."""
    x = definite(x)
    if isinstance(x, Node) and not x.fixed:
        refuse(f"a value goes into {use}")
    return float(NodeValues()(x)) if isinstance(x, Node) else x


def has(x: Node, signs: int) -> bool:
    return current.get().route.holds(x, signs)


def _like(x: Node | float) -> float:
    if isinstance(x, float):
        return x
    return 0.0 if has(x, ZERO) else 1.0 if has(x, POSITIVE) else -1.0


def _beyond(operation: Callable[[Any, Any], Any], a: Extended, b: Extended, kind: Kind) -> Extended:
    """The result is 0, infinite or NaN, and depends on the signs alone."""
    if isinstance(a, Arbitrary) or isinstance(b, Arbitrary):
        return a if isinstance(a, Arbitrary) else b
    return read(operation(kind(_like(a)), kind(_like(b))))


def add(a: Extended, b: Extended, kind: Kind = float) -> Extended:
    if isinstance(a, Node):
        return nodes.add(a, b) if isinstance(b, Node) else b
    return a if isinstance(b, Node) else _beyond(operator.add, a, b, kind)


def negate(a: Extended) -> Extended:
    return nodes.negate(a) if isinstance(a, Node) else -a if isinstance(a, float) else a


def subtract(a: Extended, b: Extended, kind: Kind = float) -> Extended:
    if isinstance(a, Node) and isinstance(b, Node):
        return nodes.subtract(a, b)
    return add(a, negate(b), kind)


def multiply(a: Extended, b: Extended, kind: Kind = float) -> Extended:
    if isinstance(a, Node) and isinstance(b, Node):
        return nodes.multiply(a, b)
    return _beyond(operator.mul, a, b, kind)


def divide(a: Extended, b: Extended, kind: Kind = float) -> Extended:
    if isinstance(a, Node) and isinstance(b, Node) and not has(b, ZERO):
        return nodes.multiply(a, nodes.inverse(b))
    return _beyond(operator.truediv, a, b, kind)


def log(a: Extended, real: Callable[[float], Any]) -> Extended:
    if isinstance(a, Arbitrary):
        return a
    return nodes.log(a) if isinstance(a, Node) and has(a, POSITIVE) else read(real(_like(a)))


def exp(a: Extended) -> Extended:
    return nodes.exp(a) if isinstance(a, Node) else read(math.exp(a)) if isinstance(a, float) else a


def power(a: Extended, b: Extended, kind: Kind = float) -> Extended:
    if isinstance(a, Arbitrary) or isinstance(b, Arbitrary):
        return a if isinstance(a, Arbitrary) else b
    if isinstance(a, Node) and isinstance(b, Node):
        if b.op == "constant" and b.value.q == 1 and abs(b.value) <= 64:
            found = nodes.constant(1)
            for _ in range(abs(int(b.value))):
                found = nodes.multiply(found, a)
            return found if b.value >= 0 else divide(nodes.constant(1), found, kind)
        if has(a, POSITIVE):
            return nodes.exp(nodes.multiply(b, nodes.log(a)))
        if has(a, ZERO):
            return _beyond(operator.pow, a, b, kind)
        refuse("it may take a power of a negative number")
    use = "a power with an infinite part"
    return read(kind(concrete(a, use)) ** kind(concrete(b, use)))


def compare(a: Extended, b: Extended, signs: int) -> bool:
    """Whether a − b has one of the signs. Of all comparisons with NaN only != is true."""
    a, b = definite(a), definite(b)
    if isinstance(a, Node) and isinstance(b, Node):
        return has(nodes.subtract(a, b), signs)
    x, y = (0.0 if isinstance(v, Node) else v for v in (a, b))
    if math.isnan(x) or math.isnan(y):
        return signs == NEGATIVE | POSITIVE
    return bool(signs & (POSITIVE if x > y else NEGATIVE if x < y else ZERO))


def is_nan(a: Extended) -> bool:
    return isinstance(a, float) and math.isnan(a)


def maximum(a: Extended, b: Extended) -> Extended:
    """NaN if either is."""
    if isinstance(a, Node) and isinstance(b, Node):
        return nodes.maximum(a, b)
    if isinstance(a, Arbitrary) or isinstance(b, Arbitrary):
        return a if isinstance(a, Arbitrary) else b
    return b if is_nan(b) or compare(b, a, POSITIVE) else a


def minimum(a: Extended, b: Extended) -> Extended:
    if isinstance(a, Node) and isinstance(b, Node) and a.signs == b.signs == POSITIVE:
        return nodes.inverse(nodes.maximum(nodes.inverse(a), nodes.inverse(b)))  # evidently > 0
    return negate(maximum(negate(a), negate(b)))


def absolute(a: Extended) -> Extended:
    return nodes.absolute(a) if isinstance(a, Node) else abs(a) if isinstance(a, float) else a
