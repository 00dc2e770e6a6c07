"""Known failures and skipped checks. A reason excuses one cause, and no other."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from emverify.checker.conventions import require
from emverify.checker.diagnosis.causes import Cause
from emverify.checker.signatures import REGIMES, SIGNATURES

Reasons = Mapping[str, str | Sequence[str]]  # for "function" or "function:regime"


@dataclass(frozen=True)
class Marks:
    given: Reasons

    def __post_init__(self) -> None:
        for key in self.given:
            name, _, regime = str(key).partition(":")
            require("a function", name, SIGNATURES)
            require("a regime", regime or REGIMES[0], REGIMES)
            reasons = self._of(key)
            if not reasons or not all(isinstance(r, str) and r.strip() for r in reasons):
                raise ValueError(f"{key} needs a reason")

    def _of(self, key: str) -> Sequence[str]:
        reasons = self.given.get(key, ())
        if isinstance(reasons, str) or not isinstance(reasons, Sequence):
            return [reasons]
        return reasons

    def reason(self, name: str, regime: str) -> str | None:
        return "; ".join(self._of(f"{name}:{regime}") or self._of(name)) or None

    def excuses(self, name: str, causes: Sequence[Cause]) -> dict[Cause, dict[str, str]]:
        """For each cause that is excused, the reason in each regime.

        A named cause is excused from the marked regime on. One without a name cannot be told
        from another, so only in that regime.
        """
        found: dict[Cause, dict[str, str]] = {}
        for cause, reason in _matched(self._of(name), causes, REGIMES[0]):
            found[cause] = dict.fromkeys(REGIMES, reason)
        for at, regime in enumerate(REGIMES):
            breaking = [cause for cause in causes if regime in cause.regimes]
            for cause, reason in _matched(self._of(f"{name}:{regime}"), breaking, regime):
                regimes = REGIMES[at:] if cause.diagnosis else [regime]
                found.setdefault(cause, {}).update(dict.fromkeys(regimes, reason))
        return found


def _matched(
    reasons: Sequence[str], causes: Sequence[Cause], regime: str
) -> Iterator[tuple[Cause, str]]:
    """Each reason with the cause that it fits best, of those that have none yet."""
    free = list(causes)
    for reason in reasons:
        if fitting := [cause for cause in free if _may_mean(reason, cause)]:
            best = max(fitting, key=partial(_likeness, reason, regime))
            free.remove(best)
            yield best, reason


def _may_mean(reason: str, cause: Cause) -> bool:
    """Underflow excuses nothing in the range of plain products, and NaN or an exception excuses
    no plausible wrong number."""
    trial, words = cause.trial, reason.lower()
    if "underflow" in words and trial.expected.regime == "ordinary":
        return _shared(reason, cause) > 1
    wrong = np.zeros(0) if trial.got is None else trial.got[trial.verdict.entries]
    is_plausible = len(wrong) > 0 and np.isfinite(wrong).all()
    is_loud = re.search(r"\bnan\b|\braises?\b|\bexception|[a-z]error\b|\bcrash", words)
    return _shared(reason, cause) > 1 or not (is_loud and is_plausible)


def _shared(reason: str, cause: Cause) -> int:
    def stems(text: str) -> set[str]:
        return {word[:5] for word in re.findall(r"[a-z0-9]{3,}", text.lower())} - {"the", "and"}

    verdict = cause.trial.verdict
    return len(stems(reason) & stems(f"{cause.diagnosis} {verdict.symptom} {verdict.message}"))


def _likeness(reason: str, regime: str, cause: Cause) -> tuple[int, bool, float]:
    """By their words; else the cause that first shows in the regime; else the least harmful."""
    return _shared(reason, cause), cause.regimes[0] == regime, -cause.size
