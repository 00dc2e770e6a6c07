"""Trace the failures of one function to their causes, each of which is reported once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from emverify.checker.diagnosis import adapters, memory, patterns, signs
from emverify.checker.diagnosis.composing import explain
from emverify.checker.diagnosis.evidence import Evidence, Explanation, messages, tables_of
from emverify.checker.family import SMALL, Pattern, Trial, variants_for
from emverify.checker.judge import (
    IMPOSSIBLE,
    MALFORMED,
    NOT_FINITE,
    NUMERIC,
    OPEN_ROW,
    WRONG,
    Numbers,
    Verdict,
)
from emverify.checker.search.trials import TINY, Lens, Search
from emverify.checker.textbook import Variants

Trials = Sequence[Trial[Any]]
ByRegime = Mapping[str, Trials]
SAMPLE = 24  # the failures, and the passes, of each regime that serve as evidence


@dataclass(eq=False)
class Cause:
    """The smallest trial that shows a fault, with a verdict on that fault alone.

    `regimes` are those that it breaks, and `earlier` the calls that must come first.
    """

    trial: Trial[Any]
    regimes: list[str]
    diagnosis: str | None = None
    size: float = np.inf  # of the largest error that it makes
    earlier: Trials = ()
    is_mismatch: bool = False  # the adapter is at fault, and not the code
    is_arithmetic: bool = False  # it depends on the numbers, and so on no domain
    pattern: Pattern | None = field(default=None, repr=False)
    lens: Lens = field(default=lambda trial: trial.verdict, repr=False)  # what shows this cause
    others: Variants = ()  # the code's other known faults


def causes(search: Search, failures: ByRegime) -> list[Cause]:
    """The causes of these failures, which are in the order of the regimes."""
    regimes, first = list(failures), next(iter(failures.values()))[0]
    if search.hung or first.outcome.trouble == "crash":
        return _Inquiry(search, failures).unexplained()
    if replay := memory.with_memory(search, first):
        return [Cause(replay.trial, regimes, replay.diagnosis, earlier=replay.earlier)]
    ordinary = search.rounds["ordinary"].trials if "ordinary" in failures else []
    is_common = 3 * len(failures.get("ordinary", ())) > len(ordinary)
    if is_common and (sentence := adapters.mismatch(search, ordinary)):
        smallest = search.shrink(first, lambda trial: trial.verdict)
        return [Cause(smallest, regimes, sentence, is_mismatch=True)]
    return _Inquiry(search, failures).causes()


class _Inquiry:
    def __init__(self, search: Search, failures: ByRegime) -> None:
        function, self.search, self.failures = search.function, search, failures
        catalogue = variants_for(function.signature.verb, function.family.variants)
        self.evidence = Evidence(
            function.family.textbook, function.verb.stage, catalogue, function.conventions
        )
        self.explanation: Explanation = {}
        self.trials: list[Trial[Any]] = []
        self._shrunk: dict[tuple[Trial[Any], str], Trial[Any]] = {}

    def causes(self) -> list[Cause]:
        """Variants are looked for in the trials, and again with the shrunk failures that remain."""
        every = [trial for trials in self.failures.values() for trial in trials]
        function = self.search.function
        own = () if "ordinary" in self.failures else function.verb.patterns(function.conventions)
        if any(all(map(pattern.applies, every)) for pattern in own):
            return self.unexplained()
        if any(trial.got is not None for trial in every):
            self.trials = [t for t in self._gathered() if not signs.is_noise(self.search, t)]
            self.explanation = explain(self.evidence, self.trials)
        left = self.unexplained()
        shrunk = [c.trial for c in left if c.trial.symptom in NUMERIC and not c.earlier]
        if shrunk := [trial for trial in shrunk if not signs.is_noise(self.search, trial)]:
            twins = (self.search.twin(trial.case) for trial in shrunk)
            again = self.search.attempts([*twins, *(trial.case for trial in shrunk)], "large")
            self.trials = [*again, *self.trials]
            known, self.explanation = (
                self.explanation,
                explain(self.evidence, self.trials, self.explanation),
            )
            left = left if self.explanation == known else self.unexplained()
        if messages(self.explanation):  # a variant also changes whatever code puts in an open row
            left = [cause for cause in left if cause.diagnosis or cause.trial.symptom != OPEN_ROW]
        return [*self._explained(left), *left]

    def _gathered(self) -> list[Trial[Any]]:
        """A sample of each regime. Plain cases of middling size make the best witnesses."""
        search, function = self.search, self.search.function
        failures = [t for trials in self.failures.values() for t in _sample(trials)]
        failures.sort(key=lambda t: (t.work > SMALL, t not in self.failures.get("ordinary", ())))
        small = [t for t in failures if t.work <= SMALL and t in self.failures.get("ordinary", ())]
        plain = [search.twin(trial.case) for trial in small[len(small) // 2 :][:3]]
        known = {trial.case for trial in search.history}
        drawn = (
            case
            for r in ("ordinary", "boundary")
            for _, case in _sample(search.deck.cases(function, r))
        )
        fresh = list(search.attempts([*plain, *(c for c in drawn if c not in known)], "boundary"))
        passes = _sample([t for t in search.history if not t.symptom and t.work <= SMALL], 2)
        return [
            *fresh[: len(plain)],
            *failures[: len(small) or None],
            *fresh[len(plain) :],
            *failures[len(small) or len(failures) :],
            *passes,
        ]

    def _explained(self, left: list[Cause]) -> list[Cause]:
        """A cause for each established variant that some failure needs."""
        found = []
        unsure = any("ordinary" in c.regimes and c.trial.symptom == WRONG for c in left)
        for message in messages(self.explanation):
            lens = partial(self._effect, message)
            shown = {r: [t for t in _sample(ts) if lens(t)] for r, ts in self.failures.items()}
            shown = {regime: trials for regime, trials in shown.items() if trials}
            if not shown:
                continue
            trials = next(iter(shown.values()))
            if unsure and (len(trials) < 3 or not isinstance(trials[0].expected, Numbers)):
                continue
            smallest = self._smallest(_clearest(trials, lens), lens)
            diagnosis = self.evidence.wording(self.explanation, message, trials)
            if all(trial.symptom == IMPOSSIBLE for trial in trials):
                diagnosis = f"impossible data gets a finite value: {diagnosis}"
            if unsure and self._is_partly(message):
                diagnosis = f"on some inputs, this alone gives the answer: {diagnosis}"
            size = max(lens(trial).size for trial in trials)  # type: ignore[union-attr]
            others = self._known(but=message)
            found.append(Cause(smallest, list(shown), diagnosis, size, lens=lens, others=others))
        covered = {regime for cause in (*found, *left) for regime in cause.regimes}
        if missed := [regime for regime in self.failures if regime not in covered]:
            found = found or [Cause(self.failures[missed[0]][0], [])]
            found[0].regimes += missed  # where a variant has no answer of its own
        return found

    def _effect(self, message: str, trial: Trial[Any]) -> Verdict | None:
        """What one variant does to a trial: the verdict without it, where all fits with it."""
        fitting = [
            t
            for t in tables_of(self.explanation, message)
            if self.evidence.fits(trial, self.explanation[t], t)
        ]
        if trial.got is None or not fitting:
            return None
        without = {
            t: tuple(v for v in self.explanation[t] if v.message != message) for t in fitting
        }
        verdict = self.evidence.residual(trial, without, among=fitting)
        return verdict if verdict and verdict.entries.size else None

    def _is_partly(self, message: str) -> bool:
        """Whether each of the variant's tables has ordinary failures that are not accounted for."""
        return all(
            any(
                self.evidence.fits(t, self.explanation[name], name) is False
                for t in _sample(self.failures["ordinary"])
            )
            for name in tables_of(self.explanation, message)
        )

    def _remainder(self, symptom: str, trial: Trial[Any]) -> Verdict | None:
        """One symptom of what the explanation leaves of a failure."""
        verdict = self.evidence.residual(trial, self.explanation)
        if verdict is None or symptom not in verdict.flaws:
            return None
        return replace(verdict, flaws={symptom: verdict.flaws[symptom]})

    def unexplained(self) -> list[Cause]:
        """A cause for each symptom that remains, unless an earlier cause covers it."""
        found: list[Cause] = []
        for regime, every in self.failures.items():
            trials = self._unsigned(regime, every, found)
            verdicts = [self.evidence.residual(trial, self.explanation) for trial in trials]
            symptoms = dict.fromkeys(s for verdict in filter(None, verdicts) for s in verdict.flaws)
            for symptom in sorted(symptoms, key=lambda s: (s != MALFORMED, s != WRONG))[:5]:
                shown = [
                    t for t, v in zip(trials, verdicts, strict=True) if v and symptom in v.flaws
                ]
                lens = partial(self._remainder, symptom)
                seen = [replace(trial, verdict=lens(trial)) for trial in shown]  # type: ignore[arg-type]
                cause = next((old for old in found if _covers(old, regime, seen)), None)
                if cause is None:
                    new = self._investigated(regime, shown, seen, lens)
                    cause = next((old for old in found if _is_like(old, new)), new)
                    found += [new] if cause is new else []
                cause.regimes += [] if regime in cause.regimes else [regime]
        return found

    def _unsigned(self, regime: str, trials: Trials, found: list[Cause]) -> Trials:
        """Add a cause for each fault of arithmetic, and return the failures that show none.

        Arithmetic is not to blame where the code is wrong on ordinary input for no known reason.
        """
        if regime == "ordinary" or any("ordinary" in cause.regimes for cause in found):
            return trials
        residual = partial(self.evidence.residual, explanation=self.explanation)
        for message, shown, lens in signs.shown(self.search, trials, residual):
            trials = [trial for trial in trials if trial not in shown]
            if cause := next((old for old in found if signs.is_one(old.diagnosis, message)), None):
                cause.regimes.append(regime)
            else:
                size = max(trial.verdict.size for trial in shown)
                smallest = self._smallest(_clearest(shown, lens), lens)
                found.append(Cause(smallest, [regime], message, size, is_arithmetic=True))
        return trials

    def _investigated(self, regime: str, shown: Trials, seen: Trials, lens: Lens) -> Cause:
        search, first = self.search, _clearest(shown, lens)
        size = max(trial.verdict.size for trial in seen)
        if first.outcome.trouble == "hang":
            return Cause(first, [regime])
        if first.outcome.trouble != "crash" and (replay := memory.with_memory(search, first)):
            return Cause(replay.trial, [regime], replay.diagnosis, size, replay.earlier)
        passes = [
            trial for trial in dict.fromkeys([*search.history, *self.trials]) if not trial.symptom
        ]
        pattern = patterns.shared(search.function, seen, passes)
        ignored = patterns.ignored(search, shown) if regime == "ordinary" else None
        diagnosis = ignored or (pattern.message if pattern else None)
        smallest, others = self._smallest(first, lens), self._known()
        return Cause(smallest, [regime], diagnosis, size, pattern=pattern, lens=lens, others=others)

    def _known(self, but: str = "") -> Variants:
        every = {v.message: v for variants in self.explanation.values() for v in variants}
        return tuple(variant for message, variant in every.items() if message != but)

    def _smallest(self, first: Trial[Any], lens: Lens) -> Trial[Any]:
        """The shrunk trial, whose verdict points to entries that this cause makes wrong."""
        key = first, str(getattr(lens, "args", ""))
        if key not in self._shrunk:
            smallest = self.search.shrink(first, lens)
            alone = (
                smallest is first or self.search.hung or memory.stands_alone(self.search, smallest)
            )
            self._shrunk[key] = smallest if alone else first
        trial = self._shrunk[key]
        own = (lens(trial) or trial.verdict).flaws
        flaws = {
            s: at[np.isin(at, np.concatenate(list(own.values())))]
            for s, at in trial.verdict.flaws.items()
        }
        flaws = {symptom: at for symptom, at in flaws.items() if at.size} or dict(
            trial.verdict.flaws
        )
        return replace(trial, verdict=replace(trial.verdict, flaws=flaws))


