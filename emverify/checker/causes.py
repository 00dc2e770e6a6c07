"""Trace the failures of one function to their causes, each of which is reported once."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from emverify.checker import notation
from emverify.checker.cases import Case
from emverify.checker.diagnosis import Trials, diagnose
from emverify.checker.expected import MALFORMED, NOT_FINITE, NUMERIC, WRONG
from emverify.checker.function import SMALL, Trial, Variant
from emverify.checker.search import Search

REMEMBERS = Variant(
    "the answer depends on earlier calls: something is kept from one call to the next",
    lambda _: True,
)
ERRATIC = Variant("the same input does not always get the same answer", lambda _: True)


@dataclass(eq=False)
class Cause:
    """The smallest trial that shows a fault, after the `earlier` calls that it needs."""

    regime: str
    trial: Trial[Any]
    diagnosis: Variant | None = None
    earlier: list[Case] = field(default_factory=list)

    def covers(self, failures: Trials) -> bool:
        """Whether these failures can be put down to this cause without a closer look."""
        if self.regime == "ordinary" and self.trial.symptom == MALFORMED:
            return True
        same = failures[0].symptom == self.trial.symptom
        both_numeric = {failures[0].symptom, self.trial.symptom} <= set(NUMERIC)
        small = [trial for trial in failures[:4] if trial.case.work <= SMALL]
        if self.diagnosis and small:
            return all(self.diagnosis.matches(trial) is not False for trial in small)
        return (same and not both_numeric) or (both_numeric and self.regime == "ordinary")

    def is_like(self, other: "Cause") -> bool:
        if self.diagnosis and other.diagnosis:
            return self.diagnosis.message == other.diagnosis.message
        symptoms = {self.trial.symptom, other.trial.symptom}
        if self.regime == other.regime:
            return not other.diagnosis and symptoms == {WRONG, NOT_FINITE}
        same = len(symptoms) == 1 and other.trial.case.work <= SMALL / 5
        return same and not other.diagnosis and "extreme" not in (self.regime, other.regime)


def explain(
    search: Search, regime: str, trials: Trials, known: list[Cause], *, shrink: bool
) -> list[Cause]:
    """A cause for each symptom among the trials: one of those `known`, or a new one."""
    causes: list[Cause] = []
    symptoms = dict.fromkeys(trial.symptom for trial in trials if trial.symptom)
    for symptom in sorted(symptoms, key=lambda symptom: symptom != MALFORMED)[:4]:
        failures, old = [trial for trial in trials if trial.symptom == symptom], known + causes
        cause = next((other for other in old if other.covers(failures)), None)
        if cause is None:
            new = _investigate(search, regime, failures, shrink)
            cause = next((other for other in old if other.is_like(new)), new)
        causes.append(cause)
    return list(dict.fromkeys(causes))


def _investigate(search: Search, regime: str, failures: Trials, shrink: bool) -> Cause:
    first = failures[0]
    smallest = search.shrink(first, regime) if shrink else first
    if search.hung or first.outcome.trouble == "crash":
        return Cause(regime, smallest)
    stateful = _with_state(search, regime, first, smallest)
    return stateful or Cause(regime, smallest, _diagnosis(search, regime, smallest, failures))


def _diagnosis(
    search: Search, regime: str, smallest: Trial[Any], failures: Trials
) -> Variant | None:
    """It must hold of the failures, of fresh cases of the first one's kind, and of the passes.

    Ordinary sentences are all of one length, so uneven corpora join the fresh cases.
    """
    first, dice = failures[0], search.deck.dice(search.function, f"fresh {regime}")
    cases = (search.history[first].make(dice) for _ in range(8 if first.case.work <= SMALL else 1))
    boundary = search.deck.cases(search.function, "boundary")
    uneven = (case for kind, case in boundary if kind.name.startswith(("unequal", "repeated")))
    fresh = list(search.attempts(cases, regime))
    fresh += search.attempts(uneven, "boundary") if regime == "ordinary" else ()
    others = [*(trial for trial in fresh if trial.symptom == first.symptom), *failures[1:]]
    if not others:
        return None
    passes = [trial for trial in (*fresh, *search.history) if not trial.symptom]
    varied = (case for _, case in boundary[::-3] if case.work <= SMALL)
    more = search.attempts(varied, "boundary")
    return diagnose(search.function, [smallest, first, *others], passes, more)


def _with_state(
    search: Search, regime: str, first: Trial[Any], smallest: Trial[Any]
) -> Cause | None:
    """The cause, if the smallest failure does not happen in a fresh start of the code."""
    history = list(search.history)
    before = history[: history.index(first)]
    if not search.subject.forget():
        return _with_state_in_place(search, regime, first, before)
    if _replay(search, regime, [smallest]):
        return None
    pairs = ([earlier, first] for earlier in reversed(before[-60:]))
    for calls in ([smallest, smallest], [first], *pairs, [*before, first]):
        if search.subject.forget() and (again := _replay(search, regime, calls)):
            earlier = [trial.case for trial in calls[:-1]]
            return Cause(regime, again, REMEMBERS if earlier else None, earlier)
    return Cause(regime, first, ERRATIC, [trial.case for trial in before[-3:]])


def _with_state_in_place(
    search: Search, regime: str, first: Trial[Any], before: Trials
) -> Cause | None:
    """With no fresh start to be had, look for an answer that changes, or that is an old one."""
    again = search.attempt(first.case, regime)
    if again and not _same_answer(again, first, 1e-4):
        return Cause(regime, first, ERRATIC, [trial.case for trial in before[-1:]])
    if first.got is None or not np.isfinite(first.got).all() or regime != "ordinary":
        return None
    distinctive = any(notation.fraction(value) is None for value in first.got[:20])
    old = [t.case for t in before if distinctive and not t.symptom and _same_answer(t, first, 0)]
    return Cause(regime, first, REMEMBERS, old[:1]) if old and first.verdict.excess > 1e9 else None


def _replay(search: Search, regime: str, calls: Trials) -> Trial[Any] | None:
    *_, last = (search.attempt(trial.case, regime) for trial in calls)
    return last if last and last.symptom else None


def _same_answer(one: Trial[Any], other: Trial[Any], tolerance: float) -> bool:
    if one.got is None or other.got is None or one.got.shape != other.got.shape:
        return one.symptom == other.symptom and one.got is other.got
    return bool(np.allclose(one.got, other.got, rtol=tolerance, atol=0, equal_nan=True))
