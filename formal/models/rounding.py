"""Rows of printed decimals, which sum to 1 only within the rounding of their digits."""

from collections import Counter
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

from emverify.formal.models.rows import TOLERANCE
from emverify.formal.models.values import Exact, exact, is_sympy

MAX_GAP = Fraction(1, 20)  # however many entries share the blame
FEWEST_PLACES = 2  # 0.5, 0.3 and 0.1 are a slip of the pen, not a rounded row

Written: TypeAlias = "Exact | Decimal"


def unrounded(row: list[Written]) -> list[Written]:
    """The row divided by its sum, if rounding explains why that is not 1. Otherwise the row.

    >>> unrounded([Decimal("0.33"), Decimal("0.66"), Decimal("0.00")])
    [Fraction(1, 3), Fraction(2, 3), Fraction(0, 1)]
    """
    decimals = [p for p in row if isinstance(p, Decimal)]
    times = Counter(row)  # a long row has few different entries, so each is converted once
    if not decimals or any(map(is_sympy, times)):
        return row
    values = {p: exact(p) for p in times}
    total = sum(values[p] * count for p, count in times.items())
    gap = abs(total - 1)
    if gap > TOLERANCE and gap > min(_rounding(decimals), MAX_GAP):
        return row
    shares = {p: value / total for p, value in values.items()}
    return [shares[p] for p in row]


def _rounding(decimals: list[Decimal]) -> Fraction:
    """The most that rounding can have changed the sum.

    Printers drop zeros at the end, so each entry is taken to be as precise as the longest, in
    decimal places or in significant digits, whichever is coarser.
    """
    digits = max(len(p.as_tuple().digits) for p in decimals)
    places = max(-int(p.as_tuple().exponent) for p in decimals)
    last_places = (min(places, digits - p.adjusted() - 1) if p else places for p in decimals)
    times = Counter(max(place, FEWEST_PLACES) for place in last_places)
    return sum((Fraction(n, 2 * 10**k) for k, n in times.items()), Fraction(0))