def _sample(items: Sequence[Any], times: int = 1) -> list[Any]:
    return list(items[:: len(items) // (SAMPLE * times) + 1])


def _clearest(trials: Trials, lens: Lens) -> Trial[Any]:
    """The cheapest trial whose error is nearly as large as any."""
    sizes = [min((lens(trial) or trial.verdict).size, 0.1) for trial in trials]
    cheap = [
        size
        for size, trial in zip(sizes, trials, strict=True)
        if trial.work <= max(SMALL, trials[0].work)
    ]
    return next(trial for size, trial in zip(sizes, trials, strict=True) if size >= max(cheap) / 10)


def _covers(cause: Cause, regime: str, failures: Trials) -> bool:
    """Whether these failures can be put down to the cause without a closer look.

    What is wrong on ordinary input, for no known reason, will be wrong on any other too.
    """
    old, new = cause.trial.symptom, failures[0].symptom
    if cause.regimes[0] == "ordinary" and (
        old == MALFORMED or (old in NUMERIC and new in (WRONG, NOT_FINITE))
    ):
        return True
    if cause.pattern and old == new:
        return all(map(cause.pattern.applies, failures))
    return old == new and (new not in NUMERIC or regime == "extreme")


def _is_like(old: Cause, new: Cause) -> bool:
    if new.diagnosis:
        return new.diagnosis == old.diagnosis
    symptoms = {old.trial.symptom, new.trial.symptom}
    if old.regimes[0] == "ordinary" and symptoms <= {*NUMERIC, OPEN_ROW}:
        return True
    if new.regimes[0] in old.regimes:
        return symptoms == {WRONG, NOT_FINITE}
    return len(symptoms) == 1 and not old.diagnosis and new.trial.work <= TINY
