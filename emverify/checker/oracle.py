"""The exact answers, from the exact layer's recurrences on balls far narrower than a float."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from emverify.checker import notation
from emverify.checker.precision import Floats
from emverify.formal import em
from emverify.formal.certified.packing import as_balls
from emverify.formal.certified.roots import enclosures
from emverify.formal.models import Corpus, Model
from emverify.formal.models.table import Array
from emverify.formal.numbers.balls import Balls, working_precision
from emverify.formal.numbers.rationals import rationals
from emverify.formal.numbers.system import NoClosedFormError
from emverify.formal.sentences import sentence

BITS = 120
STEP_BITS = 12  # more for each step of a run, which widens the balls
T = TypeVar("T")
SHORT = 30  # the most events in a hidden tree for which fractions are worth showing


class Exact:
    """One sentence under one model."""

    def __init__(self, model: Model, balls: Array, x: Any) -> None:
        self.balls, self.sentence = balls, sentence(model, x)

    @cached_property
    def _counted(self) -> tuple[float, list[Floats]]:
        """A chain gives its posteriors from the same two passes."""
        count = getattr(self.sentence, "uses_and_shares", self.sentence.uses)
        with working_precision(BITS):
            p, uses, whole, *shares = count(enclosures, self.balls)
            return _logarithm(p), [_floats(table * (1 / whole)) for table in (uses, *shares)]

    @property
    def log_likelihood(self) -> float:
        """ln p(x)."""
        return self._counted[0]

    @property
    def counts(self) -> Floats:
        """χ_x, at the positions `sentence.used`."""
        return self._counted[1][0]

    @property
    def all_counts(self) -> Floats:
        """χ_x, for every event."""
        counts = np.zeros(len(self.balls))
        counts[self.sentence.used] = self.counts
        return counts

    def table(self, name: str) -> Floats:
        """A table of posteriors, from the sentence's method that gives it with its denominator."""
        if name == "shares":
            return self._counted[1][1]
        with working_precision(BITS):
            whole, shares = getattr(self.sentence, name)(enclosures, self.balls)
            return _floats(shares / whole)

    @cached_property
    def best(self) -> tuple[float, Any]:
        """ln of the largest probability of a path or a tree, and that path or tree."""
        with working_precision(BITS):
            p, hidden = self.sentence.best(enclosures, self.balls)
            return _logarithm(p), hidden

    @property
    def best_counts(self) -> Floats:
        """How often that path or tree uses each event."""
        log_probability, hidden = self.best
        used = self.sentence.positions(hidden) if log_probability > -math.inf else []
        return np.bincount(np.array(used, np.intp), minlength=len(self.balls)).astype(float)


class Totals(NamedTuple):
    """The E-step on a corpus. `depth` is −ln p(x) of its least probable sentence.

    `reach` is the same for the least product p(x) · χ_x(a,b) that is not 0.
    """

    depth: float
    counts: Floats
    reach: float = 0.0


def exact(model: Model, x: Any) -> Exact:
    """The answers for a sentence, which are computed once for each model."""
    balls, known = model.prepared(_start)
    if x not in known:
        known[x] = Exact(model, balls, x)
    return known[x]


def _start(model: Model) -> tuple[Array, dict[Any, Exact]]:
    return as_balls(model.q.given), {}


def totals(model: Model, corpus: Corpus) -> Totals:
    """count(a,b) = Σ_x c(x) · χ_x(a,b)."""
    weights = Counter[Exact]()
    for x, weight in zip(corpus, corpus.float_weights.tolist(), strict=True):
        weights[exact(model, x)] += weight
    counts, reach = np.zeros(len(model.q)), 0.0
    for one, weight in weights.items():
        counts[one.sentence.used] += weight * one.counts
        least = np.min(one.counts[one.counts > 0], initial=1)
        reach = max(reach, -one.log_likelihood - math.log(least))
    return Totals(-min(one.log_likelihood for one in weights), counts, reach)


class _Floats(Balls):
    """The M-step only adds and divides positive numbers, so floats lose nothing in it."""

    zero, one = 0.0, 1.0


def m_step(model: Model, counts: Floats, fixed: Iterable[Any]) -> Floats:
    """The next parameters. A row without counts is NaN, unless it is `fixed`."""
    events = model.q.events
    old = np.where(np.repeat(events.among(fixed), events.sizes), model.q.given, np.nan)
    return em.m_step(_Floats(), events, old, counts, fixed)


def trajectory(
    model: Model, corpus: Corpus, steps: int, fixed: Iterable[Any], prior: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """The counts of each step, and the parameters after it."""
    values, sentences = as_balls(model.q.given), [sentence(model, x) for x in corpus]
    for _ in range(steps):
        with working_precision(BITS + STEP_BITS * steps):
            counts = em.e_step(enclosures, model, values, corpus, sentences)[1] + as_balls(prior)
            values = em.m_step(enclosures, model.q.events, values, counts, fixed)
        yield _floats(counts), _floats(values)


def in_fractions(model: Model, corpus: Corpus, compute: Callable[[Array], T]) -> T | None:
    """`compute(values)` on rationals, or None unless the input is short and has small fractions."""
    if len(model.q) > 200 or len(corpus) > 12:
        return None
    fractions = [notation.fraction(p, ulps=2) for p in model.q.given.tolist()]
    if None in fractions or any(sentence(model, x).size.events > SHORT for x in corpus):
        return None
    try:
        return compute(rationals.array(fractions))
    except NoClosedFormError:
        return None


def _floats(balls: Array) -> Floats:
    return np.asarray(balls, dtype=object).astype(float)


def _logarithm(ball: Any) -> float:
    """A float can hold it, however small the ball's own value is."""
    return -math.inf if ball.is_zero() else float(ball.log())
