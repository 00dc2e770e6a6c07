"""What a log-likelihood, a table of posteriors, a step and a training loop must give."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np

from emverify.checker import oracle
from emverify.checker.case import Case
from emverify.checker.conventions import Conventions
from emverify.checker.family import Pattern, Trial, Verb
from emverify.checker.judge import Numbers, Tolerance
from emverify.checker.layouts import Arrays, Layout
from emverify.checker.precision import Floats, Precision
from emverify.checker.search.dice import Dice, Kind, Kinds
from emverify.checker.verbs.em import EM
from emverify.formal import em as formal_em
from emverify.formal.models import ImpossibleError
from emverify.formal.models.table import Array
from emverify.formal.numbers.rationals import rationals
from emverify.formal.sentences import sentence

SCORE_CAP = 1e-4  # a log-likelihood is verified to four digits at least
STARVING = 1e-12  # a row's count below which a training run is left to chance
LayoutOf = Callable[[Case], Layout]


def score(values: Floats, terms: Any, conventions: Conventions, layout: Layout) -> Numbers:
    """Log-likelihoods, each the sum of so many `terms`, in the declared base."""
    unit = math.log(conventions.log_base)
    return Numbers(
        layout=layout,
        values=values / unit,
        tolerance=Tolerance(conventions.precision.summing(values, terms) / _size(values)),
        scale=_size(values) / unit,
        cap=SCORE_CAP,
        impossible=bool(np.isinf(values).any()),
    )


def _size(logarithms: Floats) -> Floats:
    return np.maximum(np.nan_to_num(abs(logarithms), posinf=0), 1)


def _log_likelihood(em: EM, *, each: bool) -> Numbers | None:
    logs = np.array([oracle.exact(em.model, x).log_likelihood for x in em.sentences])
    if each:
        values, terms, layout = logs, em.terms(), Arrays.of(log_likelihoods=(len(logs),))
    else:
        values, terms = logs.sum(keepdims=True), em.terms().sum(keepdims=True)
        layout = Arrays.of(log_likelihood=())
    if (regime := em.regime(-np.min(values[np.isfinite(values)], initial=0))) is None:
        return None
    return replace(score(values, terms, em.declared, layout), regime=regime)


def _likelihood_in_fractions(em: EM) -> list[str] | None:
    def likelihood(values: Array) -> Any:
        return math.prod(sentence(em.model, x).likelihood(rationals, values) for x in em.sentences)

    p, base = oracle.in_fractions(em.model, em.case.corpus, likelihood), em.declared.log_base
    return [f"ln({p})" if base == math.e else f"log{base:g}({p})"] if p else None


LOG_LIKELIHOOD = Verb(
    expect=partial(_log_likelihood, each=False),
    stage="score",
    closed_form=_likelihood_in_fractions,
    is_sum=True,
)
BATCH_LOG_LIKELIHOOD = Verb(expect=partial(_log_likelihood, each=True), stage="scores")


def posteriors(name: str, method: str) -> Verb:
    """A distribution for each position of a sentence: the stage `name`, the exact `method`."""

    def expect(em: EM) -> Numbers | None:
        exact, precision = em.first.exact, em.declared.precision
        if (depth := -exact.log_likelihood) == math.inf:
            return None
        table = exact.table(method)
        logs = np.log(np.where(table > 0, table, 1)).ravel()
        if (regime := em.regime(depth - logs.min(initial=0))) is None:
            return None
        magnitude = depth - logs + 2 * math.sqrt(len(table))
        least = Numbers(
            layout=Arrays.of(**{name: table.shape}),
            values=table.ravel(),
            tolerance=Tolerance(precision.rounding(magnitude) * em.roundings(), precision.floor),
            rows=np.repeat(np.arange(len(table)), math.prod(table.shape[1:])),
            regime=regime,
        )
        return _measured(least, em, name, depth, lambda lost: lost)

    def in_fractions(em: EM) -> list[Any] | None:
        compute = partial(getattr(sentence(em.model, em.first.x), method), rationals)
        found = oracle.in_fractions(em.model, em.case.corpus, compute)
        if found is None:
            return None
        likelihood, shares = found
        return [rationals.divide(share, likelihood) for share in shares.flat]

    return Verb(expect=expect, stage=name, closed_form=in_fractions, one_sentence=True)


def step(em: EM, layout: Layout) -> Numbers:
    """The next parameters from `case.exact`, whose data must be possible."""
    case, precision, counts = em.case, em.declared.precision, em.smoothed
    counted = em.is_fixed | (em.totals > 1e3 * precision.floor)
    values = oracle.m_step(case.model, np.where(counted, counts, 0), em.fixed)
    logs = np.log(np.where(counts > precision.floor, counts, 1))
    magnitude = case.exact.depth + abs(logs) + 2 * math.sqrt(sum(case.lengths))

    def absolute(lost: Floats | float) -> Floats:
        """What each entry loses with this much of each count, through itself and its total."""
        own = np.where(counted & ~em.is_fixed, lost / em.totals, 0)
        return np.asarray(own + np.nan_to_num(values) * case.totals(own) + em.slack())

    least = Numbers(
        layout=layout,
        values=values,
        tolerance=Tolerance(
            precision.rounding(magnitude) * em.roundings(),
            absolute(precision.floor + _absorbed(em)),
        ),
        rows=np.where(em.is_fixed, -1, case.rows),
    )
    return _measured(least, em, "step", case.exact.depth, absolute)


def _absorbed(em: EM) -> Floats | float:
    """(count + 1) − 1, the mode of a flat Dirichlet prior, rounds a count to a multiple of ε."""
    epsilon = em.declared.precision.epsilon
    if not em.declared.rounded_counts:
        return 0.0
    return np.where(em.totals > math.sqrt(epsilon), np.minimum(em.smoothed, epsilon), 0)


def _measured(
    least: Numbers, em: EM, stage: str, depth: float, absolute: Callable[[float], Any]
) -> Numbers:
    """Also allow a multiple of what the textbook loses in each table, and what may underflow."""
    precision: Precision = em.declared.precision

    def largest_errors(answer: Floats) -> Floats:
        gap = abs(np.ravel(answer) - least.values) - least.tolerance.absolute
        errors = np.where(gap > 0, gap / least.values, 0)
        for places in least.layout.tables.values():
            errors[places] = np.max(errors[places], initial=0)
        return errors

    def allowed(loss: Callable[[], Floats]) -> Tolerance:
        return Tolerance(precision.multiple * loss())

    def underflow() -> Tolerance:
        return Tolerance(0, absolute(em.underflow()))

    losses = [cache(partial(allowed, loss)) for loss in em.losses(stage, largest_errors)]
    most = precision.floor * math.exp(precision.depth)
    worst = Tolerance(precision.worst(depth, sum(em.case.lengths)), absolute(most))
    return replace(least, measured=[*losses, cache(underflow)], worst=worst)


def _step_in_fractions(em: EM) -> list[Any] | None:
    def new(values: Array) -> list[Any]:
        counts = formal_em.e_step(rationals, em.model, values, em.case.corpus)[1]
        prior = rationals.array([Fraction(repr(count)) for count in em.prior.tolist()])
        return list(
            formal_em.m_step(rationals, em.model.q.events, values, counts + prior, em.fixed)
        )

    return oracle.in_fractions(em.model, em.case.corpus, new)


def em_step(layout_of: LayoutOf) -> Verb:
    """One step, whose answer is laid out as the model's parameters are."""

    def expect(em: EM) -> Numbers | None:
        depth, _, reach = em.case.exact
        if depth == math.inf or (regime := em.regime(reach)) is None:
            return None
        return replace(step(em, layout_of(em.case)), regime=regime)

    return Verb(expect=expect, stage="step", closed_form=_step_in_fractions)


