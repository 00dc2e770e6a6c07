"""`certify`: the true EM trajectory, enclosed to a requested number of digits."""

import math
from itertools import pairwise
from typing import Any, TypeVar

from flint import arb

from emverify.formal.certified.results import Certificate, Gain
from emverify.formal.certified.shards import Shards
from emverify.formal.certified.steppers import DensityStepper, Stepper, TableStepper
from emverify.formal.display.progress import Advance, progress_bar
from emverify.formal.models import CollapseError, Model, Table, TooLargeError
from emverify.formal.models.arguments import (
    Fixed,
    Observations,
    Prior,
    Value,
)
from emverify.formal.models.errors import whole_number
from emverify.formal.models.model import read_corpus_for
from emverify.formal.models.table import Array, objects
from emverify.formal.numbers.balls import working_precision
from emverify.formal.numbers.system import NoClosedFormError

MAX_BITS, MAX_BALLS = 1_000_000, 40_000_000
GUARD, ATTEMPTS = 32, 9
DENSITY_LOSS = 10  # bits a step, which a density and its M-step typically cost besides
ZERO_BITS = 1100  # beyond the requested ones, before a logarithm is left as 0 within its radius
T = TypeVar("T")


def certify(
    model: Model,
    corpus: Observations,
    *,
    steps: int,
    digits: int = 15,
    fixed: Fixed = (),
    prior: Prior = None,
    reg_covar: Value = 0,
    min_covar: Value = 0,
    tables: bool = True,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Certificate:
    """Enclose `steps` exact EM steps, so that each ball has `digits` certain digits.

    The options up to `min_covar` are those of `em_step`. Without `tables`, only the last models and
    counts are kept. `n_jobs` is joblib's; by default a large job takes all cores.
    """
    corpus = read_corpus_for(model, corpus)
    steps, digits = whole_number("steps", steps), whole_number("digits", digits, 1)
    model = model.covering(corpus, prior)
    if tables and steps > 1 and 2 * steps * len(model.q) > MAX_BALLS:
        raise TooLargeError(
            f"the tables of {steps:,} steps would hold over {MAX_BALLS:,} balls: pass tables=False"
        )
    fixed = model.conditions(fixed)
    stepper: Stepper
    if model.distributions or reg_covar != 0 or min_covar != 0:
        stepper = DensityStepper(model, corpus, fixed, prior, reg_covar, min_covar)
    else:
        stepper = TableStepper(Shards(model, corpus, steps + 0.3, n_jobs), fixed, prior)
    run = _Request(stepper, steps, digits, tables)
    # Radii grow in each step by at most about 4 times the number of events in a hidden tree.
    loss = math.log2(8 * max(map(model.length, corpus), default=1) + 8) if steps else 0
    loss += DENSITY_LOSS if model.distributions else 0
    for attempt in range(ATTEMPTS):
        try:
            with progress_bar("certify", (steps + 1) * len(corpus), progress) as advance:
                return run.enclose((GUARD + loss) * 2**attempt, loss * 1.5**attempt, advance)
        except _Imprecise:
            continue
        except (NoClosedFormError, CollapseError):
            if attempt >= 2:
                raise
    raise ValueError(
        f"{digits} digits are not certain even at {run.precision:,} bits: a cycle of the grammar"
        " has a weight of 1 or too near it, or a distribution is nearly degenerate"
    )


class _Imprecise(Exception):
    """A ball has fewer certain digits than were asked for."""


class _Request:
    """One request, which can be tried at one precision after another."""

    def __init__(self, stepper: Stepper, steps: int, digits: int, tables: bool) -> None:
        self.stepper, self.steps, self.digits = stepper, steps, digits
        self.tables, self.bits = tables, math.ceil(digits * math.log2(10)) + 4
        self.precision = 0

    def enclose(self, guard: float, loss: float, advance: Advance) -> Certificate:
        """Each step works with `guard` spare bits, and `loss` more for each step still to come."""
        precisions = (math.ceil(self.bits + guard + k * loss) for k in range(self.steps, -1, -1))
        self._start(math.ceil(self.bits + guard + self.steps * loss))
        scores, objectives, models, counts = [], [], list[Model](), list[Table]()
        with working_precision(self.precision):
            model = self.stepper.start()
        for k, precision in enumerate(precisions):
            with working_precision(precision):
                self._keep(models, self._rounded_model(model))
                score, penalty, counted = self.stepper.expect(model, k < self.steps, advance)
                scores.append(self._logarithm(score))
                objectives.append(
                    score if penalty is None else self._logarithm(_plus(score, penalty))
                )
                if counted is not None:
                    self._keep(counts, Table(model.q.events, self._rounded(counted)))
                    model = self.stepper.maximise(model, counted)
        with working_precision(self.precision):
            gains = tuple(Gain(difference(new, old)) for old, new in pairwise(objectives))
        return Certificate(
            log_likelihoods=tuple(scores),
            objectives=tuple(objectives),
            gains=gains,
            parameters=tuple(model.q for model in models),
            counts=tuple(counts),
            digits=self.digits,
            precision=self.precision,
            models=tuple(models),
        )

    def _start(self, precision: int) -> None:
        if precision > MAX_BITS:
            raise TooLargeError(
                f"{self.digits:,} digits after {self.steps:,} steps need about {precision:,} bits;"
                f" the limit is {MAX_BITS:,}. Certify fewer steps, from a later model"
            )
        self.precision = precision

    def _keep(self, kept: list[T], new: T) -> None:
        kept[:] = [*kept, new] if self.tables else [new]

    def _logarithm(self, ball: Any) -> Any:
        """No precision gives ln 1 a certain digit, so a very narrow ball around 0 will do."""
        zero = ball.contains(0) and ball.rad() < arb(2) ** -(self.bits + ZERO_BITS)
        if not (zero or ball == arb.neg_inf() or ball.rel_accuracy_bits() >= self.bits):
            raise _Imprecise
        return ball

    def _rounded(self, balls: Array) -> Array:
        """Copies without the bits that only later steps need."""
        if min(map(arb.rel_accuracy_bits, balls), default=math.inf) <= self.bits:
            raise _Imprecise
        with working_precision(self.bits + GUARD):
            return +balls

    def _rounded_model(self, model: Model) -> Model:
        """A mean or a covariance can be exactly 0, as a logarithm can."""

        def rounded(balls: Array) -> Array:
            with working_precision(self.bits + GUARD):
                return objects(+self._logarithm(ball) for ball in balls.flat).reshape(balls.shape)

        rows = [row.converted(rounded) for row in model.distributions.values()]
        return model.with_values(self._rounded(model.q.array)).with_distributions(rows)


def _plus(x: Any, y: Any) -> Any:
    return arb.neg_inf() if arb.neg_inf() in (x, y) else x + y


def difference(new: Any, old: Any) -> Any:
    """new − old, where one of them may be −∞."""
    if old == arb.neg_inf():
        return arb.pos_inf()
    return new if new == arb.neg_inf() else new - old
