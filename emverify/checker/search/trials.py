"""Try one function on cases, and make a failing case smaller."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from emverify.checker.domain import Domain
from emverify.checker.family import Function, Trial
from emverify.checker.judge import DRIFT, NOT_FINITE, Expected, Verdict
from emverify.checker.search.deck import Deck, Drawn
from emverify.checker.signatures import REGIMES
from emverify.checker.subjects.subject import Subject

SHRINKING = 40_000  # the work that may go into making one failure smaller
RESTART = 4_000  # the work that a crash is worth, since the file must be loaded again
ENOUGH = 8  # failures on large cases, after which more of them would only cost time
TINY = 80  # the work up to which a call that does not return is a fault, however slow the code
NARROWER = Domain({"sequences": (1, 1)}), Domain(traits={"equal_lengths": True})
Lens = Callable[[Trial[Any]], Verdict | None]  # what a trial shows of one cause, if anything


@dataclass
class Round:
    """One regime's trials. `limits` are the failures that the range of floats excuses."""

    trials: list[Trial[Any]] = field(default_factory=list)
    limits: list[Trial[Any]] = field(default_factory=list)
    kinds: dict[Trial[Any], str] = field(default_factory=dict)
    declined: Counter[str] = field(default_factory=Counter)  # how often, for each reason
    too_slow: Any = None  # the case on which the time ran out


