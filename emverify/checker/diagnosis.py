"""Name the cause of a set of failures, but only if one known cause accounts for them all."""

import bisect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from emverify.checker.cases import Floats
from emverify.checker.expected import IMPOSSIBLE, NUMERIC, OPEN_ROW, WRONG, Numbers
from emverify.checker.function import Function, Pattern, Trial, Variant
from emverify.checker.tolerance import PRECISIONS

Trials = list[Trial[Any]]
Prediction = Callable[[Any], Any]  # a case → the flattened answer, or None
EVIDENCE = 1500  # the work for which a variant is recomputed, among failures and among passes


def diagnose(
    function: Function[Any], failures: Trials, passes: Trials, *, by_input: bool = True
) -> Variant | None:
    """`failures` have one symptom, and the smallest comes first.

    `by_input` allows a feature of the inputs as the cause, which takes many inputs to tell.
    """
    evidence = _affordable(failures, least=3) + _affordable(passes, least=0)
    variants = function.variants(failures) if failures[0].symptom in NUMERIC else ()
    fitting = {variant.message: variant for variant in variants if _fits(variant, evidence)}
    if fitting:
        return fitting.popitem()[1] if len(fitting) == 1 else None
    for pattern in (*_common_patterns(function), *(function.patterns(failures) if by_input else ())):
        counterexamples = () if pattern.lenient else filter(pattern.applies, passes)
        if all(map(pattern.applies, failures)) and not any(counterexamples):
            return Variant(pattern.message, pattern.applies)
    return None


def _affordable(trials: Trials, least: int) -> Trials:
    spent = np.cumsum([trial.case.work for trial in trials])
    return trials[: max(least, min(int((spent <= EVIDENCE).sum()), 24))]


def _fits(variant: Variant, evidence: Trials) -> bool:
    """No trial speaks against the variant, and it reproduces most failures, the first included."""
    reproduced = []
    for trial in evidence:
        if (matches := variant.matches(trial)) is False:
            return False
        reproduced += [bool(matches)] if trial.symptom else []
    return reproduced[0] and 2 * sum(reproduced) > len(reproduced)


def predicting(message: str, predict: Prediction) -> Variant:
    """The variant whose answer to a case is `predict(case)`."""

    def matches(trial: Trial[Any]) -> bool | None:
        if trial.symptom not in (None, *NUMERIC):
            return False
        if trial.got is None or (answer := _answer(predict, trial)) is None:
            return None
        assert isinstance(trial.expected, Numbers)
        if answer.shape != trial.got.shape:
            return False
        if np.isnan(answer[trial.verdict.entries]).any():
            return None
        return trial.expected.agrees(trial.got, answer)

    return Variant(message, matches)


def fitted(message: str, predict: Callable[[float, Any], Any], failures: Trials) -> Iterator[Variant]:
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
    answer = predict(trial.case)
    return None if answer is None else np.ravel(answer).astype(float)


def _common_patterns(function: Function[Any]) -> Iterator[Pattern]:
    def row(trial: Trial[Any]) -> Floats:
        assert trial.got is not None
        return trial.got[trial.verdict.entries]

    def having(symptom: str, message: str, test: Callable[[Floats], Any]) -> Pattern:
        return Pattern(message, lambda t: t.symptom == symptom and bool(test(row(t)).all()))

    yield having(OPEN_ROW, "a row without counts is left as zeros", lambda x: x == 0)
    yield having(OPEN_ROW, "a row without counts becomes NaN, as 0/0 does", np.isnan)
    yield having(IMPOSSIBLE, "impossible data gets NaN", np.isnan)
    yield having(IMPOSSIBLE, "impossible data gets a finite value", np.isfinite)
    if function.conventions.dtype == "float64":
        yield Pattern("the answer has only float32 precision, which is not declared", _is_single)


def _is_single(trial: Trial[Any]) -> bool:
    """Whether the wrong entries are float32 numbers that float32's own rounding would excuse."""
    if trial.symptom != WRONG or trial.got is None or not isinstance(trial.expected, Numbers):
        return False
    got, single = trial.got[trial.verdict.entries], PRECISIONS["float32"]
    excused = trial.verdict.excess <= single.epsilon / PRECISIONS["float64"].epsilon
    return excused and bool((got.astype(np.float32) == got).all() and got.any())
