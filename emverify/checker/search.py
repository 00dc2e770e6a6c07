"""Try one function on cases, and make a failing case smaller."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from emverify.checker.cases import REGIMES, Case, Kind
from emverify.checker.deck import Deck
from emverify.checker.function import Function, Trial
from emverify.checker.running.subjects import Subject

SHRINKING = 40_000  # the work that may go into making one failure smaller
RESTART = 4_000  # the work that a crash is worth, since the file must be loaded again
ENOUGH = 8  # failures on large cases, after which more of them would only cost time


@dataclass
class Search:
    """`history` has the trials of the deck's cases, in order, each with the kind of its case."""

    function: Function[Any]
    subject: Subject
    deck: Deck
    history: dict[Trial[Any], Kind[Any]] = field(default_factory=dict)
    hung: bool = False

    def run(self, regime: str) -> list[Trial[Any]]:
        trials, failures = [], 0
        for kind, case in self.deck.cases(self.function, regime):
            if trial := self.attempt(case, regime):
                trials.append(trial)
                self.history[trial] = kind
                failures += bool(trial.symptom and regime == "large")
                if failures == ENOUGH or trial.outcome.trouble in ("hang", "crash"):
                    break
        return trials

    def kinds(self, trials: list[Trial[Any]]) -> tuple[str, ...]:
        """What the trials covered. A draw that was meant to be impossible may not be."""
        named = ((self.history[trial].name, trial.expected.impossible) for trial in trials)
        return tuple({name: None for name, truly in named if truly or "impossible" not in name})

    def attempt(self, case: Case, regime: str) -> Trial[Any] | None:
        """None if the case has no defined answer, or is harder than `regime` allows."""
        case = self.function.select(case)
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

    def attempts(self, cases: Iterable[Case], regime: str) -> Iterator[Trial[Any]]:
        return filter(None, (self.attempt(case, regime) for case in cases))

    def shrink(self, trial: Trial[Any], regime: str) -> Trial[Any]:
        """Take each smaller case that fails in the same way, and not just by a hair.

        After a success the search resumes at the same place among the new case's candidates.
        It ends when a pass from the first place finds nothing, or when the budget is spent.
        """
        budget = SHRINKING * (8.0 if self.deck.thorough else 1)
        margin, resume = min(trial.verdict.excess / 2, 1000), 0
        while budget > 0 and not self.hung:
            for at, case in enumerate(itertools.islice(trial.case.smaller(), resume, None), resume):
                new = self.attempt(case, regime)
                budget -= case.work + RESTART * bool(new and new.outcome.trouble == "crash")
                if new and new.symptom == trial.symptom and new.verdict.excess >= margin:
                    trial, resume = new, at
                    break
                if budget <= 0:
                    break
            else:
                if resume == 0:
                    break
                resume = 0
        return trial
