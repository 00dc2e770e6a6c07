"""Run one function through a regime, and trace its failures to their causes."""

import itertools
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from emverify.checker.cases import REGIMES, Case, Dice, Kind
from emverify.checker.diagnosis import Trials, diagnose
from emverify.checker.expected import NOT_FINITE, NUMERIC, WRONG
from emverify.checker.function import SMALL, Function, Trial, Variant
from emverify.checker.running.subjects import Subject

Drawn = tuple[Kind[Any], Case]
SHRINKING = 50_000  # the work that may go into making one failure smaller
RESTART = 4_000  # the work that a crash is worth, since the file must be loaded again
REMEMBERS = "the answer depends on earlier calls: something is kept from one call to the next"
ERRATIC = "the same input does not always get the same answer"


@dataclass
class Deck:
    """The cases of a run. Functions of one family share them, and so their exact answers."""

    seed: int
    thorough: bool
    drawn: dict[tuple[int, bool], list[Drawn]] = field(default_factory=dict)

    def dice(self, function: Function[Any], purpose: str) -> Dice:
        rng = np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])
        return Dice(rng, function.conventions, "end" in function.parameters)

    def cases(self, function: Function[Any], regime: str) -> list[Drawn]:
        kinds, dice = function.kinds[regime], self.dice(function, regime)
        if (key := (id(kinds), dice.end)) not in self.drawn:
            drawn = [(k, k.make(dice)) for k in kinds for _ in range(self._count(k, regime))]
            drawn.sort(key=lambda pair: pair[1].work)
            if regime == "ordinary":
                kind = replace(kinds[0], name="one argument changed between calls")
                drawn += [(kind, other) for _, case in drawn[-2:] for other in _run_of(case, dice)]
            self.drawn[key] = drawn
        return self.drawn[key]

    def _count(self, kind: Kind[Any], regime: str) -> int:
        factor = 3 if regime == "large" else 10
        return max(kind.count * factor, 1) if self.thorough else kind.count


def _run_of(case: Case, dice: Dice) -> list[Case]:
    return [case, *case.siblings(dice), case, case]


@dataclass(eq=False)
class Cause:
    """The smallest trial that shows a fault, after the `earlier` calls that it needs."""

    regime: str
    trial: Trial[Any]
    diagnosis: Variant | None = None
    earlier: list[Case] = field(default_factory=list)

    def covers(self, failures: Trials) -> bool:
        """Whether these failures can be put down to this cause without a closer look."""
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


