"""Refuse exact rationals that would be too long to compute. Closed forms: see numbers/forms.py."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from flint import fmpz

from emverify.formal.models.errors import TooLargeError
from emverify.formal.models.grammar import MAX_RULES
from emverify.formal.models.model import Model
from emverify.formal.models.table import Array

MAX_DIGITS = 5_000_000  # of a likelihood
MAX_TABLE_DIGITS = 500_000  # of each entry of a table, which needs a gcd of that size
MAX_COST = 3e12  # digits touched by multiplications, about a minute's worth
MAX_SUMMED = 5e8  # digits of the running sums of an E-step, which each need a gcd
MAX_NODES = 500_000  # of the closed forms of a corpus's likelihoods, with densities in them
_WAY_FORWARD = "Use `formal.certify` for certified digits, or `numeric`"


def check_sentences(sentences: Sequence[Any], exact: Array, *, tables: bool) -> None:
    """p(x) has at most the digits of its parameters' common denominator for each event.

    A forward pass multiplies long numbers by short ones. With `tables`, both are long.
    """
    cost, limit = 0.0, MAX_TABLE_DIGITS if tables else MAX_DIGITS
    for x in sentences:
        denominators = {int(p.denominator) for p in exact[x.used]}
        longest = _digits(max(denominators, default=1))
        _check_digits(longest * x.size.events / 2, limit)
        common = _common_digits(denominators)
        digits = min(common * x.size.events, longest * (x.size.operations + x.size.events))
        _check_digits(digits / 2, limit)
        cost += x.size.operations * digits / 2 * (100 if tables else min(100, 1 + common / 19))
        if cost > MAX_COST:
            raise TooLargeError(
                f"the exact result needs over {cost:.1e} digit operations, on numbers of about"
                f" {digits / 2:,.0f} digits; the limit is {MAX_COST:.0e}. {_WAY_FORWARD}"
            )


def check_parameters(model: Model) -> None:
    """The closed form of a step holds many copies of each parameter of the step before."""
    arrays = [
        model.q.given,
        *(p for row in model.distributions.values() for p in row.arrays().values()),
    ]
    _check_nodes((array.ravel(), 10.0) for array in arrays if array.dtype == object)


def check_densities(sentences: Sequence[Any], exact: Array) -> None:
    """Nothing cancels among densities, so p(x) has a term for each hidden tree."""
    _check_nodes(
        (exact[x.used], 10 ** min(x.size.log10_trees, 100) * x.size.events / max(len(x.used), 1))
        for x in sentences
    )


def _check_nodes(formulas: Iterable[tuple[Array, float]]) -> None:
    """Each array of formulas comes with the number of its copies."""
    left = float(MAX_NODES)
    for entries, copies in formulas:
        pending = list(entries)
        while pending and left >= 0:
            pending += getattr(pending.pop(), "args", ())
            left -= copies
    if left < 0:
        raise TooLargeError(
            f"the closed form, with an exponential for each density, would have over {MAX_NODES:,}"
            f" parts: it suits a few points and a step or two. {_WAY_FORWARD}"
        )


def check_sums(digits: float, *, done: float) -> None:
    """Refuse an E-step once the share of it that is `done` shows that it will pass the limit."""
    if digits > MAX_SUMMED / 100 and digits / done > MAX_SUMMED:
        raise TooLargeError(
            f"adding up the exact counts takes at least {digits / done:.1e} digits; the limit is"
            f" {MAX_SUMMED:.0e}. {_WAY_FORWARD}"
        )


def check_rules(rules: int, *, done: float) -> None:
    """Likewise refuse a corpus whose tree grammars will be too large to hold together."""
    if rules > MAX_RULES / 20 and rules / done > MAX_RULES:
        raise TooLargeError(
            f"the sentences' tree grammars have about {rules / done:.1e} rules in all; the limit is"
            f" {MAX_RULES:,}. Use fewer sentences at a time, or `numeric`"
        )


def _check_digits(digits: float, limit: int) -> None:
    if digits > limit:
        raise TooLargeError(
            f"the exact result would have about {digits:,.0f} digits in each number; the limit is"
            f" {limit:,}. {_WAY_FORWARD}"
        )


def _digits(number: Any) -> float:
    return math.log10(2) * int(number.bit_length())


def _common_digits(denominators: set[int]) -> float:
    common = fmpz(1)
    for denominator in denominators:
        if _digits(common := common.lcm(denominator)) > MAX_DIGITS:
            break
    return _digits(common)
