"""Where no variant gives the answers, say what all the failures share."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from emverify.checker.family import SMALL, Function, Pattern, Trial
from emverify.checker.judge import DRIFT, IMPOSSIBLE, OPEN_ROW, UNDEFINED, WRONG, Numbers
from emverify.checker.precision import Floats
from emverify.checker.search.trials import Search

Trials = Sequence[Trial[Any]]
UNDERFLOW = "it fails only on tiny probabilities, as when a product underflows or meets a floor"


def shared(function: Function[Any], failures: Trials, passes: Trials) -> Pattern | None:
    """The first pattern that every failure has, and too few passes have for it to be chance."""
    impossible = failures[0].expected.impossible
    passes = [trial for trial in passes if impossible or not trial.expected.impossible]
    for pattern in _patterns(function, failures, passes):
        if not all(map(pattern.applies, failures)):
            continue
        allowed = pattern.exceptions * len(failures)
        if allowed >= len(passes) or len(list(filter(pattern.applies, passes))) <= allowed:
            return pattern
    return None


def _patterns(function: Function[Any], failures: Trials, passes: Trials) -> Iterator[Pattern]:
    yield _having(OPEN_ROW, "a row without counts is left as zeros", lambda x: x == 0)
    yield _having(OPEN_ROW, "a row without counts becomes NaN, as 0/0 does", np.isnan)
    yield _having(UNDEFINED, "impossible data gets NaN", np.isnan)
    yield _having(IMPOSSIBLE, "impossible data gets a finite value", np.isfinite)
    yield _having(DRIFT, "rounding errors build up over a very long sentence", np.isfinite)
    if function.conventions.dtype == "float64":
        single = "the answer is right only to float32 precision, which is not declared"
        yield Pattern(single, lambda t: isinstance(t.expected, Numbers) and is_single(t))
        # A path does not show the precision of the numbers behind it.
        near = "paths that nearly tie are confused, as float32 or other rounding would do"
        yield Pattern(near, lambda t: not isinstance(t.expected, Numbers) and is_single(t))
    yield from function.verb.patterns(function.conventions)
    if any(trial.work >= min(failure.work for failure in failures) for trial in passes):
        yield Pattern(UNDERFLOW, lambda t: t.expected.regime == "large", exceptions=2)
    if passes:  # what a single failure has that no pass has may be chance
        yield from (p for p in function.family.patterns if len(failures) > 1 or p.exceptions)


def _having(symptom: str, message: str, test: Callable[[Floats], Any]) -> Pattern:
    def applies(trial: Trial[Any]) -> bool:
        entries = trial.verdict.flaws.get(symptom)
        return (
            entries is not None and trial.got is not None and bool(test(trial.got[entries]).all())
        )

    return Pattern(message, applies)


def is_single(trial: Trial[Any]) -> bool:
    """Whether the wrong entries are float32 numbers that float32's own rounding would excuse."""
    if trial.symptom != WRONG or trial.got is None:
        return False
    got, coarser = trial.got[trial.verdict.entries], np.finfo(np.float32).eps / np.finfo(float).eps
    rounded = all(np.float32(got) == got) and (got != got.round()).any()
    if isinstance(trial.expected, Numbers) and not rounded:
        return False
    return bool(trial.verdict.excess <= coarser / 4)


def ignored(search: Search, failures: Trials) -> str | None:
    """The arguments whose change never changes the answer, though it changes the right one."""
    numeric = (t for t in failures if t.got is not None and isinstance(t.expected, Numbers))
    telling = [t for t in numeric if t.work <= SMALL and math.isfinite(t.verdict.size)]
    seen: dict[str, list[bool]] = {}
    for trial in telling[:4]:
        for name, is_same in _responses(search, trial):
            seen.setdefault(name, []).append(is_same)
    names = [f"`{name}`" for name, same in seen.items() if len(same) > 1 and all(same)]
    if not names or len(names) == len(seen):  # a constant answer says nothing of any of them
        return None
    subject = f"the parameter {names[0]} is" if len(names) == 1 else f"{', '.join(names)} are"
    return f"{subject} ignored: the answer stays the same when the argument changes"


def _responses(search: Search, trial: Trial[Any]) -> Iterator[tuple[str, bool]]:
    """For each change of an argument that matters, its name and whether the answer stayed."""
    function = search.function
    before = function.arguments(trial.case)
    siblings = function.family.siblings(trial.case, search.deck.dice(function, "siblings"))
    for other in search.attempts(siblings, "boundary"):
        if other.got is None or trial.got is None or other.got.shape != trial.got.shape:
            continue
        after = function.arguments(other.case)
        changed = [name for name in before if repr(before[name]) != repr(after[name])]
        if changed and not np.allclose(other.expected.values, trial.expected.values):
            yield changed[0], np.array_equal(other.got, trial.got)
