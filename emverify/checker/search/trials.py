"""Try one function on cases, and make a failing case smaller."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from emverify.checker.domain import Domain
from emverify.checker.family import Function, Trial
from emverify.checker.judge import DRIFT, NOT_FINITE, Expected, Verdict
from emverify.checker.search.deck import Deck
from emverify.checker.search.dice import Kind
from emverify.checker.signatures import REGIMES
from emverify.checker.subjects.subject import Subject

SHRINKING = 40_000  # the work that may go into making one failure smaller
RESTART = 4_000  # the work that a crash is worth, since the file must be loaded again
ENOUGH = 8  # failures on large cases, after which more of them would only cost time
TINY = 80  # the work up to which a call that does not return is a fault, however slow the code
NARROWER = Domain({"sequences": (1, 1)}), Domain(traits={"equal_lengths": True})
Lens = Callable[[Trial[Any]], Verdict | None]  # what a trial shows of one cause, if anything


class Question(NamedTuple):
    kind: Kind
    case: Any
    expected: Expected


@dataclass
class Round:
    """One regime's trials. `limits` are the failures that the range of floats excuses."""

    trials: list[Trial[Any]] = field(default_factory=list)
    limits: list[Trial[Any]] = field(default_factory=list)
    kinds: dict[Trial[Any], str] = field(default_factory=dict)
    mislabelled: set[Trial[Any]] = field(default_factory=set)  # drawn as impossible, but possible
    declined: Counter[str] = field(default_factory=Counter)  # how often, for each reason
    too_slow: Any = None  # the case on which the time ran out

    @property
    def failures(self) -> list[Trial[Any]]:
        return [trial for trial in self.trials if trial.symptom]

    @property
    def drifting(self) -> list[Trial[Any]]:
        """The trials that neither fail nor count as verified."""
        return list(filter(_only_drifts, self.trials))

    @property
    def verified(self) -> list[Trial[Any]]:
        return [trial for trial in self.trials if not (trial.symptom or trial.verdict.drifts)]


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
        found = self.rounds.setdefault(regime, Round())
        for kind, case, expected in self._questions(regime):
            trial = self._answered(case, expected, found.declined)
            if trial is None:
                continue
            if self._is_too_slow(trial):
                found.too_slow = case
                break
            trial, is_limit = self._weighed(trial, regime)
            (found.limits if is_limit else found.trials).append(trial)
            found.kinds[trial] = kind.name
            if kind.is_impossible and not trial.expected.impossible:
                found.mislabelled.add(trial)
            if trial.outcome.trouble in ("hang", "crash"):
                break
            if regime == "large" and not exhaustive and len(found.failures) == ENOUGH:
                break

    def _is_too_slow(self, trial: Trial[Any]) -> bool:
        return trial.outcome.trouble == "hang" and not self.hung

    def _weighed(self, trial: Trial[Any], regime: str) -> tuple[Trial[Any], bool]:
        """The trial to keep, and whether the range of floats excuses it."""
        if trial.symptom and trial.expected.regime == "extreme":
            plain = self._failing_twin(trial)
            return (plain, False) if plain else (trial, True)
        if regime == "extreme" and self.function.verb.is_sum and _only_drifts(trial):
            drift = replace(trial.verdict, flaws={DRIFT: np.zeros(1, np.intp)})
            return replace(trial, verdict=drift), True
        return trial, False

    def _questions(self, regime: str) -> Iterable[Question]:
        """The cases that are fair in this regime. An edge that needs scaling waits for `large`."""
        fair = (q for q in self._drawn(regime) if not _is_harder(q.expected, regime))
        if regime == "ordinary":
            every = list(fair)
            return [q for q in every if not _is_degenerate(q.expected)] or every
        if regime == "large":
            waiting = (q for q in self._drawn("boundary") if q.expected.regime == "large")
            return itertools.chain(waiting, fair)
        return fair

    def _drawn(self, regime: str) -> Iterator[Question]:
        for kind, whole in self.deck.cases(self.function, regime):
            case = self.function.select(whole)
            if (expected := self._expect(case)) is not None:
                yield Question(kind, case, expected)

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
        narrower = (part for part in parts if part is not case)
        return next(self.attempts(narrower, expected.regime), None)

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
        if _is_harder(expected, regime):
            return None
        trial = self._call(case, expected)
        return None if self._is_too_slow(trial) or trial.outcome.trouble == "declined" else trial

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
            candidates = itertools.islice(family.smaller(trial.case), resume, None)
            for at, case in enumerate(candidates, resume):
                new = self.attempt(case, first.expected.regime)
                budget -= family.work(case)
                if new and new.outcome.trouble == "crash":
                    budget -= RESTART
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


def _is_harder(expected: Expected, regime: str) -> bool:
    return REGIMES.index(expected.regime) > REGIMES.index(regime)


def _only_drifts(trial: Trial[Any]) -> bool:
    return trial.verdict.drifts and not trial.symptom


def _is_degenerate(expected: Expected) -> bool:
    return expected.impossible or bool(np.isnan(expected.values).any())
