"""Code whose answer depends on the calls before it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from emverify.checker import notation
from emverify.checker.family import Trial
from emverify.checker.search.trials import Round, Search

REMEMBERS = "the answer depends on earlier calls: something is kept from one call to the next"
ERRATIC = "the same input does not always get the same answer"


class Replay(NamedTuple):
    """A failure, and the calls that must come before it."""

    trial: Trial[Any]
    diagnosis: str
    earlier: Sequence[Trial[Any]]


def with_memory(search: Search, first: Trial[Any]) -> Replay | None:
    """None unless the first call of a fresh start gets another answer, and a right one."""
    before = search.history[: search.history.index(first)]
    if not search.subject.forget():
        return _in_place(search, first, before)
    fresh = search.attempt(first.case, "extreme")
    if fresh is None or fresh.symptom or _same_answer(fresh, first, 0):
        return None
    pairs = ([earlier, first] for earlier in reversed(before[-60:]))
    for calls in ([first, first], *pairs, [*before, first]):
        if search.subject.forget() and (again := _replayed(search, calls)):
            return Replay(again, REMEMBERS, calls[:-1])
    return Replay(first, ERRATIC, before[-3:])


def stands_alone(search: Search, trial: Trial[Any]) -> bool:
    """Whether a failure needs no earlier calls, as far as can be told."""
    return not search.subject.forget() or bool(_replayed(search, [trial]))


def _in_place(search: Search, first: Trial[Any], before: Sequence[Trial[Any]]) -> Replay | None:
    """With no fresh start to be had, look for an answer that changes, or that is an old one."""
    again = search.attempt(first.case, "extreme")
    if again and not _same_answer(again, first, 1e-4):
        return Replay(first, ERRATIC, before[-1:])
    if first not in search.rounds.get("ordinary", Round()).trials:
        return None  # on an edge, two right answers are often alike
    if first.got is None or not np.isfinite(first.got).all() or first.verdict.excess < 1e9:
        return None
    if not any(map(_is_distinctive, first.got[:20])):
        return None
    old = [trial for trial in before if not trial.symptom and _same_answer(trial, first, 0)]
    return Replay(first, REMEMBERS, old[:1]) if old else None


def _is_distinctive(value: float) -> bool:
    """Whether two calls would hardly give this very number by chance."""
    return notation.fraction(value) is None and 1e-3 < abs(value) < 100


def _replayed(search: Search, calls: Sequence[Trial[Any]]) -> Trial[Any] | None:
    *_, last = (search.attempt(trial.case, "extreme") for trial in calls)
    return last if last and last.symptom else None


def _same_answer(one: Trial[Any], other: Trial[Any], tolerance: float) -> bool:
    if one.got is None or other.got is None or one.got.shape != other.got.shape:
        return one.symptom == other.symptom and one.got is other.got
    return bool(np.allclose(one.got, other.got, rtol=tolerance, atol=0, equal_nan=True))
