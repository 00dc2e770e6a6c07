"""Trace the failures of one function to their causes, each of which is reported once."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from emverify.checker.diagnosis import adapters, memory, signs
from emverify.checker.diagnosis.causes import ByRegime, Cause, Shrinker, Trials, clearest
from emverify.checker.diagnosis.composing import explain
from emverify.checker.diagnosis.evidence import Evidence, Explanation, messages, tables_of
from emverify.checker.diagnosis.remainders import Remainders
from emverify.checker.family import SMALL, Trial, variants_for
from emverify.checker.judge import IMPOSSIBLE, NUMERIC, OPEN_ROW, WRONG, Numbers, Verdict
from emverify.checker.search.trials import Search
from emverify.checker.textbook import Variants

T = TypeVar("T")
SAMPLE = 24  # the failures of each regime that serve as evidence


def causes(search: Search, failures: ByRegime) -> list[Cause]:
    """The causes of these failures, which are in the order of the regimes.

    Every regime with a failure gets a cause, even where a variant has no answer of its own.
    """
    found = _causes(search, failures)
    covered = {regime for cause in found for regime in cause.regimes}
    if missed := [regime for regime in failures if regime not in covered]:
        found = found or [Cause(failures[missed[0]][0], [])]
        found[0].regimes += missed
    return found


def _causes(search: Search, failures: ByRegime) -> list[Cause]:
    regimes = list(failures)
    first = failures[regimes[0]][0]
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
        self.shrinker = Shrinker(search)
        self.explanation: Explanation = {}
        self.trials: Trials = []

    def causes(self) -> list[Cause]:
        """Variants are looked for in the trials, and again with the shrunk failures that remain."""
        every = [trial for trials in self.failures.values() for trial in trials]
        if self._verb_explains(every):
            return self.unexplained()
        if any(trial.got is not None for trial in every):
            self.trials = [t for t in self._gathered() if not signs.is_noise(self.search, t)]
            self.explanation = explain(self.evidence, self.trials)
        left = self.unexplained()
        if self._learns_from(left):
            left = self.unexplained()
        if messages(self.explanation):  # a variant also changes whatever code puts in an open row
            left = [cause for cause in left if cause.diagnosis or cause.trial.symptom != OPEN_ROW]
        unsure = any("ordinary" in c.regimes and c.trial.symptom == WRONG for c in left)
        named = (self._named(message, unsure=unsure) for message in messages(self.explanation))
        return [*filter(None, named), *left]

    def unexplained(self) -> list[Cause]:
        residual = partial(self.evidence.residual, explanation=self.explanation)
        remainders = Remainders(self.search, self.shrinker, residual, self._known(), self.trials)
        return remainders.causes(self.failures)

    def _verb_explains(self, failures: Trials) -> bool:
        """Whether one of the verb's own patterns, such as an early stop, is in every failure."""
        if "ordinary" in self.failures:
            return False
        function = self.search.function
        own = function.verb.patterns(function.conventions)
        return any(all(map(pattern.applies, failures)) for pattern in own)

    def _gathered(self) -> list[Trial[Any]]:
        """A sample of each regime, the best witnesses first: plain cases of middling size."""
        search, ordinary = self.search, self.failures.get("ordinary", ())
        failures = [trial for trials in self.failures.values() for trial in _sample(trials)]
        failures.sort(key=lambda trial: trial.work > SMALL)
        clear = [trial for trial in failures if trial.work <= SMALL and trial in ordinary]
        middle = len(clear) // 2
        twins = [search.twin(trial.case) for trial in clear[middle : middle + 3]]
        passes = [trial for trial in search.history if not trial.symptom and trial.work <= SMALL]
        early = clear or failures
        return [
            *search.attempts(twins, "boundary"),
            *early,
            *search.attempts(self._untried(), "boundary"),
            *(trial for trial in failures if trial not in early),
            *_sample(passes, 2 * SAMPLE),
        ]

    def _untried(self) -> Iterator[Any]:
        """Small cases that tell variants apart, from regimes that were not asked for too."""
        search = self.search
        tried = {trial.case for trial in search.history}
        for regime in ("ordinary", "boundary"):
            drawn = _sample(search.deck.cases(search.function, regime))
            yield from (one.case for one in drawn if one.case not in tried)

    def _learns_from(self, left: list[Cause]) -> bool:
        """Look for variants in the shrunk failures, and say whether the explanation changed."""
        search, before = self.search, self.explanation
        numeric = (c.trial for c in left if c.trial.symptom in NUMERIC and not c.earlier)
        cases = [trial.case for trial in numeric if not signs.is_noise(search, trial)]
        if cases:
            again = search.attempts([*map(search.twin, cases), *cases], "large")
            self.trials = [*again, *self.trials]
            self.explanation = explain(self.evidence, self.trials, before)
        return self.explanation != before

    def _named(self, message: str, *, unsure: bool) -> Cause | None:
        """The cause that an established variant is, if some failure needs it.

        It takes more evidence while we are `unsure` of some ordinary failures.
        """
        lens = partial(self._effect, message)
        shown = {regime: list(filter(lens, _sample(ts))) for regime, ts in self.failures.items()}
        regimes = [regime for regime, trials in shown.items() if trials]
        if not regimes:
            return None
        trials = shown[regimes[0]]
        if unsure and (len(trials) < 3 or not isinstance(trials[0].expected, Numbers)):
            return None
        smallest = self.shrinker.smallest(clearest(trials, lens), message, lens)
        diagnosis = self.evidence.wording(self.explanation, message, trials)
        if all(trial.symptom == IMPOSSIBLE for trial in trials):
            diagnosis = f"impossible data gets a finite value: {diagnosis}"
        if unsure and self._is_partly(message):
            diagnosis = f"on some inputs, this alone gives the answer: {diagnosis}"
        size = max(verdict.size for verdict in map(lens, trials) if verdict)
        return Cause(smallest, regimes, diagnosis, size, lens=lens, others=self._known(but=message))

    def _effect(self, message: str, trial: Trial[Any]) -> Verdict | None:
        """What one variant does to a trial: the verdict without it, where all fits with it."""
        without = {
            table: tuple(v for v in self.explanation[table] if v.message != message)
            for table in tables_of(self.explanation, message)
            if self.evidence.fits(trial, self.explanation[table], table)
        }
        if trial.got is None or not without:
            return None
        verdict = self.evidence.residual(trial, without, among=without)
        return verdict if verdict and verdict.entries.size else None

    def _is_partly(self, message: str) -> bool:
        """Whether each of the variant's tables has ordinary failures that are not accounted for."""
        failures = _sample(self.failures["ordinary"])
        return all(
            any(self.evidence.fits(t, self.explanation[table], table) is False for t in failures)
            for table in tables_of(self.explanation, message)
        )

    def _known(self, but: str = "") -> Variants:
        """The established variants, each once."""
        every = {v.message: v for variants in self.explanation.values() for v in variants}
        return tuple(variant for message, variant in every.items() if message != but)


def _sample(items: Sequence[T], most: int = SAMPLE) -> list[T]:
    return list(items[:: len(items) // most + 1])