def train(layout_of: LayoutOf) -> Verb:
    """`case.steps` steps. Errors are absolute, since a run takes entries towards 0."""

    def expect(em: EM) -> Numbers | None:
        case, precision = em.case, em.declared.precision
        if case.exact.depth == math.inf or (regime := em.regime(case.exact.reach)) is None:
            return None
        run = list(oracle.trajectory(case.model, case.corpus, case.steps, em.fixed, em.prior))
        if any((case.totals(counts)[~em.is_fixed] < STARVING).any() for counts, _ in run):
            return None
        each = precision.rounding(case.exact.depth + math.sqrt(sum(case.lengths))) * em.roundings()
        return Numbers(
            layout=layout_of(case),
            values=run[-1][1],
            tolerance=Tolerance(case.steps * each),
            measured=[cache(lambda: Tolerance(case.steps * each * _amplification(em)))],
            worst=Tolerance(1e6 * each),
            scale=np.ones(len(case.values)),
            rows=np.where(em.is_fixed, -1, case.rows),
            regime=regime,
        )

    return Verb(expect=expect, stage="trained", kinds=runs, patterns=_early_stop)


def _amplification(em: EM) -> float:
    """How much the run magnifies a small change of its start, as it does near a saddle."""
    noise = 1e-9 * np.random.default_rng(0).standard_normal(len(em.values))
    nudged = type(em)(em.case.with_weights(em.values * (1 + noise)), em.declared)
    return float(np.max(abs(nudged.trained - em.trained)) / 1e-9)


def runs(kinds: Kinds) -> Kinds:
    """A few steps on the small kinds of input and on large corpora, and many on ordinary input."""

    def running(kind: Kind, steps: tuple[int, int], count: int) -> Kind:
        def make(dice: Dice) -> Case:
            case: Case = kind.make(dice)
            return case.with_steps(dice.between(*steps))

        return replace(kind, make=make, count=count, verbs=None)

    plain = replace(kinds["ordinary"][0], name="many steps")
    long = [running(plain, (n, n), 2) for n in (6, 12, 26, 55, 110)]
    many = [kind for kind in kinds["large"] if kind.is_many][:4]
    return {
        "ordinary": [running(kind, (1, 4), min(kind.count, 20)) for kind in kinds["ordinary"]],
        "boundary": [running(kind, (2, 3), 1) for kind in kinds["boundary"]],
        "large": [*long, *(running(kind, (2, 2), kind.count) for kind in many)],
    }


def _early_stop(conventions: Conventions) -> Iterator[Pattern]:
    def stops(trial: Trial[Case]) -> bool:
        case, em = trial.case, EM(trial.case, conventions)
        try:
            run = oracle.trajectory(case.model, case.corpus, case.steps - 1, em.fixed, em.prior)
            answers = [case.values, *(values for _, values in run)]
        except ImpossibleError:
            return False
        if trial.got is None or not isinstance(trial.expected, Numbers):
            return False
        allowed = 10 * np.max(trial.expected.tolerance.relative)
        return any(np.max(abs(answer - trial.got)) <= allowed for answer in answers)

    yield Pattern("the loop stops early: the answer is that of fewer steps", stops, math.inf)
