"""Read one probability, weight or pseudo-count. Text is parsed, never evaluated."""

import math
import numbers
import re
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from emverify.formal.models.errors import ModelError
from emverify.formal.models.labels import shorten

if TYPE_CHECKING:
    import sympy

Exact: TypeAlias = "Fraction | sympy.Expr"

MAX_EXPONENT = 10_000
_NUMERAL = re.compile(r"[-+]?(\d+/\d+|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.I)


def is_sympy(value: object) -> bool:
    """Whether `value` is a sympy expression, found out without loading sympy."""
    return hasattr(value, "free_symbols")


def is_rounded(value: object) -> bool:
    """Whether `value` is a float or a decimal, so that its row may be slightly off 1."""
    return isinstance(value, float | np.floating | Decimal) or getattr(value, "is_Float", False)


def exact(value: object, *, signed: bool = False) -> Any:
    """A `Fraction` or sympy expression, below 0 only if `signed`. A float is its printed decimal.

    >>> exact(0.1), exact("2/6"), exact("1 - p")
    (Fraction(1, 10), Fraction(1, 3), 1 - p)
    """
    if isinstance(value, str) and _NUMERAL.fullmatch(value.strip()):
        number = _fraction(value) if "/" in value else _decimal(value)
    elif isinstance(value, str) or is_sympy(value):
        from emverify.formal.models import formulas

        return formulas.expression(value, signed=signed)
    elif is_rounded(value):
        number = _decimal(str(value))
    elif isinstance(value, Fraction):
        number = value
    elif isinstance(value, numbers.Rational):
        number = Fraction(int(value.numerator), int(value.denominator))
    else:
        raise ModelError(f"{shorten(repr(value))} is not a number")
    if number.numerator < 0 and not signed:
        raise ModelError(f"{shorten(str(value))} is negative")
    return number


def _fraction(text: str) -> Fraction:
    try:
        return Fraction(text)
    except ZeroDivisionError:
        raise ModelError(f"{shorten(text)} divides by zero") from None


def _decimal(text: str) -> Fraction:
    if len(text.lower().partition("e")[2]) > 8 or abs(Decimal(text).adjusted()) > MAX_EXPONENT:
        raise ModelError(f"{shorten(text)} has an exponent beyond ±{MAX_EXPONENT:,}")
    number = Decimal(text)
    if not number.is_finite():
        raise ModelError("it is NaN" if number.is_nan() else "it is infinite")
    return Fraction(number)


def to_float(value: Any) -> float:
    """The nearest float64. A symbol, or a positive value that would become 0, is an error."""
    if type(value) is Fraction and 0 < value.numerator <= value.denominator < 2**1000:
        return value.numerator / value.denominator  # the usual case, with no checks to pay for
    if getattr(value, "free_symbols", None):
        names = shorten(", ".join(sorted(map(str, value.free_symbols))))
        raise ModelError(f"numbers are needed here, but {names} has no value: use model.subs(…)")
    rational = isinstance(value, numbers.Rational)
    try:
        number = int(value.numerator) / int(value.denominator) if rational else float(value)
    except OverflowError:
        number = math.inf
    if (number == 0 and value != 0) or number == math.inf:
        raise ModelError("a value is outside the range of float64: use `formal`")
    return number
