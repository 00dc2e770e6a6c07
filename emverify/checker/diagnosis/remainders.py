"""The causes of what the known variants leave unexplained, told apart by their symptoms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from emverify.checker.diagnosis import memory, patterns, signs
from emverify.checker.diagnosis.causes import ByRegime, Cause, Shrinker, Trials, clearest
from emverify.checker.family import Trial
from emverify.checker.judge import MALFORMED, NOT_FINITE, NUMERIC, OPEN_ROW, WRONG, Verdict
from emverify.checker.search.trials import TINY, Lens, Search
from emverify.checker.textbook import Variants

MOST_SYMPTOMS = 5  # in one regime
Shown = Mapping[Trial[Any], Verdict]  # the failures with one symptom, and the verdicts on it alone


@dataclass
class Remainders:
    """`residual` is what the `known` variants leave of a failure. `further` trials are evidence."""

    search: Search
    shrinker: Shrinker
    residual: Lens
    known: Variants
    further: Trials
    _found: list[Cause] = field(default_factory=list)

    def causes(self, failures: ByRegime) -> list[Cause]:
        """A cause for each symptom that remains, unless an earlier cause covers it."""
        for regime, trials in failures.items():
            for symptom, shown in self._by_symptom(self._unsigned(regime, trials)).items():
                self._cause(regime, symptom, shown).breaks(regime)
        return self._found

    def _unsigned(self, regime: str, trials: Trials) -> Trials:
        """Add a cause for each fault of arithmetic, and return the failures that show none.

        Arithmetic is not to blame where the code is wrong on ordinary input for no known reason.
        """
        if regime == "ordinary" or any("ordinary" in cause.regimes for cause in self._found):
            return trials
        for message, shown, lens in signs.shown(self.search, trials, self.residual):
            trials = [trial for trial in trials if trial not in shown]
            if same := [old for old in self._found if signs.is_one(old.diagnosis, message)]:
                same[0].breaks(regime)
                continue
            size = max(trial.verdict.size for trial in shown)
            smallest = self.shrinker.smallest(clearest(shown, lens), message, lens)
            self._found.append(Cause(smallest, [regime], message, size, is_arithmetic=True))
        return trials

    def _by_symptom(self, trials: Trials) -> dict[str, Shown]:
        """Malformed answers come first, and wrong values next."""
        shown: dict[str, dict[Trial[Any], Verdict]] = {}
        for trial in trials:
            if verdict := self.residual(trial):
                for symptom in verdict.flaws:
                    shown.setdefault(symptom, {})[trial] = _only(symptom, verdict)
        order = sorted(shown, key=lambda symptom: (symptom != MALFORMED, symptom != WRONG))
        return {symptom: shown[symptom] for symptom in order[:MOST_SYMPTOMS]}

    def _cause(self, regime: str, symptom: str, shown: Shown) -> Cause:
        """An earlier cause of these failures, or else a new one."""
        seen = [replace(trial, verdict=verdict) for trial, verdict in shown.items()]
        for old in self._found:
            if _covers(old, regime, seen):
                return old
        new = self._investigated(regime, symptom, list(shown), seen)
        for old in self._found:
            if _is_like(old, new):
                return old
        self._found.append(new)
        return new

    def _investigated(self, regime: str, symptom: str, trials: Trials, seen: Trials) -> Cause:
        """`seen` are the `trials`, each with its verdict on this symptom alone."""
        search, lens = self.search, partial(self._remainder, symptom)
        first, size = clearest(trials, lens), max(trial.verdict.size for trial in seen)
        if first.outcome.trouble == "hang":
            return Cause(first, [regime])
        if first.outcome.trouble != "crash" and (replay := memory.with_memory(search, first)):
            return Cause(replay.trial, [regime], replay.diagnosis, size, replay.earlier)
        passes = [t for t in dict.fromkeys([*search.history, *self.further]) if not t.symptom]
        pattern = patterns.shared(search.function, seen, passes)
        ignored = patterns.ignored(search, trials) if regime == "ordinary" else None
        diagnosis = ignored or (pattern.message if pattern else None)
        smallest = self.shrinker.smallest(first, symptom, lens)
        return Cause(
            smallest, [regime], diagnosis, size, pattern=pattern, lens=lens, others=self.known
        )

    def _remainder(self, symptom: str, trial: Trial[Any]) -> Verdict | None:
        verdict = self.residual(trial)
        return _only(symptom, verdict) if verdict and symptom in verdict.flaws else None


def _only(symptom: str, verdict: Verdict) -> Verdict:
    return replace(verdict, flaws={symptom: verdict.flaws[symptom]})


def _covers(cause: Cause, regime: str, failures: Trials) -> bool:
    """Whether these failures can be put down to the cause without a closer look.

    What is wrong on ordinary input, for no known reason, will be wrong on any other too.
    """
    old, new = cause.trial.symptom, failures[0].symptom
    spreads = old == MALFORMED or (old in NUMERIC and new in (WRONG, NOT_FINITE))
    if cause.regimes[0] == "ordinary" and spreads:
        return True
    if old != new:
        return False
    if cause.pattern:
        return all(map(cause.pattern.applies, failures))
    return new not in NUMERIC or regime == "extreme"


def _is_like(old: Cause, new: Cause) -> bool:
    """Whether a cause, after a closer look, is one that is known already."""
    if new.diagnosis:
        return new.diagnosis == old.diagnosis
    symptoms = {old.trial.symptom, new.trial.symptom}
    if old.regimes[0] == "ordinary" and symptoms <= {*NUMERIC, OPEN_ROW}:
        return True
    if new.regimes[0] in old.regimes:
        return symptoms == {WRONG, NOT_FINITE}
    return len(symptoms) == 1 and not old.diagnosis and new.trial.work <= TINY
