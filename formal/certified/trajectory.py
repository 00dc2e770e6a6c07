"""`certify`: the true EM trajectory, enclosed to a requested number of digits."""

import math
from collections.abc import Iterable
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from flint import arb

from emverify.formal import em
from emverify.formal.certified.progress import Advance, progress_bar
from emverify.formal.certified.results import Certificate, Gain
from emverify.formal.certified.roots import enclosures
from emverify.formal.certified.shards import Shards, Task
from emverify.formal.models import Corpus, Model, Table, TooLargeError
from emverify.formal.models.table import Array, objects
from emverify.formal.numbers.balls import working_precision
from emverify.formal.numbers.system import NoClosedFormError

MAX_BITS, MAX_BALLS = 1_000_000, 40_000_000
GUARD, ATTEMPTS = 32, 9
ZERO_BITS = 1100  # beyond the requested ones, before a logarithm is left as 0 within its radius


def certify(
    model: Model,
    corpus: Any,
    *,
    steps: int,
    digits: int = 15,
    fixed: Iterable[Any] = (),
    prior: Any = None,
    tables: bool = True,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Certificate:
    """Enclose `steps` exact EM steps, so that each ball has `digits` certain digits.

    `fixed` and `prior` are those of `em_step`. Without `tables`, only the last parameters and
    counts are kept. `n_jobs` is joblib's; by default a large job takes all cores.
    """
    if not isinstance(model, Model):
        raise TypeError(f"the first argument must be a model, not a {type(model).__name__}")
    steps, digits, corpus = (
        _whole("steps", steps, 0),
        _whole("digits", digits, 1),
        Corpus.of(corpus),
    )
    model = model.covering(corpus, prior)
    if tables and steps > 1 and 2 * steps * len(model.q) > MAX_BALLS:
        raise TooLargeError(
            f"the tables of {steps:,} steps would hold over {MAX_BALLS:,} balls: pass tables=False"
        )
    fixed = model.conditions(fixed)
    run = _Run(Shards(model, corpus, steps + 0.3, n_jobs), steps, digits, fixed, prior, tables)
    # Radii grow in each step by at most about 4 times the number of events in a hidden tree.
    loss = math.log2(8 * max(map(model.length, corpus), default=1) + 8) if steps else 0
    for attempt in range(ATTEMPTS):
        try:
            with progress_bar("certify", (steps + 1) * len(corpus), progress) as advance:
                return run.enclose((GUARD + loss) * 2**attempt, loss * 1.5**attempt, advance)
        except _Imprecise:
            continue
        except NoClosedFormError:
            if attempt >= 2:
                raise
    raise ValueError(
        f"{digits} digits are not certain even at {run.precision:,} bits: a cycle of the grammar"
        " has a weight of 1, or too near it"
    )


def _whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(value)


class _Imprecise(Exception):
    """A ball has fewer certain digits than were asked for."""


class _Run:
    """One request, which can be tried at one precision after another."""

    def __init__(
        self, shards: Shards, steps: int, digits: int, fixed: Any, prior: Any, tables: bool
    ) -> None:
        self.shards, self.model, self.steps, self.digits = shards, shards.model, steps, digits
        self.fixed, self.tables, self.bits = fixed, tables, math.ceil(digits * math.log2(10)) + 4
        self.prior = pseudo_counts(self.model, prior, fixed)
        self.precision = 0

    def enclose(self, guard: float, loss: float, advance: Advance) -> Certificate:
        """Each step works with `guard` spare bits, and `loss` more for each step still to come."""
        precisions = (math.ceil(self.bits + guard + k * loss) for k in range(self.steps, -1, -1))
        self._start(math.ceil(self.bits + guard + self.steps * loss))
        scores, objectives, parameters, counts = [], [], list[Table](), list[Table]()
        with working_precision(self.precision):
            values = _parameters(self.model)
            extra = None if self.prior is None else enclosures.array(self.prior)
        for k, precision in enumerate(precisions):
            with working_precision(precision):
                (found,) = self.shards.expectations([Task(values, k < self.steps)], advance)
                scores.append(score := self._logarithm(found.log_likelihood))
                penalised = score if extra is None else _plus(score, log_prior(values, extra))
                objectives.append(self._logarithm(penalised))
                self._keep(parameters, self.model.with_values(self._rounded(values)).q)
                if k < self.steps:
                    if found.impossible is not None:
                        raise self.shards.error(values, found.impossible)
                    self._keep(counts, Table(self.model.q.events, self._rounded(found.counts)))
                    totals = found.counts if extra is None else found.counts + extra
                    values = em.m_step(enclosures, self.model.q.events, values, totals, self.fixed)
        with working_precision(self.precision):
            gains = [Gain(difference(new, old)) for old, new in pairwise(objectives)]
        lists: Any = map(tuple, (scores, objectives, gains, parameters, counts))
        return Certificate(*lists, self.digits, self.precision)  # type: ignore[call-arg]

    def _start(self, precision: int) -> None:
        if precision > MAX_BITS:
            raise TooLargeError(
                f"{self.digits:,} digits after {self.steps:,} steps need about {precision:,} bits;"
                f" the limit is {MAX_BITS:,}. Certify fewer steps, from a later model"
            )
        self.precision = precision

    def _keep(self, tables: list[Table], table: Table) -> None:
        tables[:] = [*tables, table] if self.tables else [table]

    def _logarithm(self, ball: Any) -> Any:
        """No precision gives ln 1 a certain digit, so a very narrow ball around 0 will do."""
        zero = ball.contains(0) and ball.rad() < arb(2) ** -(self.bits + ZERO_BITS)
        if not (zero or ball == arb.neg_inf() or ball.rel_accuracy_bits() >= self.bits):
            raise _Imprecise
        return ball

    def _rounded(self, balls: Array) -> Array:
        """Copies without the bits that only later steps need."""
        if min(map(arb.rel_accuracy_bits, balls)) <= self.bits:
            raise _Imprecise
        with working_precision(self.bits + GUARD):
            return +balls


def _parameters(model: Model) -> Array:
    """Balls around `model.q.exact`. Floats are read as decimals without making fractions."""
    q = model.q
    if q.given.dtype == object:
        return enclosures.array(q.given)
    decimals = objects(map(arb, map(repr, q.given.tolist())))
    sums = np.add.reduceat(decimals, q.events.offsets[:-1])
    return np.asarray(decimals / np.repeat(sums, q.events.sizes))


def pseudo_counts(model: Model, prior: Any, fixed: Iterable[Any]) -> Array | None:
    """The exact pseudo-count of each event, which is 0 in a fixed row; None for no prior."""
    free = np.repeat(~model.q.events.among(fixed), model.q.events.sizes)
    return None if prior is None else np.where(free, model.pseudo_counts(prior), 0)


def log_prior(values: Array, extra: Array) -> Any:
    """Σ prior(a,b) · ln q(a|b), on balls."""
    terms = [(c, q) for c, q in zip(extra, values, strict=True) if not c.is_zero()]
    if any(q.is_zero() for _, q in terms):
        return arb.neg_inf()
    return sum((c * q.log() for c, q in terms), arb(0))


def _plus(x: Any, y: Any) -> Any:
    return arb.neg_inf() if arb.neg_inf() in (x, y) else x + y


def difference(new: Any, old: Any) -> Any:
    """new − old, where one of them may be −∞."""
    if old == arb.neg_inf():
        return arb.pos_inf()
    return new if new == arb.neg_inf() else new - old
