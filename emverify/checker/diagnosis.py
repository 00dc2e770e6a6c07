"""Name the cause of a set of failures, but only if one known cause accounts for them all."""

import bisect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from emverify.checker.cases import Floats
from emverify.checker.expected import IMPOSSIBLE, NUMERIC, OPEN_ROW, UNDEFINED, WRONG, Numbers
from emverify.checker.function import Function, Pattern, Trial, Variant

Trials = list[Trial[Any]]
Prediction = Callable[[Any], Any]  # a case → the flattened answer, or None
CHEAP = 150  # the work up to which a trial may be drawn as further evidence


def diagnose(
    function: Function[Any], failures: Trials, passes: Trials, more: Iterable[Trial[Any]] = ()
) -> Variant | None:
    """`failures` have one symptom, and the smallest comes first.

    `more` is drawn on only to tell apart variants that fit equally well.
    """
    unguarded = [trial for trial in passes if not trial.expected.impossible]
    evidence = _affordable(failures, least=3) + _affordable(unguarded, least=0)
    variants = function.variants(failures) if failures[0].symptom in NUMERIC else ()
    if fitting := [variant for variant in variants if _fits(variant, evidence)]:
        best = _best(fitting, iter(more))
        if best and failures[0].symptom == IMPOSSIBLE:
            return replace(best, message=f"impossible data gets a finite value: {best.message}")
        return best
    by_input = function.patterns(failures) if len(failures) > 2 else ()
    for pattern in (*_common_patterns(function), *by_input):
        if _holds(pattern, failures, passes if failures[0].expected.impossible else unguarded):
            return Variant(pattern.message, pattern.applies)
    return None


def _holds(pattern: Pattern, failures: Trials, passes: Trials) -> bool:
    if not all(map(pattern.applies, failures)):
        return False
    allowed = pattern.exceptions * len(failures)
    return allowed >= len(passes) or sum(map(pattern.applies, passes)) <= allowed


def _best(fitting: list[Variant], more: Iterator[Trial[Any]]) -> Variant | None:
    """The one variant that is left, or the two that no input tells apart."""
    while len(messages := dict.fromkeys(v.message for v in fitting)) > 1 and (
        trial := next(more, None)
    ):
        fitting = [variant for variant in fitting if variant.matches(trial) is not False] or fitting
    return Variant("; or else ".join(messages), fitting[0].matches) if len(messages) < 3 else None


def _affordable(trials: Trials, least: int) -> Trials:
    """The first few trials, and an even sample of the others that are cheap."""
    cheap = [trial for trial in trials[least:] if trial.case.work <= CHEAP]
    return trials[:least] + cheap[:: len(cheap) // 16 + 1]


def _fits(variant: Variant, evidence: Trials) -> bool:
    """No trial speaks against the variant, and it reproduces several failures."""
    reproduced = []
    for trial in evidence:
        if (matches := variant.matches(trial)) is False:
            return False
        reproduced += [bool(matches)] if trial.symptom else []
    return sum(reproduced) >= min(3, len(reproduced) // 2 + 1)


def predicting(message: str, predict: Prediction) -> Variant:
    """The variant whose answer to a case is `predict(case)`."""

    def matches(trial: Trial[Any]) -> bool | None:
        if (answer := _answer(predict, trial)) is None:
            return None
        if trial.got is None or trial.symptom == OPEN_ROW:
            return False if trial.symptom and np.isfinite(answer).any() else None
        assert isinstance(trial.expected, Numbers)
        if answer.shape != trial.got.shape:
            return False
        if np.isnan(answer[trial.verdict.entries]).any():
            return None
        return trial.expected.agrees(trial.got, answer)

    return Variant(message, matches)


def fitted(
    message: str, predict: Callable[[float, Any], Any], failures: Trials
) -> Iterator[Variant]:
    """The variant `predict(constant, case)`, with the roundest constant that gives the failures."""
    constant = next(filter(None, (_solve(predict, trial) for trial in failures[1::-1])), None)
    for digits in range(10) if constant else ():
        value = float(f"{constant:.{digits}e}")
        variant = predicting(message.format(f"{value:.10g}"), partial(predict, value))
        if all(variant.matches(trial) is not False for trial in _affordable(failures[:6], least=1)):
            yield variant
            return


def _solve(predict: Callable[[float, Any], Any], trial: Trial[Any]) -> float | None:
    """Bisect, from 1e-320 to 100, for the constant that gives the first wrong entry."""
    assert trial.got is not None
    entry = trial.verdict.entries[0]
    got = trial.got[entry]

    def constant(step: int) -> float:
        return float(10 ** (step / 1e11 - 320))

    def is_above(step: int) -> bool:
        answer = _answer(partial(predict, constant(step)), trial)
        return answer is not None and bool(answer[entry] > got)

    steps, at_first = range(322 * 10**11), is_above(0)
    if not np.isfinite(got) or is_above(steps[-1]) == at_first:
        return None
    return constant(bisect.bisect_left(steps, True, key=lambda step: is_above(step) != at_first))


def _answer(predict: Prediction, trial: Trial[Any]) -> Floats | None:
    try:
        answer = predict(trial.case)
    except ArithmeticError:  # the variant itself breaks down on this input
        return None
    return None if answer is None else np.ravel(answer).astype(float)


def _common_patterns(function: Function[Any]) -> Iterator[Pattern]:
    def row(trial: Trial[Any]) -> Floats:
        assert trial.got is not None
        return trial.got[trial.verdict.entries]

    def having(symptom: str, message: str, test: Callable[[Floats], Any]) -> Pattern:
        return Pattern(message, lambda t: t.symptom == symptom and bool(test(row(t)).all()))

    yield having(OPEN_ROW, "a row without counts is left as zeros", lambda x: x == 0)
    yield having(OPEN_ROW, "a row without counts becomes NaN, as 0/0 does", np.isnan)
    yield having(UNDEFINED, "impossible data gets NaN", np.isnan)
    yield having(IMPOSSIBLE, "impossible data gets a finite value", np.isfinite)
    if function.conventions.dtype == "float64":
        single = "the answer is right only to float32 precision, which is not declared"
        yield Pattern(single, lambda t: isinstance(t.expected, Numbers) and _is_single(t))
        # A path does not show the precision of the numbers behind it.
        near = "paths that nearly tie are confused, as float32 or other rounding would do"
        yield Pattern(near, lambda t: not isinstance(t.expected, Numbers) and _is_single(t))


def _is_single(trial: Trial[Any]) -> bool:
    """Whether the wrong entries are float32 numbers that float32's own rounding would excuse."""
    if trial.symptom != WRONG or trial.got is None:
        return False
    got, coarser = trial.got[trial.verdict.entries], np.finfo(np.float32).eps / np.finfo(float).eps
    rounded = all(np.float32(got) == got) and (got != got.round()).any()
    if isinstance(trial.expected, Numbers) and not rounded:
        return False
    return bool(trial.verdict.excess <= coarser / 20)
