"""Fractions of any length as text, and back."""

import re
from fractions import Fraction
from numbers import Rational

from flint import fmpz

from emverify.formal.models import ModelError, TooLargeError
from emverify.formal.models.labels import shorten

MAX_DIGITS = 1_000_000
FRACTION = re.compile(r"(-?\d+)(?:/0*([1-9]\d*))?", re.ASCII)


def write_fraction(number: Rational | int) -> str:
    """`1/3`. FLINT writes the digits, for Python stops at 4,300."""
    parts = [str(fmpz(int(part))) for part in (number.numerator, number.denominator)]
    _check_digits(parts)
    return "/".join(parts).removesuffix("/1")


def read_fraction(text: str) -> Fraction:
    """The inverse of `write_fraction`."""
    _check_digits(text.split("/"))
    if not (found := FRACTION.fullmatch(text)):
        raise ModelError(f"{shorten(repr(text))} is not a fraction")
    return Fraction(int(fmpz(found[1])), int(fmpz(found[2] or 1)))


def _check_digits(parts: list[str]) -> None:
    if max(map(len, parts)) > MAX_DIGITS:
        raise TooLargeError(f"a fraction is over the limit of {MAX_DIGITS:,} digits")
