"""Faults of arithmetic, such as cancellation, told by the input on which the code fails."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from emverify.checker.family import SMALL, Sign, Trial
from emverify.checker.judge import MALFORMED, Verdict
from emverify.checker.search.trials import Lens, Search

Trials = Sequence[Trial[Any]]
Residual = Callable[[Trial[Any]], Verdict | None]  # what known variants leave of a failure
ONLY = " (only with "


def shown(
    search: Search, failures: Trials, residual: Residual
) -> Iterator[tuple[str, Trials, Lens]]:
    """Each sign that is borne out, with the failures that no earlier sign accounts for."""
    for sign in search.function.family.signs:
        lens = partial(_effect, sign.message, sign, search, residual)
        own = [trial for trial in failures if lens(trial)]
        varieties = dict.fromkeys(sign.variety(trial.case) for trial in own)
        kept = [variety for variety in varieties if _is_borne_out(sign, variety, search)]
        own = [trial for trial in own if sign.variety(trial.case) in kept]
        if own and not _fails_without(sign, own[0], search, residual):
            every = {sign.variety(trial.case) for trial in search.history}
            where = f"{ONLY}{', '.join(sorted(kept))})" if len(kept) < len(every) else ""
            yield sign.message + where, sorted(own, key=lambda t: sign.variety(t.case)), lens
            failures = [trial for trial in failures if trial not in own]


def is_noise(search: Search, trial: Trial[Any]) -> bool:
    """Whether it is vain to look for a variant that gives this failure."""
    noisy = (sign for sign in search.function.family.signs if sign.noisy)
    return any(_effect("", sign, search, lambda t: t.verdict, trial) for sign in noisy)


def is_one(diagnosis: str | None, other: str) -> bool:
    """Whether two diagnoses are of one sign, whatever their varieties."""
    return (diagnosis or "").partition(ONLY)[0] == other.partition(ONLY)[0]


def _effect(
    _: str, sign: Sign, search: Search, residual: Residual, trial: Trial[Any]
) -> Verdict | None:
    verdict = residual(trial) if trial.symptom else None
    if verdict is None or verdict.symptom in (None, MALFORMED, "hang", "crash"):
        return None
    textbook = search.function.textbook(trial.case)
    return verdict if sign.prone(textbook) and sign.shows(textbook, trial, verdict) else None


def _fails_without(sign: Sign, trial: Trial[Any], search: Search, residual: Residual) -> bool:
    """Whether the code is also wrong on a plain case of these sizes, which is not prone to it."""
    twin = search.attempt(search.twin(trial.case), "boundary") if trial.work <= SMALL else None
    if twin is None or sign.prone(search.function.textbook(twin.case)):
        return False
    verdict = residual(twin)
    return bool(verdict and verdict.symptom == trial.symptom)


def _is_borne_out(sign: Sign, variety: str, search: Search) -> bool:
    """The code fails on at least half of the cases that are prone to the fault."""
    trials = (trial for trial in search.history if sign.variety(trial.case) == variety)
    prone = [trial for trial in trials if sign.prone(search.function.textbook(trial.case))]
    return 2 * sum(bool(trial.symptom) for trial in prone) >= len(prone)
