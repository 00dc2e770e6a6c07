"""What each verb must give for a mixture, and for an HMM that emits points."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, wraps
from typing import Any, TypeVar

import numpy as np

from emverify.checker.conventions import Conventions
from emverify.checker.families.distributions.case import (
    PROBABILITIES,
    PointCase,
    Tables,
)
from emverify.checker.families.distributions.exact import ExactPoints, TooWideError
from emverify.checker.families.distributions.rounding import Rounding
from emverify.checker.families.distributions.textbook import PointEM
from emverify.checker.families.distributions.validity import NewParameters
from emverify.checker.family import Pattern, Trial, Verb
from emverify.checker.judge import Numbers, Tolerance
from emverify.checker.languages.python import PathFormula
from emverify.checker.layouts import Arrays
from emverify.checker.paths import BestPath
from emverify.checker.precision import Floats, Indices
from emverify.checker.verbs import contracts

T = TypeVar("T")
LARGEST_STEP = 20_000  # the most parameters for which a step is worked out on balls


def _certain(expect: Callable[[PointEM, Rounding], T | None]) -> Callable[[PointEM], T | None]:
    """Nothing is asked where no ball pins the answer down."""

    @wraps(expect)
    def certain(em: PointEM) -> T | None:
        rounding = Rounding.of(em)
        try:
            return expect(rounding.em, rounding)
        except TooWideError:
            return None

    return certain


def _of_logarithm(rounding: Rounding) -> float:
    """The error that is allowed to the sum of a logarithm for each point."""
    em = rounding.em
    logs = em.chains[0].scales if em.case.is_hmm else em.mixed
    return float(rounding.each_point.sum() + rounding.precision.summing(abs(logs).sum(), len(logs)))


@_certain
def _log_likelihood(em: PointEM, rounding: Rounding) -> Numbers | None:
    if rounding.regime is None:
        return None
    value = ExactPoints.of(em.case).log_likelihood
    score = contracts.score(np.array([value]), 0, em.declared, Arrays.of(log_likelihood=()))
    error = _of_logarithm(rounding) / max(abs(value), 1) if rounding.is_possible else None
    return replace(
        score, tolerance=Tolerance(error or rounding.precision.rounding(0)), regime=rounding.regime
    )


@_certain
def _posteriors(em: PointEM, rounding: Rounding) -> Numbers | None:
    if rounding.regime is None or not rounding.is_possible:
        return None
    table, least = ExactPoints.of(em.case).posteriors, rounding.precision.rounding(64)
    return Numbers(
        layout=Arrays.of(posteriors=table.shape),
        values=table.ravel(),
        tolerance=Tolerance(
            np.where(table > rounding.floor, rounding.posteriors, least).ravel(), 2 * rounding.floor
        ),
        rows=np.repeat(np.arange(len(table)), table.shape[1]),
        regime=rounding.regime,
    )


@_certain
def _viterbi(em: PointEM, rounding: Rounding) -> BestPath | None:
    if rounding.regime is None or not rounding.is_possible:
        return None
    return BestPath(
        path=ExactPoints.of(em.case).best_path,
        states=len(em.start),
        score=em.chains[0].score,
        formula=PathFormula(log_densities=em.emit.T),
        tolerance=_of_logarithm(rounding),
        unit=math.log(em.declared.log_base),
        regime=rounding.regime,
    )


def exact_run(em: PointEM, last: Rounding, steps: int) -> Tables:
    """The covariance of a starved row is left alone, since it may well be singular."""
    fixed: list[Any] = list(em.fixed)
    if "covs" in last.open:
        rows = last.open["covs"].reshape(em.case.axes[0], -1).all(axis=1)
        fixed += [
            ((b, "E") if em.case.is_hmm else b, "covs") for b in np.flatnonzero(rows).tolist()
        ]
    return ExactPoints.of(em.case).trained(
        steps,
        {name: np.where(last.open[name], np.inf, unit) for name, unit in last.units.items()},
        fixed=fixed,
        prior={name: count for name, count in em.prior.items() if name not in em.fixed},
        reg_covar=em.declared.reg_covar if "covs" in last.open else 0,
        min_covar=em.declared.min_covar if "covs" in last.open else 0,
    )


def _rows(em: PointEM) -> Indices:
    """A number for each row of start, trans and weights that is trained, and −1 elsewhere."""
    rows, layout = np.full(len(em.case.flat(em.case.parts)), -1), em.case.layout
    for name in (layout.tables.keys() & PROBABILITIES) - {*em.fixed}:
        rows[layout.tables[name]] = layout.tables[name][..., :1]
    return rows


def _tolerance(rounding: Rounding) -> Tolerance:
    """What is fixed may be off by the rounding of a round trip."""
    case, em, least = rounding.case, rounding.em, rounding.precision.rounding
    relative, absolute = {}, {}
    for name, old in case.parts.items():
        if name in em.fixed:
            relative[name], absolute[name] = 0 * old + least(64), least(0) / 32 * abs(old)
        else:
            unit, own = rounding.units[name], rounding.underflows.get(name, 0)
            lost = np.where(unit > own, rounding.losses[name] / unit, 0)
            relative[name] = np.nan_to_num(lost) + least(2 * math.sqrt(len(case.points)))
            absolute[name] = np.where(rounding.open[name], 0, 2 * own)
            relative[name] = np.where(rounding.open[name], least(0), relative[name])
    return Tolerance(case.flat(relative), case.flat(absolute))


@_certain
def _step(em: PointEM, rounding: Rounding) -> Numbers | None:
    case = em.case
    if len(case.flat(case.parts)) > LARGEST_STEP or rounding.step_regime is None:
        return None
    return new_parameters(rounding, exact_run(em, rounding, 1))


def new_parameters(rounding: Rounding, new: Tables) -> NewParameters:
    """What a step must give, whose right parts are `new`."""
    case, rows = rounding.case, _rows(rounding.em)
    is_open = case.flat(rounding.open).astype(bool)
    return NewParameters(
        case=case,
        starved=is_open & (rows < 0),
        layout=case.layout,
        values=np.where(is_open, np.nan, case.flat(new)),
        tolerance=_tolerance(rounding),
        scale=case.flat(rounding.units),
        rows=rows,
        regime=rounding.step_regime or "extreme",
    )


@_certain
def _train(em: PointEM, first: Rounding) -> Numbers | None:
    """Probabilities and rates have absolute errors, since a run takes some of them towards 0."""
    case, run = em.case, [first]
    while len(run) < case.steps and _goes_on(run[-1]):
        run.append(Rounding.of(PointEM(run[-1].em.after(1), em.declared)))
    if len(case.flat(case.parts)) > LARGEST_STEP or not _goes_on(run[-1]):
        return None
    units = {
        name: unit if name in ("means", "covs") else np.maximum(unit, 1)
        for name, unit in run[-1].units.items()
    }
    scale, each = case.flat(units), 0.0
    for rounding in run:
        own, (relative, absolute) = case.flat(rounding.units), _tolerance(rounding)
        each += np.max((relative * own + absolute) / np.maximum(own, scale))
    return Numbers(
        layout=case.layout,
        values=case.flat(exact_run(em, run[-1], case.steps)),
        tolerance=Tolerance(each),
        measured=[cache(lambda: Tolerance(each * _amplification(em, scale)))],
        worst=Tolerance(1e6 * each),
        scale=scale,
        rows=_rows(em),
        regime="ordinary" if all(r.step_regime == "ordinary" for r in run) else "boundary",
    )


def _goes_on(rounding: Rounding) -> bool:
    """Whether a run may take this step without leaving anything to chance."""
    em = rounding.em
    if rounding.step_regime in (None, "extreme"):
        return False
    rest = 1 - em.parameters.get("probs", np.zeros(1))  # a float near 1 has few digits of it
    least = min(em.counts.min(), *(total.min() for total in em.row_totals.values()))
    return (
        least > contracts.STARVING and not ((rest != 0) & (rest < 1e-4)).any() and rest.min() >= 0
    )


def _amplification(em: PointEM, scale: Floats) -> float:
    """How much the run magnifies a small change of its start, as it does near a saddle."""
    rng, case = np.random.default_rng(0), em.case
    old = case.parts[case.location]
    unit = Rounding.of(em).units[case.location] * (1 - old if case.location == "probs" else 1)
    size = max(1e-9, 1e3 * float(np.max(np.spacing(abs(old)) / np.where(unit > 0, unit, np.inf))))
    moved = old + size * unit * rng.standard_normal(old.shape) * (old != 0)
    nudged = case.with_parts(**{case.location: moved})
    return float(np.max(abs(PointEM(nudged, em.declared).trained - em.trained) / scale) / size)


def _early_stop(conventions: Conventions) -> Iterator[Pattern]:
    def stops(trial: Trial[PointCase]) -> bool:
        em, right = PointEM(trial.case, conventions), trial.expected
        if trial.got is None or not isinstance(right, Numbers):
            return False
        answers = (trial.case.flat(em.after(steps).parts) for steps in range(trial.case.steps))
        return any(not replace(right, values=x).judge(trial.got).symptom for x in answers)

    yield Pattern("the loop stops early: the answer is that of fewer steps", stops, math.inf)


def verbs(*, is_hmm: bool) -> dict[str, Verb]:
    shared = {
        "log_likelihood": Verb(expect=_log_likelihood, stage="score", one_sentence=is_hmm),
        "posteriors": Verb(expect=_posteriors, stage="posteriors", one_sentence=is_hmm),
        "em_step": Verb(expect=_step, stage="step"),
        "train": Verb(expect=_train, stage="trained", kinds=contracts.runs, patterns=_early_stop),
    }
    viterbi = Verb(expect=_viterbi, stage="decoding", one_sentence=True)
    return shared | {"viterbi": viterbi} if is_hmm else shared