@dataclass
class Search:
    function: Function[Any]
    subject: Subject
    deck: Deck
    rounds: dict[str, Round] = field(default_factory=dict)
    hung: bool = False

    @property
    def history(self) -> list[Trial[Any]]:
        """The trials of all rounds, in order."""
        return [trial for found in self.rounds.values() for trial in found.kinds]

    def run(self, regime: str, *, exhaustive: bool) -> None:
        """Try the regime's cases. Unless `exhaustive`, a few failures on large ones are enough."""
        found, failures = self.rounds.setdefault(regime, Round()), 0
        for kind, case, expected in self._questions(regime):
            trial = self._answered(case, expected, found.declined)
            if trial is None:
                continue
            if trial.outcome.trouble == "hang" and not self.hung:
                found.too_slow = case
                break
            is_limit = bool(trial.symptom) and trial.expected.regime == "extreme"
            if is_limit and (plain := self._failing_twin(trial)):
                trial, is_limit = plain, False
            if regime == "extreme" and self.function.verb.is_sum and _only_drifts(trial):
                drift = replace(trial.verdict, flaws={DRIFT: np.zeros(1, np.intp)})
                trial, is_limit = replace(trial, verdict=drift), True
            (found.limits if is_limit else found.trials).append(trial)
            found.kinds[trial] = kind
            failures += bool(trial.symptom)
            enough = regime == "large" and failures == ENOUGH and not exhaustive
            if enough or trial.outcome.trouble in ("hang", "crash"):
                break

    def _questions(self, regime: str) -> Iterator[tuple[str, Any, Expected]]:
        """The cases that are fair in this regime. An edge that needs scaling waits for `large`."""
        waiting = (
            self._fair(self.deck.cases(self.function, "boundary")) if regime == "large" else ()
        )
        yield from (question for question in waiting if question[2].regime == "large")
        own = self._fair(self.deck.cases(self.function, regime))
        fair = (q for q in own if REGIMES.index(q[2].regime) <= REGIMES.index(regime))
        if regime == "ordinary":
            every = list(fair)
            yield from [q for q in every if not _is_degenerate(q[2])] or every
        else:
            yield from fair

    def _fair(self, drawn: Iterable[Drawn]) -> Iterator[tuple[str, Any, Expected]]:
        for kind, whole in drawn:
            case = self.function.select(whole)
            if (expected := self._expect(case)) is not None:
                yield kind, case, expected

    def _expect(self, case: Any) -> Expected | None:
        inside = not self.function.domain or self.function.domain.holds(self.function.facts(case))
        return self.function.expect(case) if inside else None

    def _answered(self, case: Any, expected: Expected, declined: Counter[str]) -> Trial[Any] | None:
        """The trial of the case or, if the code declines that, of a part of it."""
        trial = self._call(case, expected)
        if trial.outcome.trouble != "declined":
            return trial
        declined[trial.outcome.message] += 1
        parts = (self.function.family.fit(case, domain) for domain in NARROWER)
        return next(
            self.attempts((part for part in parts if part is not case), expected.regime), None
        )

    def _call(self, case: Any, expected: Expected) -> Trial[Any]:
        function = self.function
        is_tiny = function.family.work(case) <= TINY and max(function.facts(case)["length"]) <= 8
        outcome = self.subject.call(function, function.arguments(case), patient=is_tiny)
        self.hung = is_tiny and outcome.trouble == "hang"
        if outcome.refusal and (reason := function.family.may_refuse(case, function.conventions)):
            outcome = replace(outcome, trouble="declined", message=reason)
        return function.judge(case, expected, outcome)

    def _failing_twin(self, trial: Trial[Any]) -> Trial[Any] | None:
        """The range of floats is not to blame if the code also fails with plain numbers."""
        twin = self.attempt(self.twin(trial.case), "large")
        if twin is None or not twin.symptom:
            return None
        underflows = twin.symptom == NOT_FINITE or twin.outcome.refusal
        return None if underflows and twin.expected.regime == "large" else twin

    def twin(self, case: Any) -> Any:
        return self.function.family.twin(case, self.deck.dice(self.function, "twin"))

    def attempt(self, case: Any, regime: str) -> Trial[Any] | None:
        """None if the case is harder than `regime` allows, or there is nothing to judge."""
        case = self.function.select(case)
        if self.hung or (expected := self._expect(case)) is None:
            return None
        if REGIMES.index(expected.regime) > REGIMES.index(regime):
            return None
        trial = self._call(case, expected)
        too_slow = trial.outcome.trouble == "hang" and not self.hung
        return None if too_slow or trial.outcome.trouble == "declined" else trial

    def attempts(self, cases: Iterable[Any], regime: str) -> Iterator[Trial[Any]]:
        return filter(None, (self.attempt(case, regime) for case in cases))

    def within(self, domain: Domain) -> "Search":
        return replace(self, function=replace(self.function, domain=domain))

    def shrink(self, trial: Trial[Any], lens: Lens) -> Trial[Any]:
        """Take each smaller case that shows the same cause, and shows it clearly.

        After a success the search resumes at the same place among the new case's candidates.
        It ends when a pass from the first place finds nothing, or when the budget is spent.
        """
        first, family, resume = trial, self.function.family, 0
        budget = SHRINKING * (8 if self.deck.thorough else 1) + 4 * trial.work
        shown = lens(first) or first.verdict
        while budget > 0 and not self.hung:
            for at, case in enumerate(
                itertools.islice(family.smaller(trial.case), resume, None), resume
            ):
                new = self.attempt(case, first.expected.regime)
                budget -= family.work(case)
                budget -= RESTART if new and new.outcome.trouble == "crash" else 0
                if new and new.symptom and self._is_as_clear(new, lens(new), first, shown):
                    trial, resume = new, at
                    break
                if budget <= 0:
                    break
            else:
                if resume == 0:
                    break
                resume = 0
        return trial

    def _is_as_clear(
        self, new: Trial[Any], shows: Verdict | None, first: Trial[Any], shown: Verdict
    ) -> bool:
        """A large error stays large: at least a twentieth of one word's share of the answer."""
        if shows is None or shows.symptom != shown.symptom:
            return False
        if _is_degenerate(new.expected) and not _is_degenerate(first.expected):
            return False
        words = sum(self.function.facts(new.case)["length"])
        large = shows.size >= min(shown.size / 10, 0.05 / max(words, 1))
        return large and shows.excess >= min(shown.excess / 2, 1000)


def _only_drifts(trial: Trial[Any]) -> bool:
    return trial.verdict.drifts and not trial.symptom


def _is_degenerate(expected: Expected) -> bool:
    return expected.impossible or bool(np.isnan(expected.values).any())
