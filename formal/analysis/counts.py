"""The expected counts at one point of the parameter space, with their derivatives."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import arb

from emverify.formal import em
from emverify.formal.analysis.maximum import DIGITS
from emverify.formal.analysis.space import ParameterSpace, Values
from emverify.formal.certified.roots import Enclosures
from emverify.formal.models import Corpus, ModelError, TooLargeError
from emverify.formal.models.table import Array, objects
from emverify.formal.numbers.algebraic import is_algebraic
from emverify.formal.numbers.balls import working_precision
from emverify.formal.numbers.duals import Dual, Duals
from emverify.formal.numbers.system import System
from emverify.formal.request import exactly
from emverify.formal.sentences import sentence

NEARBY = sympy.Rational(1, 10**9)
MAX_EXACT_EVENTS = 300  # of all sentences' trees; past it, exact results are pages long


class Decimals(Enclosures):
    """Balls that take any real sympy number, and give decimals."""

    def number(self, value: Any) -> arb:
        if isinstance(value, arb) or hasattr(value, "denominator"):
            return super().number(value)
        return super().number(sympy.Rational(value.evalf(DIGITS + 20)))

    def result(self, x: arb) -> sympy.Expr:
        return sympy.S.Zero if x.contains(0) else sympy.Float(x.mid().str(DIGITS, radius=False))


class LocalCounts(NamedTuple):
    """count(a,b) at the point `at`, and a column of its derivatives for each free symbol."""

    at: Values
    counts: Array
    slopes: Array
    exact: bool


def counts_at(
    space: ParameterSpace, at: Values, corpus: Corpus, *, rounded: bool = False
) -> LocalCounts:
    """One E-step on numbers that carry their gradient.

    It is exact with symbols, fractions and radicals. It has decimals if the point is `rounded`,
    if it needs other numbers, or if the corpus is long.
    """
    values = [p.xreplace(at) for p in space.entries]
    slopes = [[_slope(p, s).xreplace(at) for s in space.free] for p in space.entries]
    given = {*values, *(d for row in slopes for d in row), *map(sympy.sympify, corpus.weights)}
    if any(x.has(sympy.nan, sympy.zoo) for x in given):
        raise ModelError("an entry of the model has no derivative at this point")
    table = space.table.with_values(objects(values))
    sentences = [sentence(table, x) for x in corpus]

    def compute(system: System, *_: object) -> tuple[Array, Array]:
        duals = Duals(system, len(space.free))
        pairs = zip(values, slopes, strict=True)
        q = objects(Dual(duals, system.number(p), map(system.number, row)) for p, row in pairs)
        counts = em.e_step(duals, table, q, corpus, sentences)[1]
        gradients = [list(map(system.result, count.gradient)) for count in counts]
        return objects(system.result(c.value) for c in counts), np.array(gradients, dtype=object)

    if any(x.free_symbols for x in given):
        return LocalCounts(at, *exactly(compute, table, sentences, also=given), exact=True)
    short = sum(x.size.events for x in sentences) <= MAX_EXACT_EVENTS
    if short and not rounded and _are_radicals(list(given)):
        try:
            return LocalCounts(at, *exactly(compute, table, sentences, also=given), exact=True)
        except TooLargeError:
            pass
    with working_precision(8 * DIGITS):
        decimals = {s: x if x.is_Rational else x.evalf(DIGITS) for s, x in at.items()}
        return LocalCounts(decimals, *compute(Decimals()), exact=False)


def rises_nearby(space: ParameterSpace, at: Values) -> bool:
    """Whether a model a tiny step away, along an axis or a diagonal, is likelier."""
    decimals, sentences = Decimals(), [sentence(space.table, x) for x in space.corpus]

    def height(steps: Sequence[int]) -> arb:
        point = {s: at[s] + k * NEARBY for s, k in zip(space.free, steps, strict=True)}
        values = decimals.array([p.xreplace(point) for p in space.entries])
        if any(p < 0 for p in values):
            return arb.neg_inf()
        pairs = zip(sentences, decimals.array(space.corpus.weights), strict=True)
        return sum(c * x.likelihood(decimals, values).log() for x, c in pairs)

    with working_precision(8 * DIGITS):
        here = height([0] * len(space.free)) + arb(10) ** -(DIGITS + 10)  # above the rounding
        return any(height(k) > here for k in product((-1, 0, 1), repeat=len(space.free)))


def _slope(entry: sympy.Expr, s: sympy.Symbol) -> sympy.Expr:
    return entry.diff(s) if s in entry.free_symbols else sympy.S.Zero


def _are_radicals(numbers: Sequence[sympy.Expr]) -> bool:
    return all(is_algebraic(x) and not x.has(sympy.CRootOf) for x in numbers)