@dataclass
class Search:
    """The trials of one function, and the causes found so far."""

    function: Function[Any]
    subject: Subject
    deck: Deck
    causes: list[Cause] = field(default_factory=list)
    history: list[Trial[Any]] = field(default_factory=list)
    hung: bool = False

    def run(self, regime: str) -> list[tuple[Kind[Any], Trial[Any]]]:
        """The trials of a regime. It stops early once more of them would only cost time."""
        trials, failures = [], 0
        for kind, case in self.deck.cases(self.function, regime):
            if trial := self.attempt(self.function.select(case), regime):
                trials.append((kind, trial))
                self.history.append(trial)
                failures += bool(trial.symptom)
                if trial.outcome.trouble in ("hang", "crash") or (regime == "large" and failures > 7):
                    break
        return trials

    def attempt(self, case: Case, regime: str) -> Trial[Any] | None:
        """None if the case has no defined answer, or is harder than `regime` allows."""
        if self.hung or (expected := self.function.expect(case)) is None:
            return None
        if REGIMES.index(self.function.regime(case)) > REGIMES.index(regime):
            return None
        if regime == "ordinary" and expected.is_degenerate:
            return None
        arguments, allowance = self.function.arguments(case), 1 + case.work // 1000 / 4
        outcome = self.subject.call(self.function.name, arguments, allowance)
        self.hung = outcome.trouble == "hang"
        return self.function.judge(case, expected, outcome)

    def explain(
        self, regime: str, trials: list[tuple[Kind[Any], Trial[Any]]], *, shrink: bool = True
    ) -> list[Cause]:
        """One cause for each symptom among the trials, be it new or already known."""
        symptoms = list(dict.fromkeys(trial.symptom for _, trial in trials if trial.symptom))
        causes = []
        for symptom in symptoms[:4]:
            failures = [trial for _, trial in trials if trial.symptom == symptom]
            cause = next((known for known in self.causes if known.covers(failures)), None)
            if cause is None:
                new = self._investigate(regime, trials, failures[0], shrink)
                cause = next((known for known in self.causes if known.is_like(new)), new)
                self.causes += [new] * (cause is new)
            causes.append(cause)
        return list(dict.fromkeys(causes))

    def _investigate(
        self, regime: str, trials: list[tuple[Kind[Any], Trial[Any]]], first: Trial[Any], shrink: bool
    ) -> Cause:
        if self.hung:
            return Cause(regime, first)
        smallest = self._shrink(first, regime) if shrink else first
        if stateful := self._state(first, smallest, regime):
            return stateful
        kind = next(kind for kind, trial in trials if trial is first)
        fresh = list(self._fresh(kind, first, regime))
        seen = [trial for _, trial in trials]
        evidence = [*seen[: seen.index(first) + 1], *fresh, *seen[seen.index(first) + 1 :]]
        failures = [smallest, *(trial for trial in evidence if trial.symptom == first.symptom)]
        passes = [t for t in dict.fromkeys([*evidence, *self.history]) if not t.symptom]
        enough = len({id(trial.case) for trial in failures[1:]}) > 1
        diagnosis = diagnose(self.function, failures, passes, self._varied()) if enough else None
        return Cause(regime, smallest, diagnosis)

    def _varied(self) -> Iterator[Trial[Any]]:
        for _, case in self.deck.cases(self.function, "boundary")[::-3]:
            if case.work <= SMALL and (trial := self.attempt(self.function.select(case), "boundary")):
                yield trial

    def _fresh(self, kind: Kind[Any], first: Trial[Any], regime: str) -> Iterator[Trial[Any]]:
        dice = self.deck.dice(self.function, f"fresh {regime}")
        count = 0 if first.outcome.trouble == "crash" else 8 if first.case.work <= SMALL else 1
        cases = (self.function.select(kind.make(dice)) for _ in range(count))
        return filter(None, (self.attempt(case, regime) for case in cases))

    def _shrink(self, trial: Trial[Any], regime: str) -> Trial[Any]:
        """Take each smaller case that fails in the same way, and not just by a hair."""
        budget = SHRINKING * (8.0 if self.deck.thorough else 1)
        margin, resume, progress = min(trial.verdict.excess / 2, 1000), 0, False
        while budget > 0 and not self.hung:
            for at, case in enumerate(itertools.islice(trial.case.smaller(), resume, None), resume):
                new = self.attempt(case, regime)
                budget -= case.work + RESTART * bool(new and new.outcome.trouble == "crash")
                if new and new.symptom == trial.symptom and new.verdict.excess >= margin:
                    trial, resume, progress = new, at, True
                    break
                if budget <= 0:
                    break
            else:
                if not progress:
                    break
                resume, progress = 0, False
        return trial

    def _state(self, first: Trial[Any], smallest: Trial[Any], regime: str) -> Cause | None:
        """The cause, if the smallest failure does not happen in a fresh start of the code."""
        before = [trial.case for trial in self.history[: self.history.index(first)]]
        if self.hung or smallest.outcome.trouble == "crash":
            return None
        if not self.subject.forget():
            return self._state_in_place(first, before, regime)
        if self._replay([], smallest.case, regime):
            return None
        single = ([case] for case in reversed(before[-60:]))
        options = [([smallest.case], smallest), ([], first), *((c, first) for c in single)]
        for earlier, trial in (*options, (before, first)):
            if self.subject.forget() and (again := self._replay(earlier, trial.case, regime)):
                return Cause(regime, again, _always(REMEMBERS) if earlier else None, earlier)
        return Cause(regime, first, _always(ERRATIC), before[-3:])

    def _state_in_place(self, first: Trial[Any], before: list[Case], regime: str) -> Cause | None:
        """With no fresh start to be had, look for an answer that changes, or that is an old one."""
        again = self.attempt(first.case, regime)
        if again and not _same_answer(again, first):
            return Cause(regime, first, _always(ERRATIC), before[-1:])
        return None

    def _replay(self, earlier: list[Case], case: Case, regime: str) -> Trial[Any] | None:
        *_, last = (self.attempt(one, regime) for one in (*earlier, case))
        return last if last and last.symptom else None


def _always(message: str) -> Variant:
    return Variant(message, lambda _: True)


def _same_answer(one: Trial[Any], other: Trial[Any]) -> bool:
    if one.got is None or other.got is None:
        return one.symptom == other.symptom
    return bool(np.allclose(one.got, other.got, rtol=1e-4, atol=0, equal_nan=True))
