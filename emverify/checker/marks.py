"""Known failures and skipped checks. A reason excuses one cause, and no other."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
            if not all(
                isinstance(reason, str) and reason.strip() for reason in self._of(key) or [""]
            ):
                raise ValueError(f"{key} needs a reason")

    def _of(self, key: str) -> list[str]:
        reasons = self.given.get(key, ())
        return list(reasons) if isinstance(reasons, list | tuple) else [reasons]  # type: ignore[list-item]

    def reason(self, name: str, regime: str) -> str | None:
        return "; ".join(self._of(f"{name}:{regime}") or self._of(name)) or None

    def excuses(self, name: str, causes: Sequence[Cause]) -> dict[Cause, tuple[str, set[str]]]:
        """The reason that excuses a cause, and in which regimes.

        A named cause is excused from the marked regime on. One without a name cannot be told
        from another, so only in that regime.
        """
        found: dict[Cause, tuple[str, set[str]]] = {}
        for regime in ("", *REGIMES):
            free = [cause for cause in causes if not regime or regime in cause.regimes]
            for reason in self._of(f"{name}:{regime}" if regime else name):
                fitting = [cause for cause in free if _may_mean(reason, cause)]
                if not fitting:
                    continue
                cause = max(fitting, key=lambda cause: _likeness(reason, regime, cause))
                free.remove(cause)
                later = REGIMES[REGIMES.index(regime or REGIMES[0]) :]
                covered = {regime} if regime and not cause.diagnosis else set(later)
                found[cause] = reason, covered | found.get(cause, ("", set()))[1]
        return found


def _may_mean(reason: str, cause: Cause) -> bool:
    """A reason that speaks of NaN or of an exception does not excuse a plausible wrong number."""
    plausible = (
        cause.trial.got is not None
        and np.isfinite(cause.trial.got[cause.trial.verdict.entries]).all()
    )
    loud = re.search(r"\bnan\b|\braises?\b|\bexception|[a-z]error\b|\bcrash", reason.lower())
    return not (
        loud and plausible and cause.trial.verdict.entries.size and not _shared(reason, cause) > 1
    )


def _shared(reason: str, cause: Cause) -> int:
    def stems(text: str) -> set[str]:
        return {word[:5] for word in re.findall(r"[a-z0-9]{3,}", text.lower())} - {"the", "and"}

    verdict = cause.trial.verdict
    return len(stems(reason) & stems(f"{cause.diagnosis} {verdict.symptom} {verdict.message}"))


def _likeness(reason: str, regime: str, cause: Cause) -> tuple[int, bool, float]:
    """By their words; else the cause that first shows in the regime; else the least harmful."""
    return _shared(reason, cause), cause.regimes[0] == (regime or "ordinary"), -cause.size
